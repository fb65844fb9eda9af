"""What residue properties explain of GB1. Give a folder for the figures and the model."""

import sys
from pathlib import Path

import numpy as np

import gaugekit as gk
from gaugekit_features import properties
from gaugekit_hierarchical import ZeroSum, additive

data, folder = gk.datasets.gb1(), Path(sys.argv[1])

physical = properties(data.space, ["hydropathy", "volume", "charge"], order=2)
sites = additive(data.space)
rest = gk.MappedEmbedding(
    sites,
    np.eye(81)[:, 1:],
    names=[sites.feature_name(i) for i in range(1, 81)],
    orders=[2] * 80,  # so that they yield to the properties
    groups=["other site effects"] * 80,
)
embedding = gk.concatenate(physical, rest)
print(repr(gk.freedom_space(embedding)))

fit = gk.fit(embedding, data.sequences, data.y, gauge=ZeroSum())
print(fit.summary())
variance = gk.variance_components(fit)
for group, share in list(variance.by_group.items())[1:]:
    print(f"| {group} | {share / variance.total:.1%} |")

gk.plot.features(fit, 4).figure.savefig(folder / "properties-features.png", dpi=110)
gk.save(fit.model, folder / "properties.npz")
print(gk.load(folder / "properties.npz").coefficient("41:volume"))
