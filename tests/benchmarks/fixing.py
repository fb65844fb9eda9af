"""`Model.fix` beside GaugeFixer's `get_fixed_params`, and beside a copy of θ."""

import tempfile
from functools import partial

import gaugefixer
import numpy as np

import gaugekit as gk
from gaugekit_allorder import all_order
from gaugekit_hierarchical import Hierarchical, k_adjacent, k_order, pairwise
from timing import header, once, peak_bytes, process, row, shown, side_by_side, times

ALPHABETS = {"protein": gk.PROTEIN, "DNA": gk.DNA, "RNA": gk.RNA}
KINDS = {
    "all-order": (all_order, gaugefixer.AllOrderModel),
    "pairwise": (pairwise, gaugefixer.PairwiseModel),
    "3-order": (partial(k_order, k=3), partial(gaugefixer.KorderModel, K=3)),
    "5-adjacent": (partial(k_adjacent, k=5), partial(gaugefixer.KadjacentModel, K=5)),
}
CASES = [
    ("all-order", "protein", 4),
    ("all-order", "protein", 5),
    ("all-order", "RNA", 9),
    ("5-adjacent", "DNA", 100),
    ("pairwise", "protein", 4),
    ("pairwise", "protein", 55),
    ("pairwise", "protein", 150),
    ("pairwise", "DNA", 200),
    ("3-order", "DNA", 30),
]
OURS = """
import numpy as np, gaugekit as gk
from gaugekit_hierarchical import ZeroSum, pairwise
embedding = pairwise(gk.SequenceSpace(gk.DNA, 4))
gk.Model(embedding, np.random.default_rng(0).normal(size=embedding.n_features)).fix(ZeroSum())
"""
THEIRS = """
import gaugefixer
model = gaugefixer.PairwiseModel(L=4, alphabet_name="dna")
model.set_random_params()
model.get_fixed_params(gauge="zero-sum")
"""


def our_indices(embedding, index):
    """Where each of GaugeFixer's parameters is in our θ. Its tables are row-major too."""
    model, places = gk.Model(embedding, np.arange(embedding.n_features)), []
    for sites in dict.fromkeys(sites for sites, _ in index):
        places.append(model.table(*sites).ravel())
    return np.concatenate(places).astype(int)


def compare(kind, alphabet, length):
    rng, (ours, theirs) = np.random.default_rng(0), KINDS[kind]
    letters = ALPHABETS[alphabet]
    p = list(rng.dirichlet(np.full(len(letters), 3), length))
    peer = theirs(L=length, alphabet=list(letters))
    peer.set_random_params()
    embedding = ours(gk.SequenceSpace(letters, length))
    places, theta = our_indices(embedding, peer.theta.index), np.empty(embedding.n_features)
    theta[places] = peer.theta.to_numpy()
    model = gk.Model(embedding, theta)
    jobs = [
        lambda: model.fix(Hierarchical(p)),
        lambda: peer.get_fixed_params(gauge="hierarchical", pi_lc=p),
    ]
    np.testing.assert_allclose(jobs[0]().theta[places], jobs[1](), atol=1e-9)
    mine, other = side_by_side(*jobs)

    def build_ours():
        gk.Model(ours(gk.SequenceSpace(letters, length)), theta).fix(Hierarchical(p))

    def build_theirs():
        built = theirs(L=length, alphabet=list(letters), theta=peer.theta)
        built.get_fixed_params(gauge="hierarchical", pi_lc=p)

    whole = ""
    if len(theta) > 10**6:
        built, peer_built = side_by_side(build_ours, build_theirs, rounds=2)
        whole = f"{shown(built)}, {times(peer_built / built)}"
    name = f"{kind} {alphabet} L = {length}"
    row(name, f"{len(theta):,}", shown(mine), shown(other), times(other / mine), whole)


def against_copy(name, embedding):
    rng = np.random.default_rng(0)
    p = rng.dirichlet(np.full(20, 3), embedding.space.length)
    model = gk.Model(embedding, rng.random(embedding.n_features))
    fix, copy = side_by_side(lambda: model.fix(Hierarchical(p)), model.theta.copy, seconds=3)
    extra = peak_bytes(lambda: model.fix(Hierarchical(p))) / model.theta.nbytes
    row(
        name,
        f"{embedding.n_features:,}",
        shown(fix),
        shown(copy),
        times(fix / copy),
        f"{extra:.2f}x",
    )


def main():
    header("Model", "Parameters", "gaugekit", "GaugeFixer", "Faster by", "Build and fix once")
    for case in CASES:
        compare(*case)
    header("Model", "Parameters", "fix", "theta.copy()", "Time over a copy", "Extra memory over θ")
    against_copy("all-order protein L = 6", all_order(gk.SequenceSpace(gk.PROTEIN, 6)))
    against_copy("pairwise protein L = 500", pairwise(gk.SequenceSpace(gk.PROTEIN, 500)))
    header("A new process", "gaugekit", "GaugeFixer", "Time over GaugeFixer's")
    with tempfile.TemporaryDirectory() as empty:
        ours, theirs = process("-c", OURS), process("-c", THEIRS)
        ours(), theirs()
        cached, peer = side_by_side(ours, theirs, seconds=5)
        first = once(process("-c", OURS, NUMBA_CACHE_DIR=empty))
    lazy, scipy = side_by_side(
        process("-c", "import gaugekit"), process("-c", "import scipy.sparse.linalg")
    )
    row("kernels cached", shown(cached), shown(peer), times(cached / peer))
    row("first run, which compiles", shown(first), shown(peer), times(first / peer))
    header("A new process", "gaugekit", "scipy.sparse.linalg", "Time over scipy's")
    row("import", shown(lazy), shown(scipy), times(lazy / scipy))
