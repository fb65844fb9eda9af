"""The prior on a landscape's variances: their logarithms seldom bend from order to order.

Noise adds the same to every order's variance, so without replicates no likelihood can tell the two
apart. This prior does: effects keep fading with the order, and what stays level is noise.
"""

from __future__ import annotations

import numpy as np

from gaugekit._utils.types import FloatArray
from gaugekit.fitting.strengths.scoring import Statistics

_FREEDOM = 2  # of the bends' Student's t, whose tails let a spectrum end abruptly
BROAD = 0.1  # the precision of any logarithm that nothing else holds
_LEAST = -150  # logarithm of a variance
FAR = 30  # a gain above which the likelihood is not quadratic enough to compare maxima
_LEAPS = 4  # from one maximum to another; more could go back and forth between equals


def penalty(logs: FloatArray) -> tuple[float, FloatArray, FloatArray]:
    """Return −2 ln of the prior, its gradient in `logs`, and about its curvature."""
    bending = np.diff(np.eye(len(logs))[:-1], 2, axis=0)
    bends = bending @ logs
    weights = 2 * (_FREEDOM + 1) / (_FREEDOM + bends**2)
    value = (_FREEDOM + 1) * np.log1p(bends**2 / _FREEDOM).sum()
    return float(value), bending.T @ (weights * bends), bending.T * weights @ bending


class Search:
    """Climbs to the nearest maximum, and from there looks at the noisiest and the quietest."""

    quiet: bool
    """Whether s² is held at its floor."""
    leaps: bool
    """Whether the latest step goes to another maximum."""

    def __init__(self, errors: bool, replicates: bool, n_orders: int) -> None:
        # In −2 ln of the evidence. Noise must be clear beside errors, or with no bend to go by.
        self._margin = 4 if errors or n_orders < 3 else -2
        self._guessing = not (errors or replicates)
        self.quiet, self.leaps, self._left = False, False, _LEAPS

    def step(self, found: Statistics, logs: FloatArray, floor: float) -> tuple[FloatArray, float]:
        """Return the step in `logs` and its gain. `floor` is the logarithm of the least s²."""
        lower = np.r_[np.full(len(logs) - 1, _LEAST), floor] - logs
        now = _cost(found, logs, 0 * logs)
        step = _minimum(found, logs, 0 * logs, lower, self.quiet)[0]
        self.leaps = False
        if now - _cost(found, logs, step) < 2 * FAR:
            cuts = [_cut(found, logs, order) for order in range(1, len(logs) - 1)]
            starts = [step, *sorted(cuts, key=lambda cut: _cost(found, logs, cut))[:1]]
            noisy = [_minimum(found, logs, start, lower, False) for start in starts]
            step, doubt = min(noisy, key=lambda each: each[1])
            silent = np.r_[np.logaddexp(logs[:-1], logs[-1]) - logs[:-1], lower[-1]]
            quiet, quiet_doubt = _minimum(found, logs, silent, lower, True)
            self.quiet = step[-1] < lower[-1] + 1e-3 or quiet_doubt - self._margin <= doubt
            # If no order stands out, all may be signal, as when one sequence alone is active.
            self.quiet |= self._guessing and (logs + step)[:-1].max() < (logs + step)[-1] + 1
            step = quiet if self.quiet else step
            self.leaps = bool(abs(step[-1]) > 0.5) and self._left > 0
            self._left -= self.leaps
        # A leap between equals must be taken too.
        return step, max(self.leaps, abs(now - _cost(found, logs, step)) / 2)


def _cut(found: Statistics, logs: FloatArray, order: int) -> FloatArray:
    """Return the step that takes the orders above `order` for noise."""
    variances, seen = np.exp(logs), found.information.diagonal()
    weights = (seen / variances**2)[order:-1]
    level = np.average(variances[order:-1], weights=weights)
    kept = np.log(np.maximum(variances[:order] - level, variances[:order] / 100))
    drop = min(np.log(0.3 / weights[0] ** 0.5) - kept[-1], -1)  # to below what the data can see
    fading = (kept[-1] + drop * np.arange(1, len(weights) + 1)).clip(_LEAST)
    step: FloatArray = np.r_[kept, fading, np.log(variances[-1] + level)] - logs
    return step


def _cost(found: Statistics, logs: FloatArray, step: FloatArray) -> float:
    """Return −2 ln of the posterior. The likelihood is quadratic in the variances themselves."""
    delta = np.expm1(step)
    slope = found.explained - found.expected - found.information @ delta / 2
    return penalty(logs + step)[0] - float(slope @ delta)


def _minimum(
    found: Statistics, logs: FloatArray, start: FloatArray, lower: FloatArray, quiet: bool
) -> tuple[FloatArray, float]:
    """Minimize `_cost` by Newton's method. Return the step, and −2 ln of the mass around it."""
    n, slope = len(logs), found.explained - found.expected
    upper = np.r_[25 - logs[:-1], lower[-1] if quiet else 25 - logs[-1]]
    step = start.clip(lower, upper)
    cost = _cost(found, logs, step)
    for _ in range(60):
        factors, (_, gradient, H) = np.exp(step), penalty(logs + step)
        pushed = factors * (found.information @ (factors - 1) - slope)
        seen, gradient = found.information * np.outer(factors, factors), gradient + pushed
        firm = seen.diagonal() > 1
        H = H + seen + np.diag(1e-3 + pushed.clip(0))
        free = ~((step <= lower) & (gradient > 0) | (step >= upper) & (gradient < 0))
        move = np.zeros(n)
        move[free] = -np.linalg.solve(H[np.ix_(free, free)], gradient[free])
        for length in 0.3 ** np.arange(12):
            # What the data hold moves in a straight line, and the rest by factors.
            change = np.where(firm, np.log1p((length * move).clip(-0.9)), length * move)
            trial = (step + change).clip(lower, upper)
            if (tried := _cost(found, logs, trial)) < cost:
                break
        else:
            break
        step, cost, gained = trial, tried, cost - tried
        if gained < 1e-3:
            break
    seen = found.information * np.exp(np.add.outer(step, step)) + penalty(logs + step)[2]
    return step, cost + np.linalg.slogdet(seen + BROAD * np.eye(n))[1]
