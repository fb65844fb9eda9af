"""Finding the null space of a design matrix that is never built whole."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Final

import numpy as np

from gaugekit._utils.checks import count
from gaugekit._utils.matrices import as_rows, column_sizes, from_entries
from gaugekit._utils.types import Columns, FloatArray, IntArray, Rows
from gaugekit.core import abilities
from gaugekit.core.abilities import design_chunks, feature_name, pieces, rounding
from gaugekit.core.embedding import Embedding
from gaugekit.embeddings.combined import select
from gaugekit.embeddings.declarations import (
    declared_hierarchy,
    is_affordable,
    trial_sequences,
    trials,
    wrong_declaration,
)
from gaugekit.embeddings.groups import PatternPart, pattern_part
from gaugekit.embeddings.lift import (
    Lift,
    differences,
    distinct_rows,
    find_lift,
    wild_type_rows,
    without_residue,
)
from gaugekit.embeddings.patterns.embedding import OneHotEmbedding
from gaugekit.embeddings.patterns.faces import places_in
from gaugekit.embeddings.patterns.tables import TableLayout
from gaugekit.errors import TooLargeError
from gaugekit.linalg.nullspace import null_space_of_chunks
from gaugekit.linalg.result import NullSpace, row_errors
from gaugekit.linalg.rounding import rounding_of

MAX_SAMPLED: Final = 10_000  # features with no declaration
_FEW = 64  # such features, which are tested by what patterns leave of them


@dataclass(frozen=True, eq=False, repr=False)
class SampledNullSpace(NullSpace):
    """That of some rows, which may be larger than that of all."""

    sample_size: int


def search(embedding: Embedding, tolerance: float | None) -> NullSpace:
    """Return the freedoms, in the cheapest way that the embedding allows."""
    if (E := abilities.freedom_basis(embedding)) is not None:
        return NullSpace(E, True, np.inf, np.ones(embedding.n_features))
    if (part := pattern_part(embedding)) and (null := _beside(part, embedding, tolerance)):
        return null
    if (declared := declared_rows(embedding)) is None:
        if embedding.space.n_sequences > abilities.MAX_ENUMERATED:
            return _bounded(embedding, tolerance)
        declared = "", design_chunks(embedding, embedding.space.enumerate())
    null = design_null_space(embedding, declared[1], tolerance)
    # Rows that are given need no test, which would first have to name each of a million.
    if declared[0] in ("spanning_set", "depends_on") and null.dimension:
        for codes in trials(embedding.space):
            if worst := worst_sequence(embedding, null, codes, tolerance):
                raise wrong_declaration(declared[0], embedding, worst[0])
    return null


def design_null_space(
    embedding: Embedding, chunks: Iterable[Rows], tolerance: float | None = None
) -> NullSpace:
    """Return the null space of some rows of the embedding's design matrix."""

    def name(column: int) -> str:
        return f"The feature {feature_name(embedding, column)!r}, column {column},"

    return null_space_of_chunks(chunks, tolerance, rounding(embedding), name)


def declared_rows(embedding: Embedding) -> tuple[str, Iterable[Rows]] | None:
    """Return the name of the embedding's declaration, and the rows that it says span all."""
    if (rows := abilities.spanning_rows(embedding)) is not None:
        return "spanning_rows", [rows]
    if (codes := abilities.spanning_set(embedding)) is not None:
        return "spanning_set", design_chunks(embedding, codes)
    if embedding.space.ragged:
        each = [own for own in map(declared_rows, abilities.each_length(embedding)) if own]
        whole = len(each) == len(embedding.space.lengths)
        return (each[-1][0], chain.from_iterable(rows for _, rows in each)) if whole else None
    mapped = any(abilities.has_lift(piece.embedding) for piece in pieces(embedding))
    if mapped and (lift := find_lift(embedding)) is not None:
        return "lift", (distinct_rows(wild_type_rows(own)) for own in [lift])
    hierarchy = declared_hierarchy(embedding)
    if hierarchy is None or not is_affordable(embedding, hierarchy):
        return None
    return "depends_on", design_chunks(embedding, TableLayout(hierarchy).embedding().spanning_set())


def worst_sequence(
    embedding: Embedding, null: NullSpace, codes: IntArray, tolerance: float | None = None
) -> tuple[str, float] | None:
    """Return a sequence whose prediction some vector of `null` changes, and by what share."""
    done = 0
    for X in design_chunks(embedding, codes):
        errors = row_errors(X, null)
        if errors.max() > 1000 * (tolerance or max(rounding(embedding), rounding_of(X))):
            return embedding.space.decode(codes[[done + errors.argmax()]])[0], errors.max()
        done += len(errors)
    return None


