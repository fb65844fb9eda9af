"""Fitting by conjugate gradients on the measurements, for a fit that nearly passes through them."""

from __future__ import annotations

from itertools import islice

import numpy as np

from gaugekit._utils.types import FloatArray, Report
from gaugekit.errors import ConvergenceError
from gaugekit.fitting.penalty import Penalty
from gaugekit.fitting.problem import Problem
from gaugekit.fitting.rows.patterns import PatternRows
from gaugekit.fitting.sharing import first_of_each
from gaugekit.fitting.solvers.preconditioners import AdditiveModel
from gaugekit.linalg.conjugate import conjugate_gradients

_MAX_STEPS = 3000  # it takes tens where it suits


class Dual:
    """Solves (XD⁻¹Xᵀ + W⁻¹)α = y, with α orthogonal to the constant. Then θ = D⁻¹Xᵀα.

    XᵀWX + D grows ill-conditioned as the penalty weakens. This system does not, so long as each
    sequence has an effect of its own, and without W⁻¹ it is the limit β → 0⁺. Replicates are
    averaged first.
    """

    problem: Problem

    def __init__(self, problem: Problem, penalty: Penalty, max_steps: int, report: Report) -> None:
        assert isinstance(problem.rows, PatternRows)
        self.problem, self._report, rows = problem, report, problem.rows
        self._max_steps = min(max_steps, _MAX_STEPS)
        precision = penalty.diagonal if penalty.proper else penalty.shape
        self._prior = np.divide(1, precision, np.zeros(rows.m), where=precision > 0)
        self._first = first_of_each(rows.groups, problem.weights > 0)
        self._totals = np.bincount(rows.groups, problem.weights)[rows.groups]
        self._totals[~self._first] = np.inf
        self._noise = penalty.proper / self._totals
        self._M = AdditiveModel(rows, self._first, penalty, self._prior, self._noise)

    def solve(
        self, y: FloatArray, pull: FloatArray | None, start: FloatArray | None, rtol: float
    ) -> FloatArray:
        """Return the minimizer, to `rtol` of what the additive model leaves of y."""
        rows = self.problem.rows
        y = np.bincount(rows.groups, self.problem.weights * y)[rows.groups] / self._totals
        pull = np.zeros(rows.m) if pull is None else pull

        def primal(alpha: FloatArray) -> tuple[FloatArray, FloatArray]:
            theta = self._prior * (pull + rows.transposed_times(alpha))
            return theta, y - rows.times(theta) - self._noise * alpha

        alpha = self._first * (-pull[0] / self._first.sum())  # the constant's own equation
        r = primal(alpha)[1]
        first, rounding = 0.0, self._M.rounding(r)  # a constant y leaves nothing else
        steps = conjugate_gradients(self._covariance, self._noise, self._M, alpha, r)
        for step, rho in enumerate(islice(steps, self._max_steps + 1)):
            first = first or rho
            if rho <= max(rtol**2 * first, rounding):
                theta, r = primal(alpha)
                theta[0] = self._M.mean(r)
                return theta
            if self._report:
                self._report(f"step {step + 1}: residual {(rho / first) ** 0.5:.0e} of its start")
        raise ConvergenceError(
            f"The fit did not converge in {self._max_steps:,} steps; raise beta."
        )

    def _covariance(self, p: FloatArray) -> FloatArray:
        """Return XD⁻¹Xᵀp, less its mean."""
        sums = self.problem.rows.transposed_times(p)
        sums *= self._prior
        q = self.problem.rows.times(sums)
        q -= self._M.mean(q)
        return q
