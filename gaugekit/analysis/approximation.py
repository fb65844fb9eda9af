"""Low-order models of a region: of another model, or of a black box."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Generic, cast

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._checks import real_array, whole_number
from gaugekit._types import FloatArray, IntArray, Value
from gaugekit.analysis.averaging import Averaging, Over, Subject, resolve
from gaugekit.analysis.variance import variance_components
from gaugekit.distribution import Distribution, DistributionLike
from gaugekit.errors import InvalidInputError
from gaugekit.fitting.fit import fit
from gaugekit.fitting.result import Fit
from gaugekit.hierarchy import Hierarchy
from gaugekit.library import Library
from gaugekit.model import Model, adopt, as_value
from gaugekit.onehot.embedding import OneHotEmbedding
from gaugekit.onehot.tables import TableLayout
from gaugekit.space import SequenceSpace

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

    `p` has the default of `variance_components`.
    """
    model, p = resolve(model, p, "additive_approximation")
    if isinstance(p, Library):  # its orders correlate, so truncating would not be best
        f, additive = model.predict(p.codes), model.truncate(1).embedding
        best = fit(additive, p.codes, f, gauge=Averaging(p), beta=0, weights=p.weights).model
        low = cast("Model[Value]", best)
        total = p.weights @ (f - p.weights @ f) ** 2
        missed = p.weights @ (f - low.predict(p.codes)) ** 2
    else:
        shares, low = variance_components(model, p).by_order, model.fix(Averaging(p)).truncate(1)
        total, missed = shares.sum(axis=0), shares[2:].sum(axis=0)
    return Approximation(low, cast(Value, as_value(total)), cast(Value, as_value(missed)))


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
    """Return the model of up to `order` that is nearest to a black box under `p`.

    `function` returns a number for each of up to `batch_size` strings. A region of at most `n`
    sequences is enumerated, and the model is exact; otherwise it is fitted to `n` drawn from `p`.
    `n` is 200,000 by default, or 5 per free parameter if that is more. The model's space has only
    the characters that `p` allows, since no other sequence is scored.
    """
    whole = space.distribution(p)
    allowed = [np.array(a, object)[row > 0] for a, row in zip(space.alphabets, whole, strict=True)]
    region = SequenceSpace.per_site(allowed, space.positions)
    p, varied = region.distribution([row[row > 0] for row in whole]), region.sizes > 1
    hierarchy = (
        Hierarchy.up_to_order(region, order) if varied.all() else _on_sites(region, varied, order)
    )
    embedding = OneHotEmbedding(TableLayout(hierarchy), f"{order}-order")
    rank = embedding.layout.rank
    n = max(_BUDGET, 5 * rank) if n is None else whole_number(n, "n", 1)
    if region.n_sequences <= n:
        codes = region.enumerate()
        return _exact(embedding, p, codes, _scores(function, region, codes, batch_size))
    if n <= rank:
        raise InvalidInputError(
            f"n is {n:,}, but the model has {rank:,} free parameters; give several times as many, "
            "or a lower order."
        )
    codes = region.sample(n, p, seed)
    f = _scores(function, region, codes, batch_size)
    fitted = fit(embedding, codes, f, gauge=Averaging(p), beta=0)
    return Approximation(fitted.model, float(f.var(ddof=1)), fitted.noise**2, fitted)


def _on_sites(space: SequenceSpace, varied: np.typing.NDArray[np.bool_], order: int) -> Hierarchy:
    """A site with one character has no effects, and would only multiply the orbits."""
    positions = [space.positions[site] for site in np.flatnonzero(varied)]
    order = min(whole_number(order, "order", 0), len(positions))
    if order:
        Hierarchy.up_to_order(SequenceSpace("A", positions=positions), order)  # within the limit?
    return Hierarchy.generated_by(space, combinations(positions, order))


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
    model: Model = adopt(embedding, theta, Averaging(p))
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
                f"function returned shape {values.shape} for {len(batch)} sequences; return one "
                "number for each."
            )
        for i in np.flatnonzero(~np.isfinite(values))[:1]:
            raise InvalidInputError(
                f"function returned {values.flat[i]} for {batch[i]!r}; return a finite number, or "
                "leave that sequence out of the region."
            )
        scores[start : start + size] = values.ravel()
    return scores
