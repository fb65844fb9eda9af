"""The turns between Newton's method, the strengths and the noise.

The strengths are chosen as for a linear fit, on the weighted linear fit that stands for the loss at
the current θ. That is penalized quasi-likelihood.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gaugekit._utils.matrices import dot
from gaugekit._utils.types import FloatArray
from gaugekit.core import links
from gaugekit.fitting.data import Data
from gaugekit.fitting.likelihoods import Gaussian, Likelihood
from gaugekit.fitting.local import Grid
from gaugekit.fitting.loss import SquaredLoss
from gaugekit.fitting.noise import Noise, Source
from gaugekit.fitting.nonlinear.newton import Newton, State, floored
from gaugekit.fitting.nonlinear.scatter import leverages, uneven_noise
from gaugekit.fitting.nonlinear.start import refreshed, variance
from gaugekit.fitting.strengths.choice import Choice

_ROUNDS = 6
_ROUGH = 2e-4  # the share of the objective at which Newton stops within a round
_SETTLED = 0.02  # the mean square of a round's changes, in variances of the noise
_NOISELESS = 1e-4  # the penalty that stands for none, in units of a measurement's curvature
_MISFIT = 0.01  # the R² that weighing rows by their noise may cost, beyond chance


class Round(NamedTuple):
    choice: Choice
    likelihood: Likelihood
    """Its weights are the measurements' over `variances`."""
    state: State
    variances: FloatArray


@dataclass(frozen=True, eq=False)
class Rounds:
    data: Data
    noise: Noise
    newton: Newton
    choose: Callable[[Data], list[Choice]]
    chosen: bool
    """Whether the strengths are to be chosen, and not given."""
    link_moves: bool

    def settled(self, likelihood: Likelihood, state: State) -> Round:
        """Return the last round. Its θ is rough, and may not have met its strengths yet."""
        variances: FloatArray = np.ones(len(state.phi))
        moved = np.inf
        # Counts and known errors say how their noise varies.
        learns = isinstance(likelihood, Gaussian) and self.noise.errors is None
        even: Round | None = None
        for turn in range(_ROUNDS):
            if turn and self.link_moves:
                state = refreshed(self.data.assay, likelihood, state)
            before = self._chosen(likelihood, state, variances)
            choice, likelihood, state, _ = before
            given = not self.chosen and self.noise.errors is None
            if not self.link_moves or (given and not state.curve.standardized):
                return before  # further rounds would change little, or nothing
            state = self.newton.minimize(state, likelihood, choice.penalty, _ROUGH)
            latest = before._replace(state=state)
            last, moved = moved, _moved(likelihood, before.state, state)
            if even is not None and _misfits(even, latest):
                _, likelihood, state, variances = latest = even
                even, learns, moved = None, False, np.inf
                continue
            if learns and choice.method == "auto" and choice.noise is not None:
                plain = likelihood.weighted(likelihood.weights * variances)
                found = uneven_noise(plain, variances, state, _freedom(latest))
                if np.log(found / variances).std() > 0.2 and turn < _ROUNDS - 1:
                    even, moved = even or latest, np.inf
                    likelihood, variances = plain.weighted(plain.weights / found), found
                    continue
            # Strengths that are chosen from random draws do not settle further than those let them.
            if not _SETTLED <= moved < last:
                break
        return latest

    def _chosen(self, likelihood: Likelihood, state: State, variances: FloatArray) -> Round:
        """Return the strengths for `state`."""
        [choice] = self.choose(self._working(likelihood, state, variances))
        choice, likelihood = _on_the_loss(choice, self.noise, likelihood)
        found = Round(choice, likelihood, state, variances)
        return found._replace(state=_tilted(found)) if choice.method == "auto" else found

    def _working(self, likelihood: Likelihood, state: State, variances: FloatArray) -> Data:
        """Return the linear data whose fit is a step of Fisher scoring from `state`."""
        data, noise, link = self.data, self.noise, state.curve.link
        unit = likelihood.weighted(np.ones(len(likelihood.y)))
        local = unit.local(link, state.phi, False)
        gains = floored(local.fisher.own, unit.weights, noise.measured, 2e-5)
        relative, slopes = noise.relative * gains / variances, np.sqrt(gains)
        source: Source
        if data.assay.counts:
            source = "labels" if data.single_trials else "counts"
            residuals = -local.gradient / gains
            # Their variance is known, but for 1 + s².
            errors = np.where(relative, relative, 1) ** -0.5 if self.chosen else None
        else:
            # Where the slope is floored too, a residual counts in full towards the noise.
            missed = likelihood.y - link.value(state.phi)
            source, residuals = "link", missed / np.copysign(slopes, link.slope(state.phi))
            errors = None if noise.errors is None else noise.errors / slopes
        working = Noise(errors, relative, noise.held, source)
        return replace(data, Y=(state.phi + residuals)[None], shape=(), noises=[working])


