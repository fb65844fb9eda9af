"""The command line as whole processes, and writing a large table."""

import struct
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import gaugekit as gk
from gaugekit_hierarchical import pairwise
from timing import header, process, row, shown, side_by_side, times

SCRIPT = """
import sys, itertools, numpy as np, pandas as pd, scipy.sparse as sp
from sklearn.linear_model import Ridge
table = pd.read_csv(sys.argv[1], keep_default_na=False)
letters = np.frombuffer("".join(table.sequence).encode(), np.uint8).reshape(-1, 4)
codes = np.searchsorted(np.unique(letters), letters)
pairs = [20 * codes[:, i] + codes[:, j] for i, j in itertools.combinations(range(4), 2)]
columns = np.hstack([codes + 20 * np.arange(4), np.transpose(pairs) + 80 + 400 * np.arange(6)])
X = sp.csr_array((np.ones(columns.size), columns.ravel(), np.arange(0, columns.size + 1, 10)))
ridge = Ridge(1, solver="sparse_cg", tol=1e-7).fit(X, table.y)
pd.Series(np.r_[ridge.intercept_, ridge.coef_]).to_csv(sys.argv[2])
"""
PEAK = """
import re, sys, gaugekit as gk, gaugekit_hierarchical, gaugekit.embeddings.patterns._sweep
from gaugekit.cli.commands import gaugekit
def size(name):
    return int(re.search(name + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
gk.io.read_model
before = size("VmRSS")
gaugekit(sys.argv[1:], standalone_mode=False)
print(size("VmHWM") - before)
"""


def write_plmc(path, length, q=21):
    cells = length * q + length * (length - 1) // 2 * q * q
    with path.open("wb") as file:
        file.write(struct.pack("<5i5f", length, q, 1, 0, 0, *[0] * 5) + f"-{gk.PROTEIN}".encode())
        file.write(bytes(4) + b"A" * length + np.arange(length, dtype="<i4").tobytes())
        np.random.default_rng(0).random(2 * cells, np.float32).tofile(file)
    return 8 * cells


def large_tables(folder, n):
    """Yield a name, a file of about n rows and its reader, for each kind of table."""
    rng = np.random.default_rng(0)
    space, y = gk.SequenceSpace(gk.PROTEIN, 55), rng.normal(size=n)
    wild, letters = space.sample(1, rng=0)[0], np.array(list(gk.PROTEIN))
    sites = np.sort(rng.integers(54, size=(n, 2)), axis=1) + np.array([0, 1])
    new = (wild[sites] + rng.integers(1, 20, (n, 2))) % 20
    codes = np.tile(wild, (n, 1))
    np.put_along_axis(codes, sites, new, axis=1)
    parts = (
        pd.DataFrame(letters[wild[sites]])
        + pd.DataFrame(sites + 1).astype(str)
        + pd.DataFrame(letters[new])
    )
    mutants, dna = parts[0] + ":" + parts[1], gk.SequenceSpace(gk.DNA, 12)
    for name, columns in {
        "Random DNA 12-mers": {"sequence": dna.decode(dna.sample(n, rng=0)), "y": y},
        "A scan as sequences, with a split": {
            "set": rng.choice(["train", "test"], n),
            "y": y,
            "x": space.decode(codes),
        },
        "A scan as mutations": {"mutant": mutants, "score": y},
        "A scan as both": {
            "mutant": mutants,
            "mutated_sequence": space.decode(codes),
            "DMS_score": y,
        },
    }.items():
        pd.DataFrame(columns).to_csv(folder / "table.csv", index=False)
        yield name, folder / "table.csv", gk.io.read_measurements
    embedding = pairwise(gk.SequenceSpace(gk.PROTEIN, round((n / 200) ** 0.5) + 1))
    gk.io.write_table(
        gk.Model(embedding, rng.normal(size=embedding.n_features)), folder / "table.csv"
    )
    yield "A table of parameters", folder / "table.csv", gk.io.read_model


def reading(folder):
    header("Reading, over `read_csv`", "100,000 rows", "A million rows")
    cells = {}
    for n in (10**5, 10**6):
        for name, path, read in large_tables(folder, n):
            read(path)
            ours, theirs = side_by_side(partial(read, path), partial(pd.read_csv, path))
            cells.setdefault(name, []).append(f"{shown(ours)}, {times(ours / theirs)}")
    for name, own in cells.items():
        row(name, *own)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        reading(folder)
        data, out = folder / "gb1.csv", folder / "out.csv"
        process("-m", "gaugekit", "example", "--save-data", data)()
        jobs = (
            process("-m", "gaugekit", "fit", data, "--beta", 1, "-o", out),
            process("-c", SCRIPT, data, out),
        )
        [job() for job in jobs]
        header("Job", "gaugekit", "Baseline", "Time over the baseline")
        ours, theirs = side_by_side(*jobs, seconds=6)
        row(
            "`gaugekit fit` on GB1",
            shown(ours),
            f"{shown(theirs)}, pandas and scikit-learn",
            times(ours / theirs),
        )
        ours, theirs = side_by_side(process("-m", "gaugekit", "--help"), process("-c", ""))
        row("`gaugekit --help`", shown(ours), f"{shown(theirs)}, bare Python", times(ours / theirs))
        embedding = pairwise(gk.SequenceSpace(gk.PROTEIN, 72))
        model = gk.Model(embedding, np.random.default_rng(0).normal(size=embedding.n_features))
        frame = model.to_frame()
        ours, theirs = side_by_side(
            lambda: gk.io.write_table(model, out), lambda: frame.to_csv(out, index=False)
        )
        row(
            f"Writing {len(frame):,} parameters",
            shown(ours),
            f"{shown(theirs)}, `to_csv`",
            times(ours / theirs),
        )

        if Path("/proc/self/status").exists():
            header("Job", "θ", "Peak above the imports, over θ")
            size = write_plmc(folder / "m.params", 300)
            run = process("-c", PEAK, "fix", folder / "m.params", "-o", folder / "m.npz")()
            row(
                "`gaugekit fix`, plmc L = 300 to native",
                f"{size / 1e6:.0f} MB",
                times(int(run.stdout.split()[-1]) / size),
            )
