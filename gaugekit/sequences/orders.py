"""The orders ⊆ and ⪰ on patterns, and their graphs. `gaugekit.orders` publishes them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeAlias

from gaugekit._utils.deferred import later
from gaugekit._utils.types import Orbit, Pattern, Position

PatternNode: TypeAlias = frozenset[tuple[Position, str]]
if TYPE_CHECKING:
    import networkx as nx

    PatternGraph: TypeAlias = nx.DiGraph[PatternNode]
    OrbitGraph: TypeAlias = nx.DiGraph[Orbit]
else:
    PatternGraph = OrbitGraph = later("nx.DiGraph")


def is_subset(t: Pattern, s: Pattern) -> bool:
    """Return whether t ⊆ s: t agrees with every character that s fixes.

    Parameters
    ----------
    t, s
        Patterns.

    Returns
    -------
    bool
    """
    return s.items() <= t.items()


def dominates(t: Pattern, s: Pattern) -> bool:
    """Return whether t ⪰ s: t has a character wherever s has one.

    Parameters
    ----------
    t, s
        Patterns.

    Returns
    -------
    bool
    """
    return s.keys() <= t.keys()


def subset_graph(patterns: Iterable[Pattern]) -> PatternGraph:
    """Return the Hasse diagram of ⊆ among `patterns`: t ⊆ s iff a path leads from s to t.

    A node is ``frozenset(pattern.items())``.

    Parameters
    ----------
    patterns
        Each is ``{position: character}``.

    Returns
    -------
    DiGraph
    """
    import networkx as nx

    return nx.DiGraph(nx.transitive_reduction(_relation(patterns, is_subset)))


def dominance_graph(patterns: Iterable[Pattern]) -> PatternGraph:
    """Return the graph with an edge from s to t wherever t ⪰ s, for distinct `patterns`.

    ⪰ is only a preorder: the strongly connected components are the orbits.

    Parameters
    ----------
    patterns
        Each is ``{position: character}``.

    Returns
    -------
    DiGraph
    """
    return _relation(patterns, dominates)


def orbit_graph(orbits: Iterable[Orbit]) -> OrbitGraph:
    """Return `orbits` and their immediate subsets, with an edge from each subset to its orbit.

    The orbits must all list their positions in the same order.

    Parameters
    ----------
    orbits
        Tuples of positions.

    Returns
    -------
    DiGraph
    """
    import networkx as nx

    graph: OrbitGraph = nx.DiGraph()
    graph.add_nodes_from(orbits)
    graph.add_edges_from([(u[:i] + u[i + 1 :], u) for u in graph for i in range(len(u))])
    return graph


def _relation(
    patterns: Iterable[Pattern], holds: Callable[[Pattern, Pattern], bool]
) -> PatternGraph:
    import networkx as nx

    nodes: dict[PatternNode, Pattern] = {frozenset(t.items()): t for t in patterns}
    graph: PatternGraph = nx.DiGraph()
    graph.add_nodes_from(nodes)
    graph.add_edges_from(
        (s, t) for s in nodes for t in nodes if s != t and holds(nodes[t], nodes[s])
    )
    return graph
