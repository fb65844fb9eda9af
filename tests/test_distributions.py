"""A plugin's distribution, whose sites are not independent, against brute force."""

import itertools
from dataclasses import dataclass
from functools import reduce
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pytest

import brute
import gaugekit as gk
from brute import SPACE, close
from gaugekit_hierarchical import Hierarchical, additive, pairwise

CODES = SPACE.enumerate()


@dataclass
class Chain:
    """A first-order Markov chain, through public names alone."""

    first: np.ndarray
    steps: list

    def marginal(self, sites):
        table = reduce(np.matmul, self.steps[: sites[0]], self.first)
        for before, site in itertools.pairwise(sites):
            table = table[..., None] * reduce(np.matmul, self.steps[before:site])
        return table

    def recipe(self):
        return "chain", {"first": self.first, "steps": self.steps}


@pytest.fixture
def chain(rng):
    sizes = SPACE.sizes
    steps = [rng.dirichlet(np.ones(b), a) for a, b in itertools.pairwise(sizes)]
    gk.registry.register_distribution("chain", Chain)
    yield Chain(rng.dirichlet(np.ones(sizes[0])), steps)
    gk.registry.unregister_distribution("chain")


def probabilities(chain):
    steps = (step[CODES[:, i], CODES[:, i + 1]] for i, step in enumerate(chain.steps))
    return chain.first[CODES[:, 0]] * np.prod(list(steps), axis=0)


def parts(model):
    """Each orbit's term of f, for every sequence."""
    for orbit in model.embedding.hierarchy:
        yield (
            orbit,
            model.table(*orbit)[tuple(CODES[:, SPACE.sites(orbit)].T)] + np.zeros(len(CODES)),
        )


def test_each_term_averages_to_zero_given_any_fewer_of_its_sites(embedding, chain, rng):
    model, w = brute.random_model(embedding, rng), probabilities(chain)
    fixed = model.fix(Hierarchical(chain))
    close(fixed.predict(CODES), model.predict(CODES))
    for orbit, term in list(parts(fixed))[1:]:
        for others in combinations(SPACE.sites(orbit), len(orbit) - 1):
            groups = np.unique(
                CODES[:, list(others)] @ 10 ** np.arange(len(others)), return_inverse=True
            )[1]
            assert np.abs(np.bincount(groups, w * term)).max() < 1e-9
    gk.testing.check_distribution(chain, embedding)


def test_the_analyses_are_those_of_the_enumerated_space(embedding, chain, rng):
    fixed, w = brute.random_model(embedding, rng).fix(Hierarchical(chain)), probabilities(chain)
    f, found = fixed.predict(CODES), gk.variance_components(fixed)
    close(found.total, w @ (f - w @ f) ** 2)
    close(list(found.by_orbit.values()), [w @ (term * (f - w @ f)) for _, term in parts(fixed)])
    for pattern in [{}, {"x": "C"}, {39: "A", 54: "G"}]:
        codes = SPACE.encode_pattern(pattern)
        match = (CODES[:, list(codes)] == list(codes.values())).all(axis=1)
        close(gk.conditional_mean(fixed, pattern), np.average(f, weights=w * match))
    X = brute.design(fixed.truncate(1).embedding)
    best = X @ np.linalg.lstsq(X * np.sqrt(w)[:, None], f * np.sqrt(w))[0]
    low = gk.additive_approximation(fixed)
    close(low.model.predict(CODES), best, 1e-7)
    close(low.unexplained, w @ (f - best) ** 2, 1e-7)


def test_a_batch_is_its_columns_and_a_library_of_all_sequences_agrees(chain, rng):
    model = brute.random_model(pairwise(SPACE), rng, 2)
    library = gk.Library(SPACE, CODES, probabilities(chain))
    for question in (
        lambda p: gk.variance_components(model, p).by_order,
        lambda p: gk.conditional_mean(model, {"x": "C"}, p),
        lambda p: gk.order_component(model, 2, p).theta,
        lambda p: gk.orbit_component(model, (39, 54), p).theta,
        lambda p: gk.additive_approximation(model, p).model.theta,
        lambda p: [value for _, value in gk.strongest_effects(model, 3, p)],
    ):
        close(question(chain), question(library), 1e-7)
    gk.testing.check_distribution(library, model.embedding)
    gk.testing.check_distribution(SPACE.distribution(brute.random_p(SPACE, rng)), model.embedding)


def test_it_is_plotted_and_stored(chain, rng, tmp_path):
    fixed, w = (
        brute.random_model(pairwise(SPACE), rng).fix(Hierarchical(chain)),
        probabilities(chain),
    )
    f = fixed.predict(CODES)
    shares = {orbit: w @ (term * (f - w @ f)) for orbit, term in parts(fixed)}
    bars = [bar.get_height() for bar in gk.plot.variance(fixed).patches]
    close(bars, [sum(v for orbit, v in shares.items() if len(orbit) == k) for k in (1, 2)])
    close(gk.plot.couplings(fixed).images[0].get_array()[0, 1], shares[39, "x"])
    assert gk.plot.along_eta(fixed).lines
    gk.plot.write_report(fixed, tmp_path / "report.html")
    assert "over the gauge's distribution" in (tmp_path / "report.html").read_text(encoding="utf-8")
    plt.close("all")
    for model in (fixed, gk.order_component(fixed, 2)):
        gk.save(model, tmp_path / "model.npz")
        again = gk.load(tmp_path / "model.npz")
        assert type(again.gauge.p) is Chain
        close(gk.variance_components(again).by_order, gk.variance_components(model).by_order, 0)


def test_a_library_as_a_gauge_is_averaged_over_and_stored(rng, tmp_path):
    library = gk.Library(SPACE, CODES, rng.random(len(CODES)) ** 4)
    model = brute.random_model(pairwise(SPACE), rng).fix(library)
    gk.save(model, tmp_path / "model.npz")
    f, w = model.predict(CODES), library.weights
    for own in (model, gk.load(tmp_path / "model.npz")):
        close(gk.variance_components(own).total, w @ (f - w @ f) ** 2)


@pytest.mark.parametrize(
    ("marginal", "message"),
    [
        (lambda _, sites: np.ones(7) / 7, "shape"),
        (lambda _, sites: np.ones(SPACE.sizes[list(sites)]), "sum to 1"),
    ],
)
def test_what_is_no_distribution_on_the_space_is_refused(marginal, message, rng):
    p = type("Broken", (), {"marginal": marginal})()
    with pytest.raises(gk.InvalidInputError, match=message):
        gk.variance_components(brute.random_model(additive(SPACE), rng), p)


def test_the_kit_holds_a_shortcut_against_the_marginals(chain):
    class Wrong(Chain):
        def frequencies(self, embedding):
            return gk.Library(SPACE, CODES).frequencies(embedding)

    with pytest.raises(gk.testing.ContractError, match="frequencies"):
        gk.testing.check_distribution(Wrong(chain.first, chain.steps), pairwise(SPACE))


def test_too_many_marginals_are_refused_at_once():
    class Uniform:
        def marginal(self, sites):
            return np.full((2,) * len(sites), 0.5 ** len(sites))

    embedding = pairwise(gk.SequenceSpace("01", 80))
    with pytest.raises(gk.TooLargeError, match="give it a method moments"):
        gk.variance_components(gk.Model(embedding, np.ones(embedding.n_features)), Uniform())
