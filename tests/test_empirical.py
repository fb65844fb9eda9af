"""The gauge for a real library."""

from functools import reduce

import numpy as np
import pytest

import brute
import gaugekit as gk
from brute import SPACE, close
from gaugekit_allorder import all_order, from_landscape
from gaugekit_hierarchical import Empirical, Hierarchical, WildType, ZeroSum, additive, pairwise

CODES = SPACE.enumerate()


def by_definition(embedding, joint):
    """Σ_c p(b, c) θ(b, c) = 0 along every axis."""
    X, ones = brute.design(embedding), [np.r_[0, np.ones(a)] for a in SPACE.sizes]
    C = brute.constraints(embedding, ones)[1:] * (joint @ X)
    return brute.projector(
        brute.freedoms(np.r_[C / C.sum(axis=1)[:, None], 0 * X]), brute.freedoms(X)
    )


def test_the_exact_value():
    space = gk.SequenceSpace("01", 2)
    gauge = Empirical(["00", "01", "10", "11"], [4, 1, 1, 4])
    model = from_landscape(space, space.enumerate(), [1, 2, 3, 8]).fix(gauge)
    close(model.theta, [41 / 10, -3 / 2, 3 / 2, -2, 2 / 5, -8 / 5, 2, -8 / 5, 2 / 5], 1e-14)


@pytest.mark.parametrize(("n", "smoothing"), [(24, None), (24, 0), (24, 0.2), (4, 0.05)])
def test_it_meets_its_definition(embedding, n, smoothing, rng):
    joint = np.zeros(24)
    joint[rng.permutation(24)[:n]] = rng.dirichlet(np.ones(n))
    gauge, e = Empirical(CODES, joint, smoothing), smoothing or 0
    mutated = reduce(np.kron, [(1 - e) * np.eye(a) + e / a for a in SPACE.sizes]) @ joint
    P = by_definition(embedding, mutated)
    close(gk.to_matrix(gauge.projection(embedding).P), P, 1e-8)
    close(gk.to_matrix(gauge.projection(embedding).P.T), P.T, 1e-8)


def test_a_library_that_decides_the_gauge_is_not_smoothed(rng):
    joint = np.r_[0, rng.dirichlet(np.ones(23))] * (CODES[:, [1, 3]] != [1, 2]).any(axis=1)
    P = gk.to_matrix(Empirical(CODES, joint).projection(pairwise(SPACE)).P)
    close(P, by_definition(pairwise(SPACE), joint), 1e-11)


def test_its_limits_are_the_product_gauges(embedding, rng):
    model, p = brute.random_model(embedding, rng), brute.random_p(SPACE, rng)
    close(
        model.fix(Empirical(CODES, brute.probabilities(p))).theta, model.fix(Hierarchical(p)).theta
    )
    close(model.fix(Empirical(["A-ZC"])).theta, model.fix(WildType("A-ZC")).theta, 1e-4)
    close(model.fix(Empirical(["A-ZC"], smoothing=1e-12)).theta, model.fix(WildType("A-ZC")).theta)


@pytest.mark.parametrize("n", [1, 3, 8, 100])
def test_it_keeps_the_contract_on_sparse_libraries(embedding, n, rng):
    gk.testing.check_gauge(Empirical(SPACE.sample(n, rng=rng)), embedding)


def test_analyses_use_the_library(embedding, rng):
    codes, w = SPACE.sample(200, rng=rng), rng.dirichlet(np.ones(200))
    model = brute.random_model(embedding, rng, 2).fix(Empirical(codes, w))
    f, shares = model.predict(codes), gk.variance_components(model)
    centred = f - w @ f
    close(model.coefficient({}), w @ f, 1e-5)
    close(shares.total, w @ centred**2)
    for orbit, share in shares.by_orbit.items():
        close(share, w @ (gk.orbit_component(model, orbit).predict(codes) * centred))
    close(gk.variance_components(model.fix(ZeroSum()), shares.p).by_order, shares.by_order)
    close(gk.conditional_mean(model, {"x": "-"}), np.average(f, 0, w * (codes[:, 1] == 1)))
    X = brute.design(additive(SPACE), codes)
    best = X @ np.linalg.lstsq(X * np.sqrt(w)[:, None], f * np.sqrt(w)[:, None])[0]
    close(gk.additive_approximation(model).model.predict(codes), best)


def test_without_smoothing_the_sites_at_fault_are_named():
    space = gk.SequenceSpace("AC", positions=[5, 6, 7])
    with pytest.raises(gk.NotAGaugeError, match=r"positions \[\(5, 7\)\]"):
        Empirical(["AAA", "ACA", "CAC", "CCC"], smoothing=0).projection(pairwise(space))


def test_bad_input_is_refused():
    with pytest.raises(gk.InvalidInputError, match="smoothing is 2"):
        Empirical(CODES, smoothing=2).projection(pairwise(SPACE))
    with pytest.raises(gk.TooLargeError, match="limit is 5,000"):
        Empirical(["AAAA"]).projection(all_order(gk.SequenceSpace(gk.PROTEIN, 4)))
