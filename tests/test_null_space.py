"""`linalg.null_space`: ranks against exact arithmetic, and every known way to get one wrong."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp

import gaugekit as gk
from brute import close
from gaugekit.linalg import elimination, null_space, nullspace
from gaugekit_hierarchical import additive, pairwise


def exact_rank(X):
    rows, rank = [list(map(Fraction, row)) for row in np.asarray(X).tolist()], 0
    while rows := [row for row in rows if any(row)]:
        top = rows.pop()
        j = next(j for j, value in enumerate(top) if value)
        rows = [[a - row[j] / top[j] * b for a, b in zip(row, top, strict=True)] for row in rows]
        rank += 1
    return rank


def check(X, dimension, error=1e-11, **options):
    """The basis has `dimension` independent columns that X sends to zero, in X's own units."""
    null, X = null_space(X, **options), sp.csr_array(X, dtype=float)
    assert (null.dimension, null.rank) == (dimension, X.shape[1] - dimension)
    E = null.basis.toarray() * np.where(null.scale, null.scale, 1)[:, None]
    sizes = np.linalg.norm(E, axis=0)
    close(X @ null.basis.toarray() / sizes, 0, error)
    if 0 < dimension < 1000:
        assert np.linalg.matrix_rank(E / sizes) == dimension
    return null


def one_hot(make, alphabet, length, n, rng):
    space = gk.SequenceSpace(alphabet, length)
    codes = space.sample(n, rng=rng)
    return make(space).design(codes), codes, make(space).n_freedoms


@pytest.mark.parametrize("trial", range(60))
def test_integer_ranks_agree_with_exact_arithmetic(trial, rng):
    n, m, inner = rng.integers(1, 25, 3)
    top, density = rng.choice([2, 4, 1000]), rng.uniform(0.1, 1)
    A, B = (
        rng.integers(-top, top, s) * (rng.random(s) < density) for s in [(n, inner), (inner, m)]
    )
    assert check(A @ B, m - exact_rank(A @ B), 1e-10).exact


@pytest.mark.parametrize(
    ("n", "m", "rank"), [(9, 6, 4), (6, 900, 5), (3000, 300, 280), (300, 700, 300), (900, 400, 400)]
)
def test_real_matrices_of_known_rank(n, m, rank, rng):
    X = rng.normal(size=(n, rank)) @ rng.normal(size=(rank, m)) * 10.0 ** rng.uniform(-6, 6, m)
    null = check(X, m - rank)
    assert not null.exact
    assert null.gap > 1e8


def test_a_filled_in_integer_matrix_gets_a_sparse_basis(rng):
    X, _, gamma = one_hot(pairwise, gk.DNA, 12, 3000, rng)
    null = check(X, gamma)
    assert not null.exact
    assert null.basis.nnz < 30 * gamma
    assert not (X @ null.basis).count_nonzero()


@pytest.mark.parametrize("length", [4, 12, 26])
def test_trap_unscaled_columns(length, rng):
    embedding = pairwise(gk.SequenceSpace(gk.DNA, length))
    X = embedding.design(embedding.spanning_set())
    check(X * 10.0 ** rng.uniform(-6, 6, X.shape[1]), embedding.n_freedoms)


@pytest.mark.parametrize(("length", "n"), [(4, 200), (30, 5000)])
@pytest.mark.parametrize("size", [1e-3, 1e-5, 1e-8, 0])
def test_trap_gram_squares_the_condition_number(length, n, size, rng):
    X, codes, gamma = one_hot(additive, gk.PROTEIN, length, n, rng)
    h = rng.normal(size=20)[codes]
    column = h.sum(axis=1) + size * h[:, 0] * h[:, 1]
    null = check(sp.hstack([X, column[:, None]]), gamma + (size == 0))
    assert null.gap > 1e3


@pytest.mark.parametrize("n", [120, 3000])
def test_trap_ill_conditioned_integers(n):
    X = sp.eye_array(n) + sp.eye_array(n, k=1) + sp.eye_array(n, k=3)
    assert check(X, 0).exact
    assert check(X.T, 0).exact


