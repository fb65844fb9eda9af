"""One-hot embeddings, `Model` and `from_landscape`."""

import pickle

import numpy as np
import pytest

import brute
import gaugekit as gk
from brute import SPACE, close
from gaugekit_allorder import Trivial, all_order, from_landscape
from gaugekit_hierarchical import ZeroSum, additive, k_adjacent, k_order, neighbor, pairwise


def test_the_design_matrix_marks_the_matching_patterns(embedding):
    X = embedding.design(SPACE.decode(SPACE.enumerate()))
    close(X.toarray(), brute.design(embedding))
    assert X.has_canonical_format
    assert embedding.design([]).shape == (0, embedding.n_features)


def test_closed_forms_agree_with_the_generic_layer(embedding):
    X, freedoms = brute.design(embedding), gk.freedom_space(embedding)
    E = freedoms.basis.toarray()
    close(X @ E, 0)
    assert np.linalg.matrix_rank(np.c_[E, X.T]) == embedding.n_features
    assert freedoms.dimension == E.shape[1] == gk.linalg.null_space(X).dimension
    spanning = brute.design(embedding, embedding.spanning_set())
    assert np.linalg.matrix_rank(spanning) == len(spanning) == freedoms.rank
    close(embedding.feature_orders(), brute.orders(embedding))


@pytest.mark.parametrize("n", [0, 2, 1100])
@pytest.mark.parametrize("batch", [(), (3,)])
def test_predictions_equal_the_design_matrix_times_theta(embedding, n, batch, rng):
    model, codes = brute.random_model(embedding, rng, *batch), SPACE.sample(n, rng=rng)
    close(model.predict(codes), brute.design(embedding, codes) @ model.theta)


def test_every_parameter_is_found_by_its_labels(embedding, rng):
    model = brute.random_model(embedding, rng)
    frame = model.to_frame()
    for i, t in enumerate(brute.patterns(embedding)):
        pattern, row = brute.labelled(SPACE, t), frame.iloc[i].dropna()
        assert embedding.pattern(i) == pattern
        assert model.coefficient(dict(reversed(pattern.items()))) == model.theta[i] == row["value"]
        named = {row[f"position_{k + 1}"]: row[f"character_{k + 1}"] for k in range(len(pattern))}
        assert (named, row["order"]) == (pattern, len(pattern))


def test_a_tables_axes_follow_the_positions_given(rng):
    model = brute.random_model(neighbor(SPACE), rng, 5)
    assert model.table("x", 39).shape == (3, 2, 5)
    close(model.table("x", 39)[2, 0], model.coefficient({39: "B", "x": "C"}))
    close(model.table(39, 54), np.zeros((2, 4, 5)))


def test_windows_go_by_site_whatever_the_labels():
    orbits = list(k_adjacent(SPACE, 3).hierarchy)
    assert orbits[5:] == [
        (39, "x"),
        (39, 7),
        ("x", 7),
        ("x", 54),
        (7, 54),
        (39, "x", 7),
        ("x", 7, 54),
    ]
    assert k_adjacent(SPACE, 9).hierarchy == k_order(SPACE, 9).hierarchy


def test_a_model_is_immutable_and_can_be_pickled(rng):
    theta = rng.normal(size=11)
    model = gk.Model(additive(SPACE), theta)
    theta[0] = 99
    assert model.theta[0] != 99
    copy = pickle.loads(pickle.dumps(model.fix(ZeroSum())))
    assert isinstance(copy.gauge, ZeroSum)
    assert model.gauge is None
    for array in (model.theta, copy.theta, model.table(39)):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1
    with pytest.raises(AttributeError):
        model.theta = theta


def test_truncating_keeps_the_low_orders_and_a_gauge_that_still_holds(rng):
    model = brute.random_model(all_order(SPACE), rng).fix(ZeroSum())
    low = model.truncate(1)
    X, f = brute.design(additive(SPACE)), model.predict(SPACE.enumerate())
    close(low.predict(SPACE.enumerate()), X @ np.linalg.lstsq(X, f)[0])
    assert low.gauge is model.gauge
    assert model.fix(Trivial()).truncate(2).gauge is None


def test_restricting_keeps_the_function_or_refuses(rng):
    model = brute.random_model(neighbor(SPACE), rng)
    codes, hierarchy = SPACE.enumerate(), model.embedding.hierarchy
    full = from_landscape(SPACE, codes, model.predict(codes))
    close(full.fix(ZeroSum()).restrict(hierarchy).theta, model.fix(ZeroSum()).theta)
    close(model.restrict(pairwise(SPACE).hierarchy).predict(codes), model.predict(codes))
    with pytest.raises(gk.InvalidInputError, match=r"parameter of \{39: '.', 'x'.*zero set"):
        model.restrict(hierarchy.without([(39, "x")]))


def test_a_landscape_may_be_shuffled_and_repeat_itself(rng):
    sequences, f = np.array(SPACE.decode(SPACE.enumerate())), rng.normal(size=24)
    order = np.r_[rng.permutation(24), 3]
    model = from_landscape(SPACE, sequences[order], f[order])
    close(model.predict(sequences), f)
    assert isinstance(model.gauge, Trivial)
    with pytest.raises(gk.InvalidInputError, match="23 of the space's 24.*'B\\*ZG' is missing"):
        from_landscape(SPACE, np.delete(sequences, 1), f[1:])
    with pytest.raises(gk.InvalidInputError, match="repeats 'B\\*ZT' with the values"):
        from_landscape(SPACE, [*sequences, sequences[0]], [*f, 9])
    with pytest.raises(gk.InvalidInputError, match=r"values\[24\] is nan"):
        from_landscape(SPACE, [*sequences, sequences[0]], [*f, np.nan])


MODEL = gk.Model(additive(SPACE), np.zeros(11))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: gk.Model(additive(SPACE), np.zeros(10)), r"\(10,\).*11 features"),
        (lambda: gk.Model(additive(SPACE), [np.inf] * 11), r"theta\[0\] is inf"),
        (lambda: gk.Model(additive(SPACE), np.zeros(11, complex)), "real numbers"),
        (lambda: gk.Model(additive, np.zeros(11)), "give an embedding"),
        (lambda: MODEL.fix("zero-sum"), "give a gauge object"),
        (lambda: MODEL.fix(ZeroSum), "give a gauge object"),
        (lambda: MODEL.coefficient({40: "A"}), "no position 40"),
        (lambda: MODEL.coefficient({39: "*"}), "no character '\\*' at position 39"),
        (lambda: MODEL.table(39, 39), "repeats a position"),
        (lambda: k_order(SPACE, -1), "k is -1"),
    ],
)
def test_bad_input_is_refused(attempt, message):
    with pytest.raises(gk.InvalidInputError, match=message):
        attempt()


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: all_order(gk.SequenceSpace(gk.PROTEIN, 55)),
        lambda: k_order(gk.SequenceSpace(gk.PROTEIN, 500), 4),
        lambda: k_adjacent(gk.SequenceSpace(gk.PROTEIN, 30), 12),
        lambda: k_adjacent(gk.SequenceSpace(gk.DNA, 100), 60),
        lambda: gk.freedom_space(all_order(gk.SequenceSpace(gk.PROTEIN, 9))).basis,
        lambda: gk.SequenceSpace(gk.PROTEIN, 55).enumerate(),
    ],
)
def test_what_is_too_large_is_refused(attempt):
    with pytest.raises(gk.TooLargeError):
        attempt()
