"""The command line."""

import io
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import brute
import gaugekit as gk
from brute import close
from gaugekit.cli.commands import gaugekit
from gaugekit_example import Mutagenized
from gaugekit_hierarchical import Hierarchical, ZeroSum, pairwise

SPACE = gk.SequenceSpace("ACG", 3)
SEQUENCES = SPACE.decode(SPACE.enumerate())
Y = brute.random_model(pairwise(SPACE), np.random.default_rng(0)).predict(SEQUENCES)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"sequence": SEQUENCES, "y": Y}).to_csv("data.csv", index=False)


def run(command, code=0):
    result = CliRunner().invoke(gaugekit, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def test_fit_equals_the_library():
    said = run(
        "fit data.csv --sequence-column sequence --value-column y --model pairwise "
        "--gauge zero-sum --beta 1 --output parameters.csv"
    ).stdout
    for words in [
        "Read 27 measurements",
        "values from 'y'",
        "R²",
        "Determined by the data: 37 of 37",
    ]:
        assert words in said
    expected = gk.fit(pairwise(SPACE), SEQUENCES, Y, gauge=ZeroSum(), beta=1).model.theta
    close(gk.io.read_model("parameters.csv").theta, expected)
    printed = run("fit data.csv --beta 1 --uncertainty")
    close(pd.read_csv(io.StringIO(printed.stdout)).value, expected)
    assert "Read 27" in printed.stderr


def test_fit_fix_and_predict_chain():
    run("fit data.csv --beta 0 --positions 7,8,x --model k-order --model-option k=3 -o a.npz")
    run("fix a.npz --gauge hierarchical --region 7=a,x=CG -o b.npz")
    model = gk.load("b.npz")
    close(model.theta, model.fix(Hierarchical(model.space.region({7: "A", "x": "CG"}))).theta)
    close(pd.read_csv(io.StringIO(run("predict b.npz data.csv").stdout)).prediction, Y)
    assert run("freedoms b.npz --show 1").stdout == (
        "64 parameters, 37 gauge freedoms, rank 27\nconstant = 7A + 7C + 7G\n"
    )


def test_a_scan_is_fitted_and_scored_as_mutations():
    Path("scan.csv").write_text("mutant,y\nWT,0\nA2G,-4\nA2C,1\nC3W,2\n")
    run("fit scan.csv --model additive --gauge wild-type --uncertainty --noise 0.5 -o a.csv")
    close(pd.read_csv("a.csv").standard_error.max(), 0.5 * 2**0.5)
    close(pd.read_csv(io.StringIO(run("predict a.csv scan.csv").stdout)).prediction, [0, -4, 1, 2])
    assert "as --noise" in run("fit scan.csv --uncertainty", code=1).stderr


@pytest.mark.parametrize(
    "flags",
    [
        "--gauge wild-type --wild-type aca",
        "--gauge parametric --gauge-option lam=inf --region 0=A,1=C,2=A",
        "--gauge hierarchical --alignment one.fasta",
        "--gauge empirical --alignment one.fasta",
        "--gauge mutagenized --wild-type ACA --gauge-option rate=0",
    ],
)
def test_flags_fill_any_gauges_arguments(flags):
    Path("one.fasta").write_text(">one\nACA\n")
    gk.registry.register_gauge("mutagenized", Mutagenized, replace=True)
    assert "mutagenized(wild_type, rate=0.1)" in run("plugins").stdout
    run(f"fit data.csv --beta 0 {flags} -o a.tsv")
    gk.registry.unregister_gauge("mutagenized")
    close(gk.io.read_model("a.tsv").coefficient({}), Y[SEQUENCES.index("ACA")], 1e-4)


def test_the_report_stands_alone_and_keeps_names_as_text():
    Path("<i>.csv").write_text(
        "seq,<script>x</script>\n" + "".join(f"{s},{len(set(s))}\n" for s in ["<&", "<<", "$&"])
    )
    run("fit <i>.csv --beta 1 --positions '<b>,$\\x$' --report r.html")
    page = Path("r.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;x" in page
    assert not re.search(r"<script|<i>|<b>|(src|href)=\"(?!data:)", page)
    assert page.count("<img") == 7


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit data.csv -o ./data.csv", "also an input"),
        ("fit data.csv -o a.csv --report a.csv", "another output"),
        ("fit data.csv -o a.doc", "end it in one of"),
        ("fit data.csv -o nowhere/a.csv", "no folder"),
        ("fit data.csv --value-column z -o a.csv", "data.csv: it has no column 'z'"),
        ("fit data.csv --gauge zerosum", "Did you mean 'zero-sum'"),
        ("fit data.csv --gauge wild-type", "needs --wild-type"),
        ("fit data.csv --gauge hierarchical", "needs --region or --alignment"),
        ("fit data.csv --region 0=A", "does not use --region"),
        ("fit data.csv --model k-order", "--model-option NAME=VALUE"),
        ("fit data.csv --report keep.npz", "end it in .html"),
        ("fit data.csv -o a.npz --uncertainty", "--output a.npz --output a.csv"),
        ("fit data.csv --noise 1", "add --uncertainty"),
        ("fit data.csv --noise 1 --uncertainty --error-column y", "use one"),
        (
            "fit data.csv --error-column y --variance-column y",
            "--error-column and --variance-column",
        ),
        ("fit data.csv --gauge hierarchical --region 0=A,0=C", "as in 0=AC"),
        ("fit data.csv --wild-type-value 0", "needs --wild-type"),
        ("fit data.csv --wild-type-value nan", "or the word fit"),
        ("fit data.csv --beta -1", "beta is -1"),
        ("fit data.csv --beta big", "beta is 'big'"),
        ("fix data.csv", "not a model's"),
        ("freedoms --alphabet protein --length 50 --model all-order", "limit"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(command, message):
    result = CliRunner().invoke(gaugekit, shlex.split(command), catch_exceptions=False)
    assert result.exit_code != 0
    assert message in result.stderr
    assert [path.name for path in Path().iterdir()] == ["data.csv"]
    assert len(pd.read_csv("data.csv")) == 27


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "gaugekit", "fit", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--value-column" in result.stdout
    assert not re.search("numpy|scipy|numba|pandas", result.stderr)


def test_the_example_and_the_manuals_commands_run():
    page = (Path(__file__).parent.parent / "docs/command-line.md").read_text(encoding="utf-8")
    printed = [run(line).stdout for line in re.findall(r"^gaugekit (.*)", page, re.M)]
    for value in ["0.8238", "-4.667", "-2.770", "-0.393", "-0.317", "1.177", "0.156", "41G +1.90"]:
        assert value in printed[0]
    assert "41L:54G" in Path("gb1.html").read_text(encoding="utf-8")


def test_a_users_text_is_never_reworded_as_a_flag():
    Path("my wild_type.csv").write_text("seq,a wild_type,b\nAC,1,2\nCA,2,3\n")
    said = CliRunner().invoke(gaugekit, ["fit", "my wild_type.csv"]).output
    assert "my wild_type.csv: " in said
    assert "set --value-column to one of ['a wild_type', 'b']" in said


def test_what_cannot_be_saved_is_refused_before_the_fit(monkeypatch):
    Path("a.csv").write_text(f"seq,y\n{'AC' * 20},1\n{'CA' * 20},2\n")
    gk.registry.register_embedding("roots", lambda space: gk.FunctionEmbedding(space, np.sqrt))
    monkeypatch.setattr(gk, "fit", pytest.fail)
    flags = ["--model", "roots", "--gauge", "euclidean", "-o", "a.npz"]
    said = CliRunner().invoke(gaugekit, ["fit", "a.csv", *flags]).output
    gk.registry.unregister_embedding("roots")
    assert "cannot be stored" in said
