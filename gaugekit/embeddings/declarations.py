"""What `depends_on` declares, and the sequences on which that is put to the test."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Final

import numpy as np

from gaugekit._utils.types import IntArray, Position
from gaugekit.core import abilities
from gaugekit.core.embedding import Embedding
from gaugekit.errors import InvalidInputError
from gaugekit.sequences.hierarchy import Hierarchy
from gaugekit.sequences.lengths import padded
from gaugekit.sequences.space import SequenceSpace

MAX_WORK: Final = 2**31  # entries in the rows of a declaration's spanning set
_TRIALS = 4096
_WORDS = 2**16  # so every word of 8 bases, or of 3 amino acids


def narrow_hierarchy(space: SequenceSpace, sets: Iterable[Iterable[Position]]) -> Hierarchy | None:
    """Return the hierarchy that `sets` generate, unless one is too wide to tell anything."""
    if isinstance(sets, Hierarchy) and sets.space == space:
        return sets
    orbits = [space.sites(own) for own in sets]
    cells = (math.prod(space.sizes[own].clip(2).tolist()) for own in orbits)
    if any(n > abilities.MAX_ENUMERATED // 4 for n in cells):
        return None
    return Hierarchy.generated_by(space, ([space.positions[i] for i in own] for own in orbits))


def declared_hierarchy(embedding: Embedding) -> Hierarchy | None:
    """Return the orbits that an embedding's features see, if it says and they are narrow."""
    sets = abilities.dependencies(embedding)
    return None if sets is None else narrow_hierarchy(embedding.space, sets)


def is_affordable(embedding: Embedding, hierarchy: Hierarchy) -> bool:
    """Return whether the features can be computed on a hierarchy's spanning set."""
    rank = sum((hierarchy.space.sizes[u] - 1.0).prod(axis=1).sum() for u in hierarchy.levels)
    entries = abilities.checked_design(embedding, embedding.space.sample(4, rng=0)).nnz / 4
    return bool(rank * max(entries, hierarchy.space.length) <= MAX_WORK)


def trial_sequences(space: SequenceSpace, n: int) -> IntArray:
    """Return all of a small space. Else `n` random sequences, and some with runs of two letters."""
    if space.n_sequences <= 16 * n:
        return space.enumerate()
    if space.ragged:
        share = 1 + n // len(space.lengths)
        each = (trial_sequences(space.at_length(own), share) for own in space.lengths)
        return np.vstack([padded(codes, space.sizes) for codes in each])
    rng = np.random.default_rng(0)
    letters, shares = rng.integers(space.sizes.max(), size=(2, n // 4, 1)), rng.random((n // 4, 1))
    runs = np.where(rng.random((n // 4, space.length)) < shares, *letters) % space.sizes
    return np.vstack([space.sample(n, rng=rng), runs])


def trials(space: SequenceSpace) -> Iterator[IntArray]:
    """Yield the sequences that test a declaration.

    Random ones would miss a motif. So each word is also repeated to the full length, which puts
    every word at every place.
    """
    yield trial_sequences(space, _TRIALS)
    if space.n_sequences <= 16 * _TRIALS:
        return
    sizes = space.at_length(space.length).sizes
    letters = int(sizes.max())
    width = max(1, min(space.length, int(math.log(_WORDS + 0.5, letters))))
    powers, step = letters ** (np.arange(space.length) % width), max(1, 2**21 // space.length)
    for start in range(0, letters**width, step):
        yield (
            np.arange(start, min(start + step, letters**width))[:, None] // powers % letters % sizes
        )


def wrong_declaration(name: str, embedding: Embedding, sequence: str) -> InvalidInputError:
    return InvalidInputError(
        f"{name} is wrong for {embedding!r}: the sequence {sequence!r} breaks a relation between "
        "features that it implies. Some feature sees positions together that are not declared "
        "together; declare them."
    )
