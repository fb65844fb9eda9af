"""`gaugekit.testing` passes our own plugins, and names what is wrong with broken ones."""

import numpy as np
import pytest

import brute
import gaugekit as gk
from brute import SPACE
from gaugekit.testing import ContractError, check_embedding, check_gauge
from gaugekit_allorder import Equitable, Euclidean, Parametric, Trivial, all_order
from gaugekit_hierarchical import Hierarchical, WildType, ZeroSum, additive, pairwise

PAIRWISE = pairwise(SPACE)
P = gk.to_matrix(WildType("B*ZT").projection(PAIRWISE).P)
OTHER = gk.to_matrix(ZeroSum().projection(PAIRWISE).P)
EYE = np.eye(46)


def test_our_plugins_keep_the_contract(embedding, rng):
    p = brute.random_p(SPACE, rng, zeros=True)
    check_embedding(embedding)
    gauges = [
        ZeroSum(),
        Hierarchical(p),
        WildType("A-ZC"),
        Euclidean(),
        Equitable(p),
        Parametric(3),
    ]
    for gauge in [*gauges, gk.PinnedGauge(), *[Trivial()] * embedding.layout.complete]:
        check_gauge(gauge, embedding)


def test_generic_gauges_and_embeddings_keep_it_in_any_units(rng):
    units = 10.0 ** rng.uniform(-3, 3, 46)
    scaled = gk.FunctionEmbedding(
        SPACE, lambda codes: PAIRWISE.design(codes) * units, [SPACE.positions]
    )
    F = gk.gauge_basis(ZeroSum().projection(PAIRWISE)) / units[:, None]
    for embedding in (
        scaled,
        gk.MatrixEmbedding(brute.design(PAIRWISE) * units),
        gk.concatenate(scaled),
    ):
        check_embedding(embedding)
        for gauge in (gk.BasisGauge(F), gk.PinnedGauge(), gk.MetricGauge(units**2)):
            check_gauge(gauge, embedding)


@pytest.mark.parametrize(
    "embedding",
    [pairwise(gk.SequenceSpace(gk.PROTEIN, 40)), all_order(gk.SequenceSpace(gk.RNA, 8))],
)
def test_it_runs_on_large_models(embedding):
    check_embedding(embedding)
    check_gauge(ZeroSum(), embedding)


class Dense(gk.Projection):
    """Both a gauge and its projection, with the matrices that it is given."""

    def __init__(self, P=P, transposed=None, metric=None):
        super().__init__(PAIRWISE)
        self.matrices = P, P.T if transposed is None else transposed, metric

    def projection(self, embedding):
        return self

    def apply(self, theta):
        return self.matrices[0] @ theta

    def transpose(self, theta):
        return self.matrices[1] @ theta

    def apply_metric(self, theta):
        return super().apply_metric(theta) if self.matrices[2] is None else self.matrices[2] @ theta


class Overwrites(Dense):
    def apply(self, theta):
        theta[:] = P @ theta
        return theta.copy()


class MixesColumns(Dense):
    def apply(self, theta):
        return P @ (theta[:, ::-1] if theta.ndim == 2 else theta)


class Forgets(Dense):
    def __reduce__(self):
        return Dense, (OTHER,)


class Unpicklable(Dense):
    def __init__(self):
        super().__init__()
        self.hook = lambda: None


GOOD = P.T @ P + (EYE - P).T @ (EYE - P)


@pytest.mark.parametrize(
    ("gauge", "message"),
    [
        (Dense(P + 0.5 * (EYE - P)), "idempotent: P² = P fails: the relative error is 0"),
        (Dense(np.diag(np.arange(46) > 0) @ P), "keeps_predictions: XP = X fails: the relative"),
        (Dense(EYE), "removes_freedoms: PE = 0 fails: the relative error is 1"),
        (Dense(transposed=P), "transpose: The transpose.*relative error"),
        (Dense(metric=EYE), "A metric that orthogonalizes.*relative error"),
        (Dense(metric=P.T @ P - (EYE - P).T @ (EYE - P)), "positive definite metric"),
        (Dense(metric=GOOD + 0.01 * np.eye(46, k=1)), "symmetric metric"),
        (MixesColumns(), "batches_equal_columns.*relative error"),
        (Overwrites(), "input_left_alone.*relative error"),
        (Forgets(), "pickles: Pickling fails: the relative error"),
        (Unpicklable(), "pickles: Pickling fails: .*lambda"),
    ],
)
def test_each_broken_gauge_is_named(gauge, message):
    check_gauge(Dense(), PAIRWISE)
    with pytest.raises(ContractError, match=message):
        check_gauge(gauge, PAIRWISE)


class Plain:
    space, n_features = SPACE, 46

    def __init__(self, **members):
        self.design = PAIRWISE.design
        vars(self).update(members)


E = PAIRWISE.freedom_basis()


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"design": lambda s: PAIRWISE.design(s).toarray()}, "csr_array fails: it gave a ndarray"),
        ({"n_features": 45}, r"gave shape \(32, 46\)"),
        ({"design": lambda s: PAIRWISE.design(s) * len(s)}, "its sequence alone.*relative error"),
        ({"design": lambda s: PAIRWISE.design(s) * (1 + isinstance(s, list))}, "Strings giving"),
        ({"predict": lambda t, s: 1.01 * PAIRWISE.predict(t, s)}, "predict = Xθ.*is 0.01"),
        ({"gram": lambda t: t}, "gram = XᵀXθ"),
        ({"layout": additive(SPACE).layout}, "design following layout"),
        ({"spanning_set": lambda: PAIRWISE.spanning_set()[:-1]}, "spanning_set spanning every"),
        ({"depends_on": [(39, "x"), (54,)]}, "depends_on spanning every row"),
        ({"freedom_basis": lambda: abs(E)}, "XE = 0"),
        ({"freedom_basis": lambda: E[:, 1:]}, "complete fails: it has 27 columns for 28"),
        ({"freedom_basis": lambda: E[:, [0, *range(27)]]}, "independent"),
        ({"feature_name": ["a"].__getitem__}, "feature_name"),
        ({"feature_orders": lambda: [0, 1]}, "feature_orders"),
    ],
)
def test_each_broken_embedding_is_named(members, message):
    check_embedding(Plain())
    with pytest.raises(ContractError, match=message):
        check_embedding(Plain(**members))
