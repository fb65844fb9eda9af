"""An embedding with its parameters."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from numbers import Real
from typing import Generic, cast

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._utils.checks import parameters, read_only, require_finite, require_memory
from gaugekit._utils.deferred import pd
from gaugekit._utils.matrices import times
from gaugekit._utils.types import FloatArray, IntArray, Pattern, Position, Sequences, Value
from gaugekit.core.abilities import find_layout, layout_of, predict
from gaugekit.core.embedding import Embedding, require_embedding
from gaugekit.core.links import Links, checked_links, response
from gaugekit.core.projection import Gauge, projection_of
from gaugekit.embeddings.lift import lift_of
from gaugekit.embeddings.names import feature_indices
from gaugekit.embeddings.patterns.embedding import OneHotEmbedding, pattern_name
from gaugekit.embeddings.patterns.faces import places_in
from gaugekit.embeddings.patterns.tables import TableLayout
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.models.arithmetic import added
from gaugekit.models.frames import parameter_frame
from gaugekit.sequences.hierarchy import Hierarchy
from gaugekit.sequences.space import SequenceSpace


class Model(Generic[Value]):
    """The function f = Xθ. It is immutable, and keeps its own copy of `theta`.

    Models on one space add, subtract and scale as functions do. The result has no link, and keeps
    a gauge that both are in.

    Parameters
    ----------
    embedding
        The features.
    theta
        (M,), or (M, k) for a batch of k models. Each number then gains a last axis of length k, and
        type checkers know such a model as ``Model[FloatArray]``.
    phenotypes
        Names for a batch's columns, in tables, files and reports.
    link
        The curve from f to what is measured, or one for each column of a batch.
    """

    __array_ufunc__: None = None  # so that a NumPy number times a model is a model
    __slots__ = ("_embedding", "_gauge", "_link", "_phenotypes", "_theta")

    def __init__(
        self,
        embedding: Embedding,
        theta: ArrayLike,
        phenotypes: Iterable[str] | None = None,
        link: Links = None,
    ) -> None:
        array = parameters(theta, require_embedding(embedding).n_features)
        require_memory(array.nbytes, "A copy of theta", "use Projection.fix, which needs no copy")
        require_finite(array, "theta")
        self._embedding, self._theta = embedding, read_only(array.copy())
        self._gauge: Gauge | None = None
        self._phenotypes = checked_phenotypes(phenotypes, array.shape[1:])
        self._link = checked_links(link, array.shape[1:])

    @property
    def embedding(self) -> Embedding:
        """The features."""
        return self._embedding

    @property
    def space(self) -> SequenceSpace:
        """The sequences that the model scores."""
        return self._embedding.space

    @property
    def theta(self) -> FloatArray:
        """The parameters, read-only."""
        return self._theta

    @property
    def gauge(self) -> Gauge | None:
        """The gauge that the parameters were fixed in, if any."""
        return self._gauge

    @property
    def phenotypes(self) -> tuple[str, ...] | None:
        """The names of a batch's columns, if they have any."""
        return self._phenotypes

    @property
    def link(self) -> Links:
        """The curve from f to what is measured, if there is one; or a tuple, one per phenotype."""
        return self._link

    def fix(self, gauge: Gauge) -> Model[Value]:
        """Return the model with the same predictions and its parameters in `gauge`.

        Parameters
        ----------
        gauge
            A gauge object, such as ``ZeroSum()``.

        Returns
        -------
        Model

        Examples
        --------
        >>> model = gk.Model(additive(gk.SequenceSpace("AC", 1)), [0, 1, 3])
        >>> model.fix(ZeroSum()).theta.tolist()
        [2.0, -1.0, 1.0]
        """
        theta = projection_of(gauge, self._embedding).fix(self._theta)
        return adopt(self._embedding, theta, gauge, self._phenotypes, self._link)

    def predict(self, sequences: Sequences) -> FloatArray:
        """Return f for each sequence.

        Parameters
        ----------
        sequences
            Strings, lists of tokens, or an (n, L) array of indices into the alphabets.

        Returns
        -------
        ndarray
            (n,), or (n, k) for a batch.
        """
        return predict(self._embedding, self._theta, sequences)

    def response(self, sequences: Sequences) -> FloatArray:
        """Return what would be measured of each sequence: g(f), or f if there is no link.

        Parameters
        ----------
        sequences
            Strings, lists of tokens, or an (n, L) array of indices into the alphabets.

        Returns
        -------
        ndarray
            Shaped as from `predict`, with a last axis for any bins.
        """
        return response(self._link, self.predict(sequences))

    def coefficient(self, pattern: Pattern | str) -> Value:
        """Return one parameter.

        Parameters
        ----------
        pattern
            ``{position: character}``, or a feature's name. The constant's pattern is ``{}``.

        Returns
        -------
        float or ndarray
            It is 0 for a pattern that a pattern model has no parameter for.
        """
        if not isinstance(pattern, str):
            codes = self.space.encode_pattern(pattern)
            if find_layout(self._embedding) is not None:
                table = self.table(*(self.space.positions[site] for site in codes))
                return cast(Value, as_value(table[tuple(codes.values())]))
            pattern = pattern_name(self.space, codes)
        [index] = feature_indices(self._embedding, [pattern], "pattern")
        return cast(Value, as_value(self._theta[index]))

    def expand(self) -> Model[Value]:
        """Return the same function as a model with one parameter per pattern.

        The features need `depends_on`, or a small space. The result is in this model's gauge if
        that suits patterns too, as the (λ, p) gauges do, and else has none.

        Returns
        -------
        Model
        """
        model = expanded(self, "expand")
        if model is not self and self._gauge is not None:
            with suppress(InvalidInputError):  # the gauge was made for these features
                return model.fix(self._gauge)
        return model

    def table(self, *positions: Position) -> FloatArray:
        """Return one orbit's parameters.

        Parameters
        ----------
        *positions
            The orbit, in any order.

        Returns
        -------
        ndarray
            Read-only, with an axis for each of `positions`.
        """
        layout, theta = layout_of(self._embedding, "table"), self._theta
        sites = layout.space.sites(positions)
        shape = (*layout.space.sizes[sites], *theta.shape[1:])
        found = layout.locate(sorted(sites))
        if found is None:
            return np.broadcast_to(theta.dtype.type(0), shape)
        steps = dict(zip(sorted(sites), found[1], strict=True))
        strides = (*(steps[site] * theta.strides[0] for site in sites), *theta.strides[1:])
        return np.lib.stride_tricks.as_strided(theta[found[0] :], shape, strides, writeable=False)

    def truncate(self, order: int) -> Model[Value]:
        """Return the model without its parameters above `order`. This changes predictions.

        In a hierarchical gauge, it is the best approximation of that order under the gauge's p.

        Parameters
        ----------
        order
            The most sites that an orbit may have.

        Returns
        -------
        Model
        """
        hierarchy = layout_of(self._embedding, "truncate").hierarchy
        lower = hierarchy.truncate(order)
        return self if lower.order == hierarchy.order else self._moved(lower)[0]

    def restrict(self, hierarchy: Hierarchy) -> Model[Value]:
        """Return the same function as a model on `hierarchy`.

        A parameter in the hierarchy's zero set is refused, unless it is only rounding error.

        Parameters
        ----------
        hierarchy
            On the model's space.

        Returns
        -------
        Model
        """
        layout = layout_of(self._embedding, "restrict")
        if not isinstance(hierarchy, Hierarchy) or hierarchy.space != layout.space:
            raise InvalidInputError(
                Argument("hierarchy"),
                f" is {hierarchy!r}; give a Hierarchy on the model's {layout.space}.",
            )
        model, moved = self._moved(hierarchy)
        sizes = np.abs(self._theta).reshape(layout.size, -1)
        sizes -= 1024 * np.finfo(sizes.dtype).eps * sizes.max(axis=0)
        sizes[moved] = 0
        if sizes.max() > 0:
            index = int(sizes.max(axis=1).argmax())
            raise InvalidInputError(
                f"The parameter of {OneHotEmbedding(layout).pattern(index)} is "
                f"{self._theta[index]}, but hierarchy has it in its zero set; fix a hierarchical "
                "gauge first, add its orbit, or use truncate to drop it."
            )
        return model

    def _moved(self, hierarchy: Hierarchy) -> tuple[Model[Value], IntArray]:
        """Copy the parameters to a model on `hierarchy`, and say which were copied."""
        old, new = layout_of(self._embedding, "restrict"), TableLayout(hierarchy)
        theta = np.zeros((new.size, *self._theta.shape[1:]), self._theta.dtype)
        places = places_in(old, new)
        moved = places[places >= 0]
        theta[places >= 0] = self._theta[moved]
        embedding = OneHotEmbedding(new, "hierarchical")
        gauge = gauge_if_in(self._gauge, embedding, theta)
        return adopt(embedding, theta, gauge, self._phenotypes, self._link), moved

    def to_frame(self) -> pd.DataFrame:
        """Return a row per parameter, in the order of θ. This needs pandas.

        The columns are ``order, position_1, character_1, …, value``. For an embedding without
        patterns they are ``feature, order, group, value``. A batch has ``value_0``, ``value_1`` and
        so on, or its phenotypes' names after ``value_``.
        """
        return parameter_frame(self._embedding, {"value": self._theta}, self._phenotypes)

    def __add__(self, other: Model[Value] | Model[float]) -> Model[Value]:
        if not isinstance(other, Model):
            return NotImplemented
        if self._phenotypes and other._phenotypes and self._phenotypes != other._phenotypes:
            raise InvalidInputError(
                f"The phenotypes are {self._phenotypes} and {other._phenotypes}; give the same "
                "ones, in the same order."
            )
        embedding, theta = added(self._embedding, self._theta, other._embedding, other._theta)
        gauge = gauge_if_in(other._gauge and self._gauge, embedding, theta)
        return adopt(embedding, theta, gauge, self._phenotypes or other._phenotypes)

    def __sub__(self, other: Model[Value] | Model[float]) -> Model[Value]:
        if not isinstance(other, Model):
            return NotImplemented
        return self + -other

    def __mul__(self, factor: float) -> Model[Value]:
        if not isinstance(factor, Real):
            return NotImplemented
        require_finite(theta := self._theta * float(factor), f"The model times {factor}")
        return adopt(self._embedding, theta, self._gauge, self._phenotypes)

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> Model[Value]:
        if not isinstance(divisor, Real):
            return NotImplemented
        return self * (1 / float(divisor) if divisor else np.inf)

    def __neg__(self) -> Model[Value]:
        return self * -1

    def __reduce__(self) -> tuple[object, ...]:
        return adopt, (self._embedding, self._theta, self._gauge, self._phenotypes, self._link)

    def __repr__(self) -> str:
        batch = f" (a batch of {self._theta.shape[1]})" if self._theta.ndim == 2 else ""
        gauge = "no gauge" if self._gauge is None else repr(self._gauge)
        link = "" if self._link is None else f", through {self._link!r}"
        return f"<Model{batch} on {self._embedding!r}, in {gauge}{link}>"


