"""The rounds of Fisher scoring, by which every fit finds its prior variances and its noise."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Final, NamedTuple

import numpy as np

from gaugekit._utils.matrices import dot
from gaugekit._utils.types import FloatArray, Indices, Report

SETTLED: Final = 0.25  # what a step may still add to the log-likelihood
_ROUNDS = 30


class Statistics(NamedTuple):
    """For each variance, in units of itself."""

    explained: FloatArray
    """θᵀDθ within the group, or the noise's part of Σ w r²."""
    expected: FloatArray
    """The same for data from the model: the effective number of parameters, or of residuals."""
    information: FloatArray
    """Twice the Fisher information."""


class Round(NamedTuple):
    found: Statistics
    step: FloatArray
    """The relative change in each variance."""
    gain: float
    """What it should add to the log-likelihood."""


def signs(rng: np.random.Generator, n: int) -> Indices:
    """Return ±1s, which have a normal's covariance, and squares that vary less."""
    return (2 * rng.integers(2, size=n) - 1).astype(np.int8)


def scoring_rounds(propose: Callable[[], Round], report: Report) -> Iterator[Round]:
    """Yield each round for the caller to take its step. Steps shorten when they turn back."""
    reach, before = np.inf, None
    for turn in range(_ROUNDS):
        found, step, gain = propose()
        if turn > 2 and before is not None and dot(step, found.information @ before) < 0:
            reach = min(reach, np.abs(before).max()) / 2
        else:
            reach *= 1.25
        before = step * min(1, reach / (np.abs(step).max() or 1))
        if report:
            report(f"choosing beta, round {turn + 1}: log-likelihood {gain:+.3g}")
        yield Round(found, before, gain)
