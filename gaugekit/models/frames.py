"""Parameters as pandas tables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from gaugekit._utils.checks import count, require_extra, require_memory
from gaugekit._utils.deferred import pd
from gaugekit._utils.types import BoolArray, FloatArray
from gaugekit.core.abilities import feature_orders, find_layout
from gaugekit.core.embedding import Embedding
from gaugekit.core.layout import Layout
from gaugekit.embeddings.groups import pooled_groups
from gaugekit.embeddings.names import feature_names
from gaugekit.embeddings.patterns.tables import TableLayout
from gaugekit.sequences.hierarchy import Hierarchy


def parameter_frame(
    embedding: Embedding,
    values: Mapping[str, FloatArray | BoolArray],
    phenotypes: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Return each parameter's labels beside `values`, which are (M,) or (M, k)."""
    require_extra("pandas", "pandas")
    columns: dict[str, object]
    if (layout := find_layout(embedding)) is not None:
        columns = _pattern_columns(layout)
    else:
        columns = {"feature": feature_names(embedding)}
        if (orders := feature_orders(embedding)) is not None:
            columns["order"] = orders
        numbers, labels, _ = pooled_groups(embedding)
        if orders is not None or len(labels) > 1:
            columns["group"] = np.array(labels, object)[numbers]
    return pd.DataFrame(columns | value_columns(values, phenotypes), copy=False)


def value_columns(
    values: Mapping[str, FloatArray | BoolArray], phenotypes: Sequence[str] | None
) -> dict[str, object]:
    """Return a copy of each array under its name, and of a batch a column per phenotype."""
    columns: dict[str, object] = {}
    for name, array in values.items():
        if array.ndim == 1:
            columns[name] = array.copy()
        else:
            labelled = zip(phenotypes or range(array.shape[1]), array.T, strict=True)
            columns |= {f"{name}_{label}": column.copy() for label, column in labelled}
    return columns


def with_every_site(frame: pd.DataFrame, embedding: Embedding) -> pd.DataFrame:
    """Return a parameter table with rows of 0 for the sites that have no parameter.

    A table is all that its reader knows of the space, and would otherwise lose those sites.
    """

    if (layout := find_layout(embedding)) is None:
        return frame
    space, hierarchy = layout.space, layout.hierarchy
    if hierarchy.order and len(hierarchy.levels[1]) == space.length:
        return frame
    singles = pd.DataFrame(_pattern_columns(TableLayout(Hierarchy.up_to_order(space, 1))))[1:]
    sites = np.repeat(np.arange(space.length), space.sizes)
    own = hierarchy.levels[min(1, hierarchy.order)].ravel()
    added = singles[~np.isin(sites, own)].copy()
    for name in frame.columns.drop("order"):
        if not name.startswith(("position_", "character_")):
            added[name] = np.full(len(added), name == "determined", frame[name].to_numpy().dtype)
    whole = pd.concat([frame, added], ignore_index=True)
    # By order, and the single sites in their order in a sequence, which is how that is told.
    places = {position: site for site, position in enumerate(space.positions)}
    site = whole["position_1"].astype(object).map(places).where(whole["order"] == 1, 0)
    labels = [name for name in singles.columns if name not in frame.columns]
    columns = ["order", *labels, *frame.columns.drop("order")]
    return whole.iloc[np.lexsort([site.to_numpy(int), whole["order"].to_numpy(int)])][columns]


def _pattern_columns(layout: Layout) -> dict[str, object]:

    space, top = layout.space, layout.hierarchy.order
    require_memory(
        50 * (top + 1) * layout.size, f"A table of {count(layout.size)} rows", "truncate the model"
    )
    tokens = list(dict.fromkeys(c for alphabet in dict.fromkeys(space.alphabets) for c in alphabet))
    number = {token: i for i, token in enumerate(tokens)}
    numbers = np.array([number[c] for alphabet in space.alphabets for c in alphabet])
    starts = space.sizes.cumsum() - space.sizes
    orders = np.empty(layout.size, np.int64)
    sites, characters = np.full((2, top, layout.size), -1, np.int32)
    for order, orbits in enumerate(layout.hierarchy.levels):
        rows, codes = layout.patterns(order)
        index = layout.index(rows, codes)
        orders[index] = order
        for axis in range(order):
            sites[axis, index] = at = orbits[rows, axis]
            characters[axis, index] = numbers[starts[at] + codes[:, axis]]
    mixed = len(set(map(type, space.positions))) > 1
    positions = pd.array(list(space.positions), dtype=object if mixed else None)
    columns: dict[str, object] = {"order": orders}
    for axis in range(top):
        columns[f"position_{axis + 1}"] = positions.take(sites[axis], allow_fill=True)
        columns[f"character_{axis + 1}"] = pd.Index(tokens).array.take(
            characters[axis], allow_fill=True
        )
    return columns
