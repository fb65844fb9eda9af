"""The all-order layout."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Final

import numpy as np

from gaugekit._utils.checks import count, read_only
from gaugekit._utils.threads import run_split
from gaugekit._utils.types import FloatArray, IntArray
from gaugekit.core.layout import Layout, Level, freedom_vector, known_letters
from gaugekit.embeddings.patterns.embedding import OneHotEmbedding
from gaugekit.errors import TooLargeError
from gaugekit.sequences.hierarchy import Hierarchy
from gaugekit.sequences.space import SequenceSpace, require_one_length

MAX_PARAMETERS: Final = 2**40
_TILE = 2**18  # entries that stay in cache while several sites step on them
_RUN = 256  # adjacent entries that are worth a trip to memory


class KroneckerLayout(Layout):
    """Every pattern, in Kronecker order with the wildcard first at each site.

    Parameters
    ----------
    space
        The sequences.
    """

    space: SequenceSpace
    size: int
    shape: tuple[int, ...]
    """That of θ as an array with an axis per site."""

    def __init__(self, space: SequenceSpace) -> None:
        self.space = require_one_length(space)
        digits = float(np.log10(space.sizes + 1).sum())
        if digits > math.log10(MAX_PARAMETERS):
            raise TooLargeError(
                f"An all-order model of {space.length} sites has about 10^{digits:.0f} parameters "
                f"and the limit is {count(MAX_PARAMETERS)}; use fewer sites or a lower order."
            )
        self.shape = tuple((space.sizes + 1).tolist())
        self.size = math.prod(self.shape)

    @cached_property
    def hierarchy(self) -> Hierarchy:
        return Hierarchy.up_to_order(self.space, self.space.length)

    @property
    def complete(self) -> bool:
        return True

    @property
    def rank(self) -> int:
        return self.space.n_sequences

    def embedding(self) -> OneHotEmbedding:
        return OneHotEmbedding(self, "all-order")

    def recipe(self) -> tuple[str, dict[str, object]]:
        return "gaugekit.kronecker", {}

    def locate(self, sites: Sequence[int]) -> tuple[int, list[int]]:
        strides = [math.prod(self.shape[site + 1 :]) for site in sites]
        return sum(strides), strides

    def _level(self, order: int) -> Level:
        orbits = self.hierarchy.levels[order]
        strides: IntArray = (self.size // np.cumprod(self.shape))[orbits]
        return Level(orbits, strides.sum(axis=1), strides)

    def pattern_at(self, index: int) -> dict[int, int]:
        return {site: int(c) - 1 for site, c in enumerate(np.unravel_index(index, self.shape)) if c}

    def sweep(self, theta: FloatArray, out: FloatArray, q: FloatArray, transpose: bool) -> None:
        u, v = (freedom_vector(q), q) if transpose else (q, freedom_vector(q))
        sweep_axes(theta, out, self.space.sizes, u, v)

    def _step_tables(
        self, theta: FloatArray, out: FloatArray, u: FloatArray, v: FloatArray
    ) -> None:
        sweep_axes(theta, out, self.space.sizes, u, v)

    def product(self, weights: FloatArray) -> FloatArray:
        values = np.ones(1)
        for row, a in zip(weights[::-1], self.space.sizes[::-1], strict=True):
            values = np.outer(np.r_[1, row[:a]], values).ravel()
        return values

    def sum_squares(self, theta: FloatArray, p: FloatArray) -> list[FloatArray]:
        from gaugekit.embeddings.patterns._sweep import average_axis

        sums = theta
        for site, size in enumerate(self.shape):  # each axis shrinks to (wildcard, mean)
            x = sums.reshape(2**site, size, -1)
            task = partial(average_axis, x, p[site].astype(x.dtype), site == 0)
            run_split(task, x.shape[2], x.size)
            sums = x[:, :2]
        sums, bits = sums.reshape(-1, theta.shape[1]), 2 ** np.arange(self.space.length)[::-1]
        return [sums[bits[orbits].sum(axis=1)] for orbits in self.hierarchy.levels]


def sweep_axes(
    theta: FloatArray, out: FloatArray, sizes: IntArray, u: FloatArray, v: FloatArray
) -> None:
    """Apply I + v uᵀ along the leading axes of θ, which have lengths `sizes` + 1."""
    from gaugekit.embeddings.patterns._sweep import sweep_tiles

    u, v = u.astype(out.dtype, copy=False), v.astype(out.dtype, copy=False)
    x, shape = out.reshape(-1), (sizes + 1).tolist()
    source, done = read_only(theta.reshape(-1)), read_only(x)
    letters = known_letters(sizes, x.size)

    def sweep(sites: slice, inner: int, width: int, first: int, last: int) -> None:
        sweep_tiles(
            source, done, x, sizes[sites], u[sites], v[sites], inner, width, letters, first, last
        )

    # From the innermost site outward, each pass over memory takes as many sites as fit a tile.
    stop, inner = len(shape), x.size // math.prod(shape)
    tile = min(_TILE, max(x.size // 4, _TILE // 4))
    while stop:
        start = stop - 1
        while start and math.prod(shape[start - 1 : stop]) * min(inner, _RUN) <= tile:
            start -= 1
        rows = math.prod(shape[start:stop])
        strips = -(-inner // max(_RUN, tile // rows))
        width = -(-inner // strips)
        n_tiles = x.size // (rows * inner) * -(-inner // width)
        run_split(partial(sweep, slice(start, stop), inner, width), n_tiles, x.size)
        source, stop, inner = done, start, inner * rows
