"""Transcripts, loops and word networks, compiled to the one Graph type."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
