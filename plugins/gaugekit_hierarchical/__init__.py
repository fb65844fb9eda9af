"""Hierarchical models, and the gauges in which their parameters are average effects."""

from gaugekit_hierarchical.embeddings import (
    additive,
    from_hierarchy,
    k_adjacent,
    k_order,
    neighbor,
    pairwise,
)
from gaugekit_hierarchical.gauges import Empirical, Hierarchical, WildType, ZeroSum

__all__ = [
    "Empirical",
    "Hierarchical",
    "WildType",
    "ZeroSum",
    "additive",
    "from_hierarchy",
    "k_adjacent",
    "k_order",
    "neighbor",
    "pairwise",
]
