"""The projection of a gauge that is a product over sites."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from gaugekit._checks import require_finite
from gaugekit._types import FloatArray, Rows
from gaugekit.onehot.axes import axis_vectors
from gaugekit.onehot.layout import layout_of
from gaugekit.projection import Projection
from gaugekit.protocols import Embedding


class SweepProjection(Projection):
    """P = ⊗(I − g qᵀ), or its counterpart on a truncated model. `q` is padded and valid."""

    def __init__(self, embedding: Embedding, q: FloatArray) -> None:
        super().__init__(embedding)
        self.layout, self.q = layout_of(embedding, "The site sweep"), q

    def apply(self, theta: FloatArray) -> FloatArray:
        return self._sweep(theta, None, transpose=False)

    def transpose(self, theta: FloatArray) -> FloatArray:
        return self._sweep(theta, None, transpose=True)

    def apply_metric(self, theta: FloatArray) -> FloatArray:
        if self._diagonal is None:
            return super().apply_metric(theta)
        return (theta.T * self._diagonal).T.astype(theta.dtype, copy=False)

    @cached_property
    def _diagonal(self) -> FloatArray | None:
        """Claim 16's metric, p(pattern) λ^order, where it exists and a float can hold it."""
        wildcard, characters = self.q[:, :1], self.q[:, 1:]
        if (wildcard >= 0).any() or ((characters > 0).sum(axis=1) < self.layout.space.sizes).any():
            return None
        with np.errstate(over="ignore"):
            diagonal = self.layout.product(characters / -wildcard)
        return diagonal if 0 < diagonal.min() <= diagonal.max() < np.inf else None

    def _constraints(self) -> Rows:
        return axis_vectors(self.layout, self.q, independent=False).T

    def _fix(self, theta: FloatArray) -> FloatArray:
        fixed = self.apply(theta)
        # Every entry reaches the constant, even with weight 0, so θ needs no pass of its own.
        if not np.isfinite(fixed[0]).all():
            require_finite(theta, "theta")
            require_finite(fixed, "theta is so large that the fixed theta")
        return fixed

    def _sweep(self, theta: FloatArray, out: FloatArray | None, transpose: bool) -> FloatArray:
        if theta.flags.c_contiguous:
            out = np.empty(theta.shape, theta.dtype) if out is None else out
            if theta.size:
                self.layout.sweep(theta, out, self.q, transpose)
        elif theta.flags.f_contiguous and len(theta) >= 2**14:
            out = np.empty_like(theta) if out is None else out
            for column, result in zip(theta.T, out.T, strict=True):
                self.layout.sweep(column, result, self.q, transpose)
        else:
            out = np.ascontiguousarray(theta)
            self.layout.sweep(out, out, self.q, transpose)
        return out


def hierarchical_q(p: FloatArray) -> FloatArray:
    """Return q = (0, p) for each site."""
    q = np.zeros((len(p), p.shape[1] + 1))
    q[:, 1:] = p
    return q
