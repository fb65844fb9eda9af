"""Tables of measurements, as people really save them."""

import gzip
import zipfile

import pandas as pd
import pytest

import gaugekit as gk
from gaugekit.io import read_measurements, read_sequences

CLEAN = "sequence,y\nNA,1.5\nAC,-0.25\nNC,3\nAA,1e-3\n"
SEQUENCES, Y = ["NA", "AC", "NC", "AA"], [1.5, -0.25, 3, 0.001]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def test_replicates_in_columns_are_rows(saved):
    text = "Variant,Rep 1,Rep 2,SD\nWT,0,0.5,1\nA1C,n.d.,2,1\nA1G,,,\n"
    data = read_measurements(saved(text))
    assert (data.sequences, data.y.tolist()) == (["A", "A", "C"], [0, 0.5, 2])
    assert data.skipped == {"no value": 1}
    assert read_measurements(saved(text.replace("SD", "score"))).y.tolist() == [1, 1]
    assert read_measurements(saved(text), value_column="Rep 1,Rep 2").y.shape == (1, 2)
    counted = "Variant,count_rep1,count_rep2,slope\nWT,10,12,0.5\nA1C,7,9,1.5\n"
    with pytest.raises(gk.InvalidInputError, match="more than one column looks like the values"):
        read_measurements(saved(counted))
    assert len(read_measurements(saved(counted.replace("count", "score"))).y) == 4


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " , ").lower().replace("sequence", " Sequence"),
        "My scan, run 2\n\n" + CLEAN,
        "My scan, second run\n" + CLEAN.replace("sequence,y", "peptide,y"),
        'Binding,\n# a "note\n,\n' + CLEAN.replace("\n", "\n,\n\n"),
        "Scan; of 2024\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("sequence,y", "peptide,binding"),
        CLEAN.replace("sequence,y", 'peptide,"binding\n(log)"'),
        CLEAN.replace("3\n", "3,,\n") + "sequence,y\n# the end\n",
        CLEAN.replace("\n", ",25 \xb0C\n").encode("latin-1"),
        CLEAN.replace("\n", ",\n").replace("-0", "−0"),
        ',"y","x"\n0,1.5,"NA"\n1,-0.25,"AC"\n2,3,"NC"\n3,1e-3,"AA"\n',
    ],
)
def test_every_way_to_save_it_gives_the_same(saved, text):
    read = read_measurements(saved(text))
    assert (read.sequences, read.y.tolist(), read.skipped) == (SEQUENCES, Y, {})
    assert read.space == gk.SequenceSpace.per_site(["AN", "AC"])


@pytest.mark.parametrize("name", ["a.tsv", "a.CSV.gz", "a.xlsx", "a.xlsx.gz", "a.parquet"])
@pytest.mark.parametrize("sequences", [SEQUENCES, ["0011", "0101", "1100", "0000"]])
def test_every_format_keeps_sequences_as_text(tmp_path, name, sequences):
    gk.io.write_table(pd.DataFrame({"genotype": sequences, "y": Y}), tmp_path / name)
    read = read_measurements(tmp_path / name)
    assert (read.sequences, read.y.tolist()) == (sequences, Y)


def test_a_zipped_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("scan/a.csv", CLEAN)
        archive.writestr("__MACOSX/scan/._a.csv", "x")
    assert read_measurements(tmp_path / "a.zip").sequences == SEQUENCES
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("b.csv", CLEAN)
    with pytest.raises(gk.InvalidInputError, match="unpack the one to read"):
        read_measurements(tmp_path / "a.zip")


def test_rows_that_cannot_enter_are_counted(saved):
    text = "seq,score,se\nAAA,1,2\nAC,2,1\nACA,NA,1\nCCC,,1\n,3,1\nCAC,2,\nCCA,4,0.5\n"
    read = read_measurements(saved(text), error_column="SE", positions="xyz", alphabet="CA")
    assert read.skipped == {
        "a length other than 3": 1,
        "no sequence": 1,
        "no value": 2,
        "no weight": 1,
    }
    assert (read.sequences, read.weights.tolist()) == (["AAA", "CCA"], [0.25, 4])
    assert read.space == gk.SequenceSpace("CA", positions="xyz")
    assert "Skipped 2 rows with no value" in str(read)


@pytest.mark.parametrize(
    "variants",
    [
        ["WT", "A11G", "a11g:C13*", "D12=", "A11del"],
        ["_wt", "p.Ala11Gly", "p.[Ala11Gly;Cys13Ter]", "p.Asp12=", "p.Ala11fs"],
        ["p.=", "p.ala11gly", "p.[Cys13*;Ala11Gly]", "_sy", "p.Ala11_Asp12insGly"],
    ],
)
def test_mutations_of_a_wild_type(saved, variants):
    path = saved("variant,score\n" + "".join(f"{v},{i}\n" for i, v in enumerate(variants)))
    read = read_measurements(path, wild_type="madc", first_position=10)
    assert read.sequences == ["MADC", "MGDC", "MGD*", "MADC"]
    assert (read.space.positions, sum(read.skipped.values())) == ((10, 11, 12, 13), 1)
    assert read_measurements(path).wild_type in ("ADC", "AC")
    with pytest.raises(gk.InvalidInputError, match="row 3 has A at position 11, where the wild"):
        read_measurements(path, wild_type="MADC")