def _beside(part: PatternPart, embedding: Embedding, tolerance: float | None) -> NullSpace | None:
    """Return the patterns' own freedoms, and one for each sum of other features that they span."""
    from scipy.sparse import hstack

    m, scale = embedding.n_features, np.ones(embedding.n_features)
    own = _placed(OneHotEmbedding(part.layout).freedom_basis(), part.places, m)
    if not len(part.others):
        return NullSpace(own, True, np.inf, scale)
    if (lift := find_lift(embedding, part.others)) is None:
        return None
    rows, places = wild_type_rows(lift), places_in(part.layout, lift.layout)
    # In the wild-type gauge, a sum lies in the patterns' span if it has no parameter outside them.
    outside = rows[np.flatnonzero(places < 0)] if places.min() < 0 else 0 * rows[:1]
    null = design_null_space(select(embedding, part.others), [distinct_rows(outside)], tolerance)
    inside = np.flatnonzero(places >= 0)
    spanned = _placed(rows[inside] @ null.basis, part.places[places[inside]], m)
    E = hstack([own, _placed(null.basis, part.others, m) - spanned], format="csc")
    scale[part.others] = column_sizes(rows)
    return NullSpace(E, null.exact, null.gap, scale)


def _placed(E: Rows | Columns, places: IntArray, m: int) -> Columns:
    """Return the matrix of `m` rows that has E's at `places`."""
    from scipy.sparse import csc_array

    own = E.tocsc()
    placed = csc_array((own.data, places[own.indices], own.indptr), (m, E.shape[1]))
    placed.sort_indices()
    return placed


def _bounded(embedding: Embedding, tolerance: float | None) -> NullSpace:
    """Return the freedoms of features that see the whole of a large space.

    Those of the declared parts are a lower bound, and those of a sample an upper one.
    """
    space, m, parts = embedding.space, embedding.n_features, pieces(embedding)
    wide = [own for own in parts if len(parts) == 1 or declared_rows(own.embedding) is None]
    unknown = np.concatenate([own.places for own in wide or parts])
    known = np.setdiff1d(np.arange(m), unknown)
    if len(unknown) > MAX_SAMPLED:
        raise TooLargeError(
            f"{embedding!r} has {count(len(unknown))} features whose depends_on is missing or too "
            f"wide, and a sample can tell the freedoms of {MAX_SAMPLED:,}; use fewer or narrower "
            "features, or fit with no gauge."
        )
    lower = NullSpace(
        from_entries(0, known[:0], known[:0], (m, 0)).tocsc(), True, np.inf, np.ones(m)
    )
    lift = find_lift(embedding, known) if len(known) else None
    if len(known):
        found = search(select(embedding, known), tolerance)
        lower.scale[known] = found.scale
        lower = NullSpace(_placed(found.basis, known, m), found.exact, found.gap, lower.scale)
    codes = trial_sequences(space, max(4096, 4 * (m if lift is None else len(unknown))))
    if lift is not None:
        if len(unknown) <= _FEW and _all_new(select(embedding, unknown), lift, codes, tolerance):
            return lower
        codes = np.vstack([OneHotEmbedding(lift.layout).spanning_set(), codes])
    upper = design_null_space(embedding, design_chunks(embedding, codes), tolerance)
    if upper.dimension <= lower.dimension:
        return NullSpace(lower.basis, lower.exact, lower.gap, upper.scale)
    if all(abilities.accepts_sample(own.embedding) for own in wide or parts):
        return SampledNullSpace(upper.basis, False, upper.gap, upper.scale, len(codes))
    raise TooLargeError(
        f"A sample shows {upper.dimension:,} freedoms of {embedding!r}, but only "
        f"{lower.dimension:,} are certain, since a sample can miss rare features and the space has "
        f"{count(space.n_sequences)} sequences. Give depends_on, the sets of a few positions that "
        "each term of a feature sees; concatenate the features that have such sets with those that "
        "have none; or give FunctionEmbedding accept_sample=True."
    )


def _all_new(features: Embedding, lift: Lift, codes: IntArray, tolerance: float | None) -> bool:
    """Return whether a sample shows that no sum of `features` is one of the lift's patterns."""
    X = abilities.stacked_design(features, codes)
    guess = differences(features, TableLayout(lift.layout.hierarchy))
    left: FloatArray = X.toarray() - guess.predict(np.eye(X.shape[1]), codes)
    limit = 1e4 * max(rounding(features), rounding_of(X))
    residuals = without_residue(as_rows(left), limit * column_sizes(X))
    return not null_space_of_chunks([residuals], max(tolerance or 0, limit), name=None).dimension
