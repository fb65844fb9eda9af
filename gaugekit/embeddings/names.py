"""All of an embedding's names at once, and the features that they stand for."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice
from reprlib import repr as brief

import numpy as np

from gaugekit._utils.types import IntArray
from gaugekit.core.abilities import feature_name, find_layout, pieces
from gaugekit.core.embedding import Embedding
from gaugekit.core.layout import Layout
from gaugekit.embeddings.memo import remembered
from gaugekit.errors import Argument, InvalidInputError


def feature_names(embedding: Embedding) -> list[str]:
    """Return the name of every feature."""
    names = np.empty(embedding.n_features, object)
    for part, own, places in pieces(embedding):
        layout, last = find_layout(part), int(places[-1])
        if layout and feature_name(embedding, last) == feature_name(layout.embedding(), own[-1]):
            names[places] = _pattern_names(layout)[own]
        else:
            names[places] = [feature_name(embedding, i) for i in places.tolist()]
    listed: list[str] = names.tolist()
    return listed


def _pattern_names(layout: Layout) -> np.ndarray[tuple[int], np.dtype[np.object_]]:
    space, names = layout.space, np.full(layout.size, "constant", object)
    sites = zip(space.positions, space.alphabets, strict=True)
    letters = np.array([f"{at}{c}" for at, alphabet in sites for c in alphabet], object)
    starts = space.sizes.cumsum() - space.sizes
    for order, orbits in enumerate(layout.hierarchy.levels[1:], 1):
        rows, codes = layout.patterns(order)
        words = letters[starts[orbits[rows]] + codes]
        names[layout.index(rows, codes)] = list(map(":".join, words.tolist()))
    return names


def _known(embedding: Embedding) -> dict[str, int]:
    """Return each name's index, or −1 if several features share it."""

    def index() -> dict[str, int]:
        known: dict[str, int] = {}
        for i, name in enumerate(feature_names(embedding)):
            known[name] = -1 if name in known else i
        return known

    return remembered(embedding, "names", index, of_rows=False)


def feature_indices(
    embedding: Embedding, features: Iterable[int] | Iterable[str], name: str
) -> IntArray:
    """Return the indices of features given as indices, names or a boolean mask."""
    given = features if isinstance(features, np.ndarray) else list(features)
    array, n = np.array([features] if isinstance(features, str) else given), embedding.n_features
    if array.dtype == bool and array.shape == (n,):
        return np.flatnonzero(array)
    if array.dtype.kind in "UO":
        known = _known(embedding)
        for label in array.tolist():
            if known.get(label, -1) < 0:
                raise InvalidInputError(
                    Argument(name),
                    f" has {label!r}, which names {'several' if label in known else 'no'} "
                    f"features; give its index, or a name such as {brief(list(islice(known, 4)))}.",
                )
        array = np.array([known[label] for label in array.tolist()])
    if array.size and not (
        array.ndim == 1 and array.dtype.kind in "iu" and 0 <= array.min() <= array.max() < n
    ):
        raise InvalidInputError(
            Argument(name),
            f" is {brief(given)}; give indices from 0 to {n - 1}, names, or {n} booleans.",
        )
    return array.astype(np.int64)
