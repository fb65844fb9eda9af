"""Telling a scan, whose sequences are mutants of one wild type, from other libraries."""

from __future__ import annotations

import numpy as np

from gaugekit._utils.types import BoolArray, FloatArray, Indices
from gaugekit.sequences.space import SequenceSpace


def site_frequencies(space: SequenceSpace, codes: Indices) -> FloatArray:
    """Return each site's frequencies, in enough of the sequences to tell the commonest."""
    return space.frequencies(codes[:: 1 + len(codes) // 2000]).table


def is_scan(frequencies: FloatArray, wild_type: Indices) -> bool:
    """Return whether the wild type's characters are over twice as common as their next rivals.

    `frequencies` has a row per site. Sites that never vary do not count.
    """
    others = frequencies.copy()
    others[np.arange(len(others)), wild_type] = 0
    varied = others.any(axis=1)
    return bool((1 - others[varied].sum(axis=1)).sum() > 2.001 * others.max(axis=1).sum())


def mutated_together(codes: Indices, wild_type: Indices) -> BoolArray:
    """Return for each two sites whether some sequence differs from the wild type at both."""
    counts = np.zeros((len(wild_type), len(wild_type)), np.float32)
    for start in range(0, len(codes), 2**14):
        mutated = (codes[start : start + 2**14] != wild_type).astype(np.float32)
        counts += mutated.T @ mutated
    return counts > 0
