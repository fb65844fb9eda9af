"""Fits through links and of counts: beside the peers, and on known truths.

The peers need other pins. Each runs only if a variable names its Python.
"""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import gaugekit as gk
from gaugekit_hierarchical import ZeroSum, additive, pairwise
from timing import REFERENCE, header, limited, once, process, row, shown, side_by_side, times

sys.path.insert(0, str(Path(__file__).parent.parent))
import simulated

PYTHONS = {"dms_variants": "GAUGEKIT_DMS_VARIANTS_PYTHON", "mavenn": "GAUGEKIT_MAVENN_PYTHON"}
REAL = [
    ("Splicing", "mpsa_splicing", additive, None),
    ("Splicing", "mpsa_splicing", pairwise, "mpsa_ge_pairwise"),
    ("Amyloid", "amyloid_scan", additive, None),
    ("Fluorescence", "poelwijk2019_fluorescence", additive, None),
    ("Fluorescence", "poelwijk2019_fluorescence", pairwise, None),
    ("lac promoter, bins", "sortseq_lac_promoter", additive, "sortseq_mpa_additive"),
    ("Olson", "gb1_olson2014_scan", additive, "gb1_ge_additive"),
]
OLSON = """
import sys, time, pandas as pd, gaugekit as gk
from gaugekit_hierarchical import ZeroSum, pairwise
table = pd.read_csv(sys.argv[1], usecols=["x", "y"])
embedding, link = pairwise(gk.SequenceSpace(gk.PROTEIN, 55)), sys.argv[3] or None
beta = "auto" if sys.argv[2] == "auto" else float(sys.argv[2])
start = time.perf_counter()
gk.fit(embedding, table.x, table.y, gauge=ZeroSum(), beta=beta, link=link).model
peak = open("/proc/self/status").read().split("VmHWM:")[1].split()[0]
print(time.perf_counter() - start, peak)
"""


def score(predictions, test):
    if "y" in test:
        known = ~np.isnan(predictions)  # dms_variants leaves out what has an unseen mutation
        return 1 - np.mean((predictions - test.y)[known] ** 2) / np.var(test.y[known])
    shares = test.filter(like="ct_").to_numpy(float)
    shares = shares / shares.sum()
    return np.sum(shares * np.log2(predictions / shares.sum(axis=0)))


def peer(name, path, example):
    if not Path(python := os.environ.get(PYTHONS[name], "")).is_file():
        return None
    command = [python, Path(__file__).with_name("link_peers.py"), name, path, str(example)]
    try:
        said = subprocess.run(command, check=True, capture_output=True, timeout=600).stdout
    except subprocess.TimeoutExpired:
        return None
    seconds, predictions = json.loads(said.splitlines()[-1])
    return seconds, np.array(predictions)


def fit(make, space, sequences, y, beta):
    options = {"loss": "bins"} if y.ndim == 2 else {"link": "monotone"}
    return gk.fit(make(space), sequences, y, gauge=ZeroSum(), beta=beta, **options).model


def real_data():
    header("Data", "Model", "Score", "Default", "β = 1", "Peer", "Its score", "Faster by")
    for name, file, make, example in REAL:
        table = pd.read_csv(path := REFERENCE / f"{file}.csv.gz", dtype={"x": str})
        train, test = table[table.set != "test"], table[table.set == "test"]
        space = gk.SequenceSpace(sorted(set("".join(table.x))), len(table.x[0]))
        y = (train.y if "y" in train else train.filter(like="ct_")).to_numpy()
        jobs = [partial(fit, make, space, train.x.tolist(), y, beta) for beta in ("auto", 1)]
        own = score(jobs[0]().response(test.x), test)
        ours = side_by_side(*jobs)
        cells = [name, make.__name__, f"{own:.4f}", *map(shown, ours)]
        peers = ["dms_variants"] * (make is additive and y.ndim == 1) + ["mavenn"] * bool(example)
        found = {one: result for one in peers if (result := peer(one, path, example))}
        for one, (seconds, predictions) in found.items():
            ratios = ", ".join(times(seconds / taken) for taken in ours)
            row(*cells, f"{one}, {shown(seconds)}", f"{score(predictions, test):.4f}", ratios)
        if not found:
            row(*cells, "", "", "")


