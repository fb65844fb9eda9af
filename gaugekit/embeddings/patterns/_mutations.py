"""The kernel that lists each sequence's patterns of mutations."""

from gaugekit._utils.jit import inline, kernel, unsigned
from gaugekit._utils.types import Indices, IntArray

# Orbits as a tree: the first child, last site, offset and strides of each. A child adds a site.
Tree = tuple[IntArray, IntArray, IntArray, IntArray]


@inline
def _child(sites: IntArray, low: int, high: int, site: int) -> int:
    """Return where `site` is in sites[low:high], which ascend and end at or after it, or −1."""
    guess = high - 1 - (sites[high - 1] - site)  # right if no site is skipped
    if guess >= low and sites[guess] == site:
        return int(guess)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if sites[middle] < site else (low, middle)
    return low if sites[low] == site else -1


@kernel
def mutation_rows(
    codes: Indices,
    reference: IntArray,
    tree: Tree,
    scratch: IntArray,
    pointers: IntArray,
    columns: Indices,
    first: int,
    last: int,
) -> None:
    """Write each sequence's patterns of mutations, or only count them if `columns` is empty."""
    children, sites, offsets, strides = tree
    mutated, nodes, tried, path = scratch[0], scratch[1], scratch[2], scratch[3]
    for i in range(first, last):
        row, n = codes[i], 0
        for site in range(len(row)):
            mutated[unsigned(n)] = site
            n += row[site] != reference[site]
        at = pointers[i] if len(columns) else 0
        if len(columns):
            columns[at] = 0
        at, depth, nodes[0], tried[0] = at + 1, 0, 0, 0
        while depth >= 0:
            low, high = children[nodes[depth]], children[nodes[depth] + 1]
            j, depth = tried[depth], depth - 1
            while j < n and low < high and mutated[j] <= sites[high - 1]:
                node = _child(sites, low, high, mutated[j])
                path[depth + 1], j = row[mutated[j]], j + 1
                if node < 0:
                    continue
                if len(columns):
                    column = offsets[node]
                    for axis in range(depth + 2):
                        column += path[axis] * strides[node, axis]
                    columns[at] = column
                at += 1
                if children[node] < children[node + 1]:
                    depth += 2
                    tried[depth - 1], nodes[depth], tried[depth] = j, node, j
                    break
        if not len(columns):
            pointers[i + 1] = at
