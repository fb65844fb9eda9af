"""The embedding that a function computes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from reprlib import repr as brief

from numpy.typing import ArrayLike
from scipy.sparse import issparse

from gaugekit._utils.matrices import sparse_matrix
from gaugekit._utils.types import IntArray, MatrixLike, Position, Rows, Sequences
from gaugekit.embeddings.labels import Labelled
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.sequences.hierarchy import Hierarchy
from gaugekit.sequences.space import SequenceSpace


class FunctionEmbedding(Labelled):
    """The embedding that a function computes.

    Parameters
    ----------
    space
        The sequences.
    features
        Maps an (n, L) int64 array of indices into the alphabets to an n × M matrix, sparse or
        dense.
    depends_on
        Sets of positions such that each feature is a sum of terms that each see one set. With it,
        the freedoms of a space of any size can be found.
    names
        One for each feature.
    orders
        One for each feature. A fit leaves order 0 unpenalized.
    tolerance
        Where features count as dependent, as in `linalg.null_space`. Every gauge uses it.

    Examples
    --------
    >>> space = gk.SequenceSpace(gk.DNA, 5)
    >>> counts = gk.FunctionEmbedding(space, lambda codes: np.eye(4)[codes].sum(axis=1))
    >>> gk.Model(counts, [0, 1, 1, 0]).predict(["GCGTA"]).tolist()
    [3.0]
    """

    space: SequenceSpace
    features: Callable[[IntArray], MatrixLike]
    depends_on: Hierarchy | None

    def __init__(
        self,
        space: SequenceSpace,
        features: Callable[[IntArray], MatrixLike],
        depends_on: Iterable[Iterable[Position]] | None = None,
        *,
        names: Iterable[str] | None = None,
        orders: ArrayLike | None = None,
        tolerance: float | None = None,
    ) -> None:
        if not callable(features):
            raise InvalidInputError(
                Argument("features"),
                f" is {brief(features)}; give a function, or use MatrixEmbedding.",
            )
        self.space, self.features = space, features
        self.depends_on = None if depends_on is None else Hierarchy.generated_by(space, depends_on)
        first = features(space.sample(2))
        X = sparse_matrix(first, "The result of features")
        self._row_entries = 1 + X.nnz if issparse(first) else X.shape[1]
        super().__init__(X.shape[1], names, orders, tolerance)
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

    def row_entries(self) -> int:
        """Return about how many numbers the function holds for each sequence."""
        return self._row_entries

    def __repr__(self) -> str:
        name = getattr(self.features, "__name__", "a function")
        return f"<FunctionEmbedding of {self.space} by {name}, {self.n_features:,} features>"
