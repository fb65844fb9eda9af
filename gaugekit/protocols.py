"""What an embedding and a gauge must offer, and what they may. A class needs no base class."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from gaugekit._types import Columns, FloatArray, IntArray, Position, Rows, Sequences

if TYPE_CHECKING:
    from gaugekit.distribution import Distribution
    from gaugekit.library import Library
    from gaugekit.onehot.layout import Layout
    from gaugekit.projection import Projection
    from gaugekit.space import SequenceSpace

__all__ = [
    "Embedding",
    "Gauge",
    "HasDependencies",
    "HasDistribution",
    "HasFreedomBasis",
    "HasGram",
    "HasLayout",
    "HasNames",
    "HasOrders",
    "HasPredict",
    "HasRecipe",
    "HasSpanningSet",
]


@runtime_checkable
class Embedding(Protocol):
    """A map from sequences to M features."""

    @property
    def space(self) -> SequenceSpace:
        """The sequences that it embeds."""
        ...

    @property
    def n_features(self) -> int:
        """M, the number of features."""
        ...

    def design(self, sequences: Sequences, /) -> Rows:
        """Return a `csr_array` with a row per sequence: strings, or an (n, L) integer array."""
        ...


@runtime_checkable
class Gauge(Protocol):
    """A choice of one parameter vector among those that predict the same."""

    def projection(self, embedding: Embedding, /) -> Projection:
        """Return the projection onto this gauge, along the embedding's freedoms."""
        ...


@runtime_checkable
class HasFreedomBasis(Protocol):
    """An embedding that knows its freedoms, which saves finding a null space."""

    def freedom_basis(self) -> Columns:
        """Return a sparse M × γ basis of the freedom space."""
        ...


@runtime_checkable
class HasSpanningSet(Protocol):
    """An embedding that saves enumerating its space."""

    def spanning_set(self) -> IntArray:
        """Return encoded sequences whose rows span those of every sequence."""
        ...


@runtime_checkable
class HasDependencies(Protocol):
    """An embedding whose features see few sites at once. It implies a spanning set."""

    @property
    def depends_on(self) -> Iterable[Iterable[Position]] | None:
        """Sets of positions such that each feature is a sum of terms that each see one set."""
        ...


@runtime_checkable
class HasLayout(Protocol):
    """An embedding with one indicator per pattern, on which gauges run the site sweep."""

    @property
    def layout(self) -> Layout:
        """The order of its features."""
        ...


@runtime_checkable
class HasPredict(Protocol):
    """An embedding that predicts without a design matrix."""

    def predict(self, theta: FloatArray, sequences: Sequences, /) -> FloatArray:
        """Return ``design(sequences) @ theta``."""
        ...


@runtime_checkable
class HasGram(Protocol):
    """An embedding that sums over its space without enumerating it."""

    def gram(self, theta: FloatArray, /) -> FloatArray:
        """Return XᵀXθ, where X has a row for every sequence."""
        ...


@runtime_checkable
class HasNames(Protocol):
    """An embedding whose features have names."""

    def feature_name(self, index: int, /) -> str:
        """Return the name of one feature."""
        ...


@runtime_checkable
class HasOrders(Protocol):
    """An embedding whose features have orders. A fit leaves order 0 unpenalized."""

    def feature_orders(self) -> IntArray | None:
        """Return the order of each feature, or None if they have none."""
        ...


@runtime_checkable
class HasRecipe(Protocol):
    """An embedding or a gauge that `save` can store."""

    def recipe(self) -> tuple[str, Mapping[str, object]]:
        """Return its registry name and the keyword arguments that make it, less the space."""
        ...


@runtime_checkable
class HasDistribution(Protocol):
    """A gauge whose parameters are read as averages over a distribution of sequences."""

    def distribution(self, space: SequenceSpace, /) -> Distribution | Library:
        """Return that distribution, which analyses of a model in this gauge use by default."""
        ...
