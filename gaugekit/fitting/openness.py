"""The directions of θ that the measured sequences leave open, and what they move in a gauge."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from gaugekit._utils.matrices import times
from gaugekit._utils.types import BoolArray, FloatArray, Map
from gaugekit.errors import ConvergenceError, TooLargeError
from gaugekit.fitting.penalty import default_penalty
from gaugekit.fitting.problem import Problem
from gaugekit.fitting.rows.base import MeasuredRows
from gaugekit.fitting.solvers.minimizer import Minimizer
from gaugekit.fitting.solvers.solver import Solver
from gaugekit.linalg.elimination import survey
from gaugekit.linalg.factorization import factored_null_space
from gaugekit.linalg.nullspace import null_space_of_chunks, sparse_null_space
from gaugekit.linalg.result import NullSpace
from gaugekit.linalg.rounding import DOUBLE

PROBES = 3  # random directions; each alone decides every parameter, almost surely
_TINY = 256  # features, up to which a factor is instant, and spares compiling the elimination
_SMALL = 1000  # features that the measurements have, up to which a factor costs about a fit
_DENSE = 6000  # up to which it takes seconds and under a gigabyte


class Directions(NamedTuple):
    """Some random vectors of a subspace."""

    vectors: FloatArray
    units: FloatArray
    """The features' sizes."""
    zero: float
    """The relative size up to which an entry is rounding error."""

    def unmoved(self, fix: Map) -> BoolArray:
        """Return which entries of Pθ stay as they are along the subspace."""
        size = max(1e-2, (np.abs(self.vectors).max(axis=1) * self.units).max())
        still: BoolArray = np.sqrt(squares(fix, self.vectors)) * self.units <= self.zero * size
        return still


def squares(fix: Map, columns: FloatArray) -> FloatArray:
    """Return each parameter's sum of squares over the fixed `columns`."""
    fixed = fix(columns)
    sums: FloatArray = np.einsum("ij,ij->i", fixed, fixed)
    return sums


def quickly_open(rows: MeasuredRows, used: BoolArray, solver: Solver) -> Directions | None:
    """Return the open directions of the `used` rows, if that takes about as long as a fit."""
    features = int(np.count_nonzero(rows.column_sums(used * 1.0)))
    if features > _TINY and solver.factors(features, _SMALL):
        return _factored(rows, used)
    R = next(rows.reduced(used * 1.0))[0]
    if R.shape[0] < used.sum():
        return None
    facts = survey(R, rows.rounding)
    if features <= _TINY:
        return _mixed(rows, factored_null_space(R, facts, None))
    null = sparse_null_space(R, facts, budget=2**18 + 4 * R.nnz)
    return None if null is None else _mixed(rows, null)


def open_directions(rows: MeasuredRows, used: BoolArray, solver: Solver) -> Directions:
    """Return the open directions where `quickly_open` does not."""
    if solver.factors(int(np.count_nonzero(rows.column_sums(used * 1.0))), _DENSE):
        with suppress(TooLargeError):
            return _factored(rows, used)
    try:  # take what least squares cannot recover of a random θ
        unpenalized = default_penalty(rows.m, None).at(np.zeros(1))
        solve = Minimizer(Problem(rows, used * 1.0), unpenalized, Solver(solver.method)).solve
        draws = np.random.default_rng(0).standard_normal((PROBES, rows.m))
        lost = np.column_stack([draw - solve(rows.times(draw)) for draw in draws])
    except ConvergenceError:
        return _factored(rows, used)
    return Directions(lost, np.ones(rows.m), 1e-6)


def _factored(rows: MeasuredRows, used: BoolArray) -> Directions:
    pieces = (R for R, _ in rows.reduced(used * 1.0))
    return _mixed(rows, null_space_of_chunks(pieces, None, rows.rounding, None))


def _mixed(rows: MeasuredRows, null: NullSpace) -> Directions:
    units, E = rows.units, null.basis
    weights = np.random.default_rng(0).standard_normal((null.dimension, PROBES))
    vectors = rows.embed(times(E, weights / times(abs(E.T), units)[:, None]))
    return Directions(
        vectors, units, 1e-11 if null.exact else 1e-9 if rows.rounding == DOUBLE else 1e-5
    )


class Openness:
    """What the measured sequences leave open. It is found once, for all gauges and phenotypes."""

    rows: MeasuredRows
    used: BoolArray

    def __init__(self, rows: MeasuredRows, used: BoolArray, solver: Solver) -> None:
        self.rows, self.used, self._solver = rows, used, solver
        self._found: Directions | None = None
        self._tried = False

    def if_quick(self) -> Directions | None:
        """Return the directions, if they are known or take about as long as a fit."""
        if not self._tried:
            with suppress(TooLargeError):
                self._found = quickly_open(self.rows, self.used, self._solver)
            self._tried = True
        return self._found

    def directions(self) -> Directions:
        self._found = self.if_quick() or open_directions(self.rows, self.used, self._solver)
        return self._found
