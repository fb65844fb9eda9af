"""The numbers that the field reports, and models side by side."""

from itertools import combinations, product

import numpy as np
import pytest

import brute
import gaugekit as gk
from brute import SPACE, close
from gaugekit_allorder import all_order
from gaugekit_features import kmers
from gaugekit_hierarchical import WildType, ZeroSum, additive, neighbor, pairwise

TWO = gk.SequenceSpace("01", 2)
DNA = gk.SequenceSpace(gk.DNA, 5)


def of_values(space, values):
    X = all_order(space).design(space.enumerate()).toarray()
    return gk.Model(all_order(space), np.linalg.pinv(X) @ values)


def test_the_worked_example():
    model = of_values(TWO, [1, 2, 3, 8])
    for found, values in [
        (gk.background_averaged(model, "00"), [3.5, 4, 3, 4]),
        (gk.walsh_hadamard(model, "00"), [3.5, -2, -1.5, 1]),
    ]:
        close([found.coefficient(sites) for sites in ([], [0], [1], [0, 1])], values)
        close(sorted(found.to_frame().value), sorted(values))


@pytest.mark.parametrize("make", [all_order, pairwise, neighbor])
def test_background_averaged_effects_are_mean_cycles(make, rng):
    model, reference = brute.random_model(make(SPACE), rng), SPACE.sizes - 1
    found = gk.background_averaged(model, SPACE.decode(reference[None])[0])
    f = model.predict(SPACE.enumerate()).reshape(SPACE.sizes)
    for order in range(SPACE.length + 1):
        for sites in combinations(range(SPACE.length), order):
            for codes in product(*(range(SPACE.sizes[site] - 1) for site in sites)):
                cycle, pattern = f, {}
                for site, c in zip(sites, codes, strict=True):
                    cycle = cycle.take([c], site) - cycle.take([reference[site]], site)
                    pattern[SPACE.positions[site]] = SPACE.alphabets[site][c]
                close(found.coefficient(pattern), cycle.mean())
    assert len(found.to_frame()) == model.embedding.layout.rank


def test_walsh_hadamard_is_the_transform_and_a_fit_gives_its_errors(rng):
    from scipy.linalg import hadamard

    space, y = gk.SequenceSpace("01", 5), rng.normal(size=32)
    fit = gk.fit(
        all_order(space), space.enumerate(), y, gauge=WildType("10101"), beta=0, errors=0.5
    )
    found, averaged = gk.walsh_hadamard(fit), gk.background_averaged(fit, "00000")
    for bits, value in zip(space.enumerate(), hadamard(32) @ y / 32, strict=True):
        sites = np.flatnonzero(bits).tolist()
        close(found.coefficient(sites), value)
        close(found.standard_error(sites), 0.5 / 32**0.5)
        close(averaged.standard_error(sites), 2 ** len(sites) * 0.5 / 32**0.5)
    close(found.to_frame().standard_error, np.full(32, 0.5 / 32**0.5))
    exact = gk.fit(all_order(space), space.enumerate(), y, gauge=ZeroSum(), beta=0)
    assert "standard_error" not in gk.walsh_hadamard(exact).to_frame()


def test_contacts_follow_their_formula_in_any_gauge(rng):
    space = gk.SequenceSpace.per_site(["AC", "ACGT", "XYZ", "ACG", "AC"], [4, 7, "x", 9, 1])
    model, N = brute.random_model(pairwise(space), rng), np.zeros((5, 5))
    for i, j in combinations(range(5), 2):
        J = model.table(space.positions[i], space.positions[j])
        N[i, j] = N[j, i] = np.linalg.norm(J - J.mean(0) - J.mean(1, keepdims=True) + J.mean())
    scores = N - np.outer(N.sum(0) / 4, N.sum(0) / 4) / (N.sum() / 20)
    table = gk.contacts(model.fix(WildType("AAXAA")))
    assert (len(table), table.score.is_monotonic_decreasing) == (10, True)
    for first, second, norm, score in table.itertuples(index=False):
        i, j = space.sites([first, second])
        close([norm, score], [N[i, j], scores[i, j]])


def test_a_potts_models_report_has_its_contacts(tmp_path, rng):
    model = brute.random_model(pairwise(gk.SequenceSpace(gk.DNA, 12)), rng).fix(ZeroSum())
    gk.plot.write_report(model, tmp_path / "a.html")
    page, top = (tmp_path / "a.html").read_text(encoding="utf-8"), gk.contacts(model).iloc[0]
    assert "average-product" in page
    assert f"<td>{top.position_1:.0f}</td><td>{top.position_2:.0f}</td>" in page
    close(np.nanmax(gk.plot.contacts(model).images[0].get_array()), top.score)


