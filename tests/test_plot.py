"""Each plot shows the numbers and labels that it should."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

import brute
import gaugekit as gk
from brute import SPACE, close
from gaugekit_allorder import Parametric
from gaugekit_features import properties
from gaugekit_hierarchical import Empirical, Hierarchical, WildType, ZeroSum, pairwise

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture(autouse=True)
def drawn():
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


@pytest.fixture
def model(rng):
    return brute.random_model(pairwise(SPACE), rng).fix(Hierarchical(SPACE.region({54: "TG"})))


def texts(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def test_heat_maps_are_labelled_and_centred(model):
    ax = gk.plot.additive(model)
    [image] = ax.images
    assert texts(ax.xaxis) == ["39", "x", "7", "54"]
    assert image.get_array()[texts(ax.yaxis).index("C"), 3] == model.coefficient({54: "C"})
    assert image.norm.vmin == -image.norm.vmax
    close(gk.plot.pairwise(model, 54, "x").images[0].get_array(), model.table(54, "x"))
    close(gk.plot.pairwise(model).images[0].get_array()[2:5, 4:], model.table("x", 54))
    share = gk.variance_components(model).by_orbit[39, 54]
    close(gk.plot.couplings(model).images[0].get_array()[3, 0], share)


def test_gauges_share_a_scale(model):
    panels = gk.plot.gauges(model, {"$\\oops$": ZeroSum(), "library": Empirical(["A*ZT", "B*ZG"])})
    assert len({ax.images[0].norm.vmax for ax in panels}) == 1


def test_a_logo_leaves_out_what_p_excludes(model):
    assert len(gk.plot.logo(model, outside=True).patches) - len(gk.plot.logo(model).patches) == 2


def test_undetermined_parameters_are_marked(rng):
    fit = gk.fit(
        pairwise(SPACE), SPACE.enumerate()[:14], rng.normal(size=14), gauge=WildType("B*ZT"), beta=1
    )
    open_pairs = (~fit.determined & (brute.orders(pairwise(SPACE)) == 2)).sum()
    assert len(gk.plot.pairwise(fit).collections[0].get_offsets()) == open_pairs > 0
    assert any(patch.get_alpha() < 1 for patch in gk.plot.logo(fit.fix(ZeroSum())).patches)
    assert any(line.get_linestyle() == "--" for line in gk.plot.along_eta(fit).lines)


def test_what_features_only_extrapolate_to_is_greyed_out(rng):
    space = gk.SequenceSpace(gk.PROTEIN, 2)
    codes = space.enumerate()[20:]  # none starts with A
    fit = gk.fit(properties(space), codes, rng.normal(size=380), gauge=ZeroSum(), beta=1)
    veil = gk.plot.additive(fit).images[1].get_array()
    assert np.argwhere(veil[..., 3] == 1).tolist() == [[0, 0]]


def test_a_scan_is_drawn_in_order_with_its_wild_type_and_gaps():
    space = gk.SequenceSpace.per_site(["CT", "ACG", "AT"], [5, 6, 7])
    values = {"TGT": 0, "CGT": -1, "TAT": 0, "TGA": -2, "CAT": 3}
    fit = gk.fit(pairwise(space), list(values), list(values.values()), gauge=WildType("TGT"))
    ax = gk.plot.additive(fit)
    crosses, dots = (points.get_offsets().tolist() for points in ax.collections)
    assert texts(ax.yaxis) == list("ACGT")
    assert (crosses, sorted(dots)) == ([[1, 1]], [[0, 3], [1, 2], [2, 3]])
    assert "never measured" in ax.texts[0].get_text()
    unsupported = gk.plot.couplings(fit).collections[0].get_offsets().tolist()
    assert sorted(unsupported) == [[0, 2], [1, 2], [2, 0], [2, 1]]
    close(gk.plot.measured(fit, 1).collections[0].get_offsets()[-1].data, [-1, 3])


def test_pairs_are_labelled_with_characters_where_they_fit(rng):
    short, long = (brute.random_model(pairwise(gk.SequenceSpace(gk.DNA, n)), rng) for n in (12, 60))
    assert texts(gk.plot.pairwise(short).xaxis) == list(gk.DNA) * 11
    assert texts(gk.plot.pairwise(long).xaxis)[0] == "1"


def test_bars_curves_and_diagrams(model, rng):
    batch = brute.random_model(pairwise(SPACE), rng, 5)
    heights = [bar.get_height() for bar in gk.plot.variance(batch).patches]
    close(heights, gk.variance_components(batch).by_order[1:].mean(axis=1))
    curve = gk.plot.along_eta(model, [{39: "A"}]).lines[-1].get_ydata()
    close(curve[20], model.fix(Parametric(1, model.gauge.p)).coefficient({39: "A"}))
    ax = gk.plot.hasse(model.embedding.hierarchy)
    assert (len(ax.texts), len(ax.lines)) == (11, 16)


def test_what_cannot_be_drawn_is_refused():
    codons = pairwise(gk.SequenceSpace(["ATG", "TAA"], 55))
    with pytest.raises(gk.IncompatibleEmbeddingError, match="single letters"):
        gk.plot.logo(gk.Model(codons, np.zeros(codons.n_features)))
    with pytest.raises(gk.TooLargeError, match="1,541 orbits"):
        gk.plot.hasse(codons.hierarchy)
