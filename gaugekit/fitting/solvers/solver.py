"""How a fit's linear systems are to be solved."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Final, Literal

from gaugekit._utils.checks import non_negative, whole_number
from gaugekit.errors import InvalidInputError

MAX_EXACT: Final = 5000  # features up to which a factor is taken wherever it is the safer way


@dataclass(frozen=True)
class Solver:
    """How `fit` solves its linear systems. The default suits any size.

    Parameters
    ----------
    method
        "direct" factors the normal equations, for up to 15,000 features, and gives exact standard
        errors. "iterative" takes conjugate gradients, and samples them. "auto" chooses.
    rtol
        The share of the first gradient at which the fit stops.
    max_steps
        The steps of one solve, after which it raises `ConvergenceError`.
    """

    method: Literal["auto", "direct", "iterative"] = "auto"
    rtol: float = 1e-9
    max_steps: int = 20_000

    def __post_init__(self) -> None:
        if self.method not in ("auto", "direct", "iterative"):
            raise InvalidInputError(
                f'method is {self.method!r}; give "auto", "direct" or "iterative".'
            )
        if not 0 < non_negative(self.rtol, "rtol") < 1:
            raise InvalidInputError(f"rtol is {self.rtol}; give a number between 0 and 1.")
        whole_number(self.max_steps, "max_steps", 1)

    def factors(self, n_features: int, limit: int = MAX_EXACT) -> bool:
        """Return whether it takes a dense factor of so many features, where "auto" has `limit`."""
        return n_features <= limit if self.method == "auto" else self.method == "direct"
