"""Real linear maps as scipy's operators."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.linalg import LinearOperator

from gaugekit._utils.checks import real_array
from gaugekit._utils.types import FloatArray, Map


class RealOperator(LinearOperator):
    """The operator of two functions that each take a vector or a batch of columns.

    It defines the methods that scipy documents for a subclass.
    """

    def __init__(self, shape: tuple[int, int], forward: Map, backward: Map) -> None:
        super().__init__(np.float64, shape)  # type: ignore[call-arg]
        self._forward, self._backward = forward, backward

    def _matmat(self, x: ArrayLike) -> FloatArray:
        return self._forward(real_array(x, "theta"))

    _matvec = _matmat

    def _adjoint(self) -> RealOperator:
        return RealOperator((self.shape[1], self.shape[0]), self._backward, self._forward)

    def transpose(self) -> RealOperator:  # type: ignore[override]
        return self._adjoint()  # scipy's own would copy twice, to conjugate

    @property
    def T(self) -> RealOperator:  # type: ignore[override]
        return self._adjoint()
