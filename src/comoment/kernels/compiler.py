"""Compile a kernel to machine code that needs nothing of numba's or Python's when it runs."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import binding

from comoment.kernels import intrinsics, registers, sparse_intrinsics  # noqa: F401
from comoment.kernels.machine_code import ENTRY, target_machine

_SELF_CONTAINED = {
    "_nrt": False,
    "boundscheck": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": True,
}


def dispatcher(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    return numba.njit(**_SELF_CONTAINED, **options)(function)


def object_code(kernel: Any, kinds: Any) -> bytes:
    """An object file that holds the kernel, for arguments of these kinds, under `ENTRY`."""
    signature = tuple(map(_numba_type, kinds))
    # NUMBA_DISABLE_JIT is for debugging other code: a kernel's intrinsics do not run in Python.
    disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, False
    try:
        function = kernel.dispatcher
        function.compile(signature)
    finally:
        numba.config.DISABLE_JIT = disabled
    module = binding.parse_assembly(function.inspect_llvm(signature))
    module.get_function(function.overloads[signature].fndesc.mangled_name).name = ENTRY
    needed = [one.name for one in module.functions if one.is_declaration]
    if foreign := [name for name in needed if name.startswith(("numba", "NRT", "Py", "_Py"))]:
        raise TypeError(
            f"the kernel {function.__name__} calls {foreign[0]}, which it will not find"
        )
    return target_machine().emit_object(module)


def _numba_type(kind: Any) -> Any:
    if kind in ("float", "int"):
        return numba.float64 if kind == "float" else numba.int64
    if kind[0] == "tuple":
        return numba.types.Tuple(list(map(_numba_type, kind[1:])))
    dtype, n_axes, layout, aligned = kind
    return numba.types.Array(numba.from_dtype(np.dtype(dtype)), n_axes, layout, aligned=aligned)
