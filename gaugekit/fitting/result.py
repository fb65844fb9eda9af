"""A fitted model, with what the data say about each parameter."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Generic, cast

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._checks import count, real_array, require_memory, whole_number
from gaugekit._types import BoolArray, FloatArray, Value
from gaugekit.errors import InvalidInputError
from gaugekit.fitting.posterior import Posterior
from gaugekit.frames import parameter_frame
from gaugekit.model import Model, adopt, as_value, projection_of
from gaugekit.projection import Projection
from gaugekit.protocols import Gauge

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Generic[Value]):
    """What `fit` returns. Everything but the model is computed when it is first asked for."""

    minimizer: Model[Value]
    """The objective's minimizer as the solver found it, with no projection."""
    gauge: Gauge
    """The gauge of `model`, and of every quantity here that has an entry per parameter."""
    beta: float | FloatArray
    """The penalty's strength, or an array of them indexed by order."""
    r_squared: Value
    """The weighted R² on the measurements."""
    held_out_r_squared: Value | None
    """The R² in cross-validation, if that chose `beta`."""
    _choice: str
    _squared_error: FloatArray
    _posterior: Posterior
    _projection: Projection

    @cached_property
    def model(self) -> Model[Value]:
        """The fitted model, in the gauge."""
        return adopt(
            self.minimizer.embedding, self._projection.fix(self.minimizer.theta), self.gauge
        )

    def fix(self, gauge: Gauge) -> Fit[Value]:
        """Return the same fit in another gauge, without fitting again."""
        projection = projection_of(gauge, self.minimizer.embedding)
        return replace(self, gauge=gauge, _projection=projection)

    @cached_property
    def determined(self) -> BoolArray:
        """Which parameters the data decide, (M,). The others rest in some part on the penalty.

        A parameter is determined if all θ that predict the measured sequences alike agree on it.
        """
        determined = self._posterior.determined(self._projection)
        determined.flags.writeable = False
        return determined

    def penalty_dependence(self, samples: int = 32) -> FloatArray:
        """Return how far each parameter rests on the penalty, from 0 (not at all) to 1 (wholly).

        It is the share of the parameter's variance that this fit would miss, were the true θ
        random and measured without noise. A large model takes `samples` more fits.
        """
        return self._posterior.dependence(self._projection, whole_number(samples, "samples", 1))

    @cached_property
    def noise(self) -> Value:
        """σ, the standard deviation of a measurement of weight 1, estimated from the residuals."""
        freedom = self._posterior.residual_freedom
        if freedom < 0.99:
            raise InvalidInputError(
                "The fit all but passes through every measurement, so its residuals say nothing "
                "about the noise; give the standard deviation of a measurement as noise."
            )
        return cast(Value, as_value(np.sqrt(self._squared_error / freedom)))

    def _noise(self, noise: ArrayLike | None) -> FloatArray:
        sigma = real_array(self.noise if noise is None else noise, "noise")
        if sigma.shape not in ((), self._squared_error.shape) or not (0 <= sigma.min() < np.inf):
            raise InvalidInputError(f"noise is {noise!r}; give a standard deviation per phenotype.")
        return np.broadcast_to(sigma, self._squared_error.shape)

    def standard_errors(self, noise: ArrayLike | None = None, samples: int = 100) -> FloatArray:
        """Return each parameter's posterior standard deviation, shaped like θ.

        It is exact up to 5,000 parameters, and beyond that comes from `samples` draws. It is ∞
        where neither the data nor the penalty holds the parameter. `noise` replaces the estimate.
        """
        sigma, posterior = self._noise(noise), self._posterior
        variances = posterior.variances(self._projection, whole_number(samples, "samples", 1))
        errors: FloatArray = np.multiply.outer(np.sqrt(variances), sigma)
        errors[posterior.unbounded(self._projection)] = np.inf
        return errors

    def sample(
        self, k: int, rng: np.random.Generator | int | None = None, noise: ArrayLike | None = None
    ) -> FloatArray:
        """Return `k` draws of θ from the posterior, in the gauge, along a new last axis.

        For one phenotype that is (M, k), which `Model` takes as a batch.
        """
        k, theta, sigma = whole_number(k, "k", 1), self.model.theta, self._noise(noise)
        require_memory(16 * theta.size * k, f"{count(k)} samples", "draw fewer at a time")
        if (n := int(self._posterior.unbounded(self._projection).sum())) > 0:
            raise InvalidInputError(
                f"With beta={self.beta}, nothing holds {n:,} parameters that the data leave open, "
                "so they have no posterior; fit with a positive beta."
            )
        draws, done = np.empty((len(theta), sigma.size * k)), 0
        for part in self._posterior.deviations(draws.shape[1], np.random.default_rng(rng)):
            draws[:, done : done + part.shape[1]] = self._projection.fix(part)
            done += part.shape[1]
        samples = draws.reshape(*theta.shape, k)
        samples *= sigma[..., None]
        samples += theta[..., None]
        return samples

    def to_frame(self, uncertainty: bool = False, noise: ArrayLike | None = None) -> pd.DataFrame:
        """Return the model's table with the column ``determined``.

        With `uncertainty` it also has ``penalty_dependence`` and ``standard_error``.
        """
        columns: dict[str, FloatArray | BoolArray] = {
            "value": self.model.theta,
            "determined": self.determined,
        }
        if uncertainty:
            columns["penalty_dependence"] = self.penalty_dependence()
            columns["standard_error"] = self.standard_errors(noise)
        return parameter_frame(self.model.embedding, columns)

    def summary(self) -> str:
        """Return a few lines on the fit's quality, and on how much the data determine."""
        problem, determined = self._posterior.problem, self.determined
        orders, m = problem.rows.orders, len(determined)
        beta = (
            f"{_numbers(self.beta[1:], 3)} by order"
            if isinstance(self.beta, np.ndarray)
            else _numbers(self.beta, 3)
        )
        lines = [
            f"Fitted {m:,} parameters to {np.count_nonzero(problem.weights):,} measurements.",
            f"Gauge: {self.gauge!r}",
            f"Penalty: beta = {beta}{self._choice}",
            f"R²: {_numbers(self.r_squared, 4)}",
            f"Determined by the data: {determined.sum():,} of {m:,} parameters",
        ]
        if self.held_out_r_squared is not None:
            lines[3] += f"; held out: {_numbers(self.held_out_r_squared, 4)}"
        if orders is not None:
            counts = zip(np.bincount(orders, determined), np.bincount(orders), strict=True)
            lines += [f"  order {k}: {n:,.0f} of {of:,}" for k, (n, of) in enumerate(counts) if of]
        if not determined.all():
            lines.append(
                "The others rest on the penalty, slightly or wholly: see penalty_dependence."
            )
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.summary()

    def __repr__(self) -> str:
        return f"<Fit of {self.model!r}, R² {_numbers(self.r_squared, 4)}>"


def _numbers(values: float | FloatArray, digits: int) -> str:
    return ", ".join(f"{value:.{digits}g}" for value in np.ravel(values))
