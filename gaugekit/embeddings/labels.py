"""What users say of their own features."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from reprlib import repr as brief
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._utils.types import IntArray
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.linalg.rounding import checked_tolerance


class Labelled:
    """Features with optional names, orders, groups and a tolerance."""

    n_features: int

    def __init__(
        self,
        n: int,
        names: Iterable[str] | None,
        orders: ArrayLike | None,
        groups: Iterable[Hashable] | None,
        tolerance: float | None,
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
        self._groups = None if groups is None else _checked_groups(groups, n, self._orders)

    @property
    def labels(self) -> dict[str, Any]:
        """The keyword arguments that give other features the same labels."""
        return {
            "names": self._names,
            "orders": self._orders,
            "groups": self._groups,
            "tolerance": self._tolerance,
        }

    def feature_groups(self) -> list[Hashable] | None:
        """Return the label of each feature's group, if they were given."""
        return self._groups

    def feature_name(self, index: int) -> str:
        """Return the name of one feature: x0, x1 and so on if none were given."""
        return f"x{index}" if self._names is None else self._names[index]

    def freedom_tolerance(self) -> float | None:
        """Return the tolerance that was given, if any."""
        return self._tolerance

    def feature_orders(self) -> IntArray | None:
        """Return the order of each feature, if they were given."""
        return None if self._orders is None else self._orders.astype(np.int64)


def _checked_groups(groups: Iterable[Hashable], n: int, orders: IntArray | None) -> list[Hashable]:
    listed = isinstance(groups, Iterable) and not isinstance(groups, str)
    labels = [g.item() if isinstance(g, np.generic) else g for g in groups] if listed else []
    if len(labels) != n or not all(isinstance(label, Hashable) for label in labels):
        raise InvalidInputError(
            Argument("groups"),
            f" is {brief(groups)}; give a label, such as a string, for each of the {n} features.",
        )
    first: dict[Hashable, int] = {}
    for label, order in zip(labels, [] if orders is None else orders.tolist(), strict=False):
        if first.setdefault(label, order) != order:
            raise InvalidInputError(
                Argument("groups"),
                f" has {label!r} at the orders {first[label]} and {order}; give each order its "
                "own label.",
            )
    return labels
