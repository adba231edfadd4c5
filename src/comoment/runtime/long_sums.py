"""Sums along a device array's long axis, taken in runs. `xp` is the array's own library."""

from collections.abc import Callable
from typing import Any

RUN = 2048


def product(xp: Any, left: Any, right: Any) -> Any:
    """Some libraries add a long sum term by term, and lose four digits."""
    runs = left.shape[-1] // RUN
    if runs < 2 or left.ndim != 2 or right.ndim != 2 or left.shape[0] * right.shape[1] > RUN**2:
        return left @ right
    end = runs * RUN
    firsts, seconds = (xp.reshape(one[:end, :], (runs, RUN, -1)) for one in (left.T, right))
    total = xp.sum(xp.matrix_transpose(firsts) @ seconds, axis=0)
    return total + left[:, end:] @ right[end:, :] if end < left.shape[1] else total


def reduced(xp: Any, reduce: Callable[..., Any], values: Any, axis: Any) -> Any:
    """CuPy shares out a reduction by its results, so a few long columns leave the GPU idle."""
    if values.ndim == 2 and axis is None and values.shape[0] * values.shape[1] >= RUN**2:
        return reduce(reduced(xp, reduce, values, 0))
    if values.ndim != 2 or axis not in (0, (0,)) or values.shape[0] < 16 * RUN:
        return reduce(values, axis=axis)
    runs, width = values.shape[0] // RUN, values.shape[1]
    partial = reduce(xp.reshape(values[: runs * RUN, :], (runs, RUN, width)), axis=1)
    if runs * RUN < values.shape[0]:
        partial = xp.concat([partial, values[runs * RUN :, :]])
    return reduce(partial, axis=0)
