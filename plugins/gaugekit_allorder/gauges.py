"""The (λ, p) gauges."""

from __future__ import annotations

import numpy as np

import gaugekit as gk


class Parametric(gk.ParametricGauge):
    """The gauge of least Σ p(pattern) λ^order θ². A larger λ moves more into low orders.

    On other features it is that of least Σ λ^order E[f²], over the parts f of their groups.

    Parameters
    ----------
    lam
        From 0 to ∞. A pattern model also takes one per site, or ``{position: λ}``, and needs every
        order for λ = 0.
    p
        The probabilities at each site, or any `JointDistribution`. Uniform by default.
    """

    def recipe(self) -> tuple[str, dict[str, object]]:
        """Return what `gaugekit.save` stores."""
        return "parametric", {"lam": self.lam, "p": self.p}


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

    def __init__(self, p: gk.AnyDistribution | None = None) -> None:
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
