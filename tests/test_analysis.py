"""Means, components and approximations against brute force."""

import numpy as np
import pytest

import brute
import gaugekit as gk
from brute import SPACE, close
from gaugekit_allorder import Euclidean, all_order, from_landscape
from gaugekit_hierarchical import Hierarchical, WildType, ZeroSum, additive, k_order, pairwise

CODES = SPACE.enumerate()


@pytest.fixture(params=[False, True], ids=["positive", "zeros"])
def p(request, rng):
    return brute.random_p(SPACE, rng, zeros=request.param)


@pytest.fixture(params=[(), (3,)], ids=["one", "batch"])
def model(request, embedding, rng):
    return brute.random_model(embedding, rng, *request.param).fix(Euclidean())


def best(embedding, f, weights):
    """The weighted least-squares predictions for every sequence."""
    X, root = brute.design(embedding), np.sqrt(weights)
    return X @ np.linalg.lstsq(X * root[:, None], (f.T * root).T)[0]


def test_conditional_means(model, p):
    f = brute.design(model.embedding) @ model.theta
    for t in brute.patterns(all_order(SPACE))[::5]:
        clamped = [row if c < 0 else np.eye(len(row))[c] for row, c in zip(p, t, strict=True)]
        expected, pattern = brute.probabilities(clamped) @ f, brute.labelled(SPACE, t)
        close(gk.conditional_mean(model, pattern, p), expected)
        close(gk.conditional_mean(model.fix(Hierarchical(p)), pattern), expected)
    close(gk.conditional_mean(model.fix(WildType("A*ZT")), {}), f.mean(axis=0))


def test_components_are_differences_of_best_approximations(model, p):
    f, weights = model.predict(CODES), brute.probabilities(p)
    inside, below, shares = weights > 0, 0, gk.variance_components(model, p)
    for k in range(len(shares.by_order)):
        part, upto = gk.order_component(model, k, p), best(k_order(SPACE, k), f, weights)
        close(part.predict(CODES)[inside], (upto - below)[inside])
        close(gk.variance_components(part).total, shares.by_order[k])
        own = [
            gk.orbit_component(model, u[::-1], p) for u in model.embedding.hierarchy if len(u) == k
        ]
        close(sum(one.theta for one in own), part.theta)
        below = upto


def test_the_additive_approximation_is_the_best_one(model, p):
    f, weights = model.predict(CODES), brute.probabilities(p)
    found, expected = gk.additive_approximation(model, p), best(additive(SPACE), f, weights)
    close(found.model.predict(CODES)[weights > 0], expected[weights > 0])
    total = weights @ (f - weights @ f) ** 2
    close(found.r_squared, 1 - weights @ (f - expected) ** 2 / np.where(total > 1e-20, total, 1))


def test_the_strongest_effects_lie_in_the_region(model, p):
    embedding, theta = model.embedding, model.fix(Hierarchical(p)).theta
    sizes = np.abs(theta.reshape(len(theta), -1).mean(axis=1))
    sizes = sizes[(brute.pattern_weights(embedding, p) > 0) & (brute.orders(embedding) > 0)]
    found = gk.strongest_effects(model, 5, p)
    close([abs(np.mean(value)) for _, value in found], np.sort(sizes)[::-1][:5])
    for pattern, value in found:
        close(model.fix(Hierarchical(p)).coefficient(pattern), value)


def test_variance_at_order_11(rng):
    space = gk.SequenceSpace.per_site(["AB"] * 10 + ["ABC"])
    p, codes = brute.random_p(space, rng), space.enumerate()
    f = np.prod([(codes[:, i] == 0) - row[0] for i, row in enumerate(p)], axis=0)
    model, expected = from_landscape(space, codes, f), np.prod([row[0] * (1 - row[0]) for row in p])
    for same in (model, model.restrict(k_order(space, 11).hierarchy)):
        close(gk.variance_components(same, p).by_order / expected, np.eye(12)[11])


def rugged(sequences):
    return [
        np.sin(sum(ord(c) * (i + 1) for i, c in enumerate(s))) + s.count("A") for s in sequences
    ]


@pytest.mark.parametrize("order", [0, 1, 2, 9])
def test_a_small_region_of_a_black_box_is_exact(p, order):
    full = from_landscape(SPACE, CODES, rugged(SPACE.decode(CODES))).fix(Hierarchical(p))
    found, shares = (
        gk.approximate(rugged, SPACE, p, order=order, batch_size=5),
        gk.variance_components(full),
    )
    for i, value in enumerate(found.model.theta):
        close(value, full.coefficient(found.model.embedding.pattern(i)))
    close([found.variance, found.unexplained], [shares.total, shares.by_order[order + 1 :].sum()])
    assert found.fit is None
    assert not found.standard_errors().any()


