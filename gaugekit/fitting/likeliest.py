"""The default choice of the penalty and the noise, from what the design lets the data tell."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gaugekit._types import BoolArray, FloatArray, IntArray
from gaugekit.fitting.evidence import FLOOR, Evidence
from gaugekit.fitting.noise import Noise
from gaugekit.fitting.penalty import Penalty
from gaugekit.fitting.problem import Problem
from gaugekit.fitting.rows import MeasuredRows, MutationRows
from gaugekit.fitting.sharing import copies, first_of_each, witnesses

Report = Callable[[str], None] | None
_RELEASES = 3  # times that effects are looked for which their group's prior does not fit


def likeliest(
    rows: MeasuredRows,
    y: FloatArray,
    noise: Noise,
    penalty: Penalty,
    strengths: FloatArray | None,
    seed: int,
    report: Report,
) -> tuple[Problem, Penalty, float | None]:
    """Return the weighted problem, the penalty and s. `strengths` may be given beside errors.

    If nothing tells the noise, or there is none, s is None and the strengths go to 0 in their
    likeliest ratios. The fit then keeps every effect that was measured.
    """
    counted = noise.only(~copies(rows, y, noise.measured))
    used = counted.measured | noise.held
    telling = witnesses(rows, used)
    if strengths is not None:
        evidence = Evidence(rows, y, counted, penalty, seed, report)
        with np.errstate(divide="ignore"):
            extra = _maximum(evidence, telling, 1 / strengths)[-1]
        return Problem(rows, noise.weights(extra)), penalty.at(strengths), extra**0.5

    grouped = _grouped(rows, used, penalty) if penalty.default else penalty
    for turn in range(_RELEASES + 1):
        evidence = Evidence(rows, y, counted, grouped, seed, report)
        variances = _maximum(evidence, telling, None)
        noiseless = noise.errors is None and not variances[-1]
        if noiseless or not penalty.default or turn == _RELEASES:
            break
        which, sizes = evidence.standing_out()
        if not len(which):
            break
        grouped = _released(grouped, which, sizes, new_group=turn == 0)

    extra, found = variances[-1], _folded(grouped.at(1 / variances[:-1]), penalty)
    if noise.errors is not None:
        return Problem(rows, noise.weights(extra)), found, extra**0.5
    problem = Problem(rows, noise.weights(1))
    if not noiseless:
        return problem, found.at(extra * found.strengths), extra**0.5
    ratios = found.diagonal / (found.diagonal.max() or 1)
    return problem, replace(penalty, shape=ratios, strengths=0 * penalty.strengths), None


def _maximum(evidence: Evidence, telling: BoolArray, given: FloatArray | None) -> FloatArray:
    """Return each group's variance unless it is `given`, then s², which is 0 unless it is shown."""
    noise, variances, shown = evidence.noise, evidence.first_guess(), False
    if given is not None:
        variances[:-1] = given
    if telling[noise.measured].all():
        variances, shown = evidence.maximize(variances, groups=given is None, noise=True)
        if shown:
            return variances
    elif telling[noise.measured].any():  # by their least squares, in which no prior has a say
        unpenalized = np.r_[np.full(len(variances) - 1, np.inf), variances[-1]]
        few, shown = evidence.only(telling).maximize(unpenalized, groups=False, noise=True)
        variances[-1] = few[-1]
    noiseless = not shown and noise.errors is None
    if not shown:
        variances[-1] = FLOOR * evidence.scales[-1] if noiseless else 0
    # Without noise only the groups' ratios matter.
    if given is None and evidence.penalized.sum() > noiseless:
        variances = evidence.maximize(variances, groups=True, noise=False).variances
    variances[-1] *= shown
    return variances


def _grouped(rows: MeasuredRows, used: BoolArray, penalty: Penalty) -> Penalty:
    """Return the penalty with a group for each set of features that share a variance."""
    if rows.orders is None:
        return _by_frequency(rows, used, penalty)
    return _by_kind(rows, used, penalty) if isinstance(rows, MutationRows) else penalty


def _by_frequency(rows: MeasuredRows, used: BoolArray, penalty: Penalty) -> Penalty:
    """Where features declare no orders, let how many sequences have each one stand in for that."""
    counts = rows.column_sums(first_of_each(rows, used) * 1.0).clip(1)
    _, groups, sizes = np.unique(
        np.rint(np.log(counts.max() / counts) / np.log(6)), return_inverse=True, return_counts=True
    )
    largest_first = np.argsort(np.argsort(-sizes))
    return replace(penalty, groups=largest_first[groups], strengths=np.ones(len(sizes)))


def _by_kind(rows: MutationRows, used: BoolArray, penalty: Penalty) -> Penalty:
    """In a scan, give patterns with a wild-type character a variance apart from those without.

    Many variants share the first kind and few the second, which are the effects that get read.
    Under one variance the first would decide it for both, and could erase the second.
    """
    if penalty.groups.max() < 2:
        return penalty
    ample = first_of_each(rows, used).sum() > 1.5 * rows.embedding.layout.rank
    if ample or not rows.is_scan:  # the prior hardly matters, or there is only one kind
        return penalty
    top = len(penalty.strengths) - 1
    shared = rows.embed(np.ones(rows.m)) == 0
    return replace(penalty, groups=penalty.groups + top * shared, strengths=np.ones(2 * top + 1))


def _released(penalty: Penalty, which: IntArray, sizes: FloatArray, new_group: bool) -> Penalty:
    """Move the features `which` to the last group, where each has a variance like its size²."""
    groups, shape, n = (
        penalty.groups.copy(),
        penalty.shape.copy(),
        len(penalty.strengths) + new_group,
    )
    groups[which], shape[which] = n - 1, sizes**-2
    return replace(penalty, groups=groups, shape=shape, strengths=np.ones(n))


def _folded(found: Penalty, penalty: Penalty) -> Penalty:
    """Return the same D with `penalty`'s groups, so that there is a strength for each order."""
    own = penalty.at(found.strengths[: len(penalty.strengths)])
    if len(found.strengths) == len(own.strengths):
        return own
    return replace(own, shape=found.diagonal / own.strengths[own.groups])
