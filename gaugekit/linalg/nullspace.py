"""The null space of any matrix: which engine runs, and how rows arrive."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Final

import numpy as np
from scipy.sparse import issparse, vstack

from gaugekit._checks import count, non_negative
from gaugekit._matrices import sparse_matrix
from gaugekit._types import FloatArray, MatrixLike, Rows
from gaugekit.errors import InvalidInputError, TooLargeError
from gaugekit.linalg.elimination import exact_null_space, float_null_space, survey
from gaugekit.linalg.factorization import factored_null_space
from gaugekit.linalg.result import EPSILON, NullSpace, default_tolerance, is_whole, row_errors

MAX_COLUMNS: Final = 2**25
MAX_ROWS: Final = 2**28  # in one chunk
_CHEAP_TO_FACTOR = 4096  # columns
_BUFFER = 2**24  # entries that wait before they are solved


def null_space(X: MatrixLike | Iterable[MatrixLike], tolerance: float | None = None) -> NullSpace:
    """Return a sparse basis of the vectors that X sends to zero, checked against all of X.

    `X` is a matrix, dense or sparse, or an iterable of its chunks of rows, which is read once.
    The rank of an integer matrix is exact if its elimination stays sparse. Otherwise X's columns
    are scaled to norm 1, and a singular value is zero up to 5e-13 (1e-6 for float32). One that is
    less than 100 times that raises `InvalidInputError`, unless `tolerance` draws the line.
    """
    if tolerance is not None and non_negative(tolerance, "tolerance") >= 1:
        raise InvalidInputError(f"tolerance is {tolerance}; give a number below 1, such as 1e-10.")
    chunked = isinstance(X, Iterable) and not (issparse(X) or hasattr(X, "__array__"))
    if isinstance(X, list | tuple):
        chunked = bool(X) and getattr(X[0], "ndim", 1) == 2
    if chunked:
        return _from_chunks(_checked(X), tolerance)  # type: ignore[arg-type]
    return _solve(next(_checked([X])), tolerance)


def sparse_complement(rows: Rows, scale: FloatArray) -> Rows | None:
    """Return a basis of the rows orthogonal to `rows`, if elimination finds a sparse one."""
    facts = survey(rows)
    if facts.whole:
        null = exact_null_space(rows, facts)[0]
    else:  # an entry may be rounding error, so the coordinates' known units guide the pivots
        null = float_null_space(rows, facts._replace(largest=1 / scale))
    return None if null is None else null.basis.T


def complement(rows: Rows, scale: FloatArray) -> Rows:
    """Return a basis of the rows orthogonal to `rows`."""
    found = sparse_complement(rows, scale)
    return null_space(rows).basis.T if found is None else found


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


def _solve(X: Rows, tolerance: float | None) -> NullSpace:
    facts, bound = survey(X), X.shape[1]
    null = None
    if facts.whole:
        null, bound = exact_null_space(X, facts)
    elif np.count_nonzero(facts.counts) > _CHEAP_TO_FACTOR and (tolerance or 0) < 1e-7:
        null = float_null_space(X, facts)
    if null is not None:
        return null
    null = factored_null_space(X, facts, tolerance)
    if null.dimension > bound and tolerance is None:
        raise InvalidInputError(
            f"X has rank {X.shape[1] - bound} in exact arithmetic, but {null.rank} in floating "
            "point, which cannot hold its null vectors. Give tolerance=1e-12 to accept the second."
        )
    return null


def _from_chunks(chunks: Iterator[Rows], tolerance: float | None) -> NullSpace:
    """Keep only the rows that the null space so far fails on. It can only shrink."""
    kept: list[Rows] = []
    waiting: list[Rows] = []
    null: NullSpace | None = None
    doubt = 0.0  # the largest error in a row that was dropped by a floating-point test

    def failing(X: Rows, null: NullSpace) -> Rows:
        nonlocal doubt
        errors = row_errors(X, null)
        fails = errors > (tolerance or default_tolerance(X)) / 16
        if not fails.all() and not (is_whole(X.data) and is_whole(null.basis.data)):
            doubt = max(doubt, errors[~fails].max(), EPSILON)
        return X[np.flatnonzero(fails)[np.argsort(-errors[fails])]]

    def absorb(null: NullSpace | None) -> NullSpace:
        X = _stack(waiting)
        waiting.clear()
        if null is None:
            kept.append(X)
            return _solve(X, tolerance)
        while (X := failing(X, null)).shape[0]:
            worst = 2 * null.dimension + 64
            before, null = null, _solve(_stack([*kept, X[:worst]]), tolerance)
            if null.dimension == before.dimension:  # even the worst rows fail only by rounding
                break
            kept.append(X[:worst])
            X = X[worst:]
        return null

    size = 0
    for X in chunks:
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
