"""One set of measurements gives one model however it is written, and labels give none."""

import io
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from Bio.SeqUtils import seq3

import gaugekit as gk
from brute import close
from gaugekit.cli.commands import gaugekit
from gaugekit.io import read_measurements
from gaugekit_hierarchical import ZeroSum, pairwise
from test_cli import run


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(text, **options):
    Path("a.csv").write_text(text, encoding="utf-8")
    return read_measurements("a.csv", **options)


def joined(form, joiner, wild="WT", around="{}"):
    def write(changes, _):
        parts = [form.format(o=o, n=n, at=at, O=seq3(o), N=seq3(n)) for o, at, n in changes]
        return around.format(joiner.join(parts)) if parts else wild

    return write


def legacy(changes, sites):
    own = {at: f"{at}{o}>{n}" for o, at, n in changes}
    return f"c.[{';'.join(own.get(at, f'{at}=') for at in sites)}]"


RESIDUES = [
    *(
        joined("{o}{at}{n}", joiner)
        for joiner in [":", ",", ";", " ", "+", "/", "|", "_", "-", ", "]
    ),
    joined("{o}{at}{n}", " ", wild=""),
    joined("S{o}{at}{n}", ":", wild=""),
    joined("{o}H{at}{n}", ","),
    joined("H:{o}{at}{n}", ","),
    joined("{O}{at}{N}", "_", wild="wild type"),
    joined("p.{o}{at}{n}", ";"),
    joined("p.{O}{at}{N}", ", ", wild="_wt"),
    joined("{O}{at}{N}", ";", wild="p.=", around="p.[{}]"),
    joined("{O}{at}{N}", ";", wild="E2F_1:p.(=)", around="E2F_1:p.[({})]"),
]
BASES = [
    joined("{at}{o}>{n}", ";", wild="c.=", around="c.[{}]"),
    joined("{at}{o}>{n}", ";", wild="NM_001637.3:c.=", around="NM_001637.3:c.[{}]"),
    joined("c.{at}{o}>{n} (p.Lys2Glu)", ", ", wild="_wt"),
    legacy,
]


@pytest.mark.parametrize("trial", range(12))
def test_every_notation_and_shape_gives_one_model(trial, rng):
    letters, singles = [gk.PROTEIN + "*", gk.DNA][trial % 2], trial % 3 == 0
    length, first = rng.integers(3, 7), rng.choice([1, 8, 97])
    space = gk.SequenceSpace(letters, positions=range(first, first + length))
    wild = space.sample(1, rng=rng)[0]
    codes = np.tile(wild, (40, 1))
    for i, row in enumerate(codes[1:]):
        sites = [i % length, *rng.choice(length, 0 if singles else rng.integers(3))]
        row[sites] = (wild[sites] + rng.integers(1, len(letters), len(sites))) % len(letters)
    sequences, y = space.decode(codes), rng.normal(size=40).round(4)
    changes = [
        [c for c in zip(sequences[0], space.positions, s, strict=True) if c[0] != c[2]]
        for s in sequences
    ]
    written = [
        [write(own, space.positions) for own in changes] for write in RESIDUES + BASES * (trial % 2)
    ]
    tables = [{"anything": cells} for cells in written] + [
        {"variant": [c.lower() for c in written[0]]}
    ]
    tables.append({"seq": sequences, "mutant": written[0]})
    tables.append({str(at): [s[i] for s in sequences] for i, at in enumerate(space.positions)})
    if singles:
        old, at, new = zip(
            *(c[0] if c else (sequences[0][0], first, sequences[0][0]) for c in changes),
            strict=True,
        )
        tables += [
            {"b": new, "n": at, "a": old},
            {"site": at, "wt": list(map(seq3, old)), "mut": list(map(seq3, new))},
        ]
    models = []
    for table in tables:
        frame, name = (
            pd.DataFrame(table | {"effect": y}),
            rng.choice(["a.csv", "a.tsv", "a.parquet", "a.xlsx"]),
        )
        gk.io.write_table(frame, name)
        data = read_measurements(name)
        assert (data.sequences, data.space.positions) == (sequences, space.positions), frame
        fit = gk.fit(pairwise(data.space), data.sequences, data.y, gauge=ZeroSum(), beta=1)
        models.append(fit.model.theta)
    close(np.ptp(models, axis=0), 0)


