"""The site sweep against the generic layer and a dense brute force, and at sizes that it tiles."""

import numpy as np
import pytest

import brute
import gaugekit as gk
from brute import SPACE, close
from gaugekit_allorder import Equitable, Euclidean, Parametric, Trivial, all_order
from gaugekit_hierarchical import (
    Hierarchical,
    WildType,
    ZeroSum,
    additive,
    k_adjacent,
    k_order,
    pairwise,
)

LAMBDAS = [np.inf, 1, 0.02, 300, [0.5, np.inf, 2, 7]]


@pytest.mark.parametrize("zeros", [False, True])
@pytest.mark.parametrize("lam", LAMBDAS, ids=str)
def test_the_sweep_equals_brute_force_and_the_generic_layer(embedding, lam, zeros, rng):
    p = brute.random_p(SPACE, rng, zeros)
    P = brute.product_projector(embedding, brute.parametric_q(lam, p))
    projection = Parametric(lam, p).projection(embedding)
    close(gk.to_matrix(projection.P), P, 1e-8)
    close(gk.to_matrix(projection.P.T), P.T, 1e-8)
    F = brute.freedoms(brute.constraints(embedding, brute.parametric_q(lam, p)))
    generic = gk.BasisGauge(F).projection(gk.MatrixEmbedding(brute.design(embedding)))
    close(gk.to_matrix(generic.P), P, 1e-8)
    assert np.linalg.eigvalsh(gk.to_matrix(projection.metric())).min() > 0
    assert gk.orthogonalizes(projection.metric(), generic)


@pytest.mark.parametrize("name", brute.COMPLETE)
@pytest.mark.parametrize("lam", [0, [0, np.inf, 1, 0], 1e-200, 1e200], ids=str)
def test_extreme_lambdas_on_complete_models(name, lam, rng):
    embedding, p = brute.EMBEDDINGS[name], brute.random_p(SPACE, rng)
    projection = Parametric(lam, p).projection(embedding)
    P = brute.product_projector(embedding, brute.parametric_q(lam, p))
    close(gk.to_matrix(projection.P), P)
    assert np.linalg.eigvalsh(gk.to_matrix(projection.metric())).min() > 0
    assert gk.orthogonalizes(projection.metric(), projection)


def test_a_truncated_model_takes_signed_weights_with_none_on_the_wildcard(embedding, rng):
    q = [np.r_[0, rng.normal(size=a) + 0.3] for a in SPACE.sizes]
    P = gk.to_matrix(gk.ProductGauge(q).projection(embedding).P)
    close(P, brute.product_projector(embedding, q), 1e-7)


def test_wild_type_parameters_are_exactly_zero_at_the_wild_type(embedding, rng):
    model = brute.random_model(embedding, rng)
    fixed = model.fix(WildType("A-ZC"))
    wild = (np.array(brute.patterns(embedding)) == [1, 1, 0, 2]).any(axis=1)
    assert not fixed.theta[wild].any()
    close(fixed.predict(SPACE.enumerate()), brute.design(embedding) @ model.theta)


def test_a_scalar_delta_needs_no_enumeration(embedding):
    projection, X = ZeroSum().projection(embedding), brute.design(embedding)
    Q = gk.to_matrix(projection.Q)
    close(gk.to_matrix(projection.metric(0.3)), 0.3 * X.T @ X + Q.T @ Q)
    long = ZeroSum().projection(additive(gk.SequenceSpace(gk.PROTEIN, 55)))
    close((long.metric(1.0) @ np.eye(1101)[0])[0] / 20.0**55, 1)


BINARY = gk.SequenceSpace("01", 2)
SKEWED = [[0.25, 0.75], [0.5, 0.5]]
EXACT = [
    (ZeroSum(), [7 / 2, -2, 2, -3 / 2, 3 / 2, 1, -1, -1, 1]),
    (WildType("00"), [1, 0, 2, 0, 1, 0, 0, 0, 4]),
    (Euclidean(), np.array([14, -5, 19, -2, 16, 2, -7, -4, 23]) / 9),
    (Hierarchical(SKEWED), [9 / 2, -3, 1, -2, 2, 3 / 2, -3 / 2, -1 / 2, 1 / 2]),
    (Equitable(SKEWED), np.array([9, -3, 13, 1, 17, 1, -7, 1, 25]) / 8),
]


@pytest.mark.parametrize(("gauge", "expected"), EXACT, ids=lambda x: type(x).__name__)
@pytest.mark.parametrize("make", [all_order, pairwise])
def test_exact_values(make, gauge, expected):
    theta = np.zeros(9)
    theta[brute.orders(make(BINARY)) == 2] = [1, 2, 3, 8]
    model = gk.Model(make(BINARY), theta).fix(gauge)
    tables = [model.table(*orbit).ravel() for orbit in [(), (0,), (1,), (0, 1)]]
    close(np.concatenate(tables), expected, 1e-14)


def test_exact_value_of_a_truncated_model():
    model = gk.Model(additive(BINARY), [1, 0, 2, 0, 4]).fix(Parametric(1, SKEWED))
    close(model.theta, [3 / 2, 0, 2, -1 / 2, 7 / 2], 1e-14)


def mixed(*sizes):
    return gk.SequenceSpace.per_site([[f"{c:03}" for c in range(a)] for a in sizes])


