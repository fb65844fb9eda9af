"""Fit a pairwise model to the GB1 landscape, and read it in four gauges."""

import gaugekit as gk
from gaugekit_hierarchical import Hierarchical, ZeroSum, pairwise

data = gk.datasets.gb1()
embedding = pairwise(data.space)
fit = gk.fit(embedding, data.sequences, data.y, gauge=ZeroSum(), beta=0)
print(f"{len(data.y):,} variants, {embedding.n_features:,} parameters")
print(f"{embedding.n_freedoms} gauge freedoms, R² = {fit.r_squared:.4f}")

for name, p in data.regions.items():
    model = fit.model.fix(Hierarchical(p))
    variance = gk.variance_components(model).by_order
    print(f"\n{name}: constant {model.coefficient({}):.3f}")
    for order in (1, 2):
        effects = (
            "·".join(f"{c}{position}" for position, c in pattern.items()) + f" {value:+.2f}"
            for pattern, value in gk.strongest_effects(model, 4, order=order)
        )
        print(f"  order {order}: variance {variance[order]:.3f}; strongest {', '.join(effects)}")
