"""The layout of a hierarchical model."""

from __future__ import annotations

import math
from bisect import bisect_right
from functools import cached_property, partial

import numpy as np

from gaugekit._utils.checks import count, require_memory
from gaugekit._utils.threads import run_split
from gaugekit._utils.types import FloatArray, IntArray
from gaugekit.core.layout import Layout, Level, freedom_vector
from gaugekit.embeddings.patterns.embedding import OneHotEmbedding
from gaugekit.embeddings.patterns.passes import Pass, Tables
from gaugekit.errors import IncompatibleEmbeddingError
from gaugekit.sequences.hierarchy import Hierarchy
from gaugekit.sequences.space import SequenceSpace, require_one_length


class TableLayout(Layout):
    """One row-major table for each orbit of a hierarchy, by order and then by site.

    Parameters
    ----------
    hierarchy
        The orbits that have parameters.
    """

    space: SequenceSpace
    size: int

    def __init__(self, hierarchy: Hierarchy) -> None:
        self._hierarchy, self.space = hierarchy, require_one_length(hierarchy.space)
        # Count in floating point first: the size of a table may overflow an integer.
        cells = [_row_products(self.space.sizes.astype(float), u) for u in hierarchy.levels]
        total = int(sum(map(np.sum, cells)))
        require_memory(
            8 * total, f"A model of {count(total)} parameters", "use a lower order or fewer sites"
        )
        self._bounds: list[IntArray] = []  # where each order's tables start, and the last one ends
        self.size = 0
        for level in cells:
            self._bounds.append(np.r_[0, level.astype(np.int64).cumsum()] + self.size)
            self.size = int(self._bounds[-1][-1])

    @property
    def hierarchy(self) -> Hierarchy:
        return self._hierarchy

    @property
    def complete(self) -> bool:
        return self.hierarchy.order == self.space.length

    @property
    def rank(self) -> int:
        free = self.space.sizes - 1.0
        return sum(int(_row_products(free, orbits).sum()) for orbits in self.hierarchy.levels)

    def embedding(self) -> OneHotEmbedding:
        k = self.hierarchy.order
        if len(self.hierarchy.levels[k]) < math.comb(self.space.length, k):
            return OneHotEmbedding(self, "hierarchical")
        return OneHotEmbedding(self, {1: "additive", 2: "pairwise"}.get(k, f"{k}-order"))

    def recipe(self) -> tuple[str, dict[str, object]]:
        return "gaugekit.tables", {"levels": self.hierarchy.levels}

    def _level(self, order: int) -> Level:
        orbits, bounds = self.hierarchy.levels[order], self._bounds[order]
        strides = np.diff(bounds)[:, None] // self.space.sizes[orbits].cumprod(axis=1)
        return Level(orbits, bounds[:-1], strides)

    def pattern_at(self, index: int) -> dict[int, int]:
        order = bisect_right([bounds[0] for bounds in self._bounds], index) - 1
        row = np.searchsorted(self._bounds[order], index, side="right") - 1
        sites = self.hierarchy.levels[order][row]
        codes = np.unravel_index(index - self._bounds[order][row], tuple(self.space.sizes[sites]))
        return dict(zip(sites.tolist(), map(int, codes), strict=True))

    def sweep(self, theta: FloatArray, out: FloatArray, q: FloatArray, transpose: bool) -> None:
        orders, g = range(self.hierarchy.order + 1), freedom_vector(q)
        finite = np.count_nonzero(q[:, 0])
        if finite and self.complete:  # P is the Kronecker product: take one site at a time
            np.copyto(out, theta)
            u, v = (g, q) if transpose else (q, g)
            for site in range(self.space.length):
                self._pass(out, out, orders, u, v, only=site)
            return
        if not finite:
            u, v = (g, q) if transpose else (q, g)
            self._pass(theta, out, orders if transpose else orders[::-1], u, v)
            return
        # Move each table's means down to its faces, divide by Z, then set each mean to face / λ.
        eta = q[:, 1:].sum(axis=1)
        down = q / eta[:, None]
        up, inverse_lam = -down, -down[:, 0]
        down[:, 0] = 0
        spread = (1 - g) / 2
        scales = self._shares(inverse_lam, out.dtype)
        if transpose:
            self._pass(theta, out, orders[::-1], spread, up, scales)
            self._pass(out, out, orders, g, down)
        else:
            self._pass(theta, out, orders[::-1], down, g, scales)
            self._pass(out, out, orders, up, spread)

    def _step_tables(
        self, theta: FloatArray, out: FloatArray, u: FloatArray, v: FloatArray
    ) -> None:
        self._pass(theta, out, range(self.hierarchy.order + 1), u, v)

    def _shares(self, inverse_lam: FloatArray, dtype: np.dtype[np.floating]) -> list[FloatArray]:
        """Return 1/Z for each orbit U. Z sums Π 1/λ over the sites that each V ⊇ U adds to U."""
        levels, faces = self.hierarchy.levels, self.hierarchy.faces
        shares = []
        terms: list[FloatArray] = []  # the part of Z from orbits 0, 1, 2 … sites larger
        with np.errstate(over="ignore", invalid="ignore"):
            for k in reversed(range(len(levels))):
                above, terms = terms, [np.ones(len(levels[k]))]
                for added, term in enumerate(above, 1):  # each V is reached once per added site
                    weights = (inverse_lam[levels[k + 1]] * term[:, None]).ravel()
                    terms.append(np.bincount(faces[k + 1].ravel(), weights, len(levels[k])) / added)
                shares.append(1 / np.sum(terms, axis=0))
        limits = np.finfo(dtype)
        if not shares[-1][0] > limits.tiny / limits.eps:
            raise IncompatibleEmbeddingError(
                f"lam = {1 / inverse_lam.max():.3g} is too near 0 for {dtype} on a model of order "
                f"{self.hierarchy.order}; give a larger one."
            )
        return shares[::-1]

    def _pass(
        self,
        theta: FloatArray,
        out: FloatArray,
        orders: range,
        u: FloatArray,
        v: FloatArray,
        scales: list[FloatArray] | None = None,
        only: int = -1,
    ) -> None:
        """Step along every axis of every table, taking the orders in turn."""
        steps, top = Pass(out, self.space.sizes, u, v), self.hierarchy.order
        if theta is not out:  # the top order is nearly all of θ, and its first step copies it
            lower = slice(max(1, self._spans[top].start))
            out[lower] = theta[lower]
        for k in orders:
            if k or scales:
                source = theta if k == top and theta is not out else None
                steps.run(
                    self._tables[k], self._spans[k - 1], source, scales[k] if scales else None, only
                )

    @cached_property
    def _spans(self) -> list[slice]:
        """Where each order lies in θ."""
        return [slice(int(bounds[0]), int(bounds[-1])) for bounds in self._bounds]

    @cached_property
    def _tables(self) -> list[Tables]:
        levels, faces, bounds = self.hierarchy.levels, self.hierarchy.faces, self._bounds
        return [Tables(own, bounds[k], bounds[k - 1][faces[k]]) for k, own in enumerate(levels)]

    def product(self, weights: FloatArray) -> FloatArray:
        values = np.zeros(self.size)
        values[0] = 1
        v = np.column_stack([np.zeros(len(weights)), weights])
        u = np.zeros_like(v)
        u[:, 0] = 1
        # Each of a table's k faces adds the whole product to it.
        scales = [np.full(len(rows), 1 / max(k, 1)) for k, rows in enumerate(self.hierarchy.levels)]
        self._pass(values, values, range(len(scales)), u, v, scales)
        return values

    def sum_squares(self, theta: FloatArray, p: FloatArray) -> list[FloatArray]:
        from gaugekit.embeddings.patterns._sweep import sum_squares

        x, p = theta.reshape(-1), p.astype(theta.dtype)
        sums: list[FloatArray] = []
        for orbits, bounds in zip(self.hierarchy.levels, self._bounds, strict=True):
            sums.append(np.empty((len(orbits), theta.shape[1])))
            task = partial(sum_squares, x, orbits, bounds, self.space.sizes, p, sums[-1])
            run_split(task, len(orbits), int(bounds[-1] - bounds[0]) * theta.shape[1])
        return sums


def up_to_order(space: SequenceSpace, order: int) -> OneHotEmbedding:
    """Return the embedding of all patterns with at most `order` characters."""
    return TableLayout(Hierarchy.up_to_order(space, order)).embedding()


def among_varied(space: SequenceSpace, order: int) -> OneHotEmbedding:
    """Return `up_to_order` without the sites of one character, which have no effects."""
    varied = np.flatnonzero(space.sizes > 1)
    if len(varied) == space.length or not len(varied):
        return up_to_order(space, order if len(varied) else 0)
    levels = Hierarchy.up_to_order(SequenceSpace("A", len(varied)), order).levels
    return TableLayout(Hierarchy._closed(space, (varied[orbits] for orbits in levels))).embedding()


def _row_products(values: FloatArray, orbits: IntArray) -> FloatArray:
    products = np.ones(len(orbits))
    for sites in orbits.T:
        products *= values[sites]
    return products