def adopt(
    embedding: Embedding,
    theta: FloatArray,
    gauge: Gauge | None,
    phenotypes: tuple[str, ...] | None = None,
    link: Links = None,
) -> Model[Value]:
    """Return a model that takes over `theta`, which is valid and has no other owner."""
    model: Model[Value] = Model.__new__(Model)
    model._embedding, model._theta, model._gauge = embedding, read_only(theta), gauge
    model._phenotypes, model._link = phenotypes, link
    return model


def gauge_if_in(gauge: Gauge | None, embedding: Embedding, theta: FloatArray) -> Gauge | None:
    """Return the gauge if θ is in it."""
    with suppress(InvalidInputError):  # the gauge was made for another embedding
        if gauge is not None and gauge.projection(embedding).contains(theta):
            return gauge
    return None


def expanded(model: Model[Value], needed_by: str) -> Model[Value]:
    """Return a pattern model itself, and any other as patterns in no gauge."""
    if find_layout(model.embedding) is not None:
        return model
    layout, T = lift_of(model.embedding, needed_by)
    theta = np.ascontiguousarray(times(T, model.theta), model.theta.dtype)
    return adopt(layout.embedding(), theta, None, model.phenotypes, model.link)


def checked_phenotypes(
    names: Iterable[object] | None, shape: tuple[int, ...]
) -> tuple[str, ...] | None:
    """Return a distinct name for each column of a batch, or None."""
    found = None if names is None else tuple(map(str, [names] if isinstance(names, str) else names))
    if found is not None and not (len(set(found)),) == (len(found),) == shape:
        raise InvalidInputError(
            f"phenotypes is {found}; give a distinct name for each of a batch's "
            f"{sum(shape)} columns."
        )
    return found


def as_value(array: FloatArray) -> float | FloatArray:
    """Return a float for a single model, and the array for a batch."""
    return array if np.ndim(array) else float(array)


def require_model(model: Model[Value]) -> Model[Value]:
    """Refuse what is not a model, such as a fit."""
    if not isinstance(model, Model):
        raise InvalidInputError(
            Argument("model"), f" is {model!r}; give a Model, such as a fit's .model."
        )
    return model
