"""`linalg.null_space` on bare matrices, beside scipy's best and, if installed, SuiteSparseQR."""

import importlib.util
import os
from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.linalg import solve_triangular
from scipy.linalg.blas import dsyrk
from scipy.linalg.lapack import dpstrf
from scipy.sparse.linalg import splu

import gaugekit as gk
from gaugekit_allorder import all_order
from gaugekit_hierarchical import Hierarchical, WildType, ZeroSum, pairwise
from timing import REFERENCE, header, limited, peak_bytes, row, shown, side_by_side, times


def gb1(properties=False):
    data, rng = gk.datasets.gb1(), np.random.default_rng(0)
    codes = rng.permutation(data.space.encode(data.sequences))
    X = pairwise(data.space).design(codes)
    if not properties:
        return X
    h = rng.normal(size=(3, 20))[:, codes]  # three properties, at each site and multiplied
    columns = [*h.transpose(0, 2, 1).reshape(12, -1), *h[..., 0] * h[..., 1], h[0].prod(axis=1)]
    return sp.hstack([X, np.column_stack(columns) * np.logspace(-6, 6, 16)], format="csr")


def design(make, alphabet, length, n=None):
    embedding = make(gk.SequenceSpace(alphabet, length))
    codes = embedding.spanning_set() if n is None else embedding.space.sample(n, rng=0)
    return embedding.design(codes)


def kmers():
    codes, blocks = gk.SequenceSpace(gk.DNA, 30).sample(20_000, rng=0), []
    for k in range(1, 6):
        words = np.lib.stride_tricks.sliding_window_view(codes, k, axis=1) @ 4 ** np.arange(k)
        rows = np.repeat(np.arange(len(codes)), words.shape[1])
        blocks.append(sp.csr_array((np.ones(words.size), (rows, words.ravel()))))
    return sp.hstack(blocks, format="csr")


def amyloid():
    sequences = pd.read_csv(REFERENCE / "amyloid_scan.csv.gz").x
    return pairwise(gk.SequenceSpace(gk.PROTEIN + "*", 42)).design(sequences)


CASES = {
    "GB1 pairwise, measured rows, shuffled": gb1,
    "all-order DNA L = 6": partial(design, all_order, gk.DNA, 6),
    "pairwise DNA L = 40, spanning set": partial(design, pairwise, gk.DNA, 40),
    "pairwise DNA L = 40, 30,000 random": partial(design, pairwise, gk.DNA, 40, 30_000),
    "1- to 5-mer counts, 20,000 DNA 30-mers": kmers,
    "GB1 pairwise and scaled properties": partial(gb1, properties=True),
    "pairwise DNA L = 20, 1,200 random": partial(design, pairwise, gk.DNA, 20, 1200),
}
HUGE = {"pairwise protein L = 20, spanning set": partial(design, pairwise, gk.PROTEIN, 20)}
if REFERENCE.exists():
    HUGE["amyloid scan, pairwise"] = amyloid


def sparse_gram(X):
    return (X.T @ X).toarray(order="F")


def dense_gram(X):
    gram = np.zeros((X.shape[1],) * 2, order="F")
    step = 4096 if X.shape[1] < 15_000 else 128  # OpenBLAS crashes on a larger block
    for start in range(0, X.shape[0], step):
        dsyrk(1, X[start : start + step].toarray().T, 1, gram, lower=1, overwrite_c=1)
    return gram


def with_scipy(X, gram):
    """Return the part of the basis that is not the identity."""
    G = gram(X)
    scale = 1 / np.sqrt(np.where(G.diagonal(), G.diagonal(), 1))
    G *= scale
    G *= scale[:, None]
    L, _, rank, _ = dpstrf(G, tol=1e-10, lower=1, overwrite_a=1)
    return solve_triangular(L[:rank, :rank], L[rank:, :rank].T, "T", True, check_finite=False)


