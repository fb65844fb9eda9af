"""Every Python example in the docs runs. The blocks of one page share their variables.

Those that need PyTorch and JAX run in tests/autodiff.
"""

import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page) and page.name != "training.md"],
    ids=lambda p: p.name,
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    variables = {"__name__": __name__}
    for block in blocks(page):
        exec(compile(block, page.name, "exec"), variables)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)# ]+)[)#]", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_plugin_guide_shows_the_example_as_it_is():
    guide = (ROOT / "docs/plugins.md").read_text(encoding="utf-8")
    names = [
        "pyproject.toml",
        "test_plugin.py",
        "gaugekit_example/gauge.py",
        "gaugekit_example/embedding.py",
    ]
    for name in names:
        assert (ROOT / "docs/examples/gaugekit-example" / name).read_text(encoding="utf-8") in guide


def run_script(monkeypatch, name, *arguments):
    monkeypatch.setattr("sys.argv", [name, *map(str, arguments)])
    runpy.run_path(str(ROOT / "docs/examples" / name))
    plt.close("all")


def figures(folder, prefix=""):
    return sorted(path.name for path in folder.glob(f"{prefix}*.png"))


def test_the_gb1_tutorial(tmp_path, monkeypatch, capsys):
    run_script(monkeypatch, "gb1_tutorial.py", tmp_path)
    assert figures(tmp_path) == figures(ROOT / "docs/figures", "gb1")
    shown = re.findall(r"additive R² (\S+)", capsys.readouterr().out)
    assert " | ".join(shown) in (ROOT / "docs/regions.md").read_text(encoding="utf-8")


def test_the_properties_tutorial(tmp_path, monkeypatch, capsys):
    run_script(monkeypatch, "properties.py", tmp_path)
    assert figures(tmp_path) == figures(ROOT / "docs/figures", "properties")
    page = (ROOT / "docs/properties.md").read_text(encoding="utf-8")
    shown = re.findall(r"^\| .*", capsys.readouterr().out, re.M)
    assert len(shown) > 8
    assert [line for line in shown if line not in page] == []


def test_the_splicing_tutorial(tmp_path, monkeypatch, capsys, reference):
    run_script(monkeypatch, "splicing.py", reference / "mpsa_splicing.csv.gz", tmp_path)
    assert figures(tmp_path) == figures(ROOT / "docs/figures", "splicing")
    linear, linked = re.findall(r"pairs hold (\d+)%", capsys.readouterr().out)
    assert int(linear) > 55
    assert 12 < int(linked) < 20


def test_the_shine_dalgarno_tutorial(tmp_path, monkeypatch, capsys, reference):
    run_script(
        monkeypatch, "shine_dalgarno.py", reference / "shine_dalgarno_landscape.csv.gz", tmp_path
    )
    assert figures(tmp_path) == figures(ROOT / "docs/figures", "shine")
    shown = re.findall(r"mean (\S+)", capsys.readouterr().out)
    assert " | ".join(shown) in (ROOT / "docs/regions.md").read_text(encoding="utf-8")
