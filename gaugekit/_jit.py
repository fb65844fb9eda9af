"""How kernels are compiled. Import this only from a module that is itself loaded on first use."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, cast

import numba
from numba.core.caching import FunctionCache

F = TypeVar("F", bound=Callable[..., object])

_OPTIONS = {
    "nogil": True,
    # Reordering sums lets them vectorize. The other fast-math flags would assume NaNs away.
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    # Without numba's runtime a kernel counts no references, and cannot allocate: NumPy does that.
    "_nrt": False,
}


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's disk cache, less the start-up of its compiler, which is half of a short process.

    A kernel that uses no runtime needs none of that to be loaded.
    """

    def load_overload(self, sig: object, target_context: object) -> object:
        with suppress(OSError):
            return self._load_overload(sig, target_context)
        return None


def kernel(function: F) -> F:
    """Compile on first call, release the GIL, and cache on disk wherever that is possible."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # neither the install nor the user's cache folder can be written
        dispatcher._cache = _Cache(function)
    return cast(F, dispatcher)


def inline(function: F) -> F:
    """Compile into each kernel that calls it, so that its loops see the caller's constants."""
    return cast(F, numba.njit(forceinline=True, **_OPTIONS)(function))


# Wrap an index in this: the test for negative indices would stop a loop from vectorizing.
unsigned: Callable[[int], int] = numba.uint64
