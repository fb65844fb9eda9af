"""Kernels that multiply by some rows of a sparse matrix, whose `values` may all be 1."""

from gaugekit._utils.jit import kernel, unsigned
from gaugekit._utils.types import FloatArray, Indices


@kernel
def gather(
    pointers: Indices,
    columns: Indices,
    values: FloatArray | None,
    x: FloatArray,
    out: FloatArray,
    first: int,
    last: int,
) -> None:
    """out = Rx. Without `values`, R's entries are 1."""
    for i in range(first, last):
        total = 0.0
        for e in range(pointers[unsigned(i)], pointers[unsigned(i + 1)]):
            term = x[unsigned(columns[unsigned(e)])]
            total += term if values is None else term * values[unsigned(e)]
        out[unsigned(i)] = total


@kernel
def scatter(
    pointers: Indices,
    columns: Indices,
    values: FloatArray | None,
    y: FloatArray,
    out: FloatArray,
    first: int,
    last: int,
) -> None:
    """out += Rᵀy."""
    for i in range(first, last):
        term = y[unsigned(i)]
        for e in range(pointers[unsigned(i)], pointers[unsigned(i + 1)]):
            out[unsigned(columns[unsigned(e)])] += (
                term if values is None else term * values[unsigned(e)]
            )
