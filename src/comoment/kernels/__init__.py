"""Compiled loops: numba compiles each once per machine, and later processes load it without numba.
May import runtime and archive. Only `compiler` and the modules that it loads import numba.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    # A kernel names `kernels.intrinsics.x`, which is looked up only once `compiler` has loaded it.
    from comoment.kernels import intrinsics as intrinsics
    from comoment.kernels import registers as registers
    from comoment.kernels import sparse_intrinsics as sparse_intrinsics
