"""Plain data as JSON, with its arrays set aside."""

from __future__ import annotations

import math
from collections.abc import Mapping
from reprlib import repr as brief
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from gaugekit._utils.matrices import as_rows
from gaugekit.errors import InvalidInputError
from gaugekit.sequences.distribution import Distribution
from gaugekit.sequences.space import SequenceSpace, stored_space
from gaugekit.storage.recipes import Recipe, follow, recipe_of

Arrays = dict[str, NDArray[np.generic]]
_PLAIN = (list, dict, np.ndarray, Distribution)


def encode(value: object, arrays: Arrays) -> object:
    """Return `value` as JSON. All but scalars and lists become {kind: content}."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    # First, since a plugin's class may be a tuple.
    if not isinstance(value, _PLAIN) and (recipe := recipe_of(value)) is not None:
        return {"recipe": encode(list(recipe), arrays)}
    if isinstance(value, list):
        return [encode(item, arrays) for item in value]
    if isinstance(value, tuple | range):
        return {"tuple": encode(list(value), arrays)}
    if isinstance(value, Mapping):
        return {"dict": encode([list(item) for item in value.items()], arrays)}
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "biufU":
            return encode(value.tolist(), arrays)
        arrays[name := f"array_{len(arrays)}"] = value
        return {"array": name}
    if issparse(value):
        X = as_rows(value)
        return {"sparse": encode([X.data, X.indices, X.indptr, list(X.shape)], arrays)}
    if isinstance(value, Distribution):
        return {
            "distribution": encode(
                [value.table, value.sizes, value.positions, value.alphabets], arrays
            )
        }
    if isinstance(value, SequenceSpace):
        return {"space": encode([value.alphabets, value.positions, value.lengths], arrays)}
    raise InvalidInputError(
        f"{brief(value)} cannot be stored; a recipe may hold numbers, strings, lists, tuples, "
        "dictionaries, arrays, sparse matrices, spaces, and whatever has a recipe itself."
    )


def decode(value: Any, arrays: Arrays, space: SequenceSpace | None) -> Any:
    """Undo `encode`, making embeddings on `space`. The type is unknown until it is checked."""
    if isinstance(value, list):
        return [decode(item, arrays, space) for item in value]
    if not isinstance(value, dict):
        return value
    [(kind, content)] = value.items()
    content = decode(content, arrays, space)
    if kind == "sparse":
        X = csr_array(tuple(content[:3]), tuple(content[3]))
        X.check_format(full_check=True)  # kernels trust the indices
        return X
    if kind == "distribution":
        table, sizes, positions, alphabets = content
        p = Distribution(
            [row[:a] for row, a in zip(table, sizes, strict=True)],
            positions=positions,
            alphabets=alphabets,
        )
        p.table = table.reshape(p.table.shape).astype(np.float64)  # as stored, not normalized again
        return p
    if kind == "space":
        return stored_space(*content)
    if kind == "recipe" and space is not None:
        return follow(Recipe(*content), space)
    if kind == "array":
        return arrays[content]
    return {"float": float, "tuple": tuple, "dict": dict}[kind](content)
