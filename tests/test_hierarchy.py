"""The orders ⊆ and ⪰, and hierarchies."""

from itertools import combinations, product

import networkx as nx
import pytest

import brute
import gaugekit as gk
from brute import SPACE
from gaugekit import orders

FULL = brute.EMBEDDINGS["all-order"]
PATTERNS = [brute.labelled(SPACE, t) for t in brute.patterns(FULL)]


def test_subset_is_inclusion_of_the_matching_sequences():
    X = brute.design(FULL)
    free = [i for i, t in enumerate(PATTERNS) if 7 not in t]  # its one character matches all
    for i, j in product(free, free):
        assert orders.is_subset(PATTERNS[i], PATTERNS[j]) == (X[:, i] <= X[:, j]).all()


def test_the_graphs_hold_the_orders():
    patterns = PATTERNS[::3]
    subsets, dominance = orders.subset_graph(patterns), orders.dominance_graph(patterns)
    for t, s in product(patterns, patterns):
        ends = frozenset(s.items()), frozenset(t.items())
        assert nx.has_path(subsets, *ends) == orders.is_subset(t, s)
        assert nx.has_path(dominance, *ends) == orders.dominates(t, s) == (set(s) <= set(t))
    assert nx.number_strongly_connected_components(dominance) == len(set(map(tuple, patterns)))


@pytest.mark.parametrize("trial", range(8))
def test_every_way_to_a_hierarchy_agrees(trial, rng):
    everything = [u for k in range(5) for u in combinations(SPACE.positions, k)]
    tops = [everything[i] for i in rng.integers(15, size=3)]
    closed = [u for u in everything if any(set(u) <= set(top) for top in tops)]
    hierarchy = gk.Hierarchy.generated_by(SPACE, [top[::-1] for top in tops])
    assert list(hierarchy) == closed
    assert [u for u in everything if u in hierarchy] == closed
    assert hierarchy == gk.Hierarchy(SPACE, closed[::-1])
    zeros = [t for t in PATTERNS if tuple(t) not in closed]
    assert hierarchy == gk.Hierarchy.from_zero_set(SPACE, zeros)
    assert hierarchy == FULL.hierarchy.without(set(everything) - set(closed))
    edges = {(u, v) for u, v in product(closed, closed) if set(u) < set(v) and len(v) == len(u) + 1}
    assert set(hierarchy.graph().edges) == edges


def test_without_removes_what_lies_above():
    assert list(FULL.hierarchy.without([("x",), (7, 54)])) == [
        (), (39,), (7,), (54,), (39, 7), (39, 54)
    ]  # fmt: skip


def test_an_open_family_is_refused_with_the_pair_at_fault():
    with pytest.raises(gk.NotHierarchicalError, match=r"\(39, 54\) but not its subset \(54,\)"):
        gk.Hierarchy(SPACE, [(), (39,), (39, 54)])


def test_an_open_zero_set_is_refused_with_the_pair_at_fault():
    space = gk.SequenceSpace("AC", 2)
    with pytest.raises(
        gk.NotHierarchicalError, match=r"\{0: 'A', 1: 'A'\} but not \{0: 'A', 1: 'C'"
    ):
        gk.Hierarchy.from_zero_set(space, [{0: "A", 1: "A"}])
    with pytest.raises(gk.NotHierarchicalError, match=r"\{0: 'A'\} but not \{0: 'A', 1: 'A'\}"):
        gk.Hierarchy.from_zero_set(space, [{0: "A"}, {0: "C"}])
