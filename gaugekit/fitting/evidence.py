"""Choosing the strengths and the noise by the marginal likelihood.

Each group of features has a prior variance, and the noise has one more. At the maximum, each of
these explains as much of the measurements as it does, on average, of data that are drawn from the
model itself. Newton's method on their logarithms gets there, with the "average information" of
restricted maximum likelihood for its Hessian.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gaugekit._matrices import dot
from gaugekit._types import BoolArray, FloatArray
from gaugekit.fitting.direct import Direct
from gaugekit.fitting.noise import Noise
from gaugekit.fitting.penalty import Penalty
from gaugekit.fitting.problem import Problem, tempered, typical_weight
from gaugekit.fitting.rows import MeasuredRows
from gaugekit.fitting.solver import Solver

FLOOR = 1e-7  # of y's variance: less noise than this counts as none
PRIOR = 1.0
_ROUNDS = 40
_SETTLED = 0.1  # what a step may still add to the log-likelihood
_LONGEST = 3.0  # step in the logarithm of a variance


@dataclass(frozen=True)
class Variances:
    """What the likelihood chose."""

    penalty: Penalty
    """The prior's precision, in the units of 1/y²."""
    noise: float
    """s²."""
    freedom: float
    """The effective number of residuals that s² rests on."""


class Evidence:
    """The marginal likelihood of one phenotype. Its variances are each group's, then the noise."""

    def __init__(
        self, rows: MeasuredRows, y: FloatArray, noise: Noise, penalty: Penalty, seed: int
    ) -> None:
        self.rows, self.noise, self.penalty, self.y = rows, noise, penalty, y
        self._n_groups, self._starts = len(penalty.strengths), dict[object, FloatArray]()
        # Signs have the covariance of normal draws, and their squares vary less.
        rng, n_draws = np.random.default_rng(seed), np.clip(10**6 // len(rows.columns), 2, 8)
        unit = penalty.at(np.ones(self._n_groups))
        self._draws = [
            (unit.power(-0.5, rng.choice([-1.0, 1.0], rows.m)), rng.choice([-1.0, 1.0], rows.n))
            for _ in range(n_draws)
        ]
        self.scales = self._scales()

    def _scales(self) -> FloatArray:
        """Return the variances at which each would account for all of y's by itself."""
        weights, intercept = tempered(self.noise.relative), not self.penalty.shape.all()

        def spread(values: FloatArray) -> float:
            centre = np.average(values, weights=weights) if intercept else 0
            return float(np.average((values - centre) ** 2, weights=weights))

        sizes = np.array(
            [
                np.mean([spread(self._part(theta, group)) for theta, _ in self._draws])
                for group in range(self._n_groups)
            ]
        )
        sizes[sizes <= 1e-20 * sizes.max()] = sizes.max() or 1
        total = spread(self.y) or float(np.square(self.y).max()) or 1
        if self.noise.errors is not None:
            total = max(total, 1 / typical_weight(self.noise.weights(0)))
        return total * np.r_[1 / sizes, typical_weight(weights)]

    def _part(self, theta: FloatArray, group: int) -> FloatArray:
        return self.rows.times(theta * (self.penalty.groups == group))

    def maximize(
        self,
        strengths: FloatArray | None,
        noise: float | None,
        report: Callable[[str], None] | None = None,
    ) -> Variances:
        """Return the likeliest variances. The `strengths` or the `noise` may be given."""
        free = np.r_[np.bincount(self.penalty.groups, self.penalty.shape) > 0, noise is None]
        variances = self.scales * np.r_[0.3 ** np.arange(self._n_groups), 0.1]
        if strengths is not None:
            free[:-1] = False
            variances[:-1] = np.divide(
                1, strengths, np.full(len(strengths), np.inf), where=strengths > 0
            )
        if noise is not None:
            variances[-1] = noise
        damping, before = np.ones(free.sum()), np.zeros(free.sum())
        for turn in range(_ROUNDS):
            observed, expected, information = self._statistics(variances, free)
            freedom = expected[-1]
            step, gain = self._step(variances, free, observed, expected, information)
            damping[step * before < 0] *= 0.7
            previous, before = variances.copy(), step
            variances[free] *= np.exp(damping * step)
            if noise is None:
                variances[-1] = max(variances[-1], FLOOR * self.scales[-1])
            if report:
                report(
                    f"choosing beta, round {turn + 1}: {gain:.3g} from the best log-likelihood {variances} {step}"
                )
            if gain < _SETTLED or np.abs(np.log(variances[free] / previous[free])).max() < 0.02:
                break
        return Variances(self.penalty.at(1 / variances[:-1]), float(variances[-1]), float(freedom))

    def _step(
        self,
        variances: FloatArray,
        free: BoolArray,
        observed: FloatArray,
        expected: FloatArray,
        information: FloatArray,
    ) -> tuple[FloatArray, float]:
        """Return a step in the logarithms of the free variances, and what it should gain."""
        # A broad prior on each variance keeps one that the data hardly see from reaching 0, where
        # its effects would be erased and called exact. Beside known errors, the noise may be 0.
        weight = np.r_[
            np.full(self._n_groups, 2 * PRIOR), 2 if self.noise.errors is None else 1e-3
        ][free]
        rising = weight / (1 + variances[free] / (10 * self.scales[free]))
        observed, expected = observed[free] + rising, expected[free] + weight - rising
        information = information[np.ix_(free, free)] + np.diag(rising)
        step = np.linalg.solve(information, observed * np.log(observed / expected))
        # A variance that is small beside the others acts linearly, and a large one by its logarithm.
        own = (information.diagonal() / observed).clip(1e-3, 1)
        factors = 1 + np.expm1(own * step.clip(None, 20)) / own
        step = np.log(factors.clip(np.exp(-_LONGEST), np.exp(_LONGEST)))
        return step, float(np.abs((observed - expected) * step).sum() / 4)

    def _statistics(
        self, variances: FloatArray, free: BoolArray
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return what each variance explains, what it is expected to, and twice the information."""
        rows, penalty = self.rows, self.penalty.at(1 / variances[:-1])
        problem = Problem(rows, self.noise.weights(variances[-1]))
        solver, weights = Solver(problem, penalty), problem.weights
        shares = self.noise.unknown_share(variances[-1]) if free[-1] else np.zeros(rows.n)
        shares[problem.heavy] = 0
        tolerance = 1e-2 * min(1, variances[-1] / self.scales[-1]) ** 0.5 if free[-1] else 1e-2
        if not penalty.proper:
            tolerance = 1e-6

        def fitted(y: FloatArray, name: object) -> tuple[FloatArray, FloatArray]:
            theta = self._starts[name] = solver.solve(y, None, self._starts.get(name), tolerance)
            return theta, y - rows.times(theta)

        def overlap(
            a: tuple[FloatArray, FloatArray], b: tuple[FloatArray, FloatArray]
        ) -> FloatArray:
            by_group = np.bincount(penalty.groups, a[0] * penalty.times(b[0]))
            return np.r_[by_group, dot(a[1] * shares, b[1] * weights)]

        theta, residuals = real = fitted(self.y, "y")
        information = np.zeros((len(free), len(free)))
        for k in np.flatnonzero(free):
            part = self._part(theta, k) if k < self._n_groups else shares * residuals
            information[k] = overlap(real, fitted(part, ("part", k)))
        if isinstance(solver.method, Direct):
            H = solver.root
            kept = np.einsum("ij,ij->i", H, penalty.times(H))
            expected = np.bincount(penalty.groups, (penalty.shape > 0) - kept)
            expected = np.r_[expected, shares.sum() - solver.leverage(shares) if free[-1] else 0]
        else:
            deviations = np.sqrt(np.where(np.isfinite(variances), variances, 0))[penalty.groups]
            errors = np.where(weights, problem.full_weights, 1) ** -0.5
            draws = (
                rows.times(deviations * theta) + errors * signs for theta, signs in self._draws
            )
            fits = (fitted(y, i) for i, y in enumerate(draws))
            expected = np.mean([overlap(one, one) for one in fits], axis=0)
        return overlap(real, real), expected.clip(1e-9), (information + information.T) / 2
