"""A summary as a file, so that it can be pooled with others elsewhere or later."""

from typing import Any

import numpy as np

from comoment.archive import Archive

KIND = "summary"
_NUMBERS = ("count", "weight", "n_targets")
_VECTORS = ("origin", "offset", "minimum", "maximum")


def as_archive(summary: Any) -> Archive:
    metadata = {name: np.asarray(getattr(summary, name)).item() for name in _NUMBERS}
    arrays = {name: getattr(summary, name) for name in (*_VECTORS, "comoments")}
    arrays["resolution"] = np.broadcast_to(summary.resolution, summary.n_features)
    return Archive(KIND, metadata | {"names": summary.names}, arrays)


def stored_fields(archive: Archive) -> dict[str, Any]:
    """The fields of a `Summary`. A ValueError or a missing key is reported as damage."""
    count, weight, n_targets = numbers = [archive.metadata[name] for name in _NUMBERS]
    arrays = {name: archive.arrays[name] for name in (*_VECTORS, "comoments")}
    names, comoments, size = archive.metadata["names"], arrays["comoments"], len(arrays["origin"])
    resolution = archive.arrays["resolution"]
    if not (
        type(count) is type(n_targets) is int
        and 0 <= n_targets <= size
        and (0 < weight < np.inf if count > 0 else count == weight == 0)
        and resolution.shape == (size - n_targets,)
        and ((resolution > 0) & (resolution < 1)).all()
        and all(array.dtype == np.float64 for array in arrays.values())
        and all(arrays[name].shape == (size,) for name in _VECTORS)
        and comoments.shape == (size, size)
        and all(np.isfinite(array).all() for array in arrays.values() if count)
        and (comoments.diagonal() >= 0).all()
        and (names is None or len({*filter(_is_text, names)}) == len(names) == size - n_targets)
    ):
        raise ValueError("its counts and arrays do not agree")
    named = {"names": None if names is None else tuple(names)}
    return dict(zip(_NUMBERS, numbers, strict=True)) | arrays | named | {"resolution": resolution}


def _is_text(name: Any) -> bool:
    return isinstance(name, str)
