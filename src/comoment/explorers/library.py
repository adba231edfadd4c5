"""The estimators take a second to import, so only the pages that need them wait for that."""

import threading
from functools import cache

import comoment

_loading = threading.Lock()


def load_estimators() -> None:
    """Call it before using one, or SciPy: two threads that import them can find them half made."""
    with _loading:
        _import_estimators()


@cache
def _import_estimators() -> None:
    for name in ("PCA", "KernelPCA", "AutoEncoder", "LinearRegression"):
        getattr(comoment, name)
