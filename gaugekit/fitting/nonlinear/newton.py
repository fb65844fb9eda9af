"""Newton's method for any loss and link, on the solvers of a linear fit.

It departs from the textbook's in how a step is found. A linear fit weighted by Fisher's curvature,
as in Gauss-Newton with the link held, gives only a direction. The step is Newton's in the link's
parameters and the latest directions together. So the link's own directions are projected out at
the cost of a few rough solves, however many it has.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gaugekit._utils.matrices import dot, norm
from gaugekit._utils.types import BoolArray, FloatArray, Report
from gaugekit.errors import Argument, ConvergenceError
from gaugekit.fitting.likelihoods import Binomial, Likelihood
from gaugekit.fitting.nonlinear.curves import Curve
from gaugekit.fitting.nonlinear.subspace import Direction, Step, Subspace
from gaugekit.fitting.penalty import Penalty
from gaugekit.fitting.problem import Problem
from gaugekit.fitting.rows.base import MeasuredRows
from gaugekit.fitting.solvers.minimizer import Minimizer
from gaugekit.fitting.solvers.solver import Solver
from gaugekit.models.links import Monotone

_MAX_STEPS = 200
_SOLVES = 4  # in one step
_KEPT = 3  # directions from earlier steps
_ROUGH = 0.03  # the tolerance of each solve
_ALIKE = 0.3  # the typical (w − w′)/(w + w′) up to which a solver is kept
_MAX_LOG_ODDS = 35


class State(NamedTuple):
    theta: FloatArray
    phi: FloatArray
    curve: Curve


@dataclass(frozen=True, eq=False)
class Newton:
    """Minimizes a loss plus ½ θᵀDθ plus a curve's penalty."""

    rows: MeasuredRows
    measured: BoolArray
    """The rows over which φ is standardized."""
    held: BoolArray
    constant: Direction | None
    """The parameters that give φ = 1, if there are any."""
    solver: Solver
    report: Report

    def minimize(
        self, state: State, likelihood: Likelihood, penalty: Penalty, rtol: float
    ) -> State:
        """Step from `state` until a step would gain under `rtol` of the objective.

        Held rows are stiff springs, whose rest length moves until they are met: that is the method
        of multipliers.
        """
        y, likelihood = likelihood.y, self.with_springs(likelihood, 1)
        size = float(np.ptp(y[likelihood.weights > 0]))
        least = 1e-9 * size**2 * float(likelihood.weights[self.measured].sum())
        directions = _Directions(self, penalty)
        value = self._objective(state, likelihood, penalty)
        for turn in range(_MAX_STEPS):
            step = directions.step(state, likelihood)
            before = value
            state, value = self._line_search(state, value, step, likelihood, penalty)
            if self.report:
                self.report(f"Newton step {turn + 1}: objective {value:.7g}")
            settled = step.gain <= rtol * (abs(value) + least)
            if not (settled or value < before or self.held.any()):
                settled = step.gain <= 1e-7 * (abs(value) + least)  # the rest is lost to rounding
                if not settled:
                    break
            if isinstance(likelihood, Binomial) and not penalty.proper:
                _refuse_separation(state.phi[self.measured])
                settled &= np.abs(step.phi[self.measured]).max() < 0.1
            if self.held.any():
                missed = np.zeros(len(y))
                missed[self.held] = y[self.held] - state.curve.link.value(state.phi[self.held])
                settled &= np.abs(missed).max() <= max(rtol, 1e-7) * size
                likelihood = replace(likelihood, y=likelihood.y + missed)
                value = self._objective(state, likelihood, penalty)
            if settled:
                return state
        raise ConvergenceError(
            f"The fit did not converge in {turn + 1} Newton steps: the next would still gain "
            f"{step.gain / (abs(value) + least):.0e} of the objective. The data may not decide the "
            "link"
            + ", or it cannot reach a held value" * bool(self.held.any())
            + "; give a larger ",
            Argument("beta"),
            ", a smaller model or a simpler link.",
        )

    def with_springs(self, likelihood: Likelihood, stiffness: float) -> Likelihood:
        """Return the loss in which each held row outweighs all measurements `stiffness` times."""
        total = likelihood.weights[self.measured].sum()
        return likelihood.weighted(np.where(self.held, stiffness * total, likelihood.weights))

    def constraints(self, state: State) -> FloatArray:
        """Return the rows whose products with a change of φ are those of its mean and variance."""
        if not state.curve.standardized:
            return np.zeros((0, self.rows.n))
        spread = self.measured * (state.phi - state.phi[self.measured].mean())
        return np.array([spread] if self.constant is None else [spread, self.measured])

    def standardized(self, point: Direction) -> tuple[Direction, float, float]:
        """Return the point with φ of variance 1 and, if it can, mean 0; the shift; the scale."""
        own = point.phi[self.measured]
        shift, scale = 0 if self.constant is None else float(own.mean()), float(own.std())
        theta = point.theta if self.constant is None else point.theta - shift * self.constant.theta
        return Direction(theta / scale, (point.phi - shift) / scale), shift, scale

    def _objective(self, state: State, likelihood: Likelihood, penalty: Penalty) -> float:
        with np.errstate(all="ignore"):  # a trial may leave the range of a user's link
            loss = likelihood.value(state.curve.link, state.phi)
        return loss + dot(state.theta, penalty.gradient(state.theta)) / 2 + state.curve.penalty

    def _line_search(
        self, state: State, value: float, step: Step, likelihood: Likelihood, penalty: Penalty
    ) -> tuple[State, float]:
        """Halve the step until it gains a fair share of what it should (Armijo's rule).

        One that gains far more than it should, as a damped one may, is doubled while that helps.
        """

        def trial(length: float) -> tuple[State, float]:
            point = Direction(state.theta + length * step.theta, state.phi + length * step.phi)
            if state.curve.standardized:
                point = self.standardized(point)[0]
            moved = State(*point, state.curve.moved(length * step.link))
            return moved, self._objective(moved, likelihood, penalty)

        # A leap may gain much, as by meeting a held value, and yet land where the link is flat.
        longest = min(1, (norm(state.phi) + 2 * self.rows.n**0.5) / (norm(step.phi) or 1))
        for length in longest * 0.5 ** np.arange(30):
            if (best := trial(length))[1] <= value - 0.2 * length * step.gain + 1e-14 * abs(value):
                break
        else:
            return state, value
        while 1 <= length < 16 and value - best[1] > 1.3 * step.gain:
            if not (longer := trial(length := 2 * length))[1] < best[1]:
                break
            best = longer
        return best


