"""Fits through links and of counts, against dense algebra, scikit-learn and known truths."""

import pickle
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import gaugekit as gk
from brute import close
from gaugekit.sklearn import GaugeRegressor
from gaugekit_allorder import Euclidean, all_order
from gaugekit_hierarchical import WildType, ZeroSum, additive, pairwise
from simulated import CURVES, UNEVEN, through_a_link

SPACE = gk.SequenceSpace.per_site(["ACGT", "ACG", "AC", "ACGTN", "ACG"])
ADDITIVE, PAIRWISE = additive(SPACE), pairwise(SPACE)


def trait(rng, n=600, pairs=0.0):
    """Sequences from a non-uniform p, and a standardized trait."""
    codes = SPACE.sample(n, [rng.dirichlet(np.full(a, 8)) for a in SPACE.sizes], rng)
    sizes = np.array([0, 1, pairs])[PAIRWISE.feature_orders()]
    f = PAIRWISE.predict(rng.normal(size=len(sizes)) * sizes, codes)
    return codes, (f - f.mean()) / f.std()


def reads(u, rng, depth=4):
    logits = np.outer(u + 1.5, np.arange(4)) - np.arange(4) ** 2 / 2
    P = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    return rng.multinomial(depth, P), P


@dataclass(frozen=True)
class Binding:
    """A user's link, with one parameter and no Jacobian."""

    top: float = 1.0

    def value(self, phi):
        return self.top * expit(phi)

    def slope(self, phi):
        return self.top * expit(phi) * expit(-phi)

    def parameters(self):
        return np.array([self.top])

    def with_parameters(self, parameters):
        return Binding(*parameters)

    def recipe(self):
        return "binding", {"top": self.top}


class Exponential:
    value = slope = staticmethod(np.exp)


@pytest.mark.parametrize("embedding", [ADDITIVE, PAIRWISE])
@pytest.mark.parametrize("beta", [0.05, 3])
def test_the_binomial_loss_is_logistic_regression(embedding, beta, solver, rng):
    codes, u = trait(rng, pairs=0.3)
    trials = rng.integers(1, 6, len(u))
    wins, X = rng.binomial(trials, expit(2 * u)), embedding.design(codes)[:, 1:].toarray()
    peer = LogisticRegression(C=1 / beta, solver="newton-cholesky", tol=1e-12)
    options = {"gauge": ZeroSum(), "loss": "binomial", "beta": beta, "solver": solver}
    labels = gk.fit(embedding, codes, wins > 0, **options)
    close(labels.predict(codes), peer.fit(X, wins > 0).predict_proba(X)[:, 1], 1e-6)
    shares = gk.fit(embedding, codes, wins / trials, weights=trials, **options)
    peer.fit(np.r_[X, X], np.repeat([1, 0], len(X)), np.r_[wins, trials - wins])
    close(shares.model.predict(codes), peer.decision_function(X), 1e-6)


def test_a_users_link_gives_the_dense_minimum_and_its_covariance(solver, rng):
    codes, u = trait(rng, 400, 0.3)
    y, w = 3 * expit(2 * u) + 0.1 * rng.normal(size=len(u)), rng.uniform(0.5, 2, len(u))
    X, penalized = PAIRWISE.design(codes).toarray(), np.sqrt(0.02 * (PAIRWISE.feature_orders() > 0))

    def residuals(x):
        return np.r_[np.sqrt(w) * (x[-1] * expit(X @ x[:-1]) - y), penalized * x[:-1]]

    best = least_squares(residuals, np.r_[np.zeros(X.shape[1]), 3], xtol=1e-12, ftol=1e-12)
    gauge = WildType("AAAAA")
    fit = gk.fit(
        PAIRWISE, codes, y, gauge=gauge, link=Binding(2.5), beta=0.02, weights=w, solver=solver
    )
    P = gk.to_matrix(gauge.projection(PAIRWISE).P)
    close(fit.model.theta, P @ best.x[:-1], 2e-3)
    close(fit.model.link.top, best.x[-1], 1e-4)
    expected = 0.1 * np.sqrt(np.diag(P @ np.linalg.inv(best.jac.T @ best.jac)[:-1, :-1] @ P.T))
    exact = solver.method == "direct"
    assert np.allclose(fit.standard_errors(0.1), expected, rtol=0.01 if exact else 0.3, atol=1e-9)
    assert np.allclose(
        fit.sample(2000 if exact else 100, rng, 0.1).std(axis=1), expected, 0.3, 1e-9
    )


