"""E[x xᵀ] within each group of features, which is what the (λ, p) gauges keep small.

Where p has zeros, a gauge is the limit of smoothing p by ε. So a moment is kept as its leading
terms in powers of ε. The power counts how many impossible characters a term needs.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import NamedTuple, TypeAlias

import numpy as np

from gaugekit._utils.matrices import as_rows, column_sizes, diagonal, from_entries, times
from gaugekit._utils.types import Columns, FloatArray, Indices, IntArray, Rows
from gaugekit.core import abilities, averages
from gaugekit.core.embedding import Embedding
from gaugekit.core.layout import Layout, hierarchical_q
from gaugekit.core.protocols import JointDistribution
from gaugekit.embeddings.combined import select
from gaugekit.embeddings.groups import PatternPart
from gaugekit.embeddings.lift import Lift, find_lift, lift_of
from gaugekit.embeddings.patterns.embedding import OneHotEmbedding
from gaugekit.embeddings.patterns.faces import axes, orbit_numbers
from gaugekit.errors import Argument, InvalidInputError

Terms: TypeAlias = Iterator[tuple[int, FloatArray]]
Moment: TypeAlias = Callable[[FloatArray], Terms]
"""Maps a group's parameters, (m, k), to each power of ε and that term's product with them."""
_NARROW = 2**16  # combinations of a group's sites, up to which they are listed
_BATCH = 2**23  # entries of patterns that are swept at a time
_TINY = 1e-18


class Over(NamedTuple):
    """What is averaged over."""

    p: JointDistribution
    smoothing: float | None
    even: bool = False
    """Whether to even out p where it is positive, so that no small weight passes for 0."""


def pattern_weights(layout: Layout, over: Over) -> tuple[IntArray, FloatArray]:
    """Return the power of ε in each pattern's probability, and its factor."""
    space, uniform = layout.space, layout.space.distribution().table
    if (table := averages.independent_sites(over.p, space)) is not None:
        powers = np.rint(np.log2(layout.product(1.0 + (table == 0)))).astype(np.int64)
        return powers, layout.product(np.where(table, _evened(table, over), uniform))
    frequencies = averages.frequencies(over.p, layout)

    def smoothed(epsilon: float) -> FloatArray:
        kept = layout.product(np.full(uniform.shape, 1 - epsilon))
        return kept * layout.add_means(frequencies, uniform, epsilon / (1 - epsilon))

    powers, weights = _leading(smoothed, over)
    return powers, layout.product(uniform) if over.even else weights


def _leading(smoothed: Callable[[float], FloatArray], over: Over) -> tuple[IntArray, FloatArray]:
    weights = smoothed(over.smoothing or 0)
    if weights.all():
        return np.zeros(len(weights), np.int64), weights
    weights = smoothed(_TINY).clip(1e-300)
    powers = np.rint(np.log2(smoothed(2 * _TINY).clip(1e-300) / weights)).astype(np.int64)
    return powers, weights / _TINY**powers


def _evened(table: FloatArray, over: Over) -> FloatArray:
    return np.sign(table) / np.sign(table).sum(axis=1, keepdims=True) if over.even else table


