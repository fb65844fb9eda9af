"""Fitting by conjugate gradients on θ."""

from __future__ import annotations

import math

import numpy as np

from gaugekit._utils.types import FloatArray, Report
from gaugekit.errors import ConvergenceError, InvalidInputError
from gaugekit.fitting.penalty import Penalty
from gaugekit.fitting.problem import Problem
from gaugekit.fitting.solvers.preconditioners import Deflation, jacobi, with_centring
from gaugekit.linalg.conjugate import conjugate_gradients

_WEAK = 1e-8  # of the data's curvature; a penalty below that is blurred by rounding
_RESTARTS = 5


class Primal:
    """Solves (XᵀWX + D)θ = XᵀWy + pull by deflated, preconditioned conjugate gradients.

    The constant and the additive terms carry nearly all of XᵀWX's largest eigenvalues, so what is
    left after deflating them converges in tens of steps. It departs from the textbook in restarting
    from the true residual, since the running one drifts, and in when it stops: see `_goal`.
    """

    problem: Problem
    penalty: Penalty

    def __init__(self, problem: Problem, penalty: Penalty, max_steps: int, report: Report) -> None:
        if penalty.metric is not None and not penalty.diagonal.all():
            raise InvalidInputError(
                f"beta is 0 with a metric on {problem.rows.m:,} features, where the limit cannot "
                "be taken; give a positive beta, or no metric."
            )
        self.problem, self.penalty = problem, penalty
        self._max_steps, self._report = max_steps, report
        weak = penalty.diagonal <= _WEAK * problem.column_bounds
        self._deflation = Deflation(problem, penalty, weak)
        # A weak penalty hardly shows in the gradient. But steps from 0 that are scaled by the
        # penalty alone never leave the vectors of least penalty, so they need no help from it.
        self._weak = penalty.metric is None and bool(
            np.delete(weak, self._deflation.features).any()
        )
        self._scaling = jacobi(problem, penalty, self._deflation.features, self._weak)
        self._M = self._scaling if self._weak else with_centring(problem, penalty, self._scaling)

    def solve(
        self, y: FloatArray, pull: FloatArray | None, start: FloatArray | None, rtol: float
    ) -> FloatArray:
        """Return the minimizer, to `rtol` of the gradient that the deflated features leave."""
        problem, penalty, deflation = self.problem, self.penalty, self._deflation
        x: FloatArray = np.zeros(problem.rows.m)
        r = deflation.residual(x, y, pull, rtol)
        first = self._norm(r)
        rounding = 2e-15 * self._norm(problem.rows.transposed_times(problem.weights * np.abs(y)))
        if start is not None and not self._weak and first > rounding:
            x = start.copy()
            r = deflation.residual(x, y, pull, rtol)
        diagonal, steps = penalty.diagonal * (penalty.metric is None), 0
        for _ in range(_RESTARTS):
            goal = self._goal(x, first, rounding, rtol)
            if self._norm(r) <= 4 * goal:
                return x
            for rho in conjugate_gradients(self._off_diagonal, diagonal, self._M, x, r):
                if rho <= goal**2 and (size := self._norm(r)) <= goal:
                    goal = self._goal(x, first, rounding, rtol)  # which moves with x
                    if size <= goal:
                        break
                if steps == self._max_steps:
                    break
                steps += 1
                if self._report:
                    self._report(
                        f"step {steps}: gradient {abs(rho) ** 0.5 / first:.0e} of its start"
                    )
            r = deflation.residual(x, y, pull, rtol)
        raise ConvergenceError(
            f"The fit did not converge: after {steps:,} steps the gradient is "
            f"{self._norm(r) / first:.1e} of its start, not {goal / first:.0e}. Give a larger "
            "beta, features of more even sizes, or a better conditioned metric."
        )

    def _off_diagonal(self, p: FloatArray) -> FloatArray:
        """Return the deflated A times p, less a diagonal penalty's part."""
        q = self._deflation.weighted_sums(self.problem.rows.times(p))
        if self.penalty.metric is not None:
            q += self.penalty.times(p)
        return q

    def _norm(self, r: FloatArray) -> float:
        return math.sqrt(self._scaling.apply(r, np.empty(len(r))))

    def _goal(self, x: FloatArray, first: float, rounding: float, rtol: float) -> float:
        """Return the norm of the residual at which to stop.

        Where only the penalty holds θ, its error is the gradient over the penalty's own gradient.
        """
        held_by = 1e-3 * first if self._weak else 100 * self._norm(self.penalty.times(x))
        if self.penalty.metric is not None and 0 < held_by < 100 * rounding:
            raise ConvergenceError("beta is so small that rounding hides the metric; raise it.")
        return max(rtol * min(first, held_by or first), rounding)
