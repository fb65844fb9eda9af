"""The orders ⊆ and ⪰ on patterns, and their graphs.

A pattern is ``{position: character}``; every other site is a wildcard. Its orbit is the set of its
positions. Every edge points from the more general node to the more specific one.
"""

from gaugekit.sequences.orders import (
    OrbitGraph,
    PatternGraph,
    dominance_graph,
    dominates,
    is_subset,
    orbit_graph,
    subset_graph,
)

__all__ = [
    "OrbitGraph",
    "PatternGraph",
    "dominance_graph",
    "dominates",
    "is_subset",
    "orbit_graph",
    "subset_graph",
]
