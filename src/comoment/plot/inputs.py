"""What the plotting functions are handed: estimators, rows, labels and colours."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comoment.errors import InputError
from comoment.present.views.shown import Shown, brief
from comoment.shapes import Indices
from comoment.sources.tables.names import NameIndex


def learned(model: Any, attribute: str, wanted: str) -> Any:
    """An attribute of a fitted estimator. `wanted` says which estimators have it."""
    if not getattr(model, "__sklearn_is_fitted__", lambda: True)():
        raise InputError(f"this {type(model).__name__} is not fitted yet: call fit first.")
    if not hasattr(model, attribute):
        raise InputError(f"this chart needs {wanted}, not {type(model).__name__}.")
    return getattr(model, attribute)


def require_rows(model: Any, **given: Any) -> None:
    if any(value is None for value in given.values()):
        raise InputError(f"{type(model).__name__} keeps no rows: pass {' and '.join(given)} too.")


def feature_names(model: Any) -> list[str]:
    names = getattr(model, "feature_names_in_", None)
    return [f"x{at}" for at in range(model.n_features_in_)] if names is None else list(names)


def shown_rows(X: Any, rows: Indices, count: int, labels: Any = None) -> Shown:
    """Rows are named by `labels`, or else by a frame's index, or else by their positions."""
    if labels is None and not callable(index := getattr(X, "index", None)):
        labels = index
    names = rows if labels is None else _per_row(labels, count, "labels")[rows]
    numbered = names.dtype.kind in "iu"
    return Shown(brief([f"row {name}" if numbered else str(name) for name in names]), count)


def colored(
    shown: Shown, color: Any, rows: Indices, count: int, X: Any = None
) -> tuple[Shown, str | None]:
    """The rows with a column to colour by, and its name. `color` is a name or a value per row."""
    if color is None:
        return shown, None
    if isinstance(color, str):
        columns = shown.columns or {str(name): name for name in getattr(X, "columns", ())}
        if not columns:
            raise InputError("color: X has no column names. Pass one value for each row instead.")
        name = list(columns)[NameIndex(list(columns)).find(color, "color")]
        if shown.columns:
            return shown, name
        color = X[columns[name]]
    name = str(getattr(color, "name", None) or "")
    values = _per_row(color, count, "color")
    if values.dtype.kind in "iu" and len(np.unique(values)) <= 10:
        values = values.astype(str)  # A few whole numbers are classes, not amounts.
    return replace(shown, columns={name: values[rows]}), name


def _per_row(values: Any, count: int, name: str) -> NDArray[Any]:
    array = np.asarray(values)
    if array.shape != (count,):
        raise InputError(
            f"{name} has shape {array.shape}, and needs one value for each of {count:,} rows."
        )
    return array
