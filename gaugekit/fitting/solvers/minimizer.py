"""The method that suits a problem, with what its heavy rows and its free means add."""

from __future__ import annotations

from functools import partial

import numpy as np

from gaugekit._utils.matrices import times
from gaugekit._utils.types import BoolArray, FloatArray, Report
from gaugekit.errors import ConvergenceError
from gaugekit.fitting.penalty import Penalty
from gaugekit.fitting.problem import Problem
from gaugekit.fitting.rows.patterns import PatternRows
from gaugekit.fitting.sharing import checked, first_of_each
from gaugekit.fitting.solvers.direct import Direct
from gaugekit.fitting.solvers.dual import Dual
from gaugekit.fitting.solvers.heavy import HeavyRows
from gaugekit.fitting.solvers.means import FreeMeans
from gaugekit.fitting.solvers.primal import Primal
from gaugekit.fitting.solvers.solver import Solver

_ALWAYS = 1000  # features up to which a factor is the fastest way
_LAST_RESORT = 14_000
_WEAK = 0.5  # of a measurement's weight: a weaker penalty slows the steps on θ


class Minimizer:
    """Minimizes one problem's objective under one penalty, for any measurements."""

    problem: Problem
    penalty: Penalty
    solver: Solver

    def __init__(
        self, problem: Problem, penalty: Penalty, solver: Solver, report: Report = None
    ) -> None:
        self.problem, self.penalty, self.solver = problem, penalty, solver
        self.method = _method(problem, penalty, solver, report)
        self._heavy: HeavyRows | None = None
        self._means: FreeMeans | None = None

    def solve(
        self,
        y: FloatArray,
        *,
        pull: FloatArray | None = None,
        start: FloatArray | None = None,
        rtol: float | None = None,
    ) -> FloatArray:
        """Return the θ that minimizes ½ Σ w (y − Xθ)² + ½ θᵀDθ − pullᵀθ.

        `rtol` replaces the solver's own, for a result that may be rough.
        """
        theta = self.solve_about_zero(y, pull=pull, start=start, rtol=rtol)
        return theta if (means := self.means(rtol)) is None else means.added(theta)

    def solve_about_zero(
        self,
        y: FloatArray,
        *,
        pull: FloatArray | None = None,
        start: FloatArray | None = None,
        rtol: float | None = None,
    ) -> FloatArray:
        """Return the minimizer with the penalty's means held at 0."""
        theta = self._solve(y, pull, start, rtol)
        return theta if (heavy := self.heavy_rows(rtol)) is None else heavy.added(theta, y)

    def _solve(
        self, y: FloatArray, pull: FloatArray | None, start: FloatArray | None, rtol: float | None
    ) -> FloatArray:
        rtol, m = rtol or self.solver.rtol, self.problem.rows.m
        try:
            return self.method.solve(y, pull, start, rtol)
        except ConvergenceError:
            if isinstance(self.method, Direct) or not self.solver.factors(m, _LAST_RESORT):
                raise
        self.method = Direct(self.problem, self.penalty)
        return self.method.solve(y, pull, start, rtol)

    def heavy_rows(self, rtol: float | None = None) -> HeavyRows | None:
        """Return what the problem's heavy rows add, to the tolerance that is first asked for."""
        if self._heavy is None and len(self.problem.heavy):
            solve = partial(self._solve, pull=None, start=None, rtol=rtol)
            self._heavy = HeavyRows(self.problem, solve)
        return self._heavy

    def means(self, rtol: float | None = None) -> FreeMeans | None:
        """Return what the penalty's means add, likewise."""
        if self._means is None and self.penalty.means is not None:
            solve = partial(self.solve_about_zero, rtol=rtol)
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
    problem: Problem, penalty: Penalty, solver: Solver, report: Report
) -> Direct | Dual | Primal:
    rows, weights = problem.rows, problem.weights
    # With many short rows, a larger factor still costs less than the steps over them.
    limit = (1000 * rows.entries) ** (1 / 3) if rows.entries < 30 * rows.n else 0
    if solver.factors(rows.m, max(_ALWAYS, int(limit))):
        return Direct(problem, penalty)
    weakest = 0.0  # the penalty that the steps on θ must feel; it is known where steps are cheap
    if isinstance(rows, PatternRows) and penalty.metric is None:
        # They solve the additive part exactly, unless there is no other.
        weakest = penalty.diagonal[rows.orders >= min(2, rows.orders.max())].min()
        weak = weakest < _WEAK * weights.sum() / np.count_nonzero(weights)
        if weak and _suits_dual(rows, weights > 0, penalty):
            return Dual(problem, penalty, solver.max_steps, report)
    elif penalty.metric is None and penalty.proper and rows.has_quick_products:
        weakest = float(np.median(penalty.diagonal / rows.typical_entries**2))
    if solver.factors(rows.m) and weakest <= 1e-3 * weights.max():
        return Direct(problem, penalty)
    return Primal(problem, penalty, solver.max_steps, report)


def _suits_dual(rows: PatternRows, used: BoolArray, penalty: Penalty) -> bool:
    """Return whether the model can pass through every sequence or, given a penalty, nearly."""
    if np.flatnonzero(penalty.shape == 0).tolist() != [0] or rows.m == 1:
        return False
    first = first_of_each(rows.groups, used)
    shared = checked(rows, first).sum()
    if penalty.proper:
        return bool(first.sum() <= rows.layout.rank and shared < 0.8 * first.sum())
    return not (penalty.diagonal.any() or shared)
