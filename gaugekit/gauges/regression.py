"""The hierarchical gauge for a distribution that does not factorize.

From the highest order down, each table is regressed on the functions of fewer of its sites, with
the patterns' frequencies as weights. It keeps the residual, and the fit moves to lower tables.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from reprlib import repr as brief
from typing import Final

import numpy as np

from gaugekit._utils.checks import count, require_memory
from gaugekit._utils.threads import run_split
from gaugekit._utils.types import FloatArray, IntArray
from gaugekit.core import averages
from gaugekit.core.abilities import layout_of
from gaugekit.core.embedding import Embedding
from gaugekit.core.layout import Layout, hierarchical_q
from gaugekit.core.projection import Projection
from gaugekit.core.protocols import JointDistribution
from gaugekit.errors import NotAGaugeError, TooLargeError
from gaugekit.gauges.sweep import SweepProjection

MAX_UNKNOWNS: Final = 5000  # in one table's regression
_SMOOTHING = 1e-6  # near the limit ε → 0, with ten digits left


class Regressions:
    """The regressions of some tables of one shape, each seen as (leading axes, last axis).

    Functions of the leading axes alone are eliminated by averaging. What is left is B ⊗ (each
    character of the last axis but its first), where B spans the lower orders of the leading axes.
    """

    rows: IntArray
    index: IntArray
    w: FloatArray
    inverse: FloatArray
    kept: FloatArray

    def __init__(self, rows: IntArray, index: IntArray, weights: FloatArray) -> None:
        from gaugekit.linalg._batched import factor_all

        n, *leading, last = index.shape
        self.rows, self.index = rows, index.reshape(n, -1, last)
        self.w = w = weights.take(self.index)
        totals = w @ np.ones(last)
        self.inverse = 1 / np.where(totals, totals, 1)
        self.B = B = _lower_orders(leading)
        d, c = B.shape[1], last - 1
        U = (B[:, :, None] * (w[:, :, 1:] * np.sqrt(self.inverse)[..., None])[:, :, None]).reshape(
            n, len(B), d * c
        )
        self.S = np.negative(U).transpose(0, 2, 1) @ U
        # The blocks on the diagonal are written as sums, since the difference would cancel.
        own = w[:, :, 1:] * (w @ (1 - np.eye(last)[:, 1:])) * self.inverse[..., None]
        for j in range(c):
            self.S[:, j::c, j::c] = (B.T * own[:, None, :, j]) @ B
        self.kept = np.empty(n)
        run_split(partial(factor_all, self.S, self.kept), n, self.S.size)
        self.kept[~totals.all(axis=1)] = 0

    def fit(self, g: FloatArray) -> FloatArray:
        """Return the lower-order tables h for which w · h has the margins of `g`."""
        from gaugekit.linalg._batched import solve_all

        means = g @ np.ones(g.shape[2]) * self.inverse
        z = self.B.T @ (g[:, :, 1:] - self.w[:, :, 1:] * means[..., None])
        run_split(partial(solve_all, self.S, z.reshape(len(z), -1)), len(z), self.S.size)
        h = self.B @ np.pad(z, [(0, 0), (0, 0), (1, 0)])
        h += (means - np.einsum("nac,nac->na", self.w, h) * self.inverse)[..., None]
        return h


def _lower_orders(shape: list[int]) -> FloatArray:
    """Indicators of characters other than the first, at some of the axes but not all."""
    B: FloatArray = np.ones((1, 1))
    for a in shape:
        B = np.kron(B, np.column_stack([np.ones(a), np.eye(a)[:, 1:]]))
    return B[:, (np.indices(shape).reshape(len(shape), len(B)) == 0).any(axis=0)]


def regressions(layout: Layout, weights: FloatArray, order: int) -> Iterator[Regressions]:
    """Yield the regressions of one order, with each site's commonest character first."""
    space, singles = layout.space, layout.levels[1]
    commonest = np.zeros(space.length, np.int64)
    for rows, index in layout.tables(1):
        commonest[singles.orbits[rows, 0]] = weights[index].argmax(axis=1)
    for rows, index in layout.tables(order, first=commonest):
        yield Regressions(rows, index, weights)


