"""Numbers that describe each letter, and their products."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import combinations, product
from typing import Final

import numpy as np

import gaugekit as gk
from gaugekit_features.tables import (
    CONSTANT,
    Features,
    Label,
    Table,
    from_tables,
    require_number,
    require_size,
    require_space,
)

# fmt: off
_HYDROPATHY = [1.8, 2.5, -3.5, -3.5, 2.8, -0.4, -3.2, 4.5, -3.9, 3.8,
               1.9, -3.5, -1.6, -3.5, -4.5, -0.8, -0.7, 4.2, -0.9, -1.3]
_VOLUME = [88.6, 108.5, 111.1, 138.4, 189.9, 60.1, 153.2, 166.7, 168.6, 166.7,
           162.9, 114.1, 112.7, 143.8, 173.4, 89.0, 116.1, 140.0, 227.8, 193.6]
# fmt: on
SCALES: Final[Mapping[str, Mapping[str, float]]] = {
    "hydropathy": dict(zip(gk.PROTEIN, _HYDROPATHY, strict=True)),
    "volume": dict(zip(gk.PROTEIN, _VOLUME, strict=True)),
    "charge": {c: (c in "KR") - (c in "DE") for c in gk.PROTEIN},
    "aromatic": {c: int(c in "FWY") for c in gk.PROTEIN},
}
"""Kyte and Doolittle's hydropathy, Zamyatnin's volume in Å³, charge, and being F, W or Y."""


def properties(
    space: gk.SequenceSpace,
    scales: Iterable[str] | Mapping[str, Mapping[str, float]] = ("hydropathy", "volume", "charge"),
    order: int = 1,
    pairs: Iterable[tuple[gk.Position, gk.Position]] | None = None,
    by_site: bool = True,
    standardized: bool = True,
    wild_type: str | None = None,
) -> Features:
    """A constant, properties of the letter at each site, and at order 2 their products.

    Each property is a group, and so is each product of two.

    Parameters
    ----------
    space
        The sequences. Several lengths need ``by_site=False``.
    scales
        Names from `SCALES`, or ``{name: {letter: value}}``.
    order
        1, or 2 for the products at pairs of sites too.
    pairs
        The positions whose products count, at order 2. By default all pairs.
    by_site
        Whether each site and pair has features of its own. Else they are summed.
    standardized
        Whether each scale is first given mean 0 and variance 1 over its letters, so that
        parameters compare and products hold no main effects.
    wild_type
        Give it for a scan. Each property is then its change from that sequence, so the constant is
        the wild type's value, a site's parameter the slope there, and a product acts only in
        variants with both sites mutated.

    Returns
    -------
    Features
    """
    given = _checked(require_space(space), scales)
    order = require_number(order, "order", 1, 2)
    if pairs is not None and order == 1:
        raise gk.InvalidInputError(gk.Argument("pairs"), " is given, but order is 1; give order=2.")
    if by_site and space.ragged:
        raise gk.IncompatibleEmbeddingError(
            "Properties by site need sequences of one length; align them, or give by_site=False."
        )
    listed = None if pairs is None else [tuple(pair) for pair in pairs]
    n_pairs = space.length**2 // 2 if listed is None else len(listed)
    require_size(
        (order - 1) * n_pairs * (len(given) * int(space.sizes.max())) ** 2, "These products"
    )
    if listed is None:
        sites = list(combinations(range(space.length), 2)) if order == 2 else []
    elif all(len(pair) == 2 for pair in listed):
        sites = list({frozenset((i, j)): (i, j) for i, j in map(space.sites, listed)}.values())
    else:
        raise gk.InvalidInputError(gk.Argument("pairs"), f" is {pairs!r}; give pairs of positions.")
    used = {name: _standardized(own) for name, own in given.items()} if standardized else given
    return Features(
        space,
        partial(_embedding, used, sites, by_site, _origin(space, wild_type)),
        "properties",
        scales=given,
        order=order,
        pairs=listed,
        by_site=by_site,
        standardized=standardized,
        wild_type=wild_type,
    )


def _checked(
    space: gk.SequenceSpace, scales: Iterable[str] | Mapping[str, Mapping[str, float]]
) -> dict[str, dict[str, float]]:
    if not isinstance(scales, Mapping):
        names = scales.split(",") if isinstance(scales, str) else list(scales)
        scales = {name: SCALES.get(name, {}) for name in names}
    if not scales or not all(scales.values()):
        raise gk.InvalidInputError(
            gk.Argument("scales"),
            f" has {[name for name in scales if not scales[name]]}; give some of {list(SCALES)}, "
            "or {name: {letter: value}}.",
        )
    given = {name: {c: float(x) for c, x in own.items()} for name, own in scales.items()}
    letters = {c for alphabet in space.alphabets for c in alphabet if c}
    for name, own in given.items():
        if missing := sorted(c for c in letters if not np.isfinite(own.get(c, np.nan))):
            raise gk.InvalidInputError(
                gk.Argument("scales"),
                f" has no {name} for {missing}; give a scale with a number for every letter, or "
                "leave out the sequences that have those.",
            )
    return given


def _origin(space: gk.SequenceSpace, wild_type: str | None) -> gk.IntArray | None:
    if wild_type is None:
        return None
    if space.ragged:
        raise gk.IncompatibleEmbeddingError(
            "Changes from a wild type need sequences of one length; align them, or give none."
        )
    try:
        return space.encode([wild_type]).ravel()
    except gk.InvalidInputError as error:
        raise error.reworded(lambda _: gk.Argument("wild_type")) from None


def _standardized(scale: Mapping[str, float]) -> dict[str, float]:
    values = np.array(list(scale.values()))
    return dict(zip(scale, (values - values.mean()) / (values.std() or 1), strict=True))


def _embedding(
    scales: Mapping[str, Mapping[str, float]],
    pairs: list[tuple[int, int]],
    by_site: bool,
    origin: gk.IntArray | None,
    space: gk.SequenceSpace,
) -> gk.MappedEmbedding:
    names, numbers = list(scales), {CONSTANT: 0}
    values = [np.array([[own[c] for own in scales.values()] for c in a]) for a in space.alphabets]
    if origin is not None:
        values = [own - own[c] for own, c in zip(values, origin, strict=True)]

    def features(*sites: int) -> gk.IntArray:
        found = []
        for own in product(names, repeat=len(sites)):
            each = zip(sites, own, strict=True)
            name = "×".join(f"{space.positions[s]}:{x}" if by_site else x for s, x in each)
            label = Label(name, len(sites), "×".join(sorted(own, key=names.index)))
            found.append(numbers.setdefault(label, len(numbers)))
        return np.array(found)

    tables = [Table([site], features(site), own) for site, own in enumerate(values)]
    for i, j in pairs:
        own = features(i, j)  # a short sequence has the feature too, though it lacks the pair
        if max(i, j) < space.length:
            products = np.einsum("ax,by->abxy", values[i], values[j])
            tables.append(Table([i, j], own, products.reshape(*products.shape[:2], -1)))
    return from_tables(space, tables, list(numbers))
