"""Any features as a map of patterns, and the analyses, fits and files that follow."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import gaugekit as gk
from brute import close
from gaugekit_allorder import Euclidean, all_order, from_landscape
from gaugekit_features import kmers, properties
from gaugekit_hierarchical import Empirical, Hierarchical, WildType, ZeroSum, additive, pairwise
from test_grouped import CODES, FULL, SPACE, P, odd

LONG = gk.SequenceSpace(gk.DNA, 100)


def mapped(base, rng):
    return gk.MappedEmbedding(
        base, rng.normal(size=(base.n_features, 5)) * (rng.random((base.n_features, 5)) < 0.3)
    )


KINDS = {
    "declared": lambda rng: odd(SPACE, rng),
    "undeclared": lambda rng: odd(SPACE, rng, None),
    "joined": lambda rng: gk.concatenate(pairwise(SPACE), odd(SPACE, rng)),
    "selected": lambda rng: gk.select(pairwise(SPACE), range(2, 50, 2)),
    "mapped": lambda rng: mapped(all_order(SPACE), rng),
    "mapped twice": lambda rng: mapped(odd(SPACE, rng), rng),
    "words": lambda rng: kmers(SPACE, 3),
}


@pytest.fixture(params=KINDS)
def model(request, rng):
    embedding = KINDS[request.param](rng)
    return gk.Model(embedding, rng.normal(size=embedding.n_features))


def occupancy(codes):
    energies = sum(np.sin(1 + i + codes[:, i : 89 + i] ** 2) for i in range(12))
    return 1 / (1 + 1 / np.exp(energies - 3).sum(axis=1, keepdims=True))


def test_expanding_keeps_the_function_and_the_gauge(model):
    gk.testing.check_embedding(model.embedding)
    X = model.embedding.design(CODES).toarray()
    assert gk.freedom_space(model.embedding).rank == np.linalg.matrix_rank(X)
    close(
        X @ gk.freedom_space(model.embedding).basis,
        0 * (X @ gk.freedom_space(model.embedding).basis),
        1e-9,
    )
    close(model.expand().predict(CODES), X @ model.theta)
    expanded = model.fix(Hierarchical(P)).expand()
    close(expanded.theta, model.expand().fix(Hierarchical(P)).theta)
    assert model.fix(gk.MetricGauge(np.ones(len(model.theta)))).expand().gauge is None


@pytest.mark.parametrize(
    "p", [None, P, gk.Library(SPACE, FULL)], ids=["uniform", "product", "library"]
)
def test_analyses_are_those_of_the_landscape(model, p):
    f = model.predict(CODES)
    landscape = from_landscape(SPACE, CODES, f).fix(ZeroSum())
    own, expected = (gk.variance_components(one, p) for one in (model, landscape))
    close(own.total, expected.total)
    close(own.by_order, expected.by_order[: len(own.by_order)], 1e-9)
    close(list(own.by_site.values()), list(expected.by_site.values()), 1e-9)
    close(*(gk.conditional_mean(one, {1: "C", 2: "G"}, p) for one in (model, landscape)))
    close(*(gk.additive_approximation(one, p).r_squared for one in (model, landscape)), 1e-8)
    effects = [gk.strongest_effects(one, 3, p) for one in (model, landscape)]
    close(*([abs(value) for _, value in found] for found in effects), 1e-9)
    close(sum(own.by_group.values()), own.total)


def test_a_groups_share_is_its_covariance_with_the_whole(rng):
    model = gk.Model(odd(SPACE, rng), rng.normal(size=(8, 2)))
    X, theta = model.embedding.design(FULL).toarray(), model.fix(Empirical(FULL)).theta
    for label, share in gk.variance_components(model.fix(Empirical(FULL))).by_group.items():
        own = np.array(model.embedding.feature_groups()) == label
        close(share[1], np.cov(X[:, own] @ theta[own, 1], X @ theta[:, 1], bias=True)[0, 1])


@pytest.mark.parametrize("suffix", ["npz", "csv", "xlsx", "parquet"])
def test_it_is_stored_as_data(model, suffix, tmp_path):
    model, path = model.fix(ZeroSum()), tmp_path / f"model.{suffix}"
    (gk.save if suffix == "npz" else gk.io.write_table)(model, path)
    again = gk.io.read_model(path)
    close(again.predict(CODES), model.predict(CODES))
    close(again.fix(Hierarchical(P)).theta, model.fix(Hierarchical(P)).theta, 1e-9)
    pd.testing.assert_frame_equal(again.to_frame(), model.to_frame())


def test_a_table_may_be_sorted_or_lack_its_embedding(rng, tmp_path):
    model, path = gk.Model(kmers(SPACE, 2), rng.normal(size=21)), tmp_path / "table.csv"
    gk.io.write_table(model, path)
    table = pd.read_csv(path).sort_values("value")
    table.to_csv(path, index=False)
    close(gk.io.read_model(path).theta, model.theta)
    table.drop(columns="embedding").to_csv(path, index=False)
    close(gk.io.read_model(path, embedding=model.embedding).theta, model.theta)
    with pytest.raises(gk.InvalidInputError, match="give their embedding"):
        gk.io.read_model(path)
    for changed, message in [
        (table[1:], "no row for the feature"),
        (table.iloc[[*range(21), 3]], "repeated"),
    ]:
        changed.to_csv(path, index=False)
        with pytest.raises(gk.InvalidInputError, match=message):
            gk.io.read_model(path, embedding=model.embedding)


def test_coefficients_by_name_and_the_strongest_of_each_group():
    embedding = gk.concatenate(additive(SPACE), gk.select(kmers(SPACE, 2), ["AC", "CC"]))
    model = gk.Model(embedding, np.arange(14.0))
    assert [model.coefficient(one) for one in ("CC", "0C", {0: "C"}, {})] == [13, 2, 2, 0]
    assert gk.Model(pairwise(SPACE), np.arange(56.0)).coefficient("0A:1C") == 13
    assert gk.strongest_features(model, 1) == {
        "patterns of order 1": [("3T", 11)],
        "2-mers": [("CC", 13)],
    }
    with pytest.raises(gk.InvalidInputError, match="'GG', which names no features"):
        model.coefficient("GG")


def test_every_plot_and_the_report_take_any_features(rng, tmp_path):
    embedding = gk.concatenate(additive(SPACE), odd(SPACE, rng))
    fit = gk.fit(embedding, CODES[::2], rng.normal(size=24), gauge=ZeroSum(), beta=1)
    for name in [
        "additive",
        "logo",
        "pairwise",
        "couplings",
        "variance",
        "along_eta",
        "features",
        "groups",
        "measured",
    ]:
        assert getattr(gk.plot, name)(fit).has_data()
    gk.plot.gauges(fit, {"one": ZeroSum(), "other": WildType("ACGT")})
    gk.plot.write_report(fit, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Variance by group" in page
    assert "<caption>patterns of order 1</caption>" in page
    plt.close("all")


@pytest.mark.parametrize("beta", [0, 0.01, 3, [1, 5]])
@pytest.mark.parametrize("first", [True, False])
def test_a_fit_beside_patterns_is_that_of_the_plain_matrix(beta, first, solver, rng):
    parts = [pairwise(SPACE), gk.select(odd(SPACE, rng, None), range(1, 8))]
    parts.append(
        gk.FunctionEmbedding(SPACE, lambda c: np.sin(c @ [[1], [2], [3], [4]]), orders=[2])
    )
    embedding = gk.concatenate(*(parts if first else parts[::-1]))
    plain = gk.FunctionEmbedding(SPACE, embedding.design, orders=embedding.feature_orders())
    codes, y = CODES[rng.integers(48, size=60)], rng.normal(size=60)
    own = gk.fit(embedding, codes, y, gauge=Euclidean(), beta=beta, solver=solver)
    expected = gk.fit(plain, codes, y, gauge=Euclidean(), beta=beta)
    close(own.model.theta, expected.model.theta, 1e-5)
    assert (own.determined == expected.determined).all()
    pickle.dumps(own._data.rows)


def test_the_default_fit_finds_a_feature_that_no_pattern_has(rng):
    embedding = gk.concatenate(
        additive(LONG), gk.FunctionEmbedding(LONG, occupancy, names=["bound"])
    )
    assert gk.freedom_space(embedding).dimension == 100
    assert gk.freedom_space(embedding).sample_size is None
    codes, theta = LONG.sample(3000, rng=rng), np.r_[rng.normal(0, 0.05, 401), 4]
    y = gk.Model(embedding, theta).predict(codes) + rng.normal(0, 0.1, 3000)
    fit = gk.fit(embedding, codes, y, gauge=ZeroSum())
    assert abs(fit.model.coefficient("bound") - 4) < 4 * fit.standard_errors()[-1] < 0.8
    shares = gk.variance_components(fit)
    close(shares.total, fit.fitted.var())
    close(shares.by_order.sum(), shares.total)
    close(gk.conditional_mean(fit, {3: "A"}), fit.fitted[codes[:, 3] == 0].mean())
    with pytest.raises(gk.IncompatibleEmbeddingError, match="only over a Library"):
        gk.variance_components(fit.model)


def test_a_samples_answer_needs_consent_and_says_so(rng):
    def both(codes):
        return np.hstack([occupancy(codes), 1 - occupancy(codes), np.ones((len(codes), 1))])

    for wide in None, [range(100)], [range(i, i + 15) for i in range(86)]:
        assert gk.freedom_space(gk.FunctionEmbedding(LONG, occupancy, wide)).dimension == 0
    embedding, codes = gk.FunctionEmbedding(LONG, both), LONG.sample(50, rng=rng)
    with pytest.raises(gk.TooLargeError, match="accept_sample=True"):
        gk.freedom_space(embedding)
    fit = gk.fit(embedding, codes, y := occupancy(codes)[:, 0], beta=0)
    close(fit.predict(codes), y, 1e-8)
    assert "Gauge: none" in fit.summary()
    accepted = gk.FunctionEmbedding(LONG, both, orders=[1, 1, 0], accept_sample=True)
    freedoms = gk.freedom_space(gk.concatenate(accepted, kmers(LONG, 1)))
    assert freedoms.dimension == 3
    assert f"by a sample of {freedoms.sample_size:,} sequences" in str(freedoms)
    model = gk.Model(accepted, [1, 5, 2]).fix(Empirical(codes))
    close(model.theta[2], model.predict(codes).mean())


@pytest.mark.parametrize("start", [0, 11, 22])
def test_a_declaration_that_misses_a_motif_of_eight_bases_is_caught(start):
    space = gk.SequenceSpace(gk.DNA, 30)

    def features(codes):
        found = (codes[:, start : start + 8] == [2, 0, 3, 3, 1, 2, 1, 0]).all(axis=1)
        return np.column_stack([codes.sum(axis=1), found])

    embedding = gk.FunctionEmbedding(space, features, [(i, i + 1) for i in range(29)])
    for call in gk.freedom_space, lambda own: gk.Model(own, [1, 1]).expand():
        with pytest.raises(gk.InvalidInputError, match="depends_on is wrong.*breaks a relation"):
            call(embedding)


def test_long_relations_print_briefly():
    space = gk.SequenceSpace(gk.PROTEIN, 60)
    freedoms = gk.freedom_space(gk.concatenate(properties(space, by_site=False), additive(space)))
    assert max(map(len, str(freedoms).splitlines())) < 200
    assert max(map(len, freedoms.relations())) > 5000
    assert max(map(len, freedoms.relations(3))) < 200


def test_samples_are_fresh_unless_seeded():
    assert (LONG.sample(3) != LONG.sample(3)).any()
    assert (LONG.sample(3, rng=1) == LONG.sample(3, rng=1)).all()
