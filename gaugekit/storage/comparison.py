"""Whether what a recipe makes is the object that gave it."""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from reprlib import repr as brief
from typing import Any, cast

import numpy as np

from gaugekit._utils.matrices import as_rows, column_sizes, diagonal
from gaugekit.core.abilities import (
    feature_name,
    feature_orders,
    find_layout,
    rounding,
    row_entries,
    stacked_design,
    tolerance,
)
from gaugekit.core.embedding import Embedding, offers
from gaugekit.core.links import Links
from gaugekit.core.projection import Gauge, projection_of
from gaugekit.core.protocols import HasRecipe, Link
from gaugekit.embeddings.declarations import trial_sequences
from gaugekit.embeddings.groups import groups_of
from gaugekit.errors import InvalidInputError
from gaugekit.linalg.rounding import rounding_of
from gaugekit.sequences.space import SequenceSpace
from gaugekit.storage.recipes import remedy
from gaugekit.storage.values import Arrays, decode, encode

_ENTRIES = 2**17  # of the design matrix that are compared, in 2 to 2,048 rows


def require_storable(embedding: Embedding, gauge: Gauge | None) -> None:
    """Refuse an embedding or a gauge that would not come back from a file as it is."""
    space = embedding.space
    _require_same("embedding", embedding, space, lambda made: embedding_difference(embedding, made))
    if gauge is not None:
        _require_same("gauge", gauge, space, lambda made: gauge_difference(gauge, made, embedding))


def require_same_link(link: Links, space: SequenceSpace) -> None:
    """Refuse a link, or one of several, that would not come back as it is."""
    for own in [link] if offers(link, Link) else cast("tuple[Link, ...]", link):
        _require_same("link", own, space, partial(_link_difference, own))


def _link_difference(link: Link, made: Link) -> str | None:
    phi = np.sinh(np.linspace(-4, 4, 41))
    with np.errstate(all="ignore"):
        same = np.allclose(link.value(phi), made.value(phi), 1e-9, 0, equal_nan=True)
    return None if same else f"makes {made!r}, another link"


def _require_same(
    kind: str, thing: object, space: SequenceSpace, difference: Callable[[Any], str | None]
) -> None:
    try:
        made = rebuilt(thing, space)
    except TypeError as error:
        fault: str | None = f"cannot be followed ({error})"
    else:
        fault = difference(made)
        if not fault and offers(thing, HasRecipe) and type(made) is not type(thing):
            fault = f"makes a {type(made).__name__}"
    if fault:
        raise InvalidInputError(
            f"{thing!r} cannot be stored, since its recipe() {fault}; return the name that it is "
            f"registered by and every argument that it was made with, or {remedy(kind)}."
        )


def rebuilt(thing: object, space: SequenceSpace) -> Any:
    """Return what a file would give back."""
    arrays: Arrays = {}
    return decode(encode(thing, arrays), arrays, space)


def embedding_difference(embedding: Embedding, made: Embedding) -> str | None:
    """Say how the embedding that a recipe made differs, if it does."""
    m = embedding.n_features
    if (made.space, made.n_features) != (embedding.space, m):
        return f"makes {made!r}, with {made.n_features:,} features in place of {m:,}"
    if tolerance(made) != tolerance(embedding):
        return f"makes one with the tolerance {tolerance(made)}"
    some = {m // 2, m - 1}
    if any(feature_name(embedding, i) != feature_name(made, i) for i in some):
        return "makes one whose features have other names"
    layout, made_layout = find_layout(embedding), find_layout(made)
    if layout and made_layout and _same_state(layout.recipe(), made_layout.recipe()):
        return None
    if not np.array_equal(feature_orders(embedding), feature_orders(made)):  # type: ignore[arg-type]
        return "makes one whose features have other orders"
    if groups_of(embedding).labels != groups_of(made).labels:
        return "makes one whose features have other groups"
    n = int(np.clip(_ENTRIES // row_entries(embedding), 2, 2048))
    codes = trial_sequences(embedding.space, n)
    X, Y = (stacked_design(own, codes) for own in (embedding, made))
    # Features that are stored as patterns come back to the rounding of their largest values.
    sizes = np.maximum(column_sizes(X), column_sizes(Y))
    changed = as_rows(abs(X - Y) @ diagonal(1 / np.where(sizes, sizes, 1))).tocoo()
    if changed.data.max(initial=0) > max(1e-9, 100 * rounding(embedding), 100 * rounding_of(X)):
        [sequence] = embedding.space.decode(codes[changed.coords[0][[changed.data.argmax()]]])
        return f"makes one that gives {brief(sequence)} other features"
    return None


def gauge_difference(gauge: Gauge, made: Gauge, embedding: Embedding) -> str | None:
    """Say how the gauge that a recipe made differs on an embedding, if it does."""
    if _same_state(gauge, made):
        return None
    probe = np.random.default_rng(0).standard_normal(embedding.n_features)
    fixed, again = (projection_of(own, embedding).fix(probe) for own in (gauge, made))
    moved = np.abs(again - fixed).max()
    return f"makes {made!r}, another gauge" if moved > 1e-7 * np.abs(fixed).max() else None


def _same_state(thing: object, made: object) -> bool:
    """Return True if two objects are plainly one, which spares trying them out."""
    with suppress(Exception):  # what cannot be pickled is compared by what it does
        return _state(thing) == _state(made)
    return False


def _state(thing: object) -> bytes:
    pickler = pickle.Pickler(file := io.BytesIO(), 4)
    pickler.fast = True  # or else the bytes would tell which equal parts are one object
    pickler.dump(thing)
    return file.getvalue()
