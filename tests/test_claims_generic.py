"""Claims 1-7 and 25 of Posfai et al., which hold for any embedding and any gauge."""

import numpy as np
import pytest
import scipy.linalg

import brute
import gaugekit as gk
from brute import close


@pytest.fixture(params=["few freedoms", "many freedoms", "integers", "no freedoms"])
def X(request, rng):
    rank = {"few freedoms": 9, "many freedoms": 3, "integers": 7, "no freedoms": 12}[request.param]
    if request.param == "integers":
        return 1.0 * rng.integers(-2, 3, (20, rank)) @ rng.integers(-2, 3, (rank, 12))
    return rng.normal(size=(20, rank)) @ rng.normal(size=(rank, 12))


@pytest.fixture(params=["basis", "constraints", "metric"])
def case(request, X, rng):
    """A random gauge's projection, and a dense basis of that gauge."""
    E = brute.freedoms(X)
    m, gamma = E.shape
    if request.param == "basis":
        F = rng.normal(size=(m, m - gamma))
        gauge = gk.BasisGauge(F)
    elif request.param == "constraints":
        C = rng.normal(size=(gamma, m))
        gauge, F = gk.ConstraintGauge(C), scipy.linalg.null_space(C)
    else:
        metric = brute.random_metric(m, rng)
        gauge, F = gk.MetricGauge(metric), scipy.linalg.null_space(E.T @ metric)
    return gauge.projection(gk.MatrixEmbedding(X)), F


def test_claim_1_freedoms_are_the_orthogonal_complement_of_the_rows(X):
    freedoms = gk.freedom_space(gk.MatrixEmbedding(X))
    E = freedoms.basis.toarray()
    close(X @ E, 0)
    assert np.linalg.matrix_rank(np.hstack([X.T, E])) == 12
    assert freedoms.rank == np.linalg.matrix_rank(X) == 12 - freedoms.dimension == 12 - E.shape[1]


def test_claim_2_p_projects_onto_the_gauge_along_the_freedoms(X, case):
    projection, F = case
    P = brute.projector(F, brute.freedoms(X))
    close(gk.to_matrix(projection.P), P)
    close(gk.to_matrix(projection.P.T), P.T)
    close(gk.to_matrix(projection.Q), np.eye(12) - P)
    close(gk.to_matrix(projection.Q.T), np.eye(12) - P.T)
    assert projection.contains(F)
    assert projection.contains(np.eye(12)) == (F.shape[1] == 12)


def test_claim_3_every_gauge_has_an_orthogonalizing_metric(X, case):
    projection, F = case
    metric = gk.to_matrix(projection.metric())
    close(metric, metric.T)
    assert np.linalg.eigvalsh(metric).min() > 0
    close(F.T @ metric @ brute.freedoms(X), 0, 1e-8)


def test_claim_4_the_gauge_has_the_least_norm_in_each_orbit(X, case, rng):
    metric, E, theta = gk.to_matrix(case[0].metric()), brute.freedoms(X), rng.normal(size=12)
    least = theta - E @ np.linalg.solve(E.T @ metric @ E, E.T @ metric @ theta)
    close(case[0].fix(theta), least, 1e-8)


def test_claim_5_p_follows_from_the_metric(X, case):
    values, vectors = np.linalg.eigh(gk.to_matrix(case[0].metric()))
    root = vectors / np.sqrt(values) @ vectors.T
    close(gk.to_matrix(case[0].P), root @ np.linalg.pinv(X @ root, 1e-11) @ X, 1e-7)


def test_claim_6_regularizing_by_the_metric_lands_in_the_gauge(X, case, rng):
    measured, y = X[:5], rng.normal(size=5)
    theta = np.linalg.solve(measured.T @ measured + gk.to_matrix(case[0].metric()), measured.T @ y)
    close(case[0].fix(theta), theta, 1e-8)


@pytest.mark.parametrize("kind", ["scalar", "vector", "matrix"])
def test_claim_7_any_penalty_on_predictions_goes_with_any_gauge(X, case, rng, kind):
    delta = {"scalar": 0.7, "vector": rng.random(20) + 0.1, "matrix": brute.random_metric(20, rng)}
    dense = delta[kind] if kind == "matrix" else delta[kind] * np.eye(20)
    metric, Q = gk.to_matrix(case[0].metric(delta[kind])), gk.to_matrix(case[0].Q)
    close(metric, X.T @ dense @ X + Q.T @ Q)
    assert gk.orthogonalizes(metric, case[0])
    onto_predictions = X @ np.linalg.pinv(X, 1e-11)
    induced = gk.induced_penalty(case[0].embedding, metric)
    close(induced, onto_predictions @ dense @ onto_predictions, 1e-7)


def test_claim_25_a_metric_orthogonalizes_iff_it_splits(case, rng):
    projection, F = case
    P, Q = gk.to_matrix(projection.P), gk.to_matrix(projection.Q)
    other = brute.random_metric(12, rng)
    assert gk.orthogonalizes(P.T @ other @ P + Q.T @ other @ Q, projection)
    assert gk.orthogonalizes(other, projection) == (F.shape[1] == 12)
    own = gk.to_matrix(projection.metric())
    close(P.T @ own @ P + Q.T @ own @ Q, own, 1e-8)
