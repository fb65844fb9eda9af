"""Every public operation at a small, a usual and ten times the usual size, beside a baseline."""

import tempfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import gaugekit as gk
from gaugekit_allorder import Euclidean
from gaugekit_features import kmers
from gaugekit_hierarchical import Empirical, Hierarchical, WildType, ZeroSum, additive, pairwise
from timing import header, peak_bytes, process, row, shown, side_by_side, times

# Pairwise protein models, and scans of double mutants. Each tenfold step is in both M and n.
SIZES = {"small": (4, 200), "usual": (30, 10_000), "ten times": (94, 100_000)}


def setting(length, n, folder):
    rng, s = np.random.default_rng(0), SimpleNamespace(folder=folder)
    s.space = gk.SequenceSpace(gk.PROTEIN, length)
    s.embedding = pairwise(s.space)
    s.model = gk.Model(s.embedding, rng.normal(size=s.embedding.n_features))
    s.theta, s.p = s.model.theta, rng.dirichlet(np.full(20, 3), length)
    s.projection, s.scratch = Hierarchical(s.p).projection(s.embedding), s.theta.copy()
    s.codes = np.zeros((n, length), int)
    np.put_along_axis(s.codes, rng.integers(length, size=(n, 2)), rng.integers(20, size=(n, 2)), 1)
    s.strings, s.few = s.space.decode(s.codes), s.space.sample(1000, rng=0)
    s.X, s.y = s.embedding.design(s.few), s.model.predict(s.codes)
    s.frame, s.potts = s.model.to_frame(), gk.io.to_potts(s.model)
    s.additive = additive(s.space)
    s.X1 = s.additive.design(s.codes)
    s.custom = partial(gk.FunctionEmbedding, s.space, s.additive.design, s.additive.hierarchy)
    s.pinned = gk.PinnedGauge().projection(s.embedding)
    s.fit = partial(gk.fit, s.embedding, s.strings, s.y, gauge=WildType("A" * length), beta=1)
    s.fitted = s.fit()
    pd.DataFrame({"sequence": s.strings, "y": s.y}).to_csv(folder / "data.csv", index=False)
    gk.save(s.model, folder / "model.npz")
    s.kmers = partial(kmers, s.space, 2)
    s.words = gk.Model(s.kmers(), rng.normal(size=421))
    s.series = gk.io.to_gaugefixer(s.model)
    # A combinatorial library of about as many rows, for what a scan cannot show.
    s.grid = gk.SequenceSpace(gk.DNA, round(np.log(2 * n) / np.log(4)))
    s.library = s.grid.decode(s.grid.sample(n, rng=rng))
    trait = gk.Model(additive(s.grid), rng.normal(size=1 + 4 * s.grid.length)).predict(s.library)
    s.values = np.tanh((trait - trait.mean()) / 2) + rng.normal(size=n) / 10
    s.plain = partial(gk.fit, pairwise(s.grid), s.library, gauge=ZeroSum())
    table = pd.DataFrame({"sequence": s.library, "y": s.values})
    table.to_csv(folder / "library.csv", index=False)
    return s


def drawn(ax):
    ax.figure.canvas.draw()
    plt.close(ax.figure)


def counted(sequences):
    return [sequence.count("GC") for sequence in sequences]


def command(s, *words):
    return process("-m", "gaugekit", *(s.folder / w if "." in w else w for w in words))()


