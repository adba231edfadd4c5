"""An array on a device that answers NumPy's calls through the Array API.

The solvers are written once, for NumPy. Handed one of these they run on its device: a NumPy
operand is sent there, and nothing comes back unless `fetch` or an `out=` on the host asks for it.
"""

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from comoment.errors import InputError
from comoment.runtime import long_sums

_TYPES = ("float64", "float32", "int64", "int32", "int16", "int8", "uint8", "bool")
# Python's operators take plain numbers in every library, which saves sending each to the device.
_OPERATORS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "power": operator.pow,
}
# CuPy and PyTorch write these straight into `out`. The standard has no such argument.
_WRITTEN = ("add", "subtract", "multiply", "divide", "square", "exp", "tanh", "maximum")
_RENAMED = {"absolute": "abs", "invert": "bitwise_invert", "concatenate": "concat"}
_REDUCTIONS = {"add": "sum", "minimum": "min", "maximum": "max"}


class DeviceArray(NDArrayOperatorsMixin):
    def __init__(self, native: Any) -> None:
        from array_api_compat import array_namespace, device

        self.native, self.xp, self.device = native, array_namespace(native), device(native)

    def __reduce__(self) -> tuple[Any, ...]:
        return DeviceArray, (self.native,)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.native.shape)

    @property
    def ndim(self) -> int:
        return self.native.ndim

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """A type that only the device has, such as bfloat16, goes by the widest of its kind."""
        return _numpy_type(self.xp, self.native.dtype)

    @property
    def T(self) -> "DeviceArray":
        return self.transpose(*reversed(range(self.ndim)))

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator["DeviceArray"]:
        return (self[row] for row in range(len(self)))

    def __bool__(self) -> bool:
        return bool(self.native)

    def __float__(self) -> float:
        return float(self.native)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        raise InputError(f"this does not run on {self.device}. Copy X to a NumPy array first.")

    def fetch(self) -> Any:
        """A copy in NumPy."""
        # Older CuPy and PyTorch cannot leave a GPU through DLPack, so each uses its own way.
        own_way = getattr(self.native, "get", None) or getattr(self.native, "cpu", None)
        found = own_way() if own_way else self.native
        values = np.from_dlpack(found, device="cpu")
        values = values.copy() if found is self.native else np.require(values, None, ["C", "W"])
        return values if values.ndim else values[()]

    def beside(self, values: Any) -> "DeviceArray":
        """The values on this array's device."""
        own = values.fetch() if getattr(values, "xp", self.xp) is not self.xp else values
        return self._own(self.xp.asarray(self._native(own), device=self.device))

    def __getitem__(self, key: Any) -> "DeviceArray":
        key = key if isinstance(key, tuple) else (key,)
        key = tuple(np.flatnonzero(at) if _is_listed(at, "b") else at for at in key)
        listed = [axis for axis, at in enumerate(key) if _is_listed(at, "iu")]
        plain = tuple(slice(None) if axis in listed else at for axis, at in enumerate(key))
        native = self.native[self._bounded(plain)]
        for axis in listed:
            native = self.xp.take(native, self._native(key[axis]), axis=axis)
        return self._own(native)

    def __setitem__(self, key: Any, values: Any) -> None:
        if not isinstance(values, int | float):
            values = self.xp.astype(self._native(values), self.native.dtype, copy=False)
        if isinstance(key, tuple) and _is_listed(key[0], "iu"):
            # The standard has no scattered writes, so the cells must come in row-major order.
            key, cells = np.zeros(self.shape, dtype=bool), key
            key[cells] = True
        if isinstance(key, DeviceArray | np.ndarray):
            self.native[self._native(key)] = values
        else:
            self.native[self._bounded(key if isinstance(key, tuple) else (key,))] = values

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None, **options: Any
    ) -> Any:
        name, xp = ufunc.__name__, self.xp
        if out and name in _WRITTEN and self._writes(inputs[0], out[0]):
            operands = self._operands(inputs, plain_numbers=name in _OPERATORS)
            getattr(xp, name)(*operands, out=out[0].native)
            return out[0]
        if method == "reduce":
            result = self._reduced(name, options.get("axis", 0))
        elif method == "outer":
            result = ufunc(inputs[0][:, None], inputs[1])
        elif name == "matmul":
            result = self._own(long_sums.product(xp, *self._operands(inputs, plain_numbers=False)))
        elif name in ("fmin", "fmax"):
            a, b = self._operands(inputs, plain_numbers=False)
            result = self._own(xp.where((a < b if name == "fmin" else a > b) | xp.isnan(b), a, b))
        else:
            function = _OPERATORS.get(name) or getattr(xp, _RENAMED.get(name, name))
            result = self._own(function(*self._operands(inputs, plain_numbers=name in _OPERATORS)))
        if out is None:
            return result
        out[0][...] = result if isinstance(out[0], DeviceArray) else result.fetch()
        return out[0]

    def __array_function__(self, function: Any, types: Any, given: Any, options: Any) -> Any:
        name, xp = function.__name__, self.xp
        if name in ("empty", "ones", "zeros"):
            dtype = getattr(xp, np.dtype(options.get("dtype", float)).name)
            return self._own(getattr(xp, name)(given[0], dtype=dtype, device=self.device))
        if name == "concatenate":
            return self._own(xp.concat(self._operands(given[0], plain_numbers=False), **options))
        if name == "where":
            choices = self._operands(given[1:], plain_numbers=False)
            return self._own(xp.where(self._native(given[0]), *choices))
        if name == "einsum":  # Only as a product of like arrays, summed over some axes.
            (axes, _), kept = given[0].split("->")[0].split(","), given[0].split("->")[1]
            return (given[1] * given[2]).sum(tuple(i for i, a in enumerate(axes) if a not in kept))
        if name in _FUNCTIONS:
            return _FUNCTIONS[name](*given, **options)
        return NotImplemented

    def astype(self, dtype: Any, order: str = "K", copy: bool = True) -> "DeviceArray":
        return self._own(
            self.xp.astype(self.native, getattr(self.xp, np.dtype(dtype).name), copy=copy)
        )

    def copy(self) -> "DeviceArray":
        return self._own(self.xp.asarray(self.native, copy=True))

    def reshape(self, *shape: Any) -> "DeviceArray":
        sizes = shape[0] if isinstance(shape[0], tuple) else shape
        return self._own(self.xp.reshape(self.native, sizes))

    def transpose(self, *axes: int) -> "DeviceArray":
        return self._own(self.xp.permute_dims(self.native, axes))

    def dot(self, other: Any, out: Any = None) -> Any:
        return np.matmul(self, other, out=out)

    def sum(self, axis: Any = None) -> "DeviceArray":
        return self._reduced("add", axis)

    def mean(self, axis: int, keepdims: bool = False, dtype: Any = None) -> "DeviceArray":
        values = self.astype(np.float64, copy=False).native
        return self._own(self.xp.mean(values, axis=axis, keepdims=keepdims))

    def min(self, axis: int | None = None) -> "DeviceArray":
        return self._reduced("minimum", axis)

    def max(self, axis: int | None = None) -> "DeviceArray":
        return self._reduced("maximum", axis)

    def any(self) -> bool:
        return bool(self.xp.any(self.native))

    def all(self) -> bool:
        return bool(self.xp.all(self.native))

    def diagonal(self) -> "DeviceArray":
        return self._own(self.xp.linalg.diagonal(self.native))

    def _own(self, native: Any) -> "DeviceArray":
        """Like the constructor, without looking up the library again."""
        array = object.__new__(DeviceArray)
        array.native, array.xp, array.device = native, self.xp, self.device
        return array

    def _native(self, values: Any) -> Any:
        if isinstance(values, DeviceArray):
            return values.native
        if isinstance(values, int | float):  # Unlike a copy, this does not wait for the device.
            dtype = getattr(self.xp, np.result_type(values).name)
            return self.xp.full((), values, dtype=dtype, device=self.device)
        if isinstance(values, np.ndarray) and values.ndim == 2 and np.isfortran(values):
            return self._native(values.T).T
        return self.xp.asarray(np.require(values, None, ["C", "W"]), device=self.device, copy=True)

    def _writes(self, first: Any, out: Any) -> bool:
        """Whether an operation on `first` can put its result straight into `out`."""
        alike = isinstance(first, DeviceArray) and isinstance(out, DeviceArray)
        return alike and first.shape == out.shape and self.xp.__name__ != "array_api_strict"

    def _operands(self, inputs: Sequence[Any], *, plain_numbers: bool) -> list[Any]:
        """In one type, by NumPy's rules: the standard does not mix integers with floats."""
        inputs = [one.item() if isinstance(one, np.generic) else one for one in inputs]
        dtype = np.result_type(*(getattr(one, "dtype", one) for one in inputs))
        common = getattr(self.xp, "float64" if dtype == "g" else dtype.name)
        return [
            one
            if plain_numbers and isinstance(one, int | float)
            else self.xp.astype(self._native(one), common, copy=False)
            for one in inputs
        ]

    def _reduced(self, name: str, axis: Any) -> "DeviceArray":
        if name in ("fmin", "fmax"):
            gaps, bound = np.isnan(self), math.inf if name == "fmin" else -math.inf
            found = np.where(gaps, bound, self)._reduced(name[1:] + "imum", axis)  # type: ignore[attr-defined]
            return np.where(self._own(self.xp.all(gaps.native, axis=axis)), math.nan, found)  # type: ignore[attr-defined, return-value]
        values = self
        if self.dtype == bool:
            values = self.astype(np.float64 if name == "add" else np.uint8)
        reduce = getattr(self.xp, _REDUCTIONS[name])
        return self._own(long_sums.reduced(self.xp, reduce, values.native, axis))

    def _bounded(self, key: tuple[Any, ...]) -> tuple[Any, ...]:
        """The standard wants every axis accounted for, and no slice to reach past its end."""
        if any(at is ... for at in key):
            return key
        sizes = iter(self.shape)
        bounded = [at if at is None else _within(at, next(sizes)) for at in key]
        return (*bounded, ...)


