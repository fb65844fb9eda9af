"""GaugeFixer's and MAVE-NN's parameters."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import combinations, product
from typing import cast

import numpy as np
import pandas as pd

from gaugekit._checks import real_array
from gaugekit._types import FloatArray, Value
from gaugekit.errors import InvalidInputError
from gaugekit.io.arrays import low_order, require_low_order
from gaugekit.io.patterns import assemble
from gaugekit.model import Model, require_model
from gaugekit.onehot.layout import layout_of
from gaugekit.space import SequenceSpace


def from_gaugefixer(theta: pd.Series[float] | pd.DataFrame) -> Model:
    """Return the model of parameters indexed by ``(sites, characters)``. A DataFrame is a batch."""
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
    return assemble(space, sites, codes, real_array(theta, "theta"), lambda i: f"theta's row {i}")


def to_gaugefixer(model: Model[Value]) -> pd.Series[float] | pd.DataFrame:
    """Return the parameters indexed by ``(sites, characters)``, with sites counted from 0."""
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


def from_mavenn(theta: Mapping[str, object]) -> Model:
    """Return the model in MAVE-NN's ``get_theta()``, less the characters that are NaN at a site.

    Its scale differs from ``x_to_phi`` by a mean and a deviation that the dictionary lacks.
    """
    if missing := [name for name in ("alphabet", "theta_0", "theta_lc") if name not in theta]:
        raise InvalidInputError(f"theta lacks {missing}; give the dictionary from get_theta().")
    alphabet, h = (
        np.array(list(cast("list[str]", theta["alphabet"]))),
        real_array(theta["theta_lc"], "theta_lc"),
    )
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
    return Model(low_order(space, order), np.concatenate(parts))


def to_mavenn(model: Model) -> dict[str, int | float | list[str] | FloatArray]:
    """Return a dictionary like MAVE-NN's ``get_theta()``, with NaN for no parameter."""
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
