"""What users say of their own features."""

from __future__ import annotations

from collections.abc import Iterable
from reprlib import repr as brief

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._utils.types import IntArray
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.linalg.rounding import checked_tolerance


class Labelled:
    """Features with optional names, orders and a tolerance."""

    n_features: int

    def __init__(
        self, n: int, names: Iterable[str] | None, orders: ArrayLike | None, tolerance: float | None
    ) -> None:
        self.n_features, self._tolerance = n, checked_tolerance(tolerance)
        self._names = None if names is None else [str(name) for name in names]
        self._orders = None if orders is None else np.array(orders)
        if not n:
            raise InvalidInputError("The embedding has no features; give at least one column.")
        if self._names is not None and len(self._names) != n:
            raise InvalidInputError(
                Argument("names"),
                f" has {len(self._names)} entries; give one for each of the {n} features.",
            )
        if self._orders is not None and (
            self._orders.shape != (n,)
            or self._orders.dtype.kind not in "iu"
            or self._orders.min() < 0
        ):
            raise InvalidInputError(
                Argument("orders"),
                f" is {brief(orders)}; give an integer of 0 or more for each of the {n} features.",
            )

    def feature_name(self, index: int) -> str:
        """Return the name of one feature: x0, x1 and so on if none were given."""
        return f"x{index}" if self._names is None else self._names[index]

    def freedom_tolerance(self) -> float | None:
        """Return the tolerance that was given, if any."""
        return self._tolerance

    def feature_orders(self) -> IntArray | None:
        """Return the order of each feature, if they were given."""
        return None if self._orders is None else self._orders.astype(np.int64)
