"""What any distribution gives: by its own shortcut, or else from its marginals.

Nothing else asks a distribution which protocols it meets.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import ascii_letters
from typing import Final, TypeAlias

import numpy as np

from gaugekit._utils.checks import count, real_array, require_memory
from gaugekit._utils.types import BoolArray, FloatArray, IntArray
from gaugekit.core import protocols
from gaugekit.core.embedding import offers
from gaugekit.core.layout import Layout, hierarchical_q
from gaugekit.core.projection import Gauge
from gaugekit.core.protocols import JointDistribution
from gaugekit.errors import InvalidInputError, TooLargeError
from gaugekit.sequences.distribution import TOLERANCE, Distribution, DistributionLike
from gaugekit.sequences.lengths import without_ends
from gaugekit.sequences.space import SequenceSpace

AnyDistribution: TypeAlias = JointDistribution | DistributionLike
Sites: TypeAlias = tuple[int, ...]
MAX_TERMS: Final = 2**34  # in the marginals for each two tables, a call counting as 2**13


def as_distribution(p: AnyDistribution) -> JointDistribution:
    """Return `p`, or the product over sites that its numbers stand for."""
    return p if offers(p, JointDistribution) else Distribution(p)  # type: ignore[arg-type]


def on_space(p: AnyDistribution | None, space: SequenceSpace) -> JointDistribution:
    """Return `p` with any labels aligned to the space. None is the uniform distribution."""
    p = None if p is None else as_distribution(p)
    return space.distribution(p) if p is None or isinstance(p, Distribution) else p


def gauge_distribution(gauge: object, space: SequenceSpace) -> JointDistribution | None:
    """Return the distribution that a gauge's parameters are averages over, if it names one."""
    if not offers(gauge, protocols.HasDistribution):
        return None
    return on_space(gauge.distribution(space), space)


def own_gauge(p: JointDistribution) -> Gauge | None:
    """Return a distribution that is also a gauge: that stands for its hierarchical gauge."""
    return p if offers(p, Gauge) else None


def independent_sites(p: JointDistribution, space: SequenceSpace) -> FloatArray | None:
    """Return the padded table of a product over sites, and None for any other distribution."""
    if not offers(p, protocols.HasIndependentSites):
        return None
    table = real_array(p.site_probabilities(), "site_probabilities()")
    if not isinstance(p, Distribution):  # which is checked when it is made and aligned
        _require_probabilities(p, table, (space.length, int(space.sizes.max())), axis=1)
    return table


def by_length(p: JointDistribution, space: SequenceSpace) -> list[tuple[float, FloatArray]]:
    """Return for each length its probability under a product p, and its padded table."""
    table = independent_sites(p, space)
    assert table is not None
    if not space.ragged:
        return [(1.0, table)]
    shares, letters = without_ends(table, space.lengths)
    return [(float(share), letters[:n]) for share, n in zip(shares, space.lengths, strict=True)]


def support(p: JointDistribution) -> tuple[IntArray, FloatArray] | None:
    """Return the sequences and probabilities of a distribution that lists them."""
    return p.support() if offers(p, protocols.HasSupport) else None


def frequencies(p: JointDistribution, layout: Layout) -> FloatArray:
    """Return E[x], the probability of each pattern."""
    if offers(p, protocols.HasFrequencies):
        return p.frequencies(layout.embedding())
    if (table := independent_sites(p, layout.space)) is not None:
        return layout.product(table)
    tops = _tops(layout)
    return _spread(layout, tops, {top: marginal(p, layout.space, top) for top in tops})


def mean(p: JointDistribution, layout: Layout, theta: FloatArray) -> FloatArray:
    """Return E[f]. For a product it is the constant in p's gauge, which one sweep gives."""
    if (table := independent_sites(p, layout.space)) is not None:
        return np.array(layout.swept(theta, hierarchical_q(table))[0])
    return np.array(np.einsum("m,m...->...", frequencies(p, layout), theta), theta.dtype)


def possible(p: JointDistribution, layout: Layout) -> BoolArray:
    """Return the patterns that have some probability, however far below a float's range."""
    table = independent_sites(p, layout.space)
    return (frequencies(p, layout) if table is None else layout.product(np.sign(table))) > 0


def moments(p: JointDistribution, layout: Layout, theta: FloatArray) -> FloatArray:
    """Return E[x f] for each pattern x and each column of θ, which is (M, k)."""
    if offers(p, protocols.HasMoments):
        return p.moments(layout.embedding(), theta)
    if (table := independent_sites(p, layout.space)) is not None:
        q = hierarchical_q(table)  # in this gauge, patterns do not correlate
        return layout.swept((layout.swept(theta, q).T * layout.product(table)).T, q, transpose=True)
    tops, space = _tops(layout), layout.space
    _require_few_terms(p, space, list(tops))
    # f is a sum of functions of the largest orbits, and every moment is a margin of one of theirs.
    parts = {
        top: sum(_widened(theta[layout.table_at(own)], own, top) for own in below)
        for top, below in tops.items()
    }
    sums = {top: np.zeros((*space.sizes[list(top)], theta.shape[1])) for top in tops}
    for top, total in sums.items():
        for other, part in parts.items():
            both = sorted({*top, *other})
            a, b, c = (
                "".join(ascii_letters[both.index(s)] for s in own) for own in (both, other, top)
            )
            total += np.einsum(f"{a},{b}...->{c}...", marginal(p, space, both), part)
    return _spread(layout, tops, sums)


