"""What any embedding can do: by its own shortcut, else by its layout's, else the generic way.

Nothing else asks an embedding which protocols it meets.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import Final, NamedTuple

import numpy as np

from gaugekit._utils.checks import count, require_memory
from gaugekit._utils.matrices import sparse_matrix, times
from gaugekit._utils.types import Columns, FloatArray, IntArray, Operator, Position, Rows, Sequences
from gaugekit.core import protocols
from gaugekit.core.embedding import Embedding, Offered, offers
from gaugekit.core.layout import Layout
from gaugekit.errors import IncompatibleEmbeddingError, InvalidInputError, TooLargeError
from gaugekit.linalg.rounding import DOUBLE

MAX_ENUMERATED: Final = 2**24
_CHUNK = 2**24  # matrix entries in one piece


def find_layout(embedding: object) -> Layout | None:
    """Return the layout of an embedding with one parameter per pattern.

    Parameters
    ----------
    embedding
        Any embedding. An attribute `layout` that is no `Layout` means nothing.

    Returns
    -------
    Layout or None
    """
    layout = embedding.layout if offers(embedding, protocols.HasLayout) else None
    return layout if isinstance(layout, Layout) else None


def layout_of(embedding: object, needed_by: str) -> Layout:
    """Return an embedding's layout, or refuse it with `IncompatibleEmbeddingError`.

    Parameters
    ----------
    embedding
        Any embedding.
    needed_by
        The gauge or the function, for the message.

    Returns
    -------
    Layout
    """
    if (layout := find_layout(embedding)) is None:
        raise IncompatibleEmbeddingError(
            f"{needed_by} needs an embedding with one parameter per pattern, such as pairwise or "
            f"all_order, but embedding is {embedding!r}; use one of those, as from "
            "model.expand()."
        )
    return layout


def provider(embedding: Embedding, protocol: type[Offered]) -> Offered | None:
    """Return the embedding if it meets a protocol, or else its layout's embedding if that does."""
    if offers(embedding, protocol):
        return embedding
    layout = find_layout(embedding)
    return patterns if layout and offers(patterns := layout.embedding(), protocol) else None


class Piece(NamedTuple):
    """Some features of an embedding that has no parts, and where they lie in the whole."""

    embedding: Embedding
    own: IntArray
    places: IntArray


def pieces(embedding: Embedding, columns: IntArray | None = None) -> list[Piece]:
    """Return what an embedding, or some `columns` of it, is made of."""
    if not offers(embedding, protocols.HasParts):
        own = np.arange(embedding.n_features) if columns is None else columns
        return [Piece(embedding, own, np.arange(len(own)))]
    starts = np.cumsum([0, *(part.n_features for part in embedding.parts)])
    kept = np.arange(starts[-1]) if embedding.columns is None else embedding.columns
    kept = kept if columns is None else kept[columns]
    found = []
    for part, start, stop in zip(embedding.parts, starts, starts[1:], strict=False):
        if len(places := np.flatnonzero((kept >= start) & (kept < stop))):
            inner = pieces(part, kept[places] - start)
            found += [piece._replace(places=places[piece.places]) for piece in inner]
    return found


def each_length(embedding: Embedding) -> list[Embedding]:
    """Return the embedding for each length of its space."""
    return [at_length(embedding, length) for length in embedding.space.lengths]


def at_length(embedding: Embedding, length: int) -> Embedding:
    if not embedding.space.ragged:
        return embedding
    if not offers(embedding, protocols.HasLengths):
        raise IncompatibleEmbeddingError(
            f"{embedding!r} has no method at_length, and so takes sequences of one length; align "
            "them, or use features that take any length, such as kmers."
        )
    return embedding.at_length(length)


def own_lift(embedding: Embedding) -> tuple[Layout, Columns] | None:
    """Return the patterns and T with X = X_patterns T, if the embedding has them at hand."""
    from scipy.sparse import eye_array

    if (layout := find_layout(embedding)) is not None:
        return layout, eye_array(layout.size, format="csc")
    m = embedding.n_features
    if not offers(embedding, protocols.HasLift) or (found := embedding.lift()) is None:
        return None
    layout, T = layout_of(found[0], "lift()"), sparse_matrix(found[1], "The T of lift()")
    if T.shape != (layout.size, m):
        raise InvalidInputError(
            f"lift() of {embedding!r} gave a T of shape {T.shape}; return a row for each pattern "
            "and a column for each feature."
        )
    return layout, T.tocsc()


def has_lift(embedding: Embedding) -> bool:
    """Return whether the embedding says which patterns it is made of."""
    return find_layout(embedding) is not None or offers(embedding, protocols.HasLift)


def accepts_sample(embedding: Embedding) -> bool:
    """Return whether the embedding's freedoms may rest on a sample."""
    return offers(embedding, protocols.HasConsent) and embedding.accepts_sample()


def checked_design(embedding: Embedding, codes: IntArray) -> Rows:
    """Return the design matrix of an embedding that may be a stranger's."""
    X = sparse_matrix(embedding.design(codes), "The design matrix", keep_float32=True)
    _require_shape(embedding, "matrix", X.shape, len(codes))
    return X