LABELS = [
    "clone{i}", "v{i:03}", "{c}{i:02}", "{i}", "1{i:03}", "{c}{i}.{i}", "sample {c}",
    "urn:x:{i}#1", "{c}{c}{c}{i}{c}", "NM_{i}.3:{c}", "K{i}", "2024-01-{i:02}", "{c}/{c}", "Pl{l}te",
]  # fmt: skip


@pytest.mark.parametrize("form", LABELS)
@pytest.mark.parametrize("name", ["variant", "sequence", "name"])
def test_cells_in_no_notation_give_no_model(form, name, rng):
    cells = [
        form.format(i=i + 10, c=c, l=c.lower()) for i, c in enumerate(rng.choice(list("DEFHK"), 30))
    ]
    pd.DataFrame({name: cells, "y": rng.normal(size=30)}).to_csv("a.csv", index=False)
    for options in ({}, {"sequence_column": name}):
        with pytest.raises(gk.InvalidInputError, match="cells such as .*A14D"):
            read_measurements("a.csv", **options)


@pytest.mark.parametrize(
    ("text", "n", "positions", "wild"),
    [
        ("hgvs_pro,score\nHC:p.Ala2Gly,1\nLC:p.Ser2Thr,2\nHC:p.[Ala2Gly;Lys3Glu] LC:p.[Ser2Thr],3\n", 3, ["HC:2", "HC:3", "LC:2"], "AKS"),
        ('m,ddG\nH:Y32A,1\nL:S30A,2\n"H:G100aS,Y32A,L:S30A",3\n', 3, ["H:32", "H:100a", "L:30"], "YGS"),
        ("m,ddG\nYH32A,1\nSL30A,2\n", 2, ["H:32", "L:30"], "YS"),
        ("m,y\nD101A,1\nF100bA,2\nG100fS,3\nD100A,4\nD100fs,5\nA-2G,6\n", 5, [-2, 100, "100b", "100f", 101], "ADFGD"),
        ("aaMutations\tuniqueBarcodes\tmedianBrightness\n\t40\t3.5\nSK10E\t1\t3\nSL11P\t1\t1.5\n", 3, [10, 11], "KL"),
        ("value\tscore\tSE\n_wt\t0\t1\nc.6A>G (p.=)\t1\t1\nc.4A>G (p.Lys2Glu)\t2\t1\n", 3, [4, 6], "AA"),
        ("hgvs_nt,hgvs_pro,score\nc.5A>G,p.Lys2Arg,1\nc.5+1A>G,,3\nc.1A>C,p.Met1?,2\n", 1, [2], "K"),
        ("hgvs_pro,score\np.[Ala2Gly;Cys3Trp],0.5\np.[Ala2Val;Cys3Trp],0.25\n", 2, [2, 3], "AC"),
        ("wt,pos,mut,variant,ddG\nM,1,A,M1A,0.1\nF,2,Y,F2Y,0.3\nF,2,W,F2W,0.7\n", 3, [1, 2], "MF"),
        ("chain,pos,wt,mut,ddG\nH,1,M,A,0.1\nL,1,F,Y,0.3\nL,1,F,W,0.7\n", 3, ["H:1", "L:1"], "MF"),
        ("seq,fitness,mutant\nAD,1,V39A\nVE,2,D54E\n", 2, [39, 54], "VD"),
        ("m1,m2,m3,fitness\n0,0,0,0\n0,0,1,0.5\n1,1,0,3\n", 3, ["m1", "m2", "m3"], None),
        ("sequence,s1,s2,activity\nAK,A,K,0.1\nYF,Y,F,0.4\nAF,A,F,1\n", 3, [0, 1], None),
        ("sequences,X,Y,fitness\n00,0,0,0\n01,0,1,0.5\n11,1,1,2\n11,1,1,2.1\n", 4, [0, 1], None),
        ("genotype,fitness\n'00',0\n'01',1\n'10',2\n", 3, [0, 1], None),
    ],
)  # fmt: skip
def test_published_layouts(text, n, positions, wild):
    data = read(text)
    assert (len(data.y), list(data.space.positions), data.wild_type) == (n, positions, wild)
    assert "Read" in run("fit a.csv --model additive --beta 0").stderr


