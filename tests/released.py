"""A model of every kind that the first release could store.

Run under that release, this wrote tests/stored/version-1.
"""

import sys
from pathlib import Path

import numpy as np

import gaugekit as gk
from gaugekit_allorder import Equitable, Euclidean, Parametric, Trivial, all_order
from gaugekit_example import KmerCounts, Mutagenized
from gaugekit_hierarchical import Empirical, Hierarchical, WildType, ZeroSum, additive, pairwise


def models():
    space = gk.SequenceSpace.per_site(["BA", "C-G", "AC"], [39, "x", 7])
    p, codes = [[0.25, 0.75], [0.5, 0.3, 0.2], [0.1, 0.9]], space.enumerate()

    def model(embedding, *batch, dtype=float):
        steps = np.arange(embedding.n_features * np.prod(batch, dtype=int))
        return gk.Model(embedding, (steps**2 % 17).reshape(-1, *batch).astype(dtype))

    pairs = model(pairwise(space))
    rows = np.eye(pairs.embedding.n_features)
    kept = np.flatnonzero(_free(pairs))
    matrix = gk.MatrixEmbedding(
        [[1, 2, 3], [1, 0, 1]], sequences=["A", "NA"], names="abc", orders=[0, 1, 1]
    )
    both = gk.concatenate(additive(space), pairwise(space))
    return {
        "batch": model(additive(space), 2, dtype=np.float32),
        "trivial": model(all_order(space)).fix(Trivial()),
        "parametric": pairs.fix(Parametric({39: 1, "x": np.inf, 7: 2}, p)),
        "equitable": pairs.fix(Equitable(p)),
        "zero-sum": pairs.fix(ZeroSum()),
        "wild-type": pairs.fix(WildType("A-C")),
        "hierarchical": pairs.fix(Hierarchical(space.region({"x": "CG"}))),
        "empirical": pairs.fix(Empirical(space.decode(codes), np.arange(1, 13), 0.01)),
        "basis": pairs.fix(gk.BasisGauge(rows[:, kept])),
        "constraint": pairs.fix(gk.ConstraintGauge(np.delete(rows, kept, axis=0))),
        "metric": pairs.fix(gk.MetricGauge(np.arange(1, len(rows) + 1))),
        "product": pairs.fix(gk.ProductGauge([np.r_[0, row] for row in p])),
        "averaging": gk.order_component(pairs, 1, p),
        "library": gk.order_component(pairs, 1, gk.Library(space, codes, np.arange(1, 13))),
        "matrix": model(matrix).fix(gk.PinnedGauge(["c"])),
        "combination": model(gk.select(both, [0, 1, 2, 20])).fix(Euclidean()),
        "plugin-embedding": model(KmerCounts(gk.SequenceSpace("AC", 4), 3)),
        "plugin-gauge": pairs.fix(Mutagenized("A-C", 0.3)),
    }


def _free(model):
    """The patterns that have no site's first character."""
    patterns = map(model.embedding.pattern, range(model.embedding.n_features))
    return [all(model.space.index(at, c) for at, c in own.items()) for own in patterns]


if __name__ == "__main__":
    gk.registry.register_embedding("kmer-counts", KmerCounts, replace=True)
    gk.registry.register_gauge("mutagenized", Mutagenized, replace=True)
    for name, made in models().items():
        gk.save(made, Path(sys.argv[1], f"{name}.npz"))
