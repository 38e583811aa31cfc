"""Hyperparameter optimization on asynchronous evolutionary islands."""

import lazy_loader

# The names in __init__.pyi load on first use: scikit-learn takes over a second, which workers and the CLI must avoid.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
