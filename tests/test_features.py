"""The plugin of words, properties, codons and symmetries, and sequences of several lengths."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from Bio.Seq import Seq
from Bio.SeqUtils.ProtParamData import kd
from click.testing import CliRunner

import gaugekit as gk
import gaugekit_features as features
from brute import close
from gaugekit.cli.commands import gaugekit
from gaugekit_allorder import Parametric
from gaugekit_features import codons, gapped_kmers, kmers, properties, tied
from gaugekit_hierarchical import (
    Empirical,
    Hierarchical,
    WildType,
    ZeroSum,
    additive,
    k_adjacent,
    pairwise,
)
from test_grouped import least, matrix

DNA, PEPTIDE = gk.SequenceSpace(gk.DNA, 9), gk.SequenceSpace(gk.PROTEIN, 3)
RAGGED = gk.SequenceSpace("ABC", range(1, 6))


def named(embedding, sequence):
    row = embedding.design([sequence]).toarray()[0]
    return {embedding.feature_name(i): row[i] for i in np.flatnonzero(row)}


@pytest.mark.parametrize(
    "embedding",
    [
        kmers(DNA, 3),
        kmers(DNA, 2, both_strands=True, circular=True),
        kmers(RAGGED, 3),
        gapped_kmers(DNA, 2, 4, both_strands=True),
        properties(PEPTIDE, order=2),
        properties(PEPTIDE, order=2, wild_type="KDA"),
        properties(gk.SequenceSpace(gk.PROTEIN, range(2, 7)), order=2, by_site=False),
        codons(DNA, 2),
        tied(pairwise(DNA), features.reverse_complement(DNA)),
    ],
    ids=repr,
)
def test_each_keeps_the_contract_and_is_stored(embedding, rng, tmp_path):
    gk.testing.check_embedding(embedding)
    gk.testing.check_gauge(ZeroSum(), embedding)
    model = gk.Model(embedding, rng.normal(size=embedding.n_features)).fix(ZeroSum())
    gk.save(model, tmp_path / "model.npz")
    codes = embedding.space.sample(20, rng=rng)
    for again in gk.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model)):
        close(again.predict(codes), model.predict(codes))


def test_words_are_counted():
    space = gk.SequenceSpace(gk.DNA, 4)
    assert named(kmers(space, 2), "AAAC") == {"constant": 1, "A": 3, "C": 1, "AA": 2, "AC": 1}
    both = named(kmers(space, 2, both_strands=True, circular=True), "ATTG")
    assert both == {"constant": 1, "A/T": 3, "C/G": 1, "AT": 1, "AA/TT": 1, "CA/TG": 1, "GA/TC": 1}
    gapped = named(gapped_kmers(space, 2, 3), "AACC")
    assert gapped == {"constant": 1, "AA.": 1, "A.C": 2, ".AC": 1, "AC.": 1, ".CC": 1}


def test_circular_duplexes_have_eight_invariants_of_their_ten_stacks():
    words = kmers(gk.SequenceSpace(gk.DNA, 12), 2, both_strands=True, circular=True)
    stacks = gk.select(words, words.feature_orders() == 2)
    assert (stacks.n_features, gk.freedom_space(stacks).rank) == (10, 8)


@pytest.mark.parametrize(("window", "k", "length"), [(4, 2, 4), (5, 3, 12), (6, 4, 20)])
def test_gapped_words_have_their_known_rank(window, k, length):
    embedding = gapped_kmers(gk.SequenceSpace(gk.DNA, length), k, window)
    assert gk.freedom_space(embedding).rank == sum(
        math.comb(window, i) * 3**i for i in range(k + 1)
    )


def test_overlapping_groups_are_named(rng):
    space = gk.SequenceSpace(gk.DNA, 20)
    codes = space.sample(2000, rng=rng)
    y = np.isin(codes[:, 1:-1], [1, 2]).sum(axis=1) + rng.normal(size=2000)
    ends, ring = (
        gk.fit(kmers(space, 2, circular=circular), codes, y, gauge=ZeroSum())
        for circular in (False, True)
    )
    assert "Overlap: the parts of '1-mers' and '2-mers'" in ends.summary()
    assert "Overlap" not in ring.summary()
    assert ring.model.coefficient("G") > 0.4


def test_properties_are_their_scales_and_products():
    assert features.SCALES["hydropathy"] == kd
    raw = properties(PEPTIDE, ["charge"], 2, [(2, 0)], standardized=False)
    assert named(raw, "KAD") == {
        "constant": 1,
        "0:charge": 1,
        "2:charge": -1,
        "2:charge×0:charge": -1,
    }
    summed = properties(PEPTIDE, ["charge"], 2, by_site=False, standardized=False)
    assert named(summed, "KKR") == {"constant": 1, "charge": 3, "charge×charge": 3}
    products = properties(PEPTIDE, order=2)
    model = gk.Model(products, products.feature_orders() == 2)
    close(gk.variance_components(model).by_order[1], 0)


def test_codons_are_amino_acids_whose_constant_is_the_mean(rng):
    as_codons = gk.SequenceSpace(
        gk.SequenceSpace(gk.DNA, 3).decode(gk.SequenceSpace(gk.DNA, 3).enumerate()),
        positions=[1, 2],
    )
    for space in as_codons, gk.SequenceSpace(gk.DNA, 6):
        embedding, sequences = codons(space, 2), space.decode(space.enumerate())
        for sequence in sequences[::97]:
            a, b = Seq(sequence).translate()
            assert list(named(embedding, sequence)) == ["constant", f"1{a}", f"2{b}", f"1{a}:2{b}"]
        model = gk.Model(embedding, rng.normal(size=embedding.n_features)).fix(ZeroSum())
        close(model.coefficient("constant"), model.predict(sequences).mean())


def test_tied_models_have_their_symmetry(rng):
    space = gk.SequenceSpace(gk.DNA, 6)
    sequences = space.decode(space.sample(20, rng=rng))
    for symmetry, image in [
        (features.reverse_complement(space), lambda s: str(Seq(s).reverse_complement())),
        (features.oligomer(space, 3), lambda s: s[2:] + s[:2]),
        (features.translation(space, circular=True), lambda s: s[1:] + s[:1]),
    ]:
        embedding = tied(pairwise(space), symmetry)
        model = gk.Model(embedding, rng.normal(size=embedding.n_features)).fix(ZeroSum())
        close(model.predict(sequences), model.predict(list(map(image, sequences))))
        close(model.theta[0], model.predict(space.enumerate()).mean())
    shifted = tied(k_adjacent(space, 3), features.translation(space))
    assert gk.freedom_space(shifted).rank == gk.freedom_space(kmers(space, 3)).rank


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kmers(DNA, 0), "k is 0"),
        (lambda: kmers(PEPTIDE, 2, both_strands=True), "no complement"),
        (lambda: kmers(gk.SequenceSpace(gk.DNA, 100), 20), "the limit is"),
        (lambda: properties(PEPTIDE, wild_type="KD"), "wild_type"),
        (lambda: properties(PEPTIDE, ["size"]), r"scales has \['size'\]"),
        (lambda: properties(gk.SequenceSpace("AC*", 2)), r"no hydropathy for \['\*'\]"),
        (lambda: codons(gk.SequenceSpace(gk.DNA, 4)), "whole codons"),
        (lambda: codons(PEPTIDE), "no codon"),
        (lambda: features.oligomer(DNA), "give a divisor"),
        (lambda: tied(pairwise(DNA)), "symmetries is"),
        (lambda: additive(RAGGED), "patterns need sequences of one length"),
        (lambda: RAGGED.encode(["A", "AAAAAA"]), r"sequences\[1\].*has length 6"),
        (lambda: RAGGED.encode(["AA", "A", "AX"]), r"sequences\[2\].*has 'X' at position 1"),
        (lambda: RAGGED.encode(np.array([[0, 3, 0, 3, 3]])), "is no sequence of the space"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(gk.InvalidInputError, match=message):
        call()


def test_a_space_of_several_lengths(rng):
    assert RAGGED.decode(RAGGED.encode(["CAB", "A", "BBBBB"])) == ["CAB", "A", "BBBBB"]
    assert len(set(RAGGED.decode(RAGGED.enumerate()))) == RAGGED.n_sequences == 363
    lengths = np.bincount(list(map(len, RAGGED.decode(RAGGED.sample(5000, rng=rng)))))
    assert np.abs(lengths[1:] - 1000).max() < 120
    assert pickle.loads(pickle.dumps(RAGGED)) == RAGGED != gk.SequenceSpace("ABC", [1, 3, 5])


def counts(codes):
    letters, pairs = np.eye(3)[codes].sum(axis=1), np.eye(9)[3 * codes[:, :-1] + codes[:, 1:]]
    return np.column_stack([np.ones(len(codes)), letters, pairs.sum(axis=1)])


@pytest.mark.parametrize("declared", [None, [(i, i + 1) for i in range(4)], "plugin"])
def test_several_lengths_give_no_false_freedoms_and_take_the_gauges(declared, rng, tmp_path):
    orders, codes = np.repeat([0, 1, 2], [1, 3, 9]), RAGGED.enumerate()
    embedding = (
        kmers(RAGGED, 2)
        if declared == "plugin"
        else gk.FunctionEmbedding(RAGGED, counts, declared, orders=orders)
    )
    sequences, p = RAGGED.decode(codes), {"A": 0.5, "B": 0.2, "C": 0.3}
    X = np.vstack([counts(np.array([list(map("ABC".index, s))])) for s in sequences])
    close(embedding.design(sequences).toarray(), X)
    assert gk.freedom_space(embedding).dimension == 13 - np.linalg.matrix_rank(X) == 1
    weights = np.array([math.prod(map(p.get, s)) / 5 for s in sequences])
    for lam in 2, np.inf:
        expected = least(X, weights, orders, orders, lam)
        close(matrix(Parametric(lam, [p] * 5), embedding), expected, 1e-9)
        close(
            matrix(Parametric(lam, gk.Library(RAGGED, codes, weights)), embedding), expected, 1e-9
        )
    model = gk.Model(embedding, rng.normal(size=13)).fix(Hierarchical([p] * 5))
    f, match = X @ model.theta, codes[:, 2] == 1
    close(gk.variance_components(model).by_order.sum(), np.cov(f, aweights=weights, bias=True))
    close(gk.conditional_mean(model, {2: "B"}), np.average(f[match], weights=weights[match]))
    for gauge in WildType("ABC"), Empirical(["A", "CC"]), model.gauge:
        gk.save(model.fix(gauge), tmp_path / "model.npz")
        close(gk.load(tmp_path / "model.npz").fix(gauge).predict(sequences), f)


def run(*arguments):
    result = CliRunner().invoke(gaugekit, list(map(str, arguments)), catch_exceptions=False)
    return result.exit_code, result.output


@pytest.mark.parametrize("lengths", [[12], range(6, 15), [12] * 20 + [9]], ids=str)
@pytest.mark.parametrize("gauge", [[], ["--gauge", "pinned"]], ids=str)
def test_the_command_fits_words_of_any_length(lengths, gauge, rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sequences = ["".join(rng.choice(list(gk.DNA), n)) for n in rng.choice(lengths, 400)]
    y = np.array([s.count("CG") - 0.5 * s.count("A") for s in sequences])
    pd.DataFrame({"sequence": sequences, "y": y}).to_csv("data.csv", index=False)
    model = ["--model", "kmers", "--model-option", "k=2", *gauge]
    code, said = run("fit", "data.csv", *model, "-o", "a.csv", "-o", "a.npz", "--report", "a.html")
    assert (code, "Read 400 measurements" in said) == (0, True), said
    for file in "a.csv", "a.npz":
        assert run("predict", file, "data.csv", "-o", "scores.csv")[0] == 0
        close(pd.read_csv("scores.csv").prediction, y, 1e-3)
    assert run("fix", "a.csv", "--gauge", "equitable", "-o", "b.csv")[0] == 0
    code, said = run("fit", "data.csv", "--model", "additive")
    assert "Skipped" in said or "such as kmers" in said or len(lengths) == 1
