"""What every gauge must do."""

from __future__ import annotations

import pickle
from collections.abc import Callable

import numpy as np

from gaugekit._utils.matrices import times
from gaugekit._utils.types import FloatArray
from gaugekit.core.abilities import checked_design, find_layout, rounding
from gaugekit.core.embedding import Embedding
from gaugekit.core.layout import hierarchical_q
from gaugekit.core.projection import Gauge, projection_of
from gaugekit.embeddings.freedom import freedom_space
from gaugekit.gauges.explicit import to_matrix
from gaugekit.linalg.rounding import SINGLE, rounding_of
from gaugekit.storage.comparison import gauge_difference
from gaugekit.testing.recipes import remade
from gaugekit.testing.report import TOLERANCE, ContractError, require, require_equal, run_all

_DENSE = 400  # features up to which a metric's eigenvalues are found


def _units(embedding: Embedding) -> FloatArray:
    """The features' sizes. Probes and errors are in these units, so that no feature is drowned."""
    if find_layout(embedding) is not None:
        return np.ones(embedding.n_features)
    return freedom_space(embedding).null_space.units


def _probe(embedding: Embedding, seed: int = 0) -> FloatArray:
    return np.random.default_rng(seed).standard_normal(embedding.n_features) / _units(embedding)


def _freedom(embedding: Embedding) -> FloatArray:
    """A random vector in G."""
    free: FloatArray
    if (layout := find_layout(embedding)) is not None:  # its basis is many times the size of θ
        uniform = hierarchical_q(embedding.space.distribution().table)
        free = _probe(embedding, 1) - layout.swept(_probe(embedding, 1), uniform)
    else:
        E = freedom_space(embedding).basis
        free = times(E, np.random.default_rng(1).standard_normal(int(E.shape[1])))
    return free / (np.abs(free * _units(embedding)).max() or 1)


def _same(claim: str, embedding: Embedding, actual: FloatArray, expected: FloatArray) -> None:
    require(np.shape(actual) == expected.shape, claim, f"the shape is {np.shape(actual)}")
    units = _units(embedding)
    size = max(1, np.abs(expected.T * units).max())
    require_equal(claim, actual.T * units, expected.T * units, size)


def input_left_alone(gauge: Gauge, embedding: Embedding) -> None:
    """`fix` and the operators do not write to θ, and `fix` returns an array of its own."""
    projection, theta = gauge.projection(embedding), _probe(embedding)
    for operator in (projection.P, projection.P.T, projection.metric()):
        operator @ theta
    fixed = projection.fix(theta)
    require_equal("Leaving the input alone", theta, _probe(embedding), tolerance=0)
    require(not np.may_share_memory(fixed, theta), "Leaving the input alone", "fix returned it")
    theta.flags.writeable = False
    _same("Fixing a read-only input", embedding, projection.fix(theta), fixed)


def idempotent(gauge: Gauge, embedding: Embedding) -> None:
    """Fixing twice is fixing once."""
    projection = gauge.projection(embedding)
    fixed = projection.fix(_probe(embedding))
    _same("P² = P", embedding, projection.fix(fixed.copy()), fixed)


def keeps_predictions(gauge: Gauge, embedding: Embedding) -> None:
    """Fixing changes no prediction."""
    X, theta = checked_design(embedding, embedding.space.sample(64, rng=0)), _probe(embedding)
    fixed = gauge.projection(embedding).fix(theta.copy())
    size = float(times(abs(X), np.abs(theta)).max())
    tolerance = 1e-5 if SINGLE in (rounding(embedding), rounding_of(X)) else TOLERANCE
    require_equal("XP = X", times(X, fixed), times(X, theta), size, tolerance)


def removes_freedoms(gauge: Gauge, embedding: Embedding) -> None:
    """Parameters that predict the same are fixed to the same."""
    fixed = gauge.projection(embedding).fix(_freedom(embedding))
    _same("PE = 0", embedding, fixed, np.zeros(embedding.n_features))


def operators_agree(gauge: Gauge, embedding: Embedding) -> None:
    """P is linear and is `fix`, Q is the rest, and `contains` knows the gauge."""
    projection, theta, other = gauge.projection(embedding), _probe(embedding), _probe(embedding, 2)
    fixed, free = projection.fix(theta.copy()), _freedom(embedding)
    combined = projection.fix(2 * theta - other)
    _same("Linearity", embedding, combined, 2 * fixed - projection.fix(other))
    _same("Pθ = fix(θ)", embedding, projection.P @ theta.copy(), fixed)
    _same("Q = I − P", embedding, projection.Q @ theta.copy(), theta - fixed)
    require(projection.contains(fixed), "contains", "it refuses a fixed θ")
    require(not (free.any() and projection.contains(free)), "contains", "it accepts a freedom")


