"""gaugekit inside other people's programs."""

import inspect
import os
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import brute
import gaugekit as gk
import gaugekit_allorder
import gaugekit_hierarchical
from brute import SPACE, close
from gaugekit_hierarchical import Hierarchical, ZeroSum, pairwise

LARGE = """
import os, threading, numpy as np, gaugekit as gk
from gaugekit_hierarchical import ZeroSum, pairwise
embedding = pairwise(gk.SequenceSpace(gk.PROTEIN, 60))
model = gk.Model(embedding, np.ones(embedding.n_features))
def work():
    return round(model.fix(ZeroSum()).coefficient({}))
"""


def python(code, tmp_path, **variables):
    command, env = [sys.executable, "-c", code], os.environ | variables
    run = subprocess.run(
        command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=120
    )
    assert (run.returncode, run.stderr) == (0, "")
    return run.stdout.split()


def test_importing_loads_and_changes_nothing(tmp_path):
    code = """
import logging, os, sys, threading, warnings, numpy as np
def state():
    return (dict(os.environ), list(warnings.filters), np.geterr(), np.get_printoptions(),
            threading.active_count(), list(logging.root.handlers), list(sys.path))
before = state()
import gaugekit
gaugekit.registry.gauges(), gaugekit.Model, gaugekit.SequenceSpace("AC", 2)
assert state() == before
print(*(m for m in sys.modules if m.startswith(("numba", "networkx", "pandas", "gaugekit_"))))
"""
    assert python(code, tmp_path) == []


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_work_goes_on_after_a_fork_and_after_the_main_thread(tmp_path):
    code = """
import time, warnings
warnings.simplefilter("ignore")
print(work(), flush=True)
if not os.fork():
    print(work(), flush=True)
    os._exit(0)
os.wait()
threading.Thread(target=lambda: (time.sleep(0.2), print(work()))).start()
"""
    assert python(LARGE + code, tmp_path) == ["1831"] * 3


@pytest.mark.parametrize("name", ["GAUGEKIT_NUM_THREADS", "NUMBA_NUM_THREADS", "OMP_NUM_THREADS"])
def test_a_limit_of_one_starts_no_thread(name, tmp_path):
    code = "print(work(), threading.active_count())"
    assert python(LARGE + code, tmp_path, **{name: "1"}) == ["1831", "1"]


def test_limit_threads_starts_no_thread(tmp_path):
    code = "with gk.limit_threads(1): print(work(), threading.active_count())"
    assert python(LARGE + code, tmp_path) == ["1831", "1"]


def test_it_works_where_no_cache_can_be_written(tmp_path):
    code = """
import tempfile
def refuse(*args, **kwargs):  # how numba tries a folder; permissions would not stop root
    raise PermissionError
tempfile.TemporaryFile = refuse
print(work())
from gaugekit.onehot._sweep import sweep_tables
print(type(sweep_tables._cache).__name__)
"""
    assert python(LARGE + code, tmp_path) == ["1831", "NullCache"]


def test_threads_share_a_projection(rng):
    embedding = pairwise(gk.SequenceSpace(gk.PROTEIN, 45))
    small = pairwise(gk.SequenceSpace(gk.DNA, 6))
    dense = gk.ConstraintGauge(rng.normal(size=(small.n_freedoms, small.n_features)))
    for projection in (ZeroSum().projection(embedding), dense.projection(small)):
        thetas = rng.normal(size=(16, projection.embedding.n_features))
        with ThreadPoolExecutor(8) as pool:
            together = list(pool.map(projection.fix, thetas))
        close(together, [projection.fix(theta) for theta in thetas])


def test_public_objects_pickle_and_describe_themselves(rng):
    embedding, p = pairwise(SPACE), SPACE.region({39: "A"})
    model = brute.random_model(embedding, rng).fix(Hierarchical(p))
    custom = gk.FunctionEmbedding(SPACE, np.sqrt)
    projections = [model.gauge.projection(embedding), gk.PinnedGauge().projection(custom)]
    things = [
        SPACE,
        p,
        embedding,
        embedding.layout,
        embedding.hierarchy,
        model,
        model.gauge,
        custom,
    ]
    things += [gk.freedom_space(embedding), gk.freedom_space(custom), gk.linalg.null_space([[1]])]
    things += [gk.variance_components(model), gk.select(custom, [0]), gk.ProductGauge([[0, 1]])]
    things += [gk.fit(embedding, ["A*ZT", "B*ZT"], [0, 1], gauge=ZeroSum(), beta=1)]
    things += [*projections, *(projection.metric(1.0) for projection in projections)]
    for thing in things:
        assert repr(pickle.loads(pickle.dumps(thing))) == repr(thing)
        assert "0x" not in repr(thing)
        assert len(repr(thing)) < 400


@pytest.mark.parametrize("package", [gk, gaugekit_allorder, gaugekit_hierarchical])
def test_public_signatures_are_documented_and_have_no_any(package):
    pending = [getattr(package, name) for name in package.__all__]
    for thing in pending:
        if inspect.ismodule(thing):
            pending += [getattr(thing, name) for name in thing.__all__]
        elif inspect.isclass(thing) and thing.__module__.startswith("gaugekit"):
            assert inspect.getdoc(thing)
            pending += [getattr(m, "fget", m) for m in vars(thing).values()]
        elif inspect.isfunction(thing) and thing.__module__.startswith("gaugekit"):
            assert inspect.getdoc(thing) or "." in thing.__qualname__
            assert not re.search(r"\bAny\b", str(thing.__annotations__))