def test_lost_zeros_markers_and_errors_of_0():
    data = read("genotype,y,se\n0,0,0\n1,1,0.1\n10,2,0.2\n101,3,0.4\n", error_column="se")
    assert data.sequences == ["000", "001", "010", "101"]
    close(data.errors, [0.2, 0.1, 0.2, 0.4])
    assert "Padded 3 genotypes" in str(data)
    assert "1 row with 0 for 'se'" in str(data)
    data = read("sequence,y\nAACC,2\n#N/A,100\nCCCA,4\nNULL,7\nCAAA,1\n")
    assert (len(data.y), data.skipped) == (3, {"no sequence": 2})


ASSAYS = "sequence,assay,value\n" + "".join(
    f"{s},{assay},{i + 10 * k}\n"
    for k, assay in enumerate(["a b", "sd"])
    for i, s in enumerate(["AK", "AE", "GK"])
)
BARCODES = "mutant,dose,y\n" + "".join(
    f"{m},{dose},{dose + i % 3 / 10}\n"
    for dose in (0, 5)
    for m in ("WT", "A1C", "D2E")
    for i in range(4)
)


@pytest.mark.parametrize(
    ("text", "said", "n"),
    [
        (ASSAYS, "'assay' tells apart.*--pool assay", 3),
        (BARCODES, "'dose' tells apart", 12),
        ("m,y,strain\nK10E,1,a\nL11P,2,a\nR10E,3,b\nG12D,4,b\n", "'strain' tells apart.*wild types", 2),
        ("pos,wt,mut,y,strain\n1,K,E,1,a\n1,K,D,2,a\n2,L,P,2,a\n1,R,E,3,b\n2,L,A,4,b\n2,L,C,4,b\n", "'strain' tells apart", 3),
        ("mutant,0,50\nK10A,0.5,1\nL11D,0.1,2\n", r"--value-column to one of \['0', '50'\]", None),
        ("variant,score\n10E,1\n11P,2\n", "as --wild-type", None),
        ("a,note,b,y\nA,x y,K,1\nC,z,K,2\nA,,E,3\nC,,E,4\nA,,D,4\n", "set --sequence-column to those, such as a,b", None),
    ],
)  # fmt: skip
def test_what_is_ambiguous_is_asked_and_the_advice_works(text, said, n):
    Path("a.csv").write_text(text)
    command = "fit a.csv --model additive --gauge zero-sum"
    message = run(command, code=1).stderr
    assert re.search(said, message)
    if n:
        flag = re.search(r"--where ('.*?'|[^\s,]*[^\s,.])", message)[0]
        assert f"Read {n} measurements" in run(f"{command} {flag}").stderr
    for flag in re.findall(r"--pool \w+", message):
        assert "Pooled the 2 values" in run(f"{command} {flag}").stderr


def test_replicates_are_pooled_with_a_word_and_a_chance_split_with_none(rng):
    assert read(ASSAYS.replace("assay", "replicate")).notes == [
        "Pooled the 2 values of 'replicate' as replicates"
    ]
    rows = [f"{m},{rng.choice(['train', 'test'])},{rng.normal()}\n" for m in ["A1C", "D2E"] * 30]
    assert read("mutant,set,y\n" + "".join(rows)).notes == []


def test_the_wild_type_and_its_numbering():
    assert read("variant,y\n2G,1\n3W,2\n", wild_type="MAC").sequences == ["MGC", "MAW"]
    assert read("variant,y\nA5G,1\nC9W,2\n", wild_type="AC").space.positions == (5, 9)
    with pytest.raises(gk.InvalidInputError, match="set first_position to 23,"):
        read("variant,y\nA24G,1\nC25W,2\n", wild_type="MACD")


