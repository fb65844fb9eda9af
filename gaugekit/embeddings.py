"""Embeddings that users define: by a matrix, by a function, or from other embeddings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from reprlib import repr as brief

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._matrices import sparse_matrix
from gaugekit._rounding import rounding_of
from gaugekit._types import IntArray, MatrixLike, Position, Rows, Sequences
from gaugekit.design import (
    checked_design,
    feature_indices,
    feature_name,
    feature_orders,
    rounding,
    row_entries,
)
from gaugekit.errors import InvalidInputError
from gaugekit.hierarchy import Hierarchy
from gaugekit.protocols import Embedding
from gaugekit.space import SequenceSpace


class _Labelled:
    """Features with optional names and orders."""

    def __init__(self, n: int, names: Iterable[str] | None, orders: ArrayLike | None) -> None:
        self.n_features = n
        self._names = None if names is None else [str(name) for name in names]
        self._orders = None if orders is None else np.array(orders)
        if not n:
            raise InvalidInputError("The embedding has no features; give at least one column.")
        if self._names is not None and len(self._names) != n:
            raise InvalidInputError(
                f"names has {len(self._names)} entries; give one for each of the {n} features."
            )
        if self._orders is not None and (
            self._orders.shape != (n,)
            or self._orders.dtype.kind not in "iu"
            or self._orders.min() < 0
        ):
            raise InvalidInputError(
                f"orders is {brief(orders)}; give an integer of 0 or more for each of the {n} "
                "features."
            )

    def feature_name(self, index: int) -> str:
        """Return the name of one feature: x0, x1 and so on if none were given."""
        return f"x{index}" if self._names is None else self._names[index]

    def feature_orders(self) -> IntArray | None:
        """Return the order of each feature, if they were given."""
        return None if self._orders is None else self._orders.astype(np.int64)


class MatrixEmbedding(_Labelled):
    """The embedding whose whole space is the rows of `X`: one site, with a character per row.

    It serves spaces that are no full product, such as a fixed list of `sequences`, which may differ
    in length. Without them, the rows are called "0", "1" and so on. `names` and `orders` label
    the columns.
    """

    matrix: Rows
    """X, as a sparse copy."""

    def __init__(
        self,
        X: MatrixLike,
        *,
        sequences: Iterable[str] | None = None,
        names: Iterable[str] | None = None,
        orders: ArrayLike | None = None,
    ) -> None:
        self.matrix = sparse_matrix(X, "X", keep_float32=True).copy()
        super().__init__(
            self.matrix.shape[1], getattr(X, "columns", None) if names is None else names, orders
        )
        self._sequences = None if sequences is None else list(sequences)
        n = self.matrix.shape[0]
        self._row_entries = 1 + self.matrix.nnz // max(n, 1)
        if not n:
            raise InvalidInputError("X has no rows; give one for each sequence of the space.")
        if self._sequences is not None:
            if len(self._sequences) != n:
                raise InvalidInputError(
                    f"sequences has {len(self._sequences)} entries; name each of X's {n} rows."
                )
            [(commonest, times)] = Counter(self._sequences).most_common(1)
            if times > 1:
                raise InvalidInputError(f"sequences repeats {commonest!r}; give each one row of X.")

    @cached_property
    def space(self) -> SequenceSpace:
        """One site, whose characters are the rows."""
        return SequenceSpace(self._sequences or list(map(str, range(self.matrix.shape[0]))), 1)

    def design(self, sequences: Sequences) -> Rows:
        """Return the rows of X with these names or numbers."""
        return self.matrix[self.space.encode(sequences)[:, 0]]

    def __repr__(self) -> str:
        return "<MatrixEmbedding of {:,} sequences, {:,} features>".format(*self.matrix.shape)


class FunctionEmbedding(_Labelled):
    """The embedding that a function computes.

    `features` maps an (n, L) int64 array of indices into the alphabets to an n × M matrix, sparse
    or dense. `depends_on` lists sets of positions such that each feature is a sum of terms that
    each see one set; with it, the freedoms of a space of any size can be found. `names` and
    `orders` label the features.
    """

    def __init__(
        self,
        space: SequenceSpace,
        features: Callable[[IntArray], MatrixLike],
        depends_on: Iterable[Iterable[Position]] | None = None,
        *,
        names: Iterable[str] | None = None,
        orders: ArrayLike | None = None,
    ) -> None:
        if not callable(features):
            raise InvalidInputError(
                f"features is {brief(features)}; give a function, or use MatrixEmbedding."
            )
        self.space, self.features = space, features
        self.depends_on = None if depends_on is None else Hierarchy.generated_by(space, depends_on)
        first = features(space.sample(2))
        X = sparse_matrix(first, "The result of features")
        self._row_entries = 1 + X.nnz if hasattr(first, "nnz") else X.shape[1]
        super().__init__(X.shape[1], names, orders)
        self.design(space.sample(3))

    def _call(self, codes: IntArray) -> Rows:
        # Copies both ways: the function may write to its argument, or refill its result.
        X = sparse_matrix(self.features(codes.copy()), "The result of features", keep_float32=True)
        if X.shape[0] != len(codes):
            raise InvalidInputError(
                f"features returned {X.shape[0]} rows for {len(codes)} sequences; return a row "
                "for each."
            )
        return X.copy()

    def design(self, sequences: Sequences) -> Rows:
        """Return the features of `sequences` as a sparse matrix."""
        codes = self.space.encode(sequences)
        X = self._call(codes) if len(codes) else self._call(self.space.sample(2))[:0]
        if X.shape[1] != self.n_features:
            raise InvalidInputError(
                f"features returned {X.shape[1]} columns, and {self.n_features} before; make its "
                "width independent of the sequences, as by giving a sparse matrix its shape."
            )
        return X

    def __repr__(self) -> str:
        name = getattr(self.features, "__name__", "a function")
        return f"<FunctionEmbedding of {self.space} by {name}, {self.n_features:,} features>"


class Combination:
    """Some columns of several embeddings side by side."""

    def __init__(self, parts: tuple[Embedding, ...], columns: IntArray | None = None) -> None:
        self.parts, self.columns, self.space = parts, columns, parts[0].space
        self._row_entries = sum(map(row_entries, parts))
        self._starts = np.cumsum([0, *(part.n_features for part in parts)])
        self.n_features = int(self._starts[-1]) if columns is None else len(columns)

    @cached_property
    def depends_on(self) -> Hierarchy | None:
        """The sets of positions that the parts see, if all of them say."""
        seen = [getattr(part, "depends_on", None) for part in self.parts]
        if any(sets is None for sets in seen):
            return None
        return Hierarchy.generated_by(self.space, (u for sets in seen if sets for u in sets))

    @cached_property
    def _rounding(self) -> float:
        """Beside a float64 part, a float32 one is widened, but its values are no finer for that."""
        codes = self.space.sample(256)
        return max(
            max(rounding(part), rounding_of(checked_design(part, codes))) for part in self.parts
        )

    def design(self, sequences: Sequences) -> Rows:
        """Return the sparse design matrix, with a row per sequence."""
        from scipy.sparse import hstack

        codes = self.space.encode(sequences)
        blocks = [checked_design(part, codes) for part in self.parts]
        X: Rows = hstack(blocks, format="csr")
        return X if self.columns is None else X[:, self.columns].sorted_indices()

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

    def __repr__(self) -> str:
        return f"<{self.n_features:,} features from {' and '.join(map(repr, self.parts))}>"


def concatenate(*embeddings: Embedding) -> Embedding:
    """Return the embedding with all the features of `embeddings`, which share one space."""
    if not embeddings or not all(hasattr(part, "design") for part in embeddings):
        raise InvalidInputError(
            f"embeddings is {brief(embeddings)}; give each embedding as its own argument."
        )
    for part in embeddings[1:]:
        if part.space != embeddings[0].space:
            raise InvalidInputError(
                f"embeddings mixes {embeddings[0].space} and {part.space}; build them on one space."
            )
    return Combination(embeddings)


def select(embedding: Embedding, features: Iterable[int] | Iterable[str]) -> Embedding:
    """Return the embedding with only `features`: indices, names or a boolean mask."""
    columns = feature_indices(embedding, features, "features")
    if not len(columns):
        raise InvalidInputError("features selects nothing; keep at least one feature.")
    return Combination((embedding,), columns)
