"""The GB1 tutorial's numbers and figures. Usage: python gb1_tutorial.py FOLDER"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import gaugekit as gk
from gaugekit_hierarchical import Hierarchical, ZeroSum, pairwise

folder = Path(sys.argv[1])
data = gk.datasets.gb1()
fit = gk.fit(pairwise(data.space), data.sequences, data.y, gauge=ZeroSum(), beta=0)
model = fit.model
print(fit.summary())
gk.plot.pairwise(model).figure.savefig(folder / "gb1-pairs.png", dpi=80)

gauges = {name: Hierarchical(p) for name, p in data.regions.items()}
gk.plot.gauges(model, gauges)[0].figure.savefig(folder / "gb1-gauges.png", dpi=90)

# Each region's additive model, tested against the pairwise model on each region.
figure, grid = plt.subplots(4, 4, figsize=(8, 8), sharex=True, sharey=True, layout="constrained")
for row, (name, p) in zip(grid, data.regions.items(), strict=True):
    local = gk.additive_approximation(model, p)
    print(f"{name}: additive R² {local.r_squared:.2f}")
    for ax, (other, q) in zip(row, data.regions.items(), strict=True):
        sequences = data.space.sample(500, q, rng=0)
        full, additive = model.predict(sequences), local.model.predict(sequences)
        ax.axline((0, 0), slope=1, color="0.7", linewidth=0.8)
        ax.scatter(full, additive, 3, "#b2182b" if other == name else "#2166ac", linewidths=0)
        ax.set_title(f"RMS error {np.sqrt(np.mean((full - additive) ** 2)):.2f}", fontsize=9)
        ax.set(xlabel=f"pairwise, on {other}", ylabel=f"additive for {name}")
        ax.label_outer()
figure.savefig(folder / "gb1-regions.png", dpi=80)
