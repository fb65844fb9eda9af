"""What a fit knows about θ besides its best value, before any gauge is chosen."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from gaugekit._utils.checks import require_memory
from gaugekit._utils.matrices import times
from gaugekit._utils.types import BoolArray, FloatArray, Map
from gaugekit.fitting.openness import PROBES, Directions, Openness, squares
from gaugekit.fitting.penalty import Penalty
from gaugekit.fitting.problem import Problem
from gaugekit.fitting.solvers.direct import Direct
from gaugekit.fitting.solvers.minimizer import Minimizer
from gaugekit.fitting.solvers.solver import Solver

_TOLERANCE = 1e-5  # of a solve whose result is random


class Posterior:
    """The Gaussian model: y has variance σ²/w, and θ has prior precision D/σ².

    θ's covariance is then Σ = σ²A⁻¹ with A = XᵀWX + D. It is factored for a small model. For a
    large one, each draw is a fit to random data.
    """

    problem: Problem
    penalty: Penalty
    exact: bool

    def __init__(
        self, problem: Problem, penalty: Penalty, openness: Openness, solver: Solver
    ) -> None:
        self.problem, self.penalty, self._openness = problem, penalty, openness
        self.exact = solver.factors(problem.rows.m)
        # What is open is told from how near a solve comes to 0, so a rough rtol will not do.
        self._solver = Solver("direct" if self.exact else solver.method, max_steps=solver.max_steps)

    @cached_property
    def _minimizer(self) -> Minimizer:
        minimizer = Minimizer(self.problem, self.penalty, self._solver)
        minimizer.heavy_rows(), minimizer.means()  # now, to full precision
        return minimizer

    @property
    def _direct(self) -> Direct:
        assert isinstance(self._minimizer.method, Direct)
        return self._minimizer.method

    def unbounded(self, fix: Map) -> BoolArray:
        """Return which entries of Pθ neither the data nor the penalty hold."""
        rows, penalty, rng = self.problem.rows, self.penalty, np.random.default_rng(0)
        if penalty.proper and (penalty.shape == 0).sum() <= 1:
            return np.zeros(rows.m, bool)
        if self.exact:
            Z, units = self._direct.open, rows.units
            mixed = Z / (units @ np.abs(Z)) @ rng.standard_normal((Z.shape[1], PROBES))
            return ~Directions(mixed, units, 1e-9).unmoved(fix)
        if not penalty.diagonal.any():
            return ~self._openness.directions().unmoved(fix)
        draw = rng.standard_normal(rows.m) * (penalty.diagonal == 0)
        lost = draw - self._minimizer.solve(rows.times(draw))
        return ~Directions(lost[:, None], np.ones(rows.m), 1e-6).unmoved(fix)

    @cached_property
    def residual_freedom(self) -> float:
        """n less the effective number of parameters, tr(XA⁻¹XᵀW)."""
        rows, weights = self.problem.rows, self.problem.weights
        n = int(np.count_nonzero(weights))
        if self.exact:
            return n - self._minimizer.leverage()
        rng, shares = np.random.default_rng(0), []
        for _ in range(max(2, min(32, 100_000 // n))):
            y = rng.choice([-1.0, 1.0], rows.n) / np.sqrt(np.where(weights, weights, 1))
            shares.append(np.sum(weights * y * (y - rows.times(self._minimizer.solve(y)))))
        return float(np.mean(shares))

    def root(self) -> FloatArray:
        """Return H with HHᵀ = A⁻¹. It needs `exact`."""
        return self._minimizer.root()

    @cached_property
    def _draw_tolerance(self) -> float:
        """It moves a standard error by a few percent. A weak penalty makes draws need more."""
        diagonal, held = self.penalty.diagonal, self.penalty.diagonal > 0
        if self.penalty.metric is not None or not held.any():
            return _TOLERANCE
        firmness = diagonal[held].min() / self.problem.rows.typical_curvature(
            self.problem.weights, held
        )
        return float(np.clip(1e-2 * firmness, _TOLERANCE, 1e-2))

    def draw(self, rng: np.random.Generator) -> FloatArray:
        """Return one vector with covariance A⁻¹, as a fit to random data."""
        rows, weights = self.problem.rows, self.problem.full_weights
        y = rng.standard_normal(rows.n) / np.sqrt(np.where(weights, weights, 1))
        pull = self.penalty.power(0.5, rng.standard_normal(rows.m))
        draw = self._minimizer.solve_about_zero(y, pull=pull, rtol=self._draw_tolerance)
        if self.penalty.proper and (means := self._minimizer.means()):
            spread = means.root()
            draw += np.einsum("mk,k->m", spread, rng.standard_normal(spread.shape[1]))
        return draw

    def deviations(self, k: int, rng: np.random.Generator) -> Iterator[FloatArray]:
        """Yield `k` columns with covariance A⁻¹, some at a time."""
        if self.exact:
            root = self.root()
            yield times(root, rng.standard_normal((root.shape[1], k)))
        else:
            yield from (self.draw(rng)[:, None] for _ in range(k))

    def variances(self, fix: Map, samples: int) -> FloatArray:
        """Return the diagonal of PA⁻¹Pᵀ."""
        if self.exact:
            return squares(fix, self.root())
        total = np.zeros(self.problem.rows.m)
        for draw in self.deviations(samples, np.random.default_rng(0)):
            total += squares(fix, draw)
        return total / samples

    def dependence(self, fix: Map, samples: int) -> FloatArray:
        """Return the share of each entry of Pθ that a fit to exact values of a random θ misses."""
        rows, rng = self.problem.rows, np.random.default_rng(0)
        units = rows.units
        if self.exact:
            require_memory(40 * rows.m**2, "The dependence on the penalty", "use a smaller model")
            root, draws = self._direct.root, np.diag(1 / units)
            lost: FloatArray = draws - times(root, times(root.T, self.problem.gram / units))
            if heavy := self._minimizer.heavy_rows():
                lost = heavy.conditioned(lost)
            if means := self._minimizer.means():
                lost = draws - means.added(draws - lost)
            missed, whole = squares(fix, lost), squares(fix, draws)
        else:
            missed, whole = np.zeros((2, rows.m))
            for _ in range(samples):
                draw = rng.standard_normal(rows.m) / units
                lost = draw - self._minimizer.solve(rows.times(draw), rtol=_TOLERANCE)
                missed += squares(fix, lost[:, None])
                whole += squares(fix, draw[:, None])
        # A parameter that the gauge itself sets to 0 depends on nothing.
        shares: FloatArray = np.minimum(missed / np.maximum(whole, 1e-18 / units**2), 1)
        return shares
