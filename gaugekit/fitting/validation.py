"""Choosing the penalty's strengths by cross-validation."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.sparse import vstack

from gaugekit._matrices import times
from gaugekit._types import FloatArray
from gaugekit.fitting.penalty import Penalty
from gaugekit.fitting.problem import Problem, total_squares
from gaugekit.fitting.solver import Solver

_FOLDS = 5
_ENOUGH = 150_000  # held-out sequences; further folds would not change the choice
_TOLERANCE = 1e-5
_RANGE = (-3.0, 7.0)  # of log10 β, in units of a typical measurement's curvature


class _Folds:
    """The held-out error as a function of the strengths."""

    def __init__(self, problem: Problem, Y: FloatArray, seed: int) -> None:
        rows, weights, rng = problem.rows, problem.weights, np.random.default_rng(seed)
        # Sequences with the same features share a fold, or a replicate would give the answer away.
        used = weights > 0
        _, groups = np.unique(rows.times(rng.standard_normal(rows.m))[used], return_inverse=True)
        n_groups = int(groups.max()) + 1
        fold = np.full(rows.n, -1)
        fold[used] = rng.permutation(n_groups)[groups] % _FOLDS
        n_folds = min(_FOLDS, n_groups, -(-_ENOUGH * _FOLDS // len(groups)))
        self.training = [Problem(rows, weights * (fold != i)) for i in range(n_folds)]
        self.held = [weights * (fold == i) for i in range(n_folds)]
        totals = total_squares(Y, np.sum(self.held, axis=0))
        self.Y, self.totals = Y, np.where(totals, totals, 1)
        self._starts: dict[tuple[int, int, str], FloatArray] = {}

    def can_judge(self) -> bool:
        """Return whether most held-out sequences have only main effects that their training has.

        In a scan of single mutants they do not. Any effect then looks like noise, however real.
        """
        rows = self.training[0].rows
        R = abs(vstack([R for R, _ in rows.main_effects().reduced(np.ones(rows.n))], format="csr"))
        new = tested = 0
        for problem, held in zip(self.training, self.held, strict=True):
            unseen = times(R.T, problem.weights) == 0
            new += int(np.count_nonzero(times(R, unseen * 1.0) * held))
            tested += int(np.count_nonzero(held))
        return 2 * new <= tested

    def unexplained(self, penalty: Penalty, slopes: FloatArray | None = None) -> FloatArray:
        """Return 1 − R² for each phenotype, and add its sum's slope in each ln β to `slopes`."""
        errors, starts = np.zeros(len(self.Y)), self._starts
        for i, (problem, held) in enumerate(zip(self.training, self.held, strict=True)):
            solver, rows = Solver(problem, penalty), problem.rows
            for k, y in enumerate(self.Y):
                theta = solver.solve(y, None, starts.get((i, k, "fit")), _TOLERANCE)
                residuals, starts[i, k, "fit"] = y - rows.times(theta), theta
                errors[k] += np.sum(held * residuals**2) / self.totals[k]
                if slopes is not None:  # one more solve gives the slopes for all orders
                    pull = rows.transposed_times(2 * held * residuals / self.totals[k])
                    adjoint = solver.solve(0 * y, pull, starts.get((i, k, "slope")), _TOLERANCE)
                    starts[i, k, "slope"] = adjoint
                    slopes += np.bincount(penalty.groups, adjoint * penalty.times(theta))
        return errors


def cross_validate(
    problem: Problem,
    Y: FloatArray,
    penalty: Penalty,
    seed: int,
    report: Callable[[str], None] | None,
) -> tuple[Penalty, FloatArray | None]:
    """Return the penalty with the least held-out error, and each phenotype's held-out R².

    One strength for all orders is found on a grid, and then each order's by descent. Data
    that cannot be judged so get no penalty, and no R².
    """
    folds, unit = _Folds(problem, Y, seed), _unit(problem, penalty)
    if not folds.can_judge():
        return penalty.at(0 * penalty.strengths), None
    tried: list[tuple[float, FloatArray, FloatArray]] = []

    def evaluate(exponents: FloatArray, slopes: FloatArray | None = None) -> float:
        errors = folds.unexplained(penalty.at(unit * 10**exponents), slopes)
        tried.append((float(errors.sum()), exponents.copy(), errors))
        if report:
            report(f"cross-validation {len(tried)}: held-out R² {1 - errors.mean():.5f}")
        return tried[-1][0]

    for exponent in np.arange(4, _RANGE[0] - 1, -1):
        error = evaluate(np.full(len(penalty.strengths), exponent))
        if exponent < 1 and error > min(trial[0] for trial in tried):
            break
    # The error levels off at both ends, so only the slopes' signs are trusted, not their sizes.
    exponents = min(tried, key=lambda trial: trial[0])[1]
    steps, before = np.full(len(exponents), 0.5), np.zeros(len(exponents))
    for _ in range(16):
        slopes = np.zeros(len(exponents))
        error = evaluate(exponents, slopes)
        steps[slopes * before < 0] /= 2
        moved = np.clip(exponents - steps * np.sign(slopes), *_RANGE)
        if np.abs(slopes * (moved - exponents)).sum() <= 1e-5 * error or steps.max() < 0.05:
            break
        exponents, before = moved, slopes
    _, exponents, errors = min(tried, key=lambda trial: trial[0])
    return penalty.at(unit * 10**exponents), 1 - errors


def _unit(problem: Problem, penalty: Penalty) -> float:
    """Return the β at which the penalty on a feature weighs as much as one measurement of it."""
    rows, weights = problem.rows, problem.weights
    penalized = penalty.shape > 0
    if not penalized.any():
        return 1.0
    curvature = float(weights[weights > 0].mean())
    if (sizes := problem.column_sizes) is not None and (seen := penalized & (sizes > 0)).any():
        curvature = float(np.median(sizes[seen] / np.bincount(rows.columns, None, rows.m)[seen]))
    probe = np.random.default_rng(0).choice([-1.0, 1.0], rows.m) * penalized
    return curvature * int(penalized.sum()) / float(np.sum(probe * penalty.times(probe)))