def with_suitesparse(X):
    """Return the time of the factorization alone, and with the solve for a basis."""
    import time

    import sparseqr

    A = sp.coo_matrix(X / sp.linalg.norm(X, axis=0).clip(1e-300))
    start = time.perf_counter()
    _, R, _, rank = sparseqr.rz(A, np.zeros((A.shape[0], 1)), tolerance=1e-10)
    middle = time.perf_counter()
    R = R.tocsr()[:rank]
    solve_triangular(R[:, :rank].toarray(), R[:, rank:].toarray(), check_finite=False)
    return middle - start, time.perf_counter() - start


def compare(name, X):
    null = gk.linalg.null_space(X)
    # scipy gets the faster of its two Gram matrices, as judged on some of the rows.
    some = X[:: max(1, X.shape[0] // 2000)]
    by_sparse, by_dense = side_by_side(
        partial(sparse_gram, some), partial(dense_gram, some), rounds=1
    )
    peer = partial(with_scipy, X, sparse_gram if by_sparse < by_dense else dense_gram)
    results = []
    memory = (
        peak_bytes(partial(gk.linalg.null_space, X)),
        peak_bytes(lambda: results.append(peer())),
    )
    assert results[0].shape[1] == null.dimension
    nonzeros = null.basis.nnz, np.count_nonzero(results.pop()) + null.dimension
    ours, theirs = side_by_side(partial(gk.linalg.null_space, X), peer)
    spqr = "not installed"
    if importlib.util.find_spec("sparseqr"):
        taken = limited(partial(with_suitesparse, X), seconds=30)
        spqr = "over 30 s" if taken is None else " / ".join(times(t / ours) for t in taken)
    row(
        name,
        f"{null.dimension:,}{', exact' * null.exact}",
        shown(ours),
        times(theirs / ours),
        " / ".join(f"{size / 1e6:,.0f}" for size in memory),
        " / ".join(f"{n:,}" for n in nonzeros),
        spqr,
    )


def against_transposing(name, X):
    null = gk.linalg.null_space(X)
    ours, tocsc = side_by_side(partial(gk.linalg.null_space, X), X.tocsc)
    memory = f"{peak_bytes(partial(gk.linalg.null_space, X)) / 1e6:,.0f}"
    row(
        name, f"{null.dimension:,}", shown(ours), times(ours / tocsc), memory, f"{null.basis.nnz:,}"
    )


def users_basis(name, embedding, gauge):
    F, E = gk.gauge_basis(gauge.projection(embedding)), gk.freedom_space(embedding).basis
    theta = np.random.default_rng(0).normal(size=embedding.n_features)
    jobs = lambda: gk.BasisGauge(F).projection(embedding), lambda: splu(sp.hstack([E, F], "csc"))
    projection, lu = (job() for job in jobs)
    uses = lambda: projection.fix(theta), lambda: F @ lu.solve(theta)[E.shape[1] :]
    np.testing.assert_allclose(uses[0](), uses[1](), atol=1e-7)
    ours, theirs = side_by_side(*jobs)
    use, solve = side_by_side(uses[0], lambda: lu.solve(theta))
    row(name, f"{F.nnz:,}", shown(ours), times(theirs / ours), shown(use), times(solve / use))


def main():
    only = os.environ.get("GAUGEKIT_CASE", "")
    header(
        "Matrix",
        "Nullity",
        "gaugekit",
        "Faster than scipy by",
        "Peak MB, ours / scipy",
        "Nonzeros, ours / scipy",
        "Faster than SuiteSparseQR by, factor alone / whole",
    )
    for name, make in CASES.items():
        if only in name:
            compare(name, make())
    header("Matrix", "Nullity", "gaugekit", "Time over X.tocsc()", "Peak MB", "Nonzeros")
    for name, make in HUGE.items():
        against_transposing(name, make())
    header("F spans", "Nonzeros", "Set-up", "Faster than splu by", "Pθ", "Faster than its solve by")
    embedding = pairwise(gk.SequenceSpace(gk.PROTEIN, 20))
    p = np.random.default_rng(0).dirichlet(np.full(20, 3), 20)
    users_basis("the wild-type gauge", embedding, WildType(gk.PROTEIN))
    users_basis("the zero-sum gauge", embedding, ZeroSum())
    users_basis("a hierarchical gauge", embedding, Hierarchical(p))