class Moments:
    """The blocks of the groups that some features belong to."""

    def __init__(
        self,
        embedding: Embedding,
        groups: IntArray,
        orders: IntArray,
        part: PatternPart | None,
        touched: IntArray,
    ) -> None:
        wanted = np.isin(groups, groups[touched])
        if part is not None:
            wanted[part.places] = False
        self._embedding, self._orders, self._part = embedding, orders, part
        self._columns = np.flatnonzero(wanted)
        own = groups[self._columns]
        by_group = own.argsort(kind="stable")
        self._members = np.split(by_group, np.flatnonzero(np.diff(own[by_group])) + 1)[: len(own)]
        self._rows: Columns | None = None

    @cached_property
    def _features(self) -> Embedding:
        return select(self._embedding, self._columns)

    @cached_property
    def _lifts(self) -> list[tuple[Lift, IntArray]]:
        """For each length, the lift and its `orbit_numbers`. There are none if one is missing."""
        lifts = list(map(find_lift, abilities.each_length(self._features)))
        return [(own, orbit_numbers(own.layout)) for own in lifts if own and None not in lifts]

    def units(self) -> FloatArray:
        """Return about how large each feature is."""
        units = np.zeros(len(self._orders))
        if len(self._columns):
            X = abilities.stacked_design(self._features, self._embedding.space.sample(64, rng=0))
            known: list[Rows | Columns] = [X, *(lift.T for lift, _ in self._lifts)]
            known += [] if self._rows is None else [self._rows]
            units[self._columns] = np.max(list(map(column_sizes, known)), axis=0)
        return np.where(units, units, 1)

    def times(self, W: Rows, over: Over) -> dict[tuple[int, int], Rows]:
        """Return the blocks times W, by the order of their groups and the power of ε."""
        found: dict[tuple[int, int], list[Rows]] = defaultdict(list)
        if (part := self._part) is not None:
            powers, weights = pattern_weights(part.layout, over)
            keys = self._orders[part.places] * (n := powers.max() + 1) + powers
            for key in np.flatnonzero(np.bincount(keys)):
                own = np.zeros(W.shape[0])
                own[part.places] = weights * (keys == key)
                found[int(key // n), int(key % n)].append(as_rows(diagonal(own) @ W))
        entries: dict[tuple[int, int], list[tuple[Indices, Indices, FloatArray]]]
        entries = defaultdict(list)
        for members in self._members:
            rows = self._columns[members]
            used = np.unique((block := W[rows]).indices)
            for power, product in self._product(members, block[:, used], over):
                places = np.repeat(rows, len(used)), np.tile(used, len(rows))
                entries[int(self._orders[rows[0]]), power].append((*places, product.ravel()))
        for tier, each in entries.items():
            rows, columns, values = map(np.concatenate, zip(*each, strict=True))
            found[tier].append(from_entries(values, rows, columns, W.shape))
        return {tier: as_rows(sum(each[1:], each[0])) for tier, each in found.items()}

    def _product(self, members: IntArray, V: Rows, over: Over) -> Terms:
        if not V.shape[1]:
            return
        direct = V.shape[1] <= V.shape[0]  # else the block itself is the smaller
        probes = V.toarray() if direct else np.eye(V.shape[0])
        lifts = [Lift(own.layout, own.T[:, members]).trimmed(orbits) for own, orbits in self._lifts]
        step = max(1, _BATCH // max([1, *(lift.layout.size for lift in lifts)]))
        sums: dict[int, FloatArray] = defaultdict(partial(np.zeros, probes.shape))
        for moment in self._moments(members, lifts, over):
            for start in range(0, probes.shape[1], step):
                for power, term in moment(probes[:, start : start + step]):
                    sums[power][:, start : start + step] += term
        for power, total in sums.items():
            yield power, total if direct else times(V.T, total.T).T

    def _moments(self, members: IntArray, lifts: list[Lift], over: Over) -> Iterator[Moment]:
        """Yield what adds up to one group's block."""
        space, listed = self._embedding.space, averages.support(over.p)
        if not lifts and listed is None:
            for own in abilities.each_length(self._features):
                lift_of(own, "This gauge")
        if averages.independent_sites(over.p, space) is not None and lifts:
            for lift, (share, table) in zip(lifts, averages.by_length(over.p, space), strict=True):
                weight = (float(share > 0) if over.even else share) or 1
                yield _of_product(lift, _evened(table, over), weight, int(share == 0))
        elif len(lifts) == 1 and math.prod(space.sizes[_sites(lifts[0])].tolist()) <= _NARROW:
            yield _of_marginal(lifts[0], over)
        elif listed is not None:
            if over.smoothing:
                raise InvalidInputError(
                    Argument("smoothing"),
                    f" is {over.smoothing}, which needs groups of features that each see a few "
                    "sites; leave it out.",
                )
            if self._rows is None:
                self._rows = abilities.stacked_design(self._features, listed[0]).tocsc()
            X = self._rows[:, members]
            yield partial(_of_rows, X, np.zeros(X.shape[0], np.int64), listed[1])
            # What the library leaves open is settled over all sequences.
            yield lambda V: iter([(1, 0 * V)])
            for lift in lifts:
                yield _of_product(lift, lift.layout.space.distribution().table, 1 / len(lifts), 1)
        else:
            lift = lift_of(self._features, f"{over.p!r}") if space.ragged else lifts[0]
            yield lambda V: iter(
                [(0, times(lift.T.T, averages.moments(over.p, lift.layout, times(lift.T, V))))]
            )


def _sites(lift: Lift) -> list[int]:
    return [int(site) for level in lift.layout.hierarchy.levels[1:2] for site in level.ravel()]


def _of_rows(X: Rows | Columns, powers: IntArray, weights: FloatArray, V: FloatArray) -> Terms:
    f = times(X, V)
    for power in np.flatnonzero(np.bincount(powers)).tolist():
        yield power, times(X.T, f * (weights * (powers == power))[:, None])


def _of_marginal(lift: Lift, over: Over) -> Moment:
    space, sites = lift.layout.space, _sites(lift)
    table = averages.marginal(over.p, space, sites)

    def smoothed(epsilon: float) -> FloatArray:
        own = table
        for axis in range(table.ndim):
            own = (1 - epsilon) * own + epsilon * own.mean(axis, keepdims=True)
        return own.ravel()

    codes = np.zeros((table.size, space.length), np.int64)
    codes[:, sites] = np.indices(table.shape).reshape(len(sites), table.size).T
    X = as_rows(OneHotEmbedding(lift.layout).design(codes) @ lift.T)
    powers, weights = _leading(smoothed, over)
    return partial(
        _of_rows, X, powers, np.full(table.size, 1 / table.size) if over.even else weights
    )


def _of_product(lift: Lift, table: FloatArray, factor: float, least_power: int) -> Moment:
    """In p's hierarchical gauge patterns do not correlate, so the moment is Σ p(pattern) θ².

    An impossible character is not averaged over, and so its parameter takes in its wildcard's.
    """
    (layout, T), q = lift, hierarchical_q(table)
    own = [row[:size] for row, size in zip(table, layout.space.sizes, strict=True)]
    powers, weights = pattern_weights(layout, Over(layout.space.distribution(own), None))
    steps = [
        axis.step(layout.size, 1.0 * (table[axis.sites, axis.characters] == 0))
        for axis in (axes(layout) if powers.any() else [])
    ]

    def moment(V: FloatArray) -> Terms:
        theta = layout.swept(times(T, V), q)
        for step in steps:
            theta += times(step, theta)
        for power in np.flatnonzero(np.bincount(powers)).tolist():
            weighted = theta * (factor * weights * (powers == power))[:, None]
            for step in reversed(steps):
                weighted += times(step.T, weighted)
            yield least_power + power, times(T.T, layout.swept(weighted, q, transpose=True))

    return moment
