"""What a fit says about its parameters: which are determined, and how well."""

import numpy as np
import pandas as pd
import pytest

import brute
import gaugekit as gk
from brute import SPACE, close
from gaugekit.fitting import openness
from gaugekit_allorder import Euclidean
from gaugekit_hierarchical import Hierarchical, WildType, ZeroSum, pairwise

PAIRWISE = pairwise(SPACE)


@pytest.mark.parametrize("n", [3, 12, 40, 200])
def test_determined_agrees_with_dense_algebra(embedding, n, solver, rng):
    codes, w = SPACE.sample(n, rng=rng), np.arange(n) != 1
    Z, y = brute.freedoms(brute.design(embedding, codes[w])), rng.normal(size=n)
    fit = gk.fit(embedding, codes, y, gauge=ZeroSum(), beta=1, weights=w, solver=solver)
    lost = openness.open_directions(fit._data.rows, w, solver)  # the way where no other is quick
    region = Hierarchical(SPACE.region({"x": "*C", 54: "TG"}))
    for gauge in (ZeroSum(), WildType(codes[0]), region, Euclidean(), gk.PinnedGauge()):
        moved = np.abs(gauge.projection(embedding).fix(Z)).max(axis=1, initial=0)
        assert np.array_equal(fit.fix(gauge).determined, moved < 1e-9)
        assert np.array_equal(lost.unmoved(gauge.projection(embedding).fix), moved < 1e-9)


def test_determined_does_not_depend_on_units(rng):
    X, rows = brute.design(PAIRWISE), rng.permutation(24)[:13]
    Z = brute.freedoms(X[rows])
    expected = np.abs(gk.PinnedGauge().projection(gk.MatrixEmbedding(X)).fix(Z)).max(axis=1) < 1e-9
    embedding = gk.MatrixEmbedding(X * 10.0 ** rng.uniform(-4, 4, 46))
    fit = gk.fit(embedding, rows, np.ones(13), gauge=gk.PinnedGauge(), beta=1)
    assert np.array_equal(fit.determined, expected)


@pytest.mark.parametrize("own_metric", [False, True])
def test_the_covariance_is_p_sigma_p_transposed(solver, own_metric, rng):
    codes, y, w = SPACE.sample(60, rng=rng), rng.normal(size=60), rng.random(60) + 0.5
    X, metric = brute.design(PAIRWISE, codes), brute.random_metric(46, rng) if own_metric else None
    D = 0.7 * (metric if own_metric else np.diag(brute.orders(PAIRWISE) > 0))
    inverse = np.linalg.inv(X.T * w @ X + D)
    fit = gk.fit(
        PAIRWISE, codes, y, gauge=ZeroSum(), beta=0.7, weights=w, metric=metric, solver=solver
    )
    exact = solver.method == "direct"
    freedom = 60 - np.trace(X @ inverse @ X.T * w)
    close(
        fit.noise,
        np.sqrt(w @ (y - fit.model.predict(codes)) ** 2 / freedom),
        1e-9 if exact else 0.02,
    )
    gauge = Hierarchical(brute.random_p(SPACE, rng))
    fit, P = fit.fix(gauge), gk.to_matrix(gauge.projection(PAIRWISE).P)
    covariance = 4 * P @ inverse @ P.T
    close(fit.standard_errors(2, 200), np.sqrt(covariance.diagonal()), 1e-8 if exact else 0.1)
    draws = fit.sample(20_000 if exact else 200, rng, noise=2)
    assert gauge.projection(PAIRWISE).contains(draws)
    close(draws.mean(axis=1), fit.model.theta, 0.04 if exact else 0.3)
    close(np.cov(draws), covariance, 0.04 if exact else 0.3)
    lost = ((P @ inverse @ D) ** 2).sum(axis=1) / (P**2).sum(axis=1).clip(1e-18)
    close(fit.penalty_dependence(100), lost.clip(0, 1), 1e-7 if exact else 0.15)


@pytest.mark.parametrize("weight", [1e8, 1e20, "held"])
def test_a_very_precise_row_narrows_the_covariance_and_costs_no_digits(solver, weight, rng):
    codes, y, w = SPACE.sample(60, rng=rng), rng.normal(size=60), rng.random(60) + 0.5
    X, wild = brute.design(PAIRWISE, codes), WildType(codes[0])
    inverse = np.linalg.inv(X[1:].T * w[1:] @ X[1:] + np.diag(brute.orders(PAIRWISE) > 0))
    theta, slack = inverse @ X[1:].T @ (w * y)[1:], 0 if weight == "held" else 1 / weight
    gain = inverse @ X[0] / (slack + X[0] @ inverse @ X[0])
    theta, inverse = theta + gain * (y[0] - X[0] @ theta), inverse - np.outer(gain, X[0] @ inverse)
    hold = {SPACE.decode(codes)[0]: y[0]} if weight == "held" else None
    w[0] = 0 if hold else weight
    fit = gk.fit(PAIRWISE, codes, y, gauge=wild, beta=1, weights=w, hold=hold, solver=solver)
    close(fit.minimizer.theta, theta, 1e-7)
    P, exact = gk.to_matrix(wild.projection(PAIRWISE).P), solver.method == "direct"
    errors = fit.standard_errors(1, 200)
    close(errors[1:], np.sqrt((P @ inverse @ P.T).diagonal()[1:]), 1e-7 if exact else 0.1)
    assert errors[0] == pytest.approx(slack**0.5, rel=0.2, abs=1e-12)
    freedom = 59 - np.trace(X[1:] @ inverse @ X[1:].T * w[1:])
    noise = np.sqrt(w[1:] @ (y - X @ theta)[1:] ** 2 / freedom)
    close(fit.noise, noise, 1e-6 if exact else 0.03)


