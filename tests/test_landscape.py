"""Every order on the grid: against a dense Gaussian process, and on known truths."""

import tracemalloc
from functools import reduce
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import gaugekit as gk
import simulated
from brute import close
from gaugekit.cli.commands import gaugekit
from gaugekit_allorder import Euclidean, Parametric, Trivial, all_order
from gaugekit_hierarchical import Empirical, Hierarchical, WildType, ZeroSum

SPACE = gk.SequenceSpace.per_site(["AC", "ACGT", "XYZ", "ACGTN"], [3, 5, "b", 9])
CONSTANT = gk.SequenceSpace.per_site(["AC", "G", "ACGT", "XYZ", "T"])


def dense_process(landscape, codes, y, variances):
    """Return the posterior's mean and covariance, from a projector for each set of sites."""
    space = landscape.space
    K = np.zeros((space.n_sequences,) * 2)
    for order in range(1, space.length + 1):
        for sites in combinations(range(space.length), order):
            each = [
                np.eye(a) - 1 / a if site in sites else np.full((a, a), 1 / a)
                for site, a in enumerate(space.sizes)
            ]
            K += landscape.prior_variances[order] * reduce(np.kron, each)
    rows = np.ravel_multi_index(codes.T, space.sizes)
    inverse = np.linalg.inv(K[np.ix_(rows, rows)] + np.diag(variances))
    weights = K[:, rows] @ inverse
    rest, total = 1 - weights.sum(axis=1), inverse.sum()  # the constant has a flat prior
    mean = weights @ y + rest * (inverse @ y).sum() / total
    return mean, K - weights @ K[rows] + np.outer(rest, rest) / total


def measured(space, rng, n=90):
    f = simulated.landscape(space, 0.4 ** np.arange(space.length), rng)
    rows, errors = rng.integers(len(f), size=n), rng.uniform(0.1, 0.6, n)
    return space.enumerate()[rows], 7 + f[rows] + errors * rng.normal(size=n), errors


@pytest.mark.parametrize("space", [SPACE, CONSTANT])
@pytest.mark.parametrize("known", ["errors", "weights", "neither"])
def test_a_dense_gaussian_process_agrees(space, known, rng):
    codes, y, errors = measured(space, rng)
    weights = errors**-2 if known == "weights" else np.ones(len(y))
    found = gk.fit_landscape(
        space, codes, y, errors if known == "errors" else None, weights=weights
    )
    variances = errors**2 * (known == "errors") + found.noise**2 / weights
    mean, covariance = dense_process(found, codes, y, variances)
    close(found.predict(space.enumerate()), mean, 1e-4)
    close(found.prediction_errors(space.enumerate()) ** 2, covariance.diagonal(), 1e-7)
    parts = [
        simulated.variance_by_order(space, f)
        for f in (mean, *np.linalg.cholesky(covariance + 1e-12 * np.eye(len(mean))).T)
    ]
    close(found.variance_by_order, np.sum(parts, axis=0), 0.02)


def test_a_larger_grid_solves_for_a_few_errors_and_samples_many(rng):
    space = gk.SequenceSpace.per_site(["ACGTN", "ACG", "ABCDEFG", "ACGTN", "ACGT"])
    codes, y, errors = measured(space, rng, 900)
    found, every = gk.fit_landscape(space, codes, y, errors), space.enumerate()
    mean, covariance = dense_process(found, codes, y, errors**2 + found.noise**2)
    close(found.values, mean, 1e-4)
    close(found.prediction_errors(every[:20]) ** 2, covariance.diagonal()[:20], 1e-6)
    ratios = found.prediction_errors(every, 200) / np.sqrt(covariance.diagonal())
    assert abs(ratios.mean() - 1) < 0.02
    assert np.abs(ratios - 1).max() < 0.25


P = [[0.3, 0.7], [0.1, 0.2, 0.7, 0], [0.5, 0.3, 0.2], [0.1, 0.1, 0.2, 0.2, 0.4]]
GAUGES = [ZeroSum(), WildType("CGYN"), Hierarchical(P), Euclidean(), Trivial(), Parametric(2, P)]


