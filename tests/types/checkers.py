"""mypy and pyright on a user's files, outside the checkout. `tox -e types` runs this."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
EXAMPLE = HERE.parent.parent / "docs/examples/gaugekit-example/gaugekit_example"
CHECKERS = {"mypy": ["--strict"], "pyright": ["--pythonpath", sys.executable]}


@pytest.mark.parametrize("checker", list(CHECKERS))
def test_exactly_the_planted_mistakes_are_caught(checker, tmp_path):
    shutil.copytree(EXAMPLE, tmp_path / EXAMPLE.name)
    for name in ("correct.py", "mistaken.py"):
        shutil.copy(HERE / name, tmp_path)
    command = [sys.executable, "-m", checker, *CHECKERS[checker], "."]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    flagged = set(re.findall(r"(\w+\.py):(\d+)(?::\d+ -|:) error", run.stdout))
    lines = enumerate((HERE / "mistaken.py").read_text().splitlines(), 1)
    planted = {("mistaken.py", str(n)) for n, line in lines if line.endswith("# mistake")}
    assert flagged == planted, run.stdout + run.stderr
