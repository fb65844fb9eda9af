"""Averages of any features: through their lift, or else over a library's own rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from gaugekit._utils.matrices import times
from gaugekit._utils.types import FloatArray
from gaugekit.core import abilities, averages
from gaugekit.core.embedding import Embedding
from gaugekit.core.protocols import JointDistribution
from gaugekit.embeddings.groups import pattern_part
from gaugekit.embeddings.lift import Lift, find_lift, lift_of
from gaugekit.errors import InvalidInputError


def _lifts(
    embedding: Embedding, p: JointDistribution, needed_by: str
) -> Iterator[tuple[float, Lift, JointDistribution]]:
    """Yield for each length its probability, its lift and its distribution."""
    space = embedding.space
    if not space.ragged or averages.independent_sites(p, space) is None:
        yield 1, lift_of(embedding, needed_by), p
        return
    each = zip(abilities.each_length(embedding), averages.by_length(p, space), strict=True)
    for own, (share, table) in each:
        yield share, lift_of(own, needed_by), own.space.distribution(table)


def mean_given(
    embedding: Embedding, theta: FloatArray, p: JointDistribution, pattern: Mapping[int, int]
) -> FloatArray:
    """Return the mean of f over the sequences that match ``{site: character index}``."""
    if averages.support(p) is not None:
        codes, weights = averages.support(averages.given(p, embedding.space, pattern)) or ((), ())
        return np.array(
            np.einsum("n,n...->...", weights, abilities.predict(embedding, theta, codes))
        )
    shares, means = [], []
    for share, (layout, T), own in _lifts(embedding, p, "conditional_mean"):
        if max(pattern, default=0) < layout.space.length:
            matching = averages.given(own, layout.space, pattern)
            shares.append(share)
            means.append(averages.mean(matching, layout, times(T, theta)))
    if not any(shares):
        raise InvalidInputError(
            f"No sequence of {p!r} is long enough for the pattern; give another p."
        )
    return np.array(np.average(means, axis=0, weights=shares), theta.dtype)


def covariances(embedding: Embedding, theta: FloatArray, p: JointDistribution) -> FloatArray:
    """Return cov(x, f) for each feature x and each column of θ, which is (M, k)."""
    listed = averages.support(p)
    if listed is not None and not (pattern_part(embedding) and find_lift(embedding)):
        codes, weights = listed
        f = abilities.predict(embedding, theta, codes)
        weighted, sums, done = weights[:, None] * (f - weights @ f), np.zeros(theta.shape), 0
        for X in abilities.design_chunks(embedding, codes):
            sums += times(X.T, weighted[done : (done := done + X.shape[0])])
        return sums
    mean, sums = mean_given(embedding, theta, p, {}), np.zeros(theta.shape)
    for share, (layout, T), own in _lifts(embedding, p, "variance_components"):
        centred = np.ascontiguousarray(times(T, theta))
        centred[0] -= mean
        sums += share * times(T.T, averages.moments(own, layout, centred))
    return sums
