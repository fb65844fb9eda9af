"""Sequences of several lengths, held at the longest with one more character after their end."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence, Sized
from reprlib import repr as brief
from typing import Any, Final

import numpy as np

from gaugekit._utils.types import FloatArray, IntArray, Position
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.sequences.encoding import Encoder

END: Final = ""


def padded(codes: IntArray, sizes: IntArray) -> IntArray:
    """Return sequences of one length at the full length of a space with these `sizes`."""
    return np.pad(codes, [(0, 0), (0, len(sizes) - codes.shape[1])], constant_values=sizes[0])


def by_length(codes: IntArray, sizes: IntArray) -> Iterator[tuple[IntArray, IntArray]]:
    """Yield the rows of each length, and their sequences without the padding."""
    lengths = np.count_nonzero(codes < sizes[0], axis=1)
    for length in np.unique(lengths):
        rows = np.flatnonzero(lengths == length)
        yield rows, codes[rows, :length]


def with_ends(letters: FloatArray, lengths: Sequence[int]) -> FloatArray:
    """Add to each site's probabilities that of ending there, so that all lengths are as likely."""
    ends = np.zeros((len(letters), 1))
    ends[list(lengths[:-1]), 0] = 1 / np.arange(len(lengths), 1, -1)
    return np.hstack([letters * (1 - ends), ends])


def without_ends(table: FloatArray, lengths: Sequence[int]) -> tuple[FloatArray, FloatArray]:
    """Undo `with_ends`: return each length's probability, and the letters' at each site."""
    ends, letters = np.r_[table[:, -1], 1], table[:, :-1]
    weights = (np.r_[1, np.cumprod(1 - ends[:-1])] * ends)[list(lengths)]
    letters = letters + ~letters.any(axis=1, keepdims=True)
    return weights / (weights.sum() or 1), letters / letters.sum(axis=1, keepdims=True)


class PaddingEncoder(Encoder):
    """Translates the sequences of each length by themselves."""

    def __init__(
        self,
        positions: Sequence[Position],
        alphabets: Sequence[tuple[str, ...]],
        lengths: tuple[int, ...],
    ) -> None:
        super().__init__(positions, alphabets)
        self._lengths, self._encoders = lengths, dict[int, Encoder]()

    def encode(self, sequences: object) -> IntArray:
        if isinstance(sequences, str):
            sequences = [sequences]
        if hasattr(sequences, "__array__"):
            array = np.asarray(sequences)
            if array.dtype.kind in "iuf" and array.size:
                return self._checked(self._from_indices(array))
            sequences = array.ravel().tolist()
        if not isinstance(sequences, Iterable):
            return super().encode(sequences)  # which says what is wrong
        rows = list(sequences)
        lengths = np.array([self._length(row, i) for i, row in enumerate(rows)], np.int64)
        codes = np.empty((len(rows), len(self.positions)), np.int64)
        for length in np.unique(lengths).tolist():
            which = np.flatnonzero(lengths == length)
            codes[which] = padded(self._of_one_length(rows, which.tolist(), length), self.sizes)
        return codes

    def _length(self, row: object, i: int) -> int:
        if not isinstance(row, Sized):
            raise InvalidInputError(Argument("sequences", i), f" is {brief(row)}; give a string.")
        length = len(row) // len(self.alphabets[0][0]) if isinstance(row, str) else len(row)
        if length not in self._lengths:
            raise InvalidInputError(
                Argument("sequences", i),
                f" ({brief(row)}) has length {length}; give one of the space's lengths, "
                f"{self._lengths[0]} to {self._lengths[-1]}, or make a space with more.",
            )
        return length

    def _of_one_length(self, rows: list[Any], which: list[int], length: int) -> IntArray:
        if length not in self._encoders:
            self._encoders[length] = Encoder(self.positions[:length], [self.alphabets[0]] * length)
        try:
            return self._encoders[length].encode([rows[i] for i in which])
        except InvalidInputError as error:
            raise error.reworded(lambda own: own._replace(item=which[own.item or 0])) from None

    def _checked(self, codes: IntArray) -> IntArray:
        ended = codes == self.sizes[0]
        wrong = (ended[:, :-1] & ~ended[:, 1:]).any(axis=1)
        wrong |= ~np.isin(np.count_nonzero(~ended, axis=1), self._lengths)
        if wrong.any():
            raise InvalidInputError(
                Argument("sequences", int(wrong.argmax())),
                f" is no sequence of the space; pad it to the end with {self.sizes[0]}, from one "
                "of the space's lengths on, or give strings.",
            )
        return codes
