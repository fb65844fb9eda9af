"""How kernels are compiled. Import this only from a module that is itself loaded on first use."""

import logging
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., object])


def _own_cache() -> Callable[[object], object] | None:
    """Return a better class than numba's for the disk cache, if its internals are as expected."""
    try:
        from numba.core.caching import FunctionCache
        from numba.core.cpu import CPUTargetOptions

        needed = [CPUTargetOptions._nrt, CPUTargetOptions.no_cfunc_wrapper]
        needed += [FunctionCache._load_overload, FunctionCache.flush]
        if not (all(needed) and hasattr(numba.njit(_own_cache), "_cache")):
            return None
    except (ImportError, AttributeError):
        return None

    class Cache(FunctionCache):  # type: ignore[misc]
        def load_overload(self, signature: object, context: object) -> object:
            # numba would start its compiler first, which is half of a short process. A kernel
            # that uses no runtime needs none of that.
            try:
                found = self._load_overload(signature, context)
            except Exception:  # a damaged file can fail in any way
                with suppress(OSError):
                    self.flush()
                found = None
            if found is None:
                logging.getLogger("gaugekit").info("Compiling kernels, once for each install…")
            return found

        def save_overload(self, signature: object, compiled: object) -> None:
            with suppress(Exception):  # a full disk, or a damaged index that cannot be replaced
                super().save_overload(signature, compiled)

    return Cache


_Cache = _own_cache()
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    # Reordering sums lets them vectorize. The other fast-math flags would assume NaNs away.
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    # Without numba's runtime a kernel counts no references, and cannot allocate: NumPy does that.
    **({"_nrt": False, "no_cfunc_wrapper": True} if _Cache else {}),
}


def kernel(function: F) -> F:
    """Compile on first call, release the GIL, and cache on disk wherever that is possible."""
    # numba names a kernel's files after it, and does not notice when the options change.
    options = {name: sorted(v) if isinstance(v, set) else v for name, v in _OPTIONS.items()}
    function.__qualname__ += f"_{zlib.crc32(repr(options).encode()):08x}"
    dispatcher = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # neither the install nor the user's cache folder can be written
        if _Cache:
            dispatcher._cache = _Cache(function)
        else:
            dispatcher = numba.njit(cache=True, **_OPTIONS)(function)
    return cast(F, dispatcher)


def inline(function: F) -> F:
    """Compile into each kernel that calls it, so that its loops see the caller's constants."""
    return cast(F, register_jitable(forceinline=True, **_OPTIONS)(function))


# Wrap an index in this: the test for negative indices would stop a loop from vectorizing.
unsigned: Callable[[int], int] = numba.uint64