WIDE = gk.SequenceSpace(gk.DNA, 40)


@pytest.mark.parametrize(
    "embeddings",
    [
        (pairwise(SPACE), pairwise(SPACE)),
        (additive(SPACE), all_order(SPACE)),
        (neighbor(DNA), gk.TableLayout(gk.Hierarchy.generated_by(DNA, [(0, 2, 4)])).embedding()),
        (kmers(DNA, 2), kmers(DNA, 2)),
        (kmers(DNA, 3), additive(DNA)),
        (gk.FunctionEmbedding(WIDE, np.sqrt), gk.FunctionEmbedding(WIDE, np.square)),
    ],
)
@pytest.mark.parametrize("batch", [(), (3,)])
def test_models_add_subtract_and_scale(embeddings, batch, rng):
    one = gk.Model(embeddings[0], rng.normal(size=(embeddings[0].n_features, *batch)))
    other, codes = brute.random_model(embeddings[1], rng), one.space.sample(50, rng=rng)
    combined = np.float64(2) * one - other / 4 + -one * 0.5
    close(combined.predict(codes).T, 1.5 * one.predict(codes).T - other.predict(codes) / 4)


@pytest.mark.parametrize("depends_on", [[(0, 1, 2)], None])
def test_features_that_differ_on_rare_sequences_stay_apart(depends_on):
    space = gk.SequenceSpace(gk.PROTEIN, 10)
    codes = space.encode(["MPYAAAAAAA", "RPMAAAAAAA"])

    def motif(word):
        def matches(rows):
            return (rows[:, :3] == word[:3]).all(axis=1, keepdims=True) * 1.0

        return gk.Model(gk.FunctionEmbedding(space, matches, depends_on), [1])

    close((motif(codes[0]) - motif(codes[1])).predict(codes), [1, -1])


def test_a_sum_keeps_only_a_gauge_that_it_is_in(rng):
    one, other = (brute.random_model(make(DNA), rng) for make in (pairwise, additive))
    gauge = ZeroSum()
    assert (one.fix(gauge) - 3 * other.fix(ZeroSum())).gauge is gauge
    assert (one.fix(gauge) - other.fix(WildType("ACGTA"))).gauge is None
    assert (one + other).gauge is None


def replicate(truth, rng, **options):
    codes = DNA.sample(3000, rng=rng)
    y = truth.predict(codes) + 0.5 * rng.normal(size=3000)
    return gk.fit(pairwise(DNA), codes, y, **{"gauge": ZeroSum(), "beta": 1} | options)


def test_two_fits_differ_where_their_truths_do(rng):
    truth = brute.random_model(pairwise(DNA), rng)
    z = [gk.differences(replicate(truth, rng), replicate(truth, rng)).z for _ in range(10)]
    assert 0.92 < np.std(z) < 1.08
    change = gk.Model(additive(DNA), 0.5 * np.eye(21)[1])
    table = gk.differences(replicate(truth + change, rng), replicate(truth, rng))
    top = table.loc[table.z.idxmax()]
    assert (top.order, top.position_1, top.character_1) == (1, 0, "A")
    close(top.difference, 0.375, 0.05)
    assert "differ" in gk.plot.differences(table).get_legend().get_texts()[-1].get_text()


def test_bad_input_is_refused(rng):
    model = brute.random_model(pairwise(DNA), rng)
    fit, other = replicate(model, rng), gk.SequenceSpace(gk.DNA, positions=range(1, 6))
    batch = gk.Model(model.embedding, np.ones((181, 2)))
    for call, message in [
        (lambda: model + brute.random_model(pairwise(other), rng), "one space"),
        (lambda: batch + gk.Model(model.embedding, np.ones((181, 3))), "2 and 3"),
        (lambda: model / 0, "times inf"),
        (lambda: gk.differences(fit, fit.fix(WildType("ACGTA"))), r"second.fix\(first.gauge\)"),
        (lambda: gk.differences(fit, replicate(model, rng, gauge=None)), "gauges are"),
        (lambda: gk.differences(fit, model), "second is"),
        (lambda: gk.walsh_hadamard(model), "position 0 has 4"),
        (lambda: gk.background_averaged(model, "ACGTX"), "reference is no sequence"),
        (lambda: gk.background_averaged(model, "ACGTA").coefficient([1]), "character"),
        (lambda: gk.background_averaged(model, "ACGTA").standard_error({}), "the Fit"),
        (lambda: gk.contacts(model.truncate(1)), "pairwise"),
        (lambda: gk.contacts(batch), "batch"),
    ]:
        with pytest.raises(gk.InvalidInputError, match=message):
            call()
    with pytest.raises(TypeError):
        model * model
