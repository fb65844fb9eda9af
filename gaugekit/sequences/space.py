"""Sequence spaces."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from reprlib import repr as brief
from typing import Final

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._utils.checks import (
    count,
    non_negative,
    real_array,
    require_memory,
    row_weights,
    whole_number,
)
from gaugekit._utils.types import (
    Alphabet,
    ByPosition,
    FloatArray,
    IntArray,
    Pattern,
    Position,
    Sequences,
)
from gaugekit.errors import Argument, IncompatibleEmbeddingError, InvalidInputError
from gaugekit.sequences.arguments import checked_labels, checked_lengths, checked_tokens
from gaugekit.sequences.distribution import Distribution, DistributionLike, label_order
from gaugekit.sequences.encoding import Encoder, describe
from gaugekit.sequences.lengths import END, PaddingEncoder, padded, with_ends

DNA: Final = "ACGT"
RNA: Final = "ACGU"
PROTEIN: Final = "ACDEFGHIKLMNPQRSTVWY"


class SequenceSpace:
    """All sequences with one character from each site's alphabet.

    Parameters
    ----------
    alphabet
        A string, or a list of tokens such as codons. It keeps the order given.
    length
        The number of sites, or several such as ``range(4, 21)``. L is then the largest, and an
        encoded sequence is padded with one more character, "".
    positions
        The sites' labels, integers or strings. By default 0 … L−1.

    Examples
    --------
    >>> gk.SequenceSpace(gk.DNA, positions=[10, 12]).encode(["GT"]).tolist()
    [[2, 3]]
    """

    alphabets: tuple[tuple[str, ...], ...]
    """The characters of each site."""
    positions: tuple[Position, ...]
    """The label of each site."""
    sizes: IntArray
    """The number of characters at each site."""
    lengths: tuple[int, ...]
    """The lengths that a sequence may have, ascending."""

    def __init__(
        self,
        alphabet: Alphabet,
        length: int | Iterable[int] | None = None,
        *,
        positions: Iterable[Position] | None = None,
    ) -> None:
        if length is None and positions is None:
            raise InvalidInputError("The space has no sites; give length= or positions=.")
        lengths, tokens = checked_lengths(length), checked_tokens(alphabet)
        labels = checked_labels(positions, max(lengths, default=None))
        always = min(lengths, default=len(labels))
        self._set_sites((tokens,) * always + ((*tokens, END),) * (len(labels) - always), labels)
        self.lengths = lengths or self.lengths

    @classmethod
    def per_site(
        cls, alphabets: Iterable[Alphabet], positions: Iterable[Position] | None = None
    ) -> SequenceSpace:
        """Return the space with its own alphabet at each site.

        Parameters
        ----------
        alphabets
            A string or a list of tokens for each site.
        positions
            The sites' labels.

        Returns
        -------
        SequenceSpace
        """
        known = cache(checked_tokens)  # most sites share their alphabet with others
        tokens = tuple(
            known(own) if isinstance(own, str) else checked_tokens(own) for own in alphabets
        )
        space = cls.__new__(cls)
        space._set_sites(tokens, checked_labels(positions, len(tokens)))
        return space

    def _set_sites(
        self, alphabets: tuple[tuple[str, ...], ...], positions: tuple[Position, ...]
    ) -> None:
        self.alphabets, self.positions, self.lengths = alphabets, positions, (len(positions),)
        self.sizes = np.fromiter(map(len, alphabets), np.int64, len(alphabets))
        self._sites = {position: site for site, position in enumerate(positions)}

    @property
    def length(self) -> int:
        """L, the number of sites."""
        return len(self.positions)

    @property
    def ragged(self) -> bool:
        """Whether its sequences have several lengths."""
        return len(self.lengths) > 1

    def at_length(self, length: int) -> SequenceSpace:
        """Return the space of its sequences that have one of its `lengths`."""
        if length not in self.lengths:
            raise InvalidInputError(
                Argument("length"), f" is {length!r}; give one of {brief(self.lengths)}."
            )
        if not self.ragged:
            return self
        return SequenceSpace(self.alphabets[0], positions=self.positions[:length])

    @property
    def n_sequences(self) -> int:
        """N, the number of sequences."""
        if self.ragged:
            return sum(int(self.sizes[0]) ** n for n in self.lengths)
        return math.prod(size**n for size, n in Counter(self.sizes.tolist()).items())

    def site(self, position: Position) -> int:
        """Return the index, 0 … L−1, of the site labelled `position`."""
        try:
            return self._sites[position]
        except (KeyError, TypeError):
            raise InvalidInputError(
                f"There is no position {position!r}; use one of {brief(list(self.positions))}."
            ) from None

    def sites(self, positions: Iterable[Position]) -> list[int]:
        """Return the indices of several distinct positions, in the order given."""
        if isinstance(positions, str) or not isinstance(positions, Iterable):
            raise InvalidInputError(
                f"An orbit is a tuple of positions; write ({positions!r},) for {positions!r}."
            )
        sites = [self.site(position) for position in positions]
        if len(set(sites)) < len(sites):
            named = tuple(self.positions[site] for site in sites)
            raise InvalidInputError(f"{named} repeats a position; give each one once.")
        return sites

    def index(self, position: Position, character: str) -> int:
        """Return the index of `character` in the alphabet at `position`."""
        alphabet = self.alphabets[self.site(position)]
        if character not in alphabet:
            raise InvalidInputError(
                f"There is no character {character!r} at position {position!r}; "
                f"use one of {describe(alphabet)}."
            )
        return alphabet.index(character)

    def encode_pattern(self, pattern: Pattern) -> dict[int, int]:
        """Return ``{site: character index}`` for ``{position: character}``, in site order."""
        if not isinstance(pattern, Mapping):
            raise InvalidInputError(
                Argument("pattern"), f" is {brief(pattern)}; give {{position: character}}."
            )
        return dict(sorted((self.site(at), self.index(at, c)) for at, c in pattern.items()))

    @cached_property
    def _encoder(self) -> Encoder:
        if self.ragged:
            return PaddingEncoder(self.positions, self.alphabets, self.lengths)
        return Encoder(self.positions, self.alphabets)

    def encode(self, sequences: Sequences) -> IntArray:
        """Return an (n, L) array of indices into each site's alphabet.

        Parameters
        ----------
        sequences
            Strings, lists of tokens, or an (n, L) array of indices into the alphabets.

        Returns
        -------
        ndarray
        """
        return self._encoder.encode(sequences)

    def decode(self, sequences: Sequences) -> list[str]:
        """Return `sequences` as strings.

        Parameters
        ----------
        sequences
            Strings, lists of tokens, or an (n, L) array of indices into the alphabets.

        Returns
        -------
        list of str
        """
        codes = self.encode(sequences)
        tokens = np.array([token for alphabet in self.alphabets for token in alphabet])
        letters = tokens.take(codes + (self.sizes.cumsum() - self.sizes))
        rows = letters.view(f"U{letters.itemsize // 4 * self.length}").ravel().tolist()
        return [row.replace("\0", "") for row in rows]  # NumPy pads the shorter tokens

    def free_by_order(self, order: int) -> FloatArray:
        """Return how many free parameters each order has, from 0.

        Parameters
        ----------
        order
            The highest.

        Returns
        -------
        ndarray
        """
        counts: FloatArray = np.eye(1, whole_number(order, "order", 0) + 1)[0]
        for size in self.sizes:
            counts[1:] += (size - 1) * counts[:-1]
        return counts

    def enumerate(self) -> IntArray:
        """Return every sequence, encoded, with the last site changing fastest."""
        n = self.n_sequences
        require_memory(8 * n * self.length, f"A list of {count(n)} sequences", "use fewer sites")
        if self.ragged:
            each = (self.at_length(own).enumerate() for own in self.lengths)
            return np.vstack([padded(own, self.sizes) for own in each])
        codes = np.empty((n, self.length), np.int64)
        for site, size in enumerate(self.sizes.tolist()):
            n //= size
            codes.reshape(-1, size, n, self.length)[..., site] = np.arange(size)[:, None]
        return codes

    def sample(
        self,
        n: int,
        p: DistributionLike | None = None,
        rng: np.random.Generator | int | None = None,
    ) -> IntArray:
        """Draw sequences at random.

        Parameters
        ----------
        n
            How many.
        p
            The probabilities at each site. Uniform by default.
        rng
            A generator or a seed. Without one, each call gives fresh sequences.

        Returns
        -------
        ndarray
            (n, L) indices into the alphabets.
        """
        n, rng = whole_number(n, "n", 0), np.random.default_rng(rng)
        require_memory(16 * n * self.length, f"A sample of {count(n)} sequences", "lower n")
        if p is None and not self.ragged:
            return rng.integers(self.sizes, size=(n, self.length))
        codes = np.column_stack([rng.choice(len(row), n, p=row) for row in self.distribution(p)])
        if self.ragged:
            codes[np.logical_or.accumulate(codes == self.sizes[0], axis=1)] = self.sizes[0]
        return codes

    def distribution(self, p: DistributionLike | None = None) -> Distribution:
        """Check probabilities and align them to this space.

        Parameters
        ----------
        p
            In any form that `Distribution` takes. None is the uniform distribution. Several
            lengths are equally likely.

        Returns
        -------
        Distribution
        """
        if p is None:
            return self._uniform
        p = Distribution(p)
        if self.ragged and p.alphabets != self.alphabets:
            letters = self.at_length(self.length).distribution(p).table
            return self._normalized(with_ends(letters, self.lengths))
        return p.aligned(self.positions, self.alphabets)

    @cached_property
    def _uniform(self) -> Distribution:
        return self.region({})

    def region(self, allowed: ByPosition[Alphabet]) -> Distribution:
        """Return the distribution that is uniform over a region.

        Parameters
        ----------
        allowed
            ``{position: characters}``. A position that it leaves out allows all.

        Returns
        -------
        Distribution
        """
        if not isinstance(allowed, Mapping):
            raise InvalidInputError(f"region is {brief(allowed)}; give {{position: characters}}.")
        if self.ragged:
            return self.distribution(self.at_length(self.length).region(allowed))
        counts = self._cells().astype(np.float64)
        for position, characters in allowed.items():
            site = self.site(position)
            if isinstance(characters, str) and len(characters) > 1:
                one_token = characters in self.alphabets[site] or len(self.alphabets[site][0]) > 1
                characters = [characters] if one_token else characters
            counts[site] = 0
            counts[site, [self.index(position, character) for character in characters]] = 1
            if not counts[site].any():
                raise InvalidInputError(
                    f"The region allows no character at position {position!r}; name at least "
                    "one, or leave the position out to allow all."
                )
        return self._normalized(counts)

    def frequencies(
        self, sequences: Sequences, weights: ArrayLike | None = None, pseudocount: float = 0
    ) -> Distribution:
        """Return each site's character frequencies.

        Parameters
        ----------
        sequences
            Strings, lists of tokens, or an (n, L) array of indices into the alphabets.
        weights
            One for each sequence. Equal by default.
        pseudocount
            Added to every count.

        Returns
        -------
        Distribution
        """
        codes = self.encode(sequences)
        counts = self._cells() * non_negative(pseudocount, "pseudocount")
        cells = (codes + counts.shape[1] * np.arange(self.length)).ravel()
        each = None if weights is None else np.repeat(row_weights(weights, len(codes)), self.length)
        counts += np.bincount(cells, each, counts.size).reshape(counts.shape)
        if not counts.any():
            raise InvalidInputError(
                Argument("sequences"), " is empty; give some, or a positive pseudocount."
            )
        if self.ragged:
            letters = counts[:, :-1] + ~counts[:, :-1].any(axis=1, keepdims=True)
            return self.distribution(letters / letters.sum(axis=1, keepdims=True))
        return self._normalized(counts)

    def per_position(self, values: ArrayLike | ByPosition[float], name: str) -> FloatArray:
        """Return a number per site from one number, L numbers or ``{position: number}``."""
        if hasattr(values, "items"):
            labels, numbers = zip(*values.items(), strict=True) if len(values) else ((), ())  # type: ignore[arg-type]
            return real_array(numbers, name)[label_order(labels, self.positions, name)]
        array = real_array(values, name)
        if array.shape not in ((), (self.length,)):
            raise InvalidInputError(
                Argument(name),
                f" has shape {array.shape}; give one number, or one for each of the "
                f"{self.length} sites.",
            )
        return np.broadcast_to(array, self.length)

    def _cells(self) -> IntArray:
        """1 where an (L, largest alphabet) table has a character, and 0 in its padding."""
        return (np.arange(self.sizes.max()) < self.sizes[:, None]).astype(np.int64)

    def _normalized(self, counts: FloatArray) -> Distribution:
        p = Distribution(
            counts / counts.sum(axis=1, keepdims=True),
            positions=self.positions,
            alphabets=self.alphabets,
        )
        p.sizes = self.sizes
        return p

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, SequenceSpace):
            return NotImplemented
        same_sites = (self.positions, self.alphabets) == (other.positions, other.alphabets)
        return same_sites and self.lengths == other.lengths

    def __hash__(self) -> int:
        return hash((self.positions, self.alphabets))

    def __reduce__(self) -> tuple[object, ...]:
        return stored_space, (self.alphabets, self.positions, self.lengths)

    def __repr__(self) -> str:
        default = self.positions == tuple(range(self.length))
        positions = f"positions={brief(list(self.positions))}"
        if self.ragged:
            run = range(self.lengths[0], self.length + 1)
            lengths = run if len(run) == len(self.lengths) else brief(list(self.lengths))
            labels = "" if default else f", {positions}"
            return f"SequenceSpace({describe(self.alphabets[0])}, length={lengths}{labels})"
        if len(set(self.alphabets)) == 1:
            sites = f"length={self.length}" if default else positions
            return f"SequenceSpace({describe(self.alphabets[0])}, {sites})"
        shown = ", ".join([*map(describe, self.alphabets[:6]), *["..."] * (self.length > 6)])
        return f"SequenceSpace.per_site([{shown}]{'' if default else ', ' + positions})"


def stored_space(
    alphabets: Sequence[Alphabet], positions: Iterable[Position], lengths: Sequence[int] = ()
) -> SequenceSpace:
    """Return the space with these attributes."""
    if len(lengths) > 1:
        return SequenceSpace(alphabets[0], lengths, positions=positions)
    return SequenceSpace.per_site(alphabets, positions)


def require_one_length(space: SequenceSpace) -> SequenceSpace:
    if require_space(space).ragged:
        raise IncompatibleEmbeddingError(
            Argument("space"),
            f" is {space}, but patterns need sequences of one length; align them, or use features "
            "that take any length, such as kmers.",
        )
    return space


def require_space(space: SequenceSpace) -> SequenceSpace:
    if not isinstance(space, SequenceSpace):
        raise InvalidInputError(
            Argument("space"), f" is {brief(space)}; give one like SequenceSpace(DNA, 10)."
        )
    return space