@pytest.mark.parametrize("link", ["sigmoid", Exponential()])
def test_exact_values_give_back_the_trait(link, rng):
    codes, u = trait(rng)
    y = 1 + 4 * expit(u) if link == "sigmoid" else np.exp(u)
    fit = gk.fit(ADDITIVE, codes, y, gauge=ZeroSum(), link=link)
    close(fit.model.predict(codes), u, 2e-3)
    close(fit.predict(codes), y, 1e-3)


@pytest.mark.parametrize("curve", CURVES)
def test_a_link_takes_the_curve_out_of_the_pairs(curve):
    fit, _ = through_a_link(curve, "monotone", 0, seed=1)
    pairs, variance = (
        fit.model.embedding.feature_orders() == 2,
        gk.variance_components(fit).by_order,
    )
    assert variance[2] < 0.01 * variance.sum()
    assert np.mean(np.abs(fit.model.theta / fit.standard_errors())[pairs] > 3) <= 0.02
    phi = fit.model.predict(fit.library.codes)
    close([phi.mean(), phi.var()], [0, 1], 1e-8)
    assert (np.diff(fit.model.link.value(np.linspace(-9, 9, 99))) > 0).all()


@pytest.mark.parametrize("link", ["sigmoid", "monotone", "bins"])
def test_planted_pairs_are_recovered_and_covered(link):
    found, planted, errors = [], [], []
    for seed in range(5):
        fit, truth = through_a_link("sigmoid", link, 0.3, seed)
        pairs = fit.model.embedding.feature_orders() == 2
        found += [*fit.model.theta[pairs]]
        planted += [*truth[pairs]]
        errors += [*fit.standard_errors()[pairs]]
    assert np.corrcoef(found, planted)[0, 1] > 0.9
    assert 0.92 <= np.mean(np.abs(np.subtract(found, planted)) < 1.96 * np.array(errors)) <= 0.98


def test_bins_give_the_probabilities_that_the_reads_were_drawn_from(solver, rng):
    codes, u = trait(rng, 3000)
    counts, P = reads(u, rng)
    counts[:5] = 0
    fit = gk.fit(ADDITIVE, codes, counts, gauge=ZeroSum(), loss="bins", solver=solver)
    assert np.abs(fit.predict(codes) - P).mean() < 0.015
    assert np.abs(fit.model.predict(codes) - u).mean() < 0.06
    overall = counts.sum(axis=0) / counts.sum()
    close(fit.bits, np.sum(counts * np.log2(fit.predict(codes) / overall)) / counts.sum())
    assert fit.held_out_r_squared == pytest.approx(fit.r_squared, abs=0.02)
    assert "bits a read" in fit.summary()


@pytest.mark.parametrize(
    "options", [{"link": "monotone"}, {"link": "sigmoid"}, {"loss": "binomial"}]
)
def test_any_embedding_and_gauge_and_a_metric(options, rng):
    codes, u = trait(rng, pairs=0.2)
    y = rng.binomial(30, expit(2 * u)) / 30
    custom = gk.FunctionEmbedding(SPACE, lambda c: ADDITIVE.design(c) * 1e3)
    fits = [gk.fit(e, codes, y, gauge=Euclidean(), **options) for e in (ADDITIVE, custom)]
    assert np.abs(fits[0].fitted - fits[1].fitted).mean() < 0.02
    whole = gk.fit(all_order(SPACE), codes, y, gauge=ZeroSum(), **options)
    other = whole.fix(WildType("AAAAA"))
    close(other.predict(codes), whole.predict(codes))
    assert other.model.coefficient({0: "A"}) == 0
    projection = ZeroSum().projection(PAIRWISE)
    metric = projection.metric(1 / SPACE.n_sequences)
    fit = gk.fit(PAIRWISE, codes, y, gauge=ZeroSum(), beta=0.1, metric=metric, **options)
    close(projection.fix(fit.minimizer.theta), fit.minimizer.theta, 1e-6)


@pytest.mark.parametrize(
    "options", [{"link": "monotone"}, {"link": "sigmoid"}, {"loss": "binomial"}]
)
@pytest.mark.parametrize("beta", ["auto", "cv", 0.1])
def test_a_held_value_is_met(options, beta, rng):
    codes, u = trait(rng)
    y = rng.binomial(50, expit(u)) / 50
    fit = gk.fit(ADDITIVE, codes, y, gauge=ZeroSum(), hold={"AAAAA": 0.4}, beta=beta, **options)
    close(fit.predict(["AAAAA"]), [0.4], 1e-4)
    assert fit.standard_errors().max() < 0.5


