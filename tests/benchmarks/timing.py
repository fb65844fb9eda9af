"""How every benchmark measures and prints."""

import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from contextlib import suppress
from pathlib import Path

REFERENCE = Path(os.environ.get("GAUGEKIT_REFERENCE_DATA", "reference-data"))


def once(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def side_by_side(*jobs, seconds=1.0, rounds=3):
    """Return each job's median time. The jobs take turns, so that all see the same machine."""
    times = [[] for _ in jobs]
    for _ in range(rounds):
        for job, taken in zip(jobs, times, strict=True):
            if taken and taken[0] > 10:  # so long that one run is precise enough
                continue
            deadline = time.perf_counter() + seconds / rounds
            taken.append(once(job))
            while time.perf_counter() < deadline:
                taken.append(once(job))
    return [statistics.median(taken) for taken in times]


def peak_bytes(job):
    """Return the most memory that NumPy and Python hold at once for `job`."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def limited(job, seconds):
    """Return what `job` returns in a child process, or None if it takes longer or dies."""
    with (
        multiprocessing.get_context("fork").Pool(1) as pool,
        suppress(multiprocessing.TimeoutError),
    ):
        return pool.apply_async(job).get(seconds)


def process(*arguments, **variables):
    """Return a job that runs a new Python, with bytecode cached as in an ordinary install."""
    env = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    env |= {
        "PYTHONPYCACHEPREFIX": str(Path(tempfile.gettempdir(), "gaugekit-bytecode")),
        **variables,
    }
    command = [sys.executable, *map(str, arguments)]
    return lambda: subprocess.run(command, env=env, check=True, capture_output=True, text=True)


def shown(seconds):
    for limit, factor, unit in [(1e-3, 1e6, "µs"), (1, 1e3, "ms")]:
        if seconds < limit * 0.9995:
            return f"{seconds * factor:.3g} {unit}"
    return f"{seconds:.3g} s"


def times(ratio):
    return f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.2g}x" if ratio < 1 else f"{ratio:.1f}x"


def header(*columns):
    print()
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
