"""A gauge on one embedding: the operators P, Q and Λ."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import partial
from reprlib import repr as brief
from typing import Protocol, TypeVar, cast, overload, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._utils.checks import (
    non_negative,
    parameters,
    real_array,
    require_finite,
    require_memory,
)
from gaugekit._utils.matrices import diagonal, positive_definite, sparse_matrix, times
from gaugekit._utils.types import Columns, FloatArray, Map, MatrixLike, Operator, Rows
from gaugekit.core.abilities import full_design, gram
from gaugekit.core.embedding import Embedding, offers
from gaugekit.errors import Argument, InvalidInputError


class _DaskArray(Protocol):
    def __dask_graph__(self) -> object: ...


Lazy = TypeVar("Lazy", bound=_DaskArray)


class Projection(ABC):
    """The projection onto a gauge Θ along an embedding's freedom space G.

    `Gauge.projection` returns one. A new kind defines `apply` and `transpose`, and may define
    `apply_metric`. Each takes a float array, (M,) or (M, k), and returns a new one like it.
    `apply_into`, `kronecker_halves`, `known_constraints` and `known_basis` are shortcuts that it
    may define too.

    Parameters
    ----------
    embedding
        The features.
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

        Minimizing any loss of the predictions plus θᵀΛθ lands in Θ (Claim 6).

        Parameters
        ----------
        delta
            With it, Λ is XᵀΔX + QᵀQ, which penalizes the predictions by Δ (Claim 7). Δ is a
            positive number, a positive number for each sequence, or a positive definite N × N
            matrix. Its rows are in the order of ``space.enumerate()``.

        Returns
        -------
        LinearOperator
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

        Parameters
        ----------
        theta
            (M,), or (M, k) for a batch. It is not modified unless it is also `out`.
        out
            The array to write to. Either may be a memory map.

        Returns
        -------
        ndarray
            Or a lazy Dask array, if `theta` is one.
        """
        if hasattr(theta, "__dask_graph__"):
            if out is not None:
                raise InvalidInputError(
                    Argument("theta"), " is a Dask array; leave out `out`, and store the result."
                )
            from gaugekit.core.lazy import fix_lazily

            return cast(
                Lazy, fix_lazily(theta, self.embedding.n_features, self._fix, self.kronecker_halves)
            )
        array = parameters(theta, self.embedding.n_features)
        if out is None:
            require_memory(array.nbytes, "The fixed theta", "give out=theta, or a Dask array")
            return self._fix(array)
        like = isinstance(out, np.ndarray) and (out.shape, out.dtype) == (array.shape, array.dtype)
        if not (like and out.flags.writeable):
            raise InvalidInputError(
                Argument("out"),
                f" is {brief(out)}; give a writable {array.dtype} array of shape {array.shape}.",
            )
        require_finite(array, "theta")  # first, so that nothing is half written
        self.apply_into(array, np.asarray(out))
        return out

    def apply_into(self, theta: FloatArray, out: FloatArray) -> None:
        """Write Pθ to `out`, which may be `theta`."""
        out[...] = self.apply(theta)

    def kronecker_halves(self, most: int) -> tuple[Map, Map, int] | None:
        """Return P as outer ⊗ inner if it is one, and inner's size, at most about `most`."""
        return None

    def _fix(self, theta: FloatArray) -> FloatArray:
        require_finite(theta, "theta")
        return self.apply(theta).astype(theta.dtype, copy=False)

    def contains(self, theta: ArrayLike) -> bool:
        """Return whether `theta` is in this gauge, to half the digits of its largest entry.

        Parameters
        ----------
        theta
            (M,), or (M, k) for a batch.

        Returns
        -------
        bool
        """
        theta = parameters(theta, self.embedding.n_features)
        moved = np.abs(self._fix(theta) - theta).max(axis=0)
        return bool((moved <= np.finfo(theta.dtype).eps ** 0.5 * np.abs(theta).max(axis=0)).all())

    def known_constraints(self) -> Rows | None:
        """Return rows whose null space is the gauge, if they are at hand."""
        return None

    def known_basis(self) -> Columns | None:
        """Return a basis of the gauge, if it is at hand."""
        return None

    def _add_freedoms(self, penalty: Map, theta: FloatArray) -> FloatArray:
        return penalty(theta) + _rest(self.transpose, _rest(self.apply, theta))

    def _operator(self, forward: Map, backward: Map) -> Operator:
        from gaugekit._utils.operators import RealOperator

        n = self.embedding.n_features
        return RealOperator((n, n), forward, backward)

    def __repr__(self) -> str:
        return f"<Projection on {self.embedding!r}>"


@runtime_checkable
class Gauge(Protocol):
    """A choice of one parameter vector among those that predict the same."""

    def projection(self, embedding: Embedding, /) -> Projection:
        """Return the projection onto this gauge, along the embedding's freedoms.

        Parameters
        ----------
        embedding
            The features.

        Returns
        -------
        Projection
        """
        ...


def projection_of(gauge: Gauge, embedding: Embedding) -> Projection:
    """Return the gauge's projection. Refuse what is not a gauge, such as its name or class."""
    if not offers(gauge, Gauge):
        raise InvalidInputError(
            Argument("gauge"),
            f" is {gauge!r}; give a gauge object, such as ZeroSum() or "
            "registry.gauge('zero-sum')().",
        )
    projection = gauge.projection(embedding)
    if not isinstance(projection, Projection):
        raise InvalidInputError(
            f"The projection of {gauge!r} is a {type(projection).__name__}; return a Projection, "
            "as from BasisGauge(F).projection(embedding)."
        )
    return projection


def require_projection(projection: Projection) -> Projection:
    """Refuse what is not a projection, such as its gauge."""
    if not isinstance(projection, Projection):
        raise InvalidInputError(
            Argument("projection"), f" is {projection!r}; give gauge.projection(embedding)."
        )
    return projection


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
            Argument("delta"),
            f" has shape {shape}; give a number, or a vector or a square matrix with a row "
            "for each sequence of the space.",
        )
    if not shape and not non_negative(delta, "delta"):
        raise InvalidInputError(
            Argument("delta"), " is 0; give a positive number, or the metric is singular."
        )
    if not shape:
        return partial(_scaled, non_negative(delta, "delta"), gram(embedding, "leave delta out"))
    X = full_design(embedding, "leave delta out")
    if len(shape) == 1:
        delta = diagonal(real_array(delta, "delta"))
    return partial(_sandwich, X, positive_definite(sparse_matrix(delta, "delta"), "delta"))
