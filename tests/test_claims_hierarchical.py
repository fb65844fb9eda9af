"""Claims 20-24 and Eq. 5: hierarchical models and gauges."""

from math import comb

import numpy as np
import pytest

import brute
import gaugekit as gk
from brute import SPACE, close
from gaugekit_allorder import Equitable, all_order
from gaugekit_hierarchical import Hierarchical, pairwise


@pytest.fixture(params=[False, True], ids=["positive", "zeros"])
def p(request, rng):
    return brute.random_p(SPACE, rng, zeros=request.param)


def test_claim_20_the_gauge_keeps_the_zero_set(embedding, p, rng):
    model, full = brute.random_model(embedding, rng), all_order(SPACE)
    places = [brute.patterns(full).index(t) for t in brute.patterns(embedding)]
    theta, expected = np.zeros((2, full.n_features))
    theta[places], expected[places] = model.theta, model.fix(Hierarchical(p)).theta
    close(gk.Model(full, theta).fix(Hierarchical(p)).theta, expected)


def test_claim_21_tables_average_to_zero_along_each_axis(embedding, p, rng):
    model = brute.random_model(embedding, rng)
    fixed = model.fix(Hierarchical(p))
    close(brute.design(embedding) @ fixed.theta, brute.design(embedding) @ model.theta)
    for orbit in embedding.hierarchy:
        for axis, position in enumerate(orbit):
            close(np.moveaxis(fixed.table(*orbit), axis, -1) @ p[SPACE.site(position)], 0)


def test_claim_22_a_conditional_mean_sums_the_patterns_that_contain_it(embedding, p, rng):
    model = brute.random_model(embedding, rng).fix(Hierarchical(p))
    f = brute.design(embedding) @ model.theta
    own = [brute.labelled(SPACE, t) for t in brute.patterns(embedding)]
    for t in brute.patterns(all_order(SPACE)):
        clamped = [row if c < 0 else np.eye(len(row))[c] for row, c in zip(p, t, strict=True)]
        above = [gk.orders.is_subset(brute.labelled(SPACE, t), s) for s in own]
        close(model.theta[above].sum(), brute.probabilities(clamped) @ f)


def test_claim_23_orbits_are_uncorrelated_and_explain_their_squares(embedding, p, rng):
    model = brute.random_model(embedding, rng)
    terms = brute.design(embedding) * model.fix(Hierarchical(p)).theta
    orbits = [tuple(brute.labelled(SPACE, t)) for t in brute.patterns(embedding)]
    parts = np.array([terms[:, [u == v for v in orbits]].sum(axis=1) for u in embedding.hierarchy])
    covariance = np.atleast_2d(np.cov(parts, aweights=brute.probabilities(p), ddof=0))
    shares = gk.variance_components(model, p)
    close(covariance, np.diag([shares.by_orbit[u] for u in embedding.hierarchy]))
    for position, share in shares.by_site.items():
        close(share, sum(v for u, v in shares.by_orbit.items() if position in u))


def test_claim_24_the_variance_splits_by_order(embedding, p, rng):
    model = brute.random_model(embedding, rng).fix(Hierarchical(p))
    terms, weights = brute.design(embedding) * model.theta, brute.probabilities(p)
    orders, shares = brute.orders(embedding), gk.variance_components(model)
    parts = [terms[:, orders == k].sum(axis=1) for k in range(orders.max() + 1)]
    close(shares.by_order, [np.cov(part, aweights=weights, ddof=0) for part in parts])
    close(shares.total, np.cov(terms.sum(axis=1), aweights=weights, ddof=0))


def test_variance_defaults_to_uniform_outside_a_hierarchical_gauge(embedding, p, rng):
    model = brute.random_model(embedding, rng, 3)
    shares = gk.variance_components(model.fix(Equitable(p)))
    close(shares.total, (brute.design(embedding) @ model.theta).var(axis=0))
    close(shares.p[3], np.full(4, 0.25))


@pytest.mark.parametrize(("a", "length"), [(2, 2), (3, 4), (4, 3), (20, 4), (20, 55)])
def test_equation_5_counts_the_pairwise_freedoms(a, length):
    embedding = pairwise(gk.SequenceSpace(gk.PROTEIN[:a], length))
    gamma = length + comb(length, 2) * (2 * a - 1)
    assert gk.freedom_space(embedding).dimension == gamma
    assert gk.freedom_space(embedding).basis.shape == (embedding.n_features, gamma)
    if a < 20:
        assert brute.freedoms(brute.design(embedding)).shape[1] == gamma
