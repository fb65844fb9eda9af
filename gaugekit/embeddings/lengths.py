"""Features of sequences of several lengths."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from reprlib import repr as brief

import numpy as np

from gaugekit._utils.types import Columns, IntArray, Rows, Sequences
from gaugekit.core import abilities
from gaugekit.core.embedding import Embedding, offers, require_embedding
from gaugekit.core.protocols import HasLift
from gaugekit.embeddings.declarations import declared_hierarchy
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.sequences.hierarchy import Hierarchy
from gaugekit.sequences.lengths import by_length
from gaugekit.sequences.space import SequenceSpace, require_space


def design_by_length(
    space: SequenceSpace, codes: IntArray, design: Callable[[IntArray], Rows]
) -> Rows:
    """Return the rows that `design` gives the sequences of each length, without their padding."""
    from scipy.sparse import vstack

    if not (space.ragged and len(codes)):
        return design(codes)
    rows, each = zip(*by_length(codes, space.sizes), strict=True)
    X: Rows = vstack(list(map(design, each)), format="csr")
    return X[np.concatenate(rows).argsort()]


class ByLength:
    """The same features for each length of a space, from a function that takes one length.

    Parameters
    ----------
    space
        The sequences, of one length or several.
    make
        Maps a space of one length to an embedding, which has the same features for every length.
    """

    space: SequenceSpace
    n_features: int

    def __init__(self, space: SequenceSpace, make: Callable[[SequenceSpace], Embedding]) -> None:
        if not callable(make):
            raise InvalidInputError(Argument("make"), f" is {brief(make)}; give a function.")
        self.space, self._make = require_space(space), make
        self._longest = require_embedding(make(space.at_length(space.length)))
        self.n_features, self._each = self._longest.n_features, {space.length: self._longest}

    def at_length(self, length: int) -> Embedding:
        """Return the embedding of the sequences of one length."""
        if length not in self._each:
            made = require_embedding(self._make(self.space.at_length(length)))
            if made.n_features != self.n_features:
                raise InvalidInputError(
                    f"There are {made.n_features:,} features at length {length}, and "
                    f"{self.n_features:,} at {self.space.length}; use features that do not depend "
                    "on the length, or sequences of one length."
                )
            self._each[length] = made
        return self._each[length]

    def design(self, sequences: Sequences) -> Rows:
        """Return the sparse design matrix, with a row per sequence."""
        return design_by_length(self.space, self.space.encode(sequences), self._design)

    def _design(self, codes: IntArray) -> Rows:
        return abilities.checked_design(self.at_length(codes.shape[1]), codes)

    def lift(self) -> tuple[Embedding, Rows | Columns] | None:
        """Return that of its one length, if it has only one."""
        own = self._longest
        return own.lift() if offers(own, HasLift) and not self.space.ragged else None

    @property
    def depends_on(self) -> Hierarchy | None:
        """The sets of positions that its features see, if it has one length."""
        return None if self.space.ragged else declared_hierarchy(self._longest)

    def row_entries(self) -> int:
        """Return about how many numbers are held for each of the longest sequences."""
        return abilities.row_entries(self._longest)

    def feature_name(self, index: int) -> str:
        """Return the name of one feature."""
        return abilities.feature_name(self._longest, index)

    def feature_orders(self) -> IntArray | None:
        """Return the order of each feature, if they have any."""
        return abilities.feature_orders(self._longest)

    def feature_groups(self) -> Sequence[Hashable] | None:
        """Return the label of each feature's group, if they have any."""
        return abilities.feature_groups(self._longest)

    def freedom_tolerance(self) -> float | None:
        """Return the tolerance of the features, if they have one."""
        return abilities.tolerance(self._longest)

    def __repr__(self) -> str:
        return f"<{self.n_features:,} features of {self.space}>"
