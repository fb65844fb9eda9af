"""Which measurements share their effects with others, and so can be checked.

An effect that only one measurement sees cannot be told from that measurement's noise. Whatever a
likelihood or a held-out error then says about the two comes from the prior, not from the data.
"""

from __future__ import annotations

import numpy as np

from gaugekit._utils.types import BoolArray, FloatArray, IntArray
from gaugekit.fitting.rows.base import MeasuredRows
from gaugekit.fitting.rows.patterns import PatternRows

_RARE = 4  # measurements of a feature, up to which it is like one that has only one
_NEARLY_ALL = 0.8
_MAX_PEELS = 200


def first_of_each(groups: IntArray, used: BoolArray) -> BoolArray:
    """Return one of the `used` rows for each sequence. `groups` numbers the rows' sequences."""
    index, n = np.flatnonzero(used), len(groups)
    first = np.full(n, n)
    np.minimum.at(first, groups[index], index)
    chosen: BoolArray = first[groups] == np.arange(n)
    return chosen


def copies(groups: IntArray, y: FloatArray, used: BoolArray) -> BoolArray:
    """Return the repeats of each sequence whose values agree to the last digit.

    Replicates do not, unless y has only a few levels. Then they must do so for every sequence.
    """
    first, values = first_of_each(groups, used), np.zeros(len(y))
    if (first == used).all():
        return np.zeros(len(y), bool)
    values[groups[first]] = y[first]
    scattered = np.bincount(groups, used & (values[groups] != y)) > 0
    if scattered.any() and len(np.unique(y[used])) <= 10:
        scattered[:] = True
    return used & ~first & ~scattered[groups]


def checked(rows: MeasuredRows, used: BoolArray) -> BoolArray:
    """Return the rows that are left after dropping, again and again, any with a feature of its own.

    The model can pass through the dropped rows at no cost to these, so only these have residuals.
    """
    left = used.copy()
    for _ in range(_MAX_PEELS):
        own = rows.column_sums(left * 1.0) == 1
        if not own.any():
            break
        left &= rows.row_sums(own * 1.0) == 0
    return left


def witnesses(rows: MeasuredRows, used: BoolArray) -> BoolArray:
    """Return the rows that can tell how large the noise is.

    In a random library all can: a feature is seen once by chance, and the many that are seen two
    or three times show how large such effects are. In a scan, each variant has its own by design.
    """
    left = checked(rows, used)
    if left.sum() >= _NEARLY_ALL * used.sum():
        return used
    orders = np.ones(rows.m, np.int64) if rows.orders is None else rows.orders
    waiting, once, rare = used.copy(), 0.0, 0.0
    for order in np.unique(orders)[::-1]:  # each row counts with the highest order that it has
        counts = rows.column_sums(waiting * 1.0)[orders == order]
        once, rare = once + np.sum(counts == 1), rare + counts[counts <= _RARE].sum()
        waiting &= rows.row_sums((orders == order) * 1.0) == 0
    return used if 2 * once < rare else left


def graded(rows: MeasuredRows, used: BoolArray) -> bool:
    """Return whether many of a scan's variants have several interactions of the highest order."""
    if not (isinstance(rows, PatternRows) and rows.is_scan and rows.interacting(used)):
        return False
    highest = rows.row_sums((rows.orders == rows.orders.max()) * 1.0)[used]
    return bool(np.mean(highest > 1) >= 0.1)


def predictable(rows: MeasuredRows, training: BoolArray) -> BoolArray:
    """Return the rows that `training` says anything particular about.

    A single mutant is not one: its features are new, but for those that most rows have.
    """
    counts = rows.column_sums(training * 1.0)
    particular = (counts > 0) & (2 * counts <= training.sum())
    new = rows.row_sums((counts == 0) * 1.0) > 0
    return ~new | (rows.row_sums(particular * 1.0) > 0)
