"""Models and arrays of odd shapes, and EVcouplings' compiled zero-sum of couplings."""

from functools import partial
from itertools import product

import numpy as np

import gaugekit as gk
from gaugekit_allorder import all_order
from gaugekit_hierarchical import (
    Hierarchical,
    ZeroSum,
    additive,
    from_hierarchy,
    k_adjacent,
    k_order,
    pairwise,
)
from timing import header, once, row, shown, side_by_side, times

SPACE, CODONS = gk.SequenceSpace, ["".join(codon) for codon in product(gk.DNA, repeat=3)]


def irregular():
    space, rng = SPACE(gk.PROTEIN[:6], 200), np.random.default_rng(0)
    orbits = [rng.choice(200, rng.integers(2, 6), replace=False).tolist() for _ in range(800)]
    return from_hierarchy(gk.Hierarchy.generated_by(space, orbits))


def usual():
    return pairwise(SPACE(gk.PROTEIN, 100))


MODELS = {
    "all-order binary L = 14": lambda: all_order(SPACE("01", 14)),
    "3-order binary L = 120": lambda: k_order(SPACE("01", 120), 3),
    "pairwise binary L = 2,000": lambda: pairwise(SPACE("01", 2000)),
    "3-adjacent protein L = 2,000": lambda: k_adjacent(SPACE(gk.PROTEIN, 2000), 3),
    "additive protein L = 2,000": lambda: additive(SPACE(gk.PROTEIN, 2000)),
    "pairwise, 1 to 20 letters a site": lambda: pairwise(
        SPACE.per_site([gk.PROTEIN[: 1 + i % 20] for i in range(200)])
    ),
    "pairwise codons L = 40": lambda: pairwise(SPACE(CODONS, 40)),
    "5-order protein L = 5, as tables": lambda: k_order(SPACE(gk.PROTEIN, 5), 5),
    "irregular hierarchy": irregular,
}
ARRAYS = {
    "float32": (usual, lambda draw, m: draw(m).astype(np.float32)),
    "strided": (usual, lambda draw, m: draw(2 * m)[::2]),
    "batch of 3": (usual, lambda draw, m: draw((m, 3))),
    "batch of 3, Fortran order": (usual, lambda draw, m: draw((3, m)).T),
    "batch of 4,000": (lambda: pairwise(SPACE(gk.PROTEIN, 4)), lambda draw, m: draw((m, 4000))),
    "batch of 4,000, Fortran order": (
        lambda: pairwise(SPACE(gk.PROTEIN, 4)),
        lambda draw, m: draw((4000, m)).T,
    ),
    "batch of 100,000, all-order": (
        lambda: all_order(SPACE(gk.DNA, 3)),
        lambda draw, m: draw((m, 10**5)),
    ),
}


def projection_on(embedding):
    rng = np.random.default_rng(0)
    return Hierarchical([rng.dirichlet(np.ones(a)) for a in embedding.space.sizes]).projection(
        embedding
    )


def over(job, baseline):
    job()
    ours, base = side_by_side(job, baseline, seconds=0.3)
    return f"{shown(ours)}, {times(ours / base)}"


def model_row(name, make):
    embedding = make()
    model, projection = (
        gk.Model(embedding, np.random.default_rng(0).random(embedding.n_features)),
        projection_on(embedding),
    )
    theta, strings = (
        model.theta,
        embedding.space.decode(
            embedding.space.sample(1 + 10**7 // (len(embedding.hierarchy) + 2000), rng=0)
        ),
    )
    X = embedding.design(strings)
    row(
        name,
        f"{len(theta):,}",
        shown(once(lambda: ZeroSum().projection(make()).fix(theta))),
        over(partial(projection.fix, theta), theta.copy),
        over(lambda: projection.P.T @ theta, theta.copy),
        over(partial(embedding.design, strings), X.copy),
        over(partial(model.predict, strings), lambda: X @ theta),
    )


def against_evcouplings(length):
    from evcouplings.couplings.model import _zero_sum_gauge

    embedding = pairwise(SPACE("-" + gk.PROTEIN, length))
    model = gk.Model(embedding, np.random.default_rng(0).random(embedding.n_features))
    J = gk.io.to_potts(model)[1]
    np.testing.assert_allclose(
        gk.io.to_potts(model.fix(ZeroSum()))[1], _zero_sum_gauge(J), atol=1e-12
    )
    ours, theirs = side_by_side(lambda: model.fix(ZeroSum()), partial(_zero_sum_gauge, J))
    row(f"L = {length}, q = 21", shown(ours), shown(theirs), times(theirs / ours))


def main():
    header(
        "Model",
        "Parameters",
        "Build and first fix",
        "fix over a copy",
        "Pᵀ over a copy",
        "design over a copy of X",
        "predict over X @ θ",
    )
    for name, make in MODELS.items():
        model_row(name, make)
    header("θ", "Entries", "fix over a copy", "Pᵀ over a copy")
    for name, (make, shape) in ARRAYS.items():
        projection = projection_on(make())
        theta = shape(np.random.default_rng(0).random, projection.embedding.n_features)
        copy = partial(theta.copy, "K")
        row(
            name,
            f"{theta.size:,}",
            over(partial(projection.fix, theta), copy),
            over(partial(projection.P.T.dot, theta), copy),
        )
    header("Zero-sum Potts model", "gaugekit, with the fields", "EVcouplings, J alone", "Faster by")
    for length in (20, 100, 300):
        against_evcouplings(length)