@pytest.mark.parametrize("prime", [2**31 - 1, *elimination.PRIMES])
def test_trap_an_unlucky_prime(prime):
    assert check([[65536, 1], [2**31 - prime, 32768]], 0).exact
    assert check([[prime, 0, prime], [0, 1, 1]], 1).exact


@pytest.mark.parametrize("real", [False, True])
def test_trap_rare_rows(real, rng):
    X = rng.normal(size=(20_000, 250)) if real else rng.integers(0, 3, (20_000, 250)) * 1.0
    rare = np.c_[
        X[:, :3], np.zeros((20_000, 2))
    ]  # copies that differ in one row, and rare features
    rare[[17, 9000, 19_999], [0, 1, 3]] += 1
    check(np.c_[X, rare], 2)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, bool, np.float32, np.float16, np.int64])
def test_trap_narrow_dtypes(dtype, rng):
    X, _, gamma = one_hot(pairwise, gk.DNA, 11, 4000, rng)
    assert null_space(X.toarray().astype(dtype)).dimension == gamma


@pytest.mark.parametrize("m", [12, 400])
def test_trap_float32_needs_its_own_tolerance(m, rng):
    X = rng.normal(size=(1000, m - 5)) @ rng.normal(size=(m - 5, m))
    check(X.astype(np.float32), 5, 1e-6)


def test_trap_float32_elimination_that_blows_rounding_up():
    rng = np.random.default_rng(0)
    blocks = [rng.normal(size=(8, k)) @ rng.normal(size=(k, 6)) for k in rng.integers(1, 6, 800)]
    null = null_space(sp.block_diag(blocks, format="csr").astype(np.float32))
    assert null.rank == 2456
    assert null.gap > 1e3


@pytest.mark.parametrize("types", ["df", "fd", "ddf", "dfd"])
@pytest.mark.parametrize("buffer", [100, 10**6])
def test_trap_chunks_of_mixed_precision(types, buffer, rng, monkeypatch):
    monkeypatch.setattr(nullspace, "_BUFFER", buffer)
    rows = rng.normal(size=(5, 9))
    assert null_space((rng.normal(size=(50, 5)) @ rows).astype(t) for t in types).rank == 5


def test_trap_float32_that_is_whole_only_by_its_size(rng):
    X = rng.uniform(1, 2, (30, 3)) @ rng.uniform(1, 2, (3, 6))
    assert null_space((1e9 * X).astype(np.float32)).rank == 3


def test_trap_a_float32_column_beside_float64_ones(rng):
    space, h = gk.SequenceSpace(gk.DNA, 6), rng.normal(size=4)
    column = gk.FunctionEmbedding(
        space, lambda codes: h[codes].sum(1, np.float64)[:, None].astype("f")
    )
    both = gk.concatenate(additive(space), column)
    for embedding in (both, gk.select(both, range(26)), gk.concatenate(gk.select(both, range(26)))):
        assert gk.freedom_space(embedding).dimension == 7
    gk.testing.check_embedding(both)
    codes = space.sample(300, rng=rng)
    fit = gk.fit(both, codes, rng.normal(size=300), gauge=gk.PinnedGauge(), beta=0)
    assert np.abs(fit.minimizer.theta).max() < 1
    assert fit.determined.all()


