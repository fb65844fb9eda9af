"""GaugeFixer's and MAVE-NN's parameters."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from itertools import combinations, product
from reprlib import repr as brief
from typing import TYPE_CHECKING, TypeAlias, cast

import numpy as np
import pandas as pd

from gaugekit._utils.checks import checked_values, real_array
from gaugekit._utils.types import FloatArray, Value
from gaugekit.core.abilities import layout_of
from gaugekit.embeddings.patterns.tables import up_to_order
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.io.arrays import require_low_order
from gaugekit.io.patterns import assemble, distinct_rows
from gaugekit.models.model import Model, require_model
from gaugekit.sequences.space import SequenceSpace

if TYPE_CHECKING:
    LabelledParameters: TypeAlias = pd.Series[float] | pd.DataFrame
else:
    LabelledParameters = pd.Series | pd.DataFrame


def from_gaugefixer(theta: LabelledParameters) -> Model:
    """Return the model of parameters indexed by ``(sites, characters)``. A DataFrame is a batch.

    Parameters
    ----------
    theta
        As GaugeFixer gives it.

    Returns
    -------
    Model
    """
    labels = list(theta.index)
    try:
        seen: dict[int, dict[str, int]] = {}
        sites, codes = np.full((2, len(labels), max(len(at) for at, _ in labels)), -1)
        for i, (at, characters) in enumerate(labels):
            for axis, (site, c) in enumerate(zip(at, characters, strict=True)):
                alphabet = seen.setdefault(site, {})
                sites[i, axis], codes[i, axis] = site, alphabet.setdefault(c, len(alphabet))
        space = SequenceSpace.per_site(list(seen[site]) for site in range(len(seen)))
    except (TypeError, ValueError, KeyError):
        raise InvalidInputError(
            f"theta's index starts with {labels[:3]}; give pairs such as ((0, 2), 'AG'), with "
            "sites from 0."
        ) from None
    values = real_array(theta, "theta")
    return assemble(space, sites, codes, values, "theta's row {}".format, distinct_rows(sites))


def to_gaugefixer(model: Model[Value]) -> LabelledParameters:
    """Return the parameters indexed by ``(sites, characters)``, with sites counted from 0.

    Parameters
    ----------
    model
        One with a parameter per pattern.

    Returns
    -------
    Series or DataFrame
        The latter for a batch.
    """
    layout = layout_of(require_model(model).embedding, "to_gaugefixer")
    alphabets = model.space.alphabets
    if len(token := max((c for alphabet in alphabets for c in alphabet), key=len)) > 1:
        raise InvalidInputError(f"GaugeFixer needs single letters, not {token!r}; use to_frame.")
    labels = [
        (sites, "".join(characters))
        for level in layout.hierarchy.levels
        for sites in map(tuple, level.tolist())
        for characters in product(*(alphabets[site] for site in sites))
    ]
    order = np.concatenate([layout.index(*layout.patterns(k)) for k in range(len(layout.levels))])
    theta, index = model.theta[order], pd.Index(labels, tupleize_cols=False)
    return pd.Series(theta, index, float) if theta.ndim == 1 else pd.DataFrame(theta, index)


def from_mavenn(theta: Mapping[str, object], phi: Mapping[str, float] | None = None) -> Model:
    """Return the model in MAVE-NN's ``get_theta()``, less the characters that are NaN at a site.

    Those parameters differ from ``x_to_phi`` by a shift and a factor that the dictionary lacks.
    The factor may be negative, which reverses every effect.

    Parameters
    ----------
    theta
        The dictionary.
    phi
        ``{sequence: x_to_phi}`` for two or more sequences, to get the model on that scale. Without
        it there is a warning.

    Returns
    -------
    Model
    """
    if missing := [name for name in ("alphabet", "theta_0", "theta_lc") if name not in theta]:
        raise InvalidInputError(
            Argument("theta"), f" lacks {missing}; give the dictionary from get_theta()."
        )
    alphabet = np.array(list(cast("list[str]", theta["alphabet"])))
    h = real_array(theta["theta_lc"], "theta_lc")
    J = None if theta.get("theta_lclc") is None else real_array(theta["theta_lclc"], "theta_lclc")
    if h.shape[1:] != alphabet.shape or (J is not None and J.shape != h.shape * 2):
        raise InvalidInputError(
            f"theta_lc has shape {h.shape} for {len(alphabet)} characters; give (L, C), and "
            "(L, C, L, C) for theta_lclc."
        )
    seen = ~np.isnan(h)
    space = SequenceSpace.per_site(alphabet[row].tolist() for row in seen)
    parts, order = [real_array(theta["theta_0"], "theta_0").ravel(), h[seen]], 1
    if J is not None:
        pairs = [J[i, :, j][np.ix_(seen[i], seen[j])] for i, j in combinations(range(len(h)), 2)]
        pairs = [np.zeros_like(table) if np.isnan(table).all() else table for table in pairs]
        if any(table.any() for table in pairs):
            parts, order = [*parts, *map(np.ravel, pairs)], 2
    model: Model = Model(up_to_order(space, order), np.concatenate(parts))
    if phi is not None:
        return _rescaled(model, phi)
    warnings.warn(
        "MAVE-NN's parameters are its phi only up to a shift, a scale and a sign, so every effect "
        "may be reversed; give phi={sequence: x_to_phi} for a few sequences to settle these.",
        stacklevel=2,
    )
    return model


def _rescaled(model: Model, phi: Mapping[str, float]) -> Model:
    own = model.predict(list(phi))
    wanted = checked_values(list(phi.values()), len(own), "phi").astype(np.float64)
    if len(own) < 2 or not (np.ptp(own) and np.ptp(wanted)):
        raise InvalidInputError(
            Argument("phi"), f" is {brief(phi)}; give two or more sequences that differ in it."
        )
    factor, shift = np.polyfit(own, wanted, 1)
    if np.abs(factor * own + shift - wanted).max() > 1e-3 * np.ptp(wanted):
        raise InvalidInputError(
            Argument("phi"), " is no linear function of theta's values; take both from one model."
        )
    scaled = factor * model.theta
    scaled[0] += shift
    return Model(model.embedding, scaled)


def to_mavenn(model: Model) -> dict[str, int | float | list[str] | FloatArray]:
    """Return a dictionary like MAVE-NN's ``get_theta()``, with NaN for no parameter.

    Parameters
    ----------
    model
        An additive or pairwise model.

    Returns
    -------
    dict
    """
    require_low_order(model, 2, "to_mavenn", batch=False)
    space = model.space
    alphabet = sorted({c for own in space.alphabets for c in own}, key=lambda c: (c == "*", c))
    if len(set(space.alphabets)) == 1:
        alphabet = list(space.alphabets[0])
    places, at = [[alphabet.index(c) for c in own] for own in space.alphabets], space.positions
    shape = (space.length, len(alphabet))
    h, J = np.full(shape, np.nan), np.full(shape * 2, np.nan)
    for i, own in enumerate(places):
        h[i, own] = model.table(at[i])
        for j in range(i + 1, space.length):
            J[i, :, j][np.ix_(own, places[j])] = model.table(at[i], at[j])
    sizes: dict[str, int] = {"L": shape[0], "C": shape[1]}
    return {
        **sizes,
        "alphabet": alphabet,
        "theta_0": model.coefficient({}),
        "theta_lc": h,
        "theta_lclc": J,
    }
