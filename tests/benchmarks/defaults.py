"""The default fit: what it concludes where the truth is known, and its cost beside "cv"."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import gaugekit as gk
from gaugekit_allorder import all_order
from gaugekit_hierarchical import ZeroSum, pairwise
from timing import REFERENCE, header, once, row, shown, side_by_side, times

sys.path.append(str(Path(__file__).parent.parent))
import simulated

SEEDS = 20
EPISTASIS = [0.02, 0.05, 0.15, 0.5]


def simulations(design, known):
    coverage, slopes, gains = [], [], []
    for epistasis in EPISTASIS[: 1 if design == "single mutants" else None]:
        covered = []
        for seed in range(SEEDS):
            trial = simulated.experiment(design, known, epistasis, [seed, int(100 * epistasis)])
            fit = simulated.fitted(trial)
            if "include the noise" not in fit.summary():
                covered.append(simulated.covered(trial, fit))
            if epistasis == EPISTASIS[-1] or design == "single mutants":
                slopes.append(simulated.slope(trial, fit))
            if seed < 2:
                fits = fit, simulated.fitted(trial, beta="cv")
                gains.append(np.subtract(*(simulated.r_squared(trial, design, f) for f in fits)))
        coverage.append([np.mean(order) for order in zip(*covered, strict=True)])
    by_order = [" ".join(f"{100 * c:.0f}" for c in order) for order in zip(*coverage, strict=True)]
    row(design, known, *[*by_order, "", ""][:2], f"{np.mean(slopes):.2f}", f"{min(gains):+.4f}")


def real_cases():
    gb1 = gk.datasets.gb1()
    yield "GB1, pairwise", pairwise(gb1.space), gb1.sequences, gb1.y, None
    yield "GB1, all-order", all_order(gb1.space), gb1.sequences, gb1.y, None
    if REFERENCE.exists():
        scan = pd.read_csv(REFERENCE / "amyloid_scan.csv.gz")
        embedding = pairwise(gk.SequenceSpace(gk.PROTEIN + "*", 42))
        yield "amyloid, with its errors", embedding, scan.x, scan.y, scan.dy.to_numpy()
        yield "amyloid, without", embedding, scan.x, scan.y, None
        sites = pd.read_csv(REFERENCE / "mpsa_splicing.csv.gz")
        yield (
            "splice sites, pairwise",
            pairwise(gk.SequenceSpace(gk.RNA, 9)),
            sites.x,
            sites.y,
            None,
        )


def beside_cv(name, embedding, sequences, y, errors):
    codes, y = embedding.space.encode(sequences), np.asarray(y)
    test = np.random.default_rng(1).random(len(y)) < 0.2
    known = None if errors is None else errors[~test]
    fit = partial(gk.fit, embedding, codes[~test], y[~test], gauge=ZeroSum(), errors=known)
    fit(beta=1)
    models, scores = [], []
    taken = [once(lambda beta=beta: models.append(fit(beta=beta).model)) for beta in ("auto", "cv")]
    for model in models:
        scores.append(1 - np.mean((model.predict(codes[test]) - y[test]) ** 2) / y[test].var())
    row(name, *(f"{score:.4f}" for score in scores), *map(shown, taken), times(taken[1] / taken[0]))


def summaries():
    rng = np.random.default_rng(0)
    peptides, dna = gk.SequenceSpace(gk.PROTEIN, 12), gk.SequenceSpace(gk.DNA, 30)
    scan = gk.SequenceSpace(gk.PROTEIN, 40)
    for name, space, codes in [
        ("5,000 random peptides", peptides, peptides.sample(5000, rng=0)),
        ("50,000 random peptides", peptides, peptides.sample(50_000, rng=0)),
        ("20,000 random DNA 30-mers", dna, dna.sample(20_000, rng=0)),
        ("an error-prone scan of 40 residues", scan, simulated.error_prone(scan, 30_000, 2, rng)),
        ("GB1", gk.datasets.gb1().space, gk.datasets.gb1().sequences),
    ]:
        y = rng.normal(size=len(codes))
        fit = partial(gk.fit, pairwise(space), codes, y, gauge=ZeroSum(), beta=1)
        alone, both = side_by_side(fit, lambda fit=fit: fit().summary())
        row(name, shown(alone), times(both / alone - 1))


def main():
    header("Design", "Known", "Cover, order 1", "Cover, order 2", "Slope", "Least gain on cv")
    for design in simulated.DESIGNS:
        for known in simulated.KNOWN:
            simulations(design, known)
    header("Data", "Test R², auto", "Test R², cv", "auto", "cv", "Faster by")
    for case in real_cases():
        beside_cv(*case)
    header("Pairwise model of", "A fit at β = 1", "summary() over that fit")
    summaries()