def test_several_phenotypes_keep_their_names(rng):
    space = gk.SequenceSpace("AC", 3)
    frame = pd.DataFrame(rng.normal(size=(8, 2)), columns=["binding", "<i>fold"])
    frame.assign(seq=space.decode(space.enumerate()), a=0.1, b=0.2).to_csv("a.csv", index=False)
    flags = "--value-column binding --value-column <i>fold --error-column a,b --uncertainty"
    run(f"fit a.csv {flags} -o a.npz -o t.csv --report a.html")
    assert list(pd.read_csv("t.csv").filter(like="binding")) == [
        "value_binding",
        "standard_error_binding",
    ]
    assert "<h1>&lt;i&gt;fold</h1>" in Path("a.html").read_text(encoding="utf-8")
    fit = gk.fit(
        pairwise(space), space.enumerate(), frame, gauge=ZeroSum(), errors=[[0.1, 0.2]] * 8
    )
    for model in (gk.load("a.npz"), gk.io.read_model("t.csv"), fit.model.fix(ZeroSum())):
        assert model.phenotypes == model.truncate(1).phenotypes == ("binding", "<i>fold")
        close(model.theta, fit.model.theta)
    close(fit.phenotype("<i>fold").standard_errors(), fit.standard_errors()[:, 1])
    assert "prediction_binding" in run("predict a.npz a.csv").stdout


def test_predict_keeps_columns_and_gives_differences(rng):
    space = gk.SequenceSpace("ACDK", positions=[5, 6, "9a", 10])
    model = gk.Model(pairwise(space), rng.normal(size=pairwise(space).n_features))
    gk.save(model, "a.npz")
    gk.save(model.fix(gk.registry.gauge("wild-type")("ACDK")), "b.npz")
    Path("a.csv").write_text("id,mutant,prediction\n007,A5C,1.5\n008,D9aA:K10C,\n009,,2\n")
    expected = model.predict(["CCDK", "ACAC", "ACDK"])
    for command in ("a.npz a.csv --wild-type acdk", "b.npz a.csv"):
        frame = pd.read_csv(io.StringIO(run(f"predict {command}").stdout), dtype={"id": str})
        assert list(frame) == [
            "id",
            "mutant",
            "prediction_input",
            "sequence",
            "prediction",
            "difference",
        ]
        assert frame.id.tolist() == ["007", "008", "009"]
        close(frame[["prediction", "difference"]].T, [expected, expected - expected[2]])
    assert "positions [6]; give --wild-type" in run("predict a.npz a.csv", code=1).stderr


def test_predict_never_scores_a_neighbours_mutant():
    embedding = pairwise(gk.SequenceSpace("ACD", 4))
    model = gk.Model(embedding, np.arange(embedding.n_features) ** 0.5)
    gk.save(model.fix(gk.registry.gauge("wild-type")("CAAD")), "a.npz")
    Path("either.csv").write_text("mutant\nA2C\n")
    Path("from1.csv").write_text("mutant\nA2C\nD4A\n")
    assert "--first-position to 1 or 0" in run("predict a.npz either.csv", code=1).stderr
    assert "--first-position to 1, with" in run("predict a.npz from1.csv", code=1).stderr
    assert "CCAD" in run("predict a.npz either.csv --first-position 1").stdout
    assert "CACD" in run("predict a.npz either.csv --first-position 0").stdout
    assert "extrapolated" in run("fix a.npz").stderr


@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet"])
def test_positions_that_are_text_stay_text(kind, rng):
    embedding = pairwise(gk.SequenceSpace("AC", positions=["27", "27a", 28, "-1", "'3"]))
    model = gk.Model(embedding, rng.normal(size=embedding.n_features))
    gk.io.write_table(model, f"a.{kind}")
    assert gk.io.read_model(f"a.{kind}").space == model.space


def test_a_list_keeps_a_peptide_that_spells_a_header():
    Path("a.txt").write_text("AAA\nCCC \nSEQ\nDDD\n")
    assert len(gk.io.read_sequences("a.txt", gk.SequenceSpace(gk.PROTEIN, 3))) == 4


