"""Custom embeddings, their freedoms, and the gauges that suit any embedding."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp

import brute
import gaugekit as gk
from brute import SPACE, close
from gaugekit_allorder import Equitable, Euclidean
from gaugekit_hierarchical import Hierarchical, WildType, ZeroSum, additive, pairwise

LONG = gk.SequenceSpace(gk.DNA, 40)
NEIGHBORS = [(i, i + 1) for i in range(39)]


def dimers(codes):
    return np.eye(16)[4 * codes[:, :-1] + codes[:, 1:]].sum(axis=1)


def same_span(A, B):
    rank = np.linalg.matrix_rank
    return rank(A) == rank(B) == rank(np.c_[A, B])


@pytest.mark.parametrize("declared", [False, True])
def test_the_generic_layer_finds_the_closed_forms(embedding, declared):
    custom = gk.FunctionEmbedding(
        SPACE, embedding.design, embedding.hierarchy if declared else None
    )
    found, known = gk.freedom_space(custom), gk.freedom_space(embedding)
    assert (found.dimension, found.rank) == (known.dimension, known.rank)
    assert not found.dimension or same_span(found.basis.toarray(), known.basis.toarray())


def test_a_declaration_spans_a_space_too_large_to_enumerate():
    constant = gk.FunctionEmbedding(LONG, lambda codes: np.ones((len(codes), 1)), [], names=["one"])
    counts = gk.FunctionEmbedding(
        LONG, dimers, NEIGHBORS, names=[a + b for a in "ACGT" for b in "ACGT"]
    )
    assert gk.freedom_space(counts).dimension == 0
    [relation] = gk.freedom_space(gk.concatenate(constant, counts)).relations()
    assert relation.startswith(("39·one = AA + AC", "one = 0.025641·AA"))
    undeclared = gk.FunctionEmbedding(LONG, dimers)
    assert gk.freedom_space(undeclared).dimension == 0  # a sample can prove that there are none
    with pytest.raises(gk.TooLargeError, match="rare features.*Give depends_on"):
        gk.freedom_space(gk.concatenate(constant, undeclared))


def test_a_wrong_declaration_is_caught():
    with pytest.raises(gk.InvalidInputError, match="depends_on is wrong.*sequence '[ACGT]{40}'"):
        gk.freedom_space(gk.FunctionEmbedding(LONG, dimers, [[i] for i in range(40)]))


def test_concatenating_and_selecting_keep_names_and_orders():
    size = gk.FunctionEmbedding(SPACE, lambda codes: codes[:, :1] * 2.5, names=["size"])
    both = gk.concatenate(additive(SPACE), size)
    some = gk.select(both, ["size", "constant", "39B"])
    assert [some.feature_name(i) for i in range(3)] == ["size", "constant", "39B"]
    assert some.feature_orders().tolist() == [1, 0, 1]
    close(some.design(["A*ZT", "B*ZT"]).toarray(), [[2.5, 1, 0], [0, 1, 1]])
    assert str(gk.freedom_space(some)).splitlines()[1] in (
        "constant = 0.4·size + 39B",
        "2.5·constant = size + 2.5·39B",
    )
    assert gk.select(both, both.feature_orders() == 0).n_features == 1
    assert gk.Model(some, [1, 2, 3]).to_frame().feature.tolist() == ["size", "constant", "39B"]


def test_a_list_of_sequences_of_any_lengths_is_a_space():
    sequences = ["A", "AC", "CCA", "NA"]
    X = [[len(s), s.count("A"), len(s) - s.count("A")] for s in sequences]
    embedding = gk.MatrixEmbedding(X, sequences=sequences, names=["length", "A", "other"])
    assert list(gk.freedom_space(embedding).relations()) == ["length = A + other"]
    model = gk.Model(embedding, [1, 2, 3]).fix(gk.PinnedGauge(["other", "A"]))
    close(model.theta, [0, 3, 4])
    close(model.predict(["CCA", "A"]), [11, 3])


@pytest.mark.parametrize("real", [False, True])
def test_pinning_keeps_each_feature_that_preferred_ones_do_not_span(real, rng):
    X = brute.design(pairwise(SPACE)) * (10.0 ** rng.uniform(-6, 6, 46) if real else 1)
    prefer, kept = rng.permutation(46), []
    for j in prefer:
        if np.linalg.matrix_rank(X[:, [*kept, j]] != 0) > len(kept):
            kept.append(j)
    theta = rng.normal(size=46) / X.max(axis=0)
    fixed = gk.PinnedGauge(prefer).projection(gk.MatrixEmbedding(X)).fix(theta)
    assert set(np.flatnonzero(fixed)) == set(kept)
    close(X @ fixed, X @ theta)


def test_pinning_prefers_low_orders_and_is_then_a_wild_type_gauge(embedding, rng):
    model = brute.random_model(embedding, rng)
    close(model.fix(gk.PinnedGauge()).theta, model.fix(WildType("ACZA")).theta)


@pytest.mark.parametrize("rank", [2, 10])
def test_euclidean_suits_any_embedding(rank, rng):
    X, theta = rng.normal(size=(30, rank)) @ rng.normal(size=(rank, 12)), rng.normal(size=12)
    model = gk.Model(gk.MatrixEmbedding(X), theta).fix(Euclidean())
    close(model.theta, np.linalg.pinv(X, 1e-10) @ X @ theta)


def test_every_gauge_has_a_basis_and_a_metric_that_give_it_back(embedding, rng):
    p = brute.random_p(SPACE, rng)
    for gauge in (Hierarchical(p), Equitable(p), WildType("ACZA")):
        projection = gauge.projection(embedding)
        for again in (
            gk.BasisGauge(gk.gauge_basis(projection)),
            gk.MetricGauge(projection.metric()),
        ):
            copy = pickle.loads(pickle.dumps(again.projection(embedding)))
            close(gk.to_matrix(copy.P), gk.to_matrix(projection.P), 1e-8)


def test_units_do_not_decide_what_is_a_gauge(rng):
    units, X = 10.0 ** rng.uniform(-9, 9, 46), brute.design(pairwise(SPACE))
    projection, theta = ZeroSum().projection(pairwise(SPACE)), rng.normal(size=46)
    F, C = gk.gauge_basis(projection).toarray(), brute.freedoms(gk.to_matrix(projection.P).T).T
    for gauge in (gk.BasisGauge(F / units[:, None]), gk.ConstraintGauge(C * units)):
        fixed = gauge.projection(gk.MatrixEmbedding(X * units)).fix(theta / units)
        close(fixed * units, projection.fix(theta))


@pytest.mark.parametrize("length", [3, 14])
def test_a_basis_with_rounding_error_where_it_should_be_zero(length, rng):
    embedding = pairwise(gk.SequenceSpace("ABCDEFGH", length))
    projection = WildType("B" * length).projection(embedding)
    F, theta = gk.gauge_basis(projection), rng.normal(size=embedding.n_features)
    F = F + 1e-17 * sp.random_array(F.shape, density=3 / F.shape[0], rng=rng)
    close(gk.BasisGauge(F).projection(embedding).fix(theta), projection.fix(theta))


def test_large_gauges_are_never_dense(rng):
    n = 300_000
    X = sp.hstack([sp.eye_array(n), 2 * sp.eye_array(n), 2 * sp.eye_array(n)])
    embedding, theta = gk.MatrixEmbedding(X), rng.normal(size=(3 * n, 2))
    least = X.T @ (X @ theta) / 9
    C = gk.freedom_space(embedding).basis.T
    for gauge in (Euclidean(), gk.BasisGauge(X.T), gk.ConstraintGauge(C)):
        projection = gauge.projection(embedding)
        close(projection.fix(theta), least)
        assert gk.gauge_basis(projection).nnz == 3 * n
    with pytest.raises(gk.TooLargeError, match="limit"):
        gk.to_matrix(projection.P)


@pytest.mark.parametrize("trial", range(10))
@pytest.mark.parametrize("rank", [4, 9])
def test_what_is_no_gauge_is_refused_with_the_reason(rank, trial, rng):
    draw = (
        (lambda *s: rng.integers(-9, 10, s) * 1.0) if trial % 2 else (lambda *s: rng.normal(size=s))
    )
    X = draw(20, rank) @ draw(rank, 12)
    E, F, C = brute.freedoms(X), draw(12, rank), draw(12 - rank, 12)
    cases = [
        (gk.BasisGauge(F[:, 1:]), rf"give shape \(12, {rank}\)"),
        (gk.BasisGauge(np.c_[F[:, 1:], F[:, 1] - F[:, 2]]), f"rank {rank - 1}.*needs rank {rank}"),
        (gk.BasisGauge(np.c_[F[:, 1:], E[:, 0] + F[:, 1]]), "meets the freedom space"),
        (gk.BasisGauge(np.c_[F[:, 1:], E[:, 0] + 1e-11 * F[:, 0]]), "half the digits"),
        (gk.ConstraintGauge(C[1:]), rf"give shape \({12 - rank}, 12\)"),
        (gk.ConstraintGauge(np.r_[C[1:], C[1:2] + C[2:3]]), f"C has rank {11 - rank}"),
        (gk.ConstraintGauge(np.r_[C[1:], X[:1]]), "meets the freedom space"),
    ]
    for gauge, message in cases:
        with pytest.raises(gk.NotAGaugeError, match=message):
            gauge.projection(gk.MatrixEmbedding(X))
    near = gk.BasisGauge(np.c_[F[:, 1:], E[:, 0] + 1e-4 * F[:, 0]]).projection(
        gk.MatrixEmbedding(X)
    )
    close(X @ near.fix(np.ones(12)), X.sum(axis=1), 1e-6)


def widening(codes):
    return sp.csr_array(np.ones((len(codes), len(codes))))


INDEFINITE = sp.diags_array([0.6, 1, 0.6], offsets=[-1, 0, 1], shape=(200, 200))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: gk.MetricGauge([[1, 0.5], [0, 1]]), "not symmetric"),
        (lambda: gk.MetricGauge([[1, 2], [2, 1]]), "not positive definite"),
        (lambda: gk.MetricGauge([[1, 1], [1, 1]]), "not positive definite"),
        (lambda: gk.MetricGauge(INDEFINITE), "not positive definite"),
        (lambda: gk.MetricGauge([1, 0]), "diagonal has 0 at 1"),
        (lambda: gk.MetricGauge([1, 1]).projection(additive(SPACE)), r"give \(11, 11\)"),
        (lambda: ZeroSum().projection(additive(SPACE)).metric(-1), "delta is -1"),
        (lambda: ZeroSum().projection(additive(SPACE)).metric([1, 2]), "delta has shape"),
        (lambda: gk.MatrixEmbedding([[np.inf]]), "inf at row 0"),
        (lambda: gk.MatrixEmbedding([[1]], names=["a", "b"]), "names has 2"),
        (lambda: gk.MatrixEmbedding([[1], [2]], sequences=["a", "a"]), "repeats 'a'"),
        (lambda: gk.freedom_space(gk.FunctionEmbedding(SPACE, widening)), "3 columns, and 2"),
        (lambda: gk.FunctionEmbedding(SPACE, lambda c: c * np.nan), "features has nan"),
        (lambda: gk.FunctionEmbedding(SPACE, lambda c: c[:1]), "1 rows for 3"),
        (lambda: gk.FunctionEmbedding(SPACE, np.sqrt, [[0]]), "no position 0"),
        (lambda: gk.concatenate(additive(SPACE), additive(LONG)), "one space"),
        (lambda: gk.select(additive(SPACE), ["39Q"]), "'39Q', which names no"),
        (lambda: gk.select(additive(SPACE), [11]), "from 0 to 10"),
        (lambda: gk.freedom_space(np.eye(2)), "MatrixEmbedding"),
    ],
)
def test_bad_input_is_refused(attempt, message):
    with pytest.raises(gk.InvalidInputError, match=message):
        attempt()


def test_the_summary_says_when_a_constant_is_missing(rng):
    counts = gk.FunctionEmbedding(LONG, lambda codes: (codes == 0).sum(axis=1, keepdims=True))
    codes = LONG.sample(500, rng=rng)
    y = counts.design(codes) @ [0.5] + rng.normal(size=500)
    assert "Constant:" in gk.fit(counts, codes, y + 5).summary()
    assert "Constant:" not in gk.fit(counts, codes, y).summary()
