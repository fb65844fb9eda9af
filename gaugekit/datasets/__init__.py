"""Data that ships with gaugekit."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.resources import as_file, files

import numpy as np

from gaugekit._utils.types import FloatArray
from gaugekit.sequences.distribution import Distribution
from gaugekit.sequences.space import PROTEIN, SequenceSpace

__all__ = ["Landscape", "gb1"]


@dataclass(frozen=True, eq=False, repr=False)
class Landscape:
    """Measured sequences, and the regions of their space that are worth a look."""

    space: SequenceSpace
    sequences: list[str]
    y: FloatArray
    wild_type: str
    regions: dict[str, Distribution]

    def __repr__(self) -> str:
        return f"<Landscape of {len(self.sequences):,} sequences in {self.space}>"


def gb1() -> Landscape:
    """Return the binding of 149,361 variants of protein G's domain B1 to IgG.

    The counts are from Wu, Dai, Olson, Lloyd-Smith and Sun, eLife 5:e16965 (2016). y is
    ln((selected + 1)/(input + 1)), less the same for the wild type. The regions are the whole
    space and the three fitness peaks of Posfai, Zhou, McCandlish and Kinney (2024).
    """
    columns = [("sequence", "U4"), ("input", float), ("selected", float)]
    with as_file(files("gaugekit.datasets") / "gb1.csv.gz") as path:
        table = np.loadtxt(path, columns, delimiter=",", skiprows=1)
    y = np.log((table["selected"] + 1) / (table["input"] + 1))
    sequences, wild_type = table["sequence"].tolist(), "VDGV"
    space = SequenceSpace(PROTEIN, positions=[39, 40, 41, 54])
    regions = {
        "uniform": space.region({}),
        "region 1": space.region({41: "G"}),
        "region 2": space.region({41: "LF", 54: "G"}),
        "region 3": space.region({41: "CA", 54: "A"}),
    }
    return Landscape(space, sequences, y - y[sequences.index(wild_type)], wild_type, regions)
