"""How the patterns of a layout relate to each other, and to those of another layout."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gaugekit._utils.matrices import from_entries
from gaugekit._utils.types import BoolArray, FloatArray, IntArray, Rows
from gaugekit.core.layout import Layout
from gaugekit.embeddings.patterns.tables import TableLayout
from gaugekit.sequences.hierarchy import Hierarchy


class Axis(NamedTuple):
    """Patterns, each seen along its j-th site."""

    patterns: IntArray
    faces: IntArray
    """The patterns without that site."""
    sites: IntArray
    characters: IntArray
    strides: IntArray

    def step(self, size: int, weights: FloatArray | float) -> Rows:
        """Return the matrix that gives each pattern `weights` times its face."""
        return from_entries(weights, self.patterns, self.faces, (size, size))


def axes(layout: Layout, first: int = 0) -> list[Axis]:
    """Return for each j the patterns with over j characters, none of them below `first`.

    A step along each of these in turn reaches every subset of a pattern exactly once.
    """
    found: list[list[list[IntArray]]] = [[] for _ in range(layout.hierarchy.order)]
    for k, level in enumerate(layout.levels[1:], 1):
        rows, codes = layout.patterns(k, first)
        patterns = layout.index(rows, codes)
        for j in range(k):
            faces = layout.index(layout.hierarchy.faces[k][rows, j], np.delete(codes, j, axis=1))
            sites, strides = level.orbits[rows, j], level.strides[rows, j]
            found[j].append([patterns, faces, sites, codes[:, j], strides])
    return [Axis(*map(np.concatenate, zip(*own, strict=True))) for own in found]


def orbit_numbers(layout: Layout) -> IntArray:
    """Return for each pattern the place of its orbit in the hierarchy."""
    numbers, start = np.empty(layout.size, np.int64), 0
    for order, orbits in enumerate(layout.hierarchy.levels):
        for rows, index in layout.tables(order):
            numbers[index.reshape(len(rows), -1)] = start + rows[:, None]
        start += len(orbits)
    return numbers


def by_order(hierarchy: Hierarchy, values: BoolArray) -> list[BoolArray]:
    """Split a value for each orbit into the hierarchy's levels."""
    return np.split(values, np.cumsum([len(level) for level in hierarchy.levels])[:-1])


def layout_around(hierarchy: Hierarchy, orbits: IntArray) -> TableLayout:
    """Return the least layout that holds some orbits, given by their places in a hierarchy."""
    used = np.zeros(len(hierarchy), bool)
    used[orbits] = used[0] = True
    keep = by_order(hierarchy, used)
    for k in range(hierarchy.order, 0, -1):
        keep[k - 1][hierarchy.faces[k][keep[k]]] = True
    levels = (level[own] for level, own in zip(hierarchy.levels, keep, strict=True))
    return TableLayout(Hierarchy._closed(hierarchy.space, levels))


def places_in(other: Layout, layout: Layout) -> IntArray:
    """Return the index in `other` of each of a layout's patterns, or −1."""
    places = np.full(layout.size, -1)
    for order, orbits in enumerate(layout.hierarchy.levels[: other.hierarchy.order + 1]):
        found = other.hierarchy.find(orbits)
        shared = np.flatnonzero(found >= 0)
        groups = zip(layout.tables(order, shared), other.tables(order, found[shared]), strict=True)
        for (_, here), (_, there) in groups:
            places[here] = there
    return places
