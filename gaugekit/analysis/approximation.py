"""Low-order models of a region: of another model, or of a black box."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Generic, cast

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._utils.checks import real_array, whole_number
from gaugekit._utils.types import FloatArray, IntArray, Value
from gaugekit.analysis.subject import Over, Subject, resolve
from gaugekit.analysis.variance import variance_components
from gaugekit.core import averages
from gaugekit.core.layout import Layout
from gaugekit.core.protocols import JointDistribution
from gaugekit.embeddings.patterns.embedding import OneHotEmbedding
from gaugekit.embeddings.patterns.tables import TableLayout, among_varied
from gaugekit.errors import Argument, ConvergenceError, InvalidInputError
from gaugekit.fitting.fit import fit
from gaugekit.fitting.result import Fit
from gaugekit.gauges.averaging import AveragingGauge
from gaugekit.linalg.conjugate import Diagonal, conjugate_gradients
from gaugekit.models.model import Model, adopt, as_value
from gaugekit.sequences.distribution import Distribution, DistributionLike
from gaugekit.sequences.space import SequenceSpace

_BUDGET = 200_000  # sequences that a black box scores by default


@dataclass(frozen=True, eq=False)
class Approximation(Generic[Value]):
    """The model of some order that is nearest to a function over a region."""

    model: Model[Value]
    """The model, in the region's hierarchical gauge."""
    variance: Value
    """The function's variance over the region."""
    unexplained: Value
    """The part of that variance that the model misses."""
    fit: Fit[Value] | None = None
    """The fit to a sample of the region, or None if the model is exact."""

    @property
    def r_squared(self) -> Value:
        """The share of the variance that the model explains; 1 if there is none."""
        variance = np.where(self.variance, self.variance, np.inf)
        return cast(Value, as_value(1 - self.unexplained / variance))

    def standard_errors(self) -> FloatArray:
        """Return the parameters' errors from sampling, which are 0 if the model is exact."""
        return np.zeros_like(self.model.theta) if self.fit is None else self.fit.standard_errors()


def additive_approximation(model: Subject[Value], p: Over = None) -> Approximation[Value]:
    """Return the additive model nearest to `model` under `p`, with its R² there.

    Parameters
    ----------
    model
        A `Model` or a `Fit`.
    p
        What to average over, as in `variance_components`.

    Returns
    -------
    Approximation
    """
    model, layout, p = resolve(model, p, "additive_approximation")
    shares, gauge = variance_components(model, p).by_order, AveragingGauge(p)
    total, missed = shares.sum(axis=0), shares[2:].sum(axis=0)
    if averages.independent_sites(p, layout.space) is not None:
        low = model.fix(gauge).truncate(1)
    else:  # its orders correlate, so truncating would not be best
        low, explained = _regressed(model, layout, p)
        low, missed = low.fix(gauge), np.maximum(total - explained, 0)
    return Approximation(low, cast(Value, as_value(total)), cast(Value, as_value(missed)))


def _regressed(
    model: Model[Value], layout: Layout, p: JointDistribution
) -> tuple[Model[Value], FloatArray]:
    """Return the least-squares additive model of f, and its variance."""
    additive = TableLayout(layout.hierarchy.truncate(1))
    theta = model.theta.reshape(layout.size, -1)
    theta, mean = theta.astype(np.float64), averages.frequencies(p, layout) @ theta
    theta[0] -= mean
    shared = np.concatenate(
        [layout.index(*layout.patterns(k)) for k in range(len(additive.levels))]
    )
    targets, means = averages.moments(p, layout, theta)[shared], averages.frequencies(p, additive)

    def covariances(x: FloatArray) -> FloatArray:
        return averages.moments(p, additive, x[:, None])[:, 0] - means * (means @ x)

    scaled = Diagonal(np.divide(1, means, np.zeros_like(means), where=means > 0))
    best = np.zeros_like(targets.T, order="C")
    for x, b, size in zip(best, targets.T, np.abs(model.theta).max(axis=0).flat, strict=True):
        # Where f has no additive part, b is rounding error, and no step should follow that.
        goal = max(1e-20 * np.sum(scaled.weights * b**2), 1e-26 * float(size) ** 2)
        steps = conjugate_gradients(covariances, np.zeros(len(x)), scaled, x, b.copy())
        if all(rho > goal for rho in islice(steps, 10 * len(x))):
            raise ConvergenceError("The sites are so dependent that no additive model was found.")
    explained = np.sum(best.T * targets, axis=0).reshape(model.theta.shape[1:])
    best[:, 0] += mean - best @ means
    low = best.T.reshape(-1, *model.theta.shape[1:]).copy()
    return adopt(additive.embedding(), low, None, model.phenotypes), explained


