"""The gauge freedoms of an embedding."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from itertools import islice

import numpy as np

from gaugekit._utils.types import Columns, FloatArray, IntArray, Rows
from gaugekit.core import abilities
from gaugekit.core.abilities import all_sequences, design_chunks, feature_name, rounding
from gaugekit.core.embedding import Embedding, require_embedding
from gaugekit.embeddings.memo import remembered
from gaugekit.embeddings.patterns.tables import TableLayout
from gaugekit.errors import InvalidInputError
from gaugekit.linalg.nullspace import null_space_of_chunks
from gaugekit.linalg.result import NullSpace, row_errors
from gaugekit.linalg.rounding import rounding_of
from gaugekit.sequences.hierarchy import Hierarchy
from gaugekit.sequences.space import SequenceSpace

_TRIALS = 4096  # sequences that test a declaration


class FreedomSpace:
    """G: the changes to θ that change the prediction for no sequence of the space.

    Printing it shows the first freedoms as relations between named features.
    """

    embedding: Embedding

    def __init__(self, embedding: Embedding, dimension: int) -> None:
        self.embedding, self._dimension = embedding, dimension

    @cached_property
    def null_space(self) -> NullSpace:
        """The null space of the whole design matrix, which says how sure its rank is."""
        return _search(self.embedding, None)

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
    enumerates the space. The answer at the embedding's own tolerance is found only once.

    Parameters
    ----------
    embedding
        The features.
    tolerance
        That of `linalg.null_space`, for this call alone. For gauges to use one, give it to the
        embedding.

    Returns
    -------
    FreedomSpace

    Examples
    --------
    >>> gk.freedom_space(additive(gk.SequenceSpace(gk.DNA, 3))).dimension
    3
    """
    if (layout := abilities.find_layout(require_embedding(embedding))) is not None:
        return FreedomSpace(embedding, layout.size - layout.rank)
    if tolerance is None:
        null = remembered(embedding, lambda: _search(embedding, abilities.tolerance(embedding)))
    else:
        null = _search(embedding, tolerance)
    freedoms = FreedomSpace(embedding, null.dimension)
    freedoms.null_space = null
    return freedoms


def _search(embedding: Embedding, tolerance: float | None) -> NullSpace:
    if (E := abilities.freedom_basis(embedding)) is not None:
        return NullSpace(E, True, np.inf, np.ones(embedding.n_features))
    solve = partial(design_null_space, embedding, tolerance=tolerance)
    declared = declared_rows(embedding)
    if declared is None:
        remedy = (
            "give depends_on, the sets of positions that each term of a feature sees. A sample of "
            "sequences will not do, since it can miss rare features"
        )
        return solve(design_chunks(embedding, all_sequences(embedding, remedy)))
    null = solve(declared[1])
    if declared[0] == "spanning_rows":  # trials would first have to name each of a million rows
        return null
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


def declared_rows(embedding: Embedding) -> tuple[str, Iterable[Rows]] | None:
    """Return the name of the embedding's declaration, and the rows that it says span all."""
    if (rows := abilities.spanning_rows(embedding)) is not None:
        return "spanning_rows", [rows]
    if (codes := abilities.spanning_set(embedding)) is not None:
        return "spanning_set", design_chunks(embedding, codes)
    if (sets := abilities.dependencies(embedding)) is None:
        return None
    hierarchy = (
        sets if isinstance(sets, Hierarchy) else Hierarchy.generated_by(embedding.space, sets)
    )
    return "depends_on", design_chunks(embedding, TableLayout(hierarchy).embedding().spanning_set())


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