def _require_shape(embedding: Embedding, what: str, shape: tuple[int, ...], n: int) -> None:
    if shape != (n, embedding.n_features):
        raise InvalidInputError(
            f"{embedding!r} gave a design {what} of shape {shape} for {n} sequences; return a row "
            f"for each sequence and a column for each of {embedding.n_features} features."
        )


def row_entries(embedding: Embedding) -> int:
    """Return about how many entries a row takes to build. Unless it says, it may be built dense."""
    own = provider(embedding, protocols.HasRowEntries)
    return embedding.n_features if own is None else own.row_entries()


def design_chunks(embedding: Embedding, codes: IntArray) -> Iterator[Rows]:
    """Yield the design matrix in pieces that take little memory."""
    step = max(16, _CHUNK // row_entries(embedding))
    for start in range(0, max(len(codes), 1), step):
        yield checked_design(embedding, codes[start : start + step])


def stacked_design(embedding: Embedding, codes: IntArray) -> Rows:
    """Return the design matrix of many sequences."""
    from scipy.sparse import vstack

    blocks: list[Rows] = []
    for piece in design_chunks(embedding, codes):
        if not blocks and piece.shape[0] < len(codes):
            nnz = piece.nnz * len(codes) // piece.shape[0]
            require_memory(24 * nnz, f"A design matrix with {count(nnz)} entries", "use fewer rows")
        blocks.append(piece)
    X: Rows = vstack(blocks, format="csr")
    return X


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


def predict(embedding: Embedding, theta: FloatArray, sequences: Sequences) -> FloatArray:
    """Return Xθ."""
    if (own := provider(embedding, protocols.HasPredict)) is not None:
        return own.predict(theta, sequences)
    blocks = [X @ theta for X in design_chunks(embedding, embedding.space.encode(sequences))]
    return np.concatenate(blocks).astype(theta.dtype, copy=False)


def design_operator(embedding: Embedding, codes: IntArray) -> Operator | None:
    """Return X as an operator, if the embedding has a way that builds no matrix."""
    if (own := provider(embedding, protocols.HasOperator)) is None:
        return None
    X = own.design_operator(codes)
    _require_shape(embedding, "operator", X.shape, len(codes))
    return X


def gram(embedding: Embedding, remedy: str) -> Callable[[FloatArray], FloatArray]:
    """Return θ ↦ XᵀXθ, where X has a row for every sequence."""
    own = provider(embedding, protocols.HasGram)
    return partial(_gram_of, full_design(embedding, remedy)) if own is None else own.gram


def _gram_of(X: Rows, theta: FloatArray) -> FloatArray:
    return times(X.T, times(X, theta))


def freedom_basis(embedding: Embedding) -> Columns | None:
    """Return the embedding's closed form of E, if it has one."""
    if (own := provider(embedding, protocols.HasFreedomBasis)) is None:
        return None
    E = own.freedom_basis()
    if find_layout(embedding) is None:  # else it is large, and follows from the layout
        E = sparse_matrix(E, "freedom_basis()").tocsc()
    if E.shape[0] != embedding.n_features:
        raise InvalidInputError(
            f"freedom_basis() of {embedding!r} has {E.shape[0]} rows; return one for each feature."
        )
    return E


def spanning_rows(embedding: Embedding) -> Rows | None:
    """Return rows that span those of every sequence, if they are at hand."""
    own = provider(embedding, protocols.HasSpanningRows)
    return None if own is None else own.spanning_rows()


def spanning_set(embedding: Embedding) -> IntArray | None:
    """Return sequences whose rows span those of every sequence, if the embedding lists some."""
    own = provider(embedding, protocols.HasSpanningSet)
    return None if own is None else embedding.space.encode(own.spanning_set())


def dependencies(embedding: Embedding) -> Iterable[Iterable[Position]] | None:
    """Return the sets of positions that the features see, if the embedding declares them."""
    own = provider(embedding, protocols.HasDependencies)
    return None if own is None else own.depends_on


def tolerance(embedding: Embedding) -> float | None:
    """Return the tolerance that the embedding has for its freedoms, if any."""
    own = provider(embedding, protocols.HasTolerance)
    return None if own is None else own.freedom_tolerance()


def rounding(embedding: Embedding) -> float:
    """Return the rounding of the coarsest feature, where the design's own type does not show it."""
    own = provider(embedding, protocols.HasRounding)
    return DOUBLE if own is None else own.feature_rounding()


def feature_name(embedding: Embedding, index: int) -> str:
    """Return a feature's own name, or else x0, x1 and so on."""
    own = provider(embedding, protocols.HasNames)
    return f"x{index}" if own is None else own.feature_name(index)


def feature_orders(embedding: Embedding) -> IntArray | None:
    """Return the features' orders, if the embedding declares them."""
    own = provider(embedding, protocols.HasOrders)
    orders = None if own is None else own.feature_orders()
    return None if orders is None else np.asarray(orders, np.int64)


def feature_groups(embedding: Embedding) -> Sequence[Hashable] | None:
    """Return the label of each feature's group, if the embedding declares them."""
    return embedding.feature_groups() if offers(embedding, protocols.HasGroups) else None
