"""Embeddings that are made of others' features."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from reprlib import repr as brief

import numpy as np

from gaugekit._utils.checks import parameters
from gaugekit._utils.types import FloatArray, IntArray, Rows, Sequences
from gaugekit.core import abilities
from gaugekit.core.abilities import (
    checked_design,
    feature_name,
    feature_orders,
    rounding,
)
from gaugekit.core.embedding import Embedding, offers, require_embedding
from gaugekit.embeddings.declarations import declared_hierarchy
from gaugekit.embeddings.names import feature_indices
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.linalg.rounding import checked_tolerance, rounding_of
from gaugekit.sequences.hierarchy import Hierarchy
from gaugekit.sequences.space import SequenceSpace


class Combination:
    """Some columns of several embeddings side by side, from `concatenate` or `select`."""

    parts: tuple[Embedding, ...]
    columns: IntArray | None
    """The columns that are kept, or None for all."""
    space: SequenceSpace
    n_features: int

    def __init__(
        self, parts: tuple[Embedding, ...], columns: IntArray | None, tolerance: float | None
    ) -> None:
        self.parts, self.columns, self.space = parts, columns, parts[0].space
        self._tolerance = checked_tolerance(tolerance)
        self._starts = np.cumsum([0, *(part.n_features for part in parts)])
        self.n_features = int(self._starts[-1]) if columns is None else len(columns)

    @cached_property
    def _pieces(self) -> list[abilities.Piece]:
        return abilities.pieces(self)

    @property
    def _used(self) -> list[Embedding]:
        return [piece.embedding for piece in self._pieces]

    @cached_property
    def depends_on(self) -> Hierarchy | None:
        """The sets of positions that the parts see, if all of them say."""
        seen = [own for own in map(declared_hierarchy, self._used) if own is not None]
        return Hierarchy.union(*seen) if len(seen) == len(self._used) else None

    def at_length(self, length: int) -> Combination:
        """Return the same features on the sequences of one length."""
        parts = tuple(abilities.at_length(part, length) for part in self.parts)
        return Combination(parts, self.columns, self._tolerance)

    def freedom_tolerance(self) -> float | None:
        """Return the tolerance that was given, or else the largest of the parts'."""
        own = [t for t in map(abilities.tolerance, self.parts) if t is not None]
        return max(own, default=None) if self._tolerance is None else self._tolerance

    def row_entries(self) -> int:
        """Return the sum of the parts'."""
        return sum(map(abilities.row_entries, self._used))

    def feature_rounding(self) -> float:
        """Return the coarsest part's. Beside a float64 part a float32 one is widened, in vain."""
        return self._rounding

    @cached_property
    def _rounding(self) -> float:
        codes = self.space.sample(256, rng=0)
        return max(
            max(rounding(part), rounding_of(checked_design(part, codes))) for part in self._used
        )

    def design(self, sequences: Sequences) -> Rows:
        """Return the sparse design matrix, with a row per sequence."""
        from scipy.sparse import hstack

        codes = self.space.encode(sequences)
        blocks = [_columns(checked_design(part, codes), own) for part, own, _ in self._pieces]
        X: Rows = hstack(blocks, format="csr") if len(blocks) > 1 else blocks[0].copy()
        return _columns(X, np.concatenate([piece.places for piece in self._pieces]).argsort())

    def predict(self, theta: FloatArray, sequences: Sequences) -> FloatArray:
        """Return Xθ, by each part's own way."""
        codes, theta = self.space.encode(sequences), parameters(theta, self.n_features)
        total = np.zeros((len(codes), *theta.shape[1:]), theta.dtype)
        for part, own, places in self._pieces:
            whole = np.zeros((part.n_features, *theta.shape[1:]), theta.dtype)
            np.add.at(whole, own, theta[places])
            total += abilities.predict(part, whole, codes)
        return total

    def feature_name(self, index: int) -> str:
        """Return the name that a feature has in its own embedding."""
        index = index if self.columns is None else int(self.columns[index])
        part = int(np.searchsorted(self._starts, index, side="right")) - 1
        name = feature_name(self.parts[part], own := index - int(self._starts[part]))
        return f"x{index}" if name == f"x{own}" and len(self.parts) > 1 else name

    def feature_orders(self) -> IntArray | None:
        """Return the parts' orders. Beside a part that declares some, the others have order 1."""
        declared = [feature_orders(part) for part in self.parts]
        if all(orders is None for orders in declared):
            return None
        orders = np.ones(self._starts[-1], np.int64)
        for start, own in zip(self._starts, declared, strict=False):
            if own is not None:
                orders[start : start + len(own)] = own
        return orders if self.columns is None else orders[self.columns]

    def recipe(self) -> tuple[str, dict[str, object]]:
        """Return what `save` stores."""
        return "gaugekit.combination", {
            "parts": list(self.parts),
            "columns": self.columns,
            "tolerance": self._tolerance,
        }

    def __repr__(self) -> str:
        return f"<{self.n_features:,} features from {' and '.join(map(repr, self.parts))}>"


def _columns(X: Rows, which: IntArray) -> Rows:
    same = len(which) == X.shape[1] and (np.diff(which) == 1).all()
    return X if same else X[:, which].sorted_indices()


def concatenate(*embeddings: Embedding, tolerance: float | None = None) -> Combination:
    """Return the embedding with all the features of `embeddings`, which share one space.

    Parameters
    ----------
    *embeddings
        In the order of their features.
    tolerance
        Where features count as dependent. By default the largest of the parts'.

    Returns
    -------
    Combination
    """
    if not embeddings or not all(offers(part, Embedding) for part in embeddings):
        raise InvalidInputError(
            Argument("embeddings"),
            f" is {brief(embeddings)}; give each embedding as its own argument.",
        )
    for part in embeddings[1:]:
        if part.space != embeddings[0].space:
            raise InvalidInputError(
                Argument("embeddings"),
                f" mixes {embeddings[0].space} and {part.space}; build them on one space.",
            )
    return Combination(embeddings, None, tolerance)


def select(
    embedding: Embedding, features: Iterable[int] | Iterable[str], *, tolerance: float | None = None
) -> Combination:
    """Return the embedding with only some features.

    Parameters
    ----------
    embedding
        The features.
    features
        Indices, names or a boolean mask.
    tolerance
        Where features count as dependent. By default the embedding's.

    Returns
    -------
    Combination
    """
    columns = feature_indices(require_embedding(embedding), features, "features")
    if not len(columns):
        raise InvalidInputError(
            Argument("features"), " selects nothing; keep at least one feature."
        )
    return Combination((embedding,), columns, tolerance)
