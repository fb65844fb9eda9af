"""From strings to gauge-fixed parameters, beside a one-hot design and scikit-learn's ridge."""

from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.linear_model import Ridge

import gaugekit as gk
from gaugekit_hierarchical import ZeroSum, pairwise
from timing import REFERENCE, header, limited, once, peak_bytes, row, shown, side_by_side, times

PATIENCE = 40  # seconds


def scan(name, alphabet):
    table = pd.read_csv(REFERENCE / name)
    return alphabet, table.x.tolist(), table.y.to_numpy()


def gb1():
    data = gk.datasets.gb1()
    return gk.PROTEIN, data.sequences, data.y


def simulated(n, length, rate):
    space, rng = gk.SequenceSpace(gk.DNA, length), np.random.default_rng(0)
    codes = space.sample(n, np.tile([1 - rate, *[rate / 3] * 3], (length, 1)), rng)
    embedding = pairwise(space)
    theta = rng.normal(size=embedding.n_features) * 0.1 ** (embedding.feature_orders() - 1)
    return gk.DNA, space.decode(codes), embedding.predict(theta, codes) + rng.normal(size=n)


CASES = {
    "amyloid scan": partial(scan, "amyloid_scan.csv.gz", gk.PROTEIN + "*"),
    "GB1": gb1,
    "100,000 random DNA 40-mers": partial(simulated, 100_000, 40, 0.75),
    "50,000 DNA 75-mers at 10% mutagenesis": partial(simulated, 50_000, 75, 0.1),
}
if not REFERENCE.exists():
    del CASES["amyloid scan"]


def ours(alphabet, sequences, y):
    embedding = pairwise(gk.SequenceSpace(alphabet, len(sequences[0])))
    fit = gk.fit(embedding, sequences, y, gauge=ZeroSum(), beta=1)
    return fit.model, fit


def one_hot(alphabet, sequences):
    """The design without its constant, as a careful NumPy user builds it."""
    lookup, a = np.zeros(128, np.int32), len(alphabet)
    lookup[list(alphabet.encode())] = np.arange(a)
    codes = lookup[np.frombuffer("".join(sequences).encode(), np.uint8)].reshape(len(sequences), -1)
    n, length = codes.shape
    i, j = np.triu_indices(length, 1)
    pairs = a * codes[:, i] + codes[:, j] + (a * length + a * a * np.arange(len(i), dtype=np.int32))
    columns = np.hstack([codes + a * np.arange(length, dtype=np.int32), pairs])
    pointers = np.arange(n + 1, dtype=np.int32) * columns.shape[1]
    shape = (n, a * length + a * a * len(i))
    return sp.csr_array((np.ones(columns.size), columns.ravel(), pointers), shape)


def theirs(alphabet, sequences, y, solver, tolerance):
    ridge = Ridge(1, solver=solver, tol=tolerance, max_iter=10**5)
    ridge.fit(one_hot(alphabet, sequences), y)
    return np.r_[ridge.intercept_, ridge.coef_]


def relative_gradient(X, y, theta):
    residuals = y - theta[0] - X @ theta[1:]
    gradient = np.r_[residuals.sum(), X.T @ residuals - theta[1:]]
    return np.linalg.norm(gradient) / np.linalg.norm(np.r_[y.sum(), X.T @ y])


def timed_peer(*arguments):
    results = []
    return once(lambda: results.append(theirs(*arguments))), results[0]


def fastest_peer(data, X):
    """Each solver's time at the loosest tolerance that reaches a relative gradient of 1e-8."""
    found = []
    for solver, loosest in [("sparse_cg", 6), ("lsqr", 7)]:
        for tolerance in 10.0 ** -np.arange(loosest, 14, 0.5):
            run = limited(partial(timed_peer, *data, solver, tolerance), PATIENCE)
            if run is None:
                break
            if relative_gradient(X, data[2], run[1]) <= 1e-8:
                found.append((run[0], solver, tolerance))
                break
    return min(found, default=(PATIENCE, None, None))


def main():
    header("Data", "Size", "gaugekit", "Its relative gradient", "scikit-learn", "Faster by")
    for name, make in CASES.items():
        data = make()
        X = one_hot(*data[:2])
        gradient = relative_gradient(X, data[2], ours(*data)[1].minimizer.theta)
        assert gradient <= 1e-8
        other, solver, tolerance = fastest_peer(data, X)
        if other < 3:
            mine, other = side_by_side(
                partial(ours, *data), partial(theirs, *data, solver, tolerance)
            )
        else:
            [mine] = side_by_side(partial(ours, *data))
        size, over = f"{X.shape[0]:,} × {X.shape[1] + 1:,}", "" if solver else "over "
        peer = f"{over}{shown(other)}, {solver or 'either solver'}"
        row(name, size, shown(mine), f"{gradient:.0e}", peer, over + times(other / mine))
    if REFERENCE.exists():
        header("Data", "gaugekit", "Time over the amyloid scan's", "Peak MB")
        olson = partial(ours, *scan("gb1_olson2014_scan.csv.gz", gk.PROTEIN))
        large, small = side_by_side(olson, partial(ours, *CASES["amyloid scan"]()))
        row(
            "Olson GB1 scan, 530,737 × 595,101",
            shown(large),
            times(large / small),
            f"{peak_bytes(olson) / 1e6:.0f}",
        )
        slow_corners(olson)


def slow_corners(olson):
    header("Job", "Time", "Over a fit at β = 1")
    alphabet, sequences, y = CASES["amyloid scan"]()
    space = gk.SequenceSpace(alphabet, len(sequences[0]))
    amyloid = partial(gk.fit, pairwise(space), sequences, y, gauge=ZeroSum())
    for name, job, baseline in [
        ("Amyloid at β = 0", partial(amyloid, beta=0), partial(amyloid, beta=1)),
        ("Amyloid at β = 1e-6", partial(amyloid, beta=1e-6), partial(amyloid, beta=1)),
        ("Standard errors on Olson's scan", partial(olson()[1].standard_errors, 0.3), olson),
    ]:
        own, other = side_by_side(job, baseline)
        row(name, shown(own), times(own / other))
