"""Each limit is refused at once, in a process that is capped in memory and time."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")

PROGRAM = """
import gzip, os, resource, sys
import numpy as np, pandas as pd, psutil, scipy.sparse as sp, gaugekit as gk
from gaugekit_allorder import *
from gaugekit_features import gapped_kmers
from gaugekit_hierarchical import *

def protein(length):
    return gk.SequenceSpace(gk.PROTEIN, length)
def zeros(embedding):
    return gk.Model(embedding, np.zeros(embedding.n_features))
def hollow(name, size):
    with open(name, "wb") as file:
        file.truncate(size)
    return name
def bomb():
    with open("a.csv.gz", "wb") as file:
        file.write(gzip.compress(bytes(2**24)) * 200)
    return "a.csv.gz"
def tangled(n):
    columns = np.random.default_rng(0).integers(n, size=8 * n)
    return sp.csr_array((np.random.default_rng(1).random(8 * n), columns, np.arange(n + 1) * 8))

gk.io, gk.plot, zeros(pairwise(protein(2))).fix(ZeroSum())
cap = psutil.Process().memory_info().vms + 3 * 2**30
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for attempt in sys.stdin:
    used = int(sum(os.times()[:2]))
    resource.setrlimit(resource.RLIMIT_CPU, (used + 60, resource.RLIM_INFINITY))
    try:
        eval(attempt)
    except gk.TooLargeError:
        print(attempt, end="", flush=True)
"""
ATTEMPTS = """\
gk.SequenceSpace("AC", 10**9)
gk.SequenceSpace("AC", positions=range(10**12))
pairwise(gk.SequenceSpace("AC", 6000))
k_adjacent(gk.SequenceSpace("AC", 5000), 20)
pairwise(gk.SequenceSpace("AC", 2100)).hierarchy.graph()
all_order(protein(10))
pairwise(protein(3000))
protein(7).enumerate()
protein(50).sample(10**9)
gk.Model(all_order(protein(8)), np.broadcast_to(0.0, 21**8))
ZeroSum().projection(all_order(protein(8))).fix(np.broadcast_to(0.0, 21**8))
gk.freedom_space(all_order(protein(7))).basis
gk.freedom_space(gk.FunctionEmbedding(protein(6), np.zeros_like))
gk.freedom_space(gapped_kmers(gk.SequenceSpace(gk.DNA, 100), 6, 10))
ZeroSum().projection(additive(protein(300))).metric(1.0) @ np.ones(6001)
pairwise(protein(200)).design(protein(200).sample(50_000, rng=0))
gk.linalg.null_space(sp.coo_array((1, 2**26)))
gk.linalg.null_space(sp.coo_array((2**29, 1)))
gk.linalg.null_space(tangled(60_000))
gk.to_matrix(ZeroSum().projection(pairwise(protein(10))).P)
gk.induced_penalty(additive(protein(4)), np.eye(81))
Empirical(["AAAA"]).projection(all_order(protein(4)))
gk.fit(all_order(protein(7)), ["A" * 7], [1], gauge=ZeroSum(), beta=1)
gk.fit(additive(protein(2)), ["AA"], [1], gauge=ZeroSum(), beta=1).sample(10**9, noise=1)
gk.approximate(len, protein(300))
zeros(pairwise(protein(400))).to_frame()
gk.plot.pairwise(zeros(additive(protein(300))))
gk.plot.hasse(pairwise(protein(30)).hierarchy)
gk.io.read_measurements(hollow("a.csv", 2**31))
gk.io.read_measurements(bomb())
gk.io.read_model(hollow("a.params", 2**35))
gk.io.write_table(pd.DataFrame({"a": np.zeros(2**20)}), "a.xlsx")
"""


def test_every_refusal_comes_within_the_caps(tmp_path):
    command = [sys.executable, "-c", PROGRAM]
    run = subprocess.run(command, input=ATTEMPTS, cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout == ATTEMPTS, run.stderr
