"""The grid of all sequences, and its orthonormal basis."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gaugekit._utils.checks import count, require_memory
from gaugekit._utils.types import FloatArray, Indices, IntArray
from gaugekit.core.layout import Layout
from gaugekit.embeddings.patterns.kronecker import sweep_axes
from gaugekit.errors import TooLargeError
from gaugekit.fitting.noise import Noise
from gaugekit.sequences.space import SequenceSpace, require_one_length

MAX_SEQUENCES = 2**30
_ARRAYS = 12  # of a number for each sequence, that a fit holds at once


class Grid:
    """An array with a number for each sequence, in the order of `enumerate`.

    U is the Kronecker product of one reflection per site, which swaps the site's first character
    with its constant vector. So U is its own inverse, and the site sweep applies it.
    """

    space: SequenceSpace
    size: int
    orders: Indices
    """Of each coefficient."""
    counts: FloatArray
    """Of the coefficients of each order."""

    def __init__(self, space: SequenceSpace, n_measured: int) -> None:
        self.space, self.size = require_one_length(space), space.n_sequences
        what = f"A landscape of {count(self.size)} sequences"
        remedy = f"use fit, with a model of order {_supported_order(space, n_measured)}"
        if self.size > MAX_SEQUENCES:
            raise TooLargeError(f"{what} is over the limit of {count(MAX_SEQUENCES)}; {remedy}.")
        require_memory(8 * _ARRAYS * self.size, what, remedy)
        self._sites = np.flatnonzero(space.sizes > 1)
        self._sizes = sizes = space.sizes[self._sites]
        root = sizes[:, None] ** -0.5
        self._u = np.eye(1, sizes.max(initial=1)) - root
        self._v = self._u / (root - 1)
        orders = np.zeros(1, np.uint8)
        for size in sizes[::-1]:
            orders = np.add.outer(np.arange(size) > 0, orders).ravel()
        self.orders, self.counts = orders, space.free_by_order(len(sizes))

    def cells(self, codes: IntArray) -> IntArray:
        """Return each sequence's place."""
        places: IntArray = codes @ (self.size // self.space.sizes.cumprod())
        return places

    def turned(self, x: FloatArray, out: FloatArray | None = None) -> FloatArray:
        """Return Ux: values from coefficients, or coefficients from values. `out` may be x."""
        out = np.empty(x.shape) if out is None else out
        sweep_axes(x, out, self._sizes - 1, self._u, self._v)
        return out

    def by_order(self, x: FloatArray, other: FloatArray) -> FloatArray:
        """Return the sum of x · other within each order."""
        return np.bincount(self.orders, x * other).astype(np.float64, copy=False)

    def squares(self, x: FloatArray) -> FloatArray:
        """Return the sum of x² within each order."""
        return self.by_order(x, x)

    def parameters(self, values: FloatArray, layout: Layout, p: FloatArray) -> FloatArray:
        """Return a layout's tables in the hierarchical gauge of p, for columns of `values`.

        Site by site, a table either averages over the site or keeps its differences from that mean.
        """
        theta, top = np.zeros((layout.size, values.shape[1])), layout.hierarchy.order

        def descend(x: FloatArray, orbit: list[int], done: int) -> None:
            if done == len(self._sites):
                if (index := layout.table_at(orbit)) is not None:
                    theta[index.ravel()] = x
                return
            site, size = int(self._sites[done]), self._sizes[done]
            x = x.reshape(len(x), size, -1)
            mean = np.einsum("ics,c->is", x, p[site, :size])
            if len(orbit) < top:
                descend((x - mean[:, None]).reshape(len(x) * size, -1), [*orbit, site], done + 1)
            descend(mean, orbit, done + 1)

        descend(values.reshape(1, -1), [], 0)
        return theta


@dataclass(frozen=True, eq=False)
class Measured:
    """The measurements on a grid, less their `centre` and over their `unit`."""

    grid: Grid
    cells: IntArray
    """Those with a measurement."""
    groups: IntArray
    """For each row, its place in `cells`."""
    y: FloatArray
    noise: Noise
    centre: float
    unit: float
    weight: float
    """The median weight, which is 1 in `noise`."""

    @property
    def repeats(self) -> int:
        """The rows beyond one for each sequence."""
        return len(self.y) - len(self.cells)

    @cached_property
    def replicate_variance(self) -> float:
        """The s² that the replicates show, or ∞ if there are none."""
        if not self.repeats:
            return math.inf
        weights = self.noise.relative
        means = self.sums(weights * self.y) / self.sums(weights)
        return float(np.sum(weights * (self.y - means[self.groups]) ** 2) / self.repeats)

    def sums(self, rows: FloatArray) -> FloatArray:
        """Return the sum over each sequence's rows."""
        return np.bincount(self.groups, rows, len(self.cells)).astype(np.float64, copy=False)


def _supported_order(space: SequenceSpace, n_measured: int) -> int:
    """Return the highest order with fewer free parameters than measurements; 2 if that is 1."""
    free = space.free_by_order(min(space.length, 1 + int(math.log2(n_measured + 1)))).cumsum()
    return max(int((free <= n_measured).sum()) - 1, 1 + int(free[:2].sum() < n_measured))
