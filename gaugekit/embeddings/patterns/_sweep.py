"""The site sweep's kernels.

One site's step takes a wildcard entry w and its characters' entries t, forms s = u₀w + Σ u_c t_c,
and adds v₀s to w and v_c s to each t_c: that is I + v uᵀ. `_step` holds this arithmetic, and the
kernels only choose which entries it sees, and in what order. All arrays of parameters are flat,
with the columns of a batch innermost.
"""

from gaugekit._utils.jit import inline, kernel, unsigned
from gaugekit._utils.types import FloatArray, IntArray

Known = tuple[int, ...]
"""A count, held as a length so that it is a constant by which loops unroll. 0 means unknown."""
_NARROW = 8  # fewer adjacent entries than this do not fill a vector register


@inline
def _step(
    x: FloatArray,
    t: int,
    t_skip: int,
    y: FloatArray,
    w: int,
    w_skip: int,
    shape: tuple[int, int, int],
    stride: int,
    u: FloatArray,
    v: FloatArray,
    s: FloatArray,
    letters: Known,
) -> None:
    """Step on x[t + i·t_skip + c·stride + j] and y[w + i·w_skip + j], for (i, c, j) in `shape`."""
    outer, a, width = shape
    a, u0, v0 = len(letters) or a, u[0], v[0]
    if width < _NARROW:
        i, j = 0, 0
        while i < outer:  # one flat loop, since a vectorized one would only pay for its set-up
            first, wild = t + i * t_skip + j, unsigned(w + i * w_skip + j)
            total = u0 * y[wild]
            for c in range(a):
                total += u[unsigned(c + 1)] * x[unsigned(first + c * stride)]
            for c in range(a):
                x[unsigned(first + c * stride)] += v[unsigned(c + 1)] * total
            if v0 != 0:  # threads may share a wildcard table that they only read
                y[wild] += v0 * total
            i, j = (i, j + 1) if j + 1 < width else (i + 1, 0)
        return
    for i in range(outer):
        for start in range(0, width, len(s)):
            first, wild = t + i * t_skip + start, w + i * w_skip + start
            n = min(len(s), width - start)
            for j in range(n):
                total = u0 * y[unsigned(wild + j)]
                for c in range(len(letters)):
                    total += u[unsigned(c + 1)] * x[unsigned(first + c * stride + j)]
                s[unsigned(j)] = total
            for c in range(len(letters), a):
                weight, row = u[unsigned(c + 1)], first + c * stride
                for j in range(n):
                    s[unsigned(j)] += weight * x[unsigned(row + j)]
            for c in range(a):
                weight, row = v[unsigned(c + 1)], first + c * stride
                for j in range(n):
                    x[unsigned(row + j)] += weight * s[unsigned(j)]
            if v0 != 0:
                for j in range(n):
                    y[unsigned(wild + j)] += v0 * s[unsigned(j)]


@inline
def _copy(source: FloatArray, x: FloatArray, start: int, n: int) -> None:
    for j in range(n):
        x[unsigned(start + j)] = source[unsigned(start + j)]


@kernel
def sweep_tiles(
    source: FloatArray,
    x: FloatArray,
    sizes: IntArray,
    u: FloatArray,
    v: FloatArray,
    inner: int,
    width: int,
    s: FloatArray,
    letters: Known,
    first: int,
    last: int,
) -> None:
    """Step on adjacent sites of a Kronecker layout, whose last one has stride `inner`.

    A tile is all these sites' patterns by `width` adjacent entries. It is read from `source`,
    unless that is empty, and finished while it is in cache.
    """
    rows = 1
    for a in sizes:
        rows *= a + 1
    strips = (inner + width - 1) // width
    whole = strips == 1  # the tile is one run of memory
    for tile in range(first, last):
        start = tile // strips * rows * inner + tile % strips * width
        n = min(width, inner - tile % strips * width)
        if len(source):
            for row in range(1 if whole else rows):
                _copy(source, x, start + row * inner, rows * n if whole else n)
        outer, below = 1, rows
        for site in range(len(sizes)):
            a = sizes[site]
            below //= a + 1
            stride = below * inner
            skip, shape = (a + 1) * stride, (outer, a, stride if whole else n)
            for row in range(1 if whole else below):
                w = start + row * inner
                _step(x, w + stride, skip, x, w, skip, shape, stride, u[site], v[site], s, letters)
            outer *= a + 1


@kernel
def sweep_tables(
    source: FloatArray,
    x: FloatArray,
    y: FloatArray,
    orbits: IntArray,
    faces: IntArray,
    bounds: IntArray,
    face_bounds: IntArray,
    sizes: IntArray,
    u: FloatArray,
    v: FloatArray,
    scale: FloatArray,
    only: int,
    batch: int,
    s: FloatArray,
    letters: Known,
    axes: Known,
    first: int,
    last: int,
) -> None:
    """Step along each axis of tables of one order in x, whose wildcards are the tables in y.

    Each table is first read from `source` and last multiplied by its `scale`, unless these are
    empty. Only the site `only` steps, unless it is −1.
    """
    for i in range(first, last):
        t, n = (bounds[i] - bounds[0]) * batch, (bounds[i + 1] - bounds[i]) * batch
        if len(axes):
            n = 1
            for _ in range(len(axes)):
                n *= len(letters)
        if len(source):
            _copy(source, x, t, n)
        outer, inner = 1, n
        for axis in range(len(axes) or orbits.shape[1]):
            site = orbits[i, axis]
            a = len(letters) or sizes[site]
            inner //= a
            if only < 0 or site == only:
                w = (face_bounds[faces[i, axis]] - face_bounds[0]) * batch
                _step(
                    x,
                    t,
                    a * inner,
                    y,
                    w,
                    inner,
                    (outer, a, inner),
                    inner,
                    u[site],
                    v[site],
                    s,
                    letters,
                )
            outer *= a
        if len(scale):
            factor = scale[i]
            for j in range(n):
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
