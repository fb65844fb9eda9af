"""A model from parameters that each carry their own pattern, in any order."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gaugekit._types import FloatArray, IntArray
from gaugekit.errors import InvalidInputError
from gaugekit.hierarchy import Hierarchy
from gaugekit.model import Model
from gaugekit.onehot.embedding import OneHotEmbedding
from gaugekit.onehot.tables import TableLayout
from gaugekit.space import SequenceSpace


def assemble(
    space: SequenceSpace,
    sites: IntArray,
    codes: IntArray,
    values: FloatArray,
    where: Callable[[int], str],
) -> Model:
    """Return the model with `values`. Row i of `sites` and `codes` is a pattern, padded with −1."""
    by_site = np.argsort(np.where(sites < 0, space.length, sites), axis=1)
    sites, codes = (np.take_along_axis(array, by_site, axis=1) for array in (sites, codes))
    for i in np.flatnonzero(((sites[:, 1:] == sites[:, :-1]) & (sites[:, 1:] >= 0)).any(axis=1))[
        :1
    ]:
        raise InvalidInputError(f"{where(int(i))} has one position twice; correct it.")
    orders = (sites >= 0).sum(axis=1)
    if 2 ** int(orders.max()) > 2 * len(values):
        raise InvalidInputError(
            f"{where(int(orders.argmax()))} lacks the lower orders below it; add them."
        )
    groups = [np.flatnonzero(orders == k) for k in range(orders.max() + 1)]
    hierarchy = Hierarchy._closure(space, [sites[rows, :k] for k, rows in enumerate(groups)])
    layout, index = TableLayout(hierarchy), np.empty(len(values), np.int64)
    for k, rows in enumerate(groups):
        index[rows] = layout.index(hierarchy.find(sites[rows, :k]), codes[rows, :k])
    embedding, ranked = OneHotEmbedding(layout, "hierarchical"), index.argsort(kind="stable")
    for i in np.flatnonzero(np.diff(index[ranked]) == 0)[:1]:
        raise InvalidInputError(
            f"{where(ranked[i + 1])} repeats the pattern of {where(ranked[i])}; keep one of them."
        )
    if len(index) < layout.size:
        gap = int(np.argmax(np.r_[index[ranked], -1] != np.arange(len(index) + 1)))
        raise InvalidInputError(
            f"{layout.size - len(index):,} of {layout.size:,} parameters are missing, such as "
            f"that of {embedding.pattern(gap) or 'order 0'}; is it cut short? Give every one, "
            "with 0 for none."
        )
    return Model(embedding, values[ranked])
