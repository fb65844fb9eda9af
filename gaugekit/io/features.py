"""Tables of named features. Names do not say what they are, so one cell holds the embedding."""

from __future__ import annotations

import json
from typing import Final

import numpy as np
import pandas as pd

from gaugekit._utils.types import FloatArray
from gaugekit.core.abilities import find_layout
from gaugekit.core.embedding import Embedding, require_embedding
from gaugekit.embeddings.names import feature_names
from gaugekit.errors import Argument, GaugekitError, InvalidInputError
from gaugekit.io.cells import position_cell, unguarded
from gaugekit.io.table import Table
from gaugekit.models.frames import with_every_site
from gaugekit.storage.comparison import require_storable
from gaugekit.storage.values import Arrays, decode, encode

MAX_CELL: Final = 32_000  # characters; a spreadsheet holds little more


def whole_frame(frame: pd.DataFrame, embedding: Embedding) -> pd.DataFrame:
    """Return a parameter table with all that its reader needs to know of the embedding."""
    if find_layout(embedding) is not None:
        frame = with_every_site(frame, embedding)
        if any(position_cell(label) != label for label in embedding.space.positions):
            labels = frame.filter(regex=r"^position_\d+$")
            frame = frame.assign(**labels.astype(object).map(position_cell, "ignore"))
        return frame
    text = _described(embedding)
    return frame if text is None else frame.assign(embedding=[text] + [""] * (len(frame) - 1))


def _described(embedding: Embedding) -> str | None:
    """Return the embedding as the native file has it, if it can be stored and fits a cell."""
    arrays: Arrays = {}
    try:
        parts = {"space": encode(embedding.space, arrays), "embedding": encode(embedding, arrays)}
        if sum(array.size for array in arrays.values()) > MAX_CELL // 2:
            return None
        require_storable(embedding, None)
    except InvalidInputError:
        return None
    parts["arrays"] = {
        name: [a.dtype.str, a.shape, a.ravel().tolist()] for name, a in arrays.items()
    }
    text = json.dumps(parts, separators=(",", ":"))
    return text if len(text) <= MAX_CELL else None


def embedding_of(table: Table) -> Embedding:
    """Return the embedding that a table of features describes."""
    j = table.find("embedding")
    cells = [] if j is None else list(filter(None, table.levels(j)[1]))
    if len(cells) != 1:
        raise InvalidInputError(
            "it names its features, but does not say what they are; give their ",
            Argument("embedding"),
            " to read_model, or use the native .npz file.",
        )
    try:
        parts = json.loads(cells[0])
        arrays = {
            name: np.array(values, _plain(kind)).reshape(shape)
            for name, (kind, shape, values) in parts["arrays"].items()
        }
        return require_embedding(
            decode(parts["embedding"], arrays, decode(parts["space"], arrays, None))
        )
    except GaugekitError:
        raise
    except Exception as error:  # an edited cell can fail in nearly any way
        raise InvalidInputError(
            f"its cell under 'embedding' is damaged ({type(error).__name__}); write it again."
        ) from error


def _plain(kind: str) -> np.dtype[np.generic]:
    if (dtype := np.dtype(kind)).kind not in "biufU" or dtype.itemsize > MAX_CELL:
        raise ValueError(kind)
    return dtype


def in_order(table: Table, values: FloatArray, embedding: Embedding) -> FloatArray:
    """Return the rows' values in the order of the embedding's features, each of which has one."""
    places, texts = table.levels(table.column("feature"))
    given = np.array(list(map(unguarded, texts)), object)[places].tolist()
    names = [name.strip() for name in feature_names(embedding)]
    if given == names:
        return values
    rows = {name: i for i, name in enumerate(given)}
    if missing := next((name for name in names if name not in rows), None):
        raise InvalidInputError(f"it has no row for the feature {missing!r}; give every one.")
    if len(given) > len(set(names)) or len(set(names)) < len(names):
        known = set(names)
        i = next((i for i, name in enumerate(given) if rows[name] != i or name not in known), 0)
        raise InvalidInputError(
            f"{table.where(i)} has {given[i]!r}, which is repeated or is no feature of "
            f"{embedding!r}; give each feature once, or all in the order that they were written in."
        )
    return values[[rows[name] for name in names]]
