"""Where each pattern's parameter lies in θ."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gaugekit._utils.types import FloatArray, IntArray
from gaugekit.core.embedding import Embedding
from gaugekit.sequences.hierarchy import Hierarchy
from gaugekit.sequences.space import SequenceSpace

_GROUP = 2**17  # entries of tables that NumPy handles at a time, in cache


class Level(NamedTuple):
    """The tables of one order. A pattern's index is its table's offset + Σ character · stride."""

    orbits: IntArray
    offsets: IntArray
    strides: IntArray


class Layout(ABC):
    """An order for the parameters of a hierarchy, and the site sweep on arrays in that order."""

    space: SequenceSpace
    size: int
    """M, the number of parameters."""

    @property
    @abstractmethod
    def hierarchy(self) -> Hierarchy:
        """The orbits that have parameters."""

    @property
    @abstractmethod
    def complete(self) -> bool:
        """Whether every orbit has parameters."""

    @property
    @abstractmethod
    def rank(self) -> int:
        """The rank of the design matrix, Σ Π(a_l − 1) over the orbits."""

    @abstractmethod
    def embedding(self) -> Embedding:
        """Return the embedding with an indicator for each of these patterns."""

    @abstractmethod
    def recipe(self) -> tuple[str, Mapping[str, object]]:
        """Return what `save` stores of it."""

    @abstractmethod
    def _level(self, order: int) -> Level: ...

    @abstractmethod
    def pattern_at(self, index: int) -> dict[int, int]:
        """Return ``{site: character index}`` for one index in θ."""

    @abstractmethod
    def sweep(self, theta: FloatArray, out: FloatArray, q: FloatArray, transpose: bool) -> None:
        """Write Pθ or Pᵀθ to `out`, for the gauge whose sites have the padded vectors `q`.

        Both arrays are C-contiguous and of one type. `out` may be `theta`.
        """

    @abstractmethod
    def _step_tables(
        self, theta: FloatArray, out: FloatArray, u: FloatArray, v: FloatArray
    ) -> None:
        """Apply I + v uᵀ along every axis, where u and v are 0 at the wildcard."""

    def swept(self, theta: FloatArray, q: FloatArray, transpose: bool = False) -> FloatArray:
        """Return what `sweep` writes, as a new array."""
        out = np.empty(theta.shape, theta.dtype)
        if theta.size:
            self.sweep(np.ascontiguousarray(theta), out, q, transpose)
        return out

    def add_means(self, theta: FloatArray, p: FloatArray, factor: float) -> FloatArray:
        """Add `factor` times each table's mean under `p` along each axis in turn; −1 centres."""
        u, out = hierarchical_q(p), np.empty_like(theta)
        self._step_tables(theta, out, u, factor * (1 - freedom_vector(u)) / 2)
        return out

    @abstractmethod
    def product(self, weights: FloatArray) -> FloatArray:
        """Return Π weights[site, character] over the characters of each pattern."""

    @abstractmethod
    def sum_squares(self, theta: FloatArray, p: FloatArray) -> list[FloatArray]:
        """Return Σ p(pattern) θ² for each orbit, by order. This overwrites `theta`, (M, k)."""

    @cached_property
    def levels(self) -> list[Level]:
        """The tables of each order."""
        return [self._level(order) for order in range(self.hierarchy.order + 1)]

    def locate(self, sites: Sequence[int]) -> tuple[int, list[int]] | None:
        """Return the offset and strides of the table at sorted `sites`, if there is one."""
        [row] = self.hierarchy.find(np.array([sites], np.int64))
        if row < 0:
            return None
        level = self.levels[len(sites)]
        return int(level.offsets[row]), level.strides[row].tolist()

    def patterns(self, order: int, first: int = 0) -> tuple[IntArray, IntArray]:
        """Return each pattern of one order as its table's row and its characters, (n, order).

        Characters below `first` are left out.
        """
        orbits = self.hierarchy.levels[order]
        rows, codes = np.arange(len(orbits)), np.zeros((len(orbits), 0), np.int64)
        for sites in orbits.T:
            n = self.space.sizes[sites][rows] - first
            last = np.arange(n.sum()) - np.repeat(n.cumsum() - n - first, n)
            rows, codes = np.repeat(rows, n), np.column_stack([np.repeat(codes, n, axis=0), last])
        return rows, codes

    def index(self, rows: IntArray, codes: IntArray) -> IntArray:
        """Return the indices in θ of patterns, given as `patterns` returns them."""
        level = self.levels[codes.shape[1]]
        index: IntArray = level.offsets[rows] + np.einsum("ij,ij->i", codes, level.strides[rows])
        return index

    def tables(
        self, order: int, among: IntArray | None = None, first: IntArray | None = None
    ) -> Iterator[tuple[IntArray, IntArray]]:
        """Yield one order's tables in groups of one shape: their rows, and their indices in θ.

        `among` picks some rows. Each site's axis starts at its character `first`, and wraps around.
        """
        level, sizes = self.levels[order], self.space.sizes
        among = np.arange(len(level.orbits)) if among is None else among
        shapes = sizes[level.orbits[among]]
        by_shape = np.lexsort(shapes.T) if order else np.zeros(1, np.int64)
        changes = np.flatnonzero(np.diff(shapes[by_shape], axis=0).any(axis=1)) + 1
        for group in np.split(by_shape, changes) if len(among) else []:
            shape = shapes[group[0]].tolist()
            step = max(1, _GROUP // math.prod(shape))
            for rows in np.split(among[group], range(step, len(group), step)):
                index = level.offsets[rows]
                for axis, a in enumerate(shape):
                    start = 0 if first is None else first[level.orbits[rows, axis], None]
                    steps = (np.arange(a) + start) % a * level.strides[rows, axis, None]
                    index = index[..., None] + steps.reshape(len(rows), *[1] * axis, a)
                yield rows, index

    def table_at(self, sites: Sequence[int]) -> IntArray | None:
        """Return the indices in θ of the table at sorted `sites`, if there is one."""
        if (found := self.locate(sites)) is None:
            return None
        index = np.array(found[0])
        for site, stride in zip(sites, found[1], strict=True):
            index = np.add.outer(index, stride * np.arange(self.space.sizes[site]))
        return index

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.size:,} parameters on {self.space}>"


def known_letters(sizes: IntArray, entries: int) -> tuple[int, ...]:
    """Return a tuple as long as every site's alphabet, if that is worth a kernel of its own."""
    a = sizes.item(0)
    return (0,) * a if entries >= 2**16 and a <= 24 and not np.count_nonzero(sizes != a) else ()


def freedom_vector(q: FloatArray) -> FloatArray:
    """Return −g = (1, −1, …, −1) for each site, so that P_l = I + (−g) qᵀ."""
    v = np.full(q.shape, -1.0)
    v[:, 0] = 1
    return v


def hierarchical_q(p: FloatArray) -> FloatArray:
    """Return q = (0, p) for each site."""
    q = np.zeros((len(p), p.shape[1] + 1))
    q[:, 1:] = p
    return q
