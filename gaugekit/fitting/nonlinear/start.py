"""Where Newton's method starts. A link makes the objective non-convex, so that matters."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gaugekit._utils.types import BoolArray, FloatArray, Report
from gaugekit.core.protocols import Link
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.fitting.assay import Assay
from gaugekit.fitting.data import Data
from gaugekit.fitting.likelihoods import Gaussian, Likelihood, Multinomial
from gaugekit.fitting.loss import SquaredLoss
from gaugekit.fitting.nonlinear.curves import Curve, curve_for, first_bins, first_sigmoid
from gaugekit.fitting.nonlinear.newton import Newton, State, floored
from gaugekit.fitting.nonlinear.subspace import Direction
from gaugekit.fitting.penalty import Penalty, default_penalty
from gaugekit.fitting.problem import Problem, tempered
from gaugekit.fitting.rows.base import MeasuredRows
from gaugekit.fitting.rows.patterns import PatternRows
from gaugekit.fitting.sharing import checked, first_of_each, witnesses
from gaugekit.fitting.solvers.direct import Direct
from gaugekit.fitting.solvers.minimizer import Minimizer
from gaugekit.fitting.solvers.solver import Solver
from gaugekit.models.links import Monotone, Sigmoid

_LOOSE = 3e-3  # the share of the objective at which a first fit stops
_BY_CHANCE = 0.003
_WEAK = 0.3  # the precision of a first fit's prior, on the latent scale
# That on interactions is so many times more. Where a link is flat, the data hardly move φ from its
# start, and equal priors would leave most of a nearly dead library's trait in the pairs.
_FIRMER = 30


class NoLinkError(InvalidInputError):
    """The data cannot tell a link."""


def newton_for(data: Data, rows: MeasuredRows, penalty: Penalty, report: Report) -> Newton:
    noise, solver = data.noise, data.solver
    constant = _constant(rows, noise.measured, penalty, solver) if data.assay.fits_link else None
    return Newton(rows, noise.measured, noise.held, constant, solver, report)


def start(
    data: Data, newton: Newton, likelihood: Likelihood, penalty: Penalty
) -> tuple[State, bool]:
    """Return a first θ and link, and whether the link is to move with the whole model.

    Interactions can undo a curve, as the square of an additive trait is pairwise. So the link is
    first fitted with the additive part alone. That is the start unless the whole model does far
    better. If most sequences have effects of their own, which could make up for any curve, the link
    even stays there.
    """
    rows, used, assay = newton.rows, newton.measured, data.assay
    if assay.loss == "binomial":
        return State(np.zeros(rows.m), np.zeros(rows.n), Curve.fixed(Sigmoid())), True
    if not (assay.fits_link and isinstance(rows, PatternRows) and rows.orders.max() > 1):
        return _from_linear(assay, newton, likelihood, penalty), True
    which, low = rows.low(1)
    if low.m == 1:  # too long for its additive part to be held apart
        return _from_linear(assay, newton, likelihood, penalty), True
    ridge = default_penalty(low.m, low.orders)
    try:
        additive = _from_linear(
            assay, newton_for(data, low, ridge, newton.report), likelihood, ridge
        )
    except NoLinkError:  # the trait may lie in the interactions alone
        return _from_linear(assay, newton, likelihood, penalty), True
    distinct = first_of_each(rows.groups, used)
    shared = bool(witnesses(rows, distinct)[distinct].all())
    if shared and 2 * rows.layout.rank < used.sum():
        whole = _from_linear(assay, newton, likelihood, penalty)
        gain = likelihood.value(additive.curve.link, additive.phi) - likelihood.value(
            whole.curve.link, whole.phi
        )
        # By chance, each parameter gains half the noise's variance.
        if gain > 2 * rows.layout.rank * variance(likelihood, whole):
            return whole, True
    theta: FloatArray = np.zeros(rows.m)
    theta[which] = additive.theta
    if not penalty.default:
        theta = _least(rows, used, penalty, newton.solver, additive.phi, theta)
    return additive._replace(theta=theta), shared


def variance(likelihood: Likelihood, state: State) -> float:
    """Return about the noise's variance, in the units of the loss."""
    if not isinstance(likelihood, Gaussian):
        return 1.0
    least = 1e-12 * SquaredLoss(likelihood.y, likelihood.weights).baseline
    loss = likelihood.value(state.curve.link, state.phi)
    return 2 * max(loss, least) / int(np.count_nonzero(likelihood.weights))


def refreshed(assay: Assay, likelihood: Likelihood, state: State) -> State:
    """Return the state with the penalty and the knots of a named link set for its φ."""
    if not (assay.fits_link and assay.is_named):
        return state
    curve = curve_for(state.curve.link, likelihood, state.phi, variance(likelihood, state))
    return state._replace(curve=curve)


