"""The orders ⊆ and ⪰ on patterns, and their graphs.

A pattern is ``{position: character}``; every other site is a wildcard. Its orbit is the set of its
positions. Every edge points from the more general node to the more specific one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from gaugekit._types import Pattern, Position

if TYPE_CHECKING:
    import networkx as nx

__all__ = ["dominance_graph", "dominates", "is_subset", "orbit_graph", "subset_graph"]

PatternNode: TypeAlias = frozenset[tuple[Position, str]]
Site = TypeVar("Site", bound=Position)


def is_subset(t: Pattern, s: Pattern) -> bool:
    """Return whether t ⊆ s: t agrees with every character that s fixes."""
    return s.items() <= t.items()


def dominates(t: Pattern, s: Pattern) -> bool:
    """Return whether t ⪰ s: t has a character wherever s has one."""
    return s.keys() <= t.keys()


def subset_graph(patterns: Iterable[Pattern]) -> nx.DiGraph[PatternNode]:
    """Return the Hasse diagram of ⊆ among `patterns`: t ⊆ s iff a path leads from s to t.

    A node is ``frozenset(pattern.items())``.
    """
    import networkx as nx

    return nx.DiGraph(nx.transitive_reduction(_relation(patterns, is_subset)))


def dominance_graph(patterns: Iterable[Pattern]) -> nx.DiGraph[PatternNode]:
    """Return the graph with an edge from s to t wherever t ⪰ s, for distinct `patterns`.

    ⪰ is only a preorder: the strongly connected components are the orbits.
    """
    return _relation(patterns, dominates)


def orbit_graph(orbits: Iterable[tuple[Site, ...]]) -> nx.DiGraph[tuple[Site, ...]]:
    """Return `orbits` and their immediate subsets, with an edge from each subset to its orbit.

    The orbits must all list their positions in the same order.
    """
    import networkx as nx

    graph: nx.DiGraph[tuple[Site, ...]] = nx.DiGraph()
    graph.add_nodes_from(orbits)
    graph.add_edges_from([(u[:i] + u[i + 1 :], u) for u in graph for i in range(len(u))])
    return graph


def _relation(
    patterns: Iterable[Pattern], holds: Callable[[Pattern, Pattern], bool]
) -> nx.DiGraph[PatternNode]:
    import networkx as nx

    nodes: dict[PatternNode, Pattern] = {frozenset(t.items()): t for t in patterns}
    graph: nx.DiGraph[PatternNode] = nx.DiGraph()
    graph.add_nodes_from(nodes)
    graph.add_edges_from(
        (s, t) for s in nodes for t in nodes if s != t and holds(nodes[t], nodes[s])
    )
    return graph