def test_a_large_region_is_sampled_with_honest_errors(rng):
    space = gk.SequenceSpace(gk.DNA, 16)
    truth, p = brute.random_model(k_order(space, 3), rng), space.region({0: "A", 1: "CG"})
    found = gk.approximate(truth.predict, space, p, n=20_000)
    fixed, embedding = truth.fix(Hierarchical(p)), found.model.embedding
    exact = [fixed.coefficient(embedding.pattern(i)) for i in range(embedding.n_features)]
    close(np.std((found.model.theta - exact) / found.standard_errors()), 1, 0.05)
    close(found.unexplained / gk.variance_components(fixed).by_order[3], 1, 0.03)


WIDE = gk.FunctionEmbedding(gk.SequenceSpace(gk.DNA, 40), np.sqrt)
MODEL = gk.Model(pairwise(SPACE), np.zeros(46))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: gk.conditional_mean(MODEL, {1: "A"}), "no position 1"),
        (lambda: gk.conditional_mean(MODEL, {39: "Q"}), "no character 'Q'"),
        (lambda: gk.orbit_component(MODEL, [1]), "no position 1"),
        (lambda: gk.variance_components(gk.Model(WIDE, np.ones(40))), "give depends_on"),
        (lambda: gk.approximate(lambda s: [np.nan] * len(s), SPACE), r"nan for 'B\*ZT'"),
        (lambda: gk.approximate(lambda s: 1.0, SPACE), r"shape \(\) for 24"),
        (lambda: gk.approximate(rugged, SPACE, n=10), "18 free parameters"),
    ],
)
def test_bad_input_is_refused(attempt, message):
    with pytest.raises(gk.InvalidInputError, match=message):
        attempt()


def test_a_fit_is_averaged_over_what_was_measured(rng):
    embedding, codes = pairwise(SPACE), SPACE.sample(200, brute.random_p(SPACE, rng), rng)
    used = np.arange(200) >= 20
    fit = gk.fit(embedding, codes, rng.normal(size=200), gauge=ZeroSum(), beta=1, weights=used)
    region = SPACE.region({54: "TG"})
    for subject, p, expected in [
        (fit, None, gk.Library(SPACE, codes[used])),
        (fit, region, region),
        (fit.fix(Hierarchical(region)), None, region),
        (fit.model, None, SPACE.distribution()),
    ]:
        for read in [
            lambda *given: gk.variance_components(*given).by_order,
            lambda model, p: gk.conditional_mean(model, {39: "A"}, p),
            lambda model, p: gk.order_component(model, 2, p).theta,
            lambda model, p: gk.orbit_component(model, [54], p).theta,
            lambda *given: gk.additive_approximation(*given).r_squared,
        ]:
            close(read(subject, p), read(fit.model, expected))


def test_tables_too_large_for_a_library_are_averaged_over_its_frequencies(rng):
    space = gk.SequenceSpace(gk.DNA, 7)
    codes = space.sample(300, rng=rng)
    fit = gk.fit(all_order(space), codes, rng.normal(size=300), gauge=ZeroSum(), beta=1)
    close(gk.variance_components(fit).p.table, space.frequencies(codes).table)


@pytest.mark.parametrize("gauge", [WildType("B*ZT"), Euclidean(), gk.PinnedGauge()], ids=repr)
def test_the_strongest_effects_are_the_models_own(gauge, rng):
    model = brute.random_model(pairwise(SPACE), rng).fix(gauge)
    effects = gk.strongest_effects(model, 100)
    assert [value for _, value in effects] == [model.coefficient(at) for at, _ in effects]
    close(
        np.abs([value for _, value in effects]), -np.sort(-np.abs(model.theta[1:]))[: len(effects)]
    )
    assert len(effects) == np.sum(np.abs(model.theta[1:]) > 1e-9)


def test_a_fits_strongest_effects_were_measured(rng):
    codes = SPACE.sample(6, rng=rng)
    fit = gk.fit(pairwise(SPACE), codes, rng.normal(size=6), gauge=ZeroSum())
    for pattern, _ in gk.strongest_effects(fit, 100):
        wanted = SPACE.encode_pattern(pattern)
        assert (codes[:, list(wanted)] == list(wanted.values())).all(axis=1).any()
