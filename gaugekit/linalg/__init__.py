"""Sparse null spaces. Nothing here knows about sequences."""

import lazy_loader as _lazy_loader

# Most of this folder needs scipy, and a sweep that uses the rest should not wait for that.
__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
