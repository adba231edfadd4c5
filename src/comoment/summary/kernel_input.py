"""Which arrays get a compiled pass, and getting them ready for it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from comoment.kernels.worth import worth_compiling
from comoment.shapes import DenseOrSparse, Matrix, Vector
from comoment.sources.rows import ArrayRows

if TYPE_CHECKING:
    from comoment.summary.comoments import Summary
    from comoment.summary.moments import Moments

_ORIGIN_SAMPLE = 16
# In a table no longer than this, no one value of the sample can put its mean far off.
_LONG = 2 * _ORIGIN_SAMPLE**2
# Each pass brings a far origin about fifteen digits nearer, and a column spans at most 280.
_MOST_CENTRINGS = 20

Totals = TypeVar("Totals", "Moments", "Summary")


def kernel_reads(X: Matrix) -> bool:
    return isinstance(X, np.ndarray) and X.dtype in (np.float32, np.float64) and X.flags.aligned


def widened(X: DenseOrSparse) -> Matrix:
    """X itself if a kernel reads it, and otherwise a dense float64 copy."""
    if kernel_reads(X):
        return X
    return (X if isinstance(X, np.ndarray) else X.toarray()).astype(np.float64)


def kernel_table(piece: ArrayRows, *, any_type: bool = False) -> tuple[Matrix, Matrix, Vector]:
    """A gathered piece's X, y and roots of the weights, as the products' kernels take them."""
    root_weights = np.empty(0) if piece.weights is None else np.sqrt(piece.weights)
    return piece.X if any_type else widened(piece.X), np.ascontiguousarray(piece.y), root_weights


def kernel_streams(X: Matrix) -> bool:
    """Whether X is worth a kernel that needs contiguous rows or contiguous columns."""
    return (
        worth_compiling(X.size)
        and kernel_reads(X)
        and (X.flags.c_contiguous or X.strides[0] == X.itemsize)
    )


@np.errstate(all="ignore")
def sampled_origin(X: Matrix) -> Vector:
    """Near the mean, and exactly the value of a constant column."""
    sample = X[:: max(1 + len(X) // _ORIGIN_SAMPLE, 4)].astype(np.float64, order="C")
    if len(X) <= _LONG:
        sample[1:] -= sample[0]
        return sample[0] + np.add.reduce(sample[1:]) / len(sample)
    # One member of a rare category would put the origin so far off as to need a second pass.
    least, greatest = sample.min(axis=0), sample.max(axis=0)
    sample -= least
    return least + (np.add.reduce(sample) - (greatest - least)) / (len(sample) - 2)


def recentred(
    found: Totals, about: Callable[[Vector], Totals], squares: Callable[[Totals], Vector]
) -> Totals:
    """Sum `about` the mean again while the origin, as a sampled outlier makes it, costs digits."""
    for _ in range(_MOST_CENTRINGS):
        if not (far := found.weight * found.offset**2 > 4 * squares(found)).any():
            break
        found = about(np.where(far, found.mean.clip(found.minimum, found.maximum), found.origin))
    return found
