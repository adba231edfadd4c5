"""What the cross-validated models share: turning `cv` into folds, and routing its metadata."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from comoment.errors import InputError
from comoment.estimators.linear import LinearModel
from comoment.runtime.device_array import DeviceArray
from comoment.runtime.devices import fetch, on_device
from comoment.selection.folds import Fold, consecutive_folds, split_folds, summary_folds
from comoment.solvers.problem import Problem
from comoment.sources import arguments
from comoment.sources.inputs import AnyRows
from comoment.sources.rows import ArrayRows
from comoment.summary.comoments import Summary


class ValidatedModel(LinearModel):
    """`fit` takes rows, with `groups=` for a splitter that wants them, or a Summary per fold."""

    cv: Any

    def get_metadata_routing(self) -> Any:
        router = MetadataRouter(owner=self).add_self_request(self)
        if not hasattr(self.cv, "split"):
            return router
        mapping = MethodMapping().add(caller="fit", callee="split")
        return router.add(splitter=self.cv, method_mapping=mapping)

    def _folds(
        self,
        X: Any,
        y: Any,
        weights: Any,
        params: dict[str, Any],
        cv: Any,
        rows: AnyRows | None = None,
    ) -> tuple[Problem, list[Fold]]:
        """The problem on all rows, and its folds. `rows` is X, if it has been read."""
        if is_summaries(X):
            if y is not None or weights is not None or len(X) < 2:
                raise InputError("pass two or more summaries alone: each is one fold.")
            return summary_folds(X, self._settings(X[0]))
        rows = self._rows(X, y, weights) if rows is None else rows
        settings, for_splitter = self._settings(rows), self._routed(weights, params)
        if cv is None or isinstance(cv, int | Integral):
            return consecutive_folds(
                rows, settings, arguments.count("cv", 5 if cv is None else cv, 2)
            )
        if isinstance(cv, str) or not (hasattr(cv, "split") or hasattr(cv, "__iter__")):
            raise InputError(f"cv must be a count, a splitter or a list of splits, not {cv!r}.")
        if not isinstance(rows, ArrayRows) or isinstance(rows.X, DeviceArray):
            X, y = np.empty((len(rows), 0)), None  # A splitter would copy them here.
            for_splitter = {name: fetch(on_device(one)) for name, one in for_splitter.items()}
        splits = cv.split(X, y, **for_splitter) if hasattr(cv, "split") else cv
        return split_folds(rows, settings, splits)

    def _rows(self, X: Any, y: Any, weights: Any) -> AnyRows:
        rows = self._read(X, y, weights)
        if isinstance(rows, Summary):
            raise InputError("one Summary cannot be split into folds: pass a list, one per fold.")
        return rows

    def _routed(self, weights: Any, params: dict[str, Any]) -> dict[str, Any]:
        """The arguments of the splitter's `split`."""
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", sample_weight=weights, **params)
            return routed["splitter"]["split"] if "splitter" in routed else {}
        if unknown := params.keys() - {"groups"}:
            raise TypeError(f"fit got an unexpected keyword argument {min(unknown)!r}")
        if params.get("groups") is not None and not hasattr(self.cv, "split"):
            raise InputError("groups needs a splitter that uses them, such as cv=GroupKFold().")
        return params


def is_summaries(X: Any) -> bool:
    return isinstance(X, list | tuple) and bool(X) and all(isinstance(one, Summary) for one in X)
