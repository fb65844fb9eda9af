"""What the command concludes from a scan, and that it loses nothing."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import brute
import gaugekit as gk
import simulated
from brute import close
from gaugekit._utils import memory
from gaugekit_features import SCALES
from gaugekit_hierarchical import additive, from_hierarchy, pairwise
from test_cli import run

SINGLES = (
    "mutant,y,se,v\nK10E,-1,0.01,1e-4\nK10A,-2,0.02,4e-4\nL11P,-3,0.01,1e-4\nG12D,0.5,0.01,1e-4\n"
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("singles.csv").write_text(SINGLES)


def files():
    return sorted(path.name for path in Path().iterdir())


def write(name, space, codes, y):
    pd.DataFrame({"sequence": space.decode(codes), "y": y}).to_csv(name, index=False)


def test_a_wild_type_that_is_not_measured_is_asked_for():
    assert "--wild-type-value fit" in run("fit singles.csv -o a.npz", code=2).stderr
    assert files() == ["singles.csv"]
    said = run("fit singles.csv --wild-type-value 1 -o a.npz").stdout
    assert "Model: additive" in said
    assert "If 'se' holds standard errors" in said
    model = gk.load("a.npz")
    close([model.coefficient(at) for at in ({}, {10: "E"}, {12: "D"})], [1, -2, -0.5], 1e-12)
    assert "extrapolated" in run("fit singles.csv --wild-type-value fit -o a.npz").stdout
    run("fit singles.csv --gauge zero-sum -o a.npz")


@pytest.mark.parametrize("flag", ["--error-column se", "--variance-column v"])
def test_errors_reach_the_table_and_the_report(flag):
    outputs = "-o a.npz -o a.csv --report a.html"
    run(f"fit singles.csv --wild-type-value 0 {flag} --uncertainty {outputs}")
    table = pd.read_csv("a.csv")
    close(table.value, gk.load("a.npz").theta)
    close(sorted(table.standard_error), [0] * 4 + [0.01] * 3 + [0.02], 1e-5)
    page = Path("a.html").read_text(encoding="utf-8")
    assert "<td>10A</td><td>-2</td><td>0.02</td><td>yes</td>" in page
    assert "Of 4 single mutations, 1 (25%) have an effect above 0" in page
    assert "Measured against predicted" in page


@pytest.mark.parametrize(
    ("more", "model", "orbits"),
    [
        ("K10E:L11P,0,1,1\n", "pairwise, at the 1 of 3 pairs", 5),
        ("K10W:L11P,0,1,1\n", "additive", 4),
        ("K10E:L11P,0,1,1\nK10E:G12D,0,1,1\nL11P:G12D,0,1,1\n", "Model: pairwise\n", 7),
    ],
)
def test_a_scan_gets_the_interactions_that_it_can_show(more, model, orbits):
    Path("a.csv").write_text(SINGLES + "WT,0,1,1\n" + more)
    assert model in run("fit a.csv -o a.npz").stdout
    assert len(gk.load("a.npz").embedding.hierarchy) == orbits


@pytest.mark.parametrize("design", simulated.DESIGNS)
def test_the_library_chooses_the_gauge(design):
    trial = simulated.experiment(design, "replicates", 0.5, 0)
    write("a.csv", trial.embedding.space, trial.codes, trial.y)
    said = run("fit a.csv -o a.npz --held-out").stdout
    assert ("held out" in said) == (design != "single mutants")
    model = gk.load("a.npz")
    assert type(model.gauge) is type(trial.options["gauge"])
    assert np.corrcoef(model.theta, trial.truth.theta)[0, 1] > 0.97


def test_the_model_is_written_whatever_fails_after_it(monkeypatch):
    said = run("fit singles.csv --wild-type-value 0 --uncertainty -o a.csv --report a.html", code=1)
    assert "as --noise" in said.stderr
    assert "R²" in said.stdout
    assert Path("a.html").exists()
    assert list(pd.read_csv("a.csv").columns[-2:]) == ["value", "determined"]

    def fail(_):
        raise MemoryError

    monkeypatch.setattr(gk.Fit, "determined", property(fail))
    said = run("fit singles.csv --wild-type-value 0 -o b.csv -o b.npz", code=1).stderr
    assert "memory ran out" in said
    close(gk.io.read_model("b.csv").theta, gk.load("b.npz").theta)


def test_a_read_only_output_is_kept():
    Path("a.csv").write_text("mine")
    Path("a.csv").chmod(0o444)
    said = run("fit singles.csv -o a.csv", code=1)
    assert "a.csv is read-only" in said.stderr
    assert "Read" not in said.stdout
    with pytest.raises(gk.InvalidInputError, match="read-only"):
        gk.io.write_table(pd.DataFrame({"a": [1]}), "a.csv")
    assert Path("a.csv").read_text() == "mine"


@pytest.mark.skipif(sys.platform != "linux", reason="needs a folder that even root cannot write to")
def test_an_unwritable_folder_is_noticed_first():
    said = run("fit singles.csv -o /proc/a.csv", code=1)
    assert "cannot be written" in said.stderr
    assert "Read" not in said.stdout


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_process_that_is_ended_leaves_no_draft():
    program = (
        "import os, signal; from gaugekit._utils.files import replacing\n"
        "with replacing('a.csv') as file: file.write(b'half'); os.kill(os.getpid(), signal.SIGTERM)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGTERM
    assert files() == ["singles.csv"]
    gk.io.write_table(pd.DataFrame({"a": [1]}), "a.csv")
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
@pytest.mark.parametrize("flags", [[], ["--model", "pairwise"]])
def test_a_long_scan_under_a_memory_limit(flags, rng):
    space = gk.SequenceSpace(gk.PROTEIN, 300)
    codes = additive(space).spanning_set()
    y = rng.normal(size=len(codes))
    write("a.csv", space, codes, y)
    result = subprocess.run(
        [sys.executable, "-m", "gaugekit", "fit", "a.csv", "-o", "a.npz", *flags],
        capture_output=True,
        text=True,
        env=os.environ | {"OMP_NUM_THREADS": "2"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (4 * 2**30,) * 2),
    )
    assert "Traceback" not in result.stderr
    if flags and "GB are free" in result.stderr and "Wrote" not in result.stdout:
        return  # what the libraries map differs between machines; it was refused before the work
    close(gk.load("a.npz").predict(codes[::100]), y[::100], 1e-6)


@pytest.mark.parametrize(
    ("line", "folder", "names"),
    [
        ("0::/a/b", "a", ("memory.max", "memory.current", "inactive_file")),
        (
            "4:memory:/a/b",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_a_containers_limit_counts(line, folder, names, monkeypatch, tmp_path):
    group = tmp_path / folder
    group.mkdir()
    (tmp_path / "own").write_text(f"9:cpu:/\n{line}\n")
    (group / names[0]).write_text("1000000000\n")
    (group / names[1]).write_text("900000000\n")
    (group / "memory.stat").write_text(f"anon 5\n{names[2]} 100000000\n")
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    with pytest.raises(gk.TooLargeError, match="only 0.2 GB are free"):
        pairwise(gk.SequenceSpace(gk.PROTEIN, 500))


@pytest.mark.parametrize("orbits", [[], [("x", 54)], [(7,), (39, 54)]])
@pytest.mark.parametrize("batch", [(), (2,)])
def test_a_table_keeps_sites_that_have_no_parameter(orbits, batch, rng):
    embedding = from_hierarchy(gk.Hierarchy.generated_by(brute.SPACE, orbits))
    model = brute.random_model(embedding, rng, *batch)
    gk.io.write_table(model, "a.csv")
    again, codes = gk.io.read_model("a.csv"), brute.SPACE.enumerate()
    assert again.space == model.space
    close(again.predict(codes), model.predict(codes))


def test_properties_of_a_scan_are_slopes_at_the_wild_type():
    space, hydropathy = gk.SequenceSpace(gk.PROTEIN, 4), SCALES["hydropathy"]
    values = np.array(list(hydropathy.values()))
    codes = simulated.mutants(space, 2)
    change = (values[codes] - values[0]) / values.std()
    pairs = (change.sum(axis=1) ** 2 - np.sum(change**2, axis=1)) / 2
    write("a.csv", space, codes, 2 + change.sum(axis=1) + 0.6 * pairs)
    run("fit a.csv --model properties --model-option order=2 -o a.npz")
    model = gk.load("a.npz")
    for name, value in {"constant": 2, "1:hydropathy": 1, "0:hydropathy×1:hydropathy": 0.6}.items():
        close(model.coefficient(name), value, 1e-3)


def test_ube2i(reference):
    data = reference / "formats/mavedb_00000001-a-1_scores.csv"
    said = run(f"fit {data} --error-column se --uncertainty -o a.csv").stdout
    assert "Fitted 3,181 parameters" in said
    row = pd.read_csv("a.csv").query("position_1 == 73 and character_1 == 'Q'")
    close(row.standard_error.item(), 0.0315, 3e-4)
    close(row.value.item(), -1.026, 0.01)


def test_tcrg1(reference):
    data = reference / "formats/proteingym_TCRG1_MOUSE_1E0L.csv"
    run(f"fit {data} --wild-type-value 0 -o a.npz --report a.html")
    close(gk.load("a.npz").coefficient({14: "D"}), -0.50722, 1e-5)
    assert "Of 621 single mutations, 37 (6%)" in Path("a.html").read_text(encoding="utf-8")


def test_amyloid(reference):
    said = run(f"fit {reference / 'amyloid_scan.csv.gz'} --wild-type-value 0 -o a.npz").stdout
    model, singles = (
        gk.load("a.npz"),
        pd.read_csv(reference / "amyloid_scan.csv.gz").query("dist == 1"),
    )
    assert "order 2: 15,567 of 121,479" in said
    close(model.coefficient({}), 0)
    close(model.truncate(1).predict(singles.x), singles.y, 1e-6)


def test_olson(reference):
    scan = pd.read_csv(reference / "gb1_olson2014_scan.csv.gz")
    wild = "QYKLILNGKTLKGETTTEAVDAATAEKVFKQYANDNGVDGEWTYDDATKTFTVTE"
    embedding, gauge = (
        pairwise(gk.SequenceSpace(gk.PROTEIN, 55)),
        gk.registry.gauge("wild-type")(wild),
    )
    fit = gk.fit(embedding, scan.x, scan.y, gauge=gauge, hold={wild: 0})
    close((fit.model.theta[1:1101] > 0).sum() / 1045, 0.23, 0.01)
    shares = gk.variance_components(fit).by_order
    close(shares / shares.sum(), [0, 0.87, 0.13], 0.01)


def test_a_double_mutant_cycle_is_read_from_its_wild_type():
    Path("cycle.csv").write_text("mutant,y\nWT,0\nA14D,-0.5\nE12K,-0.4\nA14D:E12K,0.3\n")
    run("fit cycle.csv -o cycle.npz")
    model = gk.load("cycle.npz")
    close([model.coefficient({14: "D"}), model.coefficient({12: "K", 14: "D"})], [-0.5, 1.2])
