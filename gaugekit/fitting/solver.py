"""Which solver a fit gets."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final

import numpy as np

from gaugekit._matrices import times
from gaugekit._types import BoolArray, FloatArray
from gaugekit.errors import ConvergenceError
from gaugekit.fitting.direct import Direct
from gaugekit.fitting.dual import Dual
from gaugekit.fitting.heavy import HeavyRows
from gaugekit.fitting.iterative import Iterative
from gaugekit.fitting.means import FreeMeans
from gaugekit.fitting.penalty import Penalty
from gaugekit.fitting.problem import Problem
from gaugekit.fitting.rows import MutationRows
from gaugekit.fitting.sharing import checked, first_of_each

MAX_EXACT: Final = 5000  # features up to which a factor is taken wherever it is the safer way
_ALWAYS = 1000  # up to which it is also the faster
_LAST_RESORT = 14_000
_WEAK = 0.5  # of a measurement's weight: a weaker penalty slows the steps on θ


class Solver:
    """Minimizes one problem's objective under one penalty, for any measurements."""

    def __init__(
        self,
        problem: Problem,
        penalty: Penalty,
        report: Callable[[str], None] | None = None,
        factored: bool = False,
    ) -> None:
        self.problem, self.penalty = problem, penalty
        self.method = Direct(problem, penalty) if factored else _method(problem, penalty, report)
        self._heavy: HeavyRows | None = None
        self._means: FreeMeans | None = None

    def solve(
        self,
        y: FloatArray,
        pull: FloatArray | None = None,
        start: FloatArray | None = None,
        tolerance: float = 1e-9,
    ) -> FloatArray:
        """Return the θ that minimizes ½ Σ w (y − Xθ)² + ½ θᵀDθ − pullᵀθ."""
        theta, means = self.solve_about_zero(y, pull, start, tolerance), self.means(tolerance)
        return theta if means is None else means.added(theta)

    def solve_about_zero(
        self,
        y: FloatArray,
        pull: FloatArray | None = None,
        start: FloatArray | None = None,
        tolerance: float = 1e-9,
    ) -> FloatArray:
        """Return the minimizer with the penalty's means held at 0."""
        theta, heavy = self._solve(y, pull, start, tolerance), self.heavy_rows(tolerance)
        return theta if heavy is None else heavy.added(theta, y)

    def _solve(
        self, y: FloatArray, pull: FloatArray | None, start: FloatArray | None, tolerance: float
    ) -> FloatArray:
        try:
            return self.method.solve(y, pull, start, tolerance)
        except ConvergenceError:
            if isinstance(self.method, Direct) or self.problem.rows.m > _LAST_RESORT:
                raise
        self.method = Direct(self.problem, self.penalty)
        return self.method.solve(y, pull, start, tolerance)

    def heavy_rows(self, tolerance: float = 1e-9) -> HeavyRows | None:
        """Return what the problem's heavy rows add, to the tolerance that is first asked for."""
        if self._heavy is None and len(self.problem.heavy):
            self._heavy = HeavyRows(self.problem, lambda y: self._solve(y, None, None, tolerance))
        return self._heavy

    def means(self, tolerance: float = 1e-9) -> FreeMeans | None:
        """Return what the penalty's means add, likewise."""
        if self._means is None and self.penalty.means is not None:
            solve = partial(self.solve_about_zero, tolerance=tolerance)
            self._means = FreeMeans(self.problem.rows, self.penalty, solve)
        return self._means

    def root(self, about_means: bool = False) -> FloatArray:
        """Return H with HHᵀ the covariance of θ, where that is finite. It needs a factor."""
        assert isinstance(self.method, Direct)
        root, heavy, means = self.method.whole_root, self.heavy_rows(), self.means()
        root = root if heavy is None else heavy.root(root)
        return np.hstack([root, means.root(about_means)]) if means and self.penalty.proper else root

    def leverage(self, shares: FloatArray | None = None) -> float:
        """Return the sum of the rows' leverages, each times its share. A heavy row has no share.

        Without `shares` it is the effective number of parameters.
        """
        problem, heavy = self.problem, self.heavy_rows()
        gram = problem.gram if shares is None else problem.rows.gram(problem.weights * shares)
        root = self.root()
        total = float(np.einsum("ij,ij->", root, times(gram, root)))
        return total + heavy.leverage if heavy and shares is None else total


def _method(
    problem: Problem, penalty: Penalty, report: Callable[[str], None] | None
) -> Direct | Dual | Iterative:
    rows, weights = problem.rows, problem.weights
    if rows.m <= _ALWAYS:
        return Direct(problem, penalty)
    weakest = 0.0  # the penalty that the steps on θ must feel; it is known for sparse features
    if isinstance(rows, MutationRows) and penalty.metric is None:
        # They solve the additive part exactly, unless there is no other.
        weakest = penalty.diagonal[rows.orders >= min(2, rows.orders.max())].min()
        weak = weakest < _WEAK * weights.sum() / np.count_nonzero(weights)
        if weak and _suits_dual(rows, weights > 0, penalty):
            return Dual(problem, penalty, report)
    elif penalty.metric is None and penalty.proper and 20 * len(rows.columns) < rows.n * rows.m:
        weakest = float(np.median(penalty.diagonal / rows.units**2))
    if rows.m <= MAX_EXACT and weakest <= 1e-3 * weights.max():
        return Direct(problem, penalty)
    return Iterative(problem, penalty, report)


def _suits_dual(rows: MutationRows, used: BoolArray, penalty: Penalty) -> bool:
    """Return whether the model can pass through every sequence or, given a penalty, nearly."""
    if penalty.shape[0] or rows.m == 1:
        return False
    first = first_of_each(rows, used)
    shared = checked(rows, first).sum()
    if penalty.proper:
        return bool(first.sum() <= rows.embedding.layout.rank and shared < 0.8 * first.sum())
    return not (penalty.diagonal.any() or shared)
