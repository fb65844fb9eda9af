"""What our own classes can do, a stranger's can."""

import gc
import pickle
import weakref
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest
from scipy.sparse import csr_array, random_array
from scipy.sparse.linalg import LinearOperator, aslinearoperator

import brute
import gaugekit as gk
from brute import SPACE, close
from gaugekit_allorder import Euclidean
from gaugekit_example import KmerCounts, Mutagenized
from gaugekit_hierarchical import WildType, ZeroSum, additive, pairwise

CODES = SPACE.enumerate()


class Wrapped:
    """Only the three members that an embedding must have. It counts the rows that it builds."""

    def __init__(self, inner, **more):
        self.inner, self.space, self.n_features, self.rows = inner, inner.space, inner.n_features, 0
        vars(self).update(more)

    def design(self, sequences):
        X = self.inner.design(sequences)
        self.rows += X.shape[0]
        return X


def test_a_layout_gives_everything(embedding, rng, tmp_path):
    own, y = Wrapped(embedding, layout=embedding.layout), rng.normal(size=len(CODES))
    gk.testing.check_embedding(own)
    own.rows = 0
    assert str(gk.freedom_space(own)) == str(gk.freedom_space(embedding))
    for gauge in (ZeroSum(), Euclidean(), gk.PinnedGauge(), gk.Library(SPACE, CODES)):
        ours, theirs = (gk.fit(e, CODES, y, gauge=gauge, beta=1) for e in (embedding, own))
        assert theirs.to_frame().equals(ours.to_frame())
        close(theirs.model.predict(CODES), ours.model.predict(CODES))
        close(*(gk.variance_components(fit).by_order for fit in (ours, theirs)))
        close(*(gk.to_matrix(gauge.projection(e).metric(2.0)) for e in (embedding, own)))
    gk.save(theirs.model, tmp_path / "model.npz")
    close(gk.load(tmp_path / "model.npz").predict(CODES), ours.model.predict(CODES))
    assert own.rows == 0


@pytest.mark.parametrize(
    "name", ["layout", "predict", "gram", "recipe", "feature_name", "spanning_set"]
)
def test_an_unrelated_attribute_means_nothing(name, rng):
    own = Wrapped(additive(SPACE), **{name: "wide"})
    gk.testing.check_embedding(own)
    gk.testing.check_gauge(Euclidean(), own)
    fit = gk.fit(own, CODES, rng.normal(size=len(CODES)), gauge=Euclidean())
    close(fit.model.predict(CODES), brute.design(own.inner) @ fit.model.theta)
    assert fit.to_frame()["feature"][1] == "x1"


def test_our_own_operator_is_the_design(embedding, rng):
    X, dense = embedding.design_operator(CODES), brute.design(embedding)
    theta, y = rng.normal(size=(embedding.n_features, 2)), rng.normal(size=(len(CODES), 2))
    close(X @ theta, dense @ theta)
    close(X.T @ y, dense.T @ y)


@pytest.mark.parametrize("beta", [0, 0.5, "auto", "cv"])
def test_an_operator_gives_the_fit_that_the_matrix_does(beta, solver, rng):
    space = gk.SequenceSpace.per_site(["ACGT", "ACG"] * 2)
    base, codes = pairwise(space), space.sample(300, rng=rng)
    T = random_array((base.n_features, 30), density=0.2, rng=rng).tocsr() * 10.0 ** rng.integers(
        3, size=30
    )
    plain = gk.FunctionEmbedding(space, lambda c: base.design(c) @ T, orders=[0] + [1] * 29)
    own = Wrapped(
        plain,
        feature_orders=plain.feature_orders,
        design_operator=lambda c: base.design_operator(c) @ aslinearoperator(T),
    )
    y = plain.design(codes) @ rng.normal(size=30) / 30 + rng.normal(size=300)
    gk.testing.check_embedding(own)
    fits = [gk.fit(e, codes, y, gauge=Euclidean(), beta=beta, solver=solver) for e in (plain, own)]
    close(*(fit.fitted for fit in fits), 1e-6 if beta in (0, 0.5) else 0.02)
    assert np.array_equal(*(fit.determined for fit in fits))


class Stepped(Wrapped):
    def design_operator(self, sequences):
        X = self.inner.design_operator(sequences)
        return LinearOperator(X.shape, lambda x: X @ x, lambda y: X.T @ y)


def test_a_fit_on_an_operator_builds_hardly_a_row_and_pickles(rng):
    base = pairwise(gk.SequenceSpace(gk.DNA, 14))
    codes, y = base.space.sample(4000, rng=rng), rng.normal(size=4000)
    own = Stepped(base, feature_orders=base.feature_orders, freedom_basis=base.freedom_basis)
    fit = gk.fit(own, codes, y, gauge=Euclidean(), beta=3)
    assert own.rows < 100
    expected = gk.fit(base, codes, y, gauge=Euclidean(), beta=3)
    close(fit.model.theta, expected.model.theta, 1e-6)
    close(pickle.loads(pickle.dumps(fit)).fitted, expected.fitted, 1e-6)


