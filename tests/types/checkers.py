"""mypy and pyright on a user's files, outside the checkout. `tox -e types` runs this."""

import json
import os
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
    (tmp_path / "pyrightconfig.json").write_text(json.dumps({"strict": ["correct.py"]}))
    command = [sys.executable, "-m", checker, *CHECKERS[checker], "."]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    flagged = set(re.findall(r"(\w+\.py):(\d+)(?::\d+ -|:) error", run.stdout))
    lines = enumerate((HERE / "mistaken.py").read_text().splitlines(), 1)
    planted = {("mistaken.py", str(n)) for n, line in lines if line.endswith("# mistake")}
    assert flagged == planted, run.stdout + run.stderr


@pytest.mark.parametrize(
    "package", ["gaugekit", "gaugekit_allorder", "gaugekit_features", "gaugekit_hierarchical"]
)
def test_the_types_are_complete(package, tmp_path):
    options = ["--verifytypes", package, "--ignoreexternal", "--outputjson"]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    run = subprocess.run(
        [sys.executable, "-m", "pyright", *options],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert json.loads(run.stdout)["typeCompleteness"]["completenessScore"] >= 0.95
