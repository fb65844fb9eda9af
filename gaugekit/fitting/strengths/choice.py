"""From `beta` and what is known of the noise to the problem that is solved."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gaugekit._utils.checks import real_array
from gaugekit._utils.types import BoolArray, FloatArray, Report
from gaugekit.core.protocols import Link
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.fitting.data import Data
from gaugekit.fitting.loss import SquaredLoss
from gaugekit.fitting.penalty import Penalty, given_strengths
from gaugekit.fitting.posterior import Posterior
from gaugekit.fitting.problem import Problem, tempered
from gaugekit.fitting.sharing import copies
from gaugekit.fitting.solvers.minimizer import Minimizer
from gaugekit.fitting.strengths.likeliest import Likeliest
from gaugekit.fitting.strengths.validation import Folds, cross_validate


@dataclass(frozen=True, eq=False)
class Choice:
    """The weights and the penalty for a phenotype, and how they came about."""

    data: Data
    problem: Problem
    penalty: Penalty
    noise: float | None
    """s, unless it is left to the residuals."""
    method: str
    """How the strengths came about: "given", "auto" or "cv"."""
    by_order: bool
    seed: int

    @cached_property
    def posterior(self) -> Posterior:
        return Posterior(self.problem, self.penalty, self.data.openness, self.data.solver)

    @property
    def beta(self) -> float | FloatArray:
        strengths = self.penalty.strengths
        return np.r_[0, strengths[1:]] if self.by_order else float(strengths[-1])

    @property
    def link(self) -> Link | None:
        return None

    def expected(self, phi: FloatArray) -> FloatArray:
        """Return the mean of each row's measurement, given its Xθ."""
        return phi

    def residual_noise(self, y: FloatArray, phi: FloatArray, spent: int = 0) -> float:
        """Return s by the residuals, where `spent` more parameters were fitted than θ."""
        data = self.data
        freedom = (
            self.posterior.residual_freedom - copies(data.rows.groups, y, data.noise.measured).sum()
        )
        if (freedom := freedom - spent) < 0.99:
            raise InvalidInputError(
                "The fit all but passes through every measurement, so its residuals say "
                "nothing about the noise; fit with the measurements' standard errors, or give "
                "their standard deviation as ",
                Argument("noise"),
                ".",
            )
        loss = SquaredLoss(y, data.noise.relative).value(self.expected(phi))
        return float(np.sqrt(2 * loss / freedom))

    def scoring(self, y: FloatArray) -> SquaredLoss:
        """Return the loss that an R² is a share of."""
        return SquaredLoss(y, tempered(self.problem.full_weights * self.data.noise.measured))

    def held_out(self, y: FloatArray) -> float | None:
        """Return the R² in cross-validation, if that can test anything."""
        folds = Folds([self.problem], y[None], self.data, self.seed)
        if not folds.can_judge():
            return None
        loss = SquaredLoss(y, self.scoring(y).weights * np.any(folds.held, axis=0))
        return loss.r_squared(self.held_out_values(y, folds.held))

    def held_out_values(self, y: FloatArray, folds: list[BoolArray]) -> FloatArray:
        """Return what is expected of each fold's rows, by a fit to the others."""
        rows, values = self.problem.rows, np.zeros(len(y))
        for held in folds:
            training = Problem(rows, self.problem.full_weights * ~held)
            theta = Minimizer(training, self.penalty, self.data.solver).solve(y, rtol=1e-5)
            values[held] = rows.times(theta)[held]
        return values


def choose(
    data: Data, beta: object, penalty: Penalty, by_order: bool, seed: int, report: Report
) -> list[Choice]:
    """Return a choice per phenotype. `by_order` says whether the penalty's groups are orders."""
    rows, method = data.rows, beta if isinstance(beta, str) and beta in ("auto", "cv") else "given"
    if method == "given":
        penalty = penalty.at(given_strengths(beta, penalty, by_order))
        by_order = by_order and (isinstance(beta, Mapping) or real_array(beta, "beta").ndim > 0)
    relative = Problem(rows, data.noise.weights(1))
    found: list[tuple[Problem, Penalty, float | None]] = []
    for y, noise in zip(data.Y, data.noises, strict=True):
        own, variance = penalty, None
        if method == "auto":
            own, variance = Likeliest(rows, y, noise, data.solver, seed, report).choose(penalty)
        elif noise.errors is not None:
            variance = Likeliest(rows, y, noise, data.solver, seed, report).extra_variance(
                own, method == "given"
            )
        if variance is None:
            found.append((relative, own, None))
        elif noise.errors is None:  # the weights stay relative, so beta carries the noise
            found.append((relative, own.scaled(variance), variance**0.5))
        else:
            found.append((Problem(rows, noise.weights(variance)), own, variance**0.5))
    if method == "cv":
        folds = Folds([problem for problem, _, _ in found], data.Y, data, seed)
        best = cross_validate(folds, penalty, report)
        found = [(problem, best, noise) for problem, _, noise in found]
    if method != "given":
        by_order = by_order and any(own.strengths.any() for _, own, _ in found)
    # Phenotypes with the same problem and penalty share one choice, and so one posterior.
    made = {one: Choice(data, *one, method, by_order, seed) for one in found}
    return [made[one] for one in found]
