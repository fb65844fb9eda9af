"""The embedding behind every all-order and hierarchical model."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._utils.checks import checked_values, count, parameters, read_only, require_memory
from gaugekit._utils.threads import run_split
from gaugekit._utils.types import Columns, FloatArray, IntArray, Operator, Position, Rows, Sequences
from gaugekit.core import averages
from gaugekit.core.layout import Layout, Level
from gaugekit.embeddings.patterns.axes import axis_vectors
from gaugekit.embeddings.patterns.mutations import MutationDesign
from gaugekit.errors import TooLargeError
from gaugekit.sequences.hierarchy import Hierarchy
from gaugekit.sequences.scans import site_frequencies
from gaugekit.sequences.space import SequenceSpace

_BLOCK = 512  # sequences looked up together


class OneHotEmbedding:
    """One feature per pattern of a layout, which is 1 for the sequences that match the pattern.

    Parameters
    ----------
    layout
        The patterns, and their order.
    name
        Only shown in messages.
    """

    layout: Layout
    name: str

    def __init__(self, layout: Layout, name: str = "one-hot") -> None:
        self.layout, self.name = layout, name

    @property
    def space(self) -> SequenceSpace:
        """The sequences that it embeds."""
        return self.layout.space

    @property
    def n_features(self) -> int:
        """M, the number of patterns."""
        return self.layout.size

    @property
    def n_freedoms(self) -> int:
        """γ, the dimension of the freedom space."""
        return self.layout.size - self.layout.rank

    @property
    def hierarchy(self) -> Hierarchy:
        """The orbits that have parameters."""
        return self.layout.hierarchy

    @property
    def depends_on(self) -> Hierarchy:
        """The sets of positions that its features see."""
        return self.layout.hierarchy

    def design(self, sequences: Sequences) -> Rows:
        """Return the sparse design matrix, with a row per sequence."""
        return self.matches(self.space.encode(sequences), self.layout.levels)

    def matches(self, codes: IntArray, tables: list[Level]) -> Rows:
        """Return the design matrix of encoded sequences, with entries in some tables only."""
        from scipy.sparse import csr_array

        from gaugekit.embeddings.patterns._lookup import write_columns

        width = sum(len(level.offsets) for level in tables)
        nnz = len(codes) * width
        require_memory(
            12 * nnz,
            f"A design matrix with {count(nnz)} entries",
            "pass fewer sequences at a time, or use Model.predict, which needs none",
        )
        dtype = np.int32 if max(nnz, self.n_features) < 2**31 else np.int64
        columns, slots = np.empty((len(codes), width), dtype), _slots(tables)

        def write(block: IntArray, index: IntArray, rows: slice) -> None:
            for level, slot in zip(tables, slots, strict=True):
                write_columns(block, level, index, slot, columns[rows])

        self._by_block(codes, write)
        pointers = np.arange(len(codes) + 1, dtype=dtype) * width
        parts = (np.ones(nnz), columns.ravel(), pointers)
        return csr_array(parts, (len(codes), self.n_features))  # type: ignore[arg-type]

    def _by_block(self, codes: IntArray, work: Callable[[IntArray, IntArray, slice], None]) -> None:
        def run(first: int, last: int) -> None:
            for start in range(first, last, _BLOCK):
                rows = slice(start, min(start + _BLOCK, last))
                block = codes[rows].T.copy()
                work(block, np.empty(block.shape[1], np.int64), rows)

        run_split(run, len(codes), len(codes) * len(self.hierarchy))

    def predict(self, theta: ArrayLike, sequences: Sequences) -> FloatArray:
        """Return Xθ without building X."""
        from gaugekit.embeddings.patterns._lookup import add_matches

        theta, codes = parameters(theta, self.n_features), self.space.encode(sequences)
        layout = self.layout
        if layout.complete and len(codes) << self.space.length > layout.size:
            # The trivial gauge holds every prediction, and one sweep is cheaper than the lookups.
            trivial = np.zeros((self.space.length, self.space.sizes.max() + 1))
            trivial[:, 0] = -1
            offset, strides = layout.locate(range(self.space.length)) or (0, [])
            index: IntArray = offset + np.einsum("ij,j->i", codes, strides)
            return layout.swept(theta, trivial)[index]
        columns = read_only(np.ascontiguousarray(theta).reshape(self.n_features, -1))
        sums = np.zeros((len(codes), columns.shape[1]))

        def add(block: IntArray, index: IntArray, rows: slice) -> None:
            for level in layout.levels:
                add_matches(block, level, index, columns, sums[rows])

        self._by_block(codes, add)
        return sums.astype(theta.dtype, copy=False).reshape(len(codes), *theta.shape[1:])

    def design_operator(self, sequences: Sequences) -> Operator:
        """Return X as an operator, which holds only each sequence's patterns of mutations."""
        from gaugekit._utils.operators import RealOperator

        codes = self.space.encode(sequences)
        X = MutationDesign(self.layout, codes, site_frequencies(self.space, codes).argmax(axis=1))
        return RealOperator((len(codes), self.n_features), X.times, X.transposed_times)

    def row_entries(self) -> int:
        """Return the number of entries in each row."""
        return len(self.hierarchy)

    def counts(self, sequences: Sequences, weights: ArrayLike) -> FloatArray:
        """Return Xᵀw, the total weight of the sequences that match each pattern."""
        from gaugekit.embeddings.patterns._lookup import add_to_matches

        codes, sums = self.space.encode(sequences), np.zeros(self.n_features)
        w = checked_values(weights, len(codes), "weights").astype(np.float64).reshape(len(codes))

        def add(block: IntArray, level: Level, own: FloatArray, first: int, last: int) -> None:
            add_to_matches(block, level, np.empty(len(own), np.int64), own, sums, first, last)

        for start in range(0, len(codes), 8 * _BLOCK):
            rows = slice(start, start + 8 * _BLOCK)
            block = codes[rows].T.copy()
            for level in self.layout.levels:
                n = len(level.offsets)
                run_split(partial(add, block, level, w[rows]), n, n * block.shape[1])
        return sums

    def gram(self, theta: FloatArray) -> FloatArray:
        """Return XᵀXθ over all sequences, without enumerating them."""
        if self.space.n_sequences > 10**280:
            raise TooLargeError(
                f"A sum over {count(self.space.n_sequences)} sequences overflows; leave delta out."
            )
        return averages.moments(self.space.distribution(), self.layout, theta) * float(
            self.space.n_sequences
        )

    def freedom_basis(self) -> Columns:
        """Return a sparse basis of the freedom space, M × γ, with entries ±1.

        There is one column for each pattern that has some site's first character. At the first
        such site, it is the sum over that site's characters, less the wildcard.
        """
        g = np.ones((self.space.length, self.space.sizes.max() + 1))
        g[:, 0] = -1
        return axis_vectors(self.layout, g, independent=True)

    def spanning_set(self) -> IntArray:
        """Return as few encoded sequences as span the rows of the whole design matrix."""
        n, length = self.layout.rank, self.space.length
        require_memory(8 * n * length, f"A list of {count(n)} sequences", "use a smaller model")
        sequences, start = np.zeros((n, length), np.int64), 0
        for k, orbits in enumerate(self.hierarchy.levels):
            rows, codes = self.layout.patterns(k, first=1)
            np.put_along_axis(sequences[start : start + len(rows)], orbits[rows], codes, axis=1)
            start += len(rows)
        return sequences

    def feature_orders(self) -> IntArray:
        """Return the number of characters in each feature's pattern."""
        twos = np.full((self.space.length, self.space.sizes.max()), 2.0)
        return np.rint(np.log2(self.layout.product(twos))).astype(np.int64)

    def pattern(self, index: int) -> dict[Position, str]:
        """Return the pattern of one feature, as ``{position: character}``."""
        space, codes = self.space, self.layout.pattern_at(range(self.n_features)[index])
        return {space.positions[site]: space.alphabets[site][c] for site, c in codes.items()}

    def feature_name(self, index: int) -> str:
        """Return a name for one feature, such as ``39V:40D``."""
        return pattern_name(self.space, self.layout.pattern_at(range(self.n_features)[index]))

    def recipe(self) -> tuple[str, dict[str, object]]:
        """Return what `save` stores."""
        kind, arguments = self.layout.recipe()
        return kind, {**arguments, "name": self.name}

    def __repr__(self) -> str:
        return f"<{self.name} embedding of {self.space}, {self.n_features:,} features>"


def pattern_name(space: SequenceSpace, codes: dict[int, int]) -> str:
    """Return the name of ``{site: character index}``."""
    letters = (f"{space.positions[site]}{space.alphabets[site][c]}" for site, c in codes.items())
    return ":".join(letters) or "constant"


def _slots(tables: list[Level]) -> list[IntArray]:
    """Return each table's place in a row of the design matrix, such that the columns ascend."""
    offsets = [level.offsets for level in tables]
    places = np.concatenate(offsets).argsort(kind="stable").argsort(kind="stable")
    return np.split(places, np.cumsum([len(level) for level in offsets[:-1]], dtype=int))
