"""The null space of any matrix: which engine runs, and how rows arrive."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Final, cast

import numpy as np
from scipy.sparse import issparse, vstack

from gaugekit._utils.checks import count
from gaugekit._utils.matrices import sparse_matrix
from gaugekit._utils.types import FloatArray, MatrixLike, Rows
from gaugekit.errors import Argument, InvalidInputError, TooLargeError
from gaugekit.linalg.elimination import Survey, exact_null_space, float_null_space, survey
from gaugekit.linalg.factorization import factored_null_space
from gaugekit.linalg.result import NullSpace, row_errors
from gaugekit.linalg.rounding import DOUBLE, EPSILON, checked_tolerance, is_whole, refuse_residue

MAX_COLUMNS: Final = 2**25
MAX_ROWS: Final = 2**28  # in one chunk
_CHEAP_TO_FACTOR = 4096  # columns
_LEAST_GAP = 10
_BUFFER = 2**24  # entries that wait before they are solved


def null_space(X: MatrixLike | Iterable[MatrixLike], tolerance: float | None = None) -> NullSpace:
    """Return a sparse basis of the vectors that X sends to zero, checked against all of X.

    The rank of an integer matrix is exact if its elimination stays sparse. Otherwise X's columns
    are scaled to norm 1, and a singular value is zero up to 5e-13 (1e-6 for float32). One that is
    less than 100 times that raises `InvalidInputError`, and so does a column that is only rounding
    error. The coarsest chunk sets the precision of all.

    Parameters
    ----------
    X
        A matrix, dense or sparse, or an iterable of its chunks of rows, which is read once.
    tolerance
        Draws the line for singular values, so that neither of those is refused.

    Returns
    -------
    NullSpace

    Examples
    --------
    >>> gk.linalg.null_space([[1, 1, 0], [0, 0, 2]]).dimension
    1
    """
    chunked = isinstance(X, Iterable) and not (issparse(X) or hasattr(X, "__array__"))
    if isinstance(X, list | tuple):
        chunked = bool(X) and getattr(X[0], "ndim", 1) == 2
    return null_space_of_chunks(cast("Iterable[MatrixLike]", X if chunked else [X]), tolerance)


def null_space_of_chunks(
    chunks: Iterable[MatrixLike],
    tolerance: float | None = None,
    rounding: float = DOUBLE,
    name: Callable[[int], str] | None = "Column {} of X".format,
) -> NullSpace:
    """Do the work of `null_space`.

    `rounding` is that of the coarsest column, which its type may no longer show. `name` words a
    column that is only rounding error; without it, none is looked for.
    """
    tolerance = checked_tolerance(tolerance)
    surveyed = _surveyed(_checked(chunks), rounding, name if tolerance is None else None)
    if isinstance(chunks, list) and len(chunks) == 1:
        [(X, facts)] = surveyed
        null = _solve(X, facts, tolerance)
    else:
        null = _from_chunks(surveyed, tolerance)
    if tolerance is None and null.gap < _LEAST_GAP:
        raise InvalidInputError(
            f"The rank of X cannot be decided: what counts as nonzero is only {null.gap:.2g} times "
            "what counts as zero. Give X more precisely, or a tolerance that draws the line."
        )
    return null


def sparse_null_space(X: Rows, facts: Survey, budget: int | None = None) -> NullSpace | None:
    """Return the null space, if elimination finds a sparse one within `budget` steps."""
    if facts.whole:
        return exact_null_space(X, facts, budget)[0]
    return float_null_space(X, facts, budget)


def sparse_complement(rows: Rows, scale: FloatArray) -> Rows | None:
    """Return a basis of the rows orthogonal to `rows`, if elimination finds a sparse one."""
    facts = survey(rows)
    if not facts.whole:  # an entry may be rounding error, so the known units guide the pivots
        facts = facts._replace(largest=1 / scale)
    null = sparse_null_space(rows, facts)
    return None if null is None else null.basis.T


def complement(rows: Rows, scale: FloatArray) -> Rows:
    """Return a basis of the rows orthogonal to `rows`."""
    found = sparse_complement(rows, scale)
    return null_space_of_chunks([rows], name=None).basis.T if found is None else found


def _checked(chunks: Iterable[object]) -> Iterator[Rows]:
    width = None
    for i, chunk in enumerate(chunks):
        shape: tuple[int, ...] = getattr(chunk, "shape", ())
        if len(shape) == 2 and (shape[0] > MAX_ROWS or shape[1] > MAX_COLUMNS):
            raise TooLargeError(
                f"X is {count(shape[0])} × {count(shape[1])}, and the limit is {MAX_COLUMNS:,} "
                f"columns and {MAX_ROWS:,} rows at a time; use fewer features, or chunks of rows."
            )
        X = sparse_matrix(chunk, f"Chunk {i} of X" if i else "X", keep_float32=True)
        if width not in (None, X.shape[1]):
            raise InvalidInputError(
                f"Chunk {i} of X has {X.shape[1]} columns and the first has {width}; give every "
                "chunk the same columns."
            )
        width = X.shape[1]
        yield X
    if width is None:
        raise InvalidInputError("X has no chunks; give at least one, and an iterator only once.")


def _surveyed(
    chunks: Iterator[Rows], rounding: float, name: Callable[[int], str] | None
) -> Iterator[tuple[Rows, Survey]]:
    """Yield each chunk with its survey, whose rounding is the coarsest so far."""
    largest: FloatArray = np.zeros(1)
    for X in chunks:
        facts = survey(X, rounding)
        rounding, largest = facts.rounding, np.maximum(largest, facts.largest)
        yield X, facts
    if name:
        refuse_residue(largest, rounding, name)


def _solve(X: Rows, facts: Survey, tolerance: float | None) -> NullSpace:
    null, bound = None, X.shape[1]
    if facts.whole:
        null, bound = exact_null_space(X, facts)
    elif np.count_nonzero(facts.counts) > _CHEAP_TO_FACTOR and (tolerance or 0) < 1e-7:
        null = float_null_space(X, facts)
    if null is not None:
        return null
    null = factored_null_space(X, facts, tolerance)
    if null.dimension > bound and tolerance is None:
        raise InvalidInputError(
            Argument("X"),
            f" has rank {X.shape[1] - bound} in exact arithmetic, but {null.rank} in floating "
            "point, which cannot hold its null vectors. Give tolerance=1e-12 to accept the second.",
        )
    return null


def _from_chunks(chunks: Iterator[tuple[Rows, Survey]], tolerance: float | None) -> NullSpace:
    """Keep only the rows that the null space so far fails on. It can only shrink."""
    kept: list[Rows] = []
    waiting: list[Rows] = []
    null: NullSpace | None = None
    doubt = 0.0  # the largest error in a row that was dropped by a floating-point test
    rounding = DOUBLE

    def solve(X: Rows) -> NullSpace:
        return _solve(X, survey(X, rounding), tolerance)

    def failing(X: Rows, null: NullSpace) -> Rows:
        nonlocal doubt
        errors = row_errors(X, null)
        fails = errors > (tolerance or rounding) / 16
        if not fails.all() and not (is_whole(X.data) and is_whole(null.basis.data)):
            doubt = max(doubt, errors[~fails].max(), EPSILON)
        return X[np.flatnonzero(fails)[np.argsort(-errors[fails])]]

    def absorb(null: NullSpace | None) -> NullSpace:
        X = _stack(waiting)
        waiting.clear()
        if null is None:
            kept.append(X)
            return solve(X)
        while (X := failing(X, null)).shape[0]:
            worst = 2 * null.dimension + 64
            before, null = null, solve(_stack([*kept, X[:worst]]))
            if null.dimension == before.dimension:  # even the worst rows fail only by rounding
                break
            kept.append(X[:worst])
            X = X[worst:]
        return null

    size = 0
    for X, facts in chunks:
        if facts.rounding > rounding:  # what was decided so far took the rows to be finer
            rounding, null, waiting[:0], kept[:] = facts.rounding, None, kept, []
        # A producer may refill one buffer, so a chunk that waits is copied.
        waiting.append(X.copy() if null is None else failing(X, null))
        if (size := size + waiting[-1].nnz) > _BUFFER:
            null, size = absorb(null), 0
    if null is None or waiting:
        null = absorb(null)
    return replace(null, exact=False, gap=min(null.gap, 1 / doubt)) if doubt else null


def _stack(chunks: list[Rows]) -> Rows:
    X: Rows = chunks[0] if len(chunks) == 1 else vstack(chunks, format="csr")
    return X