def covariances(p: JointDistribution, layout: Layout, theta: FloatArray) -> FloatArray:
    """Return cov(x, f), as `moments` does E[x f]."""
    sums = moments(p, layout, theta)
    # The constant's moment is f's mean, which a gauge has as a rule taken out already.
    if (np.abs(sums[0]) > 1e-14 * np.abs(theta).max(axis=0)).any():
        sums -= np.outer(frequencies(p, layout), sums[0])
    return sums


def given(
    p: JointDistribution, space: SequenceSpace, pattern: Mapping[int, int]
) -> JointDistribution:
    """Return the distribution of the sequences that match ``{site: character index}``."""
    if offers(p, protocols.HasConditional):
        return p.given(pattern)
    if (table := independent_sites(p, space)) is not None:
        rows = [row[:size] for row, size in zip(table, space.sizes, strict=True)]
        return Distribution(rows).given(pattern)
    return _Given(p, space, pattern)


@dataclass(frozen=True)
class _Given:
    p: JointDistribution
    space: SequenceSpace
    pattern: Mapping[int, int]

    def marginal(self, sites: Sequence[int]) -> FloatArray:
        both = sorted({*sites, *self.pattern})
        whole, table = marginal(self.p, self.space, both), np.zeros(self.space.sizes[list(sites)])
        here, there = (
            tuple(self.pattern.get(site, slice(None)) for site in own) for own in (sites, both)
        )
        table[here] = whole[there]
        if not table.any():
            raise InvalidInputError(
                f"{self.p!r} gives the pattern probability 0; give another pattern, or a p with "
                "independent sites."
            )
        return table / float(table.sum())


def marginal(p: JointDistribution, space: SequenceSpace, sites: Sequence[int]) -> FloatArray:
    """Return the checked joint probabilities of some sites."""
    if not sites:
        return np.ones(())
    shape = tuple(space.sizes[list(sites)].tolist())
    require_memory(16 * math.prod(shape), f"A marginal of {len(sites)} sites", "name fewer")
    table = real_array(p.marginal(tuple(sites)), "marginal()")
    _require_probabilities(p, table, shape, axis=None)
    return table


def _require_probabilities(
    p: object, table: FloatArray, shape: tuple[int, ...], axis: int | None
) -> None:
    if table.shape != shape:
        raise InvalidInputError(
            f"{p!r} gave probabilities of shape {table.shape} where the space needs {shape}; give "
            "a distribution on the model's space."
        )
    if not (table.min() >= 0 and np.abs(table.sum(axis=axis) - 1).max() <= TOLERANCE):
        raise InvalidInputError(
            f"{p!r} gave a table whose sum is {table.sum():.6g} and whose least entry is "
            f"{table.min():.6g}; give probabilities of 0 or more that sum to 1."
        )


def _tops(layout: Layout) -> dict[Sites, list[Sites]]:
    """Return the orbits that lie in no other, and share out all orbits among those."""
    owners: dict[Sites, Sites] = {}
    tops: dict[Sites, list[Sites]] = {}
    for level in reversed(layout.hierarchy.levels):
        for orbit in map(tuple, level.tolist()):
            tops.setdefault(top := owners.get(orbit, orbit), []).append(orbit)
            owners.update({orbit[:i] + orbit[i + 1 :]: top for i in range(len(orbit))})
    return tops


def _widened(table: FloatArray, own: Sites, top: Sites) -> FloatArray:
    return np.expand_dims(table, _other_axes(own, top))


def _other_axes(own: Sites, top: Sites) -> tuple[int, ...]:
    return tuple(axis for axis, site in enumerate(top) if site not in own)


def _spread(
    layout: Layout, tops: dict[Sites, list[Sites]], tables: Mapping[Sites, FloatArray]
) -> FloatArray:
    """Return the margins of the largest orbits' tables, in the order of θ."""
    top, table = next(iter(tables.items()))
    values = np.empty((layout.size, *table.shape[len(top) :]))
    for top, below in tops.items():
        for own in below:
            values[layout.table_at(own)] = tables[top].sum(axis=_other_axes(own, top))
    return values


def _require_few_terms(p: JointDistribution, space: SequenceSpace, tops: list[Sites]) -> None:
    cells = [math.prod(space.sizes[list(top)].tolist()) for top in tops]
    terms = min(sum(cells) ** 2, len(tops) ** 2 * space.n_sequences) + len(tops) ** 2 * 2**13
    if terms > MAX_TERMS:
        raise TooLargeError(
            f"Second moments from the marginals of {p!r} take {count(terms)} terms, and the limit "
            f"is {count(MAX_TERMS)}; give it a method moments, or use a Library of its samples."
        )
