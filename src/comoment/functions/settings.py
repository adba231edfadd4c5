"""Check the arguments that every regression shares."""

from typing import Any

import numpy as np

from comoment.errors import InputError
from comoment.shapes import Vector
from comoment.solvers.lasso.path import Stopping
from comoment.solvers.problem import Settings
from comoment.sources import arguments
from comoment.sources.arrays import as_non_negative
from comoment.sources.inputs import AnyRows
from comoment.summary.comoments import Summary

_FLAGS = (True, False)


def read_settings(
    source: AnyRows | Summary,
    fit_intercept: Any,
    standardize: Any,
    penalty_factor: Any,
    positive: Any,
) -> Settings:
    flags = {"fit_intercept": fit_intercept, "standardize": standardize, "positive": positive}
    for name, flag in flags.items():
        arguments.choice(name, flag, _FLAGS)
    if hasattr(penalty_factor, "keys") and any(
        isinstance(key, str) for key in dict(penalty_factor)
    ):
        named, names = dict(penalty_factor), source.names or ()
        if unknown := [key for key in named if key not in names]:
            raise InputError(f"penalty_factor names {unknown[0]!r}, which is not a column of X.")
        penalty_factor = [named.get(name, 1.0) for name in names]
    if penalty_factor is not None:
        penalty_factor = as_non_negative(penalty_factor, source.n_features, "penalty_factor")
    return Settings(bool(fit_intercept), bool(standardize), penalty_factor, bool(positive))


def read_stopping(tol: Any, max_iter: Any) -> Stopping:
    most = None if max_iter is None else arguments.count("max_iter", max_iter)
    return Stopping(arguments.number("tol", tol), most)


def read_alphas(alphas: Any) -> Vector:
    """Penalties, largest first."""
    return np.sort(as_non_negative(alphas, None, "alphas"))[::-1]


def read_grid(alphas: Any) -> Vector | int:
    """Penalties, or how many of them to choose."""
    if isinstance(alphas, int | np.integer):
        return arguments.count("alphas", alphas)
    return read_alphas(alphas)
