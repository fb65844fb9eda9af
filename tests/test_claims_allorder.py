"""Claims 8-19: the all-order model and the (λ, p) gauges."""

from functools import reduce

import numpy as np
import pytest

import brute
import gaugekit as gk
from brute import SPACE, close
from gaugekit_allorder import Equitable, Euclidean, Parametric, Trivial, all_order

EMBEDDING = all_order(SPACE)
X = brute.design(EMBEDDING)
SITE = all_order(gk.SequenceSpace("CAB", 1))


def site_matrix(lam, p):
    """Eq. 79."""
    eta = lam / (1 + lam)
    top = np.r_[eta, eta * p]
    return np.vstack([top, np.c_[np.full(len(p), 1 - eta), np.eye(len(p)) - eta * p]])


def test_claim_8_one_site_has_one_freedom():
    freedoms = gk.freedom_space(SITE)
    close(freedoms.basis.toarray().T, [[-1, 1, 1, 1]])
    assert freedoms.rank == 3


def test_claim_9_the_embedding_is_a_kronecker_product():
    expected = reduce(np.kron, [np.c_[np.ones(a), np.eye(a)] for a in SPACE.sizes])
    close(EMBEDDING.design(SPACE.enumerate()).toarray(), expected)
    assert gk.freedom_space(EMBEDDING).rank == np.linalg.matrix_rank(expected) == 24


def test_claim_10_freedoms_have_a_freedom_at_some_site():
    sites = [[np.eye(a + 1) for a in SPACE.sizes] for _ in SPACE.sizes]
    for site, a in enumerate(SPACE.sizes):
        sites[site][site] = np.r_[-1, np.ones(a)][:, None]
    spanning = np.hstack([reduce(np.kron, factors) for factors in sites])
    E = gk.freedom_space(EMBEDDING).basis.toarray()
    rank = np.linalg.matrix_rank
    assert rank(spanning) == rank(E) == rank(np.hstack([E, spanning])) == 120 - 24


@pytest.mark.parametrize("name", brute.COMPLETE)
def test_claim_11_any_gauges_of_the_sites_multiply(name, rng):
    embedding, q = brute.EMBEDDINGS[name], [rng.normal(size=a + 1) for a in SPACE.sizes]
    g = [np.r_[-1, np.ones(a)] for a in SPACE.sizes]
    sites = [np.eye(len(v)) - np.outer(v, u) / (u @ v) for u, v in zip(q, g, strict=True)]
    metrics = [P.T @ P + (np.eye(len(P)) - P).T @ (np.eye(len(P)) - P) for P in sites]
    places = [brute.patterns(EMBEDDING).index(t) for t in brute.patterns(embedding)]
    P, metric = (reduce(np.kron, factors)[np.ix_(places, places)] for factors in (sites, metrics))
    projection = gk.ProductGauge(q).projection(embedding)
    close(gk.to_matrix(projection.P), P)
    close(gk.to_matrix(projection.P.T), P.T)
    assert gk.orthogonalizes(metric, projection)
    assert gk.orthogonalizes(projection.metric(), projection)


def test_claim_12_one_site_of_the_parametric_gauge(rng):
    p = rng.dirichlet(np.ones(3))
    close(gk.to_matrix(Parametric(2.5, [p]).projection(SITE).P), site_matrix(2.5, p))


def test_claim_13_the_parametric_gauge_complements_the_freedoms(rng):
    P = gk.to_matrix(Parametric(0.3, brute.random_p(SPACE, rng)).projection(EMBEDDING).P)
    assert np.linalg.matrix_rank(P) == 24
    assert np.linalg.matrix_rank(np.hstack([P, brute.freedoms(X)])) == 120


def test_claim_14_the_parametric_projection_with_a_lambda_per_site(rng):
    p, lam = brute.random_p(SPACE, rng), rng.exponential(2, 4)
    expected = reduce(np.kron, map(site_matrix, lam, p))
    close(gk.to_matrix(Parametric(lam, p).projection(EMBEDDING).P), expected)
    by_label = dict(reversed(list(zip(SPACE.positions, lam, strict=True))))
    close(gk.to_matrix(Parametric(by_label, p).projection(EMBEDDING).P), expected)


def test_claim_15_one_site_has_a_diagonal_metric(rng):
    p = rng.dirichlet(np.ones(3))
    projection = Parametric(4, [p]).projection(SITE)
    close(gk.to_matrix(projection.metric()), np.diag(np.r_[1, 4 * p]))
    assert gk.orthogonalizes(projection.metric(), projection)


def test_claim_16_the_metric_is_p_times_lambda_to_the_order(embedding, rng):
    p = brute.random_p(SPACE, rng)
    diagonal = brute.pattern_weights(embedding, p) * 1.7 ** brute.orders(embedding)
    projection = Parametric(1.7, p).projection(embedding)
    close(gk.to_matrix(projection.metric()), np.diag(diagonal))
    close(
        gk.to_matrix(projection.P), gk.to_matrix(gk.MetricGauge(diagonal).projection(embedding).P)
    )


@pytest.mark.parametrize("name", brute.COMPLETE)
def test_claim_17_the_trivial_gauge_holds_f_whatever_p(name, rng):
    embedding = brute.EMBEDDINGS[name]
    model, whole = brute.random_model(embedding, rng), brute.orders(embedding) == 4
    for gauge in (Trivial(), Parametric(0, brute.random_p(SPACE, rng))):
        theta = model.fix(gauge).theta
        close(theta[whole], brute.design(embedding) @ model.theta)
        assert not theta[~whole].any()


def test_claim_18_the_euclidean_gauge_is_the_pseudoinverse(embedding, rng):
    model, dense = brute.random_model(embedding, rng), brute.design(embedding)
    close(model.fix(Euclidean()).theta, np.linalg.pinv(dense, 1e-10) @ dense @ model.theta)
    close(gk.to_matrix(Euclidean().projection(embedding).metric()), np.eye(embedding.n_features))


def test_claim_19_the_equitable_norm_sums_each_terms_mean_square(rng):
    p = brute.random_p(SPACE, rng)
    theta = brute.random_model(EMBEDDING, rng).fix(Equitable(p)).theta
    mean_squares = brute.probabilities(p) @ (X * theta) ** 2
    close(theta @ (Equitable(p).projection(EMBEDDING).metric() @ theta), mean_squares.sum())
    close(brute.freedoms(X).T @ (brute.probabilities(p) @ X * theta), 0)
