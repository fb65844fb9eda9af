"""A model from parameters that each carry their own pattern, in any order."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd

from gaugekit._utils.types import FloatArray, Indices
from gaugekit.embeddings.patterns.embedding import OneHotEmbedding
from gaugekit.embeddings.patterns.tables import TableLayout
from gaugekit.errors import InvalidInputError
from gaugekit.models.model import Model
from gaugekit.sequences.hierarchy import Hierarchy
from gaugekit.sequences.space import SequenceSpace


def distinct_rows(sites: Indices) -> tuple[Indices, Indices]:
    """Return a number for each row of `sites` that only equal rows share, and the first of each.

    A million patterns have only some thousand orbits, so most of the work is done on those.
    """
    keys, base = np.zeros(len(sites), np.int64), int(sites.max(initial=0)) + 2
    for axis, column in enumerate(sites.T):
        if base ** (axis + 1) > 2**62:
            keys = pd.factorize(keys)[0]
        keys *= base
        keys += column
    which, distinct = pd.factorize(keys, size_hint=2**12)
    first = np.empty(len(distinct), np.int64)
    first[which[::-1]] = np.arange(len(which))[::-1]
    return which, first


def assemble(
    space: SequenceSpace,
    sites: Indices,
    codes: Indices,
    values: FloatArray,
    where: Callable[[int], str],
    distinct: tuple[Indices, Indices],
) -> Model:
    """Return the model with `values`. Row i of `sites` and `codes` is a pattern, padded with −1."""
    which, first = distinct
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
    index = offsets.take(which)
    for column, own in zip(codes.T, strides.T, strict=True):
        steps = own.take(which)
        steps *= column
        index += steps
    embedding = OneHotEmbedding(layout, "hierarchical")
    _require_each_once(embedding, index, where)
    theta = np.empty_like(values)
    theta[index] = values
    return Model(embedding, theta)


def _require_each_once(
    embedding: OneHotEmbedding, index: Indices, where: Callable[[int], str]
) -> None:
    given = np.zeros(embedding.n_features, bool)
    given[index] = True
    if np.count_nonzero(given) < len(index):
        again = int(pd.Series(index).duplicated().argmax())
        raise InvalidInputError(
            f"{where(again)} repeats the pattern of {where(int(np.argmax(index == index[again])))}"
            "; keep one of them."
        )
    if not given.all():
        raise InvalidInputError(
            f"{len(given) - len(index):,} of {len(given):,} parameters are missing, such as that "
            f"of {embedding.pattern(int(given.argmin())) or 'order 0'}; is it cut short? Give "
            "every one, with 0 for none."
        )
