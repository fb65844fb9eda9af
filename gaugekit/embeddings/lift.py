"""The lift: features as a sparse linear map of a pattern model, X = X_patterns T."""

from __future__ import annotations

import math
from typing import Final, NamedTuple

import numpy as np

from gaugekit._utils.checks import count, require_memory
from gaugekit._utils.matrices import as_rows, column_sizes, from_entries, times
from gaugekit._utils.types import Columns, FloatArray, IntArray, Rows
from gaugekit.core import abilities
from gaugekit.core.embedding import Embedding
from gaugekit.core.layout import Layout
from gaugekit.embeddings.declarations import (
    declared_hierarchy,
    is_affordable,
    trials,
    wrong_declaration,
)
from gaugekit.embeddings.memo import remembered
from gaugekit.embeddings.patterns.embedding import OneHotEmbedding
from gaugekit.embeddings.patterns.faces import axes, layout_around, orbit_numbers, places_in
from gaugekit.embeddings.patterns.tables import TableLayout
from gaugekit.errors import IncompatibleEmbeddingError, TooLargeError
from gaugekit.linalg.rounding import DOUBLE, is_whole, rounding_of
from gaugekit.sequences.hierarchy import Hierarchy

MAX_WHOLE: Final = 2**27  # sequences times features, for a lift with no declaration
MAX_ENTRIES: Final = 2**27  # of T in the wild-type gauge


class Lift(NamedTuple):
    layout: Layout
    T: Columns

    def trimmed(self, orbits: IntArray | None = None) -> Lift:
        """Return it on the least hierarchy. `orbits` saves finding the layout's `orbit_numbers`."""
        orbits = orbit_numbers(self.layout) if orbits is None else orbits
        layout = layout_around(self.layout.hierarchy, orbits[self.T.indices])
        there, T = places_in(self.layout, layout), self.T.tocoo()
        here = (order := there.argsort())[np.searchsorted(there[order], T.coords[0])]
        shape = layout.size, T.shape[1]
        return Lift(layout, from_entries(T.data, here, T.coords[1], shape).tocsc())

    def predict(self, theta: FloatArray, codes: IntArray) -> FloatArray:
        return OneHotEmbedding(self.layout).predict(times(self.T, theta), codes)


def lift_of(embedding: Embedding, needed_by: str) -> Lift:
    """Return an embedding's lift, or say how to give it one."""
    if (lift := find_lift(embedding)) is not None:
        return lift
    if embedding.space.ragged:
        raise IncompatibleEmbeddingError(
            f"{needed_by} needs patterns, which need sequences of one length; put θ in a Model on "
            "embedding.at_length(n)."
        )
    raise IncompatibleEmbeddingError(
        f"{needed_by} needs to know which sites the features of {embedding!r} see; give "
        "depends_on, with sets of a few sites each. Features that see the whole sequence can be "
        "averaged only over a Library."
    )


def find_lift(embedding: Embedding, columns: IntArray | None = None) -> Lift | None:
    """Return the lift of some features, if they declare narrow sets or their space is small."""
    if embedding.space.ragged:
        return None
    pieces, lifts = abilities.pieces(embedding, columns), []
    for part, own, _ in pieces:
        if (whole := _own_lift(part)) is None:
            return None
        same = len(own) == part.n_features and (np.diff(own) == 1).all()
        lifts.append(whole if same else Lift(whole.layout, whole.T[:, own]))
    if len(lifts) == 1:
        return lifts[0]
    layout = TableLayout(Hierarchy.union(*(own.layout.hierarchy for own in lifts)))
    parts = []
    for lift, piece in zip(lifts, pieces, strict=True):
        rows, kept = (entries := lift.T.tocoo()).coords
        parts.append((entries.data, places_in(layout, lift.layout)[rows], piece.places[kept]))
    values, rows, kept = map(np.concatenate, zip(*parts, strict=True))
    shape = layout.size, sum(len(piece.places) for piece in pieces)
    return Lift(layout, from_entries(values, rows, kept, shape).tocsc())


def _own_lift(embedding: Embedding) -> Lift | None:
    if (own := abilities.own_lift(embedding)) is not None:
        return Lift(*own)
    return remembered(embedding, "lift", lambda: _computed(embedding))


def _computed(embedding: Embedding) -> Lift | None:
    space, hierarchy = embedding.space, declared_hierarchy(embedding)
    if hierarchy is not None and is_affordable(embedding, hierarchy):
        lift = differences(embedding, TableLayout(hierarchy))
        _require_agreement(embedding, lift)
        return lift
    patterns = math.prod((space.sizes + 1).tolist())
    if patterns > abilities.MAX_ENUMERATED or space.n_sequences * embedding.n_features > MAX_WHOLE:
        return None
    return differences(embedding, TableLayout(Hierarchy.up_to_order(space, space.length))).trimmed()


