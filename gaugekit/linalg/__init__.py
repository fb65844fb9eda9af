"""Sparse null spaces. Nothing here knows about sequences."""

from gaugekit.linalg.nullspace import null_space
from gaugekit.linalg.result import NullSpace

__all__ = ["NullSpace", "null_space"]
