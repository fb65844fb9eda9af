"""Penalized least squares in any gauge."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, TypeAlias, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._utils.checks import whole_number
from gaugekit._utils.deferred import pd
from gaugekit._utils.types import FloatArray, Map, MatrixLike, Operator, Report, Sequences
from gaugekit.core.abilities import feature_orders
from gaugekit.core.embedding import Embedding, require_embedding
from gaugekit.core.links import Links
from gaugekit.core.projection import Gauge, projection_of
from gaugekit.errors import InvalidInputError
from gaugekit.fitting.assay import Assay, LinkLike, LossName
from gaugekit.fitting.data import Data, checked_data
from gaugekit.fitting.nonlinear.fit import fit_nonlinear
from gaugekit.fitting.penalty import default_penalty, metric_penalty
from gaugekit.fitting.result import Fit
from gaugekit.fitting.solvers.direct import Direct
from gaugekit.fitting.solvers.minimizer import Minimizer
from gaugekit.fitting.solvers.solver import Solver
from gaugekit.fitting.strengths.choice import Choice, choose
from gaugekit.models.model import adopt, checked_phenotypes

Beta: TypeAlias = ArrayLike | Mapping[int, float] | Literal["auto", "cv"]


class FitOptions(TypedDict, total=False):
    """The keyword arguments of `fit`, but for `loss`."""

    gauge: Gauge | None
    link: LinkLike
    beta: Beta
    metric: MatrixLike | Operator | None
    weights: ArrayLike | None
    errors: ArrayLike | None
    hold: Mapping[str, ArrayLike] | None
    solver: Solver | None
    seed: int
    progress: bool | Callable[[str], None]


# An array whose shape is not known matches the first, and so is taken for one phenotype.
@overload
def fit(
    embedding: Embedding,
    sequences: Sequences,
    y: np.ndarray[tuple[int], np.dtype[np.number]],
    *,
    loss: LossName = ...,
    **options: Unpack[FitOptions],
) -> Fit[float]: ...


@overload
def fit(  # type: ignore[overload-overlap]
    embedding: Embedding,
    sequences: Sequences,
    y: pd.DataFrame | Sequence[Sequence[float]] | np.ndarray[tuple[int, int], np.dtype[np.number]],
    *,
    loss: Literal["squared", "binomial"] = ...,
    **options: Unpack[FitOptions],
) -> Fit[FloatArray]: ...


@overload
def fit(
    embedding: Embedding,
    sequences: Sequences,
    y: ArrayLike,
    *,
    loss: LossName = ...,
    **options: Unpack[FitOptions],
) -> Fit[float]: ...


def fit(
    embedding: Embedding,
    sequences: Sequences,
    y: ArrayLike,
    *,
    gauge: Gauge | None = None,
    link: LinkLike = None,
    loss: LossName = "squared",
    beta: Beta = "auto",
    metric: MatrixLike | Operator | None = None,
    weights: ArrayLike | None = None,
    errors: ArrayLike | None = None,
    hold: Mapping[str, ArrayLike] | None = None,
    solver: Solver | None = None,
    seed: int = 0,
    progress: bool | Callable[[str], None] = False,
) -> Fit[float] | Fit[FloatArray]:
    """Minimize ½ Σ w (y − Xθ)² or another loss, plus (β/2) θᵀΛθ, and fix the result's gauge.

    Parameters
    ----------
    embedding
        The features.
    sequences
        Strings, lists of tokens, or an (n, L) array of indices into the alphabets.
    y
        (n,), or (n, k) for k phenotypes, which makes the model a batch. A DataFrame's columns keep
        their names.
    gauge
        A gauge object, such as ``ZeroSum()``. With none, only the predictions mean anything, and
        the freedoms are never looked for.
    link
        The curve g in y ≈ g(Xθ): "sigmoid", with fitted bounds; "monotone", any rising one; or a
        `Link` of your own. The model is then the latent trait.
    loss
        "binomial" takes y as 0 or 1, or as shares with their trials as `weights`. "bins" takes
        (n, B) reads in sorted bins. Each has a link of its own.
    beta
        "auto" is the likeliest strength of each order. That is 0 where nothing tells effects from
        noise, so that the effects are kept. It may also be "cv" for five-fold cross-validation, a
        number, or a number per order from 1 up. 0 is the limit β → 0⁺.
    metric
        Λ. By default it is 1 for every feature except those of order 0, so the gauge never changes
        the predictions. With ``gauge.projection(embedding).metric()``, the minimizer itself lies in
        the gauge.
    weights
        Inverse variances, up to a factor.
    errors
        Known standard errors in y's units, and a floor on the noise.
    hold
        ``{sequence: value}`` that the model passes through exactly, such as a wild type that is 0
        by definition and has no row.
    solver
        How the linear systems are solved. The default suits any size.
    seed
        Fixes the folds and the random probes.
    progress
        True prints to stderr. A function is called with each message.

    Returns
    -------
    Fit

    Examples
    --------
    >>> embedding = additive(gk.SequenceSpace("AC", 2))
    >>> result = gk.fit(embedding, ["AA", "CA", "AC"], [1, 3, 2], gauge=WildType("AA"), beta=0)
    >>> round(result.model.coefficient({0: "C"}), 6)
    2.0
    """
    data = checked_data(
        require_embedding(embedding),
        sequences,
        y,
        weights,
        errors,
        hold,
        solver or Solver(),
        Assay(link, loss),
    )
    labels = list(getattr(y, "columns", []))
    named = any(isinstance(label, str) for label in labels)
    names = checked_phenotypes(labels if named and data.shape else None, data.shape)
    fix: Map = np.copy if gauge is None else projection_of(gauge, embedding).fix
    rows, orders, report = data.rows, feature_orders(embedding), reporter(progress)
    penalty = default_penalty(rows.m, orders) if metric is None else metric_penalty(rows.m, metric)
    by_order = metric is None and orders is not None
    links: Links = None
    seed = whole_number(seed, "seed", 0)
    if data.assay.is_linear:
        choices = choose(data, beta, penalty, by_order, seed, report)
        thetas = _minimizers(data, choices, report)
    else:
        each = range(len(data.Y))
        linked = [fit_nonlinear(data, j, beta, penalty, by_order, seed, report) for j in each]
        choices, thetas = list(linked), [own.state.theta for own in linked]
        links = tuple(own.link for own in linked) if data.shape else linked[0].link
    theta = np.column_stack(thetas).reshape(-1, *data.shape)
    return Fit(adopt(embedding, theta, None, names, links), gauge, data, choices, fix)


def _minimizers(data: Data, choices: list[Choice], report: Report) -> list[FloatArray]:
    thetas, minimizer, held = [], None, data.noise.held
    for y, choice in zip(data.Y, choices, strict=True):
        wanted = choice.problem, choice.penalty
        if minimizer is None or (minimizer.problem, minimizer.penalty) != wanted:
            minimizer = Minimizer(*wanted, data.solver, report)
        theta = _constant(choice, y)
        thetas.append(minimizer.solve(y) if theta is None else theta)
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


def reporter(progress: bool | Callable[[str], None]) -> Report:
    """Return the function that takes messages. For True it prints at most one a second."""
    if callable(progress) or not progress:
        return progress or None
    last = time.monotonic()

    def report(message: str) -> None:
        nonlocal last
        if time.monotonic() - last > 1:
            print(message, file=sys.stderr)
            last = time.monotonic()

    return report