def _from_linear(assay: Assay, newton: Newton, likelihood: Likelihood, penalty: Penalty) -> State:
    """Return the fit under a weak penalty, starting from a linear one."""
    rows, link, y = newton.rows, assay.link, likelihood.y
    w, used = tempered(likelihood.weights), newton.measured
    if assay.fits_link:
        _require_shared(rows, used)
    if penalty.default:
        penalty = replace(penalty, shape=penalty.shape * rows.typical_entries**2)
    problem, even = Problem(rows, w), np.full(len(penalty.strengths), _WEAK)
    linear = Minimizer(problem, penalty.at(even).scaled(w[used].mean()), newton.solver)
    if assay.link == "monotone" or assay.loss == "bins":
        _require_trait(linear, y)
    penalty = penalty.at(even * np.where(np.arange(len(even)) > 1, _FIRMER, 1))
    if isinstance(likelihood, Multinomial):
        theta = linear.solve(y - np.average(y, weights=w), rtol=1e-3)
        point = newton.standardized(Direction(theta, rows.times(theta)))[0]
        state = State(*point, Curve.free(first_bins(likelihood, point.phi)))
    else:
        first = first_sigmoid(likelihood)
        theta = linear.solve(_inverted(first, y), rtol=1e-3)
        state = State(theta, rows.times(theta), Curve.free(first))

    def improved(state: State, assay: Assay) -> State:
        state = refreshed(assay, likelihood, state)
        return newton.minimize(
            state, likelihood, penalty.scaled(variance(likelihood, state)), _LOOSE
        )

    # Any link starts from a sigmoid. A free one would bend to what is still wrong in φ, and one
    # with flat parts would leave sequences stranded there.
    state = improved(state, assay if assay.is_named else Assay("sigmoid", "squared"))
    if link is not None and not isinstance(link, str):
        phi = _inverted(link, state.curve.link.value(state.phi))
        steep = floored(
            w * np.abs(link.slope(phi)) * state.curve.link.slope(state.phi), w, used, 1e-4
        )
        matching = Minimizer(
            Problem(rows, steep), penalty.scaled(steep[used].mean()), newton.solver
        )
        theta = matching.solve(phi, rtol=1e-3)
        state = State(
            theta, rows.times(theta), (Curve.free if assay.fits_link else Curve.fixed)(link)
        )
    if link == "monotone":
        point, shift, scale = newton.standardized(Direction(*state[:2]))
        knots = np.linspace(state.phi.min(), state.phi.max(), 64)
        sigmoid = state.curve.link
        spline = Monotone(knots, np.r_[sigmoid.value(knots[:1]), sigmoid.slope(knots)])
        state = State(*point, Curve.free(spline.rescaled(shift, scale)))
    return refreshed(assay, likelihood, improved(state, assay))


def _require_trait(linear: Minimizer, y: FloatArray) -> None:
    """Refuse what a linear fit explains no better than chance, by the F test.

    A trait is given variance 1 however small it is, and would then show noise as sure effects.
    """
    from scipy.special import fdtrc

    rows, w = linear.problem.rows, linear.problem.full_weights
    loss, n = SquaredLoss(y - np.average(y, weights=w), w), np.count_nonzero(w)
    left = loss.value(rows.times(linear.solve(loss.y, rtol=1e-3))) + 1e-12 * loss.baseline
    rank = rows.layout.rank - 1 if isinstance(rows, PatternRows) else rows.m
    used = float(np.clip(rank, 1, 0.8 * n))
    if (
        not fdtrc(used, n - 1 - used, (loss.baseline / left - 1) * (n - 1 - used) / used)
        < _BY_CHANCE
    ):
        raise NoLinkError(
            "The features explain the measurements no better than they would noise, so there is "
            "no trait for a link to act on; fit a linear model, or other features."
        )


def _constant(
    rows: MeasuredRows, used: BoolArray, penalty: Penalty, solver: Solver
) -> Direction | None:
    """Return the parameters of least penalty that give φ = 1, if there are any."""
    theta: FloatArray = np.zeros(rows.m)
    (which, low), ones = rows.low(0), np.ones(rows.n)
    if len(which):
        theta[which] = Direct(Problem(low, used * 1.0), default_penalty(low.m, low.orders)).solve(
            ones
        )
    if penalty.shape[which].any() or not len(which):
        theta = _least(rows, used, penalty, solver, ones, theta)
    phi = rows.times(theta)
    return Direction(theta, ones) if np.abs(phi - 1).max() < 1e-7 else None


def _least(
    rows: MeasuredRows,
    used: BoolArray,
    penalty: Penalty,
    solver: Solver,
    phi: FloatArray,
    theta: FloatArray,
) -> FloatArray:
    """Return the θ of least penalty that fits φ, or `theta` where that limit cannot be taken."""
    if penalty.metric is not None and not solver.factors(rows.m):
        return theta
    return Minimizer(Problem(rows, used * 1.0), penalty.at(0 * penalty.strengths), solver).solve(
        phi
    )


def _require_shared(rows: MeasuredRows, used: BoolArray) -> None:
    if checked(rows, first_of_each(rows.groups, used)).sum() < 4:
        raise NoLinkError(
            "Each sequence has an effect of its own, as single mutants do, so any curve fits them "
            "and nothing tells the link; leave ",
            Argument("link"),
            " out, or add sequences that combine those effects.",
        )


def _inverted(link: Link, y: FloatArray) -> FloatArray:
    """Return roughly the φ at which a user's link gives each y, or is nearest to it."""
    grid = np.sinh(np.linspace(-10, 10, 2001))
    with np.errstate(all="ignore"):
        values, slopes = link.value(grid), link.slope(grid)
    if (
        np.shape(values) != grid.shape
        or not (usable := np.isfinite(values) & np.isfinite(slopes)).any()
    ):
        raise InvalidInputError(
            Argument("link"),
            f" is {link!r}, whose value and slope are not a number for each φ; return those.",
        )
    if (np.sign(np.diff(values[usable])) * np.sign(slopes[usable][1:])).sum() < 0:
        raise InvalidInputError(
            Argument("link"),
            f" is {link!r}, whose slope is not that of its value; correct its sign.",
        )
    low, high = np.clip(np.quantile(y, [0.02, 0.98]), values[usable].min(), values[usable].max())
    order = np.flatnonzero(usable)[values[usable].argsort(kind="stable")]
    margin = 0.02 * (high - low)  # a bound is reached only at infinity
    phi: FloatArray = np.interp(y.clip(low + margin, high - margin), values[order], grid[order])
    return phi
