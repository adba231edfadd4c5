"""`@kernel`: a function that runs as machine code, without the GIL.

A kernel takes arrays, floats, integers and tuples of them, and returns a float or nothing. It
cannot allocate, so its caller passes the outputs. It may call other kernels.
"""

import ctypes
import functools
import threading
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_SUCCESS = (0, -2)  # numba's codes for a value and for None.
_loading = threading.Lock()


class Kernel(Generic[Arguments, Result]):
    def __init__(self, function: Callable[Arguments, Result], options: dict[str, Any]) -> None:
        self.function, self.options = function, options
        self._loaded: dict[Hashable, Callable[..., int]] = {}

    def __call__(self, *arguments: Arguments.args, **_: Arguments.kwargs) -> Result:
        words: list[Any] = []
        kinds = _flatten(arguments, words)
        if (entry := self._loaded.get(kinds)) is None:
            entry = self._load(kinds, words)
        result: Any = ctypes.c_double()
        if entry(result, ctypes.c_void_p(), *words) not in _SUCCESS:
            raise RuntimeError(f"the kernel {self.function.__name__} failed")
        return result.value

    def identity(self) -> list[Any]:
        """All that the machine code depends on, beyond this folder's files and the arguments."""
        found = [self.function.__qualname__, Path(self.function.__code__.co_filename).read_bytes()]
        for cell in self.function.__closure__ or ():
            value = cell.cell_contents
            found.append(value.identity() if isinstance(value, Kernel) else value)
        return found

    def _load(self, kinds: Hashable, words: list[Any]) -> Callable[..., int]:
        from comoment.kernels.machine_code import address_of

        def compile_it() -> bytes:
            from comoment.kernels.compiler import object_code

            return object_code(self, kinds)

        with _loading:
            if kinds not in self._loaded:
                # numba's convention: a status, for pointers to the result and to an exception.
                outputs = ctypes.POINTER(ctypes.c_double), ctypes.POINTER(ctypes.c_void_p)
                inputs = [
                    ctypes.c_double if isinstance(w, float) else ctypes.c_int64 for w in words
                ]
                address = address_of(repr([self.identity(), kinds]), compile_it)
                self._loaded[kinds] = ctypes.CFUNCTYPE(ctypes.c_int, *outputs, *inputs)(address)
            return self._loaded[kinds]

    @functools.cached_property
    def dispatcher(self) -> Any:
        from comoment.kernels.compiler import dispatcher

        return dispatcher(self.function, self.options)

    @property
    def _numba_type_(self) -> Any:
        """What numba asks of an object that a function being compiled refers to."""
        return self.dispatcher._numba_type_


def kernel(**options: Any) -> Callable[[Callable[Arguments, Result]], Kernel[Arguments, Result]]:
    """The options are those of `numba.njit`, such as `fastmath`."""
    return lambda function: Kernel(function, options)


def _flatten(values: tuple[Any, ...], words: list[Any]) -> tuple[Any, ...]:
    """Append the machine words that numba passes for the values, and return their kinds."""
    kinds: list[Any] = []
    for value in values:
        if isinstance(value, np.ndarray):
            flags = value.flags
            layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
            kinds.append((value.dtype.str, value.ndim, layout, flags.aligned))
            owner = 0, 0  # Neither numba's memory manager nor a Python object.
            words += *owner, value.size, value.itemsize, value.ctypes.data
            words += value.shape + value.strides
        elif isinstance(value, tuple):
            kinds.append(("tuple", *_flatten(value, words)))
        else:
            real = isinstance(value, float | np.floating)
            kinds.append("float" if real else "int")
            words.append(float(value) if real else int(value))
    return tuple(kinds)
