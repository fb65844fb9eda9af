"""The all-order embedding, which can hold any landscape."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

import gaugekit as gk
from gaugekit_allorder.gauges import Trivial


def all_order(space: gk.SequenceSpace) -> gk.OneHotEmbedding:
    """A parameter for every pattern, in Kronecker order with the wildcard first at each site.

    Parameters
    ----------
    space
        The sequences.

    Returns
    -------
    OneHotEmbedding
    """
    return gk.KroneckerLayout(space).embedding()


def from_landscape(space: gk.SequenceSpace, sequences: gk.Sequences, values: ArrayLike) -> gk.Model:
    """Return the all-order model, in the trivial gauge, with one value for every sequence.

    Parameters
    ----------
    space
        The sequences.
    sequences
        Strings, lists of tokens, or an (n, L) array of indices into the alphabets.
    values
        (n,), or (n, k) for a batch. A sequence may repeat with the same value.

    Returns
    -------
    Model
    """
    embedding, codes = all_order(space), space.encode(sequences)
    values = gk.checked_values(values, len(codes), "values")
    place = np.ravel_multi_index(tuple(codes.T), tuple(space.sizes))
    # The first sequence that is missing has a number of at most n.
    seen = np.zeros(min(space.n_sequences, len(codes) + 1), bool)
    seen[place[place < len(seen)]] = True
    if not seen.all():
        [missing] = space.decode(np.array([np.unravel_index(seen.argmin(), tuple(space.sizes))]))
        raise gk.InvalidInputError(
            gk.Argument("sequences"),
            f" has {len(np.unique(place)):,} of the space's {space.n_sequences:,} "
            f"sequences, and {missing!r} is missing; give every one, or use gaugekit.fit.",
        )
    landscape = np.empty((len(seen), *values.shape[1:]), values.dtype)
    landscape[place] = values
    if len(codes) > len(seen) and len(conflicts := np.argwhere(landscape[place] != values)):
        i = conflicts[0][0]
        raise gk.InvalidInputError(
            gk.Argument("sequences"),
            f" repeats {space.decode(codes[[i]])[0]!r} with the values {values[i]} and "
            f"{landscape[place[i]]}; average them first, or use gaugekit.fit.",
        )
    theta = np.zeros((*space.sizes + 1, *values.shape[1:]), values.dtype)
    theta[(slice(1, None),) * space.length] = landscape.reshape(*space.sizes, *values.shape[1:])
    return gk.Model(embedding, theta.reshape(-1, *values.shape[1:])).fix(Trivial())
