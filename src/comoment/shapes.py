"""Names for the arrays that signatures mention."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[np.floating[Any]]
Matrix: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
# A SciPy CSR or CSC array. SciPy ships no types, and is imported only when one turns up.
Sparse: TypeAlias = Any
DenseOrSparse: TypeAlias = Any

EPSILON = float(np.finfo(np.float64).eps)
# Rounding counts as at most this share of a spread, or coarse float32 timestamps would vanish.
COARSEST = 1e-4
