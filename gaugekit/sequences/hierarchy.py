"""Families of orbits that are closed under subsets: the shapes of hierarchical models."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Final, cast

import numpy as np

from gaugekit._utils.checks import count, require_memory, whole_number
from gaugekit._utils.types import IntArray, Orbit, Pattern, Position
from gaugekit.errors import Argument, InvalidInputError, NotHierarchicalError, TooLargeError
from gaugekit.sequences.orders import OrbitGraph, orbit_graph
from gaugekit.sequences.space import SequenceSpace, require_space

if TYPE_CHECKING:
    import networkx as nx

MAX_ORBITS: Final = 2**24
MAX_GRAPH_ORBITS: Final = 2**21  # networkx takes about 1 kB for each


class Hierarchy:
    """The orbits, as tuples of positions, at which a model has parameters.

    Every subset of an orbit must be listed too, down to the constant's orbit ``()``. Iterating
    gives the orbits by order, then by site.

    Parameters
    ----------
    space
        The sequences.
    orbits
        Tuples of positions.
    """

    space: SequenceSpace
    levels: list[IntArray]
    """For each order k, the site indices of its orbits as the sorted rows of an (n, k) array."""

    def __init__(self, space: SequenceSpace, orbits: Iterable[Iterable[Position]]) -> None:
        import networkx as nx

        given = _site_tuples(space, orbits)
        if not given:
            raise InvalidInputError(
                Argument("orbits"), " is empty; give at least the constant's orbit, ()."
            )
        graph = _site_graph(given)
        if edge := next(nx.edge_boundary(graph, set(graph) - given, given), None):
            subset, orbit = edge
            raise NotHierarchicalError(
                Argument("orbits"),
                f" has {_named(space, orbit)} but not its subset {_named(space, subset)}; "
                "add the subset, or use Hierarchy.generated_by to add them all.",
            )
        self.space, self.levels = space, _levels(given)

    @classmethod
    def _closed(cls, space: SequenceSpace, levels: Iterable[IntArray]) -> Hierarchy:
        """Wrap levels that are closed by construction, and so need no graph."""
        hierarchy = cls.__new__(cls)
        hierarchy.space, hierarchy.levels = space, [level for level in levels if len(level)]
        return hierarchy

    @classmethod
    def generated_by(cls, space: SequenceSpace, orbits: Iterable[Iterable[Position]]) -> Hierarchy:
        """Return the smallest hierarchy that holds `orbits`.

        Parameters
        ----------
        space
            The sequences.
        orbits
            Tuples of positions.

        Returns
        -------
        Hierarchy
        """
        return cls._closure(space, _levels(_site_tuples(space, orbits)))

    @classmethod
    def _closure(cls, space: SequenceSpace, given: list[IntArray]) -> Hierarchy:
        """Close orbits that are given by order, as rows of ascending sites that may repeat."""
        _require_orbits(2 ** (len(given) - 1))
        levels = [np.zeros((1, 0), np.int64), *map(_sorted_distinct, given[1:])]
        for k in range(len(levels) - 1, 1, -1):
            _require_orbits(sum(map(len, levels)) + k * len(levels[k]) // 8)
            require_memory(32 * k * levels[k].size, "Closing these orbits", "give smaller ones")
            subsets = [np.delete(levels[k], axis, axis=1) for axis in range(k)]
            levels[k - 1] = _sorted_distinct(np.concatenate([levels[k - 1], *subsets]))
        _require_orbits(sum(map(len, levels)))
        return cls._closed(space, levels)

    @classmethod
    def _checked(cls, space: SequenceSpace, levels: list[IntArray]) -> Hierarchy:
        """Take `levels` from a file. Kernels trust them, so they must be exactly a hierarchy's."""
        hierarchy = cls._closed(space, levels)
        valid = (
            len(levels) == len(hierarchy.levels)
            and levels[0].shape == (1, 0)
            and all(
                level.dtype == np.int64
                and level.shape[1:] == (k,)
                and (not k or (level.min() >= 0 and level.max() < space.length))
                and (level[:, 1:] > level[:, :-1]).all()
                for k, level in enumerate(levels)
            )
        )
        _require_orbits(len(hierarchy))
        # The keys ascend if the orbits are sorted and distinct, and each has its first face.
        if not (
            valid
            and all(key[0] >= 0 and (key[1:] > key[:-1]).all() for key in hierarchy._keys)
            and all(faces.min() >= 0 for faces in hierarchy.faces[1:])
        ):
            raise NotHierarchicalError("The stored orbits are no hierarchy; save the model again.")
        return hierarchy

    @classmethod
    def up_to_order(cls, space: SequenceSpace, order: int) -> Hierarchy:
        """Return the hierarchy of all orbits with at most `order` sites.

        Parameters
        ----------
        space
            The sequences.
        order
            The most sites that an orbit may have.

        Returns
        -------
        Hierarchy
        """
        order, total = min(whole_number(order, "order", 0), require_space(space).length), 0
        for k in range(order + 1):
            total += math.comb(space.length, k)
            _require_orbits(total)
        levels = [np.zeros((1, 0), np.int64)]
        for k in range(order):  # follow each orbit by every later site
            first = levels[k][:, -1] + 1 if k else np.zeros(1, np.int64)
            n = space.length - first
            last = np.arange(n.sum()) - np.repeat(n.cumsum() - n - first, n)
            levels.append(np.column_stack([np.repeat(levels[k], n, axis=0), last]))
        return cls._closed(space, levels)

    @classmethod
    def from_zero_set(cls, space: SequenceSpace, patterns: Iterable[Pattern]) -> Hierarchy:
        """Return the hierarchy whose parameters vanish at exactly `patterns`.

        With a pattern s, the zero set must hold every t ⪰ s. `without` takes a large zero set.

        Parameters
        ----------
        space
            The sequences.
        patterns
            Each is ``{position: character}``.

        Returns
        -------
        Hierarchy
        """
        import networkx as nx

        zero: dict[tuple[int, ...], set[tuple[int, ...]]] = defaultdict(set)
        for pattern in map(space.encode_pattern, patterns):
            zero[tuple(pattern)].add(tuple(pattern.values()))

        def refuse(orbit: tuple[int, ...], above: tuple[int, ...], t: Sequence[int]) -> None:
            raise NotHierarchicalError(
                f"The zero set has {_pattern(space, orbit, min(zero[orbit]))} but not "
                f"{_pattern(space, above, t)}, which is ⪰ it; add every pattern that has a "
                "character at those positions, or use Hierarchy.without."
            )

        for orbit, table in zero.items():
            for t in product(*(range(space.sizes[site]) for site in orbit)):
                if t not in table:
                    refuse(orbit, orbit, t)
        sites = range(space.length)
        graph = _site_graph({tuple(sorted({*orbit, site})) for orbit in zero for site in sites})
        if edge := next(nx.edge_boundary(graph, set(zero)), None):
            refuse(*edge, [0] * len(edge[1]))
        return cls.up_to_order(space, space.length).without(_named(space, u) for u in zero)

    def union(self, *others: Hierarchy) -> Hierarchy:
        """Return the hierarchy with the orbits of this one and of `others`, on the same space.

        Parameters
        ----------
        *others
            Hierarchies.

        Returns
        -------
        Hierarchy
        """
        if not others:
            return self
        each = [own.levels for own in (self, *others)]
        joined = (
            np.concatenate([levels[k] for levels in each if k < len(levels)])
            for k in range(1, max(map(len, each)))
        )
        return self._closed(self.space, [self.levels[0], *map(_sorted_distinct, joined)])

    def without(self, orbits: Iterable[Iterable[Position]]) -> Hierarchy:
        """Return the hierarchy that is left when `orbits` and all above them are set to zero.

        Parameters
        ----------
        orbits
            Tuples of positions.

        Returns
        -------
        Hierarchy
        """
        zero = _site_tuples(self.space, orbits)
        if () in zero:
            raise InvalidInputError("Zeroing the orbit () leaves no parameter; keep the constant.")
        keep = [np.ones(len(level), bool) for level in self.levels]
        for k, rows in enumerate(_levels(zero)[: len(keep)]):
            found = self.find(rows)
            keep[k][found[found >= 0]] = False
        for k in range(1, len(keep)):
            keep[k] &= keep[k - 1][self.faces[k]].all(axis=1)
        return self._closed(self.space, (rows[keep[k]] for k, rows in enumerate(self.levels)))

    def truncate(self, order: int) -> Hierarchy:
        """Return the orbits with at most `order` sites.

        Parameters
        ----------
        order
            The most sites that an orbit may have.

        Returns
        -------
        Hierarchy
        """
        return self._closed(self.space, self.levels[: whole_number(order, "order", 0) + 1])

    def graph(self) -> OrbitGraph:
        """Return the Hasse diagram of ⪰, with an edge from each orbit to those just above it."""
        if len(self) > MAX_GRAPH_ORBITS:
            raise TooLargeError(
                f"The hierarchy has {len(self):,} orbits and a graph may have "
                f"{MAX_GRAPH_ORBITS:,}; truncate it first."
            )
        return orbit_graph(self)

    @property
    def order(self) -> int:
        """The number of sites in the largest orbit."""
        return len(self.levels) - 1

    @cached_property
    def _keys(self) -> list[IntArray]:
        """Each orbit as one sorted integer: its last site, and the row of the orbit before that."""
        keys = [np.zeros(1, np.int64)]
        for level in self.levels[1:]:
            keys.append(self._search(keys, level[:, :-1]) * self.space.length + level[:, -1])
        return keys

    def _search(self, keys: list[IntArray], orbits: IntArray) -> IntArray:
        rows = np.zeros(len(orbits), np.int64)
        for key, sites in zip(keys[1:], orbits.T, strict=False):
            wanted = rows * self.space.length + sites
            if key[-1] == len(key) - 1:  # no gaps, so each key is its own row
                rows = np.where((wanted >= 0) & (wanted < len(key)), wanted, -1)
            else:
                rows = np.searchsorted(key, wanted)
                rows[key.take(rows, mode="clip") != wanted] = -1
        return rows

    def find(self, orbits: IntArray) -> IntArray:
        """Return the row in `levels[k]` of each of (n, k) sorted site indices, or −1."""
        if orbits.shape[1] > self.order:
            return np.full(len(orbits), -1)
        return self._search(self._keys, orbits)

    @cached_property
    def faces(self) -> list[IntArray]:
        """For each order k, (n, k): the row in `levels[k − 1]` of each orbit less each site."""
        faces = [np.empty_like(level) for level in self.levels]
        for k, level in enumerate(self.levels):
            for axis in range(k):
                faces[k][:, axis] = self.find(np.delete(level, axis, axis=1))
        return faces

    def __iter__(self) -> Iterator[Orbit]:
        labels = np.array(self.space.positions, object)
        for level in self.levels:
            yield from map(tuple, labels[level].tolist())

    def __len__(self) -> int:
        return sum(map(len, self.levels))

    def __contains__(self, orbit: Iterable[Position]) -> bool:
        return bool(self.find(np.array([sorted(self.space.sites(orbit))], np.int64))[0] >= 0)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Hierarchy):
            return NotImplemented
        same_shape = (self.space, self.order) == (other.space, other.order)
        return same_shape and all(map(np.array_equal, self.levels, other.levels))

    def __hash__(self) -> int:
        return hash((self.space, len(self)))

    def __repr__(self) -> str:
        return f"<Hierarchy of {len(self):,} orbits up to order {self.order} on {self.space}>"


