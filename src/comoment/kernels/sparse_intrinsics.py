"""A sparse row against a few interleaved vectors, whose entries share one small register."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from comoment.kernels.emitter import INDEX, Emitter

_SUMS = 4  # Taken in turn, so that no addition waits for the last.


@intrinsic
def add_scored_row(
    _: Any, values: Any, columns: Any, start: Any, stop: Any, V: Any, result: Any, affine: Any
) -> Any:
    """For the row x, find t = weight · (x V − shift), and add xᵀt to `result` and t to `sums`.

    `affine` is the weight, the sums and the shifts, a tuple as long as V's contiguous rows.
    """
    width = len(affine[2])
    register = ir.VectorType(ir.DoubleType(), width)

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        code = Emitter(context, builder, signature, given)
        values, columns, start, stop, V, result, affine = code.arguments
        weight, sums, shifts = cgutils.unpack_tuple(builder, affine)

        def packed(numbers: Any) -> Any:
            found = register(None)
            for lane, number in enumerate(cgutils.unpack_tuple(builder, numbers)):
                found = builder.insert_element(found, number, INDEX(lane))
            return found

        @contextmanager
        def entries(matrix: Any) -> Iterator[tuple[Any, Any]]:
            rows = builder.bitcast(matrix[1].data, register.as_pointer())
            with cgutils.for_range(builder, stop, start=start) as loop:
                value, row = (builder.load(code.address(a, loop.index)) for a in (values, columns))
                value = code.broadcast(builder.fpext(value, register.element), width)
                yield value, builder.gep(rows, [row])

        slots = [cgutils.alloca_once_value(builder, register(None)) for _ in range(_SUMS)]
        with entries(V) as (value, row):
            first, *others = map(builder.load, slots)
            others.append(code.plus_product(first, value, builder.load(row, align=8)))
            for slot, total in zip(slots, others, strict=True):
                builder.store(total, slot)
        score = builder.fsub(
            functools.reduce(builder.fadd, map(builder.load, slots)), packed(shifts)
        )
        score = builder.fmul(score, code.broadcast(weight, width))
        with entries(result) as (value, row):
            total = code.plus_product(builder.load(row, align=8), value, score)
            builder.store(total, row, align=8)
        sums = builder.fadd(packed(sums), score)
        lanes = [builder.extract_element(sums, INDEX(lane)) for lane in range(width)]
        return context.make_tuple(builder, signature.return_type, lanes)

    return affine[2](values, columns, types.intp, types.intp, V, result, affine), emit
