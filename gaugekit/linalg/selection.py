"""Which coordinates to set to zero, so that no null vector is left."""

from __future__ import annotations

import numpy as np

from gaugekit._utils.checks import require_memory
from gaugekit._utils.matrices import as_rows, diagonal
from gaugekit._utils.types import IntArray
from gaugekit.linalg.elimination import PRIMES, eliminate, survey
from gaugekit.linalg.result import NullSpace
from gaugekit.linalg.rounding import is_whole

_BLOCK = 128
_NEW = 1e-7  # the least part of a row of an orthonormal basis that counts as new


def pinnable(null: NullSpace, order: IntArray) -> IntArray:
    """Return each row of the basis that the rows before it in `order` do not span."""
    A = as_rows(null.basis if is_whole(null.basis.data) else diagonal(null.units) @ null.basis)
    facts, (n, rank) = survey(A), A.shape
    echelon = eliminate(A, facts, order, PRIMES[0]) if facts.whole else None
    if not facts.whole and n * rank > 2**24:
        echelon = eliminate(A, facts, order, 1)
    if echelon is not None and (echelon.kept > 0).sum() == rank:
        return np.flatnonzero(echelon.kept > 0)

    require_memory(32 * n * rank, f"Choosing {rank:,} of {n:,} features", "use fewer features")
    rows = np.linalg.qr(A.toarray())[0]
    found = np.zeros((rank, rank))
    chosen: list[int] = []
    for start in range(0, n, _BLOCK):
        block, before = rows[order[start : start + _BLOCK]], len(chosen)
        for _ in range(2):  # Gram-Schmidt is accurate the second time
            block -= (block @ found[:before].T) @ found[:before]
        for i, row in zip(order[start : start + _BLOCK], block, strict=True):
            new = found[before : len(chosen)]
            for _ in range(2):
                row -= (new @ row) @ new
            if len(chosen) < rank and (size := np.linalg.norm(row)) > _NEW:
                found[len(chosen)] = row / size
                chosen.append(i)
    return np.sort(np.array(chosen, np.int64))
