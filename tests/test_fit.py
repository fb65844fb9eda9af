"""What `fit` minimizes, by both solvers, against dense algebra and scikit-learn."""

import numpy as np
import pytest
import scipy.linalg
from sklearn.linear_model import Ridge

import brute
import gaugekit as gk
from brute import SPACE, close
from gaugekit.fitting.solvers.dual import Dual
from gaugekit.fitting.solvers.minimizer import Minimizer
from gaugekit_allorder import Equitable, Euclidean
from gaugekit_hierarchical import WildType, ZeroSum, k_adjacent, k_order, pairwise

PAIRWISE = pairwise(SPACE)
CODES = SPACE.enumerate()


def data(rng, n=15):
    return SPACE.sample(n, rng=rng), rng.normal(size=n), rng.random(n) * (rng.random(n) > 0.1)


def least_penalty(X, y, w, penalty, ties):
    """The minimizer, with ties broken by the least Σ ties · θ²."""
    A = X.T * w @ X + np.diag(penalty)
    theta, Z = np.linalg.pinv(A, 1e-11) @ X.T @ (w * y), brute.freedoms(A)
    return theta - Z @ np.linalg.pinv(Z.T * ties @ Z) @ (Z.T * ties @ theta)


@pytest.mark.parametrize("beta", [0, 1e-13, 0.5, "by order", "low orders free", "high orders free"])
def test_the_fit_minimizes_the_objective(solver, embedding, beta, rng):
    (codes, y, w), orders = data(rng), brute.orders(embedding)
    named = {
        "by order": [3, 0.1, 2, 7],
        "low orders free": [0, 1, 1, 1],
        "high orders free": [1, 0, 0, 1],
    }
    beta = named[beta][: orders.max()] if isinstance(beta, str) else beta
    strengths = np.r_[0, np.broadcast_to(beta, orders.max())][orders]
    expected = least_penalty(brute.design(embedding, codes), y, w, strengths, orders > 0)
    fit = gk.fit(embedding, codes, y, gauge=ZeroSum(), beta=beta, weights=w, solver=solver)
    close(fit.model.theta, ZeroSum().projection(embedding).fix(expected), 1e-7)
    residuals = y - fit.model.predict(codes)
    close(fit.r_squared, 1 - w @ residuals**2 / (w @ (y - np.average(y, weights=w)) ** 2))


@pytest.mark.parametrize("make", [pairwise, lambda s: k_order(s, 3), lambda s: k_adjacent(s, 4)])
def test_it_predicts_what_ridge_does_whatever_the_gauge_and_shift(make, rng):
    space = gk.SequenceSpace.per_site(["ACGT", "ACGTN-"] * 6)
    embedding, p = make(space), [np.r_[0.7, np.full(a - 1, 0.3 / (a - 1))] for a in space.sizes]
    codes, new, y = space.sample(400, p, rng), space.sample(50, rng=rng), rng.normal(size=(400, 2))
    w = rng.random(400)
    ridge = Ridge(2.5).fit(embedding.design(codes).toarray(), y, w)
    for gauge, shift in [(ZeroSum(), 0), (WildType("C" * 12), 1e6), (Euclidean(), -3)]:
        model = gk.fit(embedding, codes, y + shift, gauge=gauge, beta=2.5, weights=w).model
        close(model.predict(new) - shift, ridge.predict(embedding.design(new).toarray()), 1e-6)


@pytest.mark.parametrize("beta", [0, 0.3])
@pytest.mark.parametrize("declared", [False, True])
def test_a_custom_embedding_penalizes_all_but_declared_order_0(solver, declared, beta, rng):
    X = rng.normal(size=(40, 9)) @ rng.normal(size=(9, 12))
    orders = np.r_[1, 1, 0, 0, [2] * 8] if declared else None
    rows, y, ties = (
        rng.integers(7, size=20),
        rng.normal(size=20),
        orders > 0 if declared else np.ones(12),
    )
    fit = gk.fit(
        gk.MatrixEmbedding(X, orders=orders), rows, y, gauge=Euclidean(), beta=beta, solver=solver
    )
    close(fit.minimizer.theta, least_penalty(X[rows], y, np.ones(20), beta * ties, ties), 1e-7)