@pytest.mark.parametrize(
    "command",
    [
        "predict m.csv wrong.csv --wild-type AC",
        "predict m.csv wrong.csv",
        "predict m.csv two.csv",
        "predict two.xlsx wrong.csv",
        "predict m.csv two.xlsx",
        "fix two.xlsx",
        "freedoms two.xlsx",
        "fix m.csv --gauge hierarchical --alignment a.fasta",
    ],
)
def test_no_message_suggests_a_flag_that_the_command_lacks(command):
    Path("m.csv").write_text("pos,A,C\n4,0,1\n5,0,2\n")
    Path("wrong.csv").write_text("mutant\nA1C\n")
    Path("two.csv").write_text("seq,sequence\nAA,AC\nCC,CA\n")
    Path("a.fasta").write_text(">a\nACA\n")
    with pd.ExcelWriter("two.xlsx") as book:
        for name in "ab":
            pd.read_csv("m.csv").to_excel(book, sheet_name=name)
    flags = {
        flag for option in gaugekit.commands[shlex.split(command)[0]].params for flag in option.opts
    }
    message = run(command, code=1).stderr
    assert set() < set(re.findall(r"--[a-z-]+", message)) <= flags
    assert "_" not in message


@pytest.mark.parametrize(
    ("text", "total"),
    [
        ("mutant,y\nA1C,1\nD2E,2\n", "Total,3\n"),
        ("sequence,y\nACDEF,1\nACDEG,2\n", "TOTAL,3\n"),
        ("name,mutant,y\nfirst,A1C,1\nsecond,D2E,2\n", "Sum:,,3\n"),
    ],
)
def test_a_last_row_of_totals_is_no_measurement(text, total, tmp_path):
    (tmp_path / "t.csv").write_text(text + total)
    assert gk.io.read_measurements(tmp_path / "t.csv").y.tolist() == [1, 2]


def test_a_condition_may_be_called_total(tmp_path):
    (tmp_path / "t.csv").write_text("part,mutant,y\nbound,A1C,5\ntotal,A1C,1\ntotal,D2E,2\n")
    read = gk.io.read_measurements(tmp_path / "t.csv", where={"part": "total"})
    assert read.y.tolist() == [1, 2]


def test_a_row_of_totals_does_not_turn_a_matrix(tmp_path):
    (tmp_path / "t.csv").write_text(",1,2,3\nA,1,2,3\nC,0,1,0\nTotal,1,3,3\n")
    assert gk.io.read_model(tmp_path / "t.csv").space == gk.SequenceSpace("AC", positions=[1, 2, 3])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["about 1", "2", "3", "4"], "row 2 has 'about 1'"),
        (
            ["(1)", "(2)", "3-", "(4)"],
            r"'func' has cells such as '\(1\)'. Write them as plain numbers",
        ),
    ],
)
def test_a_wild_type_with_a_bad_value_is_no_header(values, message, tmp_path):
    rows = map(",".join, zip(["", "A1C", "D2E", "F3G"], values, strict=True))
    (tmp_path / "t.csv").write_text("\n".join(["changes,func", *rows]))
    with pytest.raises(gk.InvalidInputError, match=message):
        gk.io.read_measurements(tmp_path / "t.csv")


def test_a_no_break_space_joins_like_any_other(tmp_path):
    text = "mutant,y\nH:p.[Ala2Gly]\xa0L:p.Ser2Thr,1\nL:p.Ser2Thr,2\n"
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    assert gk.io.read_measurements(tmp_path / "t.csv").sequences == ["GT", "AT"]


def test_digits_survive_a_table_that_pandas_saved_again(tmp_path, rng):
    embedding = gk.registry.embedding("pairwise")(gk.SequenceSpace("01", 3))
    model = gk.Model(embedding, rng.normal(size=embedding.n_features))
    gk.io.write_table(model, tmp_path / "t.csv")
    pd.read_csv(tmp_path / "t.csv").to_csv(tmp_path / "t.csv", index=False)
    assert gk.io.read_model(tmp_path / "t.csv").space == model.space
