"""Distributions over sequences that factorize over sites."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from reprlib import repr as brief
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._utils.checks import read_only, real_array
from gaugekit._utils.types import ByPosition, FloatArray, IntArray, Position
from gaugekit.errors import Argument, InvalidInputError

TOLERANCE = 1e-5  # on each site's sum: admits float32 and tables printed to six places


class Distribution:
    """A probability for each character at each site. ``p[i]`` is the vector of the i-th site.

    Parameters
    ----------
    p
        An (L, a) array, a list of per-site arrays, a DataFrame with a row per position and a column
        per character, or ``{position: {character: probability}}``. Labelled input is aligned to a
        space by its labels, and a character that it leaves out has probability 0.
    positions, alphabets
        Labels for input that has none.
    """

    table: FloatArray
    """The probabilities, (L, largest alphabet), padded with zeros."""
    sizes: IntArray
    positions: tuple[Position, ...] | None
    alphabets: tuple[tuple[str, ...], ...] | None

    def __init__(
        self,
        p: DistributionLike,
        *,
        positions: tuple[Position, ...] | None = None,
        alphabets: tuple[tuple[str, ...], ...] | None = None,
    ) -> None:
        if isinstance(p, Distribution):
            vars(self).update(vars(p))
            return
        self.positions, self.alphabets = positions, alphabets
        table, self.sizes = pad_rows(self._take_labels(p), "p")
        totals = table.sum(axis=1)
        if not (table.min() >= 0 and np.abs(totals - 1).max() <= TOLERANCE):
            site = int(np.argmin((table >= 0).all(axis=1) & (np.abs(totals - 1) <= TOLERANCE)))
            where = f"position {self.positions[site]!r}" if self.positions else f"row {site}"
            raise InvalidInputError(
                Argument("p"),
                f" is not a distribution at {where}: its entries sum to {totals[site]:.6g} and "
                f"the least is {table[site].min():.6g}; give probabilities of 0 or more that "
                "sum to 1 at each site.",
            )
        self.table = read_only(table / totals[:, None])

    def _take_labels(self, p: object) -> object:
        """Keep the labels of labelled input, and return its bare rows."""
        if hasattr(p, "iterrows"):  # an empty cell of a DataFrame is a character that a site lacks
            self.positions = tuple(position for position, _ in p.iterrows())
            p = [row.dropna() for _, row in p.iterrows()]
        elif isinstance(p, Mapping):
            if any(isinstance(row, str) for row in p.values()):
                raise InvalidInputError(
                    Argument("p"), f" is {brief(p)}; for allowed characters, give space.region(p)."
                )
            self.positions, p = tuple(p), list(p.values())
        if isinstance(p, list | tuple) and p and all(hasattr(row, "items") for row in p):
            self.alphabets = tuple(tuple(str(c) for c, _ in row.items()) for row in p)
            return [[value for _, value in row.items()] for row in p]
        return p

    def aligned(
        self, positions: tuple[Position, ...], alphabets: tuple[tuple[str, ...], ...]
    ) -> Distribution:
        """Return the distribution with its sites and characters in the order given."""
        if (self.positions, self.alphabets) == (positions, alphabets):
            return self
        if self.positions is None and len(self) != len(positions):
            raise InvalidInputError(
                f"p has {len(self)} rows; give one for each of the {len(positions)} sites."
            )
        result = Distribution(self)
        result.positions, result.alphabets = positions, alphabets
        result.sizes = np.fromiter(map(len, alphabets), np.int64, len(alphabets))
        order = label_order(self.positions, positions, "p") if self.positions else slice(None)
        if self.alphabets is None:
            wrong = self.sizes[order] != result.sizes
            if wrong.any():
                site = int(wrong.argmax())
                raise InvalidInputError(
                    f"p has {self.sizes[order][site]} entries at position {positions[site]!r}; "
                    f"give one for each of its {result.sizes[site]} characters."
                )
            result.table = read_only(self.table[order])
            return result
        table = np.zeros((len(positions), result.sizes.max()))
        for site, row in enumerate(np.arange(len(self))[order]):
            for character, value in zip(self.alphabets[row], self[row], strict=True):
                if character in alphabets[site]:
                    table[site, alphabets[site].index(character)] += value
                elif value:
                    raise InvalidInputError(
                        f"p gives {character!r} probability {value:.3g} at position "
                        f"{positions[site]!r}, whose alphabet lacks it; label p with the "
                        "space's characters."
                    )
        result.table = read_only(table)
        return result

    def marginal(self, sites: Sequence[int]) -> FloatArray:
        """Return the joint probabilities at some site indices, with an axis for each."""
        return reduce(np.multiply.outer, (self[site] for site in sites), np.ones(()))

    def site_probabilities(self) -> FloatArray:
        """Return `table`."""
        return self.table

    def given(self, pattern: Mapping[int, int]) -> Distribution:
        """Return the distribution with ``{site: character index}`` clamped, however unlikely."""
        result, table = Distribution(self), self.table.copy()
        table[list(pattern)] = np.equal.outer(list(pattern.values()), range(table.shape[1]))
        result.table = read_only(table)
        return result

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, site: int) -> FloatArray:
        return self.table[site, : self.sizes[site]]

    def __iter__(self) -> Iterator[FloatArray]:
        return (self[site] for site in range(len(self)))

    def __array__(self, dtype: None = None, copy: bool | None = None) -> FloatArray:
        return np.array(self.table, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        support = np.count_nonzero(self.table)
        return f"<Distribution on {len(self)} sites, {support} of {self.sizes.sum()} characters>"


DistributionLike: TypeAlias = (
    Distribution
    | ArrayLike
    | Sequence[ArrayLike]
    | Sequence[Mapping[str, float]]
    | ByPosition[Mapping[str, float]]
)


def pad_rows(rows: object, name: str) -> tuple[FloatArray, IntArray]:
    """Stack one vector per site into a zero-padded matrix, and return their lengths too."""
    if isinstance(rows, list | tuple) and all(hasattr(row, "__len__") for row in rows):
        sizes = np.fromiter(map(len, rows), np.int64, len(rows))
        if len(rows) and sizes.min() < sizes.max():
            table = np.zeros((len(rows), sizes.max()))
            values = real_array(np.concatenate(rows), name)
            table[np.arange(sizes.max()) < sizes[:, None]] = values
            return table, sizes
    array = real_array(rows, name).astype(np.float64)
    if array.ndim != 2 or not array.size:
        raise InvalidInputError(
            Argument(name), f" has shape {array.shape}; give one vector for each site."
        )
    return array, np.full(len(array), array.shape[1])


def label_order(labels: Iterable[Hashable], positions: Sequence[Position], name: str) -> IntArray:
    """Return where each of `positions` stands among `labels`, which must be the same set."""
    labels = list(labels)
    index = {label: i for i, label in enumerate(labels)}
    if len(labels) != len(positions) or index.keys() != set(positions):
        missing = [position for position in positions if position not in index]
        raise InvalidInputError(
            f"{name} is labelled with the positions {brief(labels)}"
            + (f" and lacks {brief(missing)}" if missing else "")
            + f"; label it with each of the space's positions once: {brief(list(positions))}."
        )
    return np.array([index[position] for position in positions])
