"""What a fit knows about θ besides its best value, before any gauge is chosen."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from gaugekit._checks import require_memory
from gaugekit._matrices import times
from gaugekit._types import BoolArray, FloatArray
from gaugekit.errors import ConvergenceError, InvalidInputError, TooLargeError
from gaugekit.fitting.direct import Direct
from gaugekit.fitting.penalty import Penalty, default_penalty
from gaugekit.fitting.problem import Problem, norm
from gaugekit.fitting.solver import MAX_EXACT, Solver
from gaugekit.linalg.nullspace import null_space
from gaugekit.projection import Projection

_PROBES = 3  # random open directions; each alone decides every parameter, almost surely
_TOLERANCE = 1e-6  # of a solve whose result is a random draw


class Posterior:
    """The Gaussian model: y has variance σ²/w, and θ has prior precision D/σ².

    θ's covariance is then Σ = σ²A⁻¹ with A = XᵀWX + D. It is factored for a small model. For a
    large one, each draw is a fit to random data.
    """

    def __init__(self, problem: Problem, penalty: Penalty) -> None:
        self.problem, self.penalty = problem, penalty
        self.exact = problem.rows.m <= MAX_EXACT

    @cached_property
    def _direct(self) -> Direct:
        return Direct(self.problem, self.penalty)

    @cached_property
    def _solver(self) -> Solver:
        return Solver(self.problem, self.penalty)

    @cached_property
    def _open(self) -> tuple[FloatArray, FloatArray, float]:
        """Random open directions, the features' units, and the size that counts as 0."""
        rows, weights, rng = self.problem.rows, self.problem.weights, np.random.default_rng(0)
        try:
            null = null_space(R for R, _ in rows.reduced(weights))
        except TooLargeError:  # then take what least squares cannot recover of a random θ
            solver = Solver(self.problem, default_penalty(rows.m, None).at(np.zeros(1)))
            draws = rng.standard_normal((_PROBES, rows.m))
            lost = np.column_stack([r - solver.solve(rows.times(r)) for r in draws])
            return lost, np.ones(rows.m), 1e-6
        units = np.ones(rows.m) if rows.values is None else null.units
        E = null.basis
        sizes = times(abs(E.T), units)
        mixed = times(E, rng.standard_normal((null.dimension, _PROBES)) / sizes[:, None])
        return rows.embed(mixed), units, 1e-11 if null.exact else 1e-9

    def determined(self, projection: Projection) -> BoolArray:
        """Return which entries of Pθ no open direction moves."""
        return _unmoved(projection, *self._open)

    def unbounded(self, projection: Projection) -> BoolArray:
        """Return which entries of Pθ neither the data nor the penalty hold."""
        rows, penalty = self.problem.rows, self.penalty
        if penalty.proper and (penalty.shape == 0).sum() <= 1:
            return np.zeros(rows.m, bool)
        if self.exact:
            Z, units = self._direct.open, np.ones(rows.m) if rows.values is None else self._open[1]
            mixed = np.random.default_rng(0).standard_normal((Z.shape[1], _PROBES))
            return ~_unmoved(projection, Z / (units @ np.abs(Z)) @ mixed, units, 1e-9)
        if not penalty.diagonal.any():
            return ~self.determined(projection)
        draw = np.random.default_rng(0).standard_normal(rows.m) * (penalty.diagonal == 0)
        lost = draw - self._solver.solve(rows.times(draw))
        return ~_unmoved(projection, lost[:, None], np.ones(rows.m), 1e-6)

    @cached_property
    def residual_freedom(self) -> float:
        """n less the effective number of parameters, tr(XA⁻¹XᵀW)."""
        rows, weights = self.problem.rows, self.problem.weights
        n = int(np.count_nonzero(weights))
        if self.exact:
            root = self._direct.root
            return n - float(np.einsum("ij,ij->", root, times(self.problem.gram, root)))
        rng, shares = np.random.default_rng(0), []
        for _ in range(max(2, min(32, 100_000 // n))):
            y = rng.choice([-1.0, 1.0], rows.n) / np.sqrt(np.where(weights, weights, 1))
            shares.append(np.sum(weights * y * (y - rows.times(self._solver.solve(y)))))
        return float(np.mean(shares))

    def deviations(self, k: int, rng: np.random.Generator) -> Iterator[FloatArray]:
        """Yield `k` columns with covariance A⁻¹, some at a time."""
        rows, weights = self.problem.rows, self.problem.weights
        if self.exact:
            root = self._direct.whole_root
            yield times(root, rng.standard_normal((root.shape[1], k)))
            return
        for _ in range(k):
            y = rng.standard_normal(rows.n) / np.sqrt(np.where(weights, weights, 1))
            pull = _square_root(self.penalty, rng.standard_normal(rows.m))
            yield self._solver.solve(y, pull, None, _TOLERANCE)[:, None]

    def variances(self, projection: Projection, samples: int) -> FloatArray:
        """Return the diagonal of PA⁻¹Pᵀ."""
        if self.exact:
            return _squares(projection, self._direct.whole_root)
        total = np.zeros(self.problem.rows.m)
        for draw in self.deviations(samples, np.random.default_rng(0)):
            total += _squares(projection, draw)
        return total / samples

    def dependence(self, projection: Projection, samples: int) -> FloatArray:
        """Return the share of each entry of Pθ that a fit to exact values of a random θ misses."""
        rows, rng = self.problem.rows, np.random.default_rng(0)
        units = np.ones(rows.m) if rows.values is None else self._open[1]
        if self.exact:
            require_memory(40 * rows.m**2, "The dependence on the penalty", "use a smaller model")
            root, draws = self._direct.root, np.diag(1 / units)
            lost = draws - times(root, times(root.T, self.problem.gram / units))
            missed, whole = _squares(projection, lost), _squares(projection, draws)
        else:
            missed, whole = np.zeros((2, rows.m))
            for _ in range(samples):
                draw = rng.standard_normal(rows.m) / units
                lost = draw - self._solver.solve(rows.times(draw), None, None, _TOLERANCE)
                missed += _squares(projection, lost[:, None])
                whole += _squares(projection, draw[:, None])
        # A parameter that the gauge itself sets to 0 depends on nothing.
        return np.minimum(missed / np.maximum(whole, 1e-18 / units**2), 1)


def _squares(projection: Projection, columns: FloatArray) -> FloatArray:
    fixed = projection.fix(columns)
    sums: FloatArray = np.einsum("ij,ij->i", fixed, fixed)
    return sums


def _unmoved(
    projection: Projection, moves: FloatArray, units: FloatArray, zero: float
) -> BoolArray:
    size = max(1e-2, (np.abs(moves).max(axis=1) * units).max())
    still: BoolArray = np.sqrt(_squares(projection, moves)) * units <= zero * size
    return still


def _square_root(penalty: Penalty, x: FloatArray) -> FloatArray:
    """Return D^½ x, by Lanczos's method if D is not diagonal."""
    from scipy.linalg import eigh_tridiagonal

    if penalty.metric is None:
        return np.sqrt(penalty.diagonal) * x
    basis, before = [x / norm(x)], np.zeros(0)
    middle: list[float] = []
    beside: list[float] = []
    for _ in range(min(1000, 2**28 // len(x))):
        image = penalty.times(basis[-1])
        middle.append(float(np.sum(image * basis[-1])))
        image -= middle[-1] * basis[-1] + (beside[-1] * basis[-2] if beside else 0)
        values, vectors = eigh_tridiagonal(middle, beside)
        if values[0] < -1e-9 * values[-1]:
            raise InvalidInputError("metric is not positive definite; give one that is.")
        weights = vectors @ (np.sqrt(values.clip(0)) * vectors[0])
        beside.append(norm(image))
        if (
            norm(weights - np.r_[before, 0]) < 1e-5 * norm(weights)
            or beside[-1] < 1e-12 * values[-1]
        ):
            return times(np.transpose(basis), norm(x) * weights)
        basis.append(image / beside[-1])
        before = weights
    raise ConvergenceError("metric is too ill-conditioned to draw from; give a more even one.")
