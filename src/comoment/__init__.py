"""Standardisation, covariance, PCA and linear models, from one pass over a table.

Names load on first use, so the command line never pays for scikit-learn. `__init__.pyi` lists them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
