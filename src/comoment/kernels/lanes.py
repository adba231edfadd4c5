"""The width of this processor's vector registers, and memory that lines up with them."""

import math

import numpy as np

from comoment.kernels.machine_code import processor
from comoment.shapes import Matrix

LANES = 8 if "+avx512f" in processor()[1] else 4


def aligned_zeros(*shape: int) -> Matrix:
    spare = np.zeros(math.prod(shape) + LANES)
    skip = -(spare.ctypes.data // 8) % LANES
    return spare[skip : skip - LANES].reshape(shape)
