"""The (λ, p) gauges on any features: the θ of least Σ λ^order E[f²] over their groups' parts f.

A pattern model among the features is fixed first, by its own quick way. That is the least over its
own freedoms, and leaves a dense problem only in the few that cross between groups. Last, least
Σ θ² settles those that lie within a group.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from typing import Final, TypeAlias

import numpy as np
from scipy.linalg import eigh, lu_factor, lu_solve
from scipy.sparse import eye_array, hstack, vstack

from gaugekit._utils.checks import count, require_memory
from gaugekit._utils.matrices import as_rows, stored, times
from gaugekit._utils.types import BoolArray, Columns, FloatArray, IntArray, Rows
from gaugekit.core import averages
from gaugekit.core.abilities import feature_orders
from gaugekit.core.embedding import Embedding
from gaugekit.core.projection import Projection
from gaugekit.core.protocols import JointDistribution
from gaugekit.embeddings.freedom import freedom_space
from gaugekit.embeddings.groups import PatternPart, groups_of, pattern_part
from gaugekit.errors import IncompatibleEmbeddingError, TooLargeError
from gaugekit.gauges.moments import Moments, Over
from gaugekit.linalg.oblique import Oblique
from gaugekit.linalg.result import column_norms

MAX_CROSSING: Final = 4000  # freedoms between groups
_ZERO = 1e-11  # of a freedom's size squared: a smaller moment is rounding error
Tier: TypeAlias = tuple[int, int]
"""An order, and a power of the smoothing."""
OnPatterns: TypeAlias = Callable[[Embedding], Projection | None]


class GroupedProjection(Projection):
    """P = (I − inner)(I − W K S) P₀. `on_patterns` gives P₀ for a pattern model, if it can."""

    def __init__(
        self,
        embedding: Embedding,
        lam: float,
        p: JointDistribution,
        on_patterns: OnPatterns,
        smoothing: float | None = None,
    ) -> None:
        super().__init__(embedding)
        if (orders := feature_orders(embedding)) is None:
            raise IncompatibleEmbeddingError(
                f"A (λ, p) gauge needs each feature's order, and {embedding!r} declares none; give "
                "it orders=, such as 0 for a constant and k for a term in k sites, or a method "
                "feature_orders. The gauges Euclidean and PinnedGauge need no orders."
            )
        self._orders, self._lam, self._over = orders, lam, Over(p, smoothing)
        self._groups, self._part = groups_of(embedding).numbers, pattern_part(embedding)
        self._first, E = _beyond(self._part, freedom_space(embedding).basis, on_patterns)
        within = _within_a_group(E, self._groups)
        if (n := np.count_nonzero(~within)) > MAX_CROSSING:
            raise TooLargeError(
                f"{embedding!r} has {count(int(n))} freedoms between its groups, beyond those of "
                "any whole pattern model in it, and the limit for a (λ, p) gauge is "
                f"{MAX_CROSSING:,}; concatenate a pattern model with the other features, or use "
                "Euclidean or PinnedGauge."
            )
        W = self._fixed_columns(E[:, np.flatnonzero(~within)])
        self._W, (self._S, self._K, rest) = stored(W), self._solve(W)
        U = hstack([E[:, np.flatnonzero(within)], as_rows(times(self._W, rest))], format="csc")
        self._inner = Oblique(U, as_rows(U.T), np.ones(len(orders))) if U.shape[1] else None

    def _fixed_columns(self, E: Columns) -> Rows:
        """Return P₀E, less the rounding error that would make it dense."""
        if self._first is None or not E.shape[1]:
            return as_rows(E)
        blocks, step = [], max(1, 2**23 // E.shape[0])
        for start in range(0, E.shape[1], step):
            own = np.asfortranarray(E[:, start : start + step].toarray())
            fixed = self._on_patterns(own, transpose=False)
            assert self._part is not None
            patterns, sizes = fixed[self._part.places], np.abs(own[self._part.places]).max(axis=0)
            fixed[self._part.places] = np.where(np.abs(patterns) > 1e-14 * sizes, patterns, 0)
            blocks.append(as_rows(fixed))
        return as_rows(hstack(blocks, format="csr"))

    def _solve(self, W: Rows) -> tuple[Rows | FloatArray, FloatArray, FloatArray]:
        """Return S and K, and the sums of W's columns that change no group's part."""
        if not (k := W.shape[1]):
            return as_rows(W.T), np.zeros((0, 0)), np.zeros((0, 0))
        moments = self._moments(np.flatnonzero(np.diff(W.indptr)))
        real = moments.times(W, self._over)
        even = (
            real
            if _is_even(self._over, self.embedding)
            else moments.times(W, self._over._replace(even=True))
        )
        tiers = sorted(real, key=self._precedence)
        require_memory(32 * len(tiers) * k * k, "This gauge", "use fewer features")
        # Each tier in turn takes the freedoms that it feels, of those that are left.
        left: FloatArray = np.diag(1 / column_norms(W.tocsc(), moments.units()))
        taken = []
        for tier in tiers:
            G = _product(even[tier].T, W)
            sizes, axes = (
                eigh(times(left.T, times((G + G.T) / 2, left)))
                if left.size
                else (left[0], left[:0])
            )
            taken.append(times(left, axes[:, sizes > _ZERO]))
            left = times(left, axes[:, sizes <= _ZERO])
        # A tier's freedoms change no earlier tier's parts, so its equations leave those out.
        shares = np.triu([[self._share(a, b) for b in tiers] for a in tiers])
        N, rows = np.hstack(taken), np.repeat(shares, [own.shape[1] for own in taken], axis=0)
        C = np.repeat(rows, k, axis=1) * np.tile(N.T, len(tiers))
        S = as_rows(vstack([real[tier].T for tier in tiers], format="csr"))
        system = times(C, times(_product(S, W), N))
        scale = np.abs(system).max(axis=1, keepdims=True, initial=0)
        K = (
            times(N, lu_solve(lu_factor(system / scale), C / scale))
            if N.size
            else np.zeros((k, S.shape[0]))
        )
        used = np.flatnonzero(np.diff(S.indptr))
        return stored(S[used]), np.ascontiguousarray(K[:, used]), left

    def _moments(self, touched: IntArray) -> Moments:
        return Moments(self.embedding, self._groups, self._orders, self._part, touched)

    def _precedence(self, tier: Tier) -> tuple[int, int]:
        """Put first what weighs most. λ reaches its limit before the smoothing does."""
        order, power = tier
        order = -order if self._lam >= 1 else order
        return (power, order) if 0 < self._lam < math.inf else (order, power)

    def _share(self, tier: Tier, other: Tier) -> float:
        if tier[1] != other[1] or self._precedence(other) < self._precedence(tier):
            return 0.0
        return float(self._lam ** (other[0] - tier[0]))

    def _on_patterns(self, theta: FloatArray, transpose: bool) -> FloatArray:
        fixed = np.array(theta, np.float64)
        if self._first is not None and self._part is not None:
            own = fixed[self._part.where]
            if transpose or not isinstance(self._part.where, slice):
                fixed[self._part.where] = (
                    self._first.transpose if transpose else self._first.apply
                )(own)
            else:
                self._first.apply_into(own, own)
        return fixed

    def apply(self, theta: FloatArray) -> FloatArray:
        fixed = self._on_patterns(theta, transpose=False)
        if self._K.size:
            fixed -= times(self._W, times(self._K, times(self._S, fixed)))
        if self._inner is not None:
            fixed -= self._inner.apply(fixed)
        return fixed.astype(theta.dtype, copy=False)

    def transpose(self, theta: FloatArray) -> FloatArray:
        image = theta if self._inner is None else theta - self._inner.transpose(theta)
        if self._K.size:
            image = image - times(self._S.T, times(self._K.T, times(self._W.T, image)))
        return self._on_patterns(image, transpose=True).astype(theta.dtype, copy=False)

    def apply_metric(self, theta: FloatArray) -> FloatArray:
        if self._blocks is None:
            return super().apply_metric(theta)
        product = times(self._blocks, theta)
        if self._inner is not None:
            product += self._inner.apply(theta)
        return product.astype(theta.dtype, copy=False)

    @cached_property
    def _blocks(self) -> Rows | None:
        """λ^order E[x xᵀ] for each group, where that is a metric and can be had."""
        m, sizes = len(self._orders), np.bincount(self._groups)
        if self._part is not None:
            sizes[self._groups[self._part.places]] = 1
        if not 0 < self._lam < math.inf or np.sum(sizes**2) > 2**26:
            return None
        try:
            terms = self._moments(np.arange(m)).times(as_rows(eye_array(m)), self._over)
        except IncompatibleEmbeddingError:  # features that no freedom touches needed no moments
            return None
        if any(power for _, power in terms):
            return None
        each = [self._lam**order * block for (order, _), block in terms.items()]
        return as_rows(sum(each[1:], each[0]))


def _beyond(
    part: PatternPart | None, E: Columns, on_patterns: OnPatterns
) -> tuple[Projection | None, Columns]:
    """Return the projection for the patterns and the freedoms that it leaves, or else all."""
    if part is None:
        return None, E
    outside = np.zeros(E.shape[0])
    outside[part.others] = 1
    leaving = np.flatnonzero(times(abs(E).T, outside))
    if E.shape[1] - len(leaving) != part.layout.size - part.layout.rank:
        return None, E
    first = on_patterns(part.layout.embedding())
    return (None, E) if first is None else (first, E[:, leaving])


def _within_a_group(E: Columns, groups: IntArray) -> BoolArray:
    if not E.shape[1]:
        return np.zeros(0, bool)
    own = groups[E.indices]
    starts = E.indptr[:-1]
    return np.equal(np.minimum.reduceat(own, starts), np.maximum.reduceat(own, starts), dtype=bool)


def _is_even(over: Over, embedding: Embedding) -> bool:
    table = averages.independent_sites(over.p, embedding.space)
    return table is not None and bool(table[table > 0].min() * embedding.space.sizes.max() > 0.99)


def _product(A: Rows | Columns, B: Rows) -> FloatArray:
    right = stored(B)
    return times(stored(A), right) if isinstance(right, np.ndarray) else as_rows(A @ B).toarray()
