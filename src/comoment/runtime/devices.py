"""Which arrays live on a device, and the only ways in which values go there and come back."""

import importlib
import re
import sys
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

import numpy as np

from comoment.errors import InputError
from comoment.runtime.device_array import DeviceArray
from comoment.runtime.threads import thread_count

Value = TypeVar("Value")

# A device wants pieces this many times larger than a core's cache does, up to 256 MB.
DEVICE_FACTOR, _MOST_CELLS = 512, 1 << 25
DENSE: Any = (np.ndarray, DeviceArray)
_LIBRARIES = ("array_api_strict", "cupy", "torch")
_INSTALL = 'pip install "comoment[gpu]"'


def on_device(values: Any) -> Any:
    """A CuPy, PyTorch or array-api-strict array as a `DeviceArray`. All else is left as it is.

    A tensor in the host's memory comes as a NumPy array over that memory, which kernels can read.
    """
    if type(values).__module__.partition(".")[0] not in _LIBRARIES:
        return values
    if "sparse" in str(getattr(values, "layout", "")):
        raise InputError(
            "a sparse tensor cannot be read. Pass a SciPy sparse array, or to_dense()."
        )
    if is_host_tensor(values):
        narrow = values.is_floating_point() and values.itemsize < 4
        return (values.double() if narrow else values).numpy(force=True)
    return _wrapped(values)


def is_host_tensor(values: Any) -> bool:
    return type(values).__module__.partition(".")[0] == "torch" and getattr(values, "is_cpu", False)


def _wrapped(values: Any) -> DeviceArray:
    try:
        array = DeviceArray(values.detach() if hasattr(values, "detach") else values)
    except ImportError as error:
        raise InputError(f"arrays on a device need array-api-compat: {_INSTALL}.") from error
    # PyTorch lists a device's types by making a tensor of each, which outlasts a small job.
    known = getattr(values, "is_cuda", False)
    if not (known or "float64" in array.xp.__array_namespace_info__().dtypes(device=array.device)):
        raise InputError(f"device {array.device} has no float64. Move the array to the CPU.")
    return array


def native(values: Any, given: Any = None) -> Any:
    """What a caller gets back: an array of the library that they used for `given`."""
    if isinstance(values, DeviceArray):
        return values.native
    return sys.modules["torch"].from_numpy(values) if is_host_tensor(given) else values


def beside(values: Any, other: Any) -> Any:
    """The values, sent to the other array's device if it has one."""
    return other.beside(values) if isinstance(other, DeviceArray) else values


def allocate(shape: Any, near: Any, dtype: Any = np.float64, order: Any = "C") -> Any:
    """An empty array, on the device of `near` if it has one."""
    if isinstance(near, DeviceArray):
        return np.empty(shape, dtype=dtype, like=near)
    return np.empty(shape, dtype, order)


def piece_cells(X: Any, cells: int) -> int:
    """How many of X's cells to take at once, where so many suit a core."""
    return min(cells * DEVICE_FACTOR, _MOST_CELLS) if isinstance(X, DeviceArray) else cells


def threads_for(X: Any) -> int:
    """A device's work stays on the caller's thread, and so on the caller's stream."""
    return 1 if isinstance(X, DeviceArray) else thread_count()


def fetch(value: Value) -> Value:
    """The value with each device array in it, or in its tuples and fields, copied to NumPy."""
    found: Any = value
    if isinstance(value, np.ndarray):
        return found
    if isinstance(value, DeviceArray):
        found = value.fetch()
    elif isinstance(value, tuple):
        found = getattr(value, "_make", tuple)(map(fetch, value))
    elif is_dataclass(value):
        found = replace(found, **{f.name: fetch(getattr(value, f.name)) for f in fields(value)})
    return found


def sent_to(name: str | None, values: Any) -> Any:
    """The values on the device that `--device` names, if it names one."""
    return values if name is None else find_device(name).beside(values)


def find_device(name: str) -> DeviceArray:
    """An array on the device that `--device` names, for others to be put `beside`."""
    if not (named := re.fullmatch(r"(?:(cupy|torch):)?cuda(?::(\d+))?|(torch):cpu", name)):
        raise InputError(
            f"--device takes cuda or cuda:N, with cupy: or torch: in front to choose the library, "
            f"or torch:cpu. It cannot be {name!r}."
        )
    chosen, causes = named[1] or named[3], []
    for library in [chosen] if chosen else ["cupy", "torch"]:
        try:
            module = importlib.import_module(library)
            if library == "torch":
                return _wrapped(module.zeros(1, device=name.removeprefix("torch:")))
            module.cuda.Device(int(named[2] or 0)).use()
            return _wrapped(module.zeros(1))
        except ImportError:
            causes.append(f"{library} is not installed")
        except (AssertionError, RuntimeError) as error:
            causes.append(f"{library} says: {str(error).partition(chr(10))[0].rstrip('.')}")
    raise InputError(
        f"--device {name} is not available ({'; '.join(causes)}). It needs an NVIDIA GPU, its "
        f"driver, and CuPy ({_INSTALL}) or a CUDA build of PyTorch. Or leave --device out."
    )