def test_known_errors_weigh_the_rows_and_overdispersion_widens_intervals(rng):
    codes, u = trait(rng, 1500)
    errors = np.where(rng.random(len(u)) < 0.5, 0.01, 0.5)
    y = expit(2 * u) + errors * rng.normal(size=len(u))
    fit = gk.fit(ADDITIVE, codes, y, gauge=ZeroSum(), link="sigmoid", errors=errors)
    assert np.abs(fit.predict(codes) - expit(2 * u)).max() < 0.01
    for beta in ("auto", 1):
        plain, wide = (
            gk.fit(
                ADDITIVE,
                codes,
                rng.binomial(100, expit(u + s * rng.normal(size=len(u)))) / 100,
                weights=np.full(len(u), 100),
                gauge=ZeroSum(),
                loss="binomial",
                beta=beta,
            )
            for s in (0, 0.5)
        )
        assert plain.noise < 1.05 < 2 < wide.noise


def test_a_scan_of_doubles_keeps_the_link_of_its_additive_part(rng):
    embedding = pairwise(gk.SequenceSpace("ACDEFG", 10))
    codes, orders = embedding.spanning_set(), embedding.feature_orders()
    theta = gk.Model(embedding, rng.normal(size=len(orders)) * (orders == 1)).theta
    u = embedding.predict(theta, codes)
    y = expit(2 * (u - u.mean()) / u.std()) + 0.02 * rng.normal(size=len(u))
    fit = gk.fit(embedding, codes, y, gauge=WildType("A" * 10), link="monotone")
    phi = fit.model.predict(codes)
    assert np.corrcoef(phi, u)[0, 1] > 0.98
    close([phi.mean(), phi.var()], [0, 1], 1e-8)
    close(fit.predict(codes), fit.fitted)
    assert "that of the additive part" in fit.summary()


def test_a_model_keeps_its_link_in_files_and_phenotypes_have_their_own(rng, tmp_path):
    codes, u = trait(rng)
    y = pd.DataFrame({"a": expit(2 * u), "b": 5 * expit(-u)}) + 0.05 * rng.normal(size=(len(u), 2))
    gk.registry.register_link("binding", Binding)
    for values, options in [
        (y, {"link": "monotone"}),
        (y, {"link": "sigmoid"}),
        (y["b"], {"link": Binding(4.0)}),
        (y > 0.5, {"loss": "binomial"}),
        (pd.DataFrame(reads(u, rng)[0], columns=list("abcd")), {"loss": "bins"}),
    ]:
        fit = pickle.loads(
            pickle.dumps(gk.fit(ADDITIVE, codes, values, gauge=ZeroSum(), **options))
        )
        gk.save(fit.model, tmp_path / "model.npz")
        again = gk.load(tmp_path / "model.npz").fix(Euclidean())
        close(again.response(codes), fit.predict(codes))
        assert fit.predict(codes).shape == values.shape
        if fit.model.phenotypes:
            close(fit.phenotype("b").predict(codes), fit.predict(codes)[:, 1])
    gk.registry.unregister_link("binding")
    with pytest.raises(gk.InvalidInputError, match="cannot be stored"):
        gk.save(gk.Model(ADDITIVE, fit.model.theta, link=Exponential()), tmp_path / "other.npz")


def test_the_regressor_predicts_on_the_scale_of_y(rng):
    codes, u = trait(rng)
    X, y = SPACE.decode(codes), expit(3 * u)
    assert GaugeRegressor("additive", space=SPACE, link="sigmoid").fit(X, y).score(X, y) > 0.999


def test_splines_are_their_basis_and_have_their_slopes(rng):
    knots, phi = np.sort(rng.normal(size=6)), np.linspace(-5, 5, 201)
    for link in (gk.Monotone(knots, rng.random(7)), gk.Bins(knots, rng.normal(size=(7, 3)))):
        close(link.curves(phi), link.coefficients.T @ link.basis(phi))
        close(link.slope(phi), (link.value(phi + 1e-7) - link.value(phi - 1e-7)) / 2e-7, 1e-5)
        close(link.rescaled(1, 2).value((phi - 1) / 2), link.value(phi))


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([0, 1, 2], {"loss": "binomial"}, r"y\[2\] is 2.0; give 0 or 1"),
        ([0, 1, 0], {"loss": "binomial", "link": "sigmoid"}, "has a link of its own"),
        ([0, 1, 0], {"loss": "binomial", "errors": 1}, "counts tell the noise"),
        ([0, 1, 0], {"loss": "binomial", "hold": {"AAAAA": 1}}, "between 0 and 1"),
        ([1, 1, 1], {"loss": "binomial"}, "same in every row"),
        ([2, 2, 2], {"link": "monotone"}, "same in every row"),
        ([[1, 2], [0, -1], [1, 1]], {"loss": "bins"}, r"y\[1, 1\] is -1.0"),
        ([[1, 2], [0, np.inf], [1, 1]], {"loss": "bins"}, r"y\[1, 1\] is inf"),
        ([1, 2, 3], {"loss": "bins"}, "in each of 2 to 64 bins"),
        ([[0, 0]] * 3, {"loss": "bins"}, "no reads"),
        ([1, 2, 3], {"loss": "poisson"}, "loss is 'poisson'"),
        ([1, 2, 3], {"link": np.exp}, "value and slope"),
        ([1, 2, 3], {"link": "sigmoid"}, "nothing tells the link"),
    ],
)
def test_bad_input_is_named(y, options, message):
    with pytest.raises(gk.InvalidInputError, match=message):
        gk.fit(ADDITIVE, ["AAAAA", "CAAAA", "ACAAA"], y, gauge=ZeroSum(), **options)


