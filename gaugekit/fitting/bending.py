"""Whether the measurements of a linear fit lie on a curve of its predictions."""

from __future__ import annotations

import numpy as np

from gaugekit._utils.types import FloatArray
from gaugekit.fitting.data import Data
from gaugekit.fitting.loss import SquaredLoss
from gaugekit.fitting.penalty import default_penalty
from gaugekit.fitting.problem import Problem, tempered
from gaugekit.fitting.rows.patterns import PatternRows
from gaugekit.fitting.sharing import first_of_each
from gaugekit.fitting.solvers.minimizer import Minimizer

_LEAST_SHARE = 0.03
_MOST_ROWS = 50_000


def bending(data: Data, latent: FloatArray) -> list[float]:
    """Return for each phenotype the share of its residuals that a cubic explains, or 0 by chance.

    Interactions can take up a curve and hide it from their own residuals, and strong ones hide it
    from the additive part's. So both are tried, where the embedding has such a part.
    """
    rows, weights = data.rows, tempered(data.noise.relative)
    top = int(rows.orders.max()) if isinstance(rows, PatternRows) else 0
    fits = {top: latent}
    if top > 1 and (low := rows.low(1)[1]).m > 1:
        ridge = default_penalty(low.m, low.orders).at(np.full(2, 1e-3 * weights.mean()))
        additive = Minimizer(Problem(low, weights), ridge, data.solver)
        fits[1] = np.array([low.times(additive.solve(y, rtol=1e-3)) for y in data.Y])
    n = np.count_nonzero(first_of_each(rows.groups, weights > 0))
    used = np.flatnonzero(weights)
    used = used[:: 1 + len(used) // _MOST_ROWS]
    found = np.zeros(len(data.Y))
    for order, fitted in fits.items():
        # A curve is two of the directions that the next order may take, so it needs many of those.
        freedom = n - 1.0
        if isinstance(rows, PatternRows):
            free = rows.layout.space.free_by_order(order + 1)
            freedom = min(n - free[:-1].sum(), free[-1])
        each = zip(data.Y, fitted, strict=True)
        shares = np.array([_share(y[used], f[used], weights[used]) for y, f in each])
        found = np.maximum(found, shares * (shares > max(_LEAST_SHARE, 18 / max(freedom, 1))))
    return list(found)


def _share(y: FloatArray, f: FloatArray, weights: FloatArray) -> float:
    if len(y) < 8 or not f.std() > 0:
        return 0.0
    root, powers = np.sqrt(weights), np.vander((f - f.mean()) / f.std(), 4, increasing=True)
    left = []
    for X in (powers[:, :2] * root[:, None], powers * root[:, None]):
        best = np.linalg.lstsq(np.einsum("ni,nj->ij", X, X), np.einsum("ni,n->i", X, y * root))[0]
        left.append(
            SquaredLoss(y, weights).value(np.einsum("ni,i->n", powers[:, : len(best)], best))
        )
    # A fit that all but passes through the measurements has only its shrinkage left to bend.
    return 1 - left[1] / left[0] if left[0] > 2e-3 * SquaredLoss(y, weights).baseline else 0.0
