"""Checks of arguments that many modules share."""

from __future__ import annotations

import importlib
import math
from numbers import Integral
from reprlib import repr as brief
from typing import TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from gaugekit._utils.types import FloatArray
from gaugekit.errors import Argument, InvalidInputError, TooLargeError

Scalar = TypeVar("Scalar", bound=np.generic)


def real_array(values: object, name: str) -> FloatArray:
    """Return `values` as float64, or float32 if they already are. Copies only to convert."""
    refuse_masked(values, name)
    try:
        array = np.asarray(values)
        if array.dtype.kind in "biufO":
            return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        pass
    raise InvalidInputError(Argument(name), f" is {brief(values)}; give an array of real numbers.")


def refuse_masked(values: object, name: str) -> None:
    """Refuse masked entries, which NumPy would turn into whatever lies under the mask."""
    if type(values) is np.ndarray:
        return
    rows = isinstance(values, list | tuple) and bool(values) and isinstance(values[0], np.ndarray)
    for i, part in enumerate(cast("list[object]", values) if rows else [values]):
        mask = getattr(part, "mask", None) if isinstance(part, np.ndarray) else None
        if mask is not None and np.any(mask):
            where = ", ".join(map(str, [*[i] * rows, *np.argwhere(mask)[0]]))
            raise InvalidInputError(
                Argument(name),
                f"[{where}] is masked; remove the masked entries, with the same rows of the "
                "other arguments, or fill them in.",
            )


def require_finite(array: FloatArray, name: str) -> None:
    """Refuse NaN and infinity, saying where the first one is."""
    # One pass with no temporary; a sum that merely overflows is cleared by the search below.
    with np.errstate(all="ignore"):
        if np.isfinite(np.einsum("ijkl"[: array.ndim] + "->", array)):
            return
    if len(bad := np.argwhere(~np.isfinite(array))):
        index = bad[0]
        where = f"[{', '.join(map(str, index))}]" if array.ndim else ""
        raise InvalidInputError(
            Argument(name),
            f"{where} is {array[tuple(index)]}; remove it or replace it with a finite number.",
        )


def parameters(theta: object, n_features: int, name: str = "theta") -> FloatArray:
    """Return `theta` as an (M,) or (M, k) array, without looking at its values."""
    array = real_array(theta, name)
    require_shape(array.shape, n_features, name)
    return array


def require_shape(shape: tuple[int, ...], n_features: int, name: str) -> None:
    if len(shape) not in (1, 2) or shape[0] != n_features:
        raise InvalidInputError(
            Argument(name),
            f" has shape {shape}, but the embedding has {n_features} features; "
            f"give shape ({n_features},), or ({n_features}, k) for a batch.",
        )


def row_weights(weights: object, n: int) -> FloatArray:
    """Return one non-negative weight per sequence; None means equal weights."""
    if weights is None:
        return np.ones(n)
    array = real_array(weights, "weights").astype(np.float64)
    if array.shape != (n,):
        raise InvalidInputError(
            Argument("weights"),
            f" has shape {array.shape}; give one weight for each of the {n} sequences.",
        )
    require_finite(array, "weights")
    if (array < 0).any():
        i = int(np.argmax(array < 0))
        raise InvalidInputError(f"weights[{i}] is {array[i]}; weights must be 0 or more.")
    if n and not array.any():
        raise InvalidInputError(
            Argument("weights"), " are all 0; give some sequence a positive weight."
        )
    return array


def whole_number(value: object, name: str, least: int) -> int:
    """Return `value` as an int that is at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InvalidInputError(
            Argument(name), f" is {brief(value)}; give an integer of at least {least}."
        )
    return int(value)


def non_negative(value: object, name: str) -> float:
    """Return `value` as a finite float that is 0 or more."""
    array = real_array(value, name)
    if array.ndim or not 0 <= array < np.inf:
        raise InvalidInputError(
            Argument(name), f" is {brief(value)}; give one finite number, 0 or more."
        )
    return float(array)


def count(n: int) -> str:
    """Format a size, which may be far past the range of a float."""
    return f"{n:,}" if n < 10**15 else f"about 10^{math.log10(n):.0f}"


def plural(n: int | np.integer, noun: str) -> str:
    return f"{n:,} {noun}{'s' * bool(n != 1)}"


def require_memory(n_bytes: int, what: str, remedy: str) -> None:
    """Refuse a job that needs more memory than is left, before it allocates."""
    if n_bytes < 2**27:
        return
    from gaugekit._utils.memory import free_bytes

    if n_bytes > (free := free_bytes()):
        needed = f"{n_bytes / 1e9:.1f}" if n_bytes < 10**11 else count(n_bytes // 10**9)
        raise TooLargeError(
            f"{what} needs {needed} GB of memory and only {free / 1e9:.1f} GB are free; {remedy}."
        )


def require_extra(module: str, extra: str) -> None:
    """Name the install command when an optional package is missing."""
    try:
        importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This needs {module}, which comes with gaugekit's extra '{extra}'. "
            f'In a clone of gaugekit, run: pip install ".[{extra}]"',
            name=module,
        ) from error


def read_only(array: NDArray[Scalar]) -> NDArray[Scalar]:
    """Return a view that cannot be written to."""
    view = array.view()
    view.setflags(write=False)
    return view


def checked_values(values: object, n: int, name: str = "y") -> FloatArray:
    """Return one finite number, or one row of them, for each of `n` sequences.

    Parameters
    ----------
    values
        What a user gave.
    n
        The number of sequences.
    name
        The argument, for messages.

    Returns
    -------
    ndarray
        (n,) or (n, k).
    """
    array = real_array(values, name)
    if array.ndim not in (1, 2) or len(array) != n or (n and not array.size):
        raise InvalidInputError(
            Argument(name),
            f" has shape {array.shape}, but there are {n} sequences; give shape ({n},), or "
            f"({n}, k) for k phenotypes.",
        )
    require_finite(array, name)
    return array
