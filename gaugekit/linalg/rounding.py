"""What in a matrix is rounding error."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Final

import numpy as np

from gaugekit._utils.checks import non_negative
from gaugekit._utils.types import FloatArray, Rows
from gaugekit.errors import Argument, InvalidInputError

EPSILON: Final = float(np.finfo(np.float64).eps)
# The most that rounding leaves of a null vector, when it and the matrix's columns have norm 1.
DOUBLE: Final = 5e-13
SINGLE: Final = 1e-6


def checked_tolerance(tolerance: float | None) -> float | None:
    if tolerance is not None and (tolerance := non_negative(tolerance, "tolerance")) >= 1:
        raise InvalidInputError(
            Argument("tolerance"), f" is {tolerance}; give a number below 1, such as 1e-10."
        )
    return tolerance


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

    Scaled to norm 1 it would pass for a feature. Its `largest` entry is far below the next
    column's, and unlike that of a feature in small units it is a number that rounding leaves.
    """
    sizes = np.unique(largest[largest > 0])
    for i in np.flatnonzero(sizes[1:] / 1e3 > sizes[:-1]):
        if _is_residue(float(sizes[i]), sizes[i + 1 :], rounding == SINGLE):
            raise InvalidInputError(
                f"{name(int(np.argmax(largest == sizes[i])))} is never larger than {sizes[i]:.1e}, "
                "which beside the other columns is the size of rounding error, as in sin(π). If it "
                "should be 0, set it to 0 or remove it. If it is real, scale it up."
            )


def _is_residue(size: float, larger: FloatArray, single: bool) -> bool:
    digits = 5e-7 if single else 4 * EPSILON
    for dtype in [np.float64, np.float32][: 1 + single]:
        if size < 3e-4 and (np.abs(_sines_of_zero(dtype) - size) < digits * size).any():
            return True
    if single and 1e-9 < size < 4e-6 and (np.frexp(size)[0] * 32).is_integer():
        return True  # a few last bits that did not cancel
    # A few roundings of a float64 column. Few real features are that small, and not written so.
    roundings, written = size / EPSILON / larger, abs(float(f"{size:.2e}") - size) < digits * size
    return bool(
        not written and larger[0] > 1e6 * size and ((roundings > 1 / 16) & (roundings < 256)).any()
    )


@cache
def _sines_of_zero(dtype: type[np.floating]) -> FloatArray:
    """Return the sines and cosines that should be 0, at and beside the first multiples of π/2."""
    angles = (np.arange(1, 2049) * np.pi / 2).astype(dtype)
    near = (angles + np.arange(-2, 3, dtype=dtype)[:, None] * np.spacing(angles)).astype(np.float64)
    sines: FloatArray = np.minimum(np.abs(np.sin(near)), np.abs(np.cos(near)))
    return sines
