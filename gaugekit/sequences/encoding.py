"""From sequences as users hold them to an (n, L) array of indices into the alphabets."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate
from reprlib import repr as brief
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from gaugekit._utils.checks import refuse_masked
from gaugekit._utils.types import IntArray, Position
from gaugekit.errors import Argument, InvalidInputError

_CHUNK = 2**16  # letters translated at a time, so that temporaries stay in cache


class Encoder:
    """Translates sequences for one space, and says which sequence and position is at fault."""

    positions: Sequence[Position]
    alphabets: Sequence[tuple[str, ...]]
    sizes: IntArray
    lookups: list[dict[str, int]]

    def __init__(self, positions: Sequence[Position], alphabets: Sequence[tuple[str, ...]]) -> None:
        self.positions, self.alphabets = positions, alphabets
        self.sizes = np.array([len(alphabet) for alphabet in alphabets])
        distinct = {a: {token: i for i, token in enumerate(a)} for a in set(alphabets)}
        self.lookups = [distinct[alphabet] for alphabet in alphabets]

    def encode(self, sequences: object) -> IntArray:
        if isinstance(sequences, str):
            sequences = [sequences]
        refuse_masked(sequences, "sequences")
        if hasattr(sequences, "__array__"):
            array = np.asarray(sequences)
            if array.dtype.kind in "iuf" and array.size:
                return self._from_indices(array)
            sequences = (array.ravel() if array.shape[1:] in ((), (1,)) else array).tolist()
        if not isinstance(sequences, Iterable):
            raise InvalidInputError(
                Argument("sequences"), f" is {brief(sequences)}; give a list of strings."
            )
        rows = list(sequences)
        if len(self.positions) > 1 and self._tables is not None:
            codes = self._from_ascii(rows, self._tables)
            if codes is not None:
                return codes
        codes = np.empty((len(rows), len(self.positions)), np.int64)
        for i, row in enumerate(rows):
            codes[i] = self._from_row(row, i)
        return codes

    def _from_indices(self, array: NDArray[np.number]) -> IntArray:
        length = len(self.positions)
        if array.ndim == 1 and length == 1:
            array = array[:, None]
        if array.dtype.kind == "f" or array.ndim != 2 or array.shape[1] != length:
            raise InvalidInputError(
                f"sequences is a {array.dtype} array of shape {array.shape}; give strings, "
                f"or integers of shape (n, {length}) that index each site's alphabet."
            )
        codes = np.ascontiguousarray(array, np.int64)
        # Read as unsigned, a negative index is a huge one.
        if codes.view(np.uint64).max() >= self.sizes.min():
            outside = codes.view(np.uint64) >= self.sizes.astype(np.uint64)
            if outside.any():
                i, site = divmod(int(outside.argmax()), length)
                self._refuse(int(array[i, site]), i, "", site)
        return codes

    @cached_property
    def _tables(self) -> list[tuple[IntArray, IntArray, IntArray]] | None:
        """An automaton over bytes, if each site's tokens are ASCII and equally wide.

        Entry j holds the sites that are wider than j, the column of their j-th letter, and a table
        from state + letter to the next state. After a site's last letter the state is the token's
        index. State −128 is the table's last row, which rejects whatever follows.
        """
        widths = [len(alphabet[0]) for alphabet in self.alphabets]
        if sum(widths) * int(self.sizes.max()) > 2**20 or not all(
            token.isascii() and len(token) == width
            for alphabet, width in set(zip(self.alphabets, widths, strict=True))
            for token in alphabet
        ):
            return None
        starts = np.array(list(accumulate(widths, initial=0))[:-1])
        tables = []
        states = [{"": 128 * site} for site in range(len(widths))]
        n_states = len(widths)
        for j in range(max(widths)):
            table = np.full(128 * (n_states + 1), -128)
            sites, n_states = np.flatnonzero(np.array(widths) > j), 0
            for site in sites:
                before, states[site] = states[site], {}
                for token, index in self.lookups[site].items():
                    if token[: j + 1] not in states[site]:
                        last = j + 1 == widths[site]
                        states[site][token[: j + 1]] = index if last else 128 * n_states
                        n_states += not last
                    table[before[token[:j]] + ord(token[j])] = states[site][token[: j + 1]]
            tables.append((sites, starts[sites] + j, table))
        return tables

    def _from_ascii(
        self, rows: list[str], tables: list[tuple[IntArray, IntArray, IntArray]]
    ) -> IntArray | None:
        """Translate plain strings in bulk; None leaves them to `_from_row`, which explains."""
        width = sum(len(sites) for sites, _, _ in tables)
        codes = np.empty((len(rows), len(self.positions)), np.int64)
        step = max(1, _CHUNK // width)
        for start in range(0, len(rows), step):
            chunk, out = rows[start : start + step], codes[start : start + step]
            try:
                text = "\n".join([*chunk, ""]).encode("ascii")
                letters = np.frombuffer(text, np.uint8).reshape(len(chunk), width + 1)
            except (TypeError, ValueError):
                return None
            sites, columns, table = tables[0]
            first = letters[:, :width] if len(tables) == 1 else letters[:, columns]
            table.take(first + 128 * sites, out=out, mode="wrap")
            for sites, columns, table in tables[1:]:
                out[:, sites] = table[out[:, sites] + letters[:, columns]]
            # A row of the wrong length puts a line break where a letter should be.
            if out.min() < 0:
                return None
        return codes

    def _from_row(self, row: object, i: int) -> list[int]:
        if not isinstance(row, Iterable) or isinstance(row, bytes):
            raise InvalidInputError(Argument("sequences", i), f" is {brief(row)}; give a string.")
        tokens = self._split(row, i) if isinstance(row, str) else list(row)
        if len(tokens) != len(self.positions):
            self._refuse_length(row, i, len(tokens), len(self.positions))
        for site, token in enumerate(tokens):
            if isinstance(token, str) and token in self.lookups[site]:
                tokens[site] = self.lookups[site][token]
            elif not isinstance(token, int | np.integer) or not 0 <= token < self.sizes[site]:
                self._refuse(token, i, f" ({brief(row)})", site)
        return [int(token) for token in tokens]

    @cached_property
    def _cuts(self) -> list[int] | None:
        """Where each site starts in a string, if each site's tokens are equally wide."""
        widths = [{len(token) for token in alphabet} for alphabet in self.alphabets]
        if any(len(width) > 1 for width in widths):
            return None
        return list(accumulate((width.pop() for width in widths), initial=0))

    @cached_property
    def _parsers(self) -> list[re.Pattern[str]]:
        """Match the shortest tokens first, and the longest. They agree if one reading exists."""
        return [
            re.compile(
                "".join(
                    f"({'|'.join(map(re.escape, sorted(alphabet, key=len, reverse=reverse)))})"
                    for alphabet in self.alphabets
                )
            )
            for reverse in (False, True)
        ]

    def _split(self, row: str, i: int) -> list[str | int]:
        if len(self.positions) == 1:
            return [row]
        if (cuts := self._cuts) is not None:
            if len(row) != cuts[-1]:
                self._refuse_length(row, i, len(row), cuts[-1])
            return [row[cuts[site] : cuts[site + 1]] for site in range(len(self.positions))]
        short, long = (parser.fullmatch(row) for parser in self._parsers)
        if short is None or long is None or short.groups() != long.groups():
            raise InvalidInputError(
                Argument("sequences", i),
                f" ({brief(row)}) splits into the sites' tokens in "
                f"{'more than one' if short else 'no'} way; give it as a list of tokens.",
            )
        return list(short.groups())

    def _refuse_length(self, row: object, i: int, found: int, expected: int) -> NoReturn:
        raise InvalidInputError(
            Argument("sequences", i),
            f" ({brief(row)}) has length {found}, but the space needs length "
            f"{expected}; align or trim the sequences to the space's positions.",
        )

    def _refuse(self, token: object, i: int, shown: str, site: int) -> NoReturn:
        raise InvalidInputError(
            Argument("sequences", i),
            f"{shown} has {brief(token)} at position {self.positions[site]!r}, which is not in "
            f"that site's alphabet {describe(self.alphabets[site])}; correct or remove the "
            "sequence, or make the model with an alphabet that has the character.",
        )


def describe(alphabet: Sequence[str]) -> str:
    """An alphabet as it would be typed, cut short if it is long."""
    if len(alphabet) <= 64 and all(len(token) == 1 for token in alphabet):
        return repr("".join(alphabet))
    return brief(list(alphabet[:7]))
