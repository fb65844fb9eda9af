"""Fitting by conjugate gradients."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from gaugekit._matrices import norm
from gaugekit._types import FloatArray
from gaugekit.errors import ConvergenceError, InvalidInputError
from gaugekit.fitting.direct import Direct
from gaugekit.fitting.penalty import Penalty
from gaugekit.fitting.problem import Problem
from gaugekit.fitting.rows import MutationRows

MAX_STEPS = 20_000
_WEAK = 1e-8  # of the data's curvature; a penalty below that is blurred by rounding


class Iterative:
    """Conjugate gradients on the high orders, with the low ones solved for exactly at each step.

    The constant and the additive terms carry nearly all of XᵀWX's largest eigenvalues, so what is
    left converges in tens of steps.
    """

    def __init__(
        self, problem: Problem, penalty: Penalty, report: Callable[[str], None] | None = None
    ) -> None:
        self.problem, self.penalty, self.report = problem, penalty, report
        rows, diagonal, sizes = problem.rows, penalty.diagonal, problem.column_sizes
        weak = diagonal <= _WEAK * (problem.weights.sum() if sizes is None else sizes)
        self.low, self.which, self.plain = None, np.zeros(0, np.int64), False
        if penalty.metric is None:
            higher = np.zeros(rows.m, bool) if rows.orders is None else rows.orders > 1
            self.which, low = problem.low(int(higher.any() and not weak[higher].any()))
            self.low = Direct(low, penalty.on(self.which)) if len(self.which) else None
            # A weak penalty hardly shows in the gradient. But steps from 0 that are scaled by the
            # penalty alone never leave the vectors of least penalty, so they need no help from it.
            self.plain = bool(np.delete(weak, self.which).any())
        elif not diagonal.all():
            raise InvalidInputError(
                f"beta is 0 with a metric on {rows.m:,} features, where the limit cannot be "
                "taken; give a positive beta, or no metric."
            )
        # Least squares is unchanged if the residuals first lose what a ridge on some features
        # explains. With no penalty at all, that stands in for solving the additive part exactly.
        self._absorbing = self.low
        if self.low is not None and not diagonal.any() and higher.any():
            which, low = problem.low(1)
            ridge = np.full(len(penalty.strengths), problem.weights.mean())
            self._absorbing = Direct(low, penalty.on(which).at(ridge))
        curvature = diagonal if np.delete(diagonal, self.which).all() else penalty.shape
        if sizes is not None and not self.plain:
            curvature = curvature + sizes
        self.inverse = 1 / np.where(curvature, curvature, 1)
        self.inverse[self.which] = 0
        self._centred = None
        if isinstance(rows, MutationRows) and penalty.metric is None and not self.plain:
            self._centred = _centred_part(rows, problem.weights, self.inverse)

    def _turn(
        self, direction: FloatArray, residual: FloatArray, size: float, before: float
    ) -> float:
        """Add the preconditioned residual to what is kept of `direction`, and return its size.

        Where there are more sequences than free parameters, the part of a table that lower orders
        cannot express has a curvature near its patterns' counts. The rest has only the penalty's.
        """
        from gaugekit.fitting._kernels import add_and_dot

        if self._centred is None:
            direction *= size / before
            add_and_dot(direction, self.inverse, residual)
            return size
        centre, change = self._centred
        scaled = self.inverse * residual + centre(change * centre(residual))
        size = float(np.einsum("i,i->", scaled, residual))
        direction *= size / before
        direction += scaled
        return size

    def _pulled(self, f: FloatArray) -> FloatArray:
        """Return XᵀWf, after the low orders have taken up what they can of f. It overwrites f."""
        rows, weights = self.problem.rows, self.problem.weights
        if self._absorbing is not None:
            low = self._absorbing.problem.rows
            f -= low.times(self._absorbing.inverse(low.transposed_times(weights * f)))
        f *= weights
        return rows.transposed_times(f)

    def _settle(self, theta: FloatArray, y: FloatArray, pull: FloatArray | None) -> FloatArray:
        """Solve for the low orders of θ in place, and return what gradient is left."""
        if self.low is not None:
            theta[self.which] = 0
            rest = y - self.problem.rows.times(theta) if theta.any() else y
            theta[self.which] = self.low.solve(rest, None if pull is None else pull[self.which])
        if self._absorbing is not self.low:
            return self._pulled(y - self.problem.rows.times(theta))
        return self.problem.descent(theta, y, self.penalty, pull)

    def solve(
        self,
        y: FloatArray,
        pull: FloatArray | None = None,
        start: FloatArray | None = None,
        tolerance: float = 1e-9,
    ) -> FloatArray:
        """Return the minimizer, to `tolerance` of the gradient that the low orders leave."""
        from gaugekit.fitting._kernels import add_and_dot, advance

        problem, penalty, root = self.problem, self.penalty, np.sqrt(self.inverse)
        theta: FloatArray = np.zeros(problem.rows.m)
        residual = self._settle(theta, y, pull)
        first = norm(root * residual)
        rounding = 2e-15 * norm(root * problem.rows.transposed_times(problem.weights * np.abs(y)))
        if start is not None and not self.plain and first > rounding:
            theta = start.copy()
            residual = self._settle(theta, y, pull)

        def target() -> float:
            """Where only the penalty holds θ, its error is the gradient over the penalty's own."""
            own = 1e-3 * first if self.plain else 100 * norm(root * penalty.times(theta))
            if penalty.metric is not None and 0 < own < 100 * rounding:
                raise ConvergenceError("beta is so small that rounding hides the metric; raise it.")
            return max(tolerance * min(first, own or first), rounding)

        diagonal, steps = penalty.diagonal * (penalty.metric is None), 0
        for _ in range(5):  # the running residual drifts, so the true one has the last word
            size, goal = norm(root * residual) ** 2, target()
            direction, before = np.zeros(len(theta)), 1.0
            if size <= (4 * goal) ** 2:
                return theta
            while size > goal**2 and steps < MAX_STEPS:
                now = self._turn(direction, residual, size, before)
                image, before = self._pulled(problem.rows.times(direction)), now
                if penalty.metric is not None:
                    image += penalty.times(direction)
                curvature = add_and_dot(image, diagonal, direction)
                if not curvature > 0:
                    break
                size = advance(theta, residual, now / curvature, direction, image, self.inverse)
                steps += 1
                if size <= goal**2:
                    goal = target()
                if self.report:
                    self.report(f"step {steps}: gradient {size**0.5 / first:.0e} of its start")
            residual = self._settle(theta, y, pull)
        raise ConvergenceError(
            f"The fit did not converge: after {steps:,} steps the gradient is "
            f"{norm(root * residual) / first:.1e} of its start, not {goal / first:.0e}. Give a "
            "larger beta, features of more even sizes, or a better conditioned metric."
        )


def _centred_part(
    rows: MutationRows, weights: FloatArray, inverse: FloatArray
) -> tuple[Callable[[FloatArray], FloatArray], FloatArray] | None:
    """Return the map that centres each table, and what the data take off `inverse` there.

    That needs more sequences than free parameters, and nearly one penalty within each order.
    """
    layout = rows.embedding.layout
    if np.count_nonzero(weights) <= 1.5 * layout.rank:
        return None
    least = np.full(rows.orders.max() + 1, np.inf)
    np.minimum.at(least, rows.orders, inverse)
    even = least[rows.orders]
    if np.mean(inverse > even) > 0.02:
        return None
    counts = rows.transposed_times(weights).clip(0)
    centre = partial(layout.add_means, p=layout.space.distribution().table, factor=-1)
    return centre, even * (1 / (1 + counts * even) - 1)
