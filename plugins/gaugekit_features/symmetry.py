"""Patterns that share a parameter because a symmetry maps one to the other."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import gaugekit as gk
from gaugekit_features.tables import require_number, require_space


class Symmetry(NamedTuple):
    """A map of patterns to patterns."""

    positions: Mapping[gk.Position, gk.Position]
    """Where each position goes. A pattern with one that is left out goes nowhere."""
    letters: Mapping[str, str] | None = None
    """What each letter becomes. By default itself."""


def translation(space: gk.SequenceSpace, step: int = 1, circular: bool = False) -> Symmetry:
    """Return the shift along the sequence.

    Parameters
    ----------
    space
        The sequences.
    step
        The sites to shift by.
    circular
        Whether the last sites go to the first.

    Returns
    -------
    Symmetry
    """
    at, step = require_space(space).positions, require_number(step, "step", 1, space.length)
    return Symmetry(dict(zip(at, at[step:] + at[:step] * circular, strict=False)))


def reverse_complement(space: gk.SequenceSpace) -> Symmetry:
    """Return the map to the other strand.

    Parameters
    ----------
    space
        DNA or RNA.

    Returns
    -------
    Symmetry
    """
    at, letters = require_space(space).positions, {c for own in space.alphabets for c in own}
    return Symmetry(dict(zip(at, reversed(at), strict=True)), complements(letters))


def oligomer(space: gk.SequenceSpace, copies: int = 2) -> Symmetry:
    """Return the rotation of a ring of equal chains, which lie end to end in the sequence.

    Parameters
    ----------
    space
        The sequences.
    copies
        The number of chains.

    Returns
    -------
    Symmetry
    """
    if require_space(space).length % require_number(copies, "copies", 1, space.length):
        raise gk.InvalidInputError(
            gk.Argument("copies"), f" is {copies}; give a divisor of the {space.length} sites."
        )
    return translation(space, space.length // copies, circular=True)


def complements(letters: Iterable[str]) -> dict[str, str]:
    """Return the base that pairs with each."""
    own = set(letters)
    bases = "ACGU" if "U" in own else "ACGT"
    if wrong := sorted(own - set(bases)):
        raise gk.InvalidInputError(
            gk.Argument("space"), f" has {wrong}, with no complement; two strands need DNA or RNA."
        )
    return dict(zip(bases, reversed(bases), strict=True))


def tied(embedding: gk.Embedding, *symmetries: Symmetry) -> gk.MappedEmbedding:
    """Return the model in which patterns that the symmetries relate share one parameter.

    A feature counts such patterns, and has the name and the orbit of the first.

    Parameters
    ----------
    embedding
        A pattern model, such as ``pairwise(space)``.
    *symmetries
        Such as ``reverse_complement(space)``.

    Returns
    -------
    MappedEmbedding
    """
    layout = gk.layout_of(embedding, "tied")
    if not symmetries or not all(isinstance(own, Symmetry) for own in symmetries):
        raise gk.InvalidInputError(
            gk.Argument("symmetries"), f" is {symmetries!r}; give some, such as translation(space)."
        )
    edges = np.hstack([_images(layout, own) for own in symmetries])
    graph = coo_array((np.ones(edges.shape[1]), tuple(edges)), shape=(layout.size,) * 2)
    classes = connected_components(graph, directed=False)[1]
    first, features = np.unique(
        np.unique(classes, return_index=True)[1][classes], return_inverse=True
    )
    patterns = gk.OneHotEmbedding(layout)
    return gk.MappedEmbedding(
        patterns,
        coo_array((np.ones(layout.size), (np.arange(layout.size), features))),
        names=map(patterns.feature_name, first.tolist()),
        groups=[tuple(patterns.pattern(i)) for i in first.tolist()],
    )


def _images(layout: gk.Layout, symmetry: Symmetry) -> gk.IntArray:
    """Return as two rows the patterns whose image the layout has, and those images."""
    space, letters = layout.space, symmetry.letters or {}
    sites, codes = np.full(space.length, -1), np.full((space.length, space.sizes.max()), -1)
    each = zip(
        space.sites(symmetry.positions), space.sites(symmetry.positions.values()), strict=True
    )
    for site, image in each:
        sites[site], there = image, {c: i for i, c in enumerate(space.alphabets[image])}
        own = [there.get(letters.get(c, c), -1) for c in space.alphabets[site]]
        codes[site, : len(own)] = own
    found = [np.zeros((2, 0), np.int64)]
    for order, orbits in enumerate(layout.hierarchy.levels[1:], 1):
        rows, characters = layout.patterns(order)
        ascending = sites[orbits[rows]].argsort(axis=1)
        moved = np.take_along_axis(codes[orbits[rows], characters], ascending, axis=1)
        tables = layout.hierarchy.find(np.sort(sites[orbits].clip(0), axis=1))[rows]
        kept = (tables >= 0) & (moved >= 0).all(axis=1)
        images = layout.index(tables[kept], moved[kept])
        found.append(np.array([layout.index(rows, characters)[kept], images]))
    return np.hstack(found)
