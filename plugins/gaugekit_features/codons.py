"""Coding sequences, seen as the amino acids that they encode."""

from __future__ import annotations

import math
from functools import partial
from itertools import combinations, product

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

_STANDARD = "FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"
_CODE = dict(zip(map("".join, product("TCAG", repeat=3)), _STANDARD, strict=True))


def codons(space: gk.SequenceSpace, order: int = 1) -> Features:
    """A constant, and an effect for each amino acid that each codon can encode, with * for stop.

    Each codon is a group, and at order 2 so is each pair. The genetic code is the standard one.

    Parameters
    ----------
    space
        DNA or RNA. Its sites are codons, or bases in threes, whose codons are numbered from 1.
    order
        The most codons that interact.

    Returns
    -------
    Features
    """
    width = 1 if len(require_space(space).alphabets[0][0]) == 3 else 3
    if space.ragged or space.length % width:
        raise gk.IncompatibleEmbeddingError(
            gk.Argument("space"), f" is {space}; give one length, of whole codons."
        )
    n = space.length // width
    order = require_number(order, "order", 1, n)
    cells = max(math.prod(space.sizes[i : i + width].tolist()) for i in range(0, n * width, width))
    require_size(math.comb(n, order) * cells**order, "These codons")
    return Features(space, partial(_embedding, width, order), "codons", order=order)


def _translated(space: gk.SequenceSpace, sites: range) -> tuple[list[str], gk.IntArray]:
    """Return the amino acids that some sites can encode, and which each of their codons does."""
    found = []
    for codon in map("".join, product(*(space.alphabets[site] for site in sites))):
        if (residue := _CODE.get(codon.upper().replace("U", "T"))) is None:
            raise gk.InvalidInputError(
                gk.Argument("space"),
                f" allows {codon!r} at position {space.positions[sites[0]]!r}, which is no codon; "
                "give DNA or RNA.",
            )
        found.append(residue)
    residues, which = np.unique(found, return_inverse=True)
    return residues.tolist(), which


def _embedding(width: int, order: int, space: gk.SequenceSpace) -> gk.MappedEmbedding:
    sites = [range(i, i + width) for i in range(0, space.length, width)]
    positions = space.positions if width == 1 else range(1, len(sites) + 1)
    residues, which = zip(*(_translated(space, own) for own in sites), strict=True)
    labels, tables = [CONSTANT], []
    for k in range(1, order + 1):
        for orbit in combinations(range(len(sites)), k):
            sizes, at = [len(residues[i]) for i in orbit], tuple(positions[i] for i in orbit)
            features = len(labels) + np.arange(math.prod(sizes)).reshape(sizes)
            seen = [site for i in orbit for site in sites[i]]
            table = features[np.ix_(*(which[i] for i in orbit))].reshape(*space.sizes[seen], 1)
            tables.append(Table(seen, table))
            for own in product(*(residues[i] for i in orbit)):
                labels.append(Label(":".join(map("{}{}".format, at, own)), k, at))
    return from_tables(space, tables, labels)
