"""Seeded experiments whose truth is known, for the tests and the benchmarks."""

from itertools import combinations, product
from types import SimpleNamespace

import numpy as np

import gaugekit as gk
from gaugekit_hierarchical import WildType, ZeroSum, additive, pairwise


def mutants(space, most):
    """Every sequence with up to `most` mutations of the one that has each site's first letter."""
    rows = []
    for k in range(most + 1):
        for sites in combinations(range(space.length), k):
            for letters in product(*(range(1, space.sizes[site]) for site in sites)):
                rows.append(np.zeros(space.length, int))
                rows[-1][list(sites)] = letters
    return np.array(rows)


def error_prone(space, n, mutations, rng):
    rate, a = mutations / space.length, space.sizes[0]
    p = np.tile([1 - rate, *[rate / (a - 1)] * (a - 1)], (space.length, 1))
    return np.unique(space.sample(n, p, rng), axis=0)


# Each design's space, its sequences, and whether it is a scan.
DESIGNS = {
    "single mutants": (gk.SequenceSpace(gk.PROTEIN, 10), lambda s, rng: mutants(s, 1), True),
    "double mutants": (gk.SequenceSpace("ACDEFGHI", 5), lambda s, rng: mutants(s, 2), True),
    "error-prone": (
        gk.SequenceSpace(gk.DNA, 10),
        lambda s, rng: error_prone(s, 1500, 2.5, rng),
        True,
    ),
    "combinatorial": (gk.SequenceSpace(gk.DNA, 5), lambda s, rng: s.enumerate(), False),
    "random": (gk.SequenceSpace(gk.DNA, 10), lambda s, rng: s.sample(800, rng=rng), False),
}
KNOWN = ["errors", "replicates", "neither"]


def experiment(design, known, epistasis, seed, noise=0.1):
    """Main effects have deviation 1, and pair effects `epistasis`, in the gauge that is read."""
    (space, draw, scan), rng = DESIGNS[design], np.random.default_rng(seed)
    embedding = (additive if design == "single mutants" else pairwise)(space)
    gauge = WildType([a[0] for a in space.alphabets]) if scan else ZeroSum()
    orders = embedding.feature_orders()
    theta = rng.normal(size=len(orders)) * np.array([1, 1, epistasis])[orders]
    if scan:
        theta *= embedding.layout.product(np.sign(np.indices((space.length, space.sizes[0]))[1]))
    truth = gk.Model(embedding, theta).fix(gauge)
    codes = np.repeat(draw(space, rng), 3 if known == "replicates" else 1, axis=0)
    errors = noise * (rng.lognormal(0, 0.4, len(codes)) if known == "errors" else 1)
    y = truth.predict(codes) + errors * rng.normal(size=len(codes))
    options = {"gauge": gauge, "errors": errors if known == "errors" else None}
    return SimpleNamespace(
        embedding=embedding, truth=truth, codes=codes, y=y, options=options, noise=noise, rng=rng
    )


def fitted(trial, **options):
    return gk.fit(trial.embedding, trial.codes, trial.y, **trial.options | options)


def covered(trial, fit):
    """Whether each free parameter's 95% interval holds the truth, by order."""
    inside = np.abs(fit.model.theta - trial.truth.theta) <= 1.96 * fit.standard_errors()
    orders = trial.embedding.feature_orders()
    return [inside[fit.free & (orders == k)] for k in range(1, orders.max() + 1)]


def slope(trial, fit):
    """The slope of fitted on true effects, at the highest order, among those that were measured."""
    orders = trial.embedding.feature_orders()
    seen = (orders == orders.max()) & (
        trial.embedding.counts(trial.codes, np.ones(len(trial.y))) > 0
    )
    truth = trial.truth.theta[seen]
    return fit.model.theta[seen] @ truth / (truth @ truth)


def r_squared(trial, design, fit):
    """The R² on a second experiment of the same design."""
    space, draw, _ = DESIGNS[design]
    codes = draw(space, np.random.default_rng(1))
    f = trial.truth.predict(codes)
    missed = np.mean((fit.model.predict(codes) - f) ** 2) + trial.noise**2
    return 1 - missed / (f.var() + trial.noise**2)


CURVES = {
    "sigmoid": lambda u: 1 / (1 + np.exp(0.5 - 2 * u)),
    "softplus": lambda u: np.logaddexp(0, 3 * u) / 6,
    "exponential": lambda u: np.exp(u) / 8,
    "cubic": lambda u: (u + u**3 / 3) / 8,
    "line": lambda u: u / 4,
}
UNEVEN = {  # of the trait, and of standard normal noise
    "noise of 20% of the value": lambda u, z: np.exp(u) * (1 + 0.2 * z),
    "99% inactive": lambda u, z: 1 / (1 + np.exp(8 * (np.quantile(u, 0.99) - u))) + 0.03 * z,
}


def through_a_link(curve, link, pairs, seed):
    """Fit pairs to 3,000 DNA 6-mers, whose trait has pair effects `pairs` times its main ones.

    Return the fit and the true θ on its scale. `link` may also name a loss.
    """
    rng, embedding = np.random.default_rng(seed), pairwise(gk.SequenceSpace(gk.DNA, 6))
    codes, orders = embedding.space.sample(3000, rng=rng), embedding.feature_orders()
    model = gk.Model(embedding, rng.normal(size=len(orders)) * np.array([0, 1, pairs])[orders])
    f = model.predict(codes)
    u, theta = (
        (f - f.mean()) / f.std(),
        (model.fix(ZeroSum()).theta - (orders == 0) * f.mean()) / f.std(),
    )
    if link == "bins":
        P = np.exp(np.outer(u + 2, np.arange(5)) - np.arange(5) ** 2 / 2)
        y = rng.multinomial(3, P / P.sum(axis=1, keepdims=True))
    elif link == "binomial":
        y = rng.binomial(10, CURVES["sigmoid"](u)) / 10
    elif curve in UNEVEN:
        y = UNEVEN[curve](u, rng.normal(size=len(u)))
    else:
        y = CURVES[curve](u) + 0.05 * rng.normal(size=len(u))
    if link in ("sigmoid", "binomial"):
        theta = 2 * theta - 0.5 * (orders == 0)
    options = {"loss": link} if link in ("bins", "binomial") else {"link": link}
    weights = np.full(len(u), 10) if link == "binomial" else None
    return gk.fit(embedding, codes, y, gauge=ZeroSum(), weights=weights, **options), theta


def _by_order(space, f):
    """Return f's part at each order, by taking means along one site after another."""
    parts = [f.reshape(space.sizes)]
    for site in range(space.length):
        means = [np.broadcast_to(part.mean(site, keepdims=True), part.shape) for part in parts]
        rests = [part - mean for part, mean in zip(parts, means, strict=True)]
        parts = [a + b for a, b in zip([*means, 0], [0, *rests], strict=True)]
    return [part.ravel() for part in parts]


def variance_by_order(space, f):
    return np.r_[0, [np.mean(part**2) for part in _by_order(space, f)[1:]]]


def landscape(space, variances, rng):
    """Return a random value for each sequence, with these variances from order 1 up."""
    parts = _by_order(space, rng.normal(size=space.n_sequences))[1:]
    each = zip(parts, variances, strict=False)
    return sum(part * variance**0.5 / part.std() for part, variance in each if part.std() > 1e-9)
