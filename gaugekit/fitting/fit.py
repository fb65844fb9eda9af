"""Ridge regression for models of a few thousand parameters."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve
from scipy.sparse import csr_array, diags_array

from gaugekit._checks import measurements, non_negative, require_memory, row_weights
from gaugekit._matrices import times
from gaugekit._types import Sequences
from gaugekit.design import feature_orders, stacked_design
from gaugekit.linalg.gram import lower_gram
from gaugekit.linalg.nullspace import null_space
from gaugekit.model import Model, require_gauge
from gaugekit.protocols import Embedding, Gauge


@dataclass(frozen=True)
class Fit:
    """A fitted model."""

    model: Model
    beta: float
    r_squared: float


def fit(
    embedding: Embedding,
    sequences: Sequences,
    y: ArrayLike,
    *,
    gauge: Gauge,
    beta: float,
    weights: ArrayLike | None = None,
) -> Fit:
    """Minimize ½ Σ w (y − Xθ)² + (β/2) Σ θ², leaving the constant unpenalized, and fix `gauge`."""
    codes, m = embedding.space.encode(sequences), embedding.n_features
    y, w = measurements(y, len(codes)), row_weights(weights, len(codes))
    beta, gauge = non_negative(beta, "beta"), require_gauge(gauge)
    require_memory(24 * m * m, f"A fit of {m:,} parameters", "use a smaller model")
    orders = feature_orders(embedding)
    penalized = np.ones(m) if orders is None else (orders > 0) * 1.0
    X = stacked_design(embedding, codes)
    gram = lower_gram(csr_array(diags_array(np.sqrt(w)) @ X).sorted_indices())
    if beta:
        gram[np.diag_indices(m)] += beta * penalized
    else:  # the limit is the least-squares fit with the least penalty
        C = null_space(X[w > 0]).basis.T.toarray() * penalized
        gram += C.T @ C * w.mean()
    theta = solve(gram, times(X.T, (y.T * w).T), lower=True, assume_a="pos")
    error = w @ (y - X @ theta) ** 2 / (w @ (y - np.average(y, 0, w)) ** 2)
    return Fit(Model(embedding, theta).fix(gauge), beta, float(1 - np.mean(error)))
