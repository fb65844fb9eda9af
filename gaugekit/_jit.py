"""How kernels are compiled. Import this only from a module that is itself loaded on first use."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., object])

# Reordering sums lets them vectorize. The other fast-math flags would assume NaNs away.
# Without numba's runtime a kernel counts no references, and cannot allocate: NumPy does that.
_OPTIONS = {
    "nogil": True,
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    "_nrt": False,
}


def kernel(function: F) -> F:
    """Compile on first call, release the GIL, and cache on disk wherever that is possible."""
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # neither the install nor the user's cache folder can be written
        return cast(F, numba.njit(**_OPTIONS)(function))


def inline(function: F) -> F:
    """Compile into each kernel that calls it, so that its loops see the caller's constants."""
    return cast(F, numba.njit(forceinline=True, **_OPTIONS)(function))


# Wrap an index in this: the test for negative indices would stop a loop from vectorizing.
unsigned: Callable[[int], int] = numba.uint64