def test_the_summary_leaves_out_a_count_that_would_take_many_fits(rng):
    space = gk.SequenceSpace(gk.PROTEIN, 8)
    fit = gk.fit(
        pairwise(space), space.sample(2000, rng=0), rng.normal(size=2000), gauge=ZeroSum(), beta=1
    )
    assert "not counted" in fit.summary()
    assert not fit.determined.any()
    assert "Determined by the data: 0 of 11,361" in fit.summary()


def test_95_percent_intervals_cover_the_truth(solver, rng):
    embedding, covered = pairwise(gk.SequenceSpace("ACG", 6)), []
    for _ in range(40 if solver.method == "direct" else 12):
        truth, codes = brute.random_model(embedding, rng), embedding.space.sample(300, rng=rng)
        w = rng.uniform(0.5, 2, 300)
        y = truth.predict(codes) + 1.5 * rng.normal(size=300) / np.sqrt(w)
        fit = gk.fit(embedding, codes, y, gauge=ZeroSum(), beta=1.5**2, weights=w, solver=solver)
        error = fit.model.theta - truth.fix(ZeroSum()).theta
        covered.append(np.abs(error) < 1.96 * fit.standard_errors())
    print(f"coverage {np.mean(covered):.3f}")
    assert 0.93 < np.mean(covered) < 0.97


def test_without_a_penalty_open_parameters_have_no_posterior(solver, rng):
    codes = np.repeat(SPACE.enumerate()[:14], 2, axis=0)
    fit = gk.fit(
        PAIRWISE, codes, rng.normal(size=(28, 2)), gauge=WildType("B*ZT"), beta=0, solver=solver
    )
    assert 0 < fit.determined.sum() < 46
    assert np.array_equal(np.isfinite(fit.standard_errors(samples=3)).all(axis=1), fit.determined)
    assert np.array_equal(fit.penalty_dependence(4) < 1e-6, fit.determined)
    with pytest.raises(gk.InvalidInputError, match="no posterior"):
        fit.sample(2)
    exact = gk.fit(
        PAIRWISE, codes[::2], rng.normal(size=14), gauge=ZeroSum(), beta=0, solver=solver
    )
    with pytest.raises(gk.InvalidInputError, match="as noise"):
        exact.standard_errors()


def test_the_summary_and_table_carry_it(rng):
    fit = gk.fit(
        PAIRWISE, SPACE.enumerate()[:14], rng.normal(size=14), gauge=WildType("B*ZT"), beta=1
    )
    assert "Determined by the data: 14 of 18 parameters; the gauge sets 28 more" in fit.summary()
    assert np.array_equal(fit.free, brute.random_model(PAIRWISE, rng).fix(fit.gauge).theta != 0)
    frame = fit.to_frame(uncertainty=True)
    assert list(frame.columns[-4:]) == [
        "value",
        "determined",
        "penalty_dependence",
        "standard_error",
    ]
    assert np.array_equal(frame.determined, fit.determined)


def test_gb1_is_formally_open_but_hardly_rests_on_the_penalty():
    data = gk.datasets.gb1()
    fit = gk.fit(pairwise(data.space), data.sequences, data.y, gauge=ZeroSum(), beta=1)
    dependence = fit.penalty_dependence()
    assert not fit.determined[0]
    assert dependence[0] < 1e-3
    worst = [fit.model.embedding.feature_name(i) for i in np.argsort(-dependence)[:3]]
    assert sorted(worst) == ["39A:54D", "39D:54D", "39T:54D"]


def test_a_scan_determines_wild_type_effects_but_not_the_zero_sum_constant(reference):
    scan = pd.read_csv(reference / "amyloid_scan.csv.gz")
    embedding = pairwise(gk.SequenceSpace(gk.PROTEIN + "*", 42))
    fit = gk.fit(embedding, scan.x, scan.y, gauge=ZeroSum(), beta=1)
    assert not fit.determined[0]
    assert fit.penalty_dependence(3)[0] > 0.05
    close(fit.r_squared, 1, 0.05)
