"""Telling a scan, whose sequences are mutants of one wild type, from other libraries."""

from __future__ import annotations

import numpy as np

from gaugekit._types import FloatArray, Indices


def is_scan(frequencies: FloatArray, wild_type: Indices) -> bool:
    """Return whether the wild type's characters are over twice as common as their next rivals.

    `frequencies` has a row per site. Sites that never vary do not count.
    """
    others = frequencies.copy()
    others[np.arange(len(others)), wild_type] = 0
    varied = others.any(axis=1)
    return bool((1 - others[varied].sum(axis=1)).sum() > 2 * others.max(axis=1).sum())
