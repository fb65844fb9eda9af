"""What an embedding, a distribution, a gauge or a link may offer. Each has a generic fallback."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Protocol, runtime_checkable

from gaugekit._utils.types import Columns, FloatArray, IntArray, Operator, Position, Rows, Sequences
from gaugekit.core.embedding import Embedding
from gaugekit.core.layout import Layout
from gaugekit.sequences.space import SequenceSpace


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
class HasSpanningRows(Protocol):
    """An embedding that has at hand all the rows that decide its freedoms."""

    def spanning_rows(self) -> Rows:
        """Return rows of the design matrix that span those of every sequence."""
        ...


@runtime_checkable
class HasTolerance(Protocol):
    """An embedding that says where its features count as dependent."""

    def freedom_tolerance(self) -> float | None:
        """Return the tolerance of `linalg.null_space`, or None to leave it to the matrix."""
        ...


@runtime_checkable
class HasRounding(Protocol):
    """An embedding whose values may be coarser than their type, as when float32 was widened."""

    def feature_rounding(self) -> float:
        """Return the relative size up to which a sum of its features is rounding error."""
        ...


@runtime_checkable
class HasRowEntries(Protocol):
    """An embedding whose rows take few entries to build, so that it is asked for many at once."""

    def row_entries(self) -> int:
        """Return about how many numbers are held for each row while `design` runs."""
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
    """An embedding with one indicator per pattern, on which gauges run the site sweep.

    The layout stands in for every other shortcut that the embedding lacks.
    """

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
class HasOperator(Protocol):
    """An embedding that multiplies by its design matrix without building it. Fits step on that."""

    def design_operator(self, sequences: Sequences, /) -> Operator:
        """Return ``design(sequences)`` as a `LinearOperator` with `matvec` and `rmatvec`."""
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
class HasGroups(Protocol):
    """An embedding whose features have groups, each of one order. Else each order is a group."""

    def feature_groups(self) -> Sequence[Hashable] | None:
        """Return the label of each feature's group, or None if they have none."""
        ...


@runtime_checkable
class HasLift(Protocol):
    """An embedding that is a linear map of a pattern model, which saves finding that map."""

    def lift(self) -> tuple[Embedding, Rows | Columns] | None:
        """Return a base with a layout and a sparse T such that X is the base's design times T."""
        ...


@runtime_checkable
class HasParts(Protocol):
    """An embedding that is made of others, whose shortcuts it then keeps."""

    @property
    def parts(self) -> Sequence[Embedding]:
        """Their features lie side by side."""
        ...

    @property
    def columns(self) -> IntArray | None:
        """Those that are kept, or None for all."""
        ...


@runtime_checkable
class HasLengths(Protocol):
    """An embedding of sequences of several lengths."""

    def at_length(self, length: int, /) -> Embedding:
        """Return the same features on ``space.at_length(length)``."""
        ...


@runtime_checkable
class HasConsent(Protocol):
    """An embedding whose freedoms may rest on a sample, where nothing else can tell them."""

    def accepts_sample(self) -> bool:
        """Return whether its user allows that."""
        ...


@runtime_checkable
class HasRecipe(Protocol):
    """An embedding, a distribution, a gauge or a link that `save` can store."""

    def recipe(self) -> tuple[str, Mapping[str, object]]:
        """Return its registry name and the keyword arguments that make it.

        An embedding leaves out its space.
        """
        ...


@runtime_checkable
class JointDistribution(Protocol):
    """A distribution over sequences, whose sites need not be independent."""

    def marginal(self, sites: Sequence[int], /) -> FloatArray:
        """Return the joint probabilities at ascending site indices, with an axis for each.

        Parameters
        ----------
        sites
            One or more indices from 0 to L − 1.

        Returns
        -------
        ndarray
            Probabilities that sum to 1, in the order of each site's alphabet.
        """
        ...


@runtime_checkable
class HasIndependentSites(Protocol):
    """A distribution that is a product over sites. Its gauges run the site sweep."""

    def site_probabilities(self) -> FloatArray:
        """Return each site's probabilities as (L, largest alphabet), padded with zeros."""
        ...


@runtime_checkable
class HasFrequencies(Protocol):
    """A distribution that gives all of a model's marginals at once."""

    def frequencies(self, embedding: Embedding, /) -> FloatArray:
        """Return E[x], the probability of each of the embedding's patterns."""
        ...


@runtime_checkable
class HasMoments(Protocol):
    """A distribution that saves taking a marginal for each two of a model's tables."""

    def moments(self, embedding: Embedding, theta: FloatArray, /) -> FloatArray:
        """Return E[x f] for the embedding's patterns x and f = xᵀθ, where θ is (M, k)."""
        ...


@runtime_checkable
class HasSupport(Protocol):
    """A distribution that lists its sequences, so that any features can be averaged over it."""

    def support(self) -> tuple[IntArray, FloatArray]:
        """Return the encoded sequences, and their probabilities."""
        ...


@runtime_checkable
class HasConditional(Protocol):
    """A distribution that conditions itself on a pattern."""

    def given(self, pattern: Mapping[int, int], /) -> JointDistribution:
        """Return the distribution of the sequences that match ``{site: character index}``."""
        ...


@runtime_checkable
class HasDistribution(Protocol):
    """A gauge whose parameters are read as averages over a distribution of sequences."""

    def distribution(self, space: SequenceSpace, /) -> JointDistribution:
        """Return that distribution, which analyses of a model in this gauge use by default."""
        ...


@runtime_checkable
class Link(Protocol):
    """A smooth curve g from a model's latent trait φ to the scale of the measurements."""

    def value(self, phi: FloatArray, /) -> FloatArray:
        """Return g(φ) for each entry."""
        ...

    def slope(self, phi: FloatArray, /) -> FloatArray:
        """Return g′(φ) for each entry."""
        ...


@runtime_checkable
class HasParameters(Protocol):
    """A link with parameters that a fit moves. None may only shift or scale φ, as θ does."""

    def parameters(self) -> FloatArray:
        """Return them as a vector. A fit starts from these."""
        ...

    def with_parameters(self, parameters: FloatArray, /) -> Link:
        """Return the link with other parameters."""
        ...


@runtime_checkable
class HasJacobian(Protocol):
    """A link that saves finite differences in its parameters."""

    def jacobian(self, phi: FloatArray, /) -> FloatArray:
        """Return the slope of g(φ) in each of its k parameters, (k, n)."""
        ...
