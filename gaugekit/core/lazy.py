"""Fixing a Dask array. Workers call the same functions as a single process does."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.delayed import delayed
from dask.utils import parse_bytes

from gaugekit._utils.checks import require_shape
from gaugekit._utils.types import FloatArray
from gaugekit.errors import Argument, InvalidInputError

Fix = Callable[[FloatArray], FloatArray]
Halves = Callable[[int], tuple[Fix, Fix, int] | None]


def fix_lazily(theta: Any, n_features: int, fix: Fix, halves: Halves) -> Any:
    """Return Pθ as a Dask array whose chunks are about as large as θ's.

    `halves(n)` may give P as outer ⊗ inner, and inner's size, which is at most about n.
    """
    if np.isnan(theta.shape).any():
        raise InvalidInputError(
            Argument("theta"), " has chunks of unknown size; call its compute_chunk_sizes() first."
        )
    if dask.config.get("array.query-planning", None):
        raise InvalidInputError(
            "Dask's array.query-planning is on, and its arrays lack what a gauge needs; turn it "
            "off."
        )
    require_shape(theta.shape, n_features, "theta")
    if theta.dtype.kind not in "biuf":
        raise InvalidInputError(
            Argument("theta"), f" has type {theta.dtype}; give an array of real numbers."
        )
    theta = theta.astype(np.float32 if theta.dtype == np.float32 else np.float64)
    entries = int(np.prod(theta.chunksize))
    roomy = max(entries, parse_bytes(dask.config.get("array.chunk-size")) // theta.dtype.itemsize)
    whole_columns = theta.numblocks[0] == 1 or (theta.ndim == 2 and n_features <= roomy)
    if whole_columns or (split := halves(entries)) is None:
        if theta.numblocks[0] > 1:
            theta = _rechunk(theta, (-1, max(1, entries // n_features))[: theta.ndim])
        return _each_block(theta, fix)
    if theta.ndim == 1:
        return _rechunk(_by_sites(theta, entries, *split), theta.chunks)
    return da.stack([_by_sites(column, entries, *split) for column in theta.T], axis=1)  # type: ignore[no-untyped-call]


def _by_sites(theta: Any, entries: int, outer: Fix, inner: Fix, width: int) -> Any:
    """See θ as a matrix. The inner sites act within its rows, and the outer within its columns."""
    height, rows = len(theta) // width, max(1, entries // width)
    matrix = _each_block(
        _rechunk(theta, (rows * width,)).reshape(height, width), partial(_on_rows, inner)
    )
    matrix = _each_block(_rechunk(matrix, (-1, max(1, entries // height))), outer)
    return _rechunk(matrix, (rows, -1)).reshape(-1)


def _rechunk(array: Any, chunks: tuple[int, ...]) -> Any:
    # Plain tasks spill within a worker's limit, where the peer-to-peer buffers overrun it.
    # Without a limit, the stages in between would merge chunks up to Dask's default size.
    limit = 2 * int(np.prod(array.chunksize)) * array.dtype.itemsize
    return array.rechunk(chunks, block_size_limit=limit, method="tasks")


def _on_rows(fix: Fix, block: FloatArray) -> FloatArray:
    return fix(block.T).T


def _each_block(array: Any, fix: Fix) -> Any:
    shared = delayed(fix, traverse=False)  # sent to each worker once, not with each task
    return array.map_blocks(_call, shared, meta=np.empty((0,) * array.ndim, array.dtype))


def _call(block: FloatArray, fix: Fix) -> FloatArray:
    return fix(block)