def _on_the_loss(choice: Choice, noise: Noise, likelihood: Likelihood) -> tuple[Choice, Likelihood]:
    """Return a choice for the working data in the units of the loss, and the loss's weights."""
    penalty, s, counts = choice.penalty, choice.noise, not isinstance(likelihood, Gaussian)
    if choice.method != "given" and not penalty.proper:
        # With no penalty at all, a value beyond a bound of the link would need an infinite φ.
        usual = choice.problem.full_weights[noise.measured].mean()
        penalty = penalty.at(np.ones(len(penalty.strengths))).scaled(
            0.1 if counts else _NOISELESS * usual
        )
    if s is not None and counts:
        penalty, s = penalty.scaled(1 + s**2), (1 + s**2) ** 0.5
    elif s is not None and noise.errors is not None:
        likelihood = likelihood.weighted(noise.weights(s**2) * noise.measured)
    return replace(choice, penalty=penalty, noise=s), likelihood


def _freedom(found: Round) -> float:
    """Return γ, the effective number of parameters. At the likeliest strengths γσ² is θᵀDθ."""
    theta = found.state.theta
    return dot(theta, found.choice.penalty.gradient(theta)) / variance(
        found.likelihood, found.state
    )


def _tilted(found: Round) -> State:
    """Add to the link's penalty what integrating θ out would, ½ ln det A, to first order.

    Without it a steeper link is favoured, since it needs a smaller θ. The slope of that term is the
    sum of each row's leverage times the change in ln g′.
    """
    _, likelihood, state, _ = found
    if not (isinstance(likelihood, Gaussian) and len(state.curve.S)):
        return state
    link, grid, freedom = state.curve.link, Grid(state.phi), _freedom(found)
    slopes = link.slope(grid.points)
    changes = np.gradient(links.jacobian(link, grid.points), grid.spacing, axis=1)
    damped = grid.sums(likelihood.weights) * (1 - leverages(grid, likelihood, state, freedom))
    tilt = np.einsum("kc,c->k", changes, damped * slopes) / dot(damped, slopes**2)
    tilt *= freedom * variance(likelihood, state)
    return state._replace(curve=replace(state.curve, tilt=tilt))


def _misfits(even: Round, weighed: Round) -> bool:
    """Return whether weighing the rows by their noise has cost much of the plain R².

    If the scatter is noise, both fits estimate the same θ. If it is what the model lacks, the
    weights only give up on the rows that the model misses.
    """
    plain = even.likelihood
    before, after = (plain.value(own.state.curve.link, own.state.phi) for own in (even, weighed))
    # The even fit takes up the noise of the rows that have leverage, and those may be the noisiest.
    grid = Grid(even.state.phi)
    own = leverages(grid, plain, even.state, _freedom(even))
    by_chance = dot(own, grid.sums(weighed.variances)) * variance(plain, weighed.state)
    return after - before > by_chance + _MISFIT * SquaredLoss(plain.y, plain.weights).baseline


def _moved(likelihood: Likelihood, before: State, after: State) -> float:
    """Return the mean square of the predictions' changes, in variances of the noise."""
    if isinstance(likelihood, Gaussian):  # φ and the link may move together, to no effect
        w = likelihood.weights
        change = after.curve.link.value(after.phi) - before.curve.link.value(before.phi)
    else:
        w = likelihood.local(after.curve.link, after.phi, False).fisher.own
        change = after.phi - before.phi
    return dot(w * change, change) / int(np.count_nonzero(w)) / variance(likelihood, after)
