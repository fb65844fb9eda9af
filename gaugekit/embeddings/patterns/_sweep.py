"""The site sweep's kernels.

One site's step takes a wildcard entry w and its characters' entries t, forms s = u₀w + Σ u_c t_c,
and adds v₀s to w and v_c s to each t_c: that is I + v uᵀ. `_step` does this, and the kernels only
choose which entries it sees, and in what order. All arrays of parameters are flat, with the columns
of a batch innermost.

A step reads one array and writes another. So the first step on a part of θ also copies it, and the
later ones read the result through a read-only view of it, `done`.
"""

from gaugekit._utils.jit import inline, kernel, unsigned
from gaugekit._utils.lanes import Count, load, multiply_add, store, summed
from gaugekit._utils.types import FloatArray, IntArray

Place = tuple[FloatArray, FloatArray, int, int]
"""The arrays to read and to write, the first entry, and the distance to that of the next block."""
_ONE, _TWO, _FOUR, _SIXTEEN = (0,), (0,) * 2, (0,) * 4, (0,) * 16


@inline
def _step_columns(
    old: FloatArray,
    x: FloatArray,
    t: int,
    old_y: FloatArray,
    y: FloatArray,
    w: int,
    a: int,
    stride: int,
    u: FloatArray,
    v: FloatArray,
    lanes: Count,
) -> None:
    """Step on x[t + c·stride + j] and y[w + j], with a lane for each j."""
    wild = load(old_y, w, lanes)
    total = multiply_add(u[0], wild, -0.0)  # adding −0 costs nothing, unlike 0
    for c in range(a):
        total = multiply_add(u[unsigned(c + 1)], load(old, t + c * stride, lanes), total)
    for c in range(a):
        at = t + c * stride
        store(x, at, multiply_add(v[unsigned(c + 1)], total, load(old, at, lanes)))
    if len(y):
        store(y, w, multiply_add(v[0], total, wild))


@inline
def _step_row(
    old: FloatArray,
    x: FloatArray,
    t: int,
    old_y: FloatArray,
    y: FloatArray,
    w: int,
    a: int,
    u: FloatArray,
    v: FloatArray,
) -> None:
    """Step on x[t + c] and y[w], with the characters in lanes. There are four or more."""
    whole, wild = a // 4 * 4, old_y[unsigned(w)]
    sums = multiply_add(load(u, 1, _FOUR), load(old, t, _FOUR), -0.0)
    for c in range(4, whole, 4):
        sums = multiply_add(load(u, c + 1, _FOUR), load(old, t + c, _FOUR), sums)
    total = summed(sums) + u[0] * wild
    for c in range(whole, a):
        total += u[unsigned(c + 1)] * old[unsigned(t + c)]
    for c in range(0, whole, 4):
        store(x, t + c, multiply_add(load(v, c + 1, _FOUR), total, load(old, t + c, _FOUR)))
    for c in range(whole, a):
        x[unsigned(t + c)] = old[unsigned(t + c)] + v[unsigned(c + 1)] * total
    if len(y):
        y[unsigned(w)] = wild + v[0] * total


@inline
def _step(
    characters: Place,
    wildcards: Place,
    shape: tuple[int, int, int],
    stride: int,
    u: FloatArray,
    v: FloatArray,
) -> None:
    """Step on blocks of characters by columns, in a `shape`. The characters lie `stride` apart."""
    (old, x, t, t_skip), (old_y, y, w, w_skip), (blocks, a, width) = characters, wildcards, shape
    if stride == 1 and a >= 4:
        for i in range(blocks):
            _step_row(old, x, t + i * t_skip, old_y, y, w + i * w_skip, a, u, v)
        return
    sixteens, fours = width // 16 * 16, width // 4 * 4
    for _ in range(blocks):
        for j in range(0, sixteens, 16):
            _step_columns(old, x, t + j, old_y, y, w + j, a, stride, u, v, _SIXTEEN)
        for j in range(sixteens, fours, 4):
            _step_columns(old, x, t + j, old_y, y, w + j, a, stride, u, v, _FOUR)
        if width & 2:
            _step_columns(old, x, t + fours, old_y, y, w + fours, a, stride, u, v, _TWO)
        if width & 1:
            _step_columns(old, x, t + width - 1, old_y, y, w + width - 1, a, stride, u, v, _ONE)
        t, w = t + t_skip, w + w_skip


