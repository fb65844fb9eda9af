"""The first minute: commands with no compiled kernels, and with them."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import gaugekit as gk
from timing import header, once, process, row, shown, side_by_side, times


def main():
    header("Command", "First run", "Later runs", "Those over `import pandas`")
    with tempfile.TemporaryDirectory() as root:
        space, path = gk.SequenceSpace("AC", 5), Path(root, "a.csv")
        y = space.enumerate().sum(axis=1) + np.random.default_rng(0).normal(size=32) / 5
        pd.DataFrame({"sequence": space.decode(space.enumerate()), "y": y}).to_csv(
            path, index=False
        )
        for name, words in [
            ("`gaugekit fit` on 32 rows", ["fit", path]),
            ("`gaugekit example --report`", ["example", "--report", Path(root, "a.html")]),
        ]:
            process("-m", "gaugekit", *words)()  # for Python's own bytecode
            job = process("-m", "gaugekit", *words, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=root))
            first = once(job)
            later, imports = side_by_side(job, process("-c", "import pandas"))
            row(name, shown(first), shown(later), times(later / imports))
