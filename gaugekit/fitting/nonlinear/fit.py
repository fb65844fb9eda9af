"""A nonlinear fit of one phenotype, from its start to what its posterior needs."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from gaugekit._utils.types import Report
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.fitting.data import Data
from gaugekit.fitting.likelihoods import Binomial, Likelihood
from gaugekit.fitting.nonlinear.choice import HELD, LinkedChoice
from gaugekit.fitting.nonlinear.curves import Curve
from gaugekit.fitting.nonlinear.newton import State, floored
from gaugekit.fitting.nonlinear.rounds import Rounds
from gaugekit.fitting.nonlinear.start import newton_for, start
from gaugekit.fitting.nonlinear.subspace import Direction
from gaugekit.fitting.penalty import Penalty
from gaugekit.fitting.problem import Problem
from gaugekit.fitting.strengths.choice import choose
from gaugekit.models.links import Spline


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
    chooser = partial(
        choose, beta=beta, penalty=penalty, by_order=by_order, seed=seed, report=report
    )
    rounds = Rounds(data, noise, newton, chooser, isinstance(beta, str), link_moves)
    choice, likelihood, state, variances = rounds.settled(likelihood, state)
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
        variances,
    )


def _rtol(likelihood: Likelihood, state: State) -> float:
    """Return the share of the objective at which Newton stops."""
    if isinstance(likelihood, Binomial):  # it converges quadratically, so digits come cheap
        return 1e-13
    if not isinstance(state.curve.link, Spline):
        return 1e-7
    # Its knots are ours to choose, so less than this much log-likelihood means nothing.
    return float(np.clip(0.1 / np.count_nonzero(likelihood.weights), 1e-6, 1e-4))