def test_the_kit_catches_a_wrong_operator():
    inner = additive(SPACE)
    own = Wrapped(inner, design_operator=lambda codes: 2 * inner.design_operator(codes))
    with pytest.raises(gk.testing.ContractError, match="design_operator = X"):
        gk.testing.check_embedding(own)


@dataclass
class Unhashable:
    space: gk.SequenceSpace
    solved: list
    power: int = 1
    n_features = 3

    def spanning_set(self):
        self.solved.append(True)
        return CODES

    def design(self, sequences):
        x = self.space.encode(sequences)[:, [1]]
        return csr_array(np.hstack([x**0, x, x**self.power]) * 1.0)


class Tupled(NamedTuple):
    space: gk.SequenceSpace
    solved: list
    power: int = 1
    n_features = 3
    spanning_set = Unhashable.spanning_set
    design = Unhashable.design


@pytest.mark.parametrize("kind", [Unhashable, Tupled])
def test_a_strangers_freedoms_are_found_once(kind):
    own = kind(SPACE, [])
    gk.testing.check_gauge(gk.PinnedGauge(), own)
    assert (gk.freedom_space(own).dimension, own.solved) == (1, [True])


def test_freedoms_follow_a_changed_embedding_and_do_not_keep_it_alive():
    own = Unhashable(SPACE, [])
    assert gk.freedom_space(own).dimension == 1
    own.power = 2
    assert gk.freedom_space(own).dimension == 0
    powers = np.array([0, 1, 1])
    closure = gk.FunctionEmbedding(SPACE, lambda codes: codes[:, [1]] ** powers)
    assert gk.freedom_space(closure).dimension == 1
    powers[2] = 2
    assert gk.freedom_space(closure).dimension == 0
    alive = weakref.ref(own)
    del own
    gc.collect()
    assert alive() is None


def test_a_tolerance_belongs_to_the_embedding(tmp_path):
    X = [[1, 1], [2, 2 + 1e-7], [0.5, 0.5]]
    plain, loose = gk.MatrixEmbedding(X), gk.MatrixEmbedding(X, tolerance=1e-5)
    assert [gk.freedom_space(plain, t).dimension for t in (1e-5, None)] == [1, 0]
    for embedding in (loose, gk.select(loose, [0, 1]), gk.concatenate(plain, tolerance=1e-5)):
        gk.save(gk.Model(embedding, [1, 2]).fix(gk.PinnedGauge()), tmp_path / "model.npz")
        again = gk.load(tmp_path / "model.npz")
        assert gk.freedom_space(again.embedding).dimension == 1
        close(again.fix(Euclidean()).theta, [1.5, 1.5], 1e-6)


class Scaled(KmerCounts):
    def __init__(self, space, k=2, factor=1):
        super().__init__(space, k)
        self.factor = factor

    def design(self, sequences):
        return super().design(sequences) * self.factor

    def recipe(self):
        return "forgetful", {"k": self.k}


class Forgetful(Mutagenized):
    def recipe(self):
        return "forgetful", {"wild_type": self.wild_type}


@pytest.fixture
def registered():
    gk.registry.register_embedding("forgetful", Scaled)
    gk.registry.register_gauge("forgetful", Forgetful)
    yield
    gk.registry.unregister_embedding("forgetful")
    gk.registry.unregister_gauge("forgetful")


@pytest.mark.usefixtures("registered")
def test_a_recipe_that_forgets_an_argument_is_not_saved(rng, tmp_path):
    space = gk.SequenceSpace("AC", 4)
    for model, message in [
        (brute.random_model(Scaled(space, 2, 3), rng), "other features"),
        (brute.random_model(pairwise(space), rng).fix(Forgetful("ACCA", 0.3)), "another gauge"),
    ]:
        with pytest.raises(gk.InvalidInputError, match=message):
            gk.save(model, tmp_path / "model.npz")
    assert not list(tmp_path.iterdir())
    gk.save(brute.random_model(Scaled(space), rng), tmp_path / "model.npz")


@pytest.mark.parametrize("installed", [False, True])
def test_the_kit_follows_recipes(installed, request):
    if installed:
        request.getfixturevalue("registered")
    space = gk.SequenceSpace("AC", 4)
    with pytest.raises(gk.testing.ContractError, match="recipe making the same embedding"):
        gk.testing.check_embedding(Scaled(space, 2, 3))
    with pytest.raises(gk.testing.ContractError, match="recipe making the same gauge"):
        gk.testing.check_gauge(Forgetful("ACCA", 0.3), pairwise(space))


def test_an_error_has_its_arguments_and_its_file(tmp_path):
    with pytest.raises(gk.InvalidInputError) as caught:
        SPACE.encode([SPACE.decode(CODES)[0], "????"])
    assert pickle.loads(pickle.dumps(caught.value)).arguments == [gk.Argument("sequences", 1)]
    with pytest.raises(gk.InvalidInputError, match=r"^sequence \('sequences\[0\]'\) has length"):
        WildType("sequences[0]").projection(additive(SPACE))
    (path := tmp_path / "a.csv").write_text("seq,a,b\nAC,1,2\nCA,2,3\n")
    with pytest.raises(gk.InvalidInputError) as caught:
        gk.io.read_measurements(path)
    assert (caught.value.path, caught.value.arguments) == (path, [gk.Argument("value_column")])
