"""Finding each embedding's freedoms, lift and names only once, whatever its class."""

from __future__ import annotations

import weakref
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from gaugekit.core import abilities
from gaugekit.core.embedding import Embedding

Found = TypeVar("Found")


@dataclass
class _Entry:
    found: dict[str, Any]
    attributes: list[object]
    behaviour: tuple[object, ...]


# By identity, since a user's class need be neither hashable nor writable.
_entries: dict[int, _Entry] = {}
# The latest few that cannot be referred to weakly, and so would never say that they are gone.
_held: deque[tuple[Embedding, _Entry]] = deque(maxlen=4)


def remembered(
    embedding: Embedding, what: str, search: Callable[[], Found], of_rows: bool = True
) -> Found:
    """Return what `search` found for this embedding before, unless that has changed since.

    An array or a closure may change in place, so what depends on the rows has some of them checked.
    """
    found = _entry(embedding, of_rows).found
    if what not in found:
        found[what] = search()
    return cast(Found, found[what])


def _entry(embedding: Embedding, of_rows: bool) -> _Entry:
    held = (entry for own, entry in list(_held) if own is embedding)
    entry = _entries.get(id(embedding)) or next(held, None)
    if entry is not None and not of_rows and entry.attributes == _attributes(embedding):
        return entry
    behaviour = _behaviour(embedding)
    if entry is not None and entry.behaviour == behaviour:
        entry.attributes = _attributes(embedding)
        return entry
    entry = _Entry({}, _attributes(embedding), behaviour)
    try:
        weakref.finalize(embedding, _entries.pop, id(embedding), None)
        _entries[id(embedding)] = entry
    except TypeError:
        _held.appendleft((embedding, entry))
    return entry


def _attributes(embedding: Embedding) -> list[object]:
    """Return what shows, at no cost, that none of the embedding's attributes was set."""
    state = object.__getstate__(embedding)  # its dictionary, perhaps with another of its slots
    parts = state if isinstance(state, tuple) else [state]
    values = (value for part in parts if isinstance(part, dict) for value in part.values())
    return [value if isinstance(value, int | float | str) else id(value) for value in values]


def _behaviour(embedding: Embedding) -> tuple[object, ...]:
    """Return what shows that some rows are as they were."""
    X = abilities.spanning_rows(embedding)
    X = abilities.checked_design(embedding, embedding.space.sample(32, rng=0)) if X is None else X
    some = (part[:: 1 + X.nnz // 2**14].tobytes() for part in (X.data, X.indices))
    return X.shape, *map(hash, some), abilities.tolerance(embedding)
