"""Dense references, written from the definitions. They share no code with gaugekit."""

from functools import reduce
from itertools import combinations, product

import numpy as np
import scipy.linalg

import gaugekit as gk
from gaugekit_allorder import all_order
from gaugekit_hierarchical import additive, from_hierarchy, k_adjacent, k_order, neighbor, pairwise

SPACE = gk.SequenceSpace.per_site(["BA", "*-C", "Z", "TGCA"], positions=[39, "x", 7, 54])
EMBEDDINGS = {
    "all-order": all_order(SPACE),
    "constant": k_order(SPACE, 0),
    "additive": additive(SPACE),
    "neighbor": neighbor(SPACE),
    "pairwise": pairwise(SPACE),
    "3-adjacent": k_adjacent(SPACE, 3),
    "4-order": k_order(SPACE, 4),
    "irregular": from_hierarchy(gk.Hierarchy.generated_by(SPACE, [(39, "x", 54), (7, 54)])),
}
COMPLETE = ["all-order", "4-order"]


def random_p(space, rng, zeros=False):
    p = [rng.dirichlet(np.full(size, 2.0)) for size in space.sizes]
    for row in p if zeros else []:
        if len(row) > 1:
            row[rng.integers(len(row))] = 0
    return [row / row.sum() for row in p]


def patterns(embedding):
    """Each parameter's pattern as a tuple of character indices, with −1 for the wildcard."""
    space = embedding.space
    if embedding.name == "all-order":
        return list(product(*(range(-1, size) for size in space.sizes)))
    found = []
    for k in range(space.length + 1):
        for sites in combinations(range(space.length), k):
            if tuple(space.positions[site] for site in sites) in set(embedding.hierarchy):
                choices = [range(a) if i in sites else [-1] for i, a in enumerate(space.sizes)]
                found += product(*choices)
    return found


def labelled(space, pattern):
    return {space.positions[i]: space.alphabets[i][c] for i, c in enumerate(pattern) if c >= 0}


def sequences(space):
    return np.array(list(product(*map(range, space.sizes))))


def design(embedding, codes=None):
    codes = sequences(embedding.space) if codes is None else codes
    columns = np.array(patterns(embedding))
    return ((columns < 0) | (codes[:, None] == columns)).all(axis=2) * 1.0


def probabilities(p):
    return reduce(np.kron, p)


def pattern_weights(embedding, weights):
    """Π weights[site][character] for each pattern."""
    return np.array(
        [np.prod([weights[i][c] for i, c in enumerate(t) if c >= 0]) for t in patterns(embedding)]
    )


def orders(embedding):
    return (np.array(patterns(embedding)) >= 0).sum(axis=1)


def constraints(embedding, q):
    """The rows q₀ θ(wildcard) + Σ q_c θ(c), for each table and each of its axes."""
    index = {t: i for i, t in enumerate(patterns(embedding))}
    rows = [np.zeros(len(index))]
    for t in index:
        for site in np.flatnonzero(np.array(t) == 0):
            rows.append(np.zeros(len(index)))
            for c, weight in enumerate(q[site], -1):
                rows[-1][index[(*t[:site], c, *t[site + 1 :])]] = weight
    return np.array(rows)


def parametric_q(lam, p):
    eta = [1 if x == np.inf else x / (1 + x) for x in np.broadcast_to(lam, len(p))]
    return [np.r_[e - 1, e * row] for e, row in zip(eta, p, strict=True)]


def freedoms(X):
    return scipy.linalg.null_space(X, rcond=1e-10)


def projector(F, E):
    """Eq. 12: (0 F)(E F)⁻¹."""
    return np.hstack([0 * E, F]) @ np.linalg.inv(np.hstack([E, F]))


def product_projector(embedding, q):
    return projector(freedoms(constraints(embedding, q)), freedoms(design(embedding)))


def random_metric(n, rng):
    A = rng.normal(size=(n, n))
    return A @ A.T / n + np.eye(n)


def random_model(embedding, rng, *batch):
    return gk.Model(embedding, rng.normal(size=(embedding.n_features, *batch)))


def close(actual, expected, tolerance=1e-9):
    assert np.shape(actual) == np.shape(expected) or not np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)
