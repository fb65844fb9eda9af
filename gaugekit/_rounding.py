"""What in a matrix is rounding error."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

import numpy as np

from gaugekit._types import FloatArray, Rows
from gaugekit.errors import InvalidInputError

EPSILON: Final = float(np.finfo(np.float64).eps)
# The most that rounding leaves of a null vector, when it and the matrix's columns have norm 1.
DOUBLE: Final = 5e-13
SINGLE: Final = 1e-6


def is_whole(values: FloatArray) -> bool:
    """Return whether all `values` are integers, of a size that their type holds exactly."""
    return bool((np.rint(values) == values).all() and holds_integers(np.abs(values), values.dtype))


def holds_integers(sizes: FloatArray, dtype: np.dtype[np.floating]) -> bool:
    """Return whether `dtype` holds every integer up to the largest of `sizes`."""
    return bool(sizes.max(initial=0) < 2 / np.finfo(dtype).eps)


def rounding_of(X: Rows) -> float:
    """Return `SINGLE` if X's entries were rounded to float32, and else `DOUBLE`."""
    return SINGLE if X.dtype == np.float32 and not is_whole(X.data) else DOUBLE


def refuse_residue(largest: FloatArray, rounding: float, name: Callable[[int], str]) -> None:
    """Refuse a column that looks like what is left of an exact 0, such as sin(πc).

    Scaled to norm 1 it would pass for a feature. Its `largest` entry is a few roundings of another
    column's, with no column's size near it. A feature in small units is seldom just that size,
    and one whose size is a short decimal was written, not left over.
    """
    sizes = np.unique(largest[largest > 0])
    types = [(EPSILON, 256, 1e6), (float(np.finfo(np.float32).eps), 64, 1e4)]
    for epsilon, roundings, gap in types[: 1 + (rounding == SINGLE)]:
        for i in np.flatnonzero(sizes[1:] / gap > sizes[:-1]):
            size, others = sizes[i], sizes[i + 1 :] * epsilon
            written = abs(float(f"{size:.2e}") - size) < 4 * epsilon * size
            if not written and ((others / 16 < size) & (size < others * roundings)).any():
                raise InvalidInputError(
                    f"{name(int(np.argmax(largest == size)))} is never larger than {size:.1e}, "
                    "which beside the other columns is the size of rounding error, as in sin(π). "
                    "If it should be 0, set it to 0 or remove it. If it is real, scale it up."
                )
