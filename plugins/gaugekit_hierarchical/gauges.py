"""The hierarchical gauges, λ = ∞. Each table averages to zero along each of its axes."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from reprlib import repr as brief

import numpy as np
from numpy.typing import ArrayLike

import gaugekit as gk


class Hierarchical(gk.AveragingGauge):
    """The gauge in which each parameter is an average effect under p, given the lower orders.

    Parameters
    ----------
    p
        The probabilities at each site, such as ``space.region(...)``, or any `JointDistribution`.
    """

    def recipe(self) -> tuple[str, dict[str, object]]:
        """Return what `gaugekit.save` stores."""
        return "hierarchical", {"p": self.p}

    def __repr__(self) -> str:
        return f"Hierarchical({self.p})"


class ZeroSum:
    """The hierarchical gauge for uniform p, or Ising gauge: tables sum to 0 along each axis."""

    def projection(self, embedding: gk.Embedding) -> gk.Projection:
        """Return the projection onto this gauge."""
        return gk.AveragingGauge(embedding.space.distribution()).projection(embedding)

    def recipe(self) -> tuple[str, dict[str, object]]:
        """Return what `gaugekit.save` stores."""
        return "zero-sum", {}

    def __repr__(self) -> str:
        return "ZeroSum()"


class WildType:
    """The gauge in which parameters are effects of mutating one sequence, or lattice-gas gauge.

    Parameters
    ----------
    sequence
        Every parameter with one of its characters is 0.
    """

    sequence: str | Sequence[str]

    def __init__(self, sequence: str | Sequence[str]) -> None:
        self.sequence = sequence if isinstance(sequence, str) else np.array(sequence).tolist()

    def projection(self, embedding: gk.Embedding) -> gk.Projection:
        """Return the projection onto this gauge."""
        space = embedding.space
        try:
            [codes] = space.encode([self.sequence])
        except gk.InvalidInputError as error:
            raise error.reworded(lambda _: gk.Argument("sequence")) from None
        only = space.distribution().given(dict(enumerate(codes.tolist())))
        return gk.AveragingGauge(only).projection(embedding)

    def recipe(self) -> tuple[str, dict[str, object]]:
        """Return what `gaugekit.save` stores."""
        return "wild-type", {"sequence": self.sequence}

    def __repr__(self) -> str:
        return f"WildType({brief(self.sequence)})"


class Empirical:
    """The hierarchical gauge for a real library or an alignment, whose sites are not independent.

    Each table averages to 0 along each axis under the sequences' joint frequencies. Where they do
    not decide that, each site is treated as replaced by a random character with probability 1e-6.

    Parameters
    ----------
    sequences
        Strings, lists of tokens, or an (n, L) array of indices into the alphabets.
    weights
        One for each sequence. Equal by default.
    smoothing
        Sets that probability whatever the library. 0 forbids it.
    """

    sequences: gk.Sequences
    weights: gk.FloatArray | None
    smoothing: float | None

    def __init__(
        self,
        sequences: gk.Sequences,
        weights: ArrayLike | None = None,
        smoothing: float | None = None,
    ) -> None:
        if hasattr(sequences, "__array__"):
            self.sequences = np.array(sequences, subok=True)
        else:
            self.sequences = (
                [sequences] if isinstance(sequences, str) else deepcopy(list(sequences))
            )
        self.weights = None if weights is None else np.array(weights, subok=True)
        self.smoothing = smoothing

    def distribution(self, space: gk.SequenceSpace) -> gk.Library:
        """Return the library, as a distribution on `space`."""
        return gk.Library(space, self.sequences, self.weights, self.smoothing)

    def projection(self, embedding: gk.Embedding) -> gk.Projection:
        """Return the projection onto this gauge."""
        return self.distribution(embedding.space).projection(embedding)

    def recipe(self) -> tuple[str, dict[str, object]]:
        """Return what `gaugekit.save` stores."""
        return "empirical", {
            "sequences": self.sequences,
            "weights": self.weights,
            "smoothing": self.smoothing,
        }

    def __repr__(self) -> str:
        return (
            f"Empirical(<{sum(1 for _ in self.sequences):,} sequences>, smoothing={self.smoothing})"
        )
