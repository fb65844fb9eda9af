"""Penalized least squares in any gauge."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Mapping
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._checks import whole_number
from gaugekit._types import FloatArray, MatrixLike, Operator, Sequences
from gaugekit.errors import InvalidInputError
from gaugekit.fitting.data import Data, checked_data
from gaugekit.fitting.direct import Direct
from gaugekit.fitting.penalty import default_penalty, metric_penalty
from gaugekit.fitting.result import Fit
from gaugekit.fitting.solver import Solver
from gaugekit.fitting.strengths import Choice, choose
from gaugekit.model import adopt, checked_phenotypes, projection_of, require_embedding
from gaugekit.protocols import Embedding, Gauge


def fit(
    embedding: Embedding,
    sequences: Sequences,
    y: ArrayLike,
    *,
    gauge: Gauge,
    beta: ArrayLike | Mapping[int, float] | Literal["auto", "cv"] = "auto",
    metric: MatrixLike | Operator | None = None,
    weights: ArrayLike | None = None,
    errors: ArrayLike | None = None,
    hold: Mapping[str, ArrayLike] | None = None,
    seed: int = 0,
    progress: bool | Callable[[str], None] = False,
) -> Fit:
    """Minimize ½ Σ w (y − Xθ)² + (β/2) θᵀΛθ, and express the result in `gauge`.

    `y` is (n,), or (n, k) for k phenotypes, which makes the model a batch. A DataFrame's
    columns keep their names. By default Λ is 1 for
    every feature except those of order 0, so the gauge never changes the predictions. With
    ``metric=gauge.projection(embedding).metric()``, the minimizer itself lies in the gauge.

    `beta` is "auto" for the likeliest strength of each order. That is 0 where nothing tells
    effects from noise, so that the effects are kept. It may also be "cv" for five-fold
    cross-validation, a number, or a number per order from 1 up. 0 is the limit β → 0⁺.

    `errors` are known standard errors in y's units, and a floor on the noise. `weights` are
    inverse variances up to a factor. `hold` makes the model pass exactly through
    ``{sequence: value}``, such as a wild type that is 0 by definition and has no row.

    `seed` fixes the folds and the random probes. `progress` prints to stderr, or is called with
    each message.
    """
    data = checked_data(require_embedding(embedding), sequences, y, weights, errors, hold)
    labels = list(getattr(y, "columns", []))
    named = any(isinstance(label, str) for label in labels)
    names = checked_phenotypes(labels if named else None, data.shape)
    projection, rows = projection_of(gauge, embedding), data.rows
    report = progress if callable(progress) else _every_second() if progress else None
    penalty = (
        default_penalty(rows.m, rows.orders) if metric is None else metric_penalty(rows.m, metric)
    )
    by_order = metric is None and rows.orders is not None
    choices = choose(data, beta, penalty, by_order, whole_number(seed, "seed", 0), report)
    theta = np.column_stack(_minimizers(data, choices, report)).reshape(-1, *data.shape)
    return Fit(adopt(embedding, theta, None, names), gauge, data, choices, projection)


def _minimizers(
    data: Data, choices: list[Choice], report: Callable[[str], None] | None
) -> list[FloatArray]:
    thetas, solver, held = [], None, data.noise.held
    for y, choice in zip(data.Y, choices, strict=True):
        if (
            solver is None
            or solver.problem is not choice.problem
            or solver.penalty is not choice.penalty
        ):
            solver = Solver(choice.problem, choice.penalty, report)
        theta = _constant(choice, y)
        thetas.append(solver.solve(y) if theta is None else theta)
        if held.any():
            missed = np.abs(data.rows.times(thetas[-1]) - y)[held].max()
            if missed > 1e-6 * np.abs(y).max():
                raise InvalidInputError(
                    f"The model misses a value in hold by {missed:.3g}, since its features cannot "
                    "give all those values; hold fewer sequences, or add features."
                )
    return thetas


def _constant(choice: Choice, y: FloatArray) -> FloatArray | None:
    """Return the exact fit to a constant y, where a solver would leave rounding as effects."""
    problem, used = choice.problem, choice.problem.weights > 0
    if choice.penalty.shape.all() or np.ptp(y[used]):
        return None
    which, low = problem.low(0)
    theta = np.zeros(problem.rows.m)
    theta[which] = y[used][0] * Direct(low, choice.penalty.on(which)).solve(np.ones(len(y)))
    return theta if np.allclose(problem.rows.times(theta)[used], y[used], 1e-14, 0) else None


def _every_second() -> Callable[[str], None]:
    last = time.monotonic()

    def report(message: str) -> None:
        nonlocal last
        if time.monotonic() - last > 1:
            print(message, file=sys.stderr)
            last = time.monotonic()

    return report