def differences(embedding: Embedding, layout: TableLayout) -> Lift:
    """Return the features' parameters in the wild-type gauge of each site's first character.

    They are Möbius's differences of the features over the spanning set. The wild type's own row is
    taken out first, since what is left of the others is sparse.
    """
    from scipy.sparse import vstack

    codes, m = layout.embedding().spanning_set(), embedding.n_features
    wild = abilities.checked_design(embedding, codes[:1]).astype(np.float64)
    blocks, sizes, rounding = [wild], column_sizes(wild), abilities.rounding(embedding)
    for X in abilities.design_chunks(embedding, codes[1:]) if len(codes) > 1 else []:
        sizes, rounding = np.maximum(sizes, column_sizes(X)), max(rounding, rounding_of(X))
        blocks.append(X - wild[np.zeros(X.shape[0], np.int64)])
        if len(blocks) == 2:
            entries = blocks[1].nnz * len(codes) // X.shape[0]
            require_memory(48 * entries, "Writing these features as patterns", "use fewer")
    mutants = [layout.index(*layout.patterns(k, first=1)) for k in range(len(layout.levels))]
    placing = from_entries(
        1, np.concatenate(mutants), np.arange(len(codes)), (layout.size, len(codes))
    )
    T = as_rows(placing @ vstack(blocks, format="csr"))
    for axis in axes(layout, first=1):
        T = T + axis.step(layout.size, (axis.faces > 0) * -1.0) @ T
    assert T.shape == (layout.size, m)
    return Lift(layout, without_residue(T, rounding * sizes).tocsc())


def without_residue(X: Rows, limits: FloatArray) -> Rows:
    """Drop what rounding left of each column's zeros."""
    if not is_whole(X.data):
        X.data[np.abs(X.data) <= limits[X.indices]] = 0
    X.eliminate_zeros()
    return X


def _require_agreement(embedding: Embedding, lift: Lift) -> None:
    sizes, sized = column_sizes(lift.T), Lift(lift.layout, abs(lift.T))
    # Any value of a feature that should be 0 throughout counts, whatever its unit.
    probe = np.random.default_rng(0).uniform(1, 2, len(sizes)) / np.where(sizes, sizes, 1e-100)
    for codes in trials(embedding.space):
        found = abilities.predict(embedding, probe, codes)
        some = abilities.checked_design(embedding, codes[:64])
        rounding = max(abilities.rounding(embedding), rounding_of(some))
        limit = min(1e3 * rounding, 1e-5) * (1 + sized.predict(probe, codes[:64]).max())
        if (wrong := np.abs(found - lift.predict(probe, codes)) > limit).any():
            [sequence] = embedding.space.decode(codes[[wrong.argmax()]])
            raise wrong_declaration("depends_on", embedding, sequence)


def wild_type_rows(lift: Lift) -> Rows:
    """Return T in the wild-type gauge of each site's first character. It has X's null space."""
    layout, T = lift.layout, as_rows(lift.T)
    sizes = layout.space.sizes
    wild = np.equal.outer(np.zeros(len(sizes)), np.arange(sizes.max()))
    # Each first character of a pattern is spread over the others and the wildcard.
    entries = int(layout.product(np.where(wild, sizes[:, None], 1.0)) @ np.diff(T.indptr))
    if entries > MAX_ENTRIES:
        raise TooLargeError(
            f"Finding the freedoms of these {count(T.shape[1])} features takes {count(entries)} "
            f"entries, and the limit is {count(MAX_ENTRIES)}; use fewer, or fit with no gauge."
        )
    what = f"Finding the freedoms of {count(T.shape[1])} features"
    require_memory(36 * entries + 48 * layout.size * layout.hierarchy.order, what, "use fewer")
    limits = DOUBLE * column_sizes(T)
    for axis in reversed(axes(layout)):
        first = (axis.characters == 0) & (np.diff(T.indptr)[axis.patterns] > 0)
        patterns, n = axis.patterns[first], sizes[axis.sites[first]]
        own = np.repeat(np.arange(len(n)), n)
        steps = np.arange(len(own)) - np.repeat(n.cumsum() - n, n)
        rows = np.r_[axis.faces[first], patterns[own] + steps * axis.strides[first][own]]
        signs = np.r_[np.ones(len(n)), -np.ones(len(own))]
        T = T + from_entries(signs, rows, np.r_[patterns, patterns[own]], (layout.size,) * 2) @ T
    return without_residue(T.copy(), limits)


def distinct_rows(X: Rows) -> Rows:
    """Return X without empty rows and repeats, of which features tied across sites have many."""
    if not is_whole(X.data):
        return X[np.flatnonzero(np.diff(X.indptr) > 0) if X.nnz else np.zeros(1, np.int64)]
    keys = np.asarray(
        X.astype(np.int64) @ np.random.default_rng(0).integers(2**62, size=X.shape[1])
    )
    return X[np.sort(np.unique(keys, return_index=True)[1])]
