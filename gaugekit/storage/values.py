"""Plain data as JSON, with its arrays set aside."""

from __future__ import annotations

import math
from collections.abc import Mapping
from reprlib import repr as brief
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from gaugekit._matrices import as_rows
from gaugekit.distribution import Distribution
from gaugekit.errors import InvalidInputError

Arrays = dict[str, NDArray[np.generic]]


def encode(value: object, arrays: Arrays) -> object:
    """Return `value` as JSON. All but scalars and lists become {kind: content}."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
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
    raise InvalidInputError(
        f"{brief(value)} cannot be stored; a recipe may hold numbers, strings, lists, tuples, "
        "dictionaries, arrays, sparse matrices and distributions."
    )


def decode(value: Any, arrays: Arrays) -> Any:
    """Undo `encode`. What comes from a file is of unknown type until a constructor checks it."""
    if isinstance(value, list):
        return [decode(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    [(kind, content)] = value.items()
    content = decode(content, arrays)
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
    if kind == "array":
        return arrays[content]
    return {"float": float, "tuple": tuple, "dict": dict}[kind](content)