def test_many_more_sequences_than_parameters(solver, embedding, rng):
    codes, y = SPACE.sample(500, brute.random_p(SPACE, rng), rng), rng.normal(size=500)
    X, orders = brute.design(embedding, codes), brute.orders(embedding)
    fit = gk.fit(
        embedding, codes, y, gauge=ZeroSum(), beta=range(1, orders.max() + 1), solver=solver
    )
    close(fit.minimizer.theta, np.linalg.solve(X.T @ X + np.diag(orders), X.T @ y), 1e-7)


def test_least_squares_does_not_depend_on_the_features_units(rng):
    X, y = rng.normal(size=(30, 6)) @ rng.normal(size=(6, 8)), rng.normal(size=30)
    embedding = gk.MatrixEmbedding(X * np.logspace(-6, 6, 8))
    fit = gk.fit(embedding, np.arange(30), y, gauge=gk.PinnedGauge(), beta=0)
    close(fit.model.predict(np.arange(30)), X @ np.linalg.lstsq(X, y)[0], 1e-7)


@pytest.mark.parametrize("delta", [None, 0.5, "vector"])
@pytest.mark.parametrize("trial", range(3))
def test_claims_6_and_7_the_minimizer_itself_is_in_the_gauge(solver, delta, trial, rng):
    (codes, y, w), X = data(rng), brute.design(PAIRWISE)
    F = scipy.linalg.orth(X.T) + 0.2 * rng.normal(size=(46, 18))
    gauge = gk.BasisGauge(F) if trial else Equitable(brute.random_p(SPACE, rng))
    projection = gauge.projection(PAIRWISE)
    metric = projection.metric(rng.random(24) + 0.1 if delta == "vector" else delta)
    theta = gk.fit(
        PAIRWISE, codes, y, gauge=ZeroSum(), beta=2, metric=metric, weights=w, solver=solver
    ).minimizer.theta
    close(projection.fix(theta), theta, 1e-7)
    X = brute.design(PAIRWISE, codes)
    close(theta, np.linalg.solve(X.T * w @ X + 2 * gk.to_matrix(metric), X.T @ (w * y)), 1e-7)


def test_beta_0_with_a_metric_is_its_limit(rng):
    (codes, y, _), metric = data(rng), brute.random_metric(46, rng)
    fits = [gk.fit(PAIRWISE, codes, y, gauge=ZeroSum(), beta=b, metric=metric) for b in (0, 1e-7)]
    close(fits[0].minimizer.theta, fits[1].minimizer.theta, 1e-5)


def test_cross_validation_finds_each_orders_strength(solver, rng):
    embedding = pairwise(gk.SequenceSpace(gk.DNA, 9))
    theta = (
        rng.normal(size=embedding.n_features) * np.array([1, 1, 0.05])[embedding.feature_orders()]
    )
    codes, messages = embedding.space.sample(1500, rng=rng), []
    y = embedding.predict(theta, codes) + 0.5 * rng.normal(size=1500)
    fit = gk.fit(
        embedding, codes, y, gauge=ZeroSum(), beta="cv", progress=messages.append, solver=solver
    )
    assert fit.beta[0] == 0 and fit.beta[1] < 10 and 50 < fit.beta[2] < 200  # noqa: PT018
    new = embedding.space.sample(5000, rng=rng)
    truth = embedding.predict(theta, new) + 0.5 * rng.normal(size=5000)
    close(fit.held_out_r_squared, 1 - np.var(truth - fit.model.predict(new)) / truth.var(), 0.01)
    assert "held-out R²" in messages[0]
    close(
        gk.fit(embedding, codes, y, gauge=ZeroSum(), beta=fit.beta, solver=solver).model.theta,
        fit.model.theta,
    )
    assert np.array_equal(
        gk.fit(embedding, codes, y, gauge=ZeroSum(), beta="cv", solver=solver).beta, fit.beta
    )


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize(("beta", "why"), [("auto", "include the noise"), ("cv", "too few")])
def test_a_scan_of_single_mutants_keeps_its_effects(solver, order, beta, why, rng):
    # Few sites, since the direct solver takes an SVD of every direction that the data leave open.
    space, y = gk.SequenceSpace(gk.DNA, 10), np.r_[0, rng.normal(-1, 1, 30)]
    codes = k_order(space, 1).spanning_set()
    fit = gk.fit(
        k_order(space, order), codes, y, gauge=WildType("A" * 10), beta=beta, solver=solver
    )
    close(np.concatenate([fit.model.table(at)[1:] for at in range(10)]), y[1:], 1e-8)
    assert (fit.beta, fit.held_out_r_squared) == (0, None)
    assert why in fit.summary()


