"""A nonlinear fit of one phenotype: the turns between Newton and the strengths.

The strengths are chosen as for a linear fit, on the weighted linear fit that stands for the loss at
the current θ. That is penalized quasi-likelihood.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gaugekit._utils.matrices import dot
from gaugekit._utils.types import Report
from gaugekit.core import links
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.fitting.data import Data
from gaugekit.fitting.likelihoods import Binomial, Gaussian, Likelihood
from gaugekit.fitting.local import Grid
from gaugekit.fitting.noise import Noise, Source
from gaugekit.fitting.nonlinear.choice import HELD, LinkedChoice
from gaugekit.fitting.nonlinear.curves import Curve
from gaugekit.fitting.nonlinear.newton import State, floored
from gaugekit.fitting.nonlinear.start import newton_for, refreshed, start, variance
from gaugekit.fitting.nonlinear.subspace import Direction
from gaugekit.fitting.penalty import Penalty
from gaugekit.fitting.problem import Problem
from gaugekit.fitting.strengths.choice import Choice, choose
from gaugekit.models.links import Spline

_ROUNDS = 6
_ROUGH = 2e-4  # the share of the objective at which Newton stops within a round
_SETTLED = 0.02  # the mean square of a round's changes, in variances of the noise
_NOISELESS = 1e-4  # the penalty that stands for none, in units of a measurement's curvature


def fit_nonlinear(
    data: Data, j: int, beta: object, penalty: Penalty, by_order: bool, seed: int, report: Report
) -> LinkedChoice:
    """Return the fit of the phenotype `j`."""
    noise, assay = data.noises[j], data.assay
    if not np.ptp(data.Y[j, noise.measured]):
        raise InvalidInputError(
            Argument("y"),
            " is the same in every row, so there is no effect to fit and no curve to see; check "
            "it.",
        )
    # Until the noise is known, no measurement counts as much more precise than the usual one.
    first = 1.0 if noise.errors is None else float(np.median(noise.errors[noise.measured]) ** 2)
    likelihood = assay.likelihood(data.Y[j], noise.weights(first) * noise.measured)
    newton = newton_for(data, data.rows, penalty, report)
    state, link_moves = start(data, newton, likelihood, penalty)
    curve = state.curve
    if not link_moves:
        state = state._replace(curve=Curve.fixed(curve.link))
    moved = np.inf
    for turn in range(_ROUNDS):
        if turn and link_moves:
            state = refreshed(assay, likelihood, state)
        working = _working(data, noise, likelihood, state, beta)
        [choice] = choose(working, beta, penalty, by_order, seed, report)
        choice, likelihood = _on_the_loss(choice, noise, likelihood)
        if choice.method == "auto":
            state = _tilted(likelihood, state, choice.penalty)
        given = choice.method == "given" and noise.errors is None
        if not link_moves or (given and not state.curve.standardized):
            break  # further rounds would change little, or nothing
        before, state = state, newton.minimize(state, likelihood, choice.penalty, _ROUGH)
        last, moved = moved, _moved(likelihood, before, state)
        # Strengths that are chosen from random draws do not settle further than those let them.
        if not _SETTLED <= moved < last:
            break
    state = newton.minimize(state, likelihood, choice.penalty, _rtol(likelihood, state))
    penalty = choice.penalty
    if not link_moves and isinstance(curve.link, Spline) and curve.standardized:
        point, shift, scale = newton.standardized(Direction(*state[:2]))
        state = State(*point, replace(curve, link=curve.link.rescaled(shift, scale)))
        penalty = penalty.scaled(scale**2)
    elif not link_moves:
        state = state._replace(curve=curve)
    stiff = newton.with_springs(likelihood, HELD)
    # As the posterior takes it, or a held row would magnify the least difference between the two.
    curvature = stiff.local(state.curve.link, state.phi, bool(len(state.curve.S))).fisher.own
    problem = Problem(data.rows, floored(curvature, stiff.weights, newton.measured, 1e-8))
    return LinkedChoice(
        data,
        problem,
        penalty,
        choice.noise,
        choice.method,
        choice.by_order,
        seed,
        likelihood,
        replace(newton, report=None),
        state,
        link_moves,
    )


def _tilted(likelihood: Likelihood, state: State, penalty: Penalty) -> State:
    """Add to the link's penalty what integrating θ out would, ½ ln det A, to first order.

    Without it a steeper link is favoured, since it needs a smaller θ. The slope of that term is the
    sum of each row's leverage times the change in ln g′. Leverages are taken to grow with w g′²,
    but never past 1, and to sum to γ. At the likeliest strengths γσ² is θᵀDθ.
    """
    if not (isinstance(likelihood, Gaussian) and len(state.curve.S)):
        return state
    link, grid = state.curve.link, Grid(state.phi)
    slopes, weights = link.slope(grid.points), grid.sums(likelihood.weights)
    changes = np.gradient(links.jacobian(link, grid.points), grid.spacing, axis=1)
    size = dot(state.theta, penalty.gradient(state.theta))
    rows = grid.sums(np.sign(likelihood.weights))
    gamma = min(size / variance(likelihood, state), rows.sum() / 2)
    damped = weights
    for _ in range(20):
        damped = weights / (1 + gamma * weights * slopes**2 / dot(damped, slopes**2) / rows.clip(1))
    tilt = np.einsum("kc,c->k", changes, damped * slopes) / dot(damped, slopes**2)
    return state._replace(curve=replace(state.curve, tilt=size * tilt))


def _rtol(likelihood: Likelihood, state: State) -> float:
    """Return the share of the objective at which Newton stops."""
    if isinstance(likelihood, Binomial):  # it converges quadratically, so digits come cheap
        return 1e-13
    if not isinstance(state.curve.link, Spline):
        return 1e-7
    # Its knots are ours to choose, so less than this much log-likelihood means nothing.
    return float(np.clip(0.1 / np.count_nonzero(likelihood.weights), 1e-6, 1e-4))


def _working(data: Data, noise: Noise, likelihood: Likelihood, state: State, beta: object) -> Data:
    """Return the linear data whose fit is a step of Fisher scoring from `state`."""
    unit = likelihood.weighted(np.ones(len(likelihood.y)))
    local = unit.local(state.curve.link, state.phi, False)
    gains = floored(local.fisher.own, unit.weights, noise.measured, 2e-5)
    z, relative = state.phi - local.gradient / gains, noise.relative * gains
    errors = None if noise.errors is None else noise.errors / np.sqrt(gains)
    if data.assay.counts and isinstance(beta, str):  # their variance is known, but for 1 + s²
        errors = np.where(relative, relative, 1) ** -0.5
    source: Source = (
        "link" if not data.assay.counts else "labels" if data.single_trials else "counts"
    )
    working = Noise(errors, relative, noise.held, source)
    return replace(data, Y=z[None], shape=(), noises=[working])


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


def _moved(likelihood: Likelihood, before: State, after: State) -> float:
    """Return the mean square of the predictions' changes, in variances of the noise."""
    if isinstance(likelihood, Gaussian):  # φ and the link may move together, to no effect
        w = likelihood.weights
        change = after.curve.link.value(after.phi) - before.curve.link.value(before.phi)
    else:
        w = likelihood.local(after.curve.link, after.phi, False).fisher.own
        change = after.phi - before.phi
    return dot(w * change, change) / int(np.count_nonzero(w)) / variance(likelihood, after)
