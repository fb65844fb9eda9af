"""What a nonlinear fit settled on for one phenotype."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Final

import numpy as np

from gaugekit._utils.types import BoolArray, FloatArray
from gaugekit.core.protocols import Link
from gaugekit.fitting.likelihoods import Gaussian, Likelihood, Multinomial
from gaugekit.fitting.loss import SquaredLoss
from gaugekit.fitting.nonlinear.curves import Curve
from gaugekit.fitting.nonlinear.newton import Newton, State
from gaugekit.fitting.nonlinear.posterior import LinkedPosterior
from gaugekit.fitting.posterior import Posterior
from gaugekit.fitting.problem import tempered
from gaugekit.fitting.strengths.choice import Choice

HELD: Final = 1e3  # times all measurements, which a held row weighs in the posterior


@dataclass(frozen=True, eq=False)
class LinkedChoice(Choice):
    """A `Choice` whose `problem` is the weighted linear fit at the minimum."""

    likelihood: Likelihood
    newton: Newton
    state: State
    """Its curve has the link's penalty, even if the link did not move with this model."""
    link_moves: bool
    """Whether the link was fitted with this model, and not with its additive part alone."""
    variances: FloatArray
    """Each row's noise over what its weight says, by which the likelihood's weights are divided."""

    @property
    def link(self) -> Link:
        return self.state.curve.link

    @cached_property
    def posterior(self) -> Posterior:
        curve, stiff = self.state.curve, self.newton.with_springs(self.likelihood, HELD)
        local = stiff.local(curve.link, self.state.phi, bool(len(curve.S)))
        return LinkedPosterior(
            self.problem,
            self.penalty,
            self.data,
            local.link_curvature + curve.S,
            local.fisher.cross,
            self.newton.constraints(self.state),
        )

    def expected(self, phi: FloatArray) -> FloatArray:
        return self.likelihood.expected(self.link, phi)

    def scoring(self, y: FloatArray) -> SquaredLoss:
        return SquaredLoss(
            y, tempered(self.likelihood.weights * self.variances * self.data.noise.measured)
        )

    def residual_noise(self, y: FloatArray, phi: FloatArray, spent: int = 0) -> float:
        if isinstance(self.likelihood, Gaussian):
            link_freedom = len(self.state.curve.S) - len(self.newton.constraints(self.state))
            return super().residual_noise(y, phi, link_freedom)
        # Counts scatter at least as their loss says. Beyond that it is Pearson's dispersion.
        local, used = self.likelihood.local(self.link, phi, False), self.data.noise.measured
        if self.data.single_trials:
            return 1.0
        squares = np.sum(local.gradient[used] ** 2 / self.problem.full_weights[used])
        return float(np.sqrt(max(1, squares / max(self.posterior.residual_freedom, 1))))

    def held_out_values(self, y: FloatArray, folds: list[BoolArray]) -> FloatArray:
        start = self.state if self.link_moves else self.state._replace(curve=Curve.fixed(self.link))
        expected = np.zeros(len(y))
        for held in folds:
            training = self.likelihood.weighted(self.likelihood.weights * ~held)
            if not np.ptp(own := y[training.weights > 0]):  # as when it has the only positive label
                expected[held] = own[0]
                continue
            found = self.newton.minimize(start, training, self.penalty, 1e-5)
            expected[held] = training.expected(found.curve.link, found.phi[held])
        return expected

    def bits(self) -> float:
        """Return the mean of log₂ P(outcome | sequence)/P(outcome) over the reads or trials."""
        own = self.likelihood.weighted(self.likelihood.weights * self.data.noise.measured)
        shares = own.shares if isinstance(own, Multinomial) else np.array([own.y, 1 - own.y])
        overall = np.average(shares, axis=1, weights=own.weights).clip(1e-300)
        nats = -overall @ np.log(overall) - own.value(self.link, self.state.phi) / own.weights.sum()
        return float(nats / np.log(2))
