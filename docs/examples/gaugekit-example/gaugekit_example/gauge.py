from dataclasses import dataclass

import numpy as np

import gaugekit as gk


@dataclass(frozen=True)
class Mutagenized:
    """Average effects in a library that mutates each site of `wild_type` at `rate`."""

    wild_type: str
    rate: float = 0.1

    def distribution(self, space: gk.SequenceSpace) -> gk.Distribution:
        if not 0 <= self.rate <= 1:
            raise gk.InvalidInputError(f"rate is {self.rate}; give a number from 0 to 1.")
        rows = []
        for own, size in zip(space.encode([self.wild_type])[0], space.sizes, strict=True):
            row = np.full(size, self.rate / max(size - 1, 1))
            row[own] = 1 - self.rate if size > 1 else 1
            rows.append(row)
        return space.distribution(rows)

    def projection(self, embedding: gk.Embedding) -> gk.Projection:
        space = gk.layout_of(embedding, "Mutagenized").space
        q = [np.append(0, p) for p in self.distribution(space)]
        return gk.ProductGauge(q).projection(embedding)

    def recipe(self) -> tuple[str, dict[str, object]]:
        return "mutagenized", {"wild_type": self.wild_type, "rate": self.rate}