def approximate(
    function: Callable[[list[str]], ArrayLike],
    space: SequenceSpace,
    p: DistributionLike | None = None,
    *,
    order: int = 2,
    n: int | None = None,
    batch_size: int = 4096,
    seed: int = 0,
) -> Approximation:
    """Return the low-order model that is nearest to a black box.

    Parameters
    ----------
    function
        Returns a number for each of up to `batch_size` strings.
    space
        The sequences.
    p
        The probabilities at each site. Uniform by default.
    order
        The most sites that an orbit may have.
    n
        A region of at most so many sequences is enumerated, and the model is exact. A larger one is
        sampled so many times. By default 200,000, or 5 per free parameter if that is more.
    batch_size
        The most strings in one call.
    seed
        Of the sample.

    Returns
    -------
    Approximation
        Its model's space has only the characters that `p` allows, since no other sequence is
        scored.
    """
    whole = space.distribution(p)
    allowed = [np.array(a, object)[row > 0] for a, row in zip(space.alphabets, whole, strict=True)]
    region = SequenceSpace.per_site(allowed, space.positions)
    p, embedding = region.distribution([row[row > 0] for row in whole]), among_varied(region, order)
    rank = embedding.layout.rank
    n = max(_BUDGET, 5 * rank) if n is None else whole_number(n, "n", 1)
    if region.n_sequences <= n:
        codes = region.enumerate()
        return _exact(embedding, p, codes, _scores(function, region, codes, batch_size))
    if n <= rank:
        raise InvalidInputError(
            Argument("n"),
            f" is {n:,}, but the model has {rank:,} free parameters; give several times as many, "
            "or a lower order.",
        )
    codes = region.sample(n, p, seed)
    f = _scores(function, region, codes, batch_size)
    fitted = fit(embedding, codes, f, gauge=AveragingGauge(p), beta=0)
    return Approximation(fitted.model, float(f.var(ddof=1)), fitted.noise**2, fitted)


def _exact(
    embedding: OneHotEmbedding, p: Distribution, codes: IntArray, f: FloatArray
) -> Approximation:
    """Each table is that of the conditional means, less its means along each axis."""
    weights = np.ones(len(codes))
    for row, column in zip(p, codes.T, strict=True):
        weights *= row[column]
    mean, layout = weights @ f, embedding.layout
    theta = layout.add_means(
        embedding.counts(codes, weights * (f - mean)) / layout.product(p.table), p.table, -1
    )
    theta[0] = mean
    model: Model = adopt(embedding, theta, AveragingGauge(p))
    missed = weights @ (f - model.predict(codes)) ** 2
    return Approximation(model, float(weights @ (f - mean) ** 2), float(missed))


def _scores(
    function: Callable[[list[str]], ArrayLike], space: SequenceSpace, codes: IntArray, size: int
) -> FloatArray:
    scores = np.empty(len(codes))
    for start in range(0, len(codes), whole_number(size, "batch_size", 1)):
        batch = space.decode(codes[start : start + size])
        values = real_array(function(batch.copy()), "The result of function")
        if values.shape not in ((len(batch),), (len(batch), 1)):
            raise InvalidInputError(
                Argument("function"),
                f" returned shape {values.shape} for {len(batch)} sequences; return one "
                "number for each.",
            )
        if not np.isfinite(values).all():
            i = int(np.isfinite(values).argmin())
            raise InvalidInputError(
                Argument("function"),
                f" returned {values.flat[i]} for {batch[i]!r}; return a finite number, or "
                "leave that sequence out of the region.",
            )
        scores[start : start + size] = values.ravel()
    return scores
