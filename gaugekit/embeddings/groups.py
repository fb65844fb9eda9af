"""The structure of any features: their groups, and the pattern model that lies among them."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from gaugekit._utils.types import BoolArray, IntArray
from gaugekit.core.abilities import Piece, feature_groups, feature_orders, find_layout, pieces
from gaugekit.core.embedding import Embedding
from gaugekit.core.layout import Layout
from gaugekit.embeddings.patterns.faces import orbit_numbers, places_in
from gaugekit.embeddings.patterns.tables import TableLayout
from gaugekit.errors import InvalidInputError


class Groups(NamedTuple):
    numbers: IntArray
    """Each feature's group."""
    labels: list[Hashable]
    """Each group's label. That of patterns is their orbit."""
    patterns: BoolArray
    """Which features are patterns."""


def groups_of(embedding: Embedding) -> Groups:
    """Return the declared groups, or else one for each orbit and each order of each part."""
    numbers = np.empty(embedding.n_features, np.int64)
    patterns = np.zeros(embedding.n_features, bool)
    orders, parts = feature_orders(embedding), pieces(embedding)
    labels: list[Hashable] = []
    known: dict[tuple[Hashable, int], int] = {}
    for i, (part, own, places) in enumerate(parts, 1):
        if (layout := find_layout(part)) is not None:
            orbits, used = orbit_numbers(layout)[own], np.zeros(len(layout.hierarchy), bool)
            used[orbits] = patterns[places] = True
            numbers[places] = len(labels) + (used.cumsum() - 1)[orbits]
            labels += [orbit for orbit, kept in zip(layout.hierarchy, used, strict=True) if kept]
            continue
        declared, where = feature_groups(part), f"part {i}" * (len(parts) > 1)
        if declared is not None and len(declared) != part.n_features:
            raise InvalidInputError(
                f"feature_groups() of {part!r} has {len(declared)} labels; return one per feature."
            )
        for j, place in zip(own.tolist(), places.tolist(), strict=True):
            order = -1 if orders is None else int(orders[place])
            label = _label(where, order) if declared is None else declared[j]
            numbers[place] = known.setdefault((label, order), len(labels))
            if numbers[place] == len(labels):
                labels.append(label)
    return Groups(numbers, labels, patterns)


def _label(part: str, order: int) -> str:
    return ", ".join(filter(None, [part, f"order {order}" * (order >= 0)])) or "features"


def pooled_groups(embedding: Embedding) -> Groups:
    """Return the groups as they are shown: with text for labels, and each order's orbits as one."""
    numbers, labels, patterns = groups_of(embedding)
    orbits = np.bincount(numbers, patterns) > 0
    texts = [
        f"patterns of order {len(label)}" if orbit and isinstance(label, tuple) else str(label)
        for label, orbit in zip(labels, orbits, strict=True)
    ]
    places = {text: i for i, text in enumerate(dict.fromkeys(texts))}
    return Groups(np.array([places[text] for text in texts])[numbers], list(places), patterns)


class PatternPart(NamedTuple):
    """The largest whole pattern model among some features."""

    layout: Layout
    places: IntArray
    """The feature that each of its patterns is."""
    others: IntArray
    where: IntArray | slice
    """`places`, as a slice if it can be."""


def as_index(places: IntArray) -> IntArray | slice:
    """Return a run of places as a slice, which copies nothing."""
    return slice(places[0], places[-1] + 1) if (np.diff(places) == 1).all() else places


def pattern_part(embedding: Embedding) -> PatternPart | None:
    """Return the largest whole pattern model among an embedding's features, if there is one."""
    found = [own for own in map(_whole_tables, pieces(embedding)) if own is not None]
    if not found:
        return None
    layout, places = max(found, key=lambda own: own[0].size)
    others = np.ones(embedding.n_features, bool)
    others[places] = False
    return PatternPart(layout, places, np.flatnonzero(others), as_index(places))


def _whole_tables(piece: Piece) -> tuple[Layout, IntArray] | None:
    """Return the tables that a piece has whole, along with all those below them."""
    if (layout := find_layout(piece.embedding)) is None:
        return None
    places = np.full(layout.size, -1)
    places[piece.own] = piece.places
    if np.count_nonzero(places >= 0) < len(piece.own) or places[0] < 0:
        return None  # it repeats patterns, or lacks the constant
    if len(piece.own) == layout.size:
        return layout, places
    orbits = list(layout.hierarchy)
    broken = [orbits[i] for i in np.unique(orbit_numbers(layout)[places < 0])]
    whole = TableLayout(layout.hierarchy.without(broken))
    return whole, places[places_in(layout, whole)]
