"""The registry, with distributions made on the spot."""

import sys

import pytest

import gaugekit as gk
from gaugekit import registry
from gaugekit_hierarchical import ZeroSum, k_order


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def install(name, entry, source):
        info = tmp_path / f"{name}-2.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 2.0\n")
        (info / "entry_points.txt").write_text(f"[gaugekit.gauges]\n{entry} = {name}:make\n")
        (tmp_path / f"{name}.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)  # which empties the import system's caches

    yield install
    monkeypatch.undo()
    registry.gauges()


def test_our_plugins_come_through_entry_points():
    assert registry.gauge("zero-sum") is ZeroSum
    assert registry.embedding("k-order") is k_order
    assert {"all-order", "additive", "neighbor", "pairwise", "k-adjacent"} < {
        *registry.embeddings()
    }
    assert str(registry.describe_embedding("k-order")).startswith("k-order(space, k): Interactions")


def test_listing_imports_nothing(install):
    install("quiet", "quiet-gauge", 'def make(level=3):\n    """Says\n    little.\n\n    More."""')
    assert "quiet-gauge" in registry.gauges()
    assert "quiet" not in sys.modules
    assert (
        str(registry.describe_gauge("quiet-gauge"))
        == "quiet-gauge(level=3): Says little. [quiet 2.0]"
    )


def test_an_unknown_name_suggests_near_ones():
    with pytest.raises(gk.PluginError, match="Did you mean 'zero-sum'"):
        registry.gauge("ZeroSum")


def test_two_claims_to_a_name_are_both_named(install):
    install("rival", "zero-sum", "make = int")
    assert registry.gauges().count("zero-sum") == 1
    with pytest.raises(gk.PluginError, match=r"gaugekit [\d.]+ and rival 2.0"):
        registry.gauge("zero-sum")


def test_a_broken_plugin_fails_only_when_asked_for(install):
    install("cracked", "cracked", "1 / 0")
    assert "cracked" in registry.gauges()
    assert registry.gauge("zero-sum") is ZeroSum
    with pytest.raises(gk.PluginError, match="cracked 2.0.*ZeroDivisionError") as caught:
        registry.gauge("cracked")
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_registering_in_this_process():
    with pytest.raises(gk.PluginError, match="taken"):
        registry.register_gauge("zero-sum", gk.PinnedGauge)
    registry.register_gauge("zero-sum", gk.PinnedGauge, replace=True)
    assert registry.describe_gauge("zero-sum").source == "this process"
    assert registry.gauge("zero-sum") is gk.PinnedGauge
    registry.unregister_gauge("zero-sum")
    assert registry.gauge("zero-sum") is ZeroSum
