"""The (λ, p) gauges."""

from __future__ import annotations

from reprlib import repr as brief

import numpy as np
from numpy.typing import ArrayLike

import gaugekit as gk


class Parametric:
    """The gauge of least Σ p(pattern) λ^order θ². A larger λ moves more into low orders.

    Parameters
    ----------
    lam
        From 0 to ∞: one number, one per site, or ``{position: λ}``. λ = 0 needs an all-order model.
    p
        The probabilities at each site. Uniform by default.
    """

    lam: ArrayLike | gk.ByPosition[float]
    p: gk.Distribution | None

    def __init__(
        self, lam: ArrayLike | gk.ByPosition[float], p: gk.DistributionLike | None = None
    ) -> None:
        labelled = dict(lam.items()) if hasattr(lam, "items") else None
        values = np.array(lam if labelled is None else list(labelled.values()))
        if values.dtype.kind not in "iuf" or values.ndim > 1 or not (values >= 0).all():
            raise gk.InvalidInputError(
                gk.Argument("lam"),
                f" is {brief(lam)}; give a number from 0 to inf, or one for each site.",
            )
        self.lam = values.tolist() if labelled is None else labelled
        self.p = None if p is None else gk.Distribution(p)

    def projection(self, embedding: gk.Embedding) -> gk.Projection:
        """Return the projection onto this gauge."""
        space = gk.layout_of(embedding, type(self).__name__).space
        return gk.ProductGauge.parametric(space, self.lam, self.p).projection(embedding)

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
    """The gauge of least Σ p(pattern) θ², which is λ = 1.

    Parameters
    ----------
    p
        The probabilities at each site. Uniform by default.
    """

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
        if gk.find_layout(embedding) is not None:
            return Parametric(embedding.space.sizes).projection(embedding)
        return gk.MetricGauge(np.ones(embedding.n_features)).projection(embedding)

    def recipe(self) -> tuple[str, dict[str, object]]:
        """Return what `gaugekit.save` stores."""
        return "euclidean", {}

    def __repr__(self) -> str:
        return "Euclidean()"
