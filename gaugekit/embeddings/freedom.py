"""The gauge freedoms of an embedding."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from gaugekit._utils.checks import read_only
from gaugekit._utils.types import Columns, FloatArray, Indices
from gaugekit.core import abilities
from gaugekit.core.abilities import feature_name
from gaugekit.core.embedding import Embedding, require_embedding
from gaugekit.embeddings.memo import remembered
from gaugekit.embeddings.search import SampledNullSpace, search
from gaugekit.linalg.result import NullSpace

_TERMS = 6  # that are printed of each side of a relation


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
        return search(self.embedding, None)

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

    @property
    def sample_size(self) -> int | None:
        """The sequences that the answer rests on, if it is only a sample's. Else None."""
        null = vars(self).get("null_space")
        return null.sample_size if isinstance(null, SampledNullSpace) else None

    def relations(self, terms: int | None = None) -> Iterator[str]:
        """Yield each column of `basis` as an equation between features that always holds.

        Parameters
        ----------
        terms
            The most to write on each side. By default all.
        """
        E = self.basis
        for start, stop in zip(E.indptr, E.indptr[1:], strict=False):
            values, features = E.data[start:stop], E.indices[start:stop]
            sides = sorted((values > 0, values < 0), key=lambda own: (not own.any(), own.sum()))
            yield " = ".join(self._sum(features[own], abs(values[own]), terms) for own in sides)

    def _sum(self, features: Indices, values: FloatArray, most: int | None) -> str:
        terms = []
        for feature, value in zip(features[:most].tolist(), values, strict=False):
            size, name = f"{value:.6g}", feature_name(self.embedding, feature)
            terms.append(name if size == "1" else f"{size}·{name}")
        left = len(features) - len(terms)
        return " + ".join(terms + [f"… ({left:,} more)"] * bool(left)) or "0"

    @property
    def _doubt(self) -> str:
        n = self.sample_size
        return f", by a sample of {n:,} sequences, which rarer ones may overturn" if n else ""

    def __repr__(self) -> str:
        rank = f"rank {self.rank:,}{self._doubt}"
        return f"<{self.dimension:,} gauge freedoms of {self.embedding!r}, {rank}>"

    def __str__(self) -> str:
        shown = list(islice(self.relations(_TERMS), 20))
        more = [f"and {self.dimension - len(shown):,} more"] * (self.dimension > len(shown))
        title = f"{self.dimension:,} gauge freedoms, rank {self.rank:,}{self._doubt}"
        return "\n".join([title, *shown, *more])


def freedom_space(embedding: Embedding, tolerance: float | None = None) -> FreedomSpace:
    """Return the gauge freedoms of `embedding`, over all sequences of its space.

    It uses the embedding's closed form, its lift, its spanning set or its `depends_on`, and
    otherwise enumerates the space. Where that is too large, a sample must show no more freedoms
    than the declared parts have. The answer at the embedding's own tolerance is found once.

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
        null = remembered(embedding, "freedoms", lambda: _own(embedding))
    else:
        null = search(embedding, tolerance)
    freedoms = FreedomSpace(embedding, null.dimension)
    freedoms.null_space = null
    return freedoms


def _own(embedding: Embedding) -> NullSpace:
    null = search(embedding, abilities.tolerance(embedding))
    null.basis.data = read_only(null.basis.data)
    return null
