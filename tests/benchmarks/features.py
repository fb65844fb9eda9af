"""Custom features: the plugin beside a plain function, and joined to a large pattern model."""

from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

import gaugekit as gk
from gaugekit_features import SCALES, gapped_kmers
from gaugekit_hierarchical import ZeroSum, pairwise
from timing import REFERENCE, header, row, shown, side_by_side, times

PROTEIN = gk.SequenceSpace(gk.PROTEIN, 55)


def plain_gapped(space, k, window):
    shapes = np.array(list(combinations(range(window), k)))
    places = shapes + np.arange(space.length - window + 1)[:, None, None]

    def count(codes):
        words = sum(codes[:, places[..., i]] * 4 ** (k - 1 - i) for i in range(k))
        columns = (words + 4**k * np.arange(len(shapes))).ravel()
        rows = np.repeat(np.arange(len(codes)), places[..., 0].size)
        return coo_array((np.ones(len(rows)), (rows, columns)), (len(codes), len(shapes) * 4**k))

    return gk.FunctionEmbedding(space, count, places.reshape(-1, k).tolist())


def gapped():
    header("Freedoms of gapped k-mers", "Features", "Plugin", "Plain function", "Faster by")
    for window, k, length in (6, 4, 30), (8, 5, 30):
        space = gk.SequenceSpace(gk.DNA, length)
        jobs = [partial(freedoms, make, space, k, window) for make in (gapped_kmers, plain_gapped)]
        own, other = side_by_side(*jobs)
        size = gapped_kmers(space, k, window).n_features
        name = f"l = {window}, k = {k}, {length} bases"
        row(name, f"{size:,}", shown(own), shown(other), times(other / own))


def freedoms(make, *arguments):
    return gk.freedom_space(make(*arguments))


def joined():
    """Return a pairwise model with four totals, five products along a helix, and one triple."""
    scales = np.array([[own[c] for own in SCALES.values()] for c in gk.PROTEIN], float)
    scales = np.ascontiguousarray((scales / scales.std(axis=0)).T)

    def features(codes):
        h, v, q, a = (own.take(codes) for own in scales)
        products = [(h, h), (v, v), (q, q), (a, a), (h, v)]
        helix = [np.einsum("ij,ij->i", x[:, :-4], y[:, 4:]) for x, y in products]
        core = h[:, 3] * h[:, 24] * h[:, 50]
        return np.column_stack([*(own.sum(axis=1) for own in (h, v, q, a)), *helix, core])

    sets = [*((i, i + 4) for i in range(51)), (3, 24, 50)]
    own = gk.FunctionEmbedding(PROTEIN, features, sets, orders=[1] * 4 + [2] * 5 + [3])
    return gk.concatenate(pairwise(PROTEIN), own)


def beside_patterns():
    header("Pairwise, 55 protein sites, and ten features", "Time", "Beside", "Its time", "Ratio")

    def compared(name, job, other, reference):
        own, theirs = side_by_side(job, reference)
        row(name, shown(own), other, shown(theirs), times(own / theirs))

    compared(
        "Setting up the zero-sum gauge",
        lambda: ZeroSum().projection(joined()),
        "`PinnedGauge`",
        lambda: gk.PinnedGauge().projection(joined()),
    )
    both, plain, rng = joined(), pairwise(PROTEIN), np.random.default_rng(0)
    fixes = [
        partial(ZeroSum().projection(e).fix, rng.normal(size=e.n_features)) for e in (both, plain)
    ]
    compared("Applying it", fixes[0], "The plain model", fixes[1])
    codes = PROTEIN.sample(20_000, rng=rng)
    data = {
        "20,000 random sequences": (codes, both.predict(rng.normal(size=both.n_features), codes))
    }
    if (path := REFERENCE / "gb1_olson2014_scan.csv.gz").exists():
        table = pd.read_csv(path, usecols=["x", "y"])
        data["Olson's scan"] = table.x.tolist(), table.y.to_numpy()
    for name, (sequences, y) in data.items():
        for beta in 1, "auto":
            fits = [partial(fitted, e, sequences, y, beta) for e in (both, plain)]
            compared(f"A fit to {name}, β = {beta}", fits[0], "The plain model", fits[1])


def fitted(embedding, sequences, y, beta):
    return gk.fit(embedding, sequences, y, gauge=ZeroSum(), beta=beta).model


def main():
    gapped()
    beside_patterns()
