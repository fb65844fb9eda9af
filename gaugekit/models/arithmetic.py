"""Writing two models' parameters on one embedding, so that they add."""

from __future__ import annotations

import numpy as np

from gaugekit._utils.matrices import times
from gaugekit._utils.types import FloatArray
from gaugekit.core.abilities import find_layout
from gaugekit.core.embedding import Embedding
from gaugekit.embeddings.combined import concatenate
from gaugekit.embeddings.lift import find_lift
from gaugekit.embeddings.names import feature_names
from gaugekit.embeddings.patterns.faces import places_in
from gaugekit.embeddings.patterns.tables import TableLayout
from gaugekit.errors import IncompatibleEmbeddingError
from gaugekit.sequences.hierarchy import Hierarchy


def require_one_space(one: Embedding, other: Embedding) -> None:
    if one.space != other.space:
        raise IncompatibleEmbeddingError(
            f"The models are on {one.space} and on {other.space}, which differ in their alphabets "
            "or positions; make both on one space."
        )


def same_features(one: Embedding, other: Embedding) -> bool:
    """Return whether two embeddings are known to give each parameter the same meaning."""
    if one is other or one.n_features != other.n_features:
        return one is other
    if (layout := find_layout(one)) and (second := find_layout(other)):
        return type(layout) is type(second) and layout.hierarchy == second.hierarchy
    # No sample would do: features may differ on rare sequences alone.
    lift, its = find_lift(one), find_lift(other)
    if lift is None or its is None or feature_names(one) != feature_names(other):
        return False
    patterns = same_features(lift.layout.embedding(), its.layout.embedding())
    return patterns and not (lift.T - its.T).count_nonzero()


def added(
    one: Embedding, theta: FloatArray, other: Embedding, second: FloatArray
) -> tuple[Embedding, FloatArray]:
    """Return an embedding and parameters for the sum of two functions. Batches broadcast."""
    require_one_space(one, other)
    if theta.ndim == second.ndim and theta.shape[1:] != second.shape[1:]:
        raise IncompatibleEmbeddingError(
            f"The batches have {theta.shape[1]} and {second.shape[1]} models; give as many in each."
        )
    batch = theta.shape[1:] or second.shape[1:]
    thetas = [np.broadcast_to(x.T, (*batch, len(x))).T for x in (theta, second)]
    if same_features(one, other):
        return one, np.ascontiguousarray(thetas[0] + thetas[1])
    lifts = [lift for lift in map(find_lift, (one, other)) if lift is not None]
    if len(lifts) < 2:
        return concatenate(one, other), np.concatenate(thetas)
    layout = max((lift.layout for lift in lifts), key=lambda own: own.size)
    if (union := Hierarchy.union(*(lift.layout.hierarchy for lift in lifts))) != layout.hierarchy:
        layout = TableLayout(union)
    total = np.zeros((layout.size, *batch))
    for lift, own in zip(lifts, thetas, strict=True):
        total[places_in(layout, lift.layout)] += times(lift.T, own)
    return layout.embedding(), total
