"""What the features here share: they are sums of small tables, and are stored by name."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from numbers import Integral
from typing import Final, NamedTuple

import numpy as np
from scipy.sparse import coo_array

import gaugekit as gk

MAX_ENTRIES: Final = 2**25  # in all the tables


class Label(NamedTuple):
    name: str
    order: int
    group: Hashable


CONSTANT: Final = Label("constant", 0, "constant")


class Table(NamedTuple):
    """What the characters at some sites add to which features.

    Both arrays broadcast to an axis for each site, and a last one for several features at once.
    """

    sites: Sequence[int]
    features: gk.IntArray
    values: gk.FloatArray | float = 1.0


def from_tables(
    space: gk.SequenceSpace, tables: Iterable[Table], labels: Sequence[Label]
) -> gk.MappedEmbedding:
    """Return the embedding with a constant as its feature 0, and the sums of `tables`."""
    listed = [Table((), np.zeros(1, np.int64)), *tables]
    orbits = {tuple(space.positions[site] for site in table.sites) for table in listed}
    layout = gk.TableLayout(gk.Hierarchy.generated_by(space, orbits))
    entries = []
    for sites, features, values in listed:
        index = layout.table_at(sorted(sites))
        assert index is not None
        own = index.transpose(np.argsort(np.argsort(sites)))[..., None]
        entries.append([array.ravel() for array in np.broadcast_arrays(values, own, features)])
    data, rows, columns = map(np.concatenate, zip(*entries, strict=True))
    T = coo_array((data, (rows, columns)), shape=(layout.size, len(labels)))
    names, orders, groups = zip(*labels, strict=True)
    return gk.MappedEmbedding(layout.embedding(), T, names=names, orders=orders, groups=groups)


def require_size(entries: float, what: str) -> None:
    if entries > MAX_ENTRIES:
        raise gk.TooLargeError(
            f"{what} take about 10^{math.log10(entries):.0f} entries, and the limit is "
            f"{MAX_ENTRIES:,}; use a lower order or shorter sequences."
        )


def require_number(value: int, name: str, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= value <= most:
        raise gk.InvalidInputError(
            gk.Argument(name), f" is {value!r}; give a whole number from {least} to {most}."
        )
    return int(value)


def require_space(space: gk.SequenceSpace) -> gk.SequenceSpace:
    if not isinstance(space, gk.SequenceSpace):
        raise gk.InvalidInputError(
            gk.Argument("space"), f" is {space!r}; give one like SequenceSpace(DNA, 10)."
        )
    return space


class Features(gk.ByLength):
    """What this plugin's factories return: an embedding that is stored by its name and arguments.

    Parameters
    ----------
    space
        The sequences.
    make
        Maps a space of one length to the embedding.
    name
        That in the registry.
    **arguments
        Those of the factory.
    """

    def __init__(
        self,
        space: gk.SequenceSpace,
        make: Callable[[gk.SequenceSpace], gk.Embedding],
        name: str,
        **arguments: object,
    ) -> None:
        super().__init__(space, make)
        self._name, self._arguments = name, arguments

    def recipe(self) -> tuple[str, dict[str, object]]:
        """Return what `gaugekit.save` stores."""
        return self._name, self._arguments

    def __repr__(self) -> str:
        return f"<{self._name} embedding of {self.space}, {self.n_features:,} features>"