LARGE = {
    "all-order": all_order(mixed(20, 3, 2, 17, 4, 1, 9, 4)),
    "all-order, one wide site": all_order(mixed(2, 700, 700)),
    "pairwise": pairwise(mixed(*[21, 20, 64, 5] * 12)),
    "3-order": k_order(mixed(*[4, 5, 3] * 12), 3),
    "5-adjacent": k_adjacent(mixed(*[4, 6, 3] * 30), 5),
    "one large table": k_order(mixed(7, 23, 2, 31, 30), 5),
    "all-order, one alphabet": all_order(mixed(*[6] * 6)),
    "pairwise, one alphabet": pairwise(mixed(*[21] * 36)),
    "3-order, binary": k_order(mixed(*[2] * 60), 3),
}


@pytest.mark.parametrize("lam", [np.inf, 2.0])
@pytest.mark.parametrize("name", list(LARGE))
def test_large_models_meet_the_gauges_equations_on_any_threads(name, lam, rng):
    embedding = LARGE[name]
    space, model = embedding.space, brute.random_model(embedding, rng, 2)
    p = brute.random_p(space, rng)
    gauge, codes = Parametric(lam, p), space.sample(50, rng=rng)
    fixed = model.fix(gauge)
    close(embedding.design(codes) @ fixed.theta, model.predict(codes))
    orbits = list(embedding.hierarchy)[1:]
    for orbit in (orbits[i] for i in [0, -1, *rng.integers(len(orbits), size=30)]):
        for axis, site in enumerate(orbit):
            face = fixed.table(*orbit[:axis], *orbit[axis + 1 :])
            close(np.tensordot(p[site], fixed.table(*orbit), (0, axis)), face / lam)
    projection, probe = gauge.projection(embedding), rng.normal(size=embedding.n_features)
    close(probe @ fixed.theta, (projection.P.T @ probe) @ model.theta, 1e-8)
    close(projection.fix(model.theta[:, 1]), fixed.theta[:, 1])
    close(projection.fix(np.asfortranarray(model.theta)), fixed.theta)
    with gk.limit_threads(1):
        assert np.array_equal(model.fix(gauge).theta, fixed.theta)


@pytest.mark.parametrize("width", [0, 1, 3, 9, 1500])
def test_batches_in_any_memory_order_are_left_alone(embedding, width, rng):
    projection = Equitable(brute.random_p(SPACE, rng)).projection(embedding)
    theta = rng.normal(size=(embedding.n_features, 2 * width))
    before = theta.copy()
    for batch in (theta, np.asfortranarray(theta), theta[:, ::2], theta[::-1]):
        close(projection.fix(batch), gk.to_matrix(projection.P) @ batch)
    assert np.array_equal(theta, before)


def test_float32_stays_float32(embedding, rng):
    theta = rng.normal(size=embedding.n_features)
    for gauge in (ZeroSum(), Euclidean(), gk.PinnedGauge()):
        model = gk.Model(embedding, theta.astype(np.float32)).fix(gauge)
        assert model.theta.dtype == model.predict(["A-ZC"]).dtype == np.float32
        close(model.theta, gauge.projection(embedding).fix(theta), 1e-5)
        assert gauge.projection(embedding).contains(model.theta)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_entry_is_found_even_where_p_is_zero(embedding, bad):
    gauges = [WildType("B*ZT"), Euclidean()] + [Trivial()] * embedding.layout.complete
    for index in range(0, embedding.n_features, 7):
        theta = np.zeros(embedding.n_features)
        theta[index] = bad
        for gauge in gauges:
            with pytest.raises(gk.InvalidInputError, match=rf"theta\[{index}\] is {bad}"):
                gauge.projection(embedding).fix(theta)


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda: Parametric(-1), gk.InvalidInputError, "lam is -1"),
        (lambda: Parametric(np.nan), gk.InvalidInputError, "lam is nan"),
        (lambda: Parametric("big"), gk.InvalidInputError, "lam is 'big'"),
        (lambda: Parametric([1, 2]).projection(pairwise(SPACE)), gk.InvalidInputError, "4 sites"),
        (lambda: Hierarchical([[0.5, 0.6]]), gk.InvalidInputError, "sum to 1.1"),
        (lambda: Hierarchical([[1.5, -0.5]]), gk.InvalidInputError, "least is -0.5"),
        (lambda: Hierarchical([[np.nan, 1]]), gk.InvalidInputError, "not a distribution"),
        (lambda: WildType("A-Z").projection(pairwise(SPACE)), gk.InvalidInputError, "length 3"),
        (lambda: Trivial().projection(pairwise(SPACE)), gk.IncompatibleEmbeddingError, "λ = 0"),
        (lambda: gk.ProductGauge([[2, 1, 1]]), gk.NotAGaugeError, "orthogonal"),
        (
            lambda: gk.ProductGauge([[1, 1, 1]] * 2).projection(additive(BINARY)),
            gk.IncompatibleEmbeddingError,
            r"no \(λ, p\) form at position 0",
        ),
        (
            lambda: gk.ProductGauge([[0, 1]] * 2).projection(additive(BINARY)),
            gk.IncompatibleEmbeddingError,
            "give 3",
        ),
        (
            lambda: ZeroSum().projection(gk.MatrixEmbedding(np.eye(2))),
            gk.IncompatibleEmbeddingError,
            "needs each feature's order.*Euclidean",
        ),
        (
            lambda: Parametric(1e-200).projection(pairwise(SPACE)).fix(np.ones(46)),
            gk.IncompatibleEmbeddingError,
            "too near 0",
        ),
    ],
)
def test_bad_gauges_are_refused(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt()
