"""A model from parameters that each carry their own pattern, in any order."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd

from gaugekit._types import FloatArray, Indices
from gaugekit.errors import InvalidInputError
from gaugekit.hierarchy import Hierarchy
from gaugekit.model import Model
from gaugekit.onehot.embedding import OneHotEmbedding
from gaugekit.onehot.tables import TableLayout
from gaugekit.space import SequenceSpace


def assemble(
    space: SequenceSpace,
    sites: Indices,
    codes: Indices,
    values: FloatArray,
    where: Callable[[int], str],
) -> Model:
    """Return the model with `values`. Row i of `sites` and `codes` is a pattern, padded with −1."""
    # A million patterns have only some thousand orbits, so most of the work is done on those.
    which = np.zeros(len(sites), np.int64)
    for column in sites.T:
        which = pd.factorize(which * (space.length + 1) + column + 1)[0]
    first = np.zeros(which.max() + 1, np.int64)
    first[which[::-1]] = np.arange(len(which))[::-1]
    by_site = np.argsort(np.where(sites[first] < 0, space.length, sites[first]), axis=1)
    orbits = np.take_along_axis(sites[first], by_site, axis=1).astype(np.int64)
    if (twice := ((orbits[:, 1:] == orbits[:, :-1]) & (orbits[:, 1:] >= 0)).any(axis=1)).any():
        raise InvalidInputError(
            f"{where(first[twice.argmax()])} has one position twice; correct it."
        )
    orders = (orbits >= 0).sum(axis=1)
    if 2 ** int(orders.max()) > 2 * len(values):
        raise InvalidInputError(
            f"{where(first[orders.argmax()])} lacks the lower orders below it; add them."
        )
    groups = [np.flatnonzero(orders == k) for k in range(orders.max() + 1)]
    hierarchy = Hierarchy._closure(space, [orbits[rows, :k] for k, rows in enumerate(groups)])
    layout = TableLayout(hierarchy)
    offsets, strides = np.zeros(len(orbits), np.int64), np.zeros(orbits.shape, np.int64)
    for k, rows in enumerate(groups):
        tables = hierarchy.find(orbits[rows, :k])
        offsets[rows] = layout.levels[k].offsets[tables]
        strides[rows[:, None], by_site[rows, :k]] = layout.levels[k].strides[tables]
    index = offsets[which]
    for column, own in zip(codes.T, strides.T, strict=True):
        index += column * own[which]
    embedding, ranked = OneHotEmbedding(layout, "hierarchical"), index.argsort(kind="stable")
    if (repeats := np.diff(index[ranked]) == 0).any():
        i = repeats.argmax()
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