@kernel
def sweep_tiles(
    source: FloatArray,
    done: FloatArray,
    x: FloatArray,
    sizes: IntArray,
    u: FloatArray,
    v: FloatArray,
    inner: int,
    width: int,
    letters: Count,
    first: int,
    last: int,
) -> None:
    """Step on adjacent sites of a Kronecker layout, whose last one has stride `inner`.

    A tile is all these sites' patterns by `width` adjacent entries, and is finished while it is in
    cache. `letters` is every site's number of characters, or empty.
    """
    rows = 1
    for a in sizes:
        rows *= a + 1
    strips = (inner + width - 1) // width
    whole = strips == 1  # the tile is one run of memory
    for tile in range(first, last):
        start = tile // strips * rows * inner + tile % strips * width
        n = min(width, inner - tile % strips * width)
        old, outer, below = source, rows, 1
        for site in range(len(sizes) - 1, -1, -1):  # the last site reads memory in its order
            a = len(letters) or sizes[site]
            outer //= a + 1
            stride = below * inner
            skip, shape = (a + 1) * stride, (outer, a, stride if whole else n)
            for row in range(1 if whole else below):
                w = start + row * inner
                _step(
                    (old, x, w + stride, skip), (old, x, w, skip), shape, stride, u[site], v[site]
                )
            old, below = done, below * (a + 1)


@kernel
def sweep_tables(
    source: FloatArray,
    done: FloatArray,
    x: FloatArray,
    old_y: FloatArray,
    y: FloatArray,
    y_start: int,
    orbits: IntArray,
    bounds: IntArray,
    faces: IntArray,
    sizes: IntArray,
    u: FloatArray,
    v: FloatArray,
    scale: FloatArray,
    only: int,
    batch: int,
    letters: Count,
    axes: Count,
    first: int,
    last: int,
) -> None:
    """Step along each axis of tables of one order in x, whose wildcards are the tables in y.

    y is θ from `y_start` on. It is empty if threads share the wildcards and only read them. Each
    table is last multiplied by its `scale`, unless that is empty. Only the site `only` steps,
    unless it is −1. `letters` and `axes` are those of every table, or empty.
    """
    batch = 1 if len(axes) else batch
    for i in range(first, last):
        t, n = bounds[i] * batch, bounds[i + 1] - bounds[i]
        old, outer, inner = source, len(letters) ** len(axes) if len(axes) else n, batch
        for axis in range((len(axes) or orbits.shape[1]) - 1, -1, -1):
            site = orbits[i, axis]
            a = len(letters) or sizes[site]
            outer //= a
            if only < 0 or site == only:
                w = (faces[i, axis] - y_start) * batch
                characters, wildcards = (old, x, t, a * inner), (old_y, y, w, inner)
                _step(characters, wildcards, (outer, a, inner), inner, u[site], v[site])
            old, inner = done, inner * a
        if len(scale):
            factor = scale[i]
            for j in range(n * batch):
                x[unsigned(t + j)] *= factor


@kernel
def sum_squares(
    x: FloatArray,
    orbits: IntArray,
    starts: IntArray,
    sizes: IntArray,
    p: FloatArray,
    out: FloatArray,
    first: int,
    last: int,
) -> None:
    """Put Σ p(pattern) θ² of each table in a row of `out`, averaging x in place axis by axis."""
    batch = out.shape[1]
    for i in range(first, last):
        t, n = starts[i] * batch, batch
        for site in orbits[i]:
            n *= sizes[site]
        for j in range(n):
            x[unsigned(t + j)] *= x[unsigned(t + j)]
        for site in orbits[i]:
            n //= sizes[site]
            head = x[t : t + n]
            for j in range(n):
                head[j] *= p[site, 0]
            for c in range(1, sizes[site]):
                weight, row = p[site, c], x[t + c * n : t + c * n + n]
                for j in range(n):
                    head[j] += weight * row[j]
        for j in range(batch):
            out[i, j] = x[t + j]


@kernel
def average_axis(x: FloatArray, p: FloatArray, square: bool, first: int, last: int) -> None:
    """In x[:, :, first:last], put the characters' mean in the first one's place.

    With `square`, the wildcard and the mean are those of x².
    """
    for i in range(len(x)):
        for start in range(first, last, 2048):
            stop = min(start + 2048, last)
            wild, mean = x[i, 0, start:stop], x[i, 1, start:stop]
            for j in range(len(mean)):
                wild[j] *= wild[j] if square else 1
                mean[j] *= p[0] * (mean[j] if square else 1)
            for c in range(2, x.shape[1]):
                weight, row = p[c - 1], x[i, c, start:stop]
                for j in range(len(mean)):
                    mean[j] += weight * row[j] * (row[j] if square else 1)
