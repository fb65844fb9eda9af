"""What every distribution must do. Each optional shortcut is held against its marginals."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gaugekit._utils.types import FloatArray
from gaugekit.core import averages
from gaugekit.core.abilities import layout_of
from gaugekit.core.embedding import Embedding
from gaugekit.core.protocols import JointDistribution
from gaugekit.gauges.averaging import AveragingGauge
from gaugekit.testing.gauges import check_gauge
from gaugekit.testing.report import require_equal, run_all


@dataclass(frozen=True)
class _Marginals:
    """A distribution with its shortcuts taken away."""

    p: JointDistribution

    def marginal(self, sites: Sequence[int]) -> FloatArray:
        return self.p.marginal(sites)


def marginals_agree(p: JointDistribution, embedding: Embedding) -> None:
    """Summing a marginal over one of its sites gives the marginal of the others."""
    space, rng = embedding.space, np.random.default_rng(0)
    for size in [min(size, space.length) for size in (2, 3, 4) for _ in range(4)]:
        sites = sorted(rng.choice(space.length, size, replace=False).tolist())
        table = averages.marginal(p, space, sites)
        for axis in range(size):
            expected = averages.marginal(p, space, sites[:axis] + sites[axis + 1 :])
            require_equal(f"A margin of the sites {sites}", table.sum(axis), expected, 1, 1e-6)


def shortcuts_agree(p: JointDistribution, embedding: Embedding) -> None:
    """`site_probabilities`, `frequencies`, `moments` and `given` give what the marginals do."""
    layout, both = layout_of(embedding, "check_distribution"), (p, _Marginals(p))
    space, theta = layout.space, np.random.default_rng(0).standard_normal((layout.size, 2))
    quick, slow = (averages.frequencies(own, layout) for own in both)
    require_equal("frequencies = E[x]", quick, slow)
    quick, slow = (averages.moments(own, layout, theta) for own in both)
    require_equal("moments = E[x f]", quick, slow)
    commonest = {0: int(averages.marginal(p, space, [0]).argmax())}
    quick, slow = (averages.frequencies(averages.given(o, space, commonest), layout) for o in both)
    require_equal("given conditioning on a pattern", quick, slow)


def check_distribution(p: JointDistribution, embedding: Embedding) -> None:
    """Raise `ContractError`, naming each property that `p` or its hierarchical gauge breaks.

    Parameters
    ----------
    p
        The distribution.
    embedding
        A small one with a parameter per pattern, such as a pairwise one.
    """
    run_all([marginals_agree, shortcuts_agree], averages.on_space(p, embedding.space), embedding)
    check_gauge(AveragingGauge(p), embedding)
