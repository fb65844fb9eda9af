"""Gauges for any embedding: by a basis, by constraints, by a metric, or by pinning features."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from scipy.sparse import eye_array
from scipy.sparse.linalg import LinearOperator

from gaugekit._utils.matrices import as_rows, diagonal, metric_matrix, sparse_matrix
from gaugekit._utils.types import Columns, FloatArray, IntArray, MatrixLike, Operator, Rows
from gaugekit.core.abilities import feature_orders
from gaugekit.core.embedding import Embedding
from gaugekit.core.projection import Projection
from gaugekit.embeddings.freedom import freedom_space
from gaugekit.embeddings.names import feature_indices
from gaugekit.errors import Argument, IncompatibleEmbeddingError, NotAGaugeError
from gaugekit.gauges.explicit import to_matrix
from gaugekit.linalg.nullspace import complement, null_space, sparse_complement
from gaugekit.linalg.oblique import Oblique
from gaugekit.linalg.result import NullSpace
from gaugekit.linalg.selection import pinnable

_HALF_THE_DIGITS = 2**-26


class FactoredProjection(Projection):
    """A projection that is held as a factored P or, if `onto_freedoms`, as a factored Q."""

    def __init__(
        self, embedding: Embedding, oblique: Oblique, onto_freedoms: bool, own: Rows | None = None
    ) -> None:
        super().__init__(embedding)
        self._oblique, self._onto_freedoms, self._own = oblique, onto_freedoms, own

    def apply(self, theta: FloatArray) -> FloatArray:
        return self._finish(theta, self._oblique.apply(theta))

    def transpose(self, theta: FloatArray) -> FloatArray:
        return self._finish(theta, self._oblique.transpose(theta))

    def _finish(self, theta: FloatArray, image: FloatArray) -> FloatArray:
        if self._onto_freedoms:
            np.subtract(theta, image, out=image)
        return image.astype(theta.dtype, copy=False)

    def known_constraints(self) -> Rows | None:
        return as_rows(self._oblique.V) if self._onto_freedoms else None

    def known_basis(self) -> Columns | None:
        return None if self._onto_freedoms else as_rows(self._oblique.U).tocsc()

    def apply_metric(self, theta: FloatArray) -> FloatArray:
        if self._own is None:
            return super().apply_metric(theta)
        product: FloatArray = self._own @ theta
        return product.astype(theta.dtype, copy=False)


class BasisGauge:
    """The gauge that some vectors span.

    Parameters
    ----------
    F
        M × (M − γ), dense or sparse.
    """

    F: Columns

    def __init__(self, F: MatrixLike) -> None:
        self.F = sparse_matrix(F, "F").tocsc()

    def projection(self, embedding: Embedding) -> Projection:
        """Return the projection onto this gauge, or raise `NotAGaugeError`."""
        freedoms, scale = _freedoms(embedding)
        F, expected = self.F, (embedding.n_features, freedoms.rank)
        _require_shape("F", F.shape, expected, freedoms)
        # The smaller system is the faster: γ constraints that F obeys, or a rank's worth of rows.
        C = sparse_complement(F.T, scale) if freedoms.dimension < freedoms.rank else None
        if C is None:
            oblique = Oblique(F, complement(freedoms.basis.T, scale), scale)
        elif C.shape[0] == freedoms.dimension:
            oblique = Oblique(freedoms.basis, C, scale)
        else:
            raise _low_rank("F", "columns", F.shape[0] - C.shape[0], F.shape[1])
        _require_gauge(oblique, "F", "columns", diagonal(scale) @ F if C is None else None)
        return FactoredProjection(embedding, oblique, onto_freedoms=C is not None)

    def recipe(self) -> tuple[str, dict[str, object]]:
        """Return what `save` stores."""
        return "gaugekit.basis", {"F": self.F}

    def __repr__(self) -> str:
        return "<BasisGauge of a {:,} × {:,} matrix>".format(*self.F.shape)


class ConstraintGauge:
    """The gauge of all θ with Cθ = 0.

    Parameters
    ----------
    C
        γ × M, dense or sparse.
    """

    C: Rows

    def __init__(self, C: MatrixLike) -> None:
        self.C = sparse_matrix(C, "C").copy()

    def projection(self, embedding: Embedding) -> Projection:
        """Return the projection onto this gauge, or raise `NotAGaugeError`."""
        freedoms, scale = _freedoms(embedding)
        _require_shape("C", self.C.shape, (freedoms.dimension, embedding.n_features), freedoms)
        oblique = Oblique(freedoms.basis, self.C, scale)
        _require_gauge(oblique, "C", "rows", diagonal(1 / scale) @ self.C.T)
        return FactoredProjection(embedding, oblique, onto_freedoms=True)

    def recipe(self) -> tuple[str, dict[str, object]]:
        """Return what `save` stores."""
        return "gaugekit.constraint", {"C": self.C}

    def __repr__(self) -> str:
        return "<ConstraintGauge of a {:,} × {:,} matrix>".format(*self.C.shape)


class MetricGauge:
    """The gauge of least θᵀΛθ among the parameters that predict the same.

    Parameters
    ----------
    Lambda
        Symmetric positive definite: a matrix, an operator, or a vector for its diagonal.
    """

    Lambda: Rows

    def __init__(self, Lambda: MatrixLike | Operator) -> None:
        if isinstance(Lambda, LinearOperator):
            Lambda = to_matrix(Lambda)
        self.Lambda = metric_matrix(Lambda, "Lambda").copy()

    def projection(self, embedding: Embedding) -> Projection:
        """Return the projection onto this gauge. Its metric is Λ."""
        m, own = embedding.n_features, self.Lambda
        if own.shape != (m, m):
            raise IncompatibleEmbeddingError(
                f"Lambda has shape {own.shape}, but there are {m} features; give ({m}, {m})."
            )
        freedoms, scale = _freedoms(embedding)
        onto_freedoms = freedoms.dimension <= freedoms.rank or own.nnz > m
        if onto_freedoms:
            U, V = freedoms.basis, as_rows(freedoms.basis.T @ own)
        else:
            V = complement(freedoms.basis.T, scale)
            U = (diagonal(1 / own.diagonal()) @ V.T).tocsc()
        oblique = Oblique(U, V, np.sqrt(own.diagonal()))
        if not oblique.error() < _HALF_THE_DIGITS:
            raise NotAGaugeError(
                "Lambda is so near singular on this embedding's freedoms that half the digits are "
                "lost; give a better conditioned metric, or features of more even sizes."
            )
        return FactoredProjection(embedding, oblique, onto_freedoms, own)

    def recipe(self) -> tuple[str, dict[str, object]]:
        """Return what `save` stores."""
        return "gaugekit.metric", {"Lambda": self.Lambda}

    def __repr__(self) -> str:
        return "<MetricGauge of a {:,} × {:,} matrix>".format(*self.Lambda.shape)


class PinnedGauge:
    """The gauge that sets to zero each feature that is a combination of preferred ones.

    Parameters
    ----------
    prefer
        Indices or names of the features that come first, in that order. The others follow by order,
        if they have one, and then by index.
    """

    prefer: list[int] | list[str]

    def __init__(self, prefer: Iterable[int] | Iterable[str] = ()) -> None:
        self.prefer = [prefer] if isinstance(prefer, str) else np.array(list(prefer)).tolist()

    def projection(self, embedding: Embedding) -> Projection:
        """Return the projection onto this gauge."""
        m, orders = embedding.n_features, feature_orders(embedding)
        rest = np.arange(m) if orders is None else np.argsort(orders, kind="stable")
        ranked = np.r_[feature_indices(embedding, self.prefer, "prefer"), rest]
        ranked = ranked[np.sort(np.unique(ranked, return_index=True)[1])]
        # The features to drop are the independent rows of E, taken from the least preferred.
        freedoms, scale = _freedoms(embedding)
        pinned = pinnable(freedoms, ranked[::-1].copy())
        oblique = Oblique(freedoms.basis, eye_array(m, format="csr")[pinned], scale)
        _require_gauge(oblique, "prefer", "features")
        return _PinnedProjection(embedding, oblique, pinned)

    def recipe(self) -> tuple[str, dict[str, object]]:
        """Return what `save` stores."""
        return "gaugekit.pinned", {"prefer": self.prefer}

    def __repr__(self) -> str:
        return f"PinnedGauge({self.prefer or ''})"


class _PinnedProjection(FactoredProjection):
    def __init__(self, embedding: Embedding, oblique: Oblique, pinned: IntArray) -> None:
        super().__init__(embedding, oblique, onto_freedoms=True)
        self._pinned = pinned

    def apply(self, theta: FloatArray) -> FloatArray:
        fixed = super().apply(theta)
        fixed[self._pinned] = 0  # exactly, where rounding would leave a trace
        return fixed


def _freedoms(embedding: Embedding) -> tuple[NullSpace, FloatArray]:
    """Return G and the features' sizes, in whose units angles do not depend on the user's."""
    freedoms = freedom_space(embedding).null_space
    return freedoms, freedoms.units


def _require_shape(
    name: str, shape: tuple[int, ...], expected: tuple[int, int], freedoms: NullSpace
) -> None:
    if shape != expected:
        raise NotAGaugeError(
            Argument(name),
            f" has shape {shape}, but the embedding has {freedoms.basis.shape[0]} features "
            f"and {freedoms.dimension} gauge freedoms; give shape {expected}.",
        )


def _low_rank(name: str, parts: str, rank: int, expected: int) -> NotAGaugeError:
    return NotAGaugeError(
        Argument(name),
        f" has rank {rank}, but this embedding needs rank {expected}; give {expected} "
        f"independent {parts}.",
    )


def _require_gauge(
    oblique: Oblique, name: str, parts: str, vectors: MatrixLike | None = None
) -> None:
    """Refuse what is no complement of G, and say if the columns of `vectors` are dependent."""
    norm = oblique.norm()
    if norm < 1 / _HALF_THE_DIGITS and oblique.error() < _HALF_THE_DIGITS:
        return
    if vectors is not None and (null := null_space(vectors, _HALF_THE_DIGITS)).dimension:
        raise _low_rank(name, parts, null.rank, null.rank + null.dimension)
    if 1 / _HALF_THE_DIGITS <= norm < 1e14:
        raise NotAGaugeError(
            f"The gauge that {name} gives is so near the freedom space, at an angle of "
            f"{1 / norm:.1e}, that half the digits are lost; choose {parts} further from it."
        )
    raise NotAGaugeError(
        f"The subspace that {name} gives meets the freedom space, so it leaves a freedom unfixed; "
        f"choose {parts} so that, of its {len(oblique.scale)}-vectors θ, only 0 has Xθ = 0."
    )
