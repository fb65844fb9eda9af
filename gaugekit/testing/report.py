"""How a broken property is reported."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import ParamSpec

import numpy as np
from numpy.typing import ArrayLike

from gaugekit.errors import GaugekitError

Arguments = ParamSpec("Arguments")
TOLERANCE = 2**-26  # half the digits


class ContractError(GaugekitError, AssertionError):
    """A gauge or an embedding breaks a property that it must have."""


def require(holds: object, claim: str, found: str) -> None:
    if not holds:
        raise ContractError(f"{claim} fails: {found}.")


def require_equal(
    claim: str,
    actual: ArrayLike,
    expected: ArrayLike,
    size: float | None = None,
    tolerance: float = TOLERANCE,
) -> None:
    """Compare relative to `size`, or else to the largest expected entry."""
    a, b = np.asarray(actual, np.float64), np.asarray(expected, np.float64)
    require(a.shape == b.shape, claim, f"the shape is {a.shape}, not {b.shape}")
    error = np.abs(a - b).max(initial=0) / (size or np.abs(b).max(initial=0) or 1)
    require(error <= tolerance, claim, f"the relative error is {error:.2g}, over {tolerance:.2g}")


def run_all(
    checks: Iterable[Callable[Arguments, None]], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> None:
    """Run every check, and report all that fail at once."""
    failures, cause = [], None
    for check in checks:
        try:
            check(*args, **kwargs)
        except ContractError as error:
            failures.append(f"{check.__name__}: {error}")
        except Exception as error:
            if not failures:  # else it is likely to follow from what is already reported
                raise
            cause = cause or error
    if failures:
        subject = " on ".join(map(repr, args))
        raise ContractError("\n- ".join([f"{subject} breaks the contract:", *failures])) from cause
