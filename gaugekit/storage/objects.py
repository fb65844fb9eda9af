"""Embeddings and gauges as plain data: a kind, and the arguments that make one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from gaugekit import registry
from gaugekit.analysis.averaging import Averaging
from gaugekit.embeddings import Combination, MatrixEmbedding, concatenate, select
from gaugekit.errors import InvalidInputError
from gaugekit.gauges import BasisGauge, ConstraintGauge, MetricGauge, PinnedGauge
from gaugekit.hierarchy import Hierarchy
from gaugekit.library import Library
from gaugekit.onehot.embedding import OneHotEmbedding
from gaugekit.onehot.kronecker import KroneckerLayout
from gaugekit.onehot.tables import TableLayout
from gaugekit.product import ProductGauge
from gaugekit.protocols import Embedding, Gauge
from gaugekit.space import SequenceSpace
from gaugekit.storage.values import Arrays, decode, encode

Made = TypeVar("Made")
# Each of these takes one argument, and keeps it under this name.
_GAUGES: dict[str, tuple[Callable[[Any], Gauge], str]] = {
    "basis": (BasisGauge, "F"),
    "constraint": (ConstraintGauge, "C"),
    "metric": (MetricGauge, "Lambda"),
    "pinned": (PinnedGauge, "prefer"),
    "product": (ProductGauge, "q"),
    "averaging": (Averaging, "p"),
}


def describe_embedding(embedding: Embedding) -> list[object]:
    if type(embedding) is OneHotEmbedding and type(embedding.layout) is KroneckerLayout:
        return ["kronecker", embedding.name]
    if type(embedding) is OneHotEmbedding and type(embedding.layout) is TableLayout:
        return ["tables", embedding.name, embedding.hierarchy.levels]
    if type(embedding) is MatrixEmbedding:
        names = [embedding.feature_name(i) for i in range(embedding.n_features)]
        return ["matrix", embedding.matrix, names, embedding.feature_orders()]
    if type(embedding) is Combination:
        return ["combination", list(map(describe_embedding, embedding.parts)), embedding.columns]
    remedy = "write its table with gaugekit.io.write_table"
    return _recipe(embedding, remedy, lambda plain: make_embedding(plain, embedding.space))


def make_embedding(plain: list[Any], space: SequenceSpace) -> Embedding:
    match plain:
        case ["kronecker", str(name)]:
            return OneHotEmbedding(KroneckerLayout(space), name)
        case ["tables", str(name), levels]:
            return OneHotEmbedding(TableLayout(Hierarchy._checked(space, levels)), name)
        case ["matrix", X, names, orders]:
            return MatrixEmbedding(X, sequences=space.alphabets[0], names=names, orders=orders)
        case ["combination", parts, columns]:
            made = [make_embedding(part, space) for part in parts]
            return concatenate(*made) if columns is None else select(made[0], columns)
        case ["plugin", name, arguments]:
            return registry.embedding(name)(space, **arguments)
    raise ValueError(f"the embedding {plain[0]!r} is unknown")


def describe_gauge(gauge: Gauge) -> list[object]:
    if type(gauge) is Averaging and isinstance(p := gauge.p, Library):
        return ["library", p.space.alphabets, p.space.positions, p.codes, p.weights, p.smoothing]
    for kind, (make, attribute) in _GAUGES.items():
        if type(gauge) is make:
            return [kind, getattr(gauge, attribute)]
    return _recipe(gauge, "save Model(model.embedding, model.theta), with no gauge", make_gauge)


def make_gauge(plain: list[Any]) -> Gauge:
    match plain:
        case ["library", alphabets, positions, *arguments]:
            return Averaging(Library(SequenceSpace.per_site(alphabets, positions), *arguments))
        case ["plugin", name, arguments]:
            return registry.gauge(name)(**arguments)
    kind, argument = plain
    return _GAUGES[kind][0](argument)


def _recipe(thing: Made, remedy: str, make: Callable[[list[Any]], Made]) -> list[object]:
    """Return a plugin's recipe, having seen that it can be followed."""
    if hasattr(thing, "recipe"):
        name, arguments = thing.recipe()
        plain: list[object] = ["plugin", name, dict(arguments)]
        arrays: Arrays = {}
        again = make(decode(encode(plain, arrays), arrays))
        same_size = getattr(again, "n_features", 0) == getattr(thing, "n_features", 0)
        if type(again) is type(thing) and same_size:
            return plain
    raise InvalidInputError(
        f"{thing!r} cannot be stored, since a file holds no code and it has no recipe() that "
        f"makes it again; register it as a plugin with one, or {remedy}."
    )