def require_size(layout: Layout) -> None:
    """Refuse tables whose regressions are too large, before anything is counted."""
    entries = 0
    for orbits in layout.hierarchy.levels[1:]:
        sizes = layout.space.sizes[orbits].astype(float)
        cells = sizes[:, :-1].prod(axis=1)
        unknowns = (cells - (sizes[:, :-1] - 1).prod(axis=1)) * (sizes[:, -1] - 1)
        if (most := int(max(unknowns.max(), cells.max()))) > MAX_UNKNOWNS:
            raise TooLargeError(
                f"A library's gauge needs {count(most)} unknowns for "
                f"a table of order {orbits.shape[1]}, and the limit is {MAX_UNKNOWNS:,}; truncate "
                "the model, or use Hierarchical with the library's frequencies."
            )
        entries += math.ceil(np.sum(unknowns**2))
    require_memory(8 * entries + 40 * layout.size, "A library's gauge", "truncate the model")


class RegressionProjection(Projection):
    """P = Π (I − Q F) over the orders, where F takes each table's fit and Q moves it down."""

    def __init__(self, embedding: Embedding, orders: list[list[Regressions]]) -> None:
        super().__init__(embedding)
        self._orders = orders
        uniform = layout_of(embedding, "A library's gauge").space.distribution().table
        self._sweep = SweepProjection(embedding, hierarchical_q(uniform))

    def apply(self, theta: FloatArray) -> FloatArray:
        if theta.ndim == 2:
            return np.array([self.apply(c) for c in theta.T], theta.dtype).reshape(theta.T.shape).T
        fixed = theta.astype(np.float64)
        for groups in reversed(self._orders):
            fits = np.zeros(len(fixed))
            for tables in groups:
                fits[tables.index] = tables.fit(tables.w * fixed.take(tables.index))
            fixed -= fits
            fixed += self._sweep.apply(fits)
        return fixed.astype(theta.dtype, copy=False)

    def transpose(self, theta: FloatArray) -> FloatArray:
        if theta.ndim == 2:
            return (
                np.array([self.transpose(c) for c in theta.T], theta.dtype).reshape(theta.T.shape).T
            )
        image = theta.astype(np.float64)
        for groups in self._orders:
            moved = image - self._sweep.transpose(image)
            for tables in groups:
                image[tables.index] -= tables.w * tables.fit(moved.take(tables.index))
        return image.astype(theta.dtype, copy=False)


def regression_projection(
    embedding: Embedding, p: JointDistribution, smoothing: float | None = None
) -> RegressionProjection:
    """Return the projection after which tables average to 0 under p. `smoothing` is a library's."""
    layout = layout_of(embedding, "A library's gauge")
    require_size(layout)
    weights, epsilon = averages.frequencies(p, layout), smoothing
    if not epsilon and (orbits := _undecided(layout, weights)):
        if epsilon is not None:
            raise NotAGaugeError(
                f"The library does not decide the gauge at the positions {brief(orbits)}: some "
                "characters there never occur, or fall into groups that never occur together. "
                "Give a positive smoothing, or leave it out."
            )
        epsilon = _SMOOTHING
    if epsilon:  # a common factor in a table's weights does not matter
        uniform = layout.space.distribution().table
        weights = layout.add_means(weights, uniform, epsilon / (1 - epsilon))
    orders = [list(regressions(layout, weights, k)) for k in range(1, len(layout.levels))]
    if min((tables.kept.min() for groups in orders for tables in groups), default=1) < 1e-12:
        raise NotAGaugeError(
            f"The probabilities are too uneven for smoothing={epsilon or 0}; raise it."
        )
    return RegressionProjection(embedding, orders)


def _undecided(layout: Layout, frequencies: FloatArray) -> list[tuple[int | str, ...]]:
    """Return the lowest orbits on whose observed patterns a lower-order function can vanish."""
    if frequencies.all():
        return []
    seen, positions = np.sign(frequencies), layout.space.positions
    for order, level in enumerate(layout.levels[1:], 1):
        rows = [tables.rows[tables.kept < 1e-9] for tables in regressions(layout, seen, order)]
        if len(orbits := level.orbits[np.sort(np.concatenate(rows))]):
            return [tuple(positions[site] for site in orbit) for orbit in orbits[:20]]
    return []
