"""The gauge freedoms of an embedding."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from itertools import islice
from weakref import WeakKeyDictionary

import numpy as np

from gaugekit._matrices import sparse_matrix
from gaugekit._rounding import rounding_of
from gaugekit._types import Columns, FloatArray, IntArray, Rows
from gaugekit.design import all_sequences, design_chunks, feature_name, rounding
from gaugekit.embeddings import Combination, FunctionEmbedding, MatrixEmbedding
from gaugekit.errors import InvalidInputError
from gaugekit.hierarchy import Hierarchy
from gaugekit.linalg.nullspace import null_space_of_chunks
from gaugekit.linalg.result import NullSpace, row_errors
from gaugekit.onehot.embedding import OneHotEmbedding
from gaugekit.onehot.tables import TableLayout
from gaugekit.protocols import Embedding
from gaugekit.space import SequenceSpace

_TRIALS = 4096  # sequences that test a declaration
_found: WeakKeyDictionary[Embedding, NullSpace] = WeakKeyDictionary()


class FreedomSpace:
    """G: the changes to θ that change the prediction for no sequence of the space.

    Printing it shows the first freedoms as relations between named features.
    """

    def __init__(self, embedding: Embedding, dimension: int) -> None:
        self.embedding, self._dimension = embedding, dimension

    @cached_property
    def null_space(self) -> NullSpace:
        """The null space of the whole design matrix, which says how sure its rank is."""
        return _closed_form(self.embedding)

    @property
    def basis(self) -> Columns:
        """E, a sparse M × γ basis."""
        return self.null_space.basis

    @property
    def dimension(self) -> int:
        """γ, the number of independent freedoms."""
        return self._dimension

    @property
    def rank(self) -> int:
        """M − γ, the number of parameters that a gauge leaves free."""
        return self.embedding.n_features - self.dimension

    def relations(self) -> Iterator[str]:
        """Yield each column of `basis` as an equation between features that always holds."""
        E = self.basis
        for start, stop in zip(E.indptr, E.indptr[1:], strict=False):
            values = E.data[start:stop]
            names = [feature_name(self.embedding, int(i)) for i in E.indices[start:stop]]
            sides = [_sum(names, sign * values) for sign in (1, -1)]
            yield " = ".join(sorted(sides, key=lambda side: (side == "0", side.count(" + "))))

    def __repr__(self) -> str:
        return f"<{self.dimension:,} gauge freedoms of {self.embedding!r}, rank {self.rank:,}>"

    def __str__(self) -> str:
        shown = list(islice(self.relations(), 20))
        more = [f"and {self.dimension - len(shown):,} more"] * (self.dimension > len(shown))
        return "\n".join([f"{self.dimension:,} gauge freedoms, rank {self.rank:,}", *shown, *more])


def _sum(names: list[str], values: FloatArray) -> str:
    terms = ((f"{value:.6g}", name) for name, value in zip(names, values, strict=True) if value > 0)
    return " + ".join(name if size == "1" else f"{size}·{name}" for size, name in terms) or "0"


def freedom_space(embedding: Embedding, tolerance: float | None = None) -> FreedomSpace:
    """Return the gauge freedoms of `embedding`, over all sequences of its space.

    It uses the embedding's closed form, its spanning set or its `depends_on`, and otherwise
    enumerates the space. `tolerance` is that of `linalg.null_space`. gaugekit's own embeddings
    remember the latest answer, and gauges use it.
    """
    if isinstance(embedding, OneHotEmbedding):
        return FreedomSpace(embedding, embedding.n_freedoms)
    if not hasattr(embedding, "design"):
        raise InvalidInputError(
            f"embedding is a {type(embedding).__name__}; give an embedding. For a bare matrix, "
            "use MatrixEmbedding or linalg.null_space."
        )
    ours = isinstance(embedding, MatrixEmbedding | FunctionEmbedding | Combination)
    null = _found.get(embedding) if ours and tolerance is None else None
    if null is None:
        null = _search(embedding, tolerance)
        if ours:
            null.basis.data.flags.writeable = False
            _found[embedding] = null
    freedoms = FreedomSpace(embedding, null.dimension)
    freedoms.null_space = null
    return freedoms


def _closed_form(embedding: Embedding) -> NullSpace:
    E = embedding.freedom_basis()  # type: ignore[attr-defined]
    if not isinstance(embedding, OneHotEmbedding):
        E = sparse_matrix(E, "freedom_basis()").tocsc()
    if E.shape[0] != embedding.n_features:
        raise InvalidInputError(
            f"freedom_basis() of {embedding!r} has {E.shape[0]} rows; return one for each feature."
        )
    return NullSpace(E, True, np.inf, np.ones(embedding.n_features))


def _search(embedding: Embedding, tolerance: float | None) -> NullSpace:
    if hasattr(embedding, "freedom_basis"):
        return _closed_form(embedding)
    solve = partial(design_null_space, embedding, tolerance=tolerance)
    if isinstance(embedding, MatrixEmbedding):
        return solve([embedding.matrix])
    declared = declared_spanning_set(embedding)
    if declared is None:
        remedy = (
            "give depends_on, the sets of positions that each term of a feature sees. A sample of "
            "sequences will not do, since it can miss rare features"
        )
        return solve(design_chunks(embedding, all_sequences(embedding, remedy)))
    null = solve(design_chunks(embedding, declared[1]))
    if worst := worst_sequence(
        embedding, null, trial_sequences(embedding.space, _TRIALS), tolerance
    ):
        raise InvalidInputError(
            f"{declared[0]} is wrong for {embedding!r}: the sequence {worst[0]!r} breaks a "
            "relation between features that it implies. Some feature sees positions together "
            "that are not declared together; declare them."
        )
    return null


def design_null_space(
    embedding: Embedding, chunks: Iterable[Rows], tolerance: float | None = None
) -> NullSpace:
    """Return the null space of some rows of the embedding's design matrix."""

    def name(column: int) -> str:
        return f"The feature {feature_name(embedding, column)!r}, column {column},"

    return null_space_of_chunks(chunks, tolerance, rounding(embedding), name)