@pytest.mark.parametrize("gauge", [*GAUGES, Empirical(SPACE.sample(400, P, rng=0))], ids=repr)
@pytest.mark.parametrize("order", [0, 1, 2, None])
def test_its_model_is_the_all_order_one_cut_short(gauge, order, rng):
    codes, y, errors = measured(SPACE, rng)
    found = gk.fit_landscape(SPACE, codes, y, errors)
    mean, covariance = dense_process(found, codes, y, errors**2 + found.noise**2)
    X = all_order(SPACE).design(SPACE.enumerate()).toarray()
    linear = (
        gk.Model(all_order(SPACE), np.linalg.pinv(X))
        .fix(gauge)
        .truncate(order or 4 * (order is None))
    )
    model = found.model(gauge, order)
    close(model.theta, linear.theta @ mean, 1e-4)
    variances = np.einsum("ij,jk,ik->i", linear.theta, covariance, linear.theta)
    close(found.standard_errors(gauge, order) ** 2, variances, 1e-6)
    assert model.gauge is None or gauge.projection(model.embedding).contains(model.theta)


def test_a_low_order_needs_no_all_order_theta_nor_sites_that_do_not_vary(rng):
    space = gk.SequenceSpace.per_site(["AC"] * 17 + ["G"] * 60)  # 3¹⁷ × 2⁶⁰ parameters
    codes = space.sample(20_000, rng=rng)
    y = codes[:, 0] + 2.0 * codes[:, 1] * codes[:, 2] + rng.normal(size=len(codes)) / 10
    model = gk.fit_landscape(space, codes, y).model(ZeroSum(), 2)
    close(model.coefficient({1: "C", 2: "C"}), 0.5, 0.01)


@pytest.mark.parametrize(("letters", "length"), [("AC", 12), (gk.DNA, 6), (gk.PROTEIN, 3)])
@pytest.mark.parametrize("share", [1, 0.3])
@pytest.mark.parametrize("errors", [None, 1.0])
def test_noise_does_not_pass_for_higher_orders(letters, length, share, errors, rng):
    space = gk.SequenceSpace(letters, length)
    for _ in range(3):
        f = simulated.landscape(space, [1], rng)
        rows = rng.random(len(f)) < share
        y = f[rows] + rng.normal(size=rows.sum())
        variance = gk.fit_landscape(space, space.enumerate()[rows], y, errors).variance_by_order
        assert variance[0] == 0
        assert variance[2:].sum() < 0.05 * variance.sum()
        assert abs(variance[1] - 1) < 0.2


@pytest.mark.parametrize("known", ["errors", "replicates", "neither"])
def test_intervals_hold_each_orders_variance(known, rng):
    space, held = gk.SequenceSpace(gk.DNA, 6), []
    for _ in range(12):
        f = simulated.landscape(space, [1, 0.7, 0.3, 0.1, 0.02, 0.002], rng)
        rows = np.repeat(rng.permutation(len(f))[:2000], 1 + (known == "replicates"))
        y = f[rows] + 0.5 * rng.normal(size=len(rows))
        found = gk.fit_landscape(
            space, space.enumerate()[rows], y, 0.5 if known == "errors" else None
        )
        (low, high), truth = (
            found.variance_intervals[1:].T,
            simulated.variance_by_order(space, f)[1:],
        )
        held.append((low <= truth) & (truth <= high))
        assert (high - low).max() < 0.35
    assert np.mean(held) > 0.87


def test_exact_values_are_kept_whatever_their_unit(rng):
    space = gk.SequenceSpace(gk.DNA, 5)
    f, codes = simulated.landscape(space, [1, 0.5], rng), space.enumerate()
    for unit in (1e-9, 1, 1e9):
        found = gk.fit_landscape(space, codes[::3], unit * (f[::3] + 100))
        close(found.values / unit - 100, f, 1e-3)
    twice = gk.fit_landscape(space, np.r_[codes, codes], np.tile(f + rng.normal(size=len(f)), 2))
    assert 0.85 < twice.noise < 1.15  # copies are no replicates


@pytest.mark.parametrize(
    ("weight", "others", "error"),
    [(1e-7, 1e-7, None), (1e9, 1e9, None), (1e-12, 1, None), (1e8, 1, None), (1, 1, 1e8)],
)
def test_no_scale_of_weights_and_no_single_row_decides(weight, others, error, rng):
    space = gk.SequenceSpace(gk.DNA, 5)
    f, weights = simulated.landscape(space, [1, 0.2], rng), np.r_[weight, np.full(1023, others)]
    scatter = np.r_[error or 0.3 * (others / weight) ** 0.5, np.full(1023, 0.3)]
    y = f + scatter * rng.normal(size=1024)
    found = gk.fit_landscape(space, space.enumerate(), y, error and scatter, weights=weights)
    close(found.variance_by_order, [0, 1, 0.2, 0, 0, 0], 0.06)
    assert error or abs(found.noise / others**0.5 - 0.3) < 0.04


