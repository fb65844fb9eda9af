"""The (λ, p) gauges. Each site has q = (η − 1, η p), with η = λ/(1 + λ)."""

from __future__ import annotations

from reprlib import repr as brief

import numpy as np
from numpy.typing import ArrayLike

import gaugekit as gk


class Parametric:
    """The gauge of least Σ p(pattern) λ^order θ². A larger λ moves more into low orders.

    `lam` is from 0 to ∞: one number, one per site, or ``{position: λ}``. `p` is uniform by
    default. λ = 0 needs an all-order model.
    """

    def __init__(
        self, lam: ArrayLike | gk.ByPosition[float], p: gk.DistributionLike | None = None
    ) -> None:
        labelled = dict(lam.items()) if hasattr(lam, "items") else None
        values = np.array(lam if labelled is None else list(labelled.values()))
        if values.dtype.kind not in "iuf" or values.ndim > 1 or not (values >= 0).all():
            raise gk.InvalidInputError(
                f"lam is {brief(lam)}; give a number from 0 to inf, or one for each site."
            )
        self.lam = values.tolist() if labelled is None else labelled
        self.p = None if p is None else gk.Distribution(p)

    def projection(self, embedding: gk.Embedding) -> gk.Projection:
        """Return the projection onto this gauge."""
        space = gk.layout_of(embedding, type(self).__name__).space
        lam = space.per_position(self.lam, "lam")[:, None]
        # Both weights stay at most 1, and neither is found by a subtraction that loses digits.
        characters = np.minimum(lam, 1) * space.distribution(self.p).table
        return gk.ProductGauge(np.hstack([-1 / np.maximum(lam, 1), characters])).projection(
            embedding
        )

    def recipe(self) -> tuple[str, dict[str, object]]:
        """Return what `gaugekit.save` stores."""
        return "parametric", {"lam": self.lam, "p": self.p}

    def __repr__(self) -> str:
        return f"Parametric({brief(self.lam)}{'' if self.p is None else f', {self.p}'})"


class Trivial(Parametric):
    """The gauge in which only whole sequences have parameters, which equal f. It is λ = 0."""

    def __init__(self) -> None:
        super().__init__(0)

    def recipe(self) -> tuple[str, dict[str, object]]:
        """Return what `gaugekit.save` stores."""
        return "trivial", {}

    def __repr__(self) -> str:
        return "Trivial()"


class Equitable(Parametric):
    """The gauge of least Σ p(pattern) θ², which is λ = 1."""

    def __init__(self, p: gk.DistributionLike | None = None) -> None:
        super().__init__(1, p)

    def recipe(self) -> tuple[str, dict[str, object]]:
        """Return what `gaugekit.save` stores."""
        return "equitable", {"p": self.p}

    def __repr__(self) -> str:
        return f"Equitable({'' if self.p is None else self.p})"


class Euclidean:
    """The gauge of least Σ θ², where θ = X⁺f. It suits any embedding."""

    def projection(self, embedding: gk.Embedding) -> gk.Projection:
        """Return the projection onto this gauge."""
        if hasattr(embedding, "layout"):
            return Parametric(embedding.space.sizes).projection(embedding)
        return gk.MetricGauge(np.ones(embedding.n_features)).projection(embedding)

    def recipe(self) -> tuple[str, dict[str, object]]:
        """Return what `gaugekit.save` stores."""
        return "euclidean", {}

    def __repr__(self) -> str:
        return "Euclidean()"