def declared_spanning_set(embedding: Embedding) -> tuple[str, IntArray] | None:
    """Return the name of the embedding's declaration, and the sequences that it says span all."""
    if hasattr(embedding, "spanning_set"):
        return "spanning_set", embedding.space.encode(embedding.spanning_set())
    if (sets := getattr(embedding, "depends_on", None)) is None:
        return None
    hierarchy = (
        sets if isinstance(sets, Hierarchy) else Hierarchy.generated_by(embedding.space, sets)
    )
    return "depends_on", OneHotEmbedding(TableLayout(hierarchy)).spanning_set()


def worst_sequence(
    embedding: Embedding, null: NullSpace, codes: IntArray, tolerance: float | None = None
) -> tuple[str, float] | None:
    """Return a sequence whose prediction some vector of `null` changes, and by what share."""
    done = 0
    for X in design_chunks(embedding, codes):
        errors = row_errors(X, null)
        if errors.max() > 1000 * (tolerance or max(rounding(embedding), rounding_of(X))):
            return embedding.space.decode(codes[[done + errors.argmax()]])[0], errors.max()
        done += len(errors)
    return None


def trial_sequences(space: SequenceSpace, n: int) -> IntArray:
    """Return all of a small space. Else `n` random sequences, and some with runs of two letters."""
    if space.n_sequences <= 16 * n:
        return space.enumerate()
    rng = np.random.default_rng(0)
    letters, shares = rng.integers(space.sizes.max(), size=(2, n // 4, 1)), rng.random((n // 4, 1))
    runs = np.where(rng.random((n // 4, space.length)) < shares, *letters) % space.sizes
    return np.vstack([space.sample(n, rng=rng), runs])