def test_replicates_do_not_leak_across_folds(rng):
    space = gk.SequenceSpace(gk.DNA, 8)
    codes, y = np.repeat(space.sample(100, rng=rng), 4, axis=0), np.repeat(rng.normal(size=100), 4)
    assert gk.fit(pairwise(space), codes, y, gauge=ZeroSum()).held_out_r_squared < 0.15


def test_cross_validation_takes_a_metric_and_several_phenotypes(rng):
    y = brute.random_model(PAIRWISE, rng, 2).predict(CODES)
    metric = ZeroSum().projection(PAIRWISE).metric(1e6)
    fit = gk.fit(PAIRWISE, CODES, y, gauge=ZeroSum(), beta="cv", metric=metric)
    assert fit.beta < 1e-4
    assert fit.held_out_r_squared.shape == fit.r_squared.shape == (2,)


@pytest.mark.parametrize("solver", ["iterative"], indirect=True)
@pytest.mark.parametrize("beta", [0, 1e-9, 0.01])
@pytest.mark.parametrize("repeats", [1, 3])
def test_the_dual_steps_solve_a_scan_with_a_weak_penalty(solver, beta, repeats, rng):
    codes = np.repeat(PAIRWISE.spanning_set()[3:], repeats, axis=0)
    (y, w), orders = rng.random((2, len(codes))) + 0.5, brute.orders(PAIRWISE)
    fit = gk.fit(
        PAIRWISE, codes, y, gauge=ZeroSum(), beta=[2 * beta, beta], weights=w, solver=solver
    )
    [choice] = fit._choices
    found = Minimizer(choice.problem, choice.penalty, solver)
    assert isinstance(found.method, Dual)
    X, D = brute.design(PAIRWISE, codes), np.array([0, 2, 1])[orders]
    close(
        fit.minimizer.theta,
        least_penalty(X, y, w, beta * D * (beta > 1e-6), D if beta else D > 0),
        1e-7,
    )
    if beta > 1e-6:
        pull = rng.normal(size=46)
        close(
            found.solve(y, pull=pull),
            np.linalg.solve(X.T * w @ X + np.diag(beta * D), X.T @ (w * y) + pull),
            1e-6,
        )


@pytest.mark.parametrize("beta", [0, 0.5])
def test_held_sequences_are_constraints(solver, embedding, beta, rng):
    (codes, y, w), orders = data(rng), brute.orders(embedding)
    held = CODES[[5, 22][: 1 + (orders.max() > 0)]]
    values, C = rng.normal(size=len(held)), brute.design(embedding, held)
    hold = dict(zip(SPACE.decode(held), values, strict=True))
    fit = gk.fit(
        embedding, codes, y, gauge=ZeroSum(), beta=beta, weights=w, hold=hold, solver=solver
    )
    close(fit.model.predict(held), values, 1e-12)
    X, D = brute.design(embedding, codes), np.diag((beta or 1e-8) * (orders > 0))
    system = np.block([[X.T * w @ X + D, C.T], [C, np.zeros((len(C), len(C)))]])
    expected = np.linalg.solve(system, np.r_[X.T @ (w * y), values])[: len(D)]
    close(fit.minimizer.theta, expected, 1e-7 if beta else 1e-4)
    assert len(fit.measured) == len(fit.library.codes) == np.count_nonzero(w)


