"""The (λ, p) family on features that are no patterns."""

import numpy as np
import pytest
from scipy.linalg import null_space

import gaugekit as gk
from brute import close
from gaugekit_allorder import Equitable, Parametric, Trivial, all_order
from gaugekit_features import kmers
from gaugekit_hierarchical import (
    Empirical,
    Hierarchical,
    WildType,
    ZeroSum,
    additive,
    k_order,
    pairwise,
)

SPACE = gk.SequenceSpace.per_site(["ACG", "AC", "ACGT", "CT"])
CODES = SPACE.enumerate()
P = [[0.5, 0.3, 0.2], [0.9, 0.1], [0.1, 0.2, 0.3, 0.4], [0.35, 0.65]]
ZEROS = [[0.6, 0, 0.4], [1, 0], [0, 0.3, 0, 0.7], [0.35, 0.65]]
TINY = [[1e-5, 0.3, 0.7 - 1e-5], [1 - 1e-4, 1e-4], [1e-4, 0.2, 0.3, 0.5 - 1e-4], [0.35, 0.65]]
FULL = np.vstack([CODES, CODES[::3], CODES[::5]])
RARE = Hierarchical(TINY)  # some of its triples are as rare as 1e-13
GAUGES = [
    ZeroSum(),
    Hierarchical(P),
    Hierarchical(ZEROS),
    RARE,
    WildType("CAGT"),
    Equitable(),
    Parametric(0.3, P),
    Parametric(1e7, P),
    Parametric(1e-5, P),
    Parametric(4, ZEROS),
    Empirical(FULL),
    Empirical(CODES[::7], smoothing=0.2),
]


def plain(embedding, declared=True, mix=None):
    """The same features as a function, perhaps in another basis."""
    m = embedding.n_features
    mix = np.eye(m) if mix is None else mix
    return gk.FunctionEmbedding(
        embedding.space,
        lambda codes: embedding.design(codes) @ mix,
        embedding.hierarchy if declared else None,
        orders=embedding.feature_orders(),
        groups=[tuple(embedding.pattern(i)) for i in range(m)],
    )


def matrix(gauge, embedding):
    return gk.to_matrix(gauge.projection(embedding).P)


def least(X, weights, groups, orders, lam):
    """Return P by the definition, on a dense design."""
    same = np.equal.outer(groups, groups) * (X.T * weights @ X)
    forms = [same * (orders == k) for k in range(orders.max(), -1, -1)]
    forms = [same * lam**orders] if lam < np.inf else forms
    P, E = np.eye(X.shape[1]), null_space(X)
    for form in [*forms, np.eye(X.shape[1])]:
        sizes, axes = np.linalg.eigh(E.T @ form @ E)
        felt = E @ axes[:, sizes > 1e-10]
        P -= felt @ np.linalg.solve(felt.T @ form @ felt, felt.T @ form @ P)
        E = E @ axes[:, sizes <= 1e-10]
    return P


def odd(space, rng, depends_on=((0,), (1, 2), (2, 3))):
    """Dense real features, with freedoms between groups and within one."""
    one, two, other = rng.normal(size=(3, 4, 4))

    def features(c):
        a, b, pair = one[0, c[:, 0]], one[1, c[:, 2]], two[c[:, 1], c[:, 2]]
        more = other[c[:, 2], c[:, 3]]
        return np.column_stack([0 * a + 2, a, 3 * a, a + b + 1, pair, pair + b, more - a + 4, more])

    labels = {"orders": [0, 1, 1, 1, 2, 2, 2, 2], "groups": list("caabppqr")}
    return gk.FunctionEmbedding(space, features, depends_on, **labels)


@pytest.mark.parametrize(
    ("circular", "gauge", "freedoms", "expected"),
    [
        (False, ZeroSum(), 2, np.array([81, -2, 2, -7, -3, 1, 9]) / 4),
        (False, Equitable(), 2, np.array([108, 19, 35, 8, 24, 40, 72]) / 16),
        (False, Hierarchical([[0.75, 0.25]] * 4), 2, np.array([263, -4, 12, -13, 3, 19, 51]) / 16),
        (True, ZeroSum(), 4, np.array([100, -10, 10, 1, -1, -1, 1]) / 4),
        (True, Hierarchical([[0.75, 0.25]] * 4), 4, np.array([324, -18, 54, 1, -3, -3, 9]) / 16),
    ],
)
def test_exact_values_for_counts_of_words(circular, gauge, freedoms, expected):
    embedding = kmers(gk.SequenceSpace("AB", 4), 2, circular=circular)
    assert gk.freedom_space(embedding).dimension == freedoms
    close(gk.Model(embedding, [0, 1, 2, 3, 4, 5, 7]).fix(gauge).theta, expected)


@pytest.mark.parametrize("gauge", GAUGES, ids=repr)
@pytest.mark.parametrize("order", [2, 3])
def test_patterns_in_any_guise_get_the_built_in_gauge(gauge, order, rng):
    base = k_order(SPACE, order)
    expected, m = matrix(gauge, base), base.n_features
    tolerance = 1e-5 if gauge is RARE and order == 3 else 1e-6
    for embedding in plain(base), plain(base, False), gk.select(base, range(m)):
        close(matrix(gauge, embedding), expected, tolerance)
    shuffled = rng.permutation(m)
    close(matrix(gauge, gk.select(base, shuffled)), expected[np.ix_(shuffled, shuffled)])


