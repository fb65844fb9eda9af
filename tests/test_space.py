"""Spaces and distributions."""

import numpy as np
import pandas as pd
import pytest

import gaugekit as gk
from brute import SPACE, close

DNA = gk.SequenceSpace("TGCA", positions=[5, 3])
CODONS = gk.SequenceSpace(["ATG", "TAA", "AAT"], 2)


@pytest.mark.parametrize(
    "container", [list, tuple, iter, np.array, pd.Series, pd.Index, lambda x: [list(s) for s in x]]
)
def test_sequences_come_in_any_container(container):
    assert SPACE.encode(container(["A*ZC", "B-ZT"])).tolist() == [[1, 0, 0, 2], [0, 1, 0, 0]]


@pytest.mark.parametrize(
    "space",
    [
        SPACE,
        CODONS,
        gk.SequenceSpace("αβγ", 3),
        gk.SequenceSpace.per_site([["A", "del"], ["GG", "C", "ins"], "XY"]),
        gk.SequenceSpace.per_site([["ATG", "TAA"], "AC", ["on", "no"]]),
        gk.SequenceSpace(["one", "three"], 1),
    ],
    ids=repr,
)
def test_decoding_and_encoding_are_inverse(space):
    codes = space.enumerate()
    assert len(set(space.decode(codes))) == space.n_sequences
    assert np.array_equal(space.encode(space.decode(codes)), codes)


def test_sizes_are_python_integers():
    assert gk.SequenceSpace(gk.PROTEIN, 55).n_sequences == 20**55


def test_regions_and_frequencies():
    close(np.array(DNA.region({3: "AT"})), [[0.25] * 4, [0.5, 0, 0, 0.5]])
    close(CODONS.region({0: "TAA", 1: ["ATG", "AAT"]}).table, [[0, 1, 0], [0.5, 0, 0.5]])
    p = DNA.frequencies(["TA", "GA"], weights=[3, 1], pseudocount=1)
    close(p.table, np.array([[4, 2, 1, 1], [1, 1, 1, 5]]) / 8)


def test_labelled_input_is_aligned_by_its_labels():
    frame = pd.DataFrame({"A": [0.1, 0.7], "C": [0.2, 0.3], "T": [0.7, 0]}, index=[3, 5])
    other = gk.SequenceSpace("ACGT", positions=[3, 5]).distribution(frame)
    for p in (frame, frame.to_dict("index"), other):
        close(DNA.distribution(p).table, [[0, 0, 0.3, 0.7], [0.7, 0, 0.2, 0.1]])


def test_samples_follow_p():
    p = DNA.distribution([[0.1, 0.2, 0.7, 0], [0, 0, 0, 1]])
    close(DNA.frequencies(DNA.sample(20_000, p, rng=0)).table, p.table, 0.01)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: DNA.encode(["TA", "TAG", "T"]), r"sequences\[1\] \('TAG'\) has length 3"),
        (lambda: DNA.encode(["TA", "TN"]), r"sequences\[1\].*'N' at position 3"),
        (lambda: DNA.encode(["TA", None]), r"sequences\[1\] is None"),
        (lambda: DNA.encode(np.array([[0, 4]])), "4 at position 3"),
        (lambda: DNA.encode(np.array([[-1, 0]])), "-1 at position 5"),
        (lambda: DNA.encode(np.zeros((2, 2))), "float64"),
        (lambda: CODONS.encode(["ATGTAT"]), "'TAT' at position 1"),
        (lambda: gk.SequenceSpace(["A", "AA"], 2).encode(["AAA"]), "more than one way"),
        (lambda: gk.SequenceSpace("AA", 2), "repeats 'A'"),
        (lambda: gk.SequenceSpace({"A", "C"}, 2), "in the order that you want"),
        (lambda: gk.SequenceSpace("AC", positions=[1, 1]), "repeats 1"),
        (lambda: gk.SequenceSpace("AC", 0), "length is 0"),
        (lambda: DNA.region({5: ""}), "no character at position 5"),
        (lambda: DNA.region({0: "A"}), "no position 0"),
        (lambda: DNA.distribution(np.full((3, 4), 0.25)), "3 rows"),
        (lambda: DNA.distribution(np.full((2, 2), 0.5)), "2 entries at position 5"),
        (lambda: DNA.distribution(pd.DataFrame({"A": [1, 1]})), r"lacks \[5, 3\]"),
        (lambda: DNA.distribution({5: {"U": 1}, 3: {"A": 1}}), "'U'"),
        (lambda: DNA.frequencies(["TA"], weights=[-1]), r"weights\[0\] is -1"),
    ],
)
def test_bad_input_is_refused(attempt, message):
    with pytest.raises(gk.InvalidInputError, match=message):
        attempt()
