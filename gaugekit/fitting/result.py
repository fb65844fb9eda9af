"""A fitted model, with what the data say about each parameter."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from reprlib import repr as brief
from typing import Generic, cast

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._utils.checks import (
    count,
    plural,
    read_only,
    real_array,
    require_memory,
    whole_number,
)
from gaugekit._utils.deferred import pd
from gaugekit._utils.types import BoolArray, FloatArray, Map, Sequences, Value
from gaugekit.core.abilities import feature_orders
from gaugekit.core.projection import Gauge, projection_of
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.fitting.data import Data
from gaugekit.fitting.nonlinear.choice import LinkedChoice
from gaugekit.fitting.openness import PROBES, Directions
from gaugekit.fitting.strengths.choice import Choice
from gaugekit.fitting.summary import (
    constant_lines,
    determined_lines,
    link_lines,
    noise_lines,
    nonlinearity_lines,
    numbers,
    overlap_lines,
    penalty_line,
    shared_lines,
)
from gaugekit.gauges.library import Library
from gaugekit.models.frames import parameter_frame
from gaugekit.models.model import Model, adopt, as_value


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Generic[Value]):
    """What `fit` returns. Everything but the model is computed when it is first asked for."""

    minimizer: Model[Value]
    """The objective's minimizer as the solver found it, with no projection."""
    gauge: Gauge | None
    """The gauge of `model`, and of every quantity here that has an entry per parameter."""
    _data: Data
    _choices: list[Choice]
    _fix: Map
    """The gauge's P, or any other linear map whose results are to be judged."""

    @cached_property
    def model(self) -> Model[Value]:
        """The fitted model, in the gauge. Under a link it is the latent trait, and has the link."""
        own = self.minimizer
        return adopt(own.embedding, self._fix(own.theta), self.gauge, own.phenotypes, own.link)

    def phenotype(self, which: int | str) -> Fit[float]:
        """Return the fit of one of several phenotypes, by its name or its number.

        Parameters
        ----------
        which
            Its name, or its column.

        Returns
        -------
        Fit
        """
        names, data = self.minimizer.phenotypes or (), self._data
        j = names.index(which) if which in names else which
        if not isinstance(j, int) or j not in range(sum(data.shape)):
            raise InvalidInputError(
                Argument("which"),
                f" is {which!r}; give one of {names or list(range(sum(data.shape)))}.",
            )
        one: Model = adopt(
            self.minimizer.embedding,
            self.minimizer.theta[:, j].copy(),
            None,
            None,
            self._choices[j].link,
        )
        data = replace(data, Y=data.Y[[j]], shape=(), noises=[data.noises[j]])
        return Fit(one, self.gauge, data, [self._choices[j]], self._fix)

    def fix(self, gauge: Gauge) -> Fit[Value]:
        """Return the same fit in another gauge, without fitting again.

        Parameters
        ----------
        gauge
            A gauge object, such as ``ZeroSum()``.

        Returns
        -------
        Fit
        """
        projection = projection_of(gauge, self.minimizer.embedding)
        return replace(self, gauge=gauge, _fix=projection.fix)

    @property
    def beta(self) -> float | FloatArray:
        """The penalty's strength, or an array of them indexed by order.

        Under "auto" each of several phenotypes has its own, along a last axis.
        """
        if self._data.shape and self._choices[0].method == "auto":
            return np.array([choice.beta for choice in self._choices]).T
        return self._choices[0].beta

    @cached_property
    def library(self) -> Library:
        """The measured sequences, each measurement once. Analyses of the fit average over them."""
        return Library(self.minimizer.space, self._data.codes[self._data.noise.measured])

    @property
    def measured(self) -> FloatArray:
        """y for each sequence of `library`. For bins it is the mean bin of its reads, from 0."""
        return self._of_library(self._data.Y)

    @property
    def fitted(self) -> FloatArray:
        """What the fit expects of `measured`."""
        return self._of_library(self._predictions)

    def _of_library(self, values: FloatArray) -> FloatArray:
        return values.T[self._data.noise.measured].reshape(-1, *self._data.shape)

    @cached_property
    def _latent(self) -> FloatArray:
        thetas = self.minimizer.theta.reshape(self._data.rows.m, -1).T
        return np.array([self._data.rows.times(theta) for theta in thetas])

    @cached_property
    def _predictions(self) -> FloatArray:
        return np.array(
            [own.expected(phi) for own, phi in zip(self._choices, self._latent, strict=True)]
        )

    def predict(self, sequences: Sequences) -> FloatArray:
        """Return predictions on the scale of the measurements.

        Parameters
        ----------
        sequences
            Strings, lists of tokens, or an (n, L) array of indices into the alphabets.

        Returns
        -------
        ndarray
            For each sequence a value, a probability, or a probability for each bin.
        """
        return self.model.response(sequences)

    @cached_property
    def bits(self) -> Value | None:
        """For counts, the information that the model has of a read or a trial. Else None."""
        if not self._data.assay.counts:
            return None
        return self._value([own.bits() for own in self._choices if isinstance(own, LinkedChoice)])

    def _value(self, each: list[float]) -> Value:
        return cast(Value, as_value(np.reshape(each, self._data.shape)))

    @cached_property
    def r_squared(self) -> Value:
        """The weighted R² on the measurements. No weight counts above 100 times the median."""
        each = zip(self._data.Y, self._predictions, self._choices, strict=True)
        return self._value([choice.scoring(y).r_squared(f) for y, f, choice in each])

    @cached_property
    def held_out_r_squared(self) -> Value | None:
        """The R² in five-fold cross-validation at these strengths, which takes five more fits.

        It is None where held-out sequences share no effect with the rest, as with single mutants.
        """
        each = [choice.held_out(y) for y, choice in zip(self._data.Y, self._choices, strict=True)]
        return None if None in each else self._value(cast("list[float]", each))

    @cached_property
    def determined(self) -> BoolArray:
        """Which parameters the data decide, (M,). The others rest in some part on the penalty.

        A parameter is determined if all θ that predict the measured sequences alike agree on it.
        So is one that is not `free`.
        """
        return read_only(self._data.openness.directions().unmoved(self._fix))

    @cached_property
    def free(self) -> BoolArray:
        """Which parameters the gauge leaves free, (M,). It sets the others to 0."""
        units = self._data.rows.units
        anywhere = np.random.default_rng(0).standard_normal((len(units), PROBES)) / units[:, None]
        return read_only(~Directions(anywhere, units, 1e-12).unmoved(self._fix))

    @cached_property
    def seen(self) -> BoolArray:
        """Which features some measured or held sequence has, (M,)."""
        return read_only(self._data.rows.seen(self._data.openness.used))

    def penalty_dependence(self, samples: int = 32) -> FloatArray:
        """Return how far each parameter rests on the penalty, from 0 (not at all) to 1 (wholly).

        It is the share of the parameter's variance that this fit would miss, were the true θ
        random and measured without noise; of several phenotypes, the most. A large model takes
        `samples` more fits.

        Parameters
        ----------
        samples
            The number of fits, for a model of over 5,000 parameters.

        Returns
        -------
        ndarray
            (M,).
        """
        samples, choices = whole_number(samples, "samples", 1), dict.fromkeys(self._choices)
        each = [choice.posterior.dependence(self._fix, samples) for choice in choices]
        most: FloatArray = np.max(each, axis=0)
        return most

    @cached_property
    def noise(self) -> Value:
        """The standard deviation of a measurement of weight 1, beyond any known errors.

        For counts it is a factor, 1 or more, on the scatter that their loss implies.
        """
        each = zip(self._data.Y, self._latent, self._choices, strict=True)
        return self._value(
            [own.residual_noise(y, phi) if own.noise is None else own.noise for y, phi, own in each]
        )

    def _scales(self, noise: ArrayLike | None) -> FloatArray:
        """Return for each phenotype the standard deviation of a row that the fit weighted by 1."""
        if self._data.noise.errors is not None:
            if noise is not None:
                raise InvalidInputError(
                    Argument("noise"),
                    f" is {noise!r}, but the fit has known errors; leave one of them out.",
                )
            return np.ones(len(self._choices))
        sigma = real_array(self.noise if noise is None else noise, "noise")
        if sigma.shape not in ((), self._data.shape) or not (
            0 <= sigma.min() <= sigma.max() < np.inf
        ):
            raise InvalidInputError(
                Argument("noise"), f" is {noise!r}; give a standard deviation per phenotype."
            )
        return np.broadcast_to(sigma, len(self._choices))

    def standard_errors(self, noise: ArrayLike | None = None, samples: int = 100) -> FloatArray:
        """Return each parameter's posterior standard deviation.

        Parameters
        ----------
        noise
            A measurement's standard deviation, in place of the estimate.
        samples
            The number of draws, for a model of over 5,000 parameters. A smaller one's are exact.

        Returns
        -------
        ndarray
            Shaped like θ. It is ∞ where neither the data nor the penalty holds the parameter.
        """
        scales, samples = self._scales(noise), whole_number(samples, "samples", 1)
        errors = np.empty((self._data.rows.m, len(scales)))
        for choice in dict.fromkeys(self._choices):
            own = np.array([one is choice for one in self._choices])
            deviations = np.sqrt(choice.posterior.variances(self._fix, samples))
            errors[:, own] = np.outer(deviations * self.free, scales[own])
            errors[np.ix_(choice.posterior.unbounded(self._fix), own)] = np.inf
        return errors.reshape(self.model.theta.shape)

    def sample(
        self, k: int, rng: np.random.Generator | int | None = None, noise: ArrayLike | None = None
    ) -> FloatArray:
        """Return draws of θ from the posterior, in the gauge.

        Parameters
        ----------
        k
            How many.
        rng
            A generator or a seed.
        noise
            A measurement's standard deviation, in place of the estimate.

        Returns
        -------
        ndarray
            They lie along a new last axis. For one phenotype that is (M, k), which `Model` takes as
            a batch.
        """
        k, theta, scales = whole_number(k, "k", 1), self.model.theta, self._scales(noise)
        require_memory(16 * theta.size * k, f"{count(k)} samples", "draw fewer at a time")
        draws, rng = np.empty((len(theta), len(scales), k)), np.random.default_rng(rng)
        for j, choice in enumerate(self._choices):
            if (n := int(choice.posterior.unbounded(self._fix).sum())) > 0:
                raise InvalidInputError(
                    f"With beta={choice.beta}, nothing holds {n:,} parameters that the data leave "
                    "open, so they have no posterior; fit with errors, or a positive beta."
                )
            done = 0
            for part in choice.posterior.deviations(k, rng):
                draws[:, j, done : done + part.shape[1]] = scales[j] * self._fix(part)
                done += part.shape[1]
        samples = draws.reshape(*theta.shape, k)
        samples += theta[..., None]
        return samples

    def to_frame(self, uncertainty: bool = False, noise: ArrayLike | None = None) -> pd.DataFrame:
        """Return the model's table with the column ``determined``.

        Parameters
        ----------
        uncertainty
            Whether to add ``penalty_dependence`` and ``standard_error``.
        noise
            A measurement's standard deviation, in place of the estimate.

        Returns
        -------
        DataFrame
        """
        columns: dict[str, FloatArray | BoolArray] = {
            "value": self.model.theta,
            "determined": self.determined,
        }
        if uncertainty:
            columns["penalty_dependence"] = self.penalty_dependence()
            columns["standard_error"] = self.standard_errors(noise)
        return parameter_frame(self.model.embedding, columns, self.model.phenotypes)

    def summary(self) -> str:
        """Return a few lines on the fit's quality, and on how much the data determine.

        It costs about a fit, so it leaves out what would take longer and was not yet asked for.
        """
        data, choices = self._data, self._choices
        quality = f"R²: {numbers(self.r_squared, 4)}"
        asked = choices[0].method == "cv" or "held_out_r_squared" in vars(self)
        if asked and self.held_out_r_squared is not None:
            quality += f"; held out: {numbers(self.held_out_r_squared, 4)}"
        if self.bits is not None:
            unit = "read" if data.assay.loss == "bins" else "trial"
            quality += f"; {numbers(self.bits, 3)} bits a {unit}"
        held, n = data.noise.held, data.noise.measured.sum()
        values = zip(self.model.space.decode(data.codes[held]), data.Y.T[held], strict=True)
        lines = [
            f"Fitted {plural(data.rows.m, 'parameter')} to {plural(n, 'measurement')}.",
            *(f"Held {brief(sequence)} at {numbers(value, 6)}" for sequence, value in values),
            *(f"Phenotypes: {', '.join(names)}" for names in [self.model.phenotypes] if names),
            "Gauge: none, so only the predictions mean anything"
            if self.gauge is None
            else f"Gauge: {self.gauge!r}",
            *link_lines(choices),
            penalty_line(choices),
            *noise_lines(choices),
            quality,
            *constant_lines(data, self._latent),
            *nonlinearity_lines(data, self._latent),
            *shared_lines(data, self.model.theta, self.free),
            *overlap_lines(data, self.model.embedding, self.model.theta),
        ]
        determined = self.determined if data.openness.if_quick() else None
        orders = feature_orders(self.minimizer.embedding)
        return "\n".join([*lines, *determined_lines(orders, self.free, determined)])

    def __str__(self) -> str:
        return self.summary()

    def __repr__(self) -> str:
        return f"<Fit of {self.model!r}, R² {numbers(self.r_squared, 4)}>"