def test_the_trivial_gauge_and_a_library_that_leaves_it_open():
    close(matrix(Trivial(), plain(all_order(SPACE))), matrix(Trivial(), all_order(SPACE)), 1e-9)
    gauge, base = Empirical(CODES[::7]), pairwise(SPACE)
    close(matrix(gauge, plain(base)), matrix(gauge, base), 1e-4)


@pytest.mark.parametrize("gauge", GAUGES, ids=repr)
def test_a_change_of_basis_within_groups_changes_no_part(gauge, rng):
    base = pairwise(SPACE)
    orbits = np.array([hash(tuple(base.pattern(i))) for i in range(base.n_features)])
    mix = np.eye(len(orbits)) + 0.2 * np.equal.outer(orbits, orbits) * rng.normal(
        size=(len(orbits),) * 2
    )
    theta = rng.normal(size=len(orbits))
    mixed = gk.Model(plain(base, mix=mix), theta).fix(gauge).theta
    close(mix @ mixed, gk.Model(base, mix @ theta).fix(gauge).theta, 1e-6)


@pytest.mark.parametrize("lam", [np.inf, 1, 0.2, 30])
@pytest.mark.parametrize("library", [False, True])
@pytest.mark.parametrize("beside", [None, additive, pairwise, "part"])
def test_it_is_the_least_by_a_dense_brute_force(lam, library, beside, rng):
    embedding = own = odd(SPACE, rng)
    groups = own.feature_groups()
    if beside is not None:
        base = (pairwise if beside == "part" else beside)(SPACE)
        kept = np.delete(np.arange(base.n_features), [5, -1] if beside == "part" else [])
        embedding = gk.concatenate(own, gk.select(base, kept))
        groups = groups + [str(tuple(base.pattern(i))) for i in kept]
    weights = np.prod([np.take(p, column) for p, column in zip(P, CODES.T, strict=True)], axis=0)
    if library:
        weights = rng.dirichlet(np.ones(len(CODES)))
    projection = Parametric(lam, gk.Library(SPACE, CODES, weights) if library else P).projection(
        embedding
    )
    X, orders = embedding.design(CODES).toarray(), embedding.feature_orders()
    numbers = np.unique(groups, return_inverse=True)[1]
    close(gk.to_matrix(projection.P), least(X, weights, numbers, orders, lam), 1e-8)
    close(gk.to_matrix(projection.P.T), gk.to_matrix(projection.P).T)
    metric = gk.to_matrix(projection.metric())
    assert gk.orthogonalizes(metric, projection)
    assert np.linalg.eigvalsh(metric).min() > 0
    if lam < np.inf:  # but for the freedom within the group "a"
        blocks = np.equal.outer(numbers, numbers) * (X.T * weights @ X) * lam**orders
        close(metric[3:, 3:], blocks[3:, 3:], 1e-9)


@pytest.mark.parametrize("lam", [np.inf, 2])
def test_zeros_in_p_are_the_limit_of_smoothing(lam, rng):
    embedding = gk.concatenate(odd(SPACE, rng), kmers(SPACE, 2))
    smoothed = [np.array(row) * (1 - 1e-6) + 1e-6 / len(row) for row in ZEROS]
    close(*(matrix(Parametric(lam, p), embedding) for p in (ZEROS, smoothed)), 1e-3)


def test_the_constant_is_the_mean_in_a_large_space_and_in_a_library(rng):
    embedding = kmers(gk.SequenceSpace(gk.DNA, 40), 3)
    model, codes = gk.Model(embedding, rng.normal(size=85)), embedding.space.sample(500, rng=rng)
    close(model.fix(ZeroSum()).coefficient("constant"), gk.conditional_mean(model, {}))
    close(model.fix(Empirical(codes)).coefficient({}), model.predict(codes).mean())
    close(model.fix(WildType("ACGT" * 10)).coefficient({}), model.predict(["ACGT" * 10])[0])
    for gauge in ZeroSum(), Equitable(), Empirical(codes):
        gk.testing.check_gauge(gauge, embedding)


def test_a_library_at_a_finite_lambda_on_patterns(rng):
    base, orders = pairwise(SPACE), pairwise(SPACE).feature_orders()
    library = gk.Library(SPACE, FULL)
    own = gk.MetricGauge(library.frequencies(base) * 3.0**orders)
    close(matrix(Parametric(3, library), base), matrix(own, base))
    gk.testing.check_gauge(Parametric(3, gk.Library(SPACE, CODES[::7])), base)


def test_what_a_gauge_lacks_is_named():
    bare = gk.FunctionEmbedding(SPACE, additive(SPACE).design)
    with pytest.raises(gk.IncompatibleEmbeddingError, match="declares none; give it orders="):
        ZeroSum().projection(bare)
    with pytest.raises(gk.IncompatibleEmbeddingError, match="give one number"):
        Parametric([1, 2, 3, 4]).projection(kmers(SPACE, 2))
    with pytest.raises(gk.InvalidInputError, match="groups has 'a' at the orders 0 and 1"):
        gk.MatrixEmbedding(np.eye(2), orders=[0, 1], groups=["a", "a"])
    with pytest.raises(gk.InvalidInputError, match="groups is 'ab'"):
        gk.MatrixEmbedding(np.eye(2), groups="ab")
