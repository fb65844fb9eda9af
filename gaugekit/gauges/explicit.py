"""A gauge's operators as explicit matrices, and the questions that those answer."""

from __future__ import annotations

from typing import Final

import numpy as np
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from gaugekit._utils.checks import require_memory
from gaugekit._utils.matrices import as_rows, sparse_matrix
from gaugekit._utils.types import Columns, FloatArray, MatrixLike, Operator
from gaugekit.core.abilities import full_design
from gaugekit.core.embedding import Embedding
from gaugekit.core.projection import Projection
from gaugekit.embeddings.freedom import freedom_space
from gaugekit.errors import Argument, InvalidInputError, TooLargeError
from gaugekit.linalg.nullspace import complement
from gaugekit.linalg.selection import pinnable

# Rows of a dense square matrix. Threaded OpenBLAS can crash on larger ones.
MAX_DENSE: Final = 15_000
_BLOCK = 2**22  # entries that an operator is applied to at a time


def to_matrix(operator: Operator) -> FloatArray:
    """Return an operator, such as P or Λ, as a dense matrix of up to 15,000 rows.

    Parameters
    ----------
    operator
        A `LinearOperator`.

    Returns
    -------
    ndarray
    """
    n, m = operator.shape
    _require_dense(max(n, m), "operator", "apply it with @ instead")
    matrix, step = np.empty((n, m)), max(1, _BLOCK // m)
    for start in range(0, m, step):
        matrix[:, start : start + step] = operator @ np.eye(m, min(step, m - start), -start)
    return matrix


def gauge_basis(projection: Projection) -> Columns:
    """Return F, a sparse M × (M − γ) basis of the gauge.

    Parameters
    ----------
    projection
        As from ``gauge.projection(embedding)``.

    Returns
    -------
    csc_array
    """
    if (F := projection.known_basis()) is not None:
        return F
    freedoms = freedom_space(projection.embedding).null_space
    if (C := projection.known_constraints()) is not None:
        return complement(C, 1 / freedoms.units).T
    # P turns any complement of G, such as the features that need no pinning, into the gauge.
    m = projection.embedding.n_features
    _require_dense(m, "The basis of a gauge that is known only by P", "apply projection.P instead")
    kept = np.setdiff1d(np.arange(m), pinnable(freedoms, np.arange(m)))
    return as_rows(projection.apply(np.eye(m)[:, kept].copy())).tocsc()


def orthogonalizes(metric: MatrixLike | Operator, projection: Projection) -> bool:
    """Return whether Λ makes the gauge and the freedom space orthogonal (Claim 25).

    It tests random vectors, to half the digits, and so works at any size.

    Parameters
    ----------
    metric
        Λ, as a matrix or an operator.
    projection
        As from ``gauge.projection(embedding)``.

    Returns
    -------
    bool
    """
    m = projection.embedding.n_features
    Lambda = _operator(metric, m)
    x, y = np.random.default_rng(0).standard_normal((2, m, 4))
    fixed, free = projection.fix(x), y - projection.fix(y)
    if np.abs(free).max() < 1e-12:  # there are no freedoms
        return True
    pushed = Lambda @ fixed, Lambda @ free
    sizes = np.sqrt(np.abs(np.outer((fixed * pushed[0]).sum(0), (free * pushed[1]).sum(0))))
    cross = np.maximum(np.abs(pushed[0].T @ free), np.abs(fixed.T @ pushed[1]))
    return bool((cross <= 2**-26 * sizes).all())


def induced_penalty(embedding: Embedding, metric: MatrixLike | Operator) -> FloatArray:
    """Return Δ = (XΛ⁻¹Xᵀ)⁺, so that fᵀΔf is the least θᵀΛθ among the θ that predict f.

    It is dense, with a row for each of up to 15,000 sequences, as in ``space.enumerate()``.

    Parameters
    ----------
    embedding
        The features.
    metric
        Λ, symmetric positive definite.

    Returns
    -------
    ndarray
    """
    from scipy.linalg import LinAlgError, cholesky, solve_triangular, svd

    _require_dense(embedding.space.n_sequences, "The penalty", "use a smaller space")
    Lambda = to_matrix(_operator(metric, embedding.n_features))
    try:
        if not np.allclose(Lambda, Lambda.T, rtol=0, atol=1e-8 * np.abs(Lambda).max()):
            raise LinAlgError
        factor = cholesky(Lambda, lower=True)
    except LinAlgError:
        raise InvalidInputError(
            Argument("metric"), " is not symmetric positive definite; give one that is."
        ) from None
    X, rank = full_design(embedding, "use a smaller space"), freedom_space(embedding).rank
    _, sizes, vectors = svd(solve_triangular(factor, X.T.toarray(), lower=True), False)
    half = vectors[:rank] / sizes[:rank, None]
    return half.T @ half


def _operator(metric: MatrixLike | Operator, m: int) -> Operator:
    if not isinstance(metric, LinearOperator):
        metric = aslinearoperator(sparse_matrix(metric, "metric"))
    if metric.shape != (m, m):
        raise InvalidInputError(
            Argument("metric"), f" has shape {metric.shape}; give shape ({m}, {m})."
        )
    return metric


def _require_dense(n: int, what: str, remedy: str) -> None:
    if n > MAX_DENSE:
        raise TooLargeError(
            f"{what} has {n:,} rows and the limit for a dense matrix is {MAX_DENSE:,}; {remedy}."
        )
    require_memory(8 * n * n, f"A dense matrix of {n:,} rows", remedy)
