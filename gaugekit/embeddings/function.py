"""The embedding that a function computes."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from reprlib import repr as brief

from numpy.typing import ArrayLike
from scipy.sparse import issparse

from gaugekit._utils.matrices import sparse_matrix
from gaugekit._utils.types import IntArray, MatrixLike, Position, Rows, Sequences
from gaugekit.embeddings.declarations import narrow_hierarchy
from gaugekit.embeddings.labels import Labelled
from gaugekit.embeddings.lengths import design_by_length
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.sequences.hierarchy import Hierarchy
from gaugekit.sequences.space import SequenceSpace, require_space


class FunctionEmbedding(Labelled):
    """The embedding that a function computes.

    Parameters
    ----------
    space
        The sequences.
    features
        Maps an (n, L) int64 array of indices into the alphabets to an n × M matrix, sparse or
        dense. On a space of several lengths it gets the sequences of one length at a time.
    depends_on
        Sets of positions such that each feature is a sum of terms that each see one set. With it,
        the freedoms of a space of any size can be found.
    names
        One for each feature.
    orders
        One for each feature. The (λ, p) gauges need them, and a fit leaves order 0 unpenalized.
    groups
        A label for each feature. The (λ, p) gauges keep each group's part of the function small,
        whatever its basis. By default each order is a group.
    tolerance
        Where features count as dependent, as in `linalg.null_space`. Every gauge uses it.
    accept_sample
        Whether freedoms may rest on a sample of sequences, where nothing else can tell them.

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
        groups: Iterable[Hashable] | None = None,
        tolerance: float | None = None,
        accept_sample: bool = False,
    ) -> None:
        if not callable(features):
            raise InvalidInputError(
                Argument("features"),
                f" is {brief(features)}; give a function, or use MatrixEmbedding.",
            )
        self.space, self.features, self._accept = require_space(space), features, accept_sample
        self.depends_on = None if depends_on is None else narrow_hierarchy(space, depends_on)
        first = features(space.at_length(space.length).sample(2, rng=0))
        X = sparse_matrix(first, "The result of features")
        self._row_entries = 1 + X.nnz if issparse(first) else X.shape[1]
        super().__init__(X.shape[1], names, orders, groups, tolerance)
        self._each: dict[int, FunctionEmbedding] = {}
        self.design(space.sample(3, rng=0))

    def _call(self, codes: IntArray) -> Rows:
        # Copies both ways: the function may write to its argument, or refill its result.
        X = sparse_matrix(self.features(codes.copy()), "The result of features", keep_float32=True)
        if X.shape[0] != len(codes):
            raise InvalidInputError(
                f"features returned {X.shape[0]} rows for {len(codes)} sequences; return a row "
                "for each."
            )
        if X.shape[1] != self.n_features:
            raise InvalidInputError(
                f"features returned {X.shape[1]} columns, and {self.n_features} before; make its "
                "width independent of the sequences, as by giving a sparse matrix its shape."
            )
        return X.copy()

    def design(self, sequences: Sequences) -> Rows:
        """Return the features of `sequences` as a sparse matrix."""
        codes = self.space.encode(sequences)
        if not len(codes):
            return self.design(self.space.sample(2, rng=0))[:0]
        return design_by_length(self.space, codes, self._call)

    def at_length(self, length: int) -> FunctionEmbedding:
        """Return the same features on the sequences of one length."""
        if length not in self._each:
            space, sets = self.space.at_length(length), self.depends_on
            if sets is not None:
                sets = Hierarchy._closed(space, (u[(u < length).all(axis=1)] for u in sets.levels))
            self._each[length] = FunctionEmbedding(
                space, self.features, sets, accept_sample=self._accept, **self.labels
            )
        return self._each[length]

    def accepts_sample(self) -> bool:
        """Return `accept_sample`."""
        return self._accept

    def row_entries(self) -> int:
        """Return about how many numbers the function holds for each sequence."""
        return self._row_entries

    def __repr__(self) -> str:
        name = getattr(self.features, "__name__", "a function")
        return f"<FunctionEmbedding of {self.space} by {name}, {self.n_features:,} features>"