def test_values_that_the_model_cannot_hold_are_refused():
    square = k_order(gk.SequenceSpace("AB", 2), 1)
    with pytest.raises(gk.InvalidInputError, match="misses a value in hold"):
        gk.fit(square, ["AA"], [0], gauge=ZeroSum(), hold={"AA": 0, "AB": 0, "BA": 0, "BB": 1})


@pytest.mark.parametrize("beta", ["auto", "cv", 0, 1])
def test_a_constant_y_has_no_effects(solver, beta, rng):
    codes, _, w = data(rng, 40)
    fit = gk.fit(
        PAIRWISE, codes, np.full(40, 0.7), gauge=ZeroSum(), beta=beta, weights=w, solver=solver
    )
    close(fit.model.theta[0], 0.7, 1e-14)
    assert not fit.model.theta[1:].any()
    assert gk.strongest_effects(fit) == []


def test_steps_on_the_measurements_end_when_only_rounding_is_left(rng):
    embedding = k_order(gk.SequenceSpace(gk.PROTEIN, 6), 2)
    codes, w = embedding.space.sample(300, rng=rng), rng.uniform(0.1, 3, 300)
    [choice] = gk.fit(embedding, codes, w, gauge=ZeroSum(), beta=1e-6, weights=w)._choices
    theta = Dual(choice.problem, choice.penalty, 3, None).solve(np.full(300, 0.7), None, None, 1e-9)
    close(theta, np.eye(1, len(theta))[0] * 0.7)


def test_a_solver_that_does_not_converge_raises(rng):
    solver = gk.Solver("iterative", max_steps=2)
    with pytest.raises(gk.ConvergenceError, match="did not converge"):
        gk.fit(PAIRWISE, CODES, rng.normal(size=24), gauge=ZeroSum(), beta=1, solver=solver)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": [1, 2, 3]}, r"y has shape \(3,\), but there are 2 sequences"),
        ({"y": [1, np.nan]}, r"y\[1\] is nan"),
        ({"weights": [1, -1]}, r"weights\[1\] is -1"),
        ({"weights": [1]}, "weights has shape"),
        ({"weights": [0, 0]}, "all 0"),
        ({"y": np.ma.array([1, 2], mask=[0, 1])}, r"y\[1\] is masked"),
        ({"y": [np.ma.array([1]), np.ma.array([2], mask=1)]}, r"y\[1, 0\] is masked"),
        ({"weights": np.ma.array([1, 2], mask=[1, 0])}, r"weights\[0\] is masked"),
        ({"sequences": np.ma.array(["A*ZT", "B*ZT"], mask=[0, 1])}, r"sequences\[1\] is masked"),
        ({"errors": [1, 0]}, r"errors\[1\] is 0.0; give a positive"),
        ({"errors": [1, np.inf]}, r"errors\[1\] is inf"),
        ({"errors": [1, 1, 1]}, "errors has shape"),
        ({"hold": 0}, "give {sequence: value}"),
        ({"hold": {"A": 0}}, "hold has a key that is no sequence"),
        ({"hold": {"A*ZT": np.nan}}, r"hold\['A\*ZT'\] is nan"),
        ({"hold": {"A*ZT": [0, 1]}}, "a number per phenotype"),
        ({"beta": -1}, "beta is -1"),
        ({"beta": "best"}, "beta is 'best'"),
        ({"beta": [1]}, "each order from 1 to 2"),
        ({"beta": {1: 1, 2: np.nan}}, "beta for order 2 is nan"),
        ({"beta": [1, 1], "metric": np.eye(46)}, "give one number"),
        ({"metric": np.eye(3)}, r"give shape \(46, 46\)"),
        ({"metric": -np.eye(46)}, "not positive definite"),
        ({"sequences": [], "y": []}, "sequences is empty"),
    ],
)
def test_bad_input_is_refused(options, message):
    arguments = {"sequences": ["A*ZT", "B*ZT"], "y": [1, 2], "beta": 1} | options
    with pytest.raises(gk.InvalidInputError, match=message):
        gk.fit(PAIRWISE, gauge=ZeroSum(), **arguments)
