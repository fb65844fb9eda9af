"""A gauge on one embedding: the operators P, Q and Λ."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from reprlib import repr as brief
from typing import TYPE_CHECKING, Protocol, TypeVar, cast, overload

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._checks import non_negative, parameters, real_array, require_finite, require_memory
from gaugekit._matrices import diagonal, positive_definite, sparse_matrix, times
from gaugekit._types import Columns, FloatArray, MatrixLike, Operator, Rows
from gaugekit.design import full_design
from gaugekit.errors import InvalidInputError

if TYPE_CHECKING:
    from gaugekit.protocols import Embedding

Map = Callable[[FloatArray], FloatArray]


class _DaskArray(Protocol):
    def __dask_graph__(self) -> object: ...


Lazy = TypeVar("Lazy", bound=_DaskArray)


class Projection(ABC):
    """The projection onto a gauge Θ along an embedding's freedom space G.

    `Gauge.projection` returns one. A new kind defines `apply` and `transpose`, and may define
    `apply_metric`. Each takes a float array, (M,) or (M, k), and returns a new one like it.
    """

    embedding: Embedding

    def __init__(self, embedding: Embedding) -> None:
        self.embedding = embedding

    @abstractmethod
    def apply(self, theta: FloatArray) -> FloatArray:
        """Return Pθ, without checking θ."""

    @abstractmethod
    def transpose(self, theta: FloatArray) -> FloatArray:
        """Return Pᵀθ, without checking θ."""

    def apply_metric(self, theta: FloatArray) -> FloatArray:
        """Return Λθ. By default Λ = PᵀP + QᵀQ, which orthogonalizes any gauge (Claim 3)."""
        fixed = self.apply(theta)
        free = theta - fixed
        return free + self.transpose(fixed - free)

    @property
    def P(self) -> Operator:
        """The projection onto Θ along G."""
        return self._operator(self.apply, self.transpose)

    @property
    def Q(self) -> Operator:
        """I − P, the projection onto G along Θ."""
        return self._operator(partial(_rest, self.apply), partial(_rest, self.transpose))

    def metric(self, delta: MatrixLike | None = None) -> Operator:
        """Return a metric Λ under which Θ and G are orthogonal.

        Minimizing any loss of the predictions plus θᵀΛθ lands in Θ (Claim 6). With `delta`, Λ is
        XᵀΔX + QᵀQ, which penalizes the predictions by Δ (Claim 7). Δ is a positive number, a
        positive number for each sequence, or a positive definite N × N matrix. Its rows are in the
        order of ``space.enumerate()``.
        """
        if delta is None:
            return self._operator(self.apply_metric, self.apply_metric)
        product = partial(self._add_freedoms, _prediction_penalty(self.embedding, delta))
        return self._operator(product, product)

    @overload
    def fix(self, theta: Lazy) -> Lazy: ...

    @overload
    def fix(self, theta: ArrayLike, *, out: FloatArray | None = None) -> FloatArray: ...

    def fix(self, theta: ArrayLike | Lazy, *, out: FloatArray | None = None) -> FloatArray | Lazy:
        """Return the parameters in this gauge that predict what `theta` does.

        `theta` is (M,), or (M, k) for a batch, and is not modified unless it is also `out`, the
        array to write to. Either may be a memory map. A Dask array gives a lazy Dask array.
        """
        if hasattr(theta, "__dask_graph__"):
            if out is not None:
                raise InvalidInputError(
                    "theta is a Dask array; leave out `out`, and store the result."
                )
            from gaugekit._lazy import fix_lazily

            return cast(Lazy, fix_lazily(theta, self.embedding.n_features, self._fix, self._halves))
        array = parameters(theta, self.embedding.n_features)
        if out is None:
            require_memory(array.nbytes, "The fixed theta", "give out=theta, or a Dask array")
            return self._fix(array)
        like = isinstance(out, np.ndarray) and (out.shape, out.dtype) == (array.shape, array.dtype)
        if not (like and out.flags.writeable):
            raise InvalidInputError(
                f"out is {brief(out)}; give a writable {array.dtype} array of shape {array.shape}."
            )
        require_finite(array, "theta")  # first, so that nothing is half written
        self._fix_into(array, np.asarray(out))
        return out

    def _fix_into(self, theta: FloatArray, out: FloatArray) -> None:
        out[...] = self.apply(theta)

    def _halves(self, most: int) -> tuple[Map, Map, int] | None:
        """Return P as outer ⊗ inner if it is one, and inner's size, at most about `most`."""
        return None

    def _fix(self, theta: FloatArray) -> FloatArray:
        require_finite(theta, "theta")
        return self.apply(theta).astype(theta.dtype, copy=False)

    def contains(self, theta: ArrayLike) -> bool:
        """Return whether `theta` is in this gauge, to half the digits of its largest entry."""
        theta = parameters(theta, self.embedding.n_features)
        moved = np.abs(self._fix(theta) - theta).max(axis=0)
        return bool((moved <= np.finfo(theta.dtype).eps ** 0.5 * np.abs(theta).max(axis=0)).all())

    def _constraints(self) -> Rows | None:
        """Return rows whose null space is the gauge, if they are at hand."""
        return None

    def _basis(self) -> Columns | None:
        """Return a basis of the gauge, if it is at hand."""
        return None

    def _add_freedoms(self, penalty: Map, theta: FloatArray) -> FloatArray:
        return penalty(theta) + _rest(self.transpose, _rest(self.apply, theta))

    def _operator(self, forward: Map, backward: Map) -> Operator:
        from scipy.sparse.linalg import LinearOperator

        n, there, back = self.embedding.n_features, partial(_on, forward), partial(_on, backward)
        operator = LinearOperator(
            (n, n), matvec=there, matmat=there, rmatvec=back, rmatmat=back, dtype=np.float64
        )
        # scipy's transpose would copy twice to conjugate. Of a real operator it is the adjoint.
        vars(operator)["_transpose"] = operator.adjoint
        return operator

    def __repr__(self) -> str:
        return f"<Projection on {self.embedding!r}>"


def _on(function: Map, theta: ArrayLike) -> FloatArray:
    return function(real_array(theta, "theta"))


def _rest(function: Map, theta: FloatArray) -> FloatArray:
    return theta - function(theta)


def _sandwich(X: Rows, delta: Rows, theta: FloatArray) -> FloatArray:
    return times(X.T, times(delta, times(X, theta)))


def _scaled(factor: float, function: Map, theta: FloatArray) -> FloatArray:
    return factor * function(theta)


def _prediction_penalty(embedding: Embedding, delta: MatrixLike) -> Map:
    """Return θ ↦ XᵀΔXθ."""
    n = embedding.space.n_sequences
    shape = np.shape(delta)  # type: ignore[arg-type]
    if shape not in ((), (n,), (n, n)):
        raise InvalidInputError(
            f"delta has shape {shape}; give a number, or a vector or a square matrix with a row "
            "for each sequence of the space."
        )
    if not shape and not non_negative(delta, "delta"):
        raise InvalidInputError("delta is 0; give a positive number, or the metric is singular.")
    if not shape and hasattr(embedding, "gram"):
        return partial(_scaled, non_negative(delta, "delta"), embedding.gram)
    X = full_design(embedding, "leave delta out")
    if len(shape) < 2:
        delta = diagonal(np.broadcast_to(real_array(delta, "delta"), n))
    return partial(_sandwich, X, positive_definite(sparse_matrix(delta, "delta"), "delta"))