def regression(embedding, sequences, y, solver, tol):
    X = embedding.design(sequences)[:, 1:]
    peer = LogisticRegression(solver=solver, tol=tol, max_iter=10**4).fit(X, y)
    return peer.decision_function(X[:2000])


def logistic():
    header("Labels", "Parameters", "gaugekit", "scikit-learn's fastest", "Faster by")
    rng = np.random.default_rng(0)
    for alphabet, length, make, n in [
        (gk.DNA, 20, additive, 100_000),
        (gk.DNA, 12, pairwise, 50_000),
        (gk.PROTEIN, 4, pairwise, 150_000),
        (gk.PROTEIN, 10, pairwise, 100_000),
    ]:
        embedding = make(gk.SequenceSpace(alphabet, length))
        sequences = embedding.space.decode(embedding.space.sample(n, rng=rng))
        sizes = 0.3 ** embedding.feature_orders()
        f = embedding.predict(rng.normal(size=len(sizes)) * sizes, sequences)
        y = rng.random(n) < expit(2 * (f - f.mean()) / f.std())
        ours = partial(gk.fit, embedding, sequences, y, gauge=ZeroSum(), loss="binomial", beta=1)
        exact, taken = ours().model.predict(sequences[:2000]), {}

        theirs = partial(regression, embedding, sequences, y)
        for solver in ["newton-cg", "lbfgs", *["newton-cholesky"] * (len(sizes) < 5000)]:
            for tol in 10.0 ** -np.arange(4, 11):  # the loosest that gives log-odds to 0.001
                if (found := limited(partial(theirs, solver, tol), 20)) is None:
                    break
                if np.abs(found - exact).max() < 1e-3:
                    taken[solver, tol] = once(partial(theirs, solver, tol))
                    break
        best = min(taken, key=taken.get)
        own, other = side_by_side(ours, partial(theirs, *best))
        row(
            f"{n:,} of length {length}, {make.__name__}, {len(alphabet)} letters",
            f"{len(sizes):,}",
            shown(own),
            f"{shown(other)}, {best[0]}",
            times(other / own),
        )


def olson():
    header("Olson, pairwise", "Linear", "With a link", "Ratio", "Peak memory")
    for beta in ("1", "auto"):
        path = REFERENCE / "gb1_olson2014_scan.csv.gz"
        (linear, _), (linked, peak) = (
            map(float, process("-c", OLSON, path, beta, link)().stdout.split())
            for link in ("", "monotone")
        )
        row(
            f"β = {beta}",
            shown(linear),
            shown(linked),
            times(linked / linear),
            f"{peak / 1e6:.2f} GB",
        )


def truths():
    header("Truth", "Fit", "No pairs: their variance", "Their z over 3", "Pairs: slope", "Coverage")
    cases = [(curve, "monotone") for curve in (*simulated.CURVES, *simulated.UNEVEN)]
    for curve, link in [*cases, *(("sigmoid", one) for one in ("sigmoid", "binomial", "bins"))]:
        found = []
        for seed in range(20):
            plain, _ = simulated.through_a_link(curve, link, 0, seed)
            planted, truth = simulated.through_a_link(curve, link, 0.3, seed)
            pairs, theta = plain.model.embedding.feature_orders() == 2, planted.model.theta
            variance = gk.variance_components(plain).by_order
            found.append(
                [
                    variance[2] / variance.sum(),
                    np.mean(np.abs(plain.model.theta / plain.standard_errors())[pairs] > 3),
                    theta[pairs] @ truth[pairs] / (truth[pairs] @ truth[pairs]),
                    np.mean((np.abs(theta - truth) < 1.96 * planted.standard_errors())[pairs]),
                ]
            )
        share, large, slope, covered = np.mean(found, axis=0)
        row(curve, link, f"{share:.3%}", f"{large:.1%}", f"{slope:.2f}", f"{covered:.1%}")


def main():
    truths()
    logistic()
    if REFERENCE.exists():
        olson()
        real_data()
