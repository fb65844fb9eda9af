"""The marginal likelihood of the Gaussian model, and its maximum.

Each group of features has a prior variance, and the noise has one more. At the maximum, each of
these explains as much of the measurements as it does, on average, of data that are drawn from the
model itself. Fisher scoring gets there in a few rounds. It departs from the textbook's in taking
the information from the measurements, as "average information" REML does, which needs no traces.
"""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gaugekit._utils.checks import count, require_memory
from gaugekit._utils.matrices import dot
from gaugekit._utils.types import BoolArray, FloatArray, Report
from gaugekit.fitting.noise import Noise
from gaugekit.fitting.penalty import Penalty
from gaugekit.fitting.problem import Problem, tempered, typical_weight
from gaugekit.fitting.rows.base import MeasuredRows
from gaugekit.fitting.solvers.direct import Direct
from gaugekit.fitting.solvers.minimizer import Minimizer
from gaugekit.fitting.solvers.solver import Solver
from gaugekit.fitting.strengths.scoring import SETTLED, Round, Statistics, scoring_rounds, signs

_FLOOR = 1e-7  # of y's variance: less noise than this counts as none
_TOLERANCE = 1e-4


class Maximum(NamedTuple):
    """The likeliest variances: each group's, then s²."""

    variances: FloatArray
    noise_is_shown: bool
    """Whether the data say that s² is above 0, and how large it is."""


