"""Choosing the penalty's strengths by cross-validation."""

from __future__ import annotations

from functools import partial

import numpy as np

from gaugekit._utils.types import BoolArray, FloatArray, Report
from gaugekit.fitting.data import Data
from gaugekit.fitting.loss import SquaredLoss
from gaugekit.fitting.penalty import Penalty
from gaugekit.fitting.problem import Problem, tempered
from gaugekit.fitting.sharing import predictable
from gaugekit.fitting.solvers.minimizer import Minimizer

_FOLDS = 5
_ENOUGH = 150_000  # held-out sequences; further folds would not change the choice
_TOLERANCE = 1e-5
_RANGE = (-3.0, 7.0)  # of log10 β, in units of a typical measurement's curvature


class Folds:
    """The held-out error as a function of the strengths, with a problem for each row of Y.

    Rows that are not measurements are never held out.
    """

    problems: list[Problem]
    held: list[BoolArray]
    """The rows that each fold leaves out."""

    def __init__(self, problems: list[Problem], Y: FloatArray, data: Data, seed: int) -> None:
        self.problems, self.Y, self._solver = problems, Y, data.solver
        self._measured = measured = data.noise.measured
        rows, rng = problems[0].rows, np.random.default_rng(seed)
        # Sequences with the same features share a fold, or a replicate would give the answer away.
        _, groups = np.unique(rows.groups[measured], return_inverse=True)
        n_groups = int(groups.max()) + 1
        fold = np.full(rows.n, -1)
        fold[measured] = rng.permutation(n_groups)[groups] % _FOLDS
        n_folds = min(_FOLDS, n_groups, -(-_ENOUGH * _FOLDS // len(groups)))
        self.held = [fold == i for i in range(n_folds)]
        self._training = {
            problem: [Problem(rows, problem.full_weights * ~held) for held in self.held]
            for problem in dict.fromkeys(problems)
        }
        # Each phenotype's held-out losses are weighted so as to sum to 1 − R².
        self._scores = []
        for problem, y in zip(problems, Y, strict=True):
            weights = tempered(problem.full_weights * measured) * np.any(self.held, axis=0)
            self._scores.append(weights / (SquaredLoss(y, weights).baseline or 1))
        self._starts: dict[tuple[int, int, str], FloatArray] = {}

    def can_judge(self) -> bool:
        """Return whether the training says something about most held-out sequences.

        In a scan of single mutants it does not. Any effect then looks like noise, however real.
        """
        rows = self.problems[0].rows
        tested = [predictable(rows, self._measured & ~held)[held] for held in self.held]
        return len(tested) > 1 and bool(np.concatenate(tested).mean() >= 0.5)

    def unexplained(self, penalty: Penalty, slopes: FloatArray | None = None) -> FloatArray:
        """Return 1 − R² for each phenotype, and add its sum's slope in each ln β to `slopes`."""
        errors, starts, rows = np.zeros(len(self.Y)), self._starts, self.problems[0].rows
        for i, held in enumerate(self.held):
            minimizer = None
            for k, (whole, y) in enumerate(zip(self.problems, self.Y, strict=True)):
                if minimizer is None or minimizer.problem is not self._training[whole][i]:
                    minimizer = Minimizer(self._training[whole][i], penalty, self._solver)
                solve = partial(minimizer.solve, rtol=_TOLERANCE)
                theta = starts[i, k, "fit"] = solve(y, start=starts.get((i, k, "fit")))
                loss, f = SquaredLoss(y, held * self._scores[k]), rows.times(theta)
                errors[k] += loss.value(f)
                if slopes is not None:  # one more solve gives the slopes for all orders
                    pull = rows.transposed_times(-loss.gradient(f))
                    adjoint = solve(0 * y, pull=pull, start=starts.get((i, k, "slope")))
                    starts[i, k, "slope"] = adjoint
                    slopes += np.bincount(penalty.groups, adjoint * penalty.times(theta))
        return errors


def cross_validate(folds: Folds, penalty: Penalty, report: Report) -> Penalty:
    """Return the penalty with the least held-out error, or none if the folds cannot judge.

    One strength for all orders is found on a grid, and then each order's by descent.
    """
    if not folds.can_judge():
        return penalty.at(0 * penalty.strengths)
    unit = _unit(folds.problems[0], penalty)
    tried: list[tuple[float, FloatArray]] = []

    def evaluate(exponents: FloatArray, slopes: FloatArray | None = None) -> float:
        errors = folds.unexplained(penalty.at(unit * 10**exponents), slopes)
        tried.append((float(errors.sum()), exponents.copy()))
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
    return penalty.at(unit * 10 ** min(tried, key=lambda trial: trial[0])[1])


def _unit(problem: Problem, penalty: Penalty) -> float:
    """Return the β at which the penalty on a feature weighs as much as one measurement of it."""
    rows, weights = problem.rows, tempered(problem.weights)
    penalized = penalty.shape > 0
    if not penalized.any():
        return 1.0
    curvature = rows.typical_curvature(weights, penalized)
    probe = np.random.default_rng(0).choice([-1.0, 1.0], rows.m) * penalized
    return curvature * int(penalized.sum()) / float(np.sum(probe * penalty.times(probe)))
