"""Sparse vectors that run along one axis of one table, and on to that axis's wildcard."""

from __future__ import annotations

import numpy as np

from gaugekit._utils.checks import count, require_memory
from gaugekit._utils.types import Columns, FloatArray
from gaugekit.core.layout import Layout


def axis_vectors(layout: Layout, weights: FloatArray, independent: bool) -> Columns:
    """Return the columns weights[l, 0] e(wildcard) + Σ weights[l, c] e(c) along each axis l.

    Each starts at a pattern with site l's first character. If `independent`, a pattern starts only
    the one for its first such site.
    """
    from scipy.sparse import csc_array

    sizes, hierarchy = layout.space.sizes, layout.hierarchy
    require_memory(
        100 * hierarchy.order * layout.size,
        f"A basis for {count(layout.size)} features",
        "the gauges that sweep over sites need none",
    )
    parts = [np.zeros((4, 0), np.int64)]
    for k, level in enumerate(layout.levels[1:], 1):
        rows, codes = layout.patterns(k)
        found, axis = np.nonzero(codes == 0)
        if independent:
            keep = np.diff(found, prepend=-1) > 0
            found, axis = found[keep], axis[keep]
        rows, codes = rows[found], codes[found]
        rest = codes[np.arange(k) != axis[:, None]].reshape(len(rows), k - 1)
        wildcard = layout.index(hierarchy.faces[k][rows, axis], rest)
        first, stride = layout.index(rows, codes), level.strides[rows, axis]
        parts.append(np.array([wildcard, first, stride, level.orbits[rows, axis]]))
    wildcard, first, stride, site = np.concatenate(parts, axis=1)
    n = sizes[site] + 1
    pointers = np.r_[0, n.cumsum()]
    steps = np.arange(pointers[-1]) - np.repeat(pointers[:-1], n)
    indices = np.repeat(first - stride, n) + steps * np.repeat(stride, n)
    indices[pointers[:-1]] = wildcard
    vectors = csc_array(
        (weights[np.repeat(site, n), steps], indices, pointers), (layout.size, len(n))
    )
    vectors.eliminate_zeros()
    return vectors
