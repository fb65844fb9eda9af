"""How uncertain each measurement is."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from gaugekit._utils.types import BoolArray, FloatArray
from gaugekit.fitting.problem import typical_weight

Source: TypeAlias = Literal["values", "link", "counts", "labels"]
_EXACT = 1e40  # times the typical weight, which holds a row to the last digit


@dataclass(frozen=True, eq=False)
class Noise:
    """Row i has the variance errors[i]² + s²/relative[i], for one unknown s, or 0 if it is held."""

    errors: FloatArray | None
    relative: FloatArray
    """It is 0 for a row that is not used, and for one that is held."""
    held: BoolArray
    source: Source = "values"
    """What the rows stand for, if they are the working values of a nonlinear fit."""

    @property
    def measured(self) -> BoolArray:
        return self.relative > 0

    def only(self, rows: BoolArray) -> Noise:
        """Return the noise with no other measurements than `rows` in use."""
        return replace(self, relative=self.relative * rows)

    def weights(self, variance: float) -> FloatArray:
        """Return each row's inverse variance, if s² is `variance`."""
        if self.errors is None:
            weights = self.relative / variance
        else:
            relative = np.where(self.measured, self.relative, 1)
            weights = self.measured / (self.errors**2 + variance / relative)
        if self.held.any():
            weights[self.held] = _EXACT * typical_weight(weights)
        return weights

    def unknown_share(self, variance: float) -> FloatArray:
        """Return the share of each row's variance that s² makes up."""
        known = 0 if self.errors is None else self.errors**2 * self.relative
        return self.measured * variance / (known + variance)
