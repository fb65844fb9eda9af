"""How the noise varies along a link, as it does when it is a share of the value.

The rows where a link is steep decide θ. Were they noisier than the fit takes them to be, their
noise would pass for interactions.
"""

from __future__ import annotations

import numpy as np

from gaugekit._utils.matrices import dot
from gaugekit._utils.types import FloatArray
from gaugekit.fitting.likelihoods import Likelihood
from gaugekit.fitting.local import Grid
from gaugekit.fitting.nonlinear.newton import State

_BANDS = 10
_USUAL = 8  # residuals' worth of belief that a band has the usual noise
_BY_CHANCE = 1e-3


def leverages(grid: Grid, likelihood: Likelihood, state: State, freedom: float) -> FloatArray:
    """Return about the leverage of a row in each cell, in a fit of `freedom` effective parameters.

    They are taken to grow with w g′², but never past 1.
    """
    rows = grid.sums(np.sign(likelihood.weights))
    gains = grid.sums(likelihood.weights) / rows.clip(1) * state.curve.link.slope(grid.points) ** 2
    freedom, left = min(freedom, rows.sum() / 2), np.ones(len(rows))
    for _ in range(20):
        left = 1 / (1 + freedom * gains / dot(rows * left, gains))
    return 1 - left


def uneven_noise(
    likelihood: Likelihood, variances: FloatArray, state: State, freedom: float
) -> FloatArray:
    """Return each row's noise variance over what its weight says, with a mean of 1.

    `state` was fitted with the weights over `variances`. Those are returned, unless the residuals
    in some bands of φ depart from them by more than chance.
    """
    from scipy.special import chdtrc

    grid, w = Grid(state.phi), likelihood.weights
    rows = grid.sums(np.sign(w))
    own = leverages(grid, likelihood.weighted(w / variances), state, freedom)
    # The bands are narrow where the rows are many, and where they have leverage.
    mass = rows / rows.sum() + rows * own / (dot(rows, own) or 1)
    bands = ((np.cumsum(mass) - mass / 2) / mass.sum() * _BANDS).astype(int)

    def by_band(values: FloatArray) -> FloatArray:
        return np.bincount(bands, values).astype(np.float64)[np.bincount(bands, rows) > 0]

    left = by_band(rows * (1 - own))

    def ratios(squares: FloatArray) -> FloatArray:
        sums = by_band(grid.sums(squares))
        return (sums * float(left.sum() / (sums.sum() or 1)) + _USUAL) / (left + _USUAL)

    squares = w * (likelihood.y - state.curve.link.value(state.phi)) ** 2
    missed = ratios(squares / variances)
    if not chdtrc(len(left) - 1, dot(left, missed - 1 - np.log(missed))) < _BY_CHANCE:
        return variances
    centres = by_band(mass * grid.points) / by_band(mass)
    curve: FloatArray = np.exp(np.interp(grid.points, centres, np.log(ratios(squares))))
    return curve.take(grid.cells) * (float(rows.sum()) / dot(rows, curve))