def test_separated_labels_give_a_finite_model_or_their_cause(rng):
    codes, u = trait(rng)
    for labels in (u > 0, (rng.random(len(u)) < 0.5) | (codes[:, 0] == 0)):
        fit = gk.fit(ADDITIVE, codes, labels, gauge=ZeroSum(), loss="binomial")
        assert np.abs(fit.model.theta).max() < 200
        with pytest.raises(gk.ConvergenceError, match="separate"):
            gk.fit(ADDITIVE, codes, labels, gauge=ZeroSum(), loss="binomial", beta=0)


@pytest.mark.parametrize("link", ["sigmoid", "monotone"])
def test_a_library_that_is_nearly_all_dead_keeps_its_few_active_variants(link, rng):
    embedding = additive(gk.SequenceSpace(gk.DNA, 8))
    codes = embedding.space.sample(8000, rng=rng)
    u = embedding.predict(rng.normal(size=embedding.n_features), codes)
    truth = expit(8 * (u - np.quantile(u, 0.99)) / u.std())
    fit = gk.fit(
        embedding, codes, truth + 0.03 * rng.normal(size=len(u)), gauge=ZeroSum(), link=link
    )
    assert np.mean((fit.fitted - truth) ** 2) < 0.02 * truth.var()


@pytest.mark.parametrize("pairs", [0, 0.2])
@pytest.mark.parametrize("link", ["sigmoid", "monotone"])
def test_a_library_that_is_nearly_all_dead_gets_its_noise_and_its_share_of_pairs(link, pairs, rng):
    embedding = pairwise(gk.SequenceSpace(gk.DNA, 8))
    codes, orders = embedding.space.sample(8000, rng=rng), embedding.feature_orders()
    truth = gk.Model(embedding, rng.normal(size=len(orders)) * np.array([0, 1, pairs])[orders])
    f = truth.predict(codes)
    y = UNEVEN["99% inactive"](f / f.std(), rng.normal(size=len(f)))
    fit = gk.fit(embedding, codes, y, gauge=ZeroSum(), link=link)
    found, true = (gk.variance_components(own).by_order for own in (fit, truth))
    assert found[2] / found.sum() == pytest.approx(true[2] / true.sum(), rel=0.6, abs=0.002)
    assert fit.noise == pytest.approx(0.03, rel=0.1)


@pytest.mark.parametrize("pairs", [0, 0.2])
def test_noise_that_grows_with_the_value_gives_no_false_pairs(pairs):
    scores = []
    for seed in range(3):
        fit, truth = through_a_link("noise of 20% of the value", "monotone", pairs, seed)
        z = (fit.model.theta - truth) / fit.standard_errors()
        scores += [*np.abs(z[fit.model.embedding.feature_orders() == 2])]
    assert np.mean(np.less(scores, 1.96)) > 0.9
    assert np.mean(np.greater(scores, 3)) < 0.01
    assert "-fold along the link" in fit.summary()
    close(fit.r_squared, 1 - np.mean((fit.fitted - fit.measured) ** 2) / fit.measured.var())


def test_strong_pairs_do_not_hide_a_curve(reference):
    data = gk.io.read_measurements(reference / "poelwijk2019_fluorescence.csv.gz")
    assert "--link" in gk.fit(pairwise(data.space), data.sequences, data.y).summary()


