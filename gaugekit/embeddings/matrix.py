"""The embedding that is given as a matrix."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable
from functools import cached_property

from numpy.typing import ArrayLike

from gaugekit._utils.matrices import sparse_matrix
from gaugekit._utils.types import MatrixLike, Rows, Sequences
from gaugekit.core.embedding import Embedding
from gaugekit.embeddings.labels import Labelled
from gaugekit.embeddings.patterns.tables import up_to_order
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.sequences.space import SequenceSpace


class MatrixEmbedding(Labelled):
    """The embedding whose whole space is the rows of `X`: one site, with a character per row.

    It serves spaces that are no full product, such as a fixed list of sequences. To score new
    sequences of several lengths, use a `FunctionEmbedding` on a space with those lengths.

    Parameters
    ----------
    X
        N × M, dense or sparse.
    sequences
        A name for each row, of any length. By default "0", "1" and so on.
    names
        One for each feature.
    orders
        One for each feature. The (λ, p) gauges need them, and a fit leaves order 0 unpenalized.
    groups
        A label for each feature. The (λ, p) gauges keep each group's part of the function small,
        whatever its basis. By default each order is a group.
    tolerance
        Where features count as dependent, as in `linalg.null_space`. Every gauge uses it.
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
        groups: Iterable[Hashable] | None = None,
        tolerance: float | None = None,
    ) -> None:
        self.matrix = sparse_matrix(X, "X", keep_float32=True).copy()
        names = getattr(X, "columns", None) if names is None else names
        super().__init__(self.matrix.shape[1], names, orders, groups, tolerance)
        self._sequences = None if sequences is None else list(sequences)
        n = self.matrix.shape[0]
        if not n:
            raise InvalidInputError(
                Argument("X"), " has no rows; give one for each sequence of the space."
            )
        if self._sequences is not None:
            if len(self._sequences) != n:
                raise InvalidInputError(
                    Argument("sequences"),
                    f" has {len(self._sequences)} entries; name each of X's {n} rows.",
                )
            [(commonest, times)] = Counter(self._sequences).most_common(1)
            if times > 1:
                raise InvalidInputError(
                    Argument("sequences"), f" repeats {commonest!r}; give each one row of X."
                )

    @cached_property
    def space(self) -> SequenceSpace:
        """One site, whose characters are the rows."""
        return SequenceSpace(self._sequences or list(map(str, range(self.matrix.shape[0]))), 1)

    def design(self, sequences: Sequences) -> Rows:
        """Return the rows of X with these names or numbers."""
        return self.matrix[self.space.encode(sequences)[:, 0]]

    def spanning_rows(self) -> Rows:
        """Return X."""
        return self.matrix

    def lift(self) -> tuple[Embedding, Rows]:
        """Return the patterns of its one site, and X below an empty row for their constant."""
        from scipy.sparse import vstack

        return up_to_order(self.space, 1), vstack([0 * self.matrix[:1], self.matrix], format="csr")

    def row_entries(self) -> int:
        """Return the mean number of entries in a row."""
        return 1 + self.matrix.nnz // int(self.matrix.shape[0])

    def recipe(self) -> tuple[str, dict[str, object]]:
        """Return what `save` stores."""
        return "gaugekit.matrix", {"X": self.matrix, **self.labels}

    def __repr__(self) -> str:
        return "<MatrixEmbedding of {:,} sequences, {:,} features>".format(*self.matrix.shape)
