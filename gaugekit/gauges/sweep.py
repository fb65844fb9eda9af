"""The projection of a gauge that is a product over sites."""

from __future__ import annotations

from copy import copy
from functools import cached_property

import numpy as np

from gaugekit._utils.checks import require_finite
from gaugekit._utils.types import FloatArray, Map, Rows
from gaugekit.core.abilities import layout_of
from gaugekit.core.embedding import Embedding
from gaugekit.core.layout import Layout
from gaugekit.core.projection import Projection
from gaugekit.embeddings.patterns.axes import axis_vectors
from gaugekit.embeddings.patterns.kronecker import KroneckerLayout
from gaugekit.sequences.space import SequenceSpace

_LONG = 2**14  # entries from which a column is worth a sweep of its own


class SweepProjection(Projection):
    """P = ⊗(I − g qᵀ), or its counterpart on a truncated model. `q` is padded and valid."""

    layout: Layout
    q: FloatArray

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

    def known_constraints(self) -> Rows:
        return axis_vectors(self.layout, self.q, independent=False).T

    def _fix(self, theta: FloatArray) -> FloatArray:
        fixed = self.apply(theta)
        # Every entry reaches the constant, even with weight 0, so θ needs no pass of its own.
        if np.count_nonzero(~np.isfinite(fixed[:1])):
            require_finite(theta, "theta")
            require_finite(fixed, "theta is so large that the fixed theta")
        return fixed

    def apply_into(self, theta: FloatArray, out: FloatArray) -> None:
        same = (theta.ctypes.data, theta.strides) == (out.ctypes.data, out.strides)
        if not same:
            np.copyto(out, theta)
        self._sweep(out, out, transpose=False)

    def kronecker_halves(self, most: int) -> tuple[Map, Map, int] | None:
        space = self.layout.space
        if not isinstance(self.layout, KroneckerLayout) or space.length < 2:
            return None
        widths = self.layout.size // np.cumprod(self.layout.shape)[:-1]
        cut = min(int((widths > most).sum()), space.length - 2) + 1
        return (
            self._on_sites(slice(cut))._fix,
            self._on_sites(slice(cut, None))._fix,
            int(widths[cut - 1]),
        )

    def _on_sites(self, sites: slice) -> SweepProjection:
        part = copy(self)
        part.layout = KroneckerLayout(SequenceSpace.per_site(self.layout.space.alphabets[sites]))
        part.q = self.q[sites]
        return part

    def _sweep(self, theta: FloatArray, out: FloatArray | None, transpose: bool) -> FloatArray:
        """Sweep into a new array, or in place if `out` is `theta`."""
        if theta.flags.c_contiguous:
            out = np.empty(theta.shape, theta.dtype) if out is None else out
            if theta.size:
                self.layout.sweep(theta, out, self.q, transpose)
        elif theta.flags.f_contiguous and len(theta) >= _LONG:
            in_place, out = out is theta, np.empty_like(theta) if out is None else out
            for column, result in zip(theta.T, out.T, strict=True):
                self.layout.sweep(result if in_place else column, result, self.q, transpose)
        else:
            packed = np.ascontiguousarray(theta)
            self.layout.sweep(packed, packed, self.q, transpose)
            if out is None:
                return packed
            out[...] = packed
        return out
