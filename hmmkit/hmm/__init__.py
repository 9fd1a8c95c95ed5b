"""Estimators with hmmlearn's interface, and plain functions on a matrix of log-likelihoods."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
