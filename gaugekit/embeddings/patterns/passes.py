"""One pass of the site sweep over a hierarchy's tables, shared out among threads."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from gaugekit._utils.checks import read_only
from gaugekit._utils.threads import MIN_WORK, run_split
from gaugekit._utils.types import FloatArray, IntArray
from gaugekit.core.layout import known_letters

_MAX_PARTS = 16


class Tables(NamedTuple):
    """Some tables of one order. Places are in θ, for one column of a batch."""

    orbits: IntArray
    bounds: IntArray
    """Where each starts, and the last one ends."""
    faces: IntArray
    """For each axis, where the table without it starts."""

    def slabs(self, sizes: IntArray) -> Tables:
        """Return one table as a stack of smaller ones, along its first axis."""
        [orbit], (start, stop), [faces] = self
        n = sizes[orbit[0]]
        offsets = np.arange(n + 1) * ((stop - start) // n)
        faces = faces[1:] + offsets[:-1, None] // sizes[orbit[1:]]
        return Tables(np.tile(orbit[1:], (n, 1)), start + offsets, faces)


class Pass:
    """Takes the step I + v uᵀ along every axis of tables in `out`, a vector or a batch."""

    def __init__(self, out: FloatArray, sizes: IntArray, u: FloatArray, v: FloatArray) -> None:
        self._x, self._batch, self._sizes = out.reshape(-1), out.size // len(out), sizes
        self._u, self._v = u.astype(out.dtype, copy=False), v.astype(out.dtype, copy=False)
        self._done, self._none = read_only(self._x), self._x[:0]
        self._writes_faces = bool(np.count_nonzero(v[:, 0]))

    def run(
        self,
        tables: Tables,
        below: slice,
        source: FloatArray | None = None,
        scale: FloatArray | None = None,
        only: int = -1,
    ) -> None:
        """Step on `tables`, whose faces lie in `below`, as `sweep_tables` does."""
        x, batch, n = self._x, self._batch, len(tables.orbits)
        work = (tables.bounds.item(-1) - tables.bounds.item(0)) * batch
        old = self._done if source is None else read_only(source.reshape(-1))
        scale = self._none if scale is None else scale.astype(x.dtype, copy=False)
        step = partial(self._step, tables, old, scale, only, work)
        in_place = self._done, x if self._writes_faces else self._none, 0
        if work < 2 * MIN_WORK or only >= 0:
            step(in_place, 0, n)
        elif n == 1 and tables.orbits.size > 2:  # its slabs stay in cache, and share no faces
            slabs = tables.slabs(self._sizes)
            inner = partial(self._step, slabs, old, self._none, -1, work, in_place)
            run_split(inner, len(slabs.orbits), work)
            self.run(tables, below, None, scale, int(tables.orbits[0, 0]))
        elif not self._writes_faces:
            run_split(partial(step, in_place), n, work)
        else:
            # Parts that add to the same faces get zeroed copies of them. Their number depends on
            # sizes alone, so that the result does not depend on the threads.
            faces = x[below.start * batch : below.stop * batch]
            ratio = work // max(len(faces), 1)
            parts = min(_MAX_PARTS, work // MIN_WORK, max(ratio // 16, 2 * (ratio > 3))) // 2 * 2
            if not parts:
                step(in_place, 0, n)
                return
            own = np.zeros((parts, len(faces)), x.dtype)

            def step_parts(first: int, last: int) -> None:
                for i in range(first, last):
                    copy = read_only(own[i]), own[i], below.start
                    step(copy, n * i // parts, n * (i + 1) // parts)

            run_split(step_parts, parts, work)
            faces += own.sum(axis=0)

    def _step(
        self,
        tables: Tables,
        old: FloatArray,
        scale: FloatArray,
        only: int,
        work: int,
        wildcards: tuple[FloatArray, FloatArray, int],
        first: int,
        last: int,
    ) -> None:
        from gaugekit.embeddings.patterns._sweep import sweep_tables

        letters, order = known_letters(self._sizes, work), tables.orbits.shape[1]
        axes = (0,) * order if letters and self._batch == 1 and order <= 3 else ()
        arrays, weights = (old, self._done, self._x, *wildcards), (self._sizes, self._u, self._v)
        sweep_tables(
            *arrays, *tables, *weights, scale, only, self._batch, letters, axes, first, last
        )
