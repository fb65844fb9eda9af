"""Coefficients that the field reports and that are no gauge: their terms do not sum to f."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Generic

import numpy as np

from gaugekit._utils.deferred import pd
from gaugekit._utils.types import BoolArray, FloatArray, IntArray, Pattern, Position, Value
from gaugekit.analysis.subject import Subject, model_of
from gaugekit.core.abilities import layout_of
from gaugekit.core.layout import Layout, hierarchical_q
from gaugekit.errors import Argument, IncompatibleEmbeddingError, InvalidInputError
from gaugekit.fitting.result import Fit
from gaugekit.models.frames import parameter_frame
from gaugekit.models.model import Model, adopt, expanded


def _contrasts(layout: Layout, less: FloatArray, kept: BoolArray, theta: FloatArray) -> FloatArray:
    """Return the zero-sum tables, less their means under `less` along every axis, where `kept`."""
    q = hierarchical_q(layout.space.distribution().table)
    return (layout.add_means(layout.swept(theta, q), less, -1).T * kept).T


class Coefficients(Generic[Value]):
    """What `background_averaged` and `walsh_hadamard` return. They cannot be used as a model."""

    reference: str

    def __init__(self, subject: Subject[Value], reference: str | None, averaged: bool) -> None:
        own = model_of(subject)
        model = own if isinstance(subject, Fit) else expanded(own, "Each coefficient")
        layout = layout_of(model.embedding, "A coefficient with a fit's errors")
        space = layout.space
        codes = np.zeros(space.length, np.int64) if reference is None else _codes(model, reference)
        [self.reference] = space.decode(codes[None])
        wild = 1.0 * (np.arange(space.sizes.max()) == codes[:, None])
        self._kept = layout.product(1 - wild if averaged else wild * (space.sizes > 1)[:, None]) > 0
        contrasts = partial(_contrasts, layout, wild * averaged, self._kept)
        self._values: Model[Value] = adopt(model.embedding, contrasts(model.theta), None)
        self._fit = replace(subject, _fix=contrasts) if isinstance(subject, Fit) else None
        self._averaged, self._phenotypes = averaged, model.phenotypes
        self._wild = [alphabet[c] for alphabet, c in zip(space.alphabets, codes, strict=True)]

    def coefficient(self, pattern: Pattern | Iterable[Position]) -> Value:
        """Return one coefficient.

        Parameters
        ----------
        pattern
            ``{position: character}``, the mutations. For two letters, their positions are enough.

        Returns
        -------
        float or ndarray
        """
        return self._values.coefficient(self._pattern(pattern))

    def standard_error(self, pattern: Pattern | Iterable[Position]) -> Value:
        """Return one coefficient's standard error, if it comes from a `Fit`.

        Parameters
        ----------
        pattern
            As in `coefficient`.

        Returns
        -------
        float or ndarray
        """
        return self._errors.coefficient(self._pattern(pattern))

    @cached_property
    def _errors(self) -> Model[Value]:
        if self._fit is None:
            raise InvalidInputError("A Model has no standard errors; give the Fit itself.")
        return adopt(self._values.embedding, self._fit.standard_errors(), None)

    def _pattern(self, pattern: Pattern | Iterable[Position]) -> dict[Position, str]:
        space = self._values.space
        if isinstance(pattern, Mapping) and self._averaged:
            return dict(pattern.items())
        if isinstance(pattern, Mapping):
            space.encode_pattern(pattern)  # either letter names the site
        chosen = {}
        for site in space.sites(pattern):
            others = [c for c in space.alphabets[site] if c != self._wild[site]]
            if len(others) != 1:
                raise InvalidInputError(
                    Argument("pattern"), f" is {pattern!r}; give {{position: character}}."
                )
            chosen[space.positions[site]] = others[0] if self._averaged else self._wild[site]
        return chosen

    def to_frame(self, uncertainty: bool = True) -> pd.DataFrame:
        """Return a row per coefficient, with the columns of `Model.to_frame`.

        Parameters
        ----------
        uncertainty
            Whether a fit's have ``determined`` and, where the noise is known, ``standard_error``.

        Returns
        -------
        DataFrame
        """
        columns: dict[str, FloatArray | BoolArray] = {"value": self._values.theta}
        if uncertainty and self._fit is not None:
            columns["determined"] = self._fit.determined
            with suppress(InvalidInputError):
                columns["standard_error"] = self._errors.theta
        frame = parameter_frame(self._values.embedding, columns, self._phenotypes)
        return frame[self._kept].sort_values("order", kind="stable", ignore_index=True)

    def __repr__(self) -> str:
        kind = "background-averaged" if self._averaged else "Walsh-Hadamard"
        return f"<{self._kept.sum():,} {kind} coefficients, from {self.reference!r}>"


def _codes(model: Model[Value], reference: str) -> IntArray:
    try:
        codes: IntArray = model.space.encode([reference])[0]
    except InvalidInputError as error:
        raise InvalidInputError(
            Argument("reference"),
            " is no sequence of the space: ",
            *error.reworded(lambda _: "it").parts,
        ) from None
    return codes


def background_averaged(model: Subject[Value], reference: str) -> Coefficients[Value]:
    """Return the effect of each set of mutations, averaged over all backgrounds.

    A single mutation's is its mean effect, a pair's is the mean of its double-mutant cycle, and so
    on (Poelwijk et al. 2016; Faure et al. 2024).

    Parameters
    ----------
    model
        A `Model` or a `Fit`, in any gauge. A fit's have standard errors.
    reference
        The sequence that mutations are of.

    Returns
    -------
    Coefficients

    Examples
    --------
    >>> model = gk.Model(additive(gk.SequenceSpace("AC", 2)), [0, 0, 2, 0, 4])
    >>> gk.background_averaged(model, "AA").coefficient({1: "C"})
    4.0
    """
    return Coefficients(model, reference, averaged=True)


def walsh_hadamard(model: Subject[Value], reference: str | None = None) -> Coefficients[Value]:
    """Return f's coefficients in products of ±1, where each site has two letters.

    Parameters
    ----------
    model
        A `Model` or a `Fit`, in any gauge. A fit's have standard errors.
    reference
        The letters that are +1. By default each site's first.

    Returns
    -------
    Coefficients

    Examples
    --------
    >>> model = gk.Model(additive(gk.SequenceSpace("AC", 2)), [0, 0, 2, 0, 4])
    >>> gk.walsh_hadamard(model).coefficient([1])
    -2.0
    """
    space = model_of(model).space
    if space.sizes.max() > 2:
        raise IncompatibleEmbeddingError(
            f"Walsh-Hadamard coefficients need two letters at a site, and position "
            f"{space.positions[space.sizes.argmax()]!r} has {space.sizes.max()}; use "
            "background_averaged, or the zero-sum gauge."
        )
    return Coefficients(model, reference, averaged=False)
