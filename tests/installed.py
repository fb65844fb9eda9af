"""Use an installed gaugekit and the example plugin from an empty folder outside the checkout."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

FIND_PLUGIN = """
import gaugekit as gk
assert "site-packages" in gk.__file__
space = gk.SequenceSpace(gk.DNA, 6)
gk.testing.check_embedding(gk.registry.embedding("kmer-counts")(space))
gauge = gk.registry.gauge("mutagenized")("ACGTAC")
gk.testing.check_gauge(gauge, gk.registry.embedding("pairwise")(space))
print(gk.registry.describe_gauge("mutagenized"))
"""

with tempfile.TemporaryDirectory() as folder:

    def python(*arguments):
        return subprocess.check_output([sys.executable, "-I", *arguments], cwd=folder, text=True)

    command = shutil.which("gaugekit", path=Path(sys.executable).parent)
    assert "constant -4.667" in python(command, "example")
    assert "mutagenized(wild_type, rate=0.1)" in python(command, "plugins")
    assert "[gaugekit-example 1.0]" in python("-c", FIND_PLUGIN)