def test_precise_replicates_show_a_rugged_landscape(rng):
    space = gk.SequenceSpace(gk.DNA, 5)
    y = rng.normal(size=1024).repeat(2) + 0.01 * rng.normal(size=2048)
    found = gk.fit_landscape(space, space.enumerate().repeat(2, axis=0), y)
    assert 0.009 < found.noise < 0.011
    assert "by the replicates" in found.summary()


def test_a_lone_active_sequence_is_kept(rng):
    space = gk.SequenceSpace("AG", 4)
    found = gk.fit_landscape(space, space.enumerate(), np.eye(16)[-1] + rng.normal(size=16) / 50)
    assert found.predict(["GGGG"]) > 0.9
    assert "Noise: unknown" in found.summary()


def test_a_gauge_that_needs_every_site_gets_them(rng):
    found = gk.fit_landscape(CONSTANT, *measured(CONSTANT, rng))
    for gauge in Trivial(), ZeroSum():
        close(found.model(gauge).predict(CONSTANT.enumerate()), found.values)


def test_it_holds_a_dozen_grids_at_most(rng):
    space = gk.SequenceSpace(gk.DNA, 9)
    codes = space.sample(space.n_sequences // 10, rng=rng)
    y = (codes == 0).sum(axis=1) + rng.normal(size=len(codes))
    gk.fit_landscape(space, codes, y)  # compiling takes memory too
    tracemalloc.start()
    gk.fit_landscape(space, codes, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * 8 * space.n_sequences


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((gk.SequenceSpace(gk.DNA, 30), ["A" * 30] * 5000, [0] * 5000), "use fit.*order 2"),
        ((gk.SequenceSpace(gk.DNA, [2, 3]), ["AC", "ACG"], [0, 1]), "length"),
        ((SPACE, ["AAXA", "CAXA"], [1, 1]), "y does not differ"),
        ((SPACE, ["AAXA", "CAXA"], [1, np.nan]), r"y\[1\] is nan"),
        ((SPACE, ["AAXA", "CAXA"], [[1, 2], [3, 4]]), "one at a time"),
        ((SPACE, ["AAXA", "CAXA"], [1, 2], [1, 0]), r"errors\[1\] is 0"),
        ((SPACE, [], []), "empty"),
        ((all_order(SPACE), ["AAXA"], [1]), "space is"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(gk.GaugekitError, match=message):
        gk.fit_landscape(*arguments)


def test_the_command_and_compare(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    space = gk.SequenceSpace(gk.DNA, 5)
    f = simulated.landscape(space, [1, 0.5, 0.5], rng)
    table = pd.DataFrame({"sequence": space.decode(space.enumerate()), "y": f})
    table.assign(y=f + 0.3 * rng.normal(size=len(f))).sample(800, random_state=0).to_csv("a.csv")
    flags = "-o v.csv --predictions p.csv --parameters m.csv --parameters m.npz --order 2"
    run = CliRunner().invoke(gaugekit, f"landscape a.csv {flags} --uncertainty --report a.html")
    assert run.exit_code == 0, run.output
    close(pd.read_csv("v.csv").variance, [1, 0.5, 0.5, 0, 0], 0.06)
    found = pd.read_csv("p.csv")
    assert 0.9 < np.mean(np.abs(found.prediction - f) < 1.96 * found.standard_error) < 0.99
    close(gk.io.read_model("m.csv").theta, gk.load("m.npz").theta)
    assert pd.read_csv("m.csv").standard_error.between(0.005, 0.1).all()
    assert "without the noise" in Path("a.html").read_text(encoding="utf-8")
    said = CliRunner().invoke(gaugekit, "compare a.csv -o c.csv --report c.html").output
    scores = pd.read_csv("c.csv").set_index("model").r_squared
    assert f"`landscape`: {scores['landscape']:.3f}" in said
    assert scores["landscape"] > scores["patterns"].max() - 0.02
    for flags in ("--link sigmoid", "--order 2", "--predictions a.csv"):
        assert CliRunner().invoke(gaugekit, f"landscape a.csv {flags}").exit_code == 2
