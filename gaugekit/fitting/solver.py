"""Which solver a fit gets."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from gaugekit._types import FloatArray
from gaugekit.errors import ConvergenceError
from gaugekit.fitting.direct import Direct
from gaugekit.fitting.iterative import Iterative
from gaugekit.fitting.penalty import Penalty
from gaugekit.fitting.problem import Problem

MAX_EXACT: Final = 5000  # features up to which a factor is taken wherever it is the safer way
_ALWAYS = 1000  # up to which it is also the faster
_LAST_RESORT = 14_000


class Solver:
    """Minimizes one problem's objective under one penalty, for any measurements."""

    def __init__(
        self, problem: Problem, penalty: Penalty, report: Callable[[str], None] | None = None
    ) -> None:
        self.problem, self.penalty = problem, penalty
        m, strengths = problem.rows.m, penalty.diagonal[penalty.shape > 0]
        easy = (
            penalty.metric is None
            and problem.rows.values is None
            and strengths.min(initial=1) > 1e-3 * problem.weights.max()
        )
        direct = m <= (_ALWAYS if easy else MAX_EXACT)
        self.method = Direct(problem, penalty) if direct else Iterative(problem, penalty, report)

    def solve(
        self,
        y: FloatArray,
        pull: FloatArray | None = None,
        start: FloatArray | None = None,
        tolerance: float = 1e-9,
    ) -> FloatArray:
        """Return the θ that minimizes ½ Σ w (y − Xθ)² + ½ θᵀDθ − pullᵀθ."""
        try:
            return self.method.solve(y, pull, start, tolerance)
        except ConvergenceError:
            if isinstance(self.method, Direct) or self.problem.rows.m > _LAST_RESORT:
                raise
        self.method = Direct(self.problem, self.penalty)
        return self.method.solve(y, pull, start, tolerance)
