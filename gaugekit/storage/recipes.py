"""Embeddings, distributions, gauges and links as a name and arguments, and back.

Our own classes have a `recipe` as a plugin's do. Their names are listed here, and not in the
registry, since they make nothing that a user would ask for by name.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from gaugekit import registry
from gaugekit._utils.matrices import as_rows
from gaugekit._utils.types import IntArray, MatrixLike, Rows
from gaugekit.core import abilities
from gaugekit.core.abilities import provider
from gaugekit.core.embedding import Embedding, offers
from gaugekit.core.projection import Gauge
from gaugekit.core.protocols import HasRecipe, JointDistribution, Link
from gaugekit.embeddings.combined import concatenate, select
from gaugekit.embeddings.lengths import ByLength
from gaugekit.embeddings.lift import find_lift
from gaugekit.embeddings.mapped import MappedEmbedding
from gaugekit.embeddings.matrix import MatrixEmbedding
from gaugekit.embeddings.names import feature_names
from gaugekit.embeddings.patterns.embedding import OneHotEmbedding
from gaugekit.embeddings.patterns.faces import places_in
from gaugekit.embeddings.patterns.kronecker import KroneckerLayout
from gaugekit.embeddings.patterns.tables import TableLayout
from gaugekit.errors import InvalidInputError
from gaugekit.gauges.averaging import AveragingGauge
from gaugekit.gauges.generic import BasisGauge, ConstraintGauge, MetricGauge, PinnedGauge
from gaugekit.gauges.library import Library
from gaugekit.gauges.parametric import ParametricGauge
from gaugekit.gauges.product import ProductGauge
from gaugekit.models.links import Bins, Monotone, Sigmoid
from gaugekit.sequences.hierarchy import Hierarchy
from gaugekit.sequences.space import SequenceSpace


class NoRecipeError(InvalidInputError):
    """An object does not say how it is made."""


class Recipe(NamedTuple):
    kind: str
    """The registry's group: "embedding", "distribution", "gauge" or "link"."""
    name: str
    arguments: Mapping[str, Any]


def _kronecker(space: SequenceSpace, name: str) -> Embedding:
    return OneHotEmbedding(KroneckerLayout(space), name)


def _tables(space: SequenceSpace, levels: list[IntArray], name: str) -> Embedding:
    return OneHotEmbedding(TableLayout(Hierarchy._checked(space, levels)), name)


def _matrix(space: SequenceSpace, X: MatrixLike, **labels: Any) -> Embedding:
    return MatrixEmbedding(X, sequences=space.alphabets[0], **labels)


def _combination(
    space: SequenceSpace,
    parts: list[Embedding],
    columns: IntArray | None,
    tolerance: float | None = None,
) -> Embedding:
    if columns is None:
        return concatenate(*parts, tolerance=tolerance)
    return select(parts[0], columns, tolerance=tolerance)


def _mapped(
    space: SequenceSpace, lifts: list[tuple[list[IntArray], Rows]], **labels: Any
) -> Embedding:
    each: dict[SequenceSpace, Embedding] = {}
    for length, (levels, T) in zip(space.lengths, lifts, strict=True):
        own = space.at_length(length)
        each[own] = mapped = MappedEmbedding(_tables(own, levels, "hierarchical"), T, **labels)
        if labels["orders"] is None:  # it would take the patterns'
            mapped._orders = None
    return ByLength(space, each.__getitem__) if space.ragged else each[space]


def _as_data(embedding: Embedding) -> Recipe | None:
    """Return the recipe of features that have none of their own, from their lift at each length."""
    lifts = []
    for lift in map(find_lift, abilities.each_length(embedding)):
        if lift is None:
            return None
        levels = lift.layout.hierarchy.levels
        lifts.append(
            (levels, as_rows(lift.T)[places_in(lift.layout, TableLayout(lift.layout.hierarchy))])
        )
    groups = abilities.feature_groups(embedding)
    labels = {
        "names": feature_names(embedding),
        "orders": abilities.feature_orders(embedding),
        "groups": None if groups is None else list(groups),
        "tolerance": abilities.tolerance(embedding),
    }
    return Recipe("embedding", "gaugekit.mapped", {"lifts": lifts, **labels})


_OWN: dict[str, Callable[..., object]] = {
    "gaugekit.kronecker": _kronecker,
    "gaugekit.tables": _tables,
    "gaugekit.matrix": _matrix,
    "gaugekit.combination": _combination,
    "gaugekit.mapped": _mapped,
    "gaugekit.parametric": ParametricGauge,
    "gaugekit.basis": BasisGauge,
    "gaugekit.constraint": ConstraintGauge,
    "gaugekit.metric": MetricGauge,
    "gaugekit.pinned": PinnedGauge,
    "gaugekit.product": ProductGauge,
    "gaugekit.averaging": AveragingGauge,
    "gaugekit.library": Library,
    "gaugekit.sigmoid": Sigmoid,
    "gaugekit.monotone": Monotone,
    "gaugekit.bins": Bins,
}
_REGISTRIES: dict[str, Callable[[str], Callable[..., object]]] = {
    "embedding": registry.embedding,
    "distribution": registry.distribution,
    "gauge": registry.gauge,
    "link": registry.link,
}


_KINDS: dict[str, type] = {"gauge": Gauge, "distribution": JointDistribution, "link": Link}


def recipe_of(thing: object) -> Recipe | None:
    """Return the recipe of an embedding, a distribution, a gauge or a link, and else None."""
    own: HasRecipe | None
    if offers(thing, Embedding):
        kind, own = "embedding", provider(thing, HasRecipe)
        if own is None and (data := _as_data(thing)) is not None:
            return data
    elif kind := next((name for name, protocol in _KINDS.items() if offers(thing, protocol)), ""):
        own = thing if offers(thing, HasRecipe) else None
    else:
        return None
    if own is None:
        raise NoRecipeError(
            f"{thing!r} cannot be stored, since a file holds no code and it has no recipe(); "
            f"register it as a plugin with one, or {remedy(kind)}."
        )
    name, arguments = own.recipe()
    if kind == "gauge" and offers(thing, JointDistribution) and name in registry.distributions():
        kind = "distribution"
    return Recipe(kind, name, dict(arguments))


def remedy(kind: str) -> str:
    """Return what a user can do with a model whose embedding or gauge cannot be stored."""
    if kind == "embedding":
        return "give it a narrow depends_on, or write its table with gaugekit.io.write_table"
    return "save Model(model.embedding, model.theta), with no gauge or link"


def follow(recipe: Recipe, space: SequenceSpace) -> Any:
    """Return what a recipe makes."""
    kind, name, arguments = recipe
    factory = _OWN.get(name) or _REGISTRIES[kind](name)
    return factory(space, **arguments) if kind == "embedding" else factory(**arguments)