BASELINES = {
    "copy θ": lambda s: s.theta.copy(),
    "copy the codes": lambda s: s.codes.copy(),
    "copy X": lambda s: s.X.copy(),
    "X @ θ": lambda s: s.X @ s.theta,
    "copy the table": lambda s: s.frame.copy(),
    "the fit": lambda s: s.fit(),
    "additive X.tocsc()": lambda s: s.X1.tocsc(),
    "np.save": lambda s: np.save(s.folder / "out.npy", s.theta),
    "np.load": lambda s: np.load(s.folder / "model.npz")["theta"],
    "import pandas": lambda s: process("-c", "import pandas")(),
    "the library's fit": lambda s: s.plain(s.values).model,
    "an empty plot": lambda s: drawn(plt.subplots()[1]),
}
OPERATIONS = [
    ("pairwise(space)", "copy θ", lambda s: pairwise(gk.SequenceSpace(gk.PROTEIN, s.space.length))),
    ("Model(…)", "copy θ", lambda s: gk.Model(s.embedding, s.theta)),
    ("encode", "copy the codes", lambda s: s.space.encode(s.strings)),
    ("decode", "copy the codes", lambda s: s.space.decode(s.codes)),
    ("frequencies", "copy the codes", lambda s: s.space.frequencies(s.codes)),
    ("design, 1,000 rows", "copy X", lambda s: s.embedding.design(s.few)),
    ("predict, 1,000 rows", "X @ θ", lambda s: s.model.predict(s.few)),
    ("fix", "copy θ", lambda s: s.model.fix(ZeroSum())),
    ("fix, finite λ", "copy θ", lambda s: s.model.fix(Euclidean())),
    ("fix in place", "copy θ", lambda s: s.projection.fix(s.scratch, out=s.scratch)),
    ("fix, generic gauge", "copy θ", lambda s: s.pinned.fix(s.theta)),
    ("PinnedGauge set-up", "copy θ", lambda s: gk.PinnedGauge().projection(s.embedding)),
    ("Empirical, 1,000 rows", "copy θ", lambda s: s.model.fix(Empirical(s.few))),
    ("Pᵀθ", "copy θ", lambda s: s.projection.P.T @ s.theta),
    ("metric", "copy θ", lambda s: s.projection.metric() @ s.theta),
    ("contains", "copy θ", lambda s: s.projection.contains(s.theta)),
    ("freedom basis", "copy θ", lambda s: gk.freedom_space(s.embedding).basis),
    ("gauge_basis", "copy θ", lambda s: gk.gauge_basis(s.projection)),
    ("custom freedom_space", "additive X.tocsc()", lambda s: gk.freedom_space(s.custom())),
    ("truncate", "copy θ", lambda s: s.model.truncate(1)),
    ("restrict", "copy θ", lambda s: s.model.restrict(s.embedding.hierarchy)),
    ("to_frame", "copy the table", lambda s: s.model.to_frame()),
    ("conditional_mean", "copy θ", lambda s: gk.conditional_mean(s.model, {0: "A"})),
    ("variance_components", "copy θ", lambda s: gk.variance_components(s.model)),
    ("order_component", "copy θ", lambda s: gk.order_component(s.model, 1)),
    ("strongest_effects", "copy θ", lambda s: gk.strongest_effects(s.model)),
    ("additive_approximation", "copy θ", lambda s: gk.additive_approximation(s.model)),
    ("fit", "copy θ", lambda s: s.fit()),
    ("fit and determined", "the fit", lambda s: s.fit().determined),
    ("one posterior sample", "the fit", lambda s: s.fitted.sample(1, 0, noise=1)),
    ("model − model", "copy θ", lambda s: s.model - s.model),
    ("contacts", "copy θ", lambda s: gk.contacts(s.model)),
    ("background_averaged", "copy θ", lambda s: gk.background_averaged(s.model, s.strings[0])),
    (
        "k-mers: build and first fix",
        "copy θ",
        lambda s: gk.Model(s.kmers(), s.words.theta).fix(ZeroSum()),
    ),
    ("k-mers: variance", "copy θ", lambda s: gk.variance_components(s.words).by_order),
    ("k-mers: fit", "the fit", lambda s: gk.fit(s.words.embedding, s.strings, s.y, beta=1)),
    ("fit with a link", "the library's fit", lambda s: s.plain(s.values, link="monotone").model),
    ("fit to labels", "the library's fit", lambda s: s.plain(s.values > 0, loss="binomial").model),
    ("fit_landscape", "the library's fit", lambda s: gk.fit_landscape(s.grid, s.library, s.values)),
    ("compare", "the library's fit", lambda s: gk.compare(s.grid, s.library, s.values)),
    (
        "two fits and differences",
        "the library's fit",
        lambda s: gk.differences(s.plain(s.values), s.plain(s.values)),
    ),
    ("approximate", "the library's fit", lambda s: gk.approximate(counted, s.grid)),
    ("plot.additive", "an empty plot", lambda s: drawn(gk.plot.additive(s.model))),
    ("plot.contacts", "an empty plot", lambda s: drawn(gk.plot.contacts(s.model))),
    ("plot.features", "an empty plot", lambda s: drawn(gk.plot.features(s.words))),
    (
        "write_report",
        "an empty plot",
        lambda s: gk.plot.write_report(s.model, s.folder / "out.html"),
    ),
    ("to_gaugefixer", "copy θ", lambda s: gk.io.to_gaugefixer(s.model)),
    ("from_gaugefixer", "copy θ", lambda s: gk.io.from_gaugefixer(s.series)),
    ("to_mavenn", "copy θ", lambda s: gk.io.to_mavenn(s.model)),
    ("to_potts", "copy θ", lambda s: gk.io.to_potts(s.model)),
    ("from_potts", "copy θ", lambda s: gk.io.from_potts(*s.potts[:2], s.space)),
    ("save", "np.save", lambda s: gk.save(s.model, s.folder / "out.npz")),
    ("load", "np.load", lambda s: gk.load(s.folder / "model.npz")),
    (
        "gaugekit fit",
        "import pandas",
        lambda s: command(s, "fit", "data.csv", "--beta", "1", "-o", "o.npz"),
    ),
    (
        "gaugekit fit --link",
        "import pandas",
        lambda s: command(s, "fit", "library.csv", "--link", "monotone"),
    ),
    (
        "gaugekit fit --model kmers",
        "import pandas",
        lambda s: command(s, "fit", "library.csv", "--model", "kmers", "--model-option", "k=2"),
    ),
    ("gaugekit landscape", "import pandas", lambda s: command(s, "landscape", "library.csv")),
    ("gaugekit compare", "import pandas", lambda s: command(s, "compare", "library.csv")),
    ("gaugekit fix", "import pandas", lambda s: command(s, "fix", "model.npz", "-o", "o.npz")),
    ("gaugekit predict", "import pandas", lambda s: command(s, "predict", "model.npz", "data.csv")),
    ("gaugekit freedoms", "import pandas", lambda s: command(s, "freedoms", "model.npz")),
]


def main():
    header(
        "Operation", "Baseline", *(name.capitalize() for name in SIZES), "Growth in time / memory"
    )
    with tempfile.TemporaryDirectory() as root:
        settings = [setting(*size, Path(tempfile.mkdtemp(dir=root))) for size in SIZES.values()]
        for name, baseline, job in OPERATIONS:
            cells, taken = [], []
            for s in settings:
                job(s)
                ours, base = side_by_side(
                    partial(job, s), partial(BASELINES[baseline], s), seconds=0.1, rounds=2
                )
                cells.append(f"{shown(ours)}, {times(ours / base)}")
                taken.append(ours)
            growth = times(taken[2] / taken[1])
            if not name.startswith("gaugekit"):
                usual, large = (peak_bytes(partial(job, s)) for s in settings[1:])
                growth += f" / {times(large / usual)}"
            row(name, baseline, *cells, growth)
