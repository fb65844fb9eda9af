"""Variance-component regression: a penalty on f itself, with a strength for each order."""

from __future__ import annotations

from collections.abc import Callable, Sized

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._utils.checks import checked_values, row_weights, whole_number
from gaugekit._utils.types import Sequences
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.fitting.data import checked_errors
from gaugekit.fitting.fit import reporter
from gaugekit.fitting.landscape.evidence import GridEvidence
from gaugekit.fitting.landscape.grid import Grid, Measured
from gaugekit.fitting.landscape.result import Landscape
from gaugekit.fitting.noise import Noise
from gaugekit.fitting.problem import tempered, typical_weight
from gaugekit.fitting.sharing import copies
from gaugekit.sequences.space import SequenceSpace, require_space

_HEAVIEST = 1e3  # times the median weight; more would only slow the solves


def fit_landscape(
    space: SequenceSpace,
    sequences: Sequences,
    y: ArrayLike,
    errors: ArrayLike | None = None,
    *,
    weights: ArrayLike | None = None,
    seed: int = 0,
    progress: bool | Callable[[str], None] = False,
) -> Landscape:
    """Fit every order of interactions, in a space whose values fit in memory.

    Each order's prior variance and the noise are learned from the data. Sequences may be missing
    or repeated.

    Parameters
    ----------
    space
        The sequences.
    sequences
        Strings, lists of tokens, or an (n, L) array of indices into the alphabets.
    y
        One value for each.
    errors
        Known standard errors in y's units, and a floor on the noise.
    weights, seed, progress
        As in `fit`. No weight counts above 1,000 times the median.

    Returns
    -------
    Landscape

    Examples
    --------
    >>> space = gk.SequenceSpace(gk.DNA, 6)
    >>> codes, rng = space.enumerate(), np.random.default_rng(0)
    >>> y = (codes == 0).sum(axis=1) + rng.normal(size=len(codes))
    >>> variance = gk.fit_landscape(space, codes, y).variance_by_order
    >>> bool(variance[1] > 0.95 * variance.sum())
    True
    """
    grid = Grid(require_space(space), len(y) if isinstance(y, Sized) else 1)
    data = _measured(grid, sequences, y, errors, weights)
    evidence = GridEvidence(data, whole_number(seed, "seed", 0))
    return Landscape(evidence, evidence.maximize(reporter(progress)))


def _measured(
    grid: Grid,
    sequences: Sequences,
    y: ArrayLike,
    errors: ArrayLike | None,
    weights: ArrayLike | None,
) -> Measured:
    """Return the rows in use."""
    cells = grid.cells(grid.space.encode(sequences))
    if not len(cells):
        raise InvalidInputError(Argument("sequences"), " is empty; give the measured sequences.")
    values = checked_values(y, len(cells)).astype(np.float64)
    if values.ndim > 1:
        raise InvalidInputError(Argument("y"), " has several phenotypes; fit one at a time.")
    relative = row_weights(weights, len(cells))
    used = relative > 0
    used &= ~copies(np.unique(cells, return_inverse=True)[1], values, used)
    cells, groups = np.unique(cells[used], return_inverse=True)
    if len(cells) < 2 or not np.ptp(values[used]):
        raise InvalidInputError(
            Argument("y"), " does not differ between any two sequences; check the column."
        )
    values, typical = values[used], typical_weight(relative[used])
    relative = np.minimum(relative[used] / typical, _HEAVIEST)
    known = None if errors is None else checked_errors(errors, used.shape)[0, used]
    trust = tempered(relative if known is None else known**-2)
    centre = float(np.average(values, weights=trust))
    unit = float(np.average((values - centre) ** 2, weights=trust) ** 0.5)
    noise = Noise(None if known is None else known / unit, relative, np.zeros(len(groups), bool))
    return Measured(grid, cells, groups, (values - centre) / unit, noise, centre, unit, typical)