def _site_graph(orbits: set[tuple[int, ...]]) -> nx.DiGraph[tuple[int, ...]]:
    return cast("nx.DiGraph[tuple[int, ...]]", orbit_graph(orbits))


def _site_tuples(
    space: SequenceSpace, orbits: Iterable[Iterable[Position]]
) -> set[tuple[int, ...]]:
    return {tuple(sorted(space.sites(orbit))) for orbit in orbits}


def _levels(orbits: set[tuple[int, ...]]) -> list[IntArray]:
    by_order: list[list[tuple[int, ...]]] = [
        [] for _ in range(max(map(len, orbits), default=0) + 1)
    ]
    for orbit in sorted(orbits):
        by_order[len(orbit)].append(orbit)
    return [np.array(rows, np.int64).reshape(len(rows), k) for k, rows in enumerate(by_order)]


def _sorted_distinct(rows: IntArray) -> IntArray:
    """As `np.unique(rows, axis=0)`, which is ten times slower."""
    rows = rows[np.lexsort(rows.T[::-1])]
    distinct: IntArray = rows[np.diff(rows, axis=0, prepend=-1).any(axis=1)]
    return distinct


def _require_orbits(n: int) -> None:
    if n > MAX_ORBITS:
        raise TooLargeError(
            f"The model has at least {count(n)} orbits and the limit is {MAX_ORBITS:,}; "
            "use a lower order or fewer sites."
        )


def _named(space: SequenceSpace, sites: Iterable[int]) -> Orbit:
    return tuple(space.positions[site] for site in sites)


def _pattern(space: SequenceSpace, sites: Sequence[int], codes: Sequence[int]) -> Pattern:
    return {space.positions[s]: space.alphabets[s][c] for s, c in zip(sites, codes, strict=True)}