def test_nucleotide_variants_and_dimsum_with_spaces(saved):
    read = read_measurements(
        saved("hgvs_nt,hgvs_pro,score\nc.5A>G,NA,1\nc.[2C>T;5A>C],NA,2\nc.5+1A>G,NA,3\n")
    )
    assert (read.sequences, read.space.positions) == (["CG", "TC"], (2, 5))
    read = read_measurements(saved("nt_seq WT fitness sigma\nacg  1 0.1\naca TRUE 0 0.1\n"))
    assert (read.sequences, read.wild_type, read.y.tolist()) == (["ACG", "ACA"], "ACA", [1, 0])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("sequence,y\n", "no rows"),
        ("AA,1\nAC,2\n", "no header"),
        (CLEAN + "CC", "row 6 has 1 cells"),
        (CLEAN + "CC,1,5\n", "row 6 has 3 cells"),
        (CLEAN + 'CC,"1', "malformed"),
        (CLEAN + "CC,high\n", "row 6 has 'high'"),
        (CLEAN + "C\tC,1\nA ,1\n" + "C\tC,1\n" * 9, "correct it"),
        ('sequence,y\nAA,"1,234"\nAC,"2,000"\n', "row 2.*thousands"),
        ("sequence;y\nAA;1.234,5\nAC;2\n", "row 2.*decimal mark"),
        ("sequence,a,b\nAA,1,2\nAC,3,4\n", r"set value_column to one of \['a', 'b'\]"),
        ("sequence,y,y\nAA,1,2\nAC,3,4\n", "more than one"),
        ("sequence,y\nA,1\nAC,2\n", "no common length"),
        ("mutant,y\nA1C,1\nC1A,2\n", "row 3 has C at position 1"),
        ("mutant,y\nA1C,1\nA1D,1\nwhat,2\n", "row 4: 'what' is no mutation"),
        ('seq,y,note\nAA,1,"a\nAC,2,b\nCC,3,"c\nCA,4,d\n', "row 2 is malformed"),
        ("mutant,y\nA1C,1\nA1C:A1D,1\n", "row 3 changes one position twice"),
        ("mutant,y\nc.1A>C,1\np.Ala2Gly,1\n", "mixes changes of bases"),
        ("seq,y\nAAAA,1\nCCCC,2\nACAC,2\nA1C2,3\n", "row 5 has '1'"),
        (b"seq,y\nAAAA,1\nCCCC,2\nACAC,2\nAC\xb0C,3\n", "row 5 has .*plain letters"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_gets_its_name_row_and_cause(saved, content, message):
    with pytest.raises(gk.InvalidInputError, match=f"data.csv: .*{message}"):
        read_measurements(saved(content))


@pytest.mark.parametrize("name", ["a.csv.gz", "a.zip", "a.xlsx", "a.parquet"])
def test_a_cut_file_is_refused(saved, name):
    with pytest.raises(gk.InvalidInputError, match="not a whole"):
        read_measurements(saved(gzip.compress(CLEAN.encode())[:-9], name))


@pytest.mark.parametrize(
    "text", ["NA\nac\n", "sequence\nNA\nAC\n", "id,seq\n1,NA\n2,AC\n", "name,seq\nu,NA\nv,AC\n"]
)
def test_sequences_to_score(saved, text):
    assert read_sequences(saved(text), gk.SequenceSpace("ACN", 2)) == ["NA", "AC"]
    with pytest.raises(gk.InvalidInputError, match=r"row \d.*'N' at position 0"):
        read_sequences(saved(text), gk.SequenceSpace("AC", 2))


@pytest.mark.parametrize(
    ("name", "n", "length", "start", "first_y"),
    [
        ("formats/dimsum_mochi_fitness_example_aa.txt", 20, 85, "PRRIV", -0.005622223),
        ("formats/mavedb_00000001-a-1_scores.csv", 3180, 159, "MSGIA", -0.0261761998757174),
        (
            "formats/proteingym_TCRG1_MOUSE_1E0L.csv",
            1058,
            37,
            "GATAVSEWTEYKTAD",
            -0.5072197721052127,
        ),
        ("gb1_wu2016_counts.csv", 149_361, 4, "", 1),
    ],
)
def test_real_tables(reference, name, n, length, start, first_y):
    read = read_measurements(reference / name)
    assert (len(read.y), read.space.length, read.y[0]) == (n, length, first_y)
    assert (read.wild_type or "").startswith(start)
