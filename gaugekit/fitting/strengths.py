"""From `beta` and what is known of the noise to the problem that is solved."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from gaugekit._types import FloatArray
from gaugekit.fitting.data import Data
from gaugekit.fitting.evidence import FLOOR, Evidence
from gaugekit.fitting.noise import Noise
from gaugekit.fitting.penalty import Penalty, given_strengths
from gaugekit.fitting.posterior import Posterior
from gaugekit.fitting.problem import Problem
from gaugekit.fitting.rows import MeasuredRows
from gaugekit.fitting.sharing import copies, witnesses
from gaugekit.fitting.validation import Folds, cross_validate

Report = Callable[[str], None] | None
_FEWEST = 2.5  # residuals that can tell the noise; with two, its posterior mean is infinite


@dataclass(frozen=True, eq=False)
class Choice:
    """The weights and the penalty for a phenotype, and how they came about."""

    data: Data
    problem: Problem
    penalty: Penalty
    noise: float | None
    """s, unless it is left to the residuals."""
    method: Literal["given", "auto", "cv"]
    by_order: bool
    seed: int

    @cached_property
    def posterior(self) -> Posterior:
        return Posterior(self.problem, self.penalty, self.data.openness)

    @property
    def beta(self) -> float | FloatArray:
        strengths = self.penalty.strengths
        return np.r_[0, strengths[1:]] if self.by_order else float(strengths[-1])

    def held_out(self, y: FloatArray) -> float | None:
        """Return the R² in cross-validation, if that can test anything."""
        folds = Folds([self.problem], y[None], self.data.noise.measured, self.seed)
        return 1 - float(folds.unexplained(self.penalty)[0]) if folds.can_judge() else None


def choose(
    data: Data, beta: object, penalty: Penalty, by_order: bool, seed: int, report: Report
) -> list[Choice]:
    """Return a choice per phenotype. `by_order` says whether the penalty's groups are orders."""
    method = beta if isinstance(beta, str) and beta in ("auto", "cv") else "given"
    given = None
    if method == "given":
        given = given_strengths(beta, penalty, by_order)
        by_order = by_order and (isinstance(beta, Mapping) or np.ndim(beta) > 0)
    found: list[tuple[Problem, Penalty, float | None]]
    if method == "auto" or data.noise.errors is not None:
        found = [
            likeliest(data.rows, y, noise, penalty, given, seed, report)
            for y, noise in zip(data.Y, data.noises, strict=True)
        ]
    else:
        shared = penalty if given is None else penalty.at(given)
        found = [(Problem(data.rows, data.noise.weights(1)), shared, None)] * len(data.Y)
    if method == "cv":
        folds = Folds([problem for problem, _, _ in found], data.Y, data.noise.measured, seed)
        best = cross_validate(folds, penalty, report)
        found = [(problem, best, noise) for problem, _, noise in found]
    if method != "given":
        by_order = by_order and any(own.strengths.any() for _, own, _ in found)
    made = {one: Choice(data, *one, method, by_order, seed) for one in found}
    return [made[one] for one in found]


def likeliest(
    rows: MeasuredRows,
    y: FloatArray,
    noise: Noise,
    penalty: Penalty,
    strengths: FloatArray | None,
    seed: int,
    report: Report,
) -> tuple[Problem, Penalty, float | None]:
    """Return the likeliest noise, with the likeliest `strengths` unless they are given.

    If nothing tells the noise, or there is none, the strengths go to 0 in their likeliest ratios.
    The fit then keeps every effect that was measured.
    """
    counted = noise.only(~copies(rows, y, noise.measured))
    used = counted.measured | noise.held
    telling, evidence = witnesses(rows, used), Evidence(rows, y, counted, penalty, seed)
    found, variance, floor = None, 0.0, FLOOR * evidence.scales[-1]
    if (telling & counted.measured).sum() > _FEWEST:
        if np.array_equal(telling, used):
            told = found = evidence.maximize(strengths, None, report)
        else:  # by their least-squares residuals, in which no prior has a say
            few = Evidence(rows, y, counted.only(telling), penalty, seed)
            told = few.maximize(0 * penalty.strengths, None, report)
            floor = max(floor, FLOOR * few.scales[-1])
        if told.noise > floor and (told.freedom > _FEWEST or (found and noise.errors is not None)):
            variance = told.noise
        elif noise.errors is None:
            found = None

    if noise.errors is not None:
        if strengths is None:
            strengths = (found or evidence.maximize(None, variance, report)).penalty.strengths
        return Problem(rows, noise.weights(variance)), penalty.at(strengths), variance**0.5
    problem = Problem(rows, noise.weights(1))
    if variance:
        strengths = (found or evidence.maximize(None, variance, report)).penalty.strengths
        return problem, penalty.at(variance * strengths), variance**0.5
    if len(np.unique(penalty.groups[penalty.shape > 0])) > 1:
        ratios = evidence.maximize(None, floor, report).penalty.diagonal
        penalty = replace(penalty, shape=ratios / ratios.max())
    return problem, penalty.at(0 * penalty.strengths), None