def test_noise_gets_no_trait_and_a_detection_floor_no_pairs():
    embedding = pairwise(gk.SequenceSpace("AC", 8))
    codes = embedding.space.enumerate()
    for rng in map(np.random.default_rng, range(4)):
        u = (codes - 0.5) @ rng.normal(size=8)
        noise = rng.normal(size=256)
        with pytest.raises(gk.InvalidInputError, match="no better than they would noise"):
            gk.fit(embedding, codes, noise, gauge=ZeroSum(), link="monotone")
        y = np.maximum(u / u.std(), 0.5) + 0.02 * noise
        fit = gk.fit(embedding, codes, y, gauge=ZeroSum(), link="monotone")
        variance = gk.variance_components(fit).by_order
        assert variance[2] < 0.01 * variance.sum()
    assert gk.compare(embedding.space, codes, noise).r_squared.max() < 0.03
    labels = gk.fit(embedding, codes, np.arange(256) == 5, gauge=ZeroSum(), loss="binomial")
    assert labels.held_out_r_squared < 0.1


def test_a_fit_that_cannot_converge_says_so(rng):
    class Backwards(Exponential):
        def slope(self, phi):
            return -np.exp(phi)

    codes, u = trait(rng)
    with pytest.raises(gk.GaugekitError, match="slope"):
        gk.fit(ADDITIVE, codes, np.exp(u), gauge=ZeroSum(), link=Backwards())
    with pytest.raises(gk.ConvergenceError):
        gk.fit(ADDITIVE, codes, np.exp(u), gauge=ZeroSum(), link=Exponential(), hold={"AAAAA": -1})


def test_a_linear_summary_says_when_the_measurements_bend(rng):
    space = gk.SequenceSpace(gk.DNA, 8)
    embedding, codes = pairwise(space), space.sample(3000, rng=rng)
    orders, noise = embedding.feature_orders(), 0.1 * rng.normal(size=3000)
    for pairs, curve, bends in [
        (0, np.positive, False),
        (0.5, np.positive, False),
        (0, np.tanh, True),
    ]:
        u = embedding.predict(rng.normal(size=len(orders)) * np.array([0, 1, pairs])[orders], codes)
        for own in (embedding, additive(space)):
            fit = gk.fit(own, codes, curve(u - u.mean()) + noise, gauge=ZeroSum())
            assert ("--link monotone" in fit.summary()) == bends


@pytest.mark.parametrize("pairs", [0, 0.4])
def test_compare_tells_a_curve_from_real_pairs(pairs, rng):
    codes, u = trait(rng, 1500, pairs)
    y = expit(3 * u - 2) + 0.03 * rng.normal(size=len(u))
    table = gk.compare(SPACE, codes, y).set_index(["link", "order"])
    assert table.gain["none", 2] > 0.05
    assert (table.gain["monotone", 2] > 0.01) == bool(pairs)
    alone = gk.fit(ADDITIVE, codes, y, gauge=ZeroSum())
    close(table.r_squared["none", 1], alone.held_out_r_squared)


REAL = [
    ("mpsa_splicing", additive, 0.561),
    ("mpsa_splicing", pairwise, 0.699),
    ("amyloid_scan", additive, 0.790),
    ("poelwijk2019_fluorescence", additive, 0.584),
    ("poelwijk2019_fluorescence", pairwise, 0.950),
    ("gb1_olson2014_scan", additive, 0.9404),
    ("sortseq_lac_promoter", additive, 0.637),
]


@pytest.mark.parametrize(("name", "make", "best"), REAL)
def test_real_data_score_as_well_as_with_the_peers(name, make, best, reference):
    table = pd.read_csv(reference / f"{name}.csv.gz", dtype={"x": str})
    space = gk.SequenceSpace(sorted(set("".join(table.x))), len(table.x[0]))
    train, test = table[table.set != "test"], table[table.set == "test"]
    if "y" in table:
        fit = gk.fit(make(space), train.x, train.y, gauge=ZeroSum(), link="monotone")
        score = 1 - np.mean((fit.predict(test.x) - test.y) ** 2) / np.var(test.y)
    else:
        fit = gk.fit(make(space), train.x, train.filter(like="ct_"), gauge=ZeroSum(), loss="bins")
        counts = test.filter(like="ct_").to_numpy()
        shares = counts / counts.sum()
        score = np.sum(shares * np.log2(fit.predict(test.x) / shares.sum(axis=0)))
    assert score >= best - 0.003


def test_a_steep_link_from_an_earlier_fit_is_kept_and_gives_that_fit_again(reference):
    data = gk.io.read_measurements(reference / "mpsa_splicing.csv.gz")
    arguments = additive(data.space), data.sequences, data.y
    first = gk.fit(*arguments, gauge=ZeroSum(), link="monotone")
    again = gk.fit(*arguments, gauge=ZeroSum(), link=first.model.link)
    assert again.model.link is first.model.link
    assert again.r_squared > first.r_squared - 0.002
