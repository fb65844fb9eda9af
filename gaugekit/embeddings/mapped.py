"""The embedding that is a linear map of a pattern model."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._utils.checks import parameters
from gaugekit._utils.matrices import sparse_matrix, times
from gaugekit._utils.types import FloatArray, MatrixLike, Rows, Sequences
from gaugekit.core import abilities
from gaugekit.core.embedding import Embedding, require_embedding
from gaugekit.core.layout import Level
from gaugekit.embeddings.labels import Labelled
from gaugekit.embeddings.lift import lift_of
from gaugekit.embeddings.patterns.embedding import OneHotEmbedding
from gaugekit.embeddings.patterns.faces import by_order, orbit_numbers
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.sequences.hierarchy import Hierarchy
from gaugekit.sequences.space import SequenceSpace


class MappedEmbedding(Labelled):
    """The embedding whose design is ``base.design(sequences) @ T``.

    Nothing about it is enumerated or sampled, and it is saved as data.

    Parameters
    ----------
    base
        A pattern model, or any embedding with `depends_on`.
    T
        A row for each of the base's features and a column for each new one, dense or sparse.
    names
        One for each feature.
    orders
        One for each feature. By default the highest order of the base's features that it sums.
    groups
        A label for each feature. By default each order is a group.
    tolerance
        Where features count as dependent, as in `linalg.null_space`.

    Examples
    --------
    >>> base = additive(gk.SequenceSpace("AC", 2))
    >>> cytosines = gk.MappedEmbedding(base, [[0], [0], [1], [0], [1]])
    >>> gk.Model(cytosines, [0.5]).predict(["AC", "CC"]).tolist()
    [0.5, 1.0]
    """

    space: SequenceSpace

    def __init__(
        self,
        base: Embedding,
        T: MatrixLike,
        *,
        names: Iterable[str] | None = None,
        orders: ArrayLike | None = None,
        groups: Iterable[Hashable] | None = None,
        tolerance: float | None = None,
    ) -> None:
        matrix, self.space = sparse_matrix(T, "T").copy(), require_embedding(base).space
        matrix.eliminate_zeros()
        if matrix.shape[0] != base.n_features:
            raise InvalidInputError(
                Argument("T"),
                f" has {matrix.shape[0]:,} rows; give one for each of the base's "
                f"{base.n_features:,} features.",
            )
        if orders is None and (below := abilities.feature_orders(base)) is not None:
            orders = np.zeros(matrix.shape[1], np.int64)
            np.maximum.at(orders, matrix.indices, np.repeat(below, np.diff(matrix.indptr)))
        if (layout := abilities.find_layout(base)) is None:
            layout, inner = lift_of(base, "MappedEmbedding")
            matrix = sparse_matrix(inner @ matrix, "T")
        self._base, self._T = OneHotEmbedding(layout), matrix
        super().__init__(matrix.shape[1], names, orders, groups, tolerance)

    @property
    def depends_on(self) -> Hierarchy:
        """The sets of positions that its features see."""
        return self._base.hierarchy

    def lift(self) -> tuple[Embedding, Rows]:
        """Return the pattern model, and T."""
        return self._base, self._T

    @cached_property
    def _tables(self) -> list[Level]:
        """Those that T uses. Words of k letters, say, use one of the 2ᵏ in each window."""
        layout, used = self._base.layout, np.zeros(len(self._base.hierarchy), bool)
        used[orbit_numbers(layout)[np.diff(self._T.indptr) > 0]] = True
        each = zip(layout.levels, by_order(layout.hierarchy, used), strict=True)
        return [Level(*(array[own] for array in level)) for level, own in each]

    def design(self, sequences: Sequences) -> Rows:
        """Return the sparse design matrix, with a row per sequence."""
        X: Rows = self._base.matches(self.space.encode(sequences), self._tables) @ self._T
        X.sort_indices()
        return X

    def predict(self, theta: FloatArray, sequences: Sequences) -> FloatArray:
        """Return Xθ without building X."""
        theta = parameters(theta, self.n_features)
        return self._base.predict(times(self._T, theta), sequences).astype(theta.dtype, copy=False)

    def row_entries(self) -> int:
        """Return about how many numbers are held for each sequence."""
        each = self._T.nnz / (int(np.count_nonzero(np.diff(self._T.indptr))) or 1)
        return 1 + int(each * sum(len(level.offsets) for level in self._tables))

    def __repr__(self) -> str:
        return f"<MappedEmbedding of {self.space}, {self.n_features:,} features>"