@functools.cache
def _numpy_type(xp: Any, dtype: Any) -> np.dtype[Any]:
    for name in _TYPES:
        if dtype == getattr(xp, name):
            return np.dtype(name)
    return np.dtype(complex if xp.isdtype(dtype, "complex floating") else "g")


def _within(at: Any, size: int) -> Any:
    return slice(*at.indices(size)) if isinstance(at, slice) else int(at)


def _is_listed(at: Any, kinds: str) -> bool:
    return isinstance(at, np.ndarray) and at.dtype.kind in kinds


# NumPy functions in terms of the above. Those whose results only steer the work come to the host.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "argwhere": lambda mask: np.transpose(np.nonzero(mask)),
    "clip": lambda values, least, greatest: np.minimum(np.maximum(values, least), greatest),
    "eigh": lambda X: tuple(map(X._own, X.xp.linalg.eigh(X.native))),
    "empty_like": lambda X, dtype=None: np.empty(X.shape, dtype=dtype or X.dtype, like=X),
    "nonzero": lambda mask: tuple(mask._own(at).fetch() for at in mask.xp.nonzero(mask.native)),
    "qr": lambda X, mode: X._own(X.xp.linalg.qr(X.native)[1]),
    "vdot": lambda a, b: (a * b).sum(),
    "zeros_like": lambda X: np.zeros(X.shape, dtype=X.dtype, like=X),
}
