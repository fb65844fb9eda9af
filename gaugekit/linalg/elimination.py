"""Null spaces by sparse elimination: exact for integers, and given up when the rows fill in."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from gaugekit._utils.checks import require_memory
from gaugekit._utils.matrices import times
from gaugekit._utils.types import Columns, FloatArray, IntArray, Rows
from gaugekit.linalg.result import NullSpace, row_errors
from gaugekit.linalg.rounding import DOUBLE, EPSILON, SINGLE, holds_integers, is_whole

PRIMES = (2147483629, 2147483587, 2147483579, 2147483563)
_MAX_ENTRIES = 2**28  # of 24 bytes each


class Survey(NamedTuple):
    """What one pass over a matrix shows."""

    counts: IntArray
    largest: FloatArray
    whole: bool
    rounding: float
    """The singular value up to which a null vector may be off, by X's coarsest entries."""


class Echelon(NamedTuple):
    """A finished elimination."""

    basis: Columns
    kept: FloatArray
    """The share of its size that each row kept: positive iff the row was independent."""


def survey(X: Rows, rounding: float = DOUBLE) -> Survey:
    """Look X over. `rounding` is that of the matrices that it was put together from."""
    from gaugekit.linalg import _rows

    counts, largest = np.zeros(X.shape[1], np.int64), np.zeros(X.shape[1])
    whole = _rows.survey((X.indptr, X.indices, X.data), counts, largest)
    whole = whole and holds_integers(largest, np.dtype("f4") if rounding == SINGLE else X.dtype)
    single = X.dtype == np.float32 and not whole
    return Survey(counts, largest, whole, SINGLE if single else rounding)


def exact_null_space(
    X: Rows, facts: Survey, budget: int | None = None
) -> tuple[NullSpace | None, int]:
    """Return the null space of an integer matrix if it stays sparse, and a bound on its dimension.

    Modulo a prime the rank can only fall, so the dimension can only rise. A basis that X sends to
    zero in exact arithmetic proves that it did not. A basis of fractions is checked in floating
    point, and a second prime must agree.
    """
    order, bound = typical_first(X, facts), X.shape[1] + 1
    for prime in PRIMES:
        echelon = eliminate(X, facts, order, prime, budget)
        if echelon is None:
            break
        null = NullSpace(echelon.basis, True, np.inf, facts.largest)
        confirmed, bound = null.dimension == bound, min(bound, null.dimension)
        if _proves(X, null.basis, facts) or (confirmed and _passes(X, null, facts)):
            return null, bound
        if confirmed:
            break
    return None, bound


def float_null_space(X: Rows, facts: Survey, budget: int | None = None) -> NullSpace | None:
    """Return the null space of a real matrix if it stays sparse and no row is in doubt."""
    echelon = eliminate(X, facts, typical_first(X, facts), 1, budget)
    if echelon is None:
        return None
    least = echelon.kept[echelon.kept > 0].min(initial=1)
    gap = float(least / max(-echelon.kept.min(initial=0), EPSILON))
    null = NullSpace(echelon.basis, False, gap, facts.largest)
    return null if _passes(X, null, facts) else None


def _proves(X: Rows, E: Columns, facts: Survey) -> bool:
    if not is_whole(E.data):
        return False
    z = times(E, np.random.default_rng(0).integers(1, 2**24, E.shape[1]).astype(np.float64))
    return bool(facts.largest @ np.abs(z) < 2**53 and not times(X, z).any())


def _passes(X: Rows, null: NullSpace, facts: Survey) -> bool:
    finite = np.isfinite(null.basis.data).all()
    return bool(finite and row_errors(X, null).max(initial=0) <= facts.rounding)


def typical_first(X: Rows, facts: Survey) -> IntArray:
    """Order the rows by how many columns set them apart from the most typical row.

    Each row is then a small step from earlier ones, and little of it is left to store.
    """
    from gaugekit.linalg._rows import sum_over_rows

    scores, csr = np.empty(X.shape[0], np.int64), (X.indptr, X.indices, X.data)
    if not len(scores):
        return scores
    sum_over_rows(csr, 2 * facts.counts - len(scores), scores)
    typical, apart = int(scores.argmax()), np.ones(X.shape[1], np.int64)
    apart[X.indices[X.indptr[typical] : X.indptr[typical + 1]]] = -1
    sum_over_rows(csr, apart, scores)
    scores -= scores.min()
    return np.argsort(scores.astype(np.min_scalar_type(scores.max())), kind="stable")


def eliminate(
    X: Rows, facts: Survey, order: IntArray, prime: int, budget: int | None = None
) -> Echelon | None:
    """Insert X's rows in `order`.

    Give up after `budget` steps, by default a small share of a dense factorization's work. Later
    pivots cost more, so give up sooner if a quarter of those steps finds few of them.
    """
    from gaugekit.linalg import _echelon as kernel

    n = X.shape[1]
    filled = int(np.count_nonzero(facts.counts))
    budget = budget or min(2**22 + filled**2 * min(filled, X.shape[0]) // 40_000, 2**34)
    columns = kernel.Columns(
        np.full(n, -1),
        np.zeros(n, np.int64),
        np.full(n, -1),
        np.zeros(n, np.int64),
        facts.counts,
        1 / np.where(facts.largest, facts.largest, 1),
        np.random.default_rng(prime).integers(prime, size=n),
    )
    ints = np.empty((2, n), np.int64)
    row = kernel.Sum(ints[0], np.zeros(n, bool), ints[1], np.empty(n), np.empty(n))
    parts = [np.empty(2 * n + 2**18, dtype) for dtype in [np.int32] * 4 + [np.float64]]
    progress, kept = np.zeros(3, np.int64), np.zeros(X.shape[0])
    csr, tolerance = (X.indptr, X.indices, X.data), facts.rounding
    allowed = budget // 4
    while True:
        pool = kernel.Entries._make(parts)
        status = kernel.insert_rows(
            csr, order, prime, tolerance, allowed, columns, pool, row, progress, kept
        )
        if status == kernel.DONE:
            return Echelon(_basis(columns.start, columns.length, pool.column, pool.value), kept)
        if status == kernel.GAVE_UP and allowed < budget:
            if 4 * np.count_nonzero(kept > 0) < min(filled, X.shape[0]):
                return None
            allowed = budget
            continue
        if status == kernel.GAVE_UP or len(pool.value) >= min(_MAX_ENTRIES, 2**24 + 8 * X.nnz):
            return None
        top = progress[kernel.TOP]
        # Twice the entries, and the basis that they would make.
        require_memory(160 * len(pool.value), f"The null space of {n:,} columns", "use fewer")
        parts = [np.empty(2 * len(old), old.dtype) for old in pool]
        for new, old in zip(parts, pool, strict=True):
            new[:top] = old[:top]


def _basis(
    start: IntArray, length: IntArray, column: np.typing.NDArray[np.int32], value: FloatArray
) -> Columns:
    """One vector per free column: 1 there, and minus that column of the echelon form."""
    free = start < 0
    # The limits keep these within int32, like most matrices' indices, so no kernel compiles twice.
    place, length = free.cumsum(dtype=np.int32) - 1, np.where(free, 1, length)
    pointers = np.r_[0, length].cumsum(dtype=np.int32)
    entries = np.arange(pointers[-1]) + np.repeat(np.maximum(start, 0) - pointers[:-1], length)
    indices, values = place.take(column[entries], mode="clip"), -value[entries]
    indices[pointers[:-1][free]], values[pointers[:-1][free]] = place[free], 1
    return csr_array((values, indices, pointers), (len(start), int(free.sum()))).tocsc()
