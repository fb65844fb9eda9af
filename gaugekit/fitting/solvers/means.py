"""Effects that scatter about a mean of their own, and not about 0.

Most mutations harm, and most pairs of them add up to less than their sum. A penalty that drew each
such effect to 0 would do so thousands of times over, and outvote the wild type's own measurement.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gaugekit._utils.types import FloatArray
from gaugekit.fitting.penalty import Penalty
from gaugekit.fitting.rows.base import MeasuredRows


class FreeMeans:
    """Turns minimizers under θᵀDθ into those under the least (θ − Vμ)ᵀD(θ − Vμ) + μᵀcμ.

    With F the fits to the exact values XV, that is μ = (VᵀDF + c)⁻¹VᵀDθ, and θ moves by (V − F)μ.
    """

    def __init__(
        self, rows: MeasuredRows, penalty: Penalty, solve: Callable[[FloatArray], FloatArray]
    ) -> None:
        assert penalty.means is not None
        V, precisions = penalty.means
        self._pulls = V * (penalty.diagonal if penalty.proper else penalty.shape)
        self._fits = np.array([solve(rows.times(v * 1.0)) for v in V])
        self._lost = V - self._fits
        told = np.einsum("km,lm->kl", self._pulls, self._fits)
        sizes, axes = np.linalg.eigh((told + told.T) / 2)
        self._covariance = np.linalg.inv(axes * np.abs(sizes) @ axes.T + np.diag(precisions))

    def added(self, theta: FloatArray) -> FloatArray:
        """Return the minimizer with free means, from the one without. It may be a batch."""
        moved: FloatArray = theta + np.einsum("km,k...->m...", self._lost, self._means(theta))
        return moved

    def scores(self, theta: FloatArray) -> FloatArray:
        """Return each mean over its standard error, from the minimizer without them."""
        scores: FloatArray = self._means(theta) / np.sqrt(self._covariance.diagonal())
        return scores

    def _means(self, theta: FloatArray) -> FloatArray:
        means: FloatArray = self._covariance @ np.einsum("km,m...->k...", self._pulls, theta)
        return means

    def root(self, about_means: bool = False) -> FloatArray:
        """Return a factor of what the means add to the covariance of θ, or of θ − Vμ."""
        factor: FloatArray = (self._fits if about_means else self._lost).T
        return factor @ np.linalg.cholesky(self._covariance)