@pytest.mark.parametrize("size", [2, 4, 20])
@pytest.mark.parametrize("dtype", "df")
def test_trap_a_column_of_rounding_error(size, dtype):
    def fourier(codes):
        angles = (2 * np.pi * codes * np.arange(1, size // 2 + 1) / size).astype(dtype)
        return np.hstack([np.cos(angles), np.sin(angles)])

    names = [f"{wave} {k + 1}" for wave in ("cos", "sin") for k in range(size // 2)]
    space = gk.SequenceSpace(gk.PROTEIN[:size], 1)
    with pytest.raises(gk.InvalidInputError, match=f"'sin {size // 2}'.*rounding error"):
        gk.freedom_space(gk.FunctionEmbedding(space, fourier, names=names))
    with pytest.raises(gk.InvalidInputError, match=f"Column {size - 1} of X"):
        null_space(fourier(space.enumerate()))


@pytest.mark.parametrize("unit", [1e-6, 1e-12, 1e-15, 1e-19, 1e-30])
def test_small_units_are_no_rounding_error(unit, rng):
    X = np.c_[rng.integers(2, size=(40, 3)), rng.integers(5, size=40) * unit]
    assert null_space(X).rank == null_space(rng.normal(size=(40, 4)) * unit).rank == 4


@pytest.mark.parametrize("unit", [1e-4, 1e-6, 1e-7, 1e-9])
def test_nor_are_they_in_float32(unit, rng):
    X = np.c_[np.ones(40), rng.random(40) * unit]
    assert null_space(X.astype("f")).rank == null_space((X / unit).astype("f")).rank == 2


@pytest.mark.parametrize(
    "residue",
    [np.sin(np.pi * np.arange(200)), 2**0.5 * np.sin(np.pi * np.arange(4)), [0.1 + 0.2 - 0.3, 0]],
)
def test_other_kinds_of_residue(residue):
    with pytest.raises(gk.InvalidInputError, match="Column 1 of X"):
        null_space(np.c_[np.ones(len(residue)), residue])


def test_duplicate_entries_add_up_without_wrapping():
    X = sp.coo_array((np.int8([64] * 4 + [1]), ([0] * 4 + [1], [0] * 4 + [1])))
    assert null_space(X).dimension == 0


def test_a_rank_in_doubt_is_an_error_that_offers_a_tolerance():
    X = scipy.linalg.hilbert(14)
    with pytest.raises(gk.InvalidInputError, match="cannot be decided.*tolerance="):
        null_space(X)
    values = scipy.linalg.svdvals(X / np.linalg.norm(X, axis=0))
    check(X, (values < 1e-9).sum(), 1e-9, tolerance=1e-9)


def test_pivoting_that_hides_a_small_singular_value():
    n, angle = 300, 0.13
    kahan = np.eye(n) - np.sin(angle) * np.triu(np.ones((n, n)), 1)
    check(np.cos(angle) ** np.arange(n)[:, None] * kahan, 1)


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (4, 5)])
def test_empty_and_zero_matrices(shape):
    close(null_space(np.zeros(shape)).basis.toarray(), np.eye(shape[1]))


@pytest.mark.parametrize("real", [False, True])
def test_rows_can_arrive_in_chunks(real, rng, monkeypatch):
    monkeypatch.setattr(nullspace, "_BUFFER", 2000)
    embedding = pairwise(gk.SequenceSpace(gk.DNA, 6))
    X = embedding.design(embedding.space.enumerate())  # late rows bring new columns
    X = sp.csr_array(X * 10.0 ** rng.uniform(-20, 6, X.shape[1])) if real else X
    null = null_space(X[start : start + 100] for start in range(0, 4096, 100))
    assert (null.dimension, null.exact) == (embedding.n_freedoms, not real)
    close((X @ null.basis).toarray() / (abs(X) @ abs(null.basis)).max(axis=0).toarray(), 0)


@pytest.mark.parametrize("value", [1, 0.3])
def test_two_million_columns(value):
    n = 1_000_000
    null = null_space(sp.hstack([sp.eye_array(n), value * sp.eye_array(n)]))
    assert (null.dimension, null.basis.nnz) == (n, 2 * n)


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        ([[1, 2], [np.nan, 0]], gk.InvalidInputError, "nan at row 1, column 0"),
        (np.ones(3), gk.InvalidInputError, r"shape \(3,\)"),
        (np.ones((2, 2), complex), gk.InvalidInputError, "real numbers"),
        ([np.eye(2), np.eye(3)], gk.InvalidInputError, "Chunk 1 of X has 3 columns"),
        (iter([]), gk.InvalidInputError, "no chunks"),
        (sp.coo_array((3, 10**11)), gk.TooLargeError, "limit is 33,554,432 columns"),
        (sp.coo_array((10**11, 3)), gk.TooLargeError, "rows at a time"),
    ],
)
def test_bad_input_is_refused(X, error, message):
    with pytest.raises(error, match=message):
        null_space(X)
