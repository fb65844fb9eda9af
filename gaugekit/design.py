"""What can be computed from any embedding's design matrix, a piece at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from reprlib import repr as brief
from typing import TYPE_CHECKING, Final

import numpy as np

from gaugekit._checks import count
from gaugekit._matrices import sparse_matrix
from gaugekit._rounding import DOUBLE
from gaugekit._types import FloatArray, IntArray, Rows, Sequences
from gaugekit.errors import InvalidInputError, TooLargeError

if TYPE_CHECKING:
    from gaugekit.protocols import Embedding

MAX_ENUMERATED: Final = 2**24
_CHUNK = 2**24  # matrix entries in one piece


def checked_design(embedding: Embedding, codes: IntArray) -> Rows:
    """Return the design matrix of an embedding that may be a stranger's."""
    X = sparse_matrix(embedding.design(codes), "The design matrix", keep_float32=True)
    if X.shape != (len(codes), embedding.n_features):
        raise InvalidInputError(
            f"{embedding!r} gave a design matrix of shape {X.shape} for {len(codes)} sequences; "
            f"return a row for each sequence and a column for each of {embedding.n_features} "
            "features."
        )
    return X


def row_entries(embedding: Embedding) -> int:
    """Return about how many entries a row takes to build. A stranger's may be built dense."""
    if hasattr(embedding, "layout"):
        return len(embedding.layout.hierarchy)
    return getattr(embedding, "_row_entries", embedding.n_features)


def rounding(embedding: Embedding) -> float:
    """Return the rounding of the coarsest feature, where the design's own type does not show it."""
    return getattr(embedding, "_rounding", DOUBLE)


def design_chunks(embedding: Embedding, codes: IntArray) -> Iterator[Rows]:
    """Yield the design matrix in pieces that take little memory."""
    step = max(16, _CHUNK // row_entries(embedding))
    for start in range(0, max(len(codes), 1), step):
        yield checked_design(embedding, codes[start : start + step])


def all_sequences(embedding: Embedding, remedy: str) -> IntArray:
    """Return every sequence of the space, or refuse with `remedy` if they are too many."""
    n = embedding.space.n_sequences
    if n > MAX_ENUMERATED:
        raise TooLargeError(
            f"The space of {embedding!r} has {count(n)} sequences and at most "
            f"{MAX_ENUMERATED:,} can be enumerated; {remedy}."
        )
    return embedding.space.enumerate()


def full_design(embedding: Embedding, remedy: str) -> Rows:
    """Return X, with a row for every sequence of the space."""
    return stacked_design(embedding, all_sequences(embedding, remedy))


def stacked_design(embedding: Embedding, codes: IntArray) -> Rows:
    """Return the design matrix of many sequences."""
    from scipy.sparse import vstack

    if hasattr(embedding, "layout"):
        return embedding.design(codes)
    X: Rows = vstack(list(design_chunks(embedding, codes)), format="csr")
    return X


def predict(embedding: Embedding, theta: FloatArray, sequences: Sequences) -> FloatArray:
    """Return Xθ by the embedding's own shortcut, if it has one."""
    if hasattr(embedding, "predict"):
        values: FloatArray = embedding.predict(theta, sequences)
        return values
    pieces = [X @ theta for X in design_chunks(embedding, embedding.space.encode(sequences))]
    return np.concatenate(pieces).astype(theta.dtype, copy=False)


def feature_name(embedding: Embedding, index: int) -> str:
    """Return a feature's own name, or else x0, x1 and so on."""
    return embedding.feature_name(index) if hasattr(embedding, "feature_name") else f"x{index}"


def feature_orders(embedding: Embedding) -> IntArray | None:
    """Return the features' orders, if the embedding declares them."""
    orders = embedding.feature_orders() if hasattr(embedding, "feature_orders") else None
    return None if orders is None else np.asarray(orders, np.int64)


def feature_indices(
    embedding: Embedding, features: Iterable[int] | Iterable[str], name: str
) -> IntArray:
    """Return the indices of features given as indices, names or a boolean mask."""
    given = features if isinstance(features, np.ndarray) else list(features)
    array, n = np.array([features] if isinstance(features, str) else given), embedding.n_features
    if array.dtype == bool and array.shape == (n,):
        return np.flatnonzero(array)
    if array.dtype.kind in "UO":
        known: dict[str, int] = {}
        for index in range(n):  # −1 marks a name that several features share
            label = feature_name(embedding, index)
            known[label] = -1 if label in known else index
        for label in array.tolist():
            if known.get(label, -1) < 0:
                raise InvalidInputError(
                    f"{name} has {label!r}, which names {'several' if label in known else 'no'} "
                    f"features; give its index, or a name such as {brief(list(known)[:4])}."
                )
        array = np.array([known[label] for label in array.tolist()])
    if array.size and not (
        array.ndim == 1 and array.dtype.kind in "iu" and 0 <= array.min() <= array.max() < n
    ):
        raise InvalidInputError(
            f"{name} is {brief(given)}; give indices from 0 to {n - 1}, names, or {n} booleans."
        )
    return array.astype(np.int64)
