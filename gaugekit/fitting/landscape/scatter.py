"""What the measurements would tell, were their sequences scattered over the grid at random.

Then each coefficient is seen through the same noise τ, and each sequence is predicted by the
others to the same variance v. This is the mean field of expectation propagation. It is exact for a
complete grid with even weights, and spares a solve for each order.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gaugekit._utils.types import FloatArray
from gaugekit.fitting.landscape.grid import Measured


class Scattered(NamedTuple):
    tau: float
    v: float
    gains: FloatArray
    """How far each order is determined, from 0 to 1."""
    information: FloatArray
    """Twice the Fisher information on the variances."""


def is_clustered(data: Measured) -> bool:
    """Return whether the sequences are far from scattered, as those near a wild type are."""
    grid, measured = data.grid, np.zeros(data.grid.size)
    measured[data.cells] = 1
    power = grid.squares(grid.turned(measured, measured))
    chance = grid.counts[1:3].sum() * power.sum() / grid.size
    return bool(power[1:3].sum() > 0.5 * power[0] + 2 * chance)


def scattered(data: Measured, precisions: FloatArray, noise: float) -> Scattered:
    """Solve for τ, given each order's 1/λ and s²."""
    counts, size = data.grid.counts, data.grid.size
    rows, weights = data.noise.unknown_share(noise), data.noise.weights(noise)
    totals = data.sums(weights)
    within = np.sum(rows**2 * (1 - weights / totals[data.groups]))
    # Sequences of about one weight are taken together.
    bins = (8 * np.log(totals / totals.min())).astype(np.int64)
    n, W, share = (
        np.bincount(bins, x)[np.bincount(bins) > 0] * 1.0
        for x in (None, totals, data.sums(rows * weights) / totals)
    )
    W, share, low, high = W / n, share / n, -150.0, 150.0
    for _ in range(60):  # both sides must count the same effective parameters
        tau = np.exp(middle := (low + high) / 2)
        gain = 1 / (1 + tau * precisions)
        taken, left = counts @ gain, counts @ (tau * precisions * gain)
        rest = 1 / (1 + W * tau * taken / left)  # 1 − each sequence's leverage
        low, high = (low, middle) if n @ rest - left < n.sum() - size else (middle, high)
    u, spread = (counts * gain**2 * tau * precisions)[1:], n * rest * (1 - rest)
    Q, of_noise, B = spread.sum(), spread @ share, taken * left / size
    crossing = max(0, 1 - Q / B)
    Z = Q + crossing * u.sum()
    information = np.diag(np.r_[(counts * gain**2)[1:], within + n @ (share * rest) ** 2])
    information[:-1, :-1] += crossing * np.outer(u, u) / Z
    information[-1, :-1] = information[:-1, -1] = u * of_noise / Z
    information[-1, -1] += of_noise**2 * max(0, 1 - u.sum() / B) / Z
    return Scattered(tau, tau * taken / left, gain, information)
