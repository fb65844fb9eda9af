"""Gauge fixing for linear models of sequence-function relationships."""

import lazy_loader as _lazy_loader

# The public names are listed in __init__.pyi, and each is imported on first use.
__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
__all__ = sorted({*__all__} - {"io", "plot"})  # `import *` must not need an extra
