"""The parts of a model file, each checked as it is read. A ValueError is reported as damage."""

from typing import Any

import numpy as np

from comoment.archive import Archive
from comoment.plan import Diagnostics
from comoment.shapes import Matrix, Vector


def stored_array(archive: Archive, name: str, *shape: int | None) -> Matrix:
    """A finite float64 array of this shape, where None is any length. Anything else is damage."""
    array = archive.arrays[name]
    fits = all(size in (None, found) for size, found in zip(shape, array.shape, strict=True))
    if not (fits and array.dtype == np.float64 and np.isfinite(array).all()):
        raise ValueError(f"{name} has the wrong shape or values")
    return array


def stored_texts(stored: Any) -> list[str]:
    texts = isinstance(stored, list) and all(isinstance(text, str) for text in stored)
    if not texts or len(set(stored)) < len(stored):
        raise ValueError("a list of names is not one")
    return stored


def stored_rows(archive: Archive) -> int:
    if (n_rows := int(archive.metadata["rows"])) < 2:
        raise ValueError("it was fitted to no rows")
    return n_rows


def stored_scale(archive: Archive, n_columns: int) -> Vector:
    if (scale := stored_array(archive, "scale", n_columns)).min() <= 0:
        raise ValueError("a column's scale is not positive")
    return scale


def stored_spectrum(archive: Archive) -> Vector:
    if (spectrum := stored_array(archive, "spectrum", None)).min() < 0:
        raise ValueError("a variance is negative")
    return spectrum


def stored_diagnostics(archive: Archive) -> Diagnostics:
    return Diagnostics(**archive.metadata["diagnostics"] | {"redundant": ()})
