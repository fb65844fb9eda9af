import numpy as np
from scipy.sparse import coo_array, csr_array

import gaugekit as gk


class KmerCounts:
    """A constant, and how often each word of k letters occurs anywhere in the sequence."""

    def __init__(self, space: gk.SequenceSpace, k: int = 2) -> None:
        if len(set(space.alphabets)) > 1 or not 1 <= k <= space.length:
            raise gk.InvalidInputError(
                f"k is {k} and space is {space}; give one alphabet, and k from 1 to its length."
            )
        self.space, self.k = space, k
        self.shape = (len(space.alphabets[0]),) * k
        self.n_features: int = 1 + self.shape[0] ** k
        self.depends_on = [space.positions[i : i + k] for i in range(space.length - k + 1)]

    def design(self, sequences: gk.Sequences) -> "csr_array[np.float64]":
        windows = np.lib.stride_tricks.sliding_window_view(self.space.encode(sequences), self.k, 1)
        words = windows @ self.shape[0] ** np.arange(self.k)[::-1]
        columns = np.pad(words + 1, [(0, 0), (1, 0)])  # column 0 is the constant
        rows = np.repeat(np.arange(len(columns)), columns.shape[1])
        entries = (np.ones(len(rows)), (rows, columns.ravel()))
        return coo_array(entries, shape=(len(columns), self.n_features)).tocsr()

    def feature_name(self, index: int) -> str:
        if index == 0:
            return "constant"
        return "".join(self.space.alphabets[0][c] for c in np.unravel_index(index - 1, self.shape))

    def feature_orders(self) -> gk.IntArray:
        return np.where(np.arange(self.n_features) == 0, 0, self.k)

    def recipe(self) -> tuple[str, dict[str, object]]:
        return "kmer-counts", {"k": self.k}

    def __repr__(self) -> str:
        return f"KmerCounts({self.space}, k={self.k})"
