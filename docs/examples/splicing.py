"""How much epistasis among splice sites is real. Give the table, and a folder for figures."""

import sys
from pathlib import Path

import gaugekit as gk
from gaugekit_hierarchical import ZeroSum, pairwise

data, folder = gk.io.read_measurements(sys.argv[1], first_position=1), Path(sys.argv[2])

table = gk.compare(data.space, data.sequences, data.y)
print(table.round(3))
gk.plot.comparison(table).figure.savefig(folder / "splicing-orders.png", dpi=110)

embedding = pairwise(data.space)
for link in (None, "monotone"):
    fit = gk.fit(embedding, data.sequences, data.y, gauge=ZeroSum(), link=link)
    variance = gk.variance_components(fit).by_order
    print(f"link {link}: pairs hold {variance[2] / variance.sum():.0%}")

print(gk.strongest_effects(fit, 4, order=2))
gk.plot.link(fit).figure.savefig(folder / "splicing-link.png", dpi=110)
gk.plot.couplings(fit).figure.savefig(folder / "splicing-pairs.png", dpi=110)
