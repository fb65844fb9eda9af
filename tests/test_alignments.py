"""Alignments, alone and as they apply to a model's space."""

import numpy as np
import pytest

import gaugekit as gk
from brute import close
from gaugekit.io import read_aligned, read_alignment, read_distribution


@pytest.fixture
def saved(tmp_path):
    def save(text, name="a.fasta"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


def test_insertions_and_unknown_letters(saved):
    text = ">a\nACgt-\nD\n>b\nA.X\n..CD\n"
    assert read_alignment(saved(text, "a.a2m")) == ["AC-D", "AXCD"]
    with pytest.warns(UserWarning, match="lacks at their sites: 1 X"):
        p = read_distribution(saved(text + "\0", "a.a3m"), gk.SequenceSpace("-ACD", 4))
    close(p.table[1:3], [[0, 0, 1, 0], [0.5, 0, 0.5, 0]])
    assert read_alignment(saved(">a\nac\n>b\nA.\n")) == ["AC", "A-"]
    with pytest.raises(gk.InvalidInputError, match="record 2.*7 match columns"):
        read_alignment(saved(text))


@pytest.mark.parametrize("name", ["a.fasta", "a.a2m"])
def test_the_models_own_gap_and_base(saved, name):
    found = read_aligned(saved(">a\nAT.\n>b\n-UN\n", name), gk.SequenceSpace(".ACGU", 3))
    assert (found.records, found.sequences, found.ignored) == (["AU.", ".UN"], ["AU."], {"N": 1})
    protein = read_aligned(saved(">a\nTU\n"), gk.SequenceSpace(gk.PROTEIN, 2))
    assert protein.ignored == {"U": 1}


def test_hh_suites_names_apply_only_to_its_format(saved):
    text = ">x_consensus\nAAA\n>ss_pred\nHHC\n>sa_01\nACD\n>aa_2\nACD\n>third\nGCD\n"
    assert read_alignment(saved(text, "a.a3m")) == ["GCD"]
    assert len(read_alignment(saved(text))) == len(read_alignment(saved(text, "a.a2m"))) == 5


@pytest.mark.parametrize(
    "body", ["a AcG\nb -.G\n\na T\nb .\n", "a ACGT\nb -.G.\n#=GC RF x.xx\n", "a AGT\nb -G.\n"]
)
def test_stockholm(saved, body):
    assert read_alignment(saved(f"# STOCKHOLM 1.0\n{body}//\n", "a.sto")) == ["AGT", "-G-"]


def test_a_model_of_some_columns(saved):
    path, space = (
        saved(">a/11-15\nACDEF\n>b\nAKLEF\n"),
        gk.SequenceSpace(gk.PROTEIN, positions=[12, 15]),
    )
    assert read_aligned(path, space).records == ["CF", "KF"]
    assert "columns from 2 to 5" in str(read_aligned(path, space))
    unnumbered = gk.SequenceSpace(gk.PROTEIN, 2)
    assert read_aligned(path, unnumbered, [3, 4]).records == ["DE", "LE"]
    for columns in (None, [5, 6], [1]):
        with pytest.raises(gk.InvalidInputError, match="5 match columns.*alignment_columns"):
            read_aligned(path, unnumbered, columns)


@pytest.mark.parametrize(("name", "length"), [("DHFR.a2m", 171), ("hhblits_1xcr_1_A.a3m", 313)])
def test_real_alignments(reference, name, length):
    path = reference / "formats" / name
    assert len(read_alignment(path)) == path.read_text().count("\n>") + 1
    p = read_aligned(path, gk.SequenceSpace("-" + gk.PROTEIN, length)).distribution()
    close(np.sum(p.table), length)


def test_real_alignments_serve_their_models(reference):
    space = gk.io.read_model(reference / "formats/plmc_dhfr_20_39.q21.params").space
    assert read_aligned(reference / "formats/DHFR.a2m", space).records[0] == "MPWNLPADLAWFKRNTLNKP"
    space = gk.io.read_model(reference / "formats/plmc/rna.params").space
    found = read_aligned(reference / "formats/plmc/rna.fasta", space)
    assert found.records[1] == "CAU..."
    assert found.distribution()[5][0] > 0