def transpose(gauge: Gauge, embedding: Embedding) -> None:
    """yᵀ(Px) = (Pᵀy)ᵀx."""
    P, x = gauge.projection(embedding).P, _probe(embedding)
    y = _probe(embedding, 2) * _units(embedding) ** 2
    left, right = y * (P @ x.copy()), (P.T @ y.copy()) * x
    size = float(np.linalg.norm(left) + np.linalg.norm(right))
    require_equal("The transpose, yᵀ(Px) = (Pᵀy)ᵀx,", right.sum(), left.sum(), size)


def metric_orthogonalizes(gauge: Gauge, embedding: Embedding) -> None:
    """Λ is symmetric and positive definite, and the gauge is Λ-orthogonal to the freedoms."""
    projection = gauge.projection(embedding)
    metric, x, y = projection.metric(), _probe(embedding), _probe(embedding, 2)
    fixed, free = projection.fix(x.copy()), _freedom(embedding)

    def product(a: FloatArray, b: FloatArray) -> float:
        return float(a @ (metric @ b.copy()))

    least = min(product(v, v) / (v @ v) for v in (x, fixed, free) if v.any())
    if least > 0 and embedding.n_features <= _DENSE:
        dense = to_matrix(metric)
        sizes = np.sqrt(np.abs(dense.diagonal()).clip(1e-300))
        least = np.linalg.eigvalsh((dense + dense.T) / np.outer(sizes, sizes)).min() + 1e-13
    require(least > 0, "A positive definite metric", f"some θᵀΛθ/θᵀθ is {least:.2g}")
    size = np.sqrt(product(x, x)) * np.sqrt(product(y, y))
    require_equal("A symmetric metric", product(x, y), product(y, x), size, 1e-9)
    size = np.sqrt(product(fixed, fixed)) * np.sqrt(product(free, free))
    require_equal("A metric that orthogonalizes, EᵀΛP = 0,", product(free, fixed), 0, size)


def batches_equal_columns(gauge: Gauge, embedding: Embedding) -> None:
    """A batch gives what its columns give one by one."""
    projection, claim = gauge.projection(embedding), "A batch being equal to its columns"
    batch = np.column_stack([_probe(embedding, seed) for seed in range(3)])
    for operator in (projection.P, projection.P.T, projection.metric()):
        columns = np.column_stack([operator @ column.copy() for column in batch.T])
        try:
            together = operator @ batch.copy()
        except ValueError as error:
            raise ContractError(f"{claim} fails: {error}") from error
        require_equal(claim, together, columns)


def pickles(gauge: Gauge, embedding: Embedding) -> None:
    """The gauge can be sent to another process."""
    try:
        copy = pickle.loads(pickle.dumps(gauge))
    except Exception as error:
        raise ContractError(f"Pickling fails: {error}") from error
    fixed, again = (g.projection(embedding).fix(_probe(embedding)) for g in (gauge, copy))
    _same("Pickling", embedding, again, fixed)


def recipe_makes_it(gauge: Gauge, embedding: Embedding) -> None:
    """What `recipe` makes is the same gauge."""
    if (made := remade(gauge, embedding.space)) is not None:
        fault = gauge_difference(gauge, made, embedding)
        require(fault is None, "recipe making the same gauge", f"it {fault}")


GAUGE_CHECKS: tuple[Callable[[Gauge, Embedding], None], ...] = (
    idempotent,
    keeps_predictions,
    removes_freedoms,
    input_left_alone,
    operators_agree,
    transpose,
    batches_equal_columns,
    metric_orthogonalizes,
    pickles,
    recipe_makes_it,
)
"""One function of (gauge, embedding) for each property."""


def check_gauge(gauge: Gauge, embedding: Embedding) -> None:
    """Raise `ContractError`, naming each property that `gauge` breaks and by how much.

    Parameters
    ----------
    gauge
        A gauge object, such as ``ZeroSum()``.
    embedding
        The features.
    """
    projection_of(gauge, embedding)
    run_all(GAUGE_CHECKS, gauge, embedding)
