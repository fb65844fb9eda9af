"""Which features share a prior variance, when the penalty is ours to choose.

To begin with, each order does. A group is split where one variance would be decided by some of
its features and misjudge the others.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gaugekit._utils.types import BoolArray, FloatArray, IntArray
from gaugekit.fitting.penalty import Means, Penalty
from gaugekit.fitting.problem import Problem, typical_weight
from gaugekit.fitting.rows.base import MeasuredRows
from gaugekit.fitting.rows.patterns import PatternRows
from gaugekit.fitting.sharing import first_of_each


def by_design(rows: MeasuredRows, used: BoolArray, penalty: Penalty) -> Penalty:
    """Return the penalty with the groups that the measured sequences call for."""
    if isinstance(rows, PatternRows):
        return _others_apart(rows, _by_kind(rows, used, penalty), penalty.groups)
    return _in_units(rows, _by_frequency(rows, used, penalty) if rows.orders is None else penalty)


def with_means(rows: MeasuredRows, y: FloatArray, used: BoolArray, penalty: Penalty) -> Penalty:
    """In a scan, give each group's effects of mutations a mean of their own.

    A mean's prior is far wider than y's range for the commonest features, and narrows from there.
    Where the data cannot tell two means apart, as with no single mutants, the lower order has it.
    """
    if not rows.is_scan or not (size := np.ptp(y[used])):
        return penalty
    mutant, counts = rows.mutant_features & (penalty.shape > 0), rows.power_sums(used * 1.0, 0)
    sets = [
        mutant & (penalty.groups == group)
        for group in np.unique(penalty.groups[mutant & (counts > 0)])
    ]
    if not sets:
        return penalty
    sets.sort(key=lambda members: -counts[members].mean())
    widths = size * np.r_[30, 0.3 ** np.arange(len(sets) - 1)] / [rows.units[s].max() for s in sets]
    return replace(penalty, means=Means(np.array(sets), widths**-2))


def doubting_means(penalty: Penalty, scores: FloatArray) -> Penalty:
    """Unless the data show an interactions' mean, expect it within twice their scatter.

    Among double mutants, only the wild type's measurement tells that mean. Were it left free, that
    measurement's noise would shift every effect.
    """
    assert penalty.means is not None
    sets, precisions = penalty.means
    doubted = np.r_[False, np.abs(scores[1:]) < 3]
    own = [penalty.diagonal[members].min(initial=np.inf) / 4 for members in sets]
    narrowed = np.where(doubted & sets.any(axis=1), np.maximum(own, precisions), precisions)
    return replace(penalty, means=Means(sets, narrowed))


def _in_units(rows: MeasuredRows, penalty: Penalty) -> Penalty:
    """Within a group, make up for features whose units differ by powers of ten."""
    shape, decades = penalty.shape.copy(), np.log10(rows.units)
    for group in np.unique(penalty.groups):
        own = penalty.groups == group
        shape[own] *= 100 ** np.rint(decades[own] - np.median(decades[own])).clip(-100, 100)
    return replace(penalty, shape=shape)


def _by_frequency(rows: MeasuredRows, used: BoolArray, penalty: Penalty) -> Penalty:
    """Where features declare no orders, let how many sequences have each one stand in for that."""
    counts = rows.column_sums(first_of_each(rows.groups, used) * 1.0).clip(1)
    rarity = np.rint(np.log(counts.max() / counts) / np.log(6))
    _, groups, sizes = np.unique(rarity, return_inverse=True, return_counts=True)
    largest_first = np.argsort(np.argsort(-sizes))
    return replace(penalty, groups=largest_first[groups], strengths=np.ones(len(sizes)))


def _by_kind(rows: PatternRows, used: BoolArray, penalty: Penalty) -> Penalty:
    """In a scan, set patterns with a wild-type character apart from patterns of mutations.

    Many variants share the first kind and few the second, which are the effects that get read.
    """
    top = len(penalty.strengths) - 1
    if not (rows.is_scan and rows.interacting(used)):
        return penalty
    shared = ~rows.mutant_features
    return replace(penalty, groups=penalty.groups + top * shared, strengths=np.ones(2 * top + 1))


def _others_apart(rows: PatternRows, penalty: Penalty, orders: IntArray) -> Penalty:
    """Set the features beside a pattern model apart from its patterns, whose units they lack."""
    if not len(others := rows.others[orders[rows.others] > 0]):
        return penalty
    groups, n = penalty.groups.copy(), len(penalty.strengths)
    shared = orders[others] <= rows.layout.hierarchy.order
    groups[others] = orders[others]
    groups[others[shared]] = n + np.unique(orders[others[shared]], return_inverse=True)[1]
    strengths = np.ones(max(n, groups.max() + 1))
    return _in_units(rows, replace(penalty, groups=groups, strengths=strengths))


def standing_out(
    problem: Problem, penalty: Penalty, theta: FloatArray, residuals: FloatArray
) -> tuple[IntArray, FloatArray]:
    """Return the features that their group's prior does not fit, and how large they are.

    The penalty holds each of them back by more of its standard errors than chance would any of
    so many. One strong contact among a thousand weak ones is such. One bad measurement is not,
    unless it is a feature's only one: the others that have the feature must agree.
    """
    rows, w, pull = problem.rows, problem.weights, penalty.times(theta)
    limit = (1 + np.sqrt(2 * np.log(rows.m))) ** 2
    curvature = rows.power_sums(w, 2)
    seen = curvature > 1e-9 * typical_weight(w) * rows.units**2
    which = np.flatnonzero(seen & (pull**2 > limit * curvature))
    missing = pull[which] / curvature[which]
    if not len(which):
        return which, missing
    # Σ (w x (r − x · missing))², which is how far those measurements disagree.
    sums = [rows.power_sums(w**2 * residuals ** (2 - k), 2 + k)[which] for k in range(3)]
    agreed = pull[which] ** 2 > limit * (sums[0] - 2 * missing * sums[1] + missing**2 * sums[2])
    return which[agreed], np.abs(theta[which] + missing)[agreed]


def released(penalty: Penalty, which: IntArray, sizes: FloatArray, group: int) -> Penalty:
    """Move the features `which` to `group`, the last, where each has a variance like its size²."""
    groups, shape = penalty.groups.copy(), penalty.shape.copy()
    groups[which], shape[which] = group, sizes**-2
    means = penalty.means and penalty.means._replace(
        members=penalty.means.members & (groups < group)
    )
    return replace(penalty, groups=groups, shape=shape, strengths=np.ones(group + 1), means=means)


def rejoined(split: Penalty, penalty: Penalty) -> Penalty:
    """Return the same D as `split` with `penalty`'s groups, so that each order has a strength."""
    own = penalty.at(split.strengths[: len(penalty.strengths)])
    return replace(own, shape=split.diagonal / own.strengths[own.groups], means=split.means)
