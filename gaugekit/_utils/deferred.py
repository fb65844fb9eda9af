"""Slow or optional modules for annotations. They are imported only if those are evaluated."""

from importlib import import_module
from typing import TYPE_CHECKING, ForwardRef

__all__ = ["later", "pd"]


class _Module:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> object:
        if attribute.startswith("_"):  # as when a tool looks over every global
            raise AttributeError(attribute)
        return getattr(import_module(self._name), attribute)


if TYPE_CHECKING:
    import pandas as pd
else:
    pd, nx = _Module("pandas"), _Module("networkx")
    sparse, sparse_linalg = _Module("scipy.sparse"), _Module("scipy.sparse.linalg")


def later(name: str) -> ForwardRef:
    """Return a class of one of these modules, in a form that `typing.get_type_hints` resolves."""
    return ForwardRef(name, module=__name__)
