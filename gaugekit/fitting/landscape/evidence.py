"""The marginal likelihood of a landscape's variances, one for each order and one for the noise."""

from __future__ import annotations

import numpy as np

from gaugekit._utils.types import FloatArray, Report
from gaugekit.errors import ConvergenceError
from gaugekit.fitting.landscape.grid import Measured
from gaugekit.fitting.landscape.scatter import is_clustered, scattered
from gaugekit.fitting.landscape.spectrum import FAR, Search
from gaugekit.fitting.landscape.system import Solution, System
from gaugekit.fitting.problem import typical_weight
from gaugekit.fitting.strengths.scoring import SETTLED, Round, Statistics, scoring_rounds, signs

_DROP = 3  # the factor by which a round may lower τ
_GOAL = 0.2  # of a round's solves


class GridEvidence:
    """As `Evidence`, but in a few arrays of the grid's size, and with `spectrum`'s prior."""

    data: Measured
    logs: FloatArray
    """Of each order's variance, and then of s²."""
    c: FloatArray
    unknown: FloatArray
    """The sum of each order's posterior variances."""

    def __init__(self, data: Measured, seed: int) -> None:
        self.data, grid, rng = data, data.grid, np.random.default_rng(seed)
        shares = 0.4 ** np.arange(1, len(grid.counts))
        falling = np.minimum.accumulate(shares * grid.size / grid.counts[1:])
        self.logs = np.log(np.r_[falling, 0.2])
        self.search = Search(data.noise.errors is not None, data.repeats > 0, len(falling))
        self._clustered, self._far = is_clustered(data), True
        self.n_draws = int(np.clip(2**17 // grid.size, 1, 8))
        self._draws = [
            (signs(rng, grid.size), signs(rng, len(data.y))) for _ in range(self.n_draws)
        ]
        self.c, *self._fits = (np.zeros(grid.size) for _ in range(1 + self.n_draws))
        self._gains: FloatArray = np.ones(len(grid.counts))
        self._sizes = self._gains

    def maximize(self, report: Report) -> System:
        """Move the variances to their likeliest, and return the system that `c` then solves."""
        for _, damped, gain in scoring_rounds(self._propose, report):
            if gain < SETTLED and not self._far:
                break
            length = np.abs(damped).max() / (np.abs(self._change).max() or 1)
            self._move(1 if self.search.leaps else length)
            self._far = gain > FAR
        if self._far:
            raise ConvergenceError(
                "The orders' variances did not settle; use fit, with a model of a low order."
            )
        self._draws, self._fits = [], []
        system = System(self.data, np.exp(self.logs))
        system.solve(self.data.y, self.c, 1e-10 * self.data.grid.size**1.3)
        return system

    def _propose(self) -> Round:
        system, errors = System(self.data, np.exp(self.logs)), self.data.noise.errors
        found, self._tau = self._statistics(system), system.scattered.tau
        # Less noise than this changes little but the number of steps.
        floor = 0.02 * system.scattered.v
        floor += 0 if errors is None else 1e-3 / typical_weight(errors**-2)
        floor = min(floor, self.data.replicate_variance / 2)
        self._step, gain = self.search.step(found, self.logs, np.log(max(floor, 1e-10)))
        # Steps are damped by how they change all the variance that each order is seen with.
        self._change = found.information @ np.expm1(self._step) / (found.expected + 3)
        return Round(found, self._change, gain)

    def _move(self, length: float) -> None:
        """Take some of the step, along a straight line, since noise and orders trade along one.

        Scoring overshoots, and the likelihood is far steeper below the truth than above it.
        """
        while True:
            with np.errstate(divide="ignore"):
                logs = self.logs + np.logaddexp(np.log(1 - length), np.log(length) + self._step)
            precisions = np.r_[0, np.exp(-logs[:-1])]
            if _DROP * scattered(self.data, precisions, np.exp(logs[-1])).tau > self._tau:
                self.logs = logs
                return
            length *= 0.8

    def _statistics(self, system: System) -> Statistics:
        grid, y, share = self.data.grid, self.data.y, 1e-3 * self._far
        _, _, gains, information = system.scattered
        deviations = np.sqrt(np.r_[0, system.variances[:-1]])
        sizes = np.r_[1, (deviations * gains**0.5)[1:]]
        # Each solve starts from its last, scaled as an order's coefficients should have moved.
        self.c *= (gains / self._gains)[grid.orders]
        system.solve(y, self.c, _GOAL, share)
        expected, self.unknown = np.zeros((2, len(gains)))
        for (of_grid, of_rows), c in zip(self._draws, self._fits, strict=True):
            drawn = system.at_rows(deviations[grid.orders] * of_grid)
            drawn += of_rows / np.sqrt(system.weights)
            c *= (sizes / self._sizes)[grid.orders]
            fitted = system.solution(drawn, system.solve(drawn, c, _GOAL, share))
            expected += system.overlap(fitted, fitted) / self.n_draws
            self.unknown += grid.squares(c - deviations[grid.orders] * of_grid) / self.n_draws
        self._gains, self._sizes = gains, sizes
        if self._clustered:
            information = average_information(system, fitted)
        # An order that explains more than expected gains less by it than a quadratic has it.
        ratios: FloatArray = (
            grid.squares(self.c)[1:] / system.variances[:-1] / expected[:-1]
        ).clip(1)
        tempered = (1 + np.sqrt(2 * (ratios - 1 - np.log(ratios)).clip(0))) / ratios
        real = system.solution(y, self.c * np.sqrt(np.r_[1, tempered])[grid.orders])
        return Statistics(system.overlap(real, real), expected, information)


def average_information(system: System, fitted: Solution) -> FloatArray:
    """Return twice the information on the variances, for any design. It takes a solve for each."""
    grid, noise, rows = system.grid, system.data.noise, []
    sizes = np.sqrt(system.scattered.information.diagonal())
    for k, size in enumerate(sizes, 1):
        if k < len(sizes):
            y = system.at_rows(fitted.c * (grid.orders == k)) / size
        else:
            y = system.variances[-1] * fitted.alpha / noise.relative / size
        part = system.solution(y, system.solve(y, np.zeros(grid.size), 1e-4))
        rows.append(system.overlap(fitted, part) / sizes)
    # Unlike the mean with its transpose, this keeps what no data can tell at exactly 0.
    _, values, axes = np.linalg.svd(rows)
    information: FloatArray = axes.T * values @ axes * np.outer(sizes, sizes)
    return information