class Evidence:
    """The marginal likelihood of one phenotype. Only `penalty`'s groups and shape matter."""

    rows: MeasuredRows
    y: FloatArray
    noise: Noise
    penalty: Penalty
    penalized: BoolArray
    scales: FloatArray
    floor: float

    def __init__(
        self,
        rows: MeasuredRows,
        y: FloatArray,
        noise: Noise,
        penalty: Penalty,
        solver: Solver,
        seed: int,
        report: Report,
    ) -> None:
        vectors = 24 + len(penalty.strengths)
        what = f"Choosing beta for {count(rows.m)} parameters"
        require_memory(8 * vectors * rows.m, what, "give beta as a number, or use a smaller model")
        self.rows, self.y, self.noise, self._report = rows, y, noise, report
        self._solver = solver
        self.penalty = penalty.at(np.ones(len(penalty.strengths)))
        self.penalized = np.bincount(penalty.groups, penalty.shape, len(penalty.strengths)) > 0
        self._starts: dict[object, FloatArray] = {}
        self.latest: tuple[Problem, Penalty, FloatArray, FloatArray] | None = None
        """The problem and penalty of the latest round, θ about its means, and the residuals."""
        self.mean_scores: FloatArray | None = None
        """Each of the penalty's means over its standard error, in that round."""
        rng = np.random.default_rng(seed)
        n_draws = np.clip(10**6 // (rows.m + rows.n + rows.entries), 2, 8)

        self._draws = [
            (self.penalty.power(-0.5, 1.0 * signs(rng, rows.m)), signs(rng, rows.n))
            for _ in range(n_draws)
        ]
        self.scales = self._scales()
        self.floor = _FLOOR * self.scales[-1]

    def _scales(self) -> FloatArray:
        """Return the variances at which each would account for all of y's by itself."""
        weights, intercept = tempered(self.noise.relative), not self.penalty.shape.all()

        def spread(values: FloatArray, centred: bool) -> float:
            centre = np.average(values, weights=weights) * centred
            return float(np.average((values - centre) ** 2, weights=weights))

        sizes = np.array(
            [
                np.mean([spread(self._part(theta, group), intercept) for theta, _ in self._draws])
                for group in range(len(self.penalized))
            ]
        )
        sizes[sizes <= 1e-20 * sizes.max()] = sizes.max() or 1
        least = 0 if self.noise.errors is None else 1 / typical_weight(self.noise.weights(0))
        if not np.ptp(self.y[weights > 0]):
            least = least or np.square(self.y).max() or 1
        # Without an intercept the features must make y's mean too. The noise never does.
        made, noise = (max(spread(self.y, centred), least) for centred in (intercept, True))
        return np.append(made / sizes, noise * typical_weight(weights))

    def _part(self, theta: FloatArray, group: int) -> FloatArray:
        return self.rows.times(theta * (self.penalty.groups == group))

    def first_guess(self) -> FloatArray:
        return self.scales / 10

    def only(self, rows: BoolArray) -> Evidence:
        """Return the likelihood of some of the measurements, for use with no penalty."""
        part = copy(self)
        part.noise, part._starts = self.noise.only(rows), {}
        part.penalty = replace(self.penalty, metric=None, means=None)
        return part

    def maximize(
        self, start: FloatArray, groups: bool, noise: bool, strict: bool = False
    ) -> Maximum:
        """Move the `groups`' variances, the `noise`'s or both from `start` to their likeliest.

        With `strict`, s² is shown only if it is four standard errors above 0.
        """
        free, variances = np.r_[self.penalized & groups, noise], start.copy()
        if not free.any():
            return Maximum(variances, False)

        def propose() -> Round:
            found = self._statistics(variances, free)
            factors, gain = _scoring_step(found, *self._prior(variances, free), noise)
            return Round(found, np.log(factors).clip(-4, 6), gain)

        for found, step, gain in scoring_rounds(propose, self._report):
            variances[free] *= np.exp(step)
            if noise and variances[-1] <= self.floor:
                return Maximum(variances, False)
            # A few residuals add little to the likelihood, and yet they set every interval.
            unsettled = noise and abs(step[-1]) > 0.1 and self._shows_noise(found, strict)
            if (gain < SETTLED and not unsettled) or np.abs(step).max() < 0.02:
                break
        return Maximum(variances, noise and self._shows_noise(found, strict))

    def _prior(self, variances: FloatArray, free: BoolArray) -> tuple[FloatArray, FloatArray]:
        """Return what a broad prior on each variance adds to its explained and expected parts.

        It is flat well below `scales`. That makes the estimate a posterior mean: a variance that
        the data hardly see does not fall to 0, where its effects would be erased and called exact.
        """
        weight = np.full(len(variances), 2.0)
        if self.noise.errors is not None:  # there is a floor already, and s² may well be 0
            weight[-1] = 1e-2
        explained = weight / (1 + variances / (10 * self.scales))
        return explained[free], (weight - explained)[free]

    def _shows_noise(self, found: Statistics, strict: bool) -> bool:
        if self.noise.errors is None and not strict:
            return bool(found.expected[-1] > 2.5)  # with two residuals, s² has no posterior mean
        # Beside known errors it takes two standard errors, as they would be if s² were 0.
        variance = 2 * np.linalg.inv(found.information + 1e-3 * np.eye(len(found.expected)))[-1, -1]
        known_share = 1 - found.information[-1, -1] / found.expected[-1]
        return bool((4 if strict else 2 * known_share) * np.sqrt(variance) < 1)

    def _statistics(self, variances: FloatArray, free: BoolArray) -> Statistics:
        """Return the statistics of the `free` variances."""
        rows, penalty = self.rows, self.penalty.at(1 / variances[:-1])
        problem = Problem(rows, self.noise.weights(variances[-1]))
        minimizer = Minimizer(problem, penalty, self._solver, self._report)
        weights = problem.weights
        shares: FloatArray = np.zeros(rows.n)
        tolerance = _TOLERANCE if penalty.proper else 1e-6
        if free[-1]:  # then the residuals must be right too, however small
            shares = self.noise.unknown_share(variances[-1])
            shares[problem.heavy] = 0
            tolerance = min(tolerance, 0.003 * (variances[-1] / self.scales[-1]) ** 0.5)

        means = minimizer.means(tolerance)

        def fit(y: FloatArray, name: object) -> tuple[FloatArray, FloatArray]:
            # A start with the means in it is far off for a group of next to no variance. What a
            # rough solve left of that would swamp the group's statistics.
            theta = minimizer.solve_about_zero(y, start=self._starts.get(name), rtol=tolerance)
            self._starts[name] = theta
            theta = means.added(theta) if means else theta
            return penalty.about_means(theta), y - rows.times(theta)

        def overlap(*fits: tuple[FloatArray, FloatArray]) -> FloatArray:
            (theta, residuals), (other, others) = fits[0], fits[-1]
            by_group = np.bincount(penalty.groups, theta * penalty.times(other), len(free) - 1)
            return np.append(by_group, dot(shares * residuals, weights * others))[free]

        theta, residuals = real = fit(self.y, "y")
        self.latest = problem, penalty, theta, residuals
        if means:
            self.mean_scores = means.scores(self._starts["y"])
        parts = (
            (self._part(theta, k) if k < len(free) - 1 else shares * residuals, k)
            for k in np.flatnonzero(free).tolist()
        )
        information = np.array([overlap(real, fit(part, ("part", k))) for part, k in parts])
        if isinstance(minimizer.method, Direct):
            root = minimizer.root(about_means=True)
            from_prior = np.einsum("ij,ij->i", root, penalty.times(root))
            effective = np.bincount(penalty.groups, (penalty.shape > 0) - from_prior, len(free) - 1)
            expected = np.r_[effective, free[-1] and shares.sum() - minimizer.leverage(shares)][
                free
            ]
        else:
            sizes = np.sqrt(np.where(np.isfinite(variances), variances, 0))[penalty.groups]
            errors = np.where(weights, problem.full_weights, 1) ** -0.5
            draws = (rows.times(sizes * theta) + errors * of_rows for theta, of_rows in self._draws)
            expected = np.mean([overlap(fit(y, i)) for i, y in enumerate(draws)], axis=0)
        explained, expected = overlap(real).clip(1e-30), expected.clip(1e-9)
        information *= np.sqrt(np.outer(expected / explained, expected / explained))
        sizes, axes = np.linalg.eigh((information + information.T) / 2)
        return Statistics(explained, expected, axes * np.abs(sizes) @ axes.T)


def _scoring_step(
    found: Statistics, prior_explained: FloatArray, prior_expected: FloatArray, noise: bool
) -> tuple[FloatArray, float]:
    """Return the factor for each variance, and what those should add to the log-likelihood.

    With factors 1 + δ, twice that gain is slope·δ − δᵀHδ/2 + Σ prior_explained ln(1 + δ). This is
    concave, and the logarithms keep the variances positive.
    """
    slope = found.explained - found.expected - prior_expected
    # The solves are rough, and would send variances that stand in for each other wandering.
    H = found.information + np.diag(prior_expected + 1e-3 * found.information.diagonal())
    if noise:
        # The quadratic is poor for a variance that makes up most of what it acts on, and then
        # the logarithm would keep a few residuals' variance crawling down for many rounds.
        alone = 1 / np.linalg.inv(H + 1e-9 * np.eye(len(H)))[-1, -1]
        weight, share = prior_explained[-1], min(alone / found.expected[-1], 0.97)
        prior_explained = np.append(prior_explained[:-1], weight * (1 - share) ** 2)
        slope[-1] += weight - prior_explained[-1]
        H[-1, -1] -= min(weight * share**2, 0.9 * alone)
    delta = np.zeros(len(slope))
    for _ in range(100):
        barrier = prior_explained / (1 + delta)
        step = np.linalg.solve(H + np.diag(barrier / (1 + delta)), slope - H @ delta + barrier)
        delta += step / max(1, (-step / (1 + delta)).max() / 0.9)
        if np.abs(step / (1 + delta)).max() < 1e-4 or delta.min() < 1e-9 - 1:
            break
    gain = slope @ delta - delta @ H @ delta / 2 + prior_explained @ np.log1p(delta)
    return 1 + delta, float(gain / 2)
