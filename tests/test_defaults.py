"""What a fit concludes with no choices made, on data whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import brute
import gaugekit as gk
import simulated
from brute import close
from gaugekit.fitting.penalty import default_penalty
from gaugekit.fitting.strengths import evidence
from gaugekit.fitting.strengths.likeliest import Likeliest
from gaugekit_allorder import Euclidean, all_order
from gaugekit_hierarchical import WildType, ZeroSum, additive, pairwise


def doubles(rng, pairs, repeats=1, noise=0.02):
    """All single and double mutants of four protein sites, whose interactions are `pairs(n)`."""
    embedding, gauge = pairwise(gk.SequenceSpace(gk.PROTEIN, 4)), WildType("AAAA")
    free = brute.random_model(embedding, rng).fix(gauge).theta != 0
    chosen = free & (embedding.feature_orders() == 2)
    theta = free * rng.normal(size=len(free))
    theta[chosen] = pairs(chosen.sum())
    codes = np.repeat(embedding.spanning_set(), repeats, axis=0)
    y = embedding.predict(theta, codes) + noise * rng.normal(size=len(codes))
    return (embedding, codes, y), gauge, theta, chosen


@pytest.mark.parametrize("known", simulated.KNOWN)
def test_pair_effects_that_each_one_variant_sees_are_kept(known, rng):
    data, gauge, theta, pairs = doubles(
        rng, lambda n: rng.normal(0, 0.5, n), 1 + 2 * (known == "replicates")
    )
    fit = gk.fit(*data, gauge=gauge, errors=0.02 if known == "errors" else None)
    found = fit.model.theta[pairs]
    close(found @ theta[pairs] / np.sum(theta[pairs] ** 2), 1, 0.01)
    assert fit.determined.all()
    assert ("include the noise" in fit.summary()) == (known == "neither")
    errors = fit.standard_errors(0.02 if known == "neither" else None)[pairs]
    assert 0.88 < np.mean(np.abs(found - theta[pairs]) < 1.96 * errors) < 0.995


@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize("size", [0.25, 2])
def test_one_strong_interaction_among_none_is_not_erased(repeats, size, rng):
    data, gauge, theta, pairs = doubles(rng, lambda n: size * (np.arange(n) == 100), repeats)
    fit = gk.fit(*data, gauge=gauge, errors=0.02 if repeats == 1 else None)
    assert np.abs(fit.model.theta - theta)[pairs].max() < 0.07


@pytest.mark.parametrize("custom", [False, True])
def test_many_harmful_mutations_do_not_outvote_the_wild_type(custom, rng):
    ours = additive(gk.SequenceSpace(gk.PROTEIN, 40))
    codes = ours.spanning_set()
    embedding = gk.FunctionEmbedding(ours.space, ours.design, ours.hierarchy) if custom else ours
    y = np.r_[0, rng.normal(-1, 0.3, 760) + rng.normal(0, 0.1, 760)]
    fit = gk.fit(embedding, codes, y, gauge=Euclidean(), errors=0.1)
    assert abs(fit.fitted[0]) < 0.02
    assert (fit.fitted > fit.fitted[0]).sum() < 5


@pytest.mark.parametrize("hold", [None, {"AAAA": 0}])
def test_interactions_with_a_common_sign_are_kept(hold, rng):
    (embedding, codes, y), gauge, theta, pairs = doubles(rng, lambda n: rng.normal(0.5, 0.01, n))
    fit = gk.fit(embedding, codes, y - theta[0], gauge=gauge, errors=0.02, hold=hold)
    assert np.abs(fit.model.theta - theta)[pairs].max() < 0.1
    assert fit.noise < 0.02


def test_a_noisy_wild_type_makes_no_epistasis(rng):
    (embedding, codes, y), gauge, theta, pairs = doubles(rng, np.zeros, noise=0.2)
    y[0] = theta[0] + 0.4
    fit = gk.fit(embedding, codes, y, gauge=gauge, errors=0.2)
    assert np.abs(fit.model.theta - theta)[[0, *np.flatnonzero(pairs)]].max() < 0.2
    # Where nothing tells the noise, nothing tells that offset from epistasis either.
    unknown = gk.fit(embedding, codes, y, gauge=gauge)
    assert "the sign of their mean, +0." in unknown.summary()
    assert "Interactions:" not in unknown.fix(ZeroSum()).summary()


def test_a_round_starts_where_the_last_ended_even_with_free_means(rng):
    data, gauge, _, _ = doubles(rng, lambda n: np.full(n, 0.3), noise=0.1)
    own = gk.fit(*data, gauge=gauge, errors=0.1, beta=1, solver=gk.Solver("iterative"))._data
    chooser = Likeliest(own.rows, own.Y[0], own.noise, own.solver, 0, None)
    found = chooser._evidence(chooser._refined(default_penalty(own.rows.m, own.rows.orders)))
    found._statistics(np.array([1, 1, 1e-7, 1, 0.1, 0]), np.array([0, 1, 1, 1, 1, 0], bool))
    problem, penalty, *_ = found.latest
    gradient = problem.descent(found._starts["y"], own.Y[0], penalty, None)
    assert np.abs(gradient).max() < 100  # the pairs' mean over their variance is 3e6


def test_free_means_are_a_prior_with_a_wide_common_part(solver, rng):
    embedding, gauge = pairwise(gk.SequenceSpace.per_site(["ACGT", "ACG"] * 3)), WildType("A" * 6)
    codes = embedding.spanning_set()[1:]
    y, errors = rng.normal(1, 0.5, len(codes)), rng.uniform(0.2, 0.4, len(codes))
    fit = gk.fit(embedding, codes, y, gauge=gauge, errors=errors, hold={"A" * 6: 0}, solver=solver)
    penalty = fit._choices[0].penalty
    V, precisions = penalty.means
    prior = np.diag(1 / np.r_[1e-6, penalty.diagonal[1:]]) + V.T / precisions @ V
    X = embedding.design(np.vstack([codes, 0 * codes[:1]])).toarray()
    gain = np.linalg.solve(X @ prior @ X.T + np.diag(np.r_[errors**2, 0]), X @ prior).T
    close(fit.minimizer.theta, gain @ np.r_[y, 0], 1e-5)
    P, exact = gk.to_matrix(gauge.projection(embedding).P), solver.method == "direct"
    expected = (P @ (prior - gain @ X @ prior) @ P.T).diagonal()
    close(fit.standard_errors(samples=200) ** 2, expected, 1e-5 if exact else 0.04)
    lost = ((P - P @ gain @ X) ** 2).sum(axis=1) / (P**2).sum(axis=1).clip(1e-18)
    assert np.abs(fit.penalty_dependence(100) - lost.clip(0, 1)).mean() < (1e-5 if exact else 0.05)


@pytest.mark.parametrize("errors", [None, 0.2])
def test_a_saturating_error_prone_library_is_predicted_as_well_as_by_cv(errors, rng):
    space = gk.SequenceSpace(gk.DNA, 30)
    effects = rng.normal(-1, 1, (30, 4)) * [0, 1, 1, 1]
    codes, new = (simulated.error_prone(space, 1000, 2, rng) for _ in range(2))
    y, f = (3 / (1 + np.exp(-2 - 2 * effects[range(30), c].sum(axis=1))) for c in (codes, new))
    data = pairwise(space), codes, y + 0.2 * rng.normal(size=len(y))
    fits = [gk.fit(*data, gauge=ZeroSum(), errors=errors, beta=beta) for beta in ("auto", "cv")]
    ours, theirs = (np.mean((fit.model.predict(new) - f) ** 2) / f.var() for fit in fits)
    assert ours < theirs + 0.005


def test_one_bad_measurement_makes_no_strong_interactions(rng):
    embedding = pairwise(gk.SequenceSpace(gk.PROTEIN, 4))
    codes, orders = embedding.space.sample(4000, rng=rng), embedding.feature_orders()
    y = embedding.predict(rng.normal(size=len(orders)) * (orders < 2), codes)
    y += 0.1 * rng.normal(size=4000) + 5 * (np.arange(4000) == 0)
    assert np.abs(gk.fit(embedding, codes, y, gauge=ZeroSum()).model.theta[orders == 2]).max() < 0.1


def test_a_replicated_mutant_cycle(rng):
    sequences = ["AA", "AB", "BA", "BB"] * 3
    y = np.tile([0, 1, 1, 0], 3) + 0.05 * rng.normal(size=12)
    fit = gk.fit(pairwise(gk.SequenceSpace("AB", 2)), sequences, y, gauge=WildType("AA"))
    assert fit.r_squared > 0.98
    close(fit.model.coefficient({0: "B", 1: "B"}), -2, 0.05)
    assert 0.03 < fit.standard_errors()[-1] < 0.1


def test_a_replicated_wild_type_tells_the_noise_and_copies_do_not(rng):
    (embedding, codes, y), gauge, theta, _ = doubles(rng, lambda n: rng.normal(0, 0.5, n))
    codes = np.vstack([codes, codes[[0] * 30]])
    fit = gk.fit(embedding, codes, np.r_[y, rng.normal(theta[0], 0.02, 30)], gauge=gauge)
    assert 0.014 < fit.noise < 0.028
    few = theta[0] + 0.02 * np.array([1, -1, 1, -1])
    fit = gk.fit(embedding, codes[: len(y) + 4], np.r_[y, few], gauge=gauge)
    close(fit.noise, np.std(np.r_[y[0], few], ddof=3), 5e-3)
    twice = np.vstack([codes, codes[1:31]]), np.r_[y, [y[0]] * 30, y[1:31] + 0.02 * np.sqrt(2)]
    close(gk.fit(embedding, *twice, gauge=gauge).noise, 0.02, 4e-3)
    for beta in ("auto", 0):
        fit = gk.fit(embedding, codes, np.r_[y, [y[0]] * 30], gauge=gauge, beta=beta)
        with pytest.raises(gk.InvalidInputError, match="nothing about the noise"):
            fit.standard_errors()


@pytest.mark.parametrize("beta", ["auto", "cv"])
@pytest.mark.parametrize("as_weights", [False, True])
def test_one_very_precise_row_does_not_spoil_the_rest(beta, as_weights, rng):
    truth = brute.random_model(additive(gk.SequenceSpace(gk.DNA, 8)), rng).fix(ZeroSum())
    codes, errors = truth.space.sample(1000, rng=rng), np.r_[1e-6, [0.1] * 999]
    y = truth.predict(codes) + errors * rng.normal(size=1000)
    spread = {"weights": errors**-2} if as_weights else {"errors": errors}
    fit = gk.fit(truth.embedding, codes, y, gauge=ZeroSum(), beta=beta, **spread)
    assert np.abs(fit.model.theta - truth.theta).max() < 0.025
    assert 0.98 < fit.held_out_r_squared < fit.r_squared < 0.9995


@pytest.mark.parametrize("declared", [False, True])
def test_a_function_embedding_gets_as_good_a_penalty(declared, rng):
    ours = pairwise(gk.SequenceSpace(gk.PROTEIN, 4))
    orders = ours.feature_orders()
    theirs = gk.FunctionEmbedding(
        ours.space, ours.design, ours.hierarchy, orders=orders if declared else None
    )
    truth = gk.Model(ours, rng.normal(size=len(orders)) * 0.3 ** (orders - 1.0))
    codes, new = ours.space.sample(1000, rng=rng), ours.space.sample(5000, rng=rng)
    y, f = truth.predict(codes) + rng.normal(size=1000), truth.predict(new)
    fits = [gk.fit(embedding, codes, y, gauge=Euclidean()) for embedding in (ours, theirs)]
    close(*(np.var(fit.model.predict(new) - f) / f.var() for fit in fits), 0.005)
    assert np.max(gk.fit(theirs, codes, y, gauge=Euclidean(), beta="cv").beta) > 0.1


def test_a_feature_in_small_units_is_not_erased(rng):
    space = gk.SequenceSpace(gk.DNA, 8)
    tiny = gk.FunctionEmbedding(space, lambda codes: 1e-6 * codes[:, :1] * codes[:, 1:2], [(0, 1)])
    truth = gk.Model(gk.concatenate(additive(space), tiny), np.r_[rng.normal(size=33), 1e6])
    codes = space.sample(500, rng=rng)
    y = truth.predict(codes) + 0.1 * rng.normal(size=500)
    close(gk.fit(truth.embedding, codes, y, gauge=Euclidean()).model.theta[-1], 1e6, 0.02)


@pytest.mark.parametrize("own_metric", [False, True])
@pytest.mark.parametrize("errors", [None, 0.2])
def test_auto_maximizes_the_marginal_likelihood(solver, own_metric, errors, rng, monkeypatch):
    monkeypatch.setattr(evidence, "SETTLED", 1e-3)
    embedding = pairwise(gk.SequenceSpace.per_site(["ACGT", "ACGTN-", "ACG"] * 2))
    codes, orders = embedding.space.sample(500, rng=rng), embedding.feature_orders()
    X, w = embedding.design(codes).toarray(), rng.uniform(0.5, 2, 500)
    y = X @ (rng.normal(size=len(orders)) * 0.3**orders) + 0.4 * rng.normal(size=500) / np.sqrt(w)
    metric = brute.random_metric(len(orders), rng) if own_metric else None
    parts = (
        [X @ np.linalg.solve(metric, X.T)]
        if own_metric
        else [X * (orders == k) @ X.T for k in (1, 2)]
    )
    known = (errors or 0) ** 2 * np.eye(500) + 1e4 * (not own_metric)

    def deviance(logs):
        K = known + sum(
            v * part for v, part in zip(np.exp(logs), [*parts, np.diag(1 / w)], strict=True)
        )
        return np.linalg.slogdet(K)[1] + y @ np.linalg.solve(K, y)

    fit = gk.fit(
        embedding, codes, y, gauge=ZeroSum(), weights=w, errors=errors, metric=metric, solver=solver
    )
    priors = (1 if errors else fit.noise**2) / np.ravel(fit.beta)[-len(parts) :]
    logs = np.log(np.r_[priors, fit.noise**2])
    assert deviance(logs) - minimize(deviance, logs, options={"maxiter": 6}).fun < 1.5
    again = gk.fit(
        embedding,
        codes,
        y,
        gauge=ZeroSum(),
        weights=w,
        errors=errors,
        metric=metric,
        beta=fit.beta,
        solver=solver,
    )
    close(again.model.theta, fit.model.theta, 5e-3 if errors else 1e-7)


def test_errors_are_a_floor_and_what_the_model_misses_adds_to_them(rng):
    truth = brute.random_model(additive(gk.SequenceSpace(gk.DNA, 5)), rng)
    codes = truth.space.enumerate()
    expected = gk.fit(
        truth.embedding, codes, np.zeros(1024), gauge=ZeroSum(), beta=0
    ).standard_errors(1)
    for beta in ("auto", "cv", 0):
        for noise, total in [(0, 0.1), (0.01, 0.1), (0.5, 0.5)]:
            y = truth.predict(codes) + noise * rng.normal(size=1024)
            fit = gk.fit(truth.embedding, codes, y, gauge=ZeroSum(), beta=beta, errors=0.1)
            close(fit.standard_errors() / expected / total, 1, 0.04)
    with pytest.raises(gk.InvalidInputError, match="has known errors"):
        fit.standard_errors(noise=0.01)


def test_each_phenotype_gets_its_own_strengths(rng):
    trials = [simulated.experiment("combinatorial", "errors", size, 0) for size in (0.001, 1)]
    y = np.column_stack([trials[0].y, 1000 * trials[1].y])
    errors = np.outer(trials[0].options["errors"], [1, 1000])
    fit = gk.fit(trials[0].embedding, trials[0].codes, y, gauge=ZeroSum(), errors=errors)
    assert fit.beta.shape == (3, 2)
    for j, (trial, unit) in enumerate(zip(trials, (1, 1000), strict=True)):
        alone = simulated.fitted(trial)
        close(fit.model.theta[:, j] / unit, alone.model.theta, 1e-6)
        close(fit.standard_errors()[:, j] / unit, alone.standard_errors(), 1e-6)
    assert fit.sample(3).shape == (*fit.model.theta.shape, 3)


@pytest.mark.parametrize("design", simulated.DESIGNS)
@pytest.mark.parametrize("known", simulated.KNOWN)
def test_intervals_cover_and_clear_effects_stay(design, known):
    """The benchmark `defaults` has this at each strength of epistasis, with more seeds."""
    unknowable = known == "neither" and "mutants" in design
    covered = []
    for seed, epistasis in enumerate([0.05, 0.15, 1] * (1 + 3 * (design == "single mutants"))):
        trial = simulated.experiment(design, known, epistasis, seed)
        fit = simulated.fitted(trial)
        assert ("include the noise" in fit.summary()) == unknowable
        if not unknowable:
            covered += simulated.covered(trial, fit)
        if epistasis == 1:
            close(simulated.slope(trial, fit), 1, 0.025)
        if seed == 1 and not unknowable:
            other = simulated.fitted(trial, beta="cv")
            gained = simulated.r_squared(trial, design, fit) - simulated.r_squared(
                trial, design, other
            )
            assert gained > -0.005
    assert unknowable or 0.92 < np.concatenate(covered).mean() < 0.98


def test_an_all_order_fit_keeps_what_was_measured_and_predicts_the_rest(rng):
    embedding = all_order(gk.SequenceSpace(gk.DNA, 5))
    orders, codes = embedding.feature_orders(), rng.permutation(embedding.space.enumerate())
    f = embedding.predict(rng.normal(size=len(orders)) * 0.3**orders, codes)
    y = f[:700] + 0.1 * rng.normal(size=700)
    fits = [gk.fit(embedding, codes[:700], y, gauge=ZeroSum(), beta=beta) for beta in ("auto", 0)]
    close(fits[0].fitted, y, 1e-7)
    chosen, even = (np.var(fit.model.predict(codes[700:]) - f[700:]) for fit in fits)
    assert chosen < 0.8 * even


def test_amyloid_with_its_errors(reference):
    scan = pd.read_csv(reference / "amyloid_scan.csv.gz")
    data = gk.io.read_measurements(reference / "amyloid_scan.csv.gz", error_column="dy")
    wild = "DAEFRHDSGYEVHHQKLVFFAEDVGSNKGAIIGLMVGGVVIA"
    fit = gk.fit(
        pairwise(data.space),
        scan.x,
        scan.y,
        gauge=WildType(wild),
        errors=data.errors,
        hold={wild: 0},
    )
    singles = scan[(scan.dist == 1) & (scan.dy < 0.2)]
    close(np.polyfit(singles.y, fit.model.predict(singles.x), 1), [1, 0], 0.12)
    assert "16,067 of 121,979 parameters; the gauge sets 21,362 more" in fit.summary()
    assert fit.held_out_r_squared > 0.8
