"""gaugekit inside other people's programs."""

import doctest
import inspect
import os
import pickle
import re
import subprocess
import sys
import typing
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

import brute
import gaugekit as gk
import gaugekit.sklearn
import gaugekit_allorder
import gaugekit_features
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
from gaugekit.embeddings.patterns._sweep import sweep_tables
print(type(sweep_tables._cache).__name__)
"""
    assert python(LARGE + code, tmp_path) == ["1831", "NullCache"]


KERNEL = """
import numpy as np
from gaugekit.linalg._conjugate import scale_and_dot
x = np.ones(2)
print(scale_and_dot(x, x, x), sum(scale_and_dot.stats.cache_hits.values()))
"""


@pytest.mark.parametrize("damaged", ["*.nbi", "*.nbc"])
def test_a_damaged_cache_is_compiled_anew(damaged, tmp_path):
    assert python(KERNEL, tmp_path, NUMBA_CACHE_DIR=str(tmp_path)) == ["2.0", "0"]
    [file] = tmp_path.rglob(damaged)
    file.write_bytes(file.read_bytes()[:50])
    for hits in "01":
        assert python(KERNEL, tmp_path, NUMBA_CACHE_DIR=str(tmp_path)) == ["2.0", hits]


def test_a_full_disk_or_other_options_lead_to_compiling(tmp_path):
    full = "import os\ndef refuse(*_): raise OSError(28, 'No space')\nos.replace = refuse"
    other = "from gaugekit._utils import jit\njit._OPTIONS['fastmath'] = False"
    for first in (full, "", other):
        assert python(first + KERNEL, tmp_path, NUMBA_CACHE_DIR=str(tmp_path)) == ["2.0", "0"]


def test_a_numba_with_other_internals_is_used_the_public_way(tmp_path):
    code = "import numba\nnumba.core.cpu.CPUTargetOptions = None" + KERNEL
    for hits in "01":
        assert python(code, tmp_path, NUMBA_CACHE_DIR=str(tmp_path)) == ["2.0", hits]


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


MODULES = [gk, gk.io, gk.plot, gk.linalg, gk.orders, gk.protocols, gk.registry, gk.testing]
MODULES += [
    gk.datasets,
    gaugekit.sklearn,
    gaugekit_allorder,
    gaugekit_features,
    gaugekit_hierarchical,
]


def public():
    """Every public class, function, method and property."""
    pending = [getattr(module, name) for module in MODULES for name in module.__all__]
    for thing in pending:
        if getattr(thing, "__module__", "").startswith("gaugekit"):
            if inspect.isclass(thing):
                own = (m for name, m in vars(thing).items() if name[0] != "_" or name == "__init__")
                pending += [
                    getattr(m, "fget", getattr(m, "func", getattr(m, "__func__", m))) for m in own
                ]
            if inspect.isclass(thing) or inspect.isfunction(thing):
                yield thing


def test_public_annotations_resolve_and_use_only_public_aliases():
    exported = {name for module in MODULES for name in module.__all__}
    aliases = {
        name
        for path in Path(gk.__file__).parent.rglob("*.py")
        for name in re.findall(
            r"^ *(\w+)(?:: TypeAlias =| = Callable)", path.read_text("utf-8"), re.M
        )
    }
    for thing in public():
        typing.get_type_hints(thing)
        hints = getattr(thing, "__annotations__", {})
        words = set(re.findall(r"\w+", str([hints[name] for name in hints if name[0] != "_"])))
        assert not words & (aliases - exported | {"Any"}), thing

    def own(p: gk.DistributionLike | None, X: gk.MatrixLike, R: gk.Rows) -> gk.Over: ...

    hints = typing.get_type_hints(own)
    assert gk.Distribution in typing.get_args(hints["p"])
    assert hints["R"] is csr_array


def test_public_functions_describe_their_arguments():
    for thing in public():
        assert inspect.getdoc(thing) or "." in thing.__qualname__, thing
        if inspect.isfunction(thing) and "." not in thing.__qualname__:
            described = re.findall(r"\w+", inspect.getdoc(thing).partition("Parameters\n---")[2])
            assert inspect.signature(thing).parameters.keys() <= set(described), thing


def test_the_docstrings_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"gk": gk, "np": np, "Path": Path} | vars(gaugekit_hierarchical)
    runner, finder = doctest.DocTestRunner(), doctest.DocTestFinder(recurse=False)
    for thing in dict.fromkeys(public()):
        for test in finder.find(thing, module=False, globs=names):
            runner.run(test)
    assert (runner.failures, runner.tries > 15) == (0, True)
