"""Summaries, standardised columns, covariance and correlation."""

import warnings
from typing import Any

import numpy as np

from comoment.errors import InputError, Notice
from comoment.shapes import Matrix, Sparse
from comoment.sources import arguments
from comoment.sources.arrays import as_matrix, as_rows, float_type
from comoment.sources.inputs import read_rows
from comoment.summary.comoments import Summary
from comoment.summary.moments import column_moments
from comoment.summary.rescaling import rescale_rows
from comoment.summary.scan import scan


def summarize(X: Any, y: Any = None, sample_weight: Any = None) -> Summary:
    """One pass over the rows. Summaries add, and an estimator's `fit` takes one in place of X."""
    return scan(read_rows(X, y, sample_weight))


def standardize(X: Any, *, ddof: int = 1, sample_weight: Any = None) -> Matrix:
    """(X − mean) / standard deviation. A constant column becomes zeros, and a NaN stays a NaN."""
    rows = as_rows(X, None, sample_weight)
    if rows.sparse:
        raise InputError("centring would fill a sparse X. Use StandardScaler(with_mean=False).")
    moments = column_moments(rows, allow_nan=True)
    return rescale_rows(rows.X, moments.mean, moments.scale(arguments.count("ddof", ddof, 0)))


def covariance(X: Any, *, ddof: int = 1, sample_weight: Any = None) -> Matrix:
    """The covariance matrix of the columns of X, or of a Summary's features and targets."""
    return _summary(X, sample_weight).covariance(arguments.count("ddof", ddof, 0))


def correlation(X: Any, *, sample_weight: Any = None) -> Matrix:
    """Pearson's correlation of the columns. It is NaN for a constant column, with a Notice."""
    summary = _summary(X, sample_weight)
    if summary.constant.any():
        columns = np.flatnonzero(summary.constant).tolist()
        names = dict(enumerate(summary.names or ()))
        listed = ", ".join(repr(names.get(column, column)) for column in columns[:10])
        message = f"correlation is undefined for {len(columns)} constant column(s): {listed}."
        warnings.warn(message, Notice, stacklevel=2)
    return summary.correlation()


def design_matrix(X: Any) -> Matrix | Sparse:
    """X with a column of ones in front, whose coefficient is the intercept."""
    matrix = as_matrix(X)[0]
    n_rows, d = matrix.shape
    if not isinstance(matrix, np.ndarray):
        from scipy import sparse

        ones = sparse.csr_array(np.ones((n_rows, 1), dtype=float_type(matrix)))
        return sparse.hstack([ones, matrix], format="csr")
    design = np.empty_like(matrix, float_type(matrix), shape=(n_rows, d + 1))
    design[:, 0], design[:, 1:] = 1.0, matrix
    return design


def _summary(X: Any, sample_weight: Any) -> Summary:
    if not isinstance(X, Summary):
        return summarize(X, None, sample_weight)
    if sample_weight is not None:
        raise InputError("a Summary already holds its sample_weight: pass it alone.")
    return X
