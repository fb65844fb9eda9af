"""The Shine-Dalgarno tutorial. Usage: python shine_dalgarno.py LANDSCAPE FOLDER"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import gaugekit as gk
from gaugekit_allorder import from_landscape
from gaugekit_hierarchical import Hierarchical

path, folder = map(Path, sys.argv[1:])
table = pd.read_parquet(path) if path.suffix == ".pq" else pd.read_csv(path, index_col=0)
space = gk.SequenceSpace(gk.RNA, 9)
model = from_landscape(space, table.index, table.iloc[:, 0])
gk.plot.variance(model).figure.savefig(folder / "shine-dalgarno-variance.png", dpi=90)

figure, grid = plt.subplots(5, figsize=(5, 8), sharex=True, sharey=True, layout="constrained")
for offset, ax in enumerate(grid):
    register = space.region(dict(enumerate("AGGAG", offset)))
    fixed = model.fix(Hierarchical(register))
    title = f"AGGAG at {offset} to {offset + 4}: mean {fixed.coefficient({}):.2f}"
    print(title)
    gk.plot.logo(fixed, outside=True, ax=ax).set_title(title, fontsize=9)
    ax.axvspan(offset - 0.5, offset + 4.5, color="0.93", zorder=-1)
    ax.label_outer()
grid[0].set_ylim(-6.5, 1)
figure.savefig(folder / "shine-dalgarno-registers.png", dpi=90)