class _Directions:
    """Finds Newton steps. It keeps the latest directions, and its solver while that still suits."""

    def __init__(self, newton: Newton, penalty: Penalty) -> None:
        self._newton, self._penalty = newton, penalty
        self._minimizer: Minimizer | None = None
        self._last: Direction | None = None
        self._kept: list[Direction] = []

    def step(self, state: State, likelihood: Likelihood) -> Step:
        newton, point, fitted = self._newton, Direction(*state[:2]), bool(len(state.curve.S))
        local = likelihood.local(state.curve.link, state.phi, fitted)
        # Where a free link is flat, nothing holds φ, not even the penalty, since φ is standardized.
        # There the floor is also Levenberg's damping.
        free = isinstance(state.curve.link, Monotone)
        weights = floored(
            local.fisher.own, likelihood.weights, newton.measured, 1e-3 if free else 1e-4
        )
        if free:
            local = replace(local, fisher=local.fisher._replace(own=weights))
        space = Subspace(point, local, state.curve, self._penalty, newton.constraints(state))
        for direction in filter(None, [point, newton.constant, self._last, *self._kept]):
            space.add(direction)
        minimizer, step = self._suited(weights), space.step()
        for _ in range(_SOLVES):
            u, v = space.residual(step)
            w = minimizer.problem.full_weights
            y = np.divide(u, w, np.zeros(len(u)), where=w > 0)
            theta = minimizer.solve(y, pull=v, rtol=_ROUGH)
            space.add(Direction(theta, newton.rows.times(theta)))
            before, step = step.gain, space.step()
            self._kept = [*self._kept, space.directions[-1]][-_KEPT:]
            if step.gain - before <= 0.2 * step.gain or not fitted:
                break
        self._last = Direction(step.theta, step.phi)
        return step

    def _suited(self, weights: FloatArray) -> Minimizer:
        if self._minimizer is not None:
            old = self._minimizer.problem.full_weights
            change = np.abs(weights - old) / np.maximum(weights + old, 1e-300)
            if dot(change, change) < _ALIKE**2 * np.count_nonzero(weights):
                return self._minimizer
        problem = Problem(self._newton.rows, weights)
        self._minimizer = Minimizer(problem, self._penalty, self._newton.solver)
        return self._minimizer


def floored(
    curvature: FloatArray, weights: FloatArray, measured: BoolArray, share: float
) -> FloatArray:
    """Return the rows' curvatures, none below `share` of the largest for its weight."""
    most = float((curvature / np.where(measured & (weights > 0), weights, np.inf)).max())
    if not most > 0:
        raise ConvergenceError("The link is flat at every measurement; start it where it is not.")
    raised: FloatArray = np.maximum(curvature, share * most * weights)
    return raised


def _refuse_separation(log_odds: FloatArray) -> None:
    if np.abs(log_odds).max() > _MAX_LOG_ODDS:
        raise ConvergenceError(
            "The features separate some of the labels perfectly, so with no penalty their effects "
            "are infinite; leave ",
            Argument("beta"),
            " out, or give a positive one.",
        )
