"""Penalized least squares in any gauge."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Mapping
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._checks import checked_values, row_weights, whole_number
from gaugekit._types import FloatArray, MatrixLike, Operator, Sequences
from gaugekit.errors import InvalidInputError
from gaugekit.fitting.penalty import default_penalty, given_strengths, metric_penalty
from gaugekit.fitting.posterior import Posterior
from gaugekit.fitting.problem import Problem, total_squares
from gaugekit.fitting.result import Fit
from gaugekit.fitting.rows import measured_rows
from gaugekit.fitting.solver import Solver
from gaugekit.fitting.validation import cross_validate
from gaugekit.model import adopt, as_value, projection_of, require_embedding
from gaugekit.protocols import Embedding, Gauge


def fit(
    embedding: Embedding,
    sequences: Sequences,
    y: ArrayLike,
    *,
    gauge: Gauge,
    beta: ArrayLike | Mapping[int, float] | Literal["cv"] = "cv",
    metric: MatrixLike | Operator | None = None,
    weights: ArrayLike | None = None,
    seed: int = 0,
    progress: bool | Callable[[str], None] = False,
) -> Fit:
    """Minimize ½ Σ w (y − Xθ)² + (β/2) θᵀΛθ, and express the result in `gauge`.

    `y` is (n,), or (n, k) for k phenotypes, which makes the model a batch. By default Λ is 1 for
    every feature except those of order 0, so the gauge never changes the predictions. With
    ``metric=gauge.projection(embedding).metric()``, the minimizer itself lies in the gauge.

    `beta` is a number, one number per order from 1 up, or "cv" to choose these by five-fold
    cross-validation with `seed`, which gives 0 for a scan of single mutants.
    0 is the limit β → 0⁺, least squares with the least penalty.
    `progress` prints to stderr, or is called with each message.
    """
    codes = require_embedding(embedding).space.encode(sequences)
    if not len(codes):
        raise InvalidInputError("sequences is empty; give at least one measured sequence.")
    values, w = checked_values(y, len(codes)), row_weights(weights, len(codes))
    Y = np.array(values.reshape(len(codes), -1).T, np.float64, order="C")
    projection = projection_of(gauge, embedding)
    report = progress if callable(progress) else _every_second() if progress else None

    rows = measured_rows(embedding, codes)
    del codes
    problem, by_order = Problem(rows, w), metric is None and rows.orders is not None
    penalty = (
        default_penalty(rows.m, rows.orders) if metric is None else metric_penalty(rows.m, metric)
    )
    held_out, choice = None, ""
    if isinstance(beta, str) and beta == "cv":
        penalty, held_out = cross_validate(
            problem, Y, penalty, whole_number(seed, "seed", 0), report
        )
        choice = ", chosen by cross-validation"
        if held_out is None:
            choice = ", since too few sequences share their effects for cross-validation"
    else:
        penalty = penalty.at(given_strengths(beta, penalty, by_order))

    solver = Solver(problem, penalty, report)
    thetas = [solver.solve(column) for column in Y]
    errors = np.array(
        [np.sum(w * (f - rows.times(t)) ** 2) for f, t in zip(Y, thetas, strict=True)]
    )
    totals = total_squares(Y, w)
    r_squared, shape = 1 - errors / np.where(totals, totals, np.inf), values.shape[1:]
    strengths: float | FloatArray = float(penalty.strengths[-1])
    if by_order and (held_out is not None or isinstance(beta, Mapping) or np.ndim(beta)):
        strengths = np.r_[0, penalty.strengths[1:]]
    return Fit(
        adopt(embedding, np.column_stack(thetas).reshape(-1, *shape), None),
        gauge,
        strengths,
        as_value(r_squared.reshape(shape)),  # type: ignore[arg-type]
        None if held_out is None else as_value(held_out.reshape(shape)),  # type: ignore[arg-type]
        choice,
        errors.reshape(shape),
        Posterior(problem, penalty),
        projection,
    )


def _every_second() -> Callable[[str], None]:
    last = time.monotonic()

    def report(message: str) -> None:
        nonlocal last
        if time.monotonic() - last > 1:
            print(message, file=sys.stderr)
            last = time.monotonic()

    return report
