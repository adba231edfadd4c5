"""Instructions that LLVM will not choose unasked: blocks of sums in registers, and prefetches."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from comoment.kernels.departures import WORD
from comoment.kernels.emitter import INDEX, REGISTER, Emitter
from comoment.kernels.lanes import LANES
from comoment.kernels.normal import STREAMS
from comoment.kernels.products import BLOCK_COLUMNS, TURNED_ROWS

_CACHE_LINE = 64


@intrinsic
def shift_panel(_: Any, tile: Any, X: Any, bounds: Any, start: Any, count: Any, panel: Any) -> Any:
    """Put `count` rows of one panel of X, less `bounds[0]`, in the tile, and widen the bounds."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        code = Emitter(context, builder, signature, values)
        tile, X, bounds, start, count, panel = code.arguments
        first = builder.mul(panel, INDEX(LANES))
        inside = code.lanes_inside(X, first)
        shift = builder.select(inside, code.load(bounds, 0, first), REGISTER(None))
        extremes = [
            (order, cgutils.alloca_once_value(builder, code.load(bounds, row, first)))
            for order, row in (("<", 1), (">", 2))
        ]

        def put(value: Any, row: Any) -> None:
            for order, slot in extremes:
                extreme = builder.load(slot)
                beyond = builder.fcmp_ordered(order, value, extreme)
                builder.store(builder.select(beyond, value, extreme), slot)
            code.store(builder.fsub(value, shift), tile, panel, row, 0)

        squared = INDEX(0)
        if X[0].layout != "C":
            by_columns = builder.icmp_signed(
                "==", builder.extract_value(X[1].strides, 0), X[1].itemsize
            )
            squared = builder.select(by_columns, builder.and_(count, INDEX(-LANES)), squared)
            with cgutils.for_range_slice(builder, INDEX(0), squared, INDEX(LANES)) as (top, _):
                square = code.load_square(X, builder.add(start, top), first, inside, count)
                for row, value in enumerate(square):
                    put(value, builder.add(top, INDEX(row)))
        with cgutils.for_range(builder, count, start=squared) as loop:
            put(code.load_across(X, builder.add(start, loop.index), first, inside), loop.index)
        for row, (_order, slot) in enumerate(extremes, start=1):
            kept = builder.select(inside, builder.load(slot), code.load(bounds, row, first))
            code.store(kept, bounds, row, first)

    return types.void(tile, X, bounds, *[types.intp] * 3), emit


@intrinsic
def copy_square(_: Any, tile: Any, at: Any, X: Any, row: Any, first: Any) -> Any:
    """tile[first + j, at + i] = X[row + i, first + j] for i and j below LANES, of a row-major X."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        code = Emitter(context, builder, signature, values)
        tile, at, (kind, fields), row, first = code.arguments
        X = kind.copy(layout="C"), fields
        inside = code.lanes_inside(X, first)
        rows = [
            code.load_across(X, builder.add(row, INDEX(i)), first, inside) for i in range(LANES)
        ]
        for j, column in enumerate(code.transposed(rows)):
            code.store(column, tile, builder.add(first, INDEX(j)), at)

    return types.void(tile, types.intp, X, types.intp, types.intp), emit


@intrinsic
def scale_row(_: Any, tile: Any, panel: Any, row: Any, level: Any, factor: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        code = Emitter(context, builder, signature, values)
        *place, level, factor = code.arguments
        shifted = builder.fsub(code.load(*place, 0), code.broadcast(level))
        code.store(builder.fmul(shifted, code.broadcast(factor)), *place, 0)

    return types.void(tile, types.intp, types.intp, types.float64, types.float64), emit


@intrinsic
def add_multiple(_: Any, sums: Any, at: Any, factor: Any, tile: Any, panel: Any, row: Any) -> Any:
    """Add `factor` times a row of one panel to that panel's place in `sums[at]`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        code = Emitter(context, builder, signature, values)
        sums, at, factor, tile, panel, row = code.arguments
        place, own = (at, builder.mul(panel, INDEX(LANES))), code.load(tile, panel, row, 0)
        total = code.plus_product(code.load(sums, *place), code.broadcast(factor), own)
        code.store(total, sums, *place)

    return types.void(sums, types.intp, types.float64, tile, types.intp, types.intp), emit


@intrinsic
def differing(_: Any, X: Any, row: Any, column: Any, count: Any, others: Any, ahead: Any) -> Any:
    """A bit for each of up to WORD cells in memory that is not its like in `others`.

    That is a contiguous vector, to be read from `column`, or one number. The cells so many bytes
    `ahead` are fetched.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        code = Emitter(context, builder, signature, values)
        X, row, column, count, others, ahead = code.arguments
        kind, start = X[0].dtype, code.address(X, row, column)
        for offset in range(0, WORD * kind.bitwidth // 8, _CACHE_LINE):
            wanted = builder.add(ahead, INDEX(offset))
            code.prefetch(cgutils.pointer_add(builder, start, wanted, cgutils.voidptr_t), 2)
        inside = code.lanes_below(count, WORD)
        if isinstance(signature.args[4], types.Array):
            others = code.load_some(code.address(others, column), kind, inside)
        else:
            others = code.broadcast(others, WORD)
        compare = builder.fcmp_unordered if isinstance(kind, types.Float) else builder.icmp_signed
        found = compare("!=", code.load_some(start, kind, inside), others)
        return builder.bitcast(builder.and_(found, inside), INDEX)

    return types.uint64(X, *[types.intp] * 3, others, types.intp), emit


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """Its place, in a word that is not zero."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.intp(types.uint64), emit


@intrinsic(prefer_literal=True)
def add_block(
    _: Any,
    products: Any,
    tile: Any,
    column: Any,
    panel: Any,
    count: Any,
    ahead: Any,
    pace: Any,
    n_panels: Any,
) -> Any:
    """Add the products of BLOCK_COLUMNS columns with `n_panels` panels, summed in registers."""
    cells = [(i, k) for i in range(BLOCK_COLUMNS) for k in range(n_panels.literal_value)]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        code = Emitter(context, builder, signature, values)
        products, tile, column, panel, count, ahead, pace, _ = code.arguments
        own_panel, lane = builder.udiv(column, INDEX(LANES)), builder.urem(column, INDEX(LANES))
        sums = {cell: cgutils.alloca_once_value(builder, REGISTER(None)) for cell in cells}
        places = {
            (i, k): (
                builder.add(column, INDEX(i)),
                builder.mul(builder.add(panel, INDEX(k)), INDEX(LANES)),
            )
            for i, k in cells
        }
        for place in places.values():  # A wide table's products are beyond the cache.
            code.prefetch(code.address(products, *place), 3)
        with cgutils.for_range(builder, count) as loop:
            wanted = builder.add(ahead, builder.mul(loop.index, pace))
            code.prefetch(builder.inttoptr(wanted, cgutils.voidptr_t), 2)
            for i, k in cells:
                left = code.address(tile, own_panel, loop.index, builder.add(lane, INDEX(i)))
                right = code.load(tile, builder.add(panel, INDEX(k)), loop.index, 0)
                code.add_product(left, right, sums[i, k])
        for cell, place in places.items():
            total = builder.fadd(code.load(products, *place), builder.load(sums[cell]))
            code.store(total, products, *place)

    return types.void(products, tile, *[types.intp] * 5, n_panels), emit


@intrinsic
def turn_rows(_: Any, tile: Any, turn: Any, top: Any, panel: Any) -> Any:
    """Set TURNED_ROWS rows of a panel to the tile's first columns times the matrix `turn`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        code = Emitter(context, builder, signature, values)
        tile, turn, top, panel = code.arguments
        rows = [builder.add(top, INDEX(i)) for i in range(TURNED_ROWS)]
        sums = [cgutils.alloca_once(builder, REGISTER, zfill=True) for _ in rows]
        with cgutils.for_range(builder, builder.extract_value(turn[1].shape, 0)) as loop:
            own, lane = (part(loop.index, INDEX(LANES)) for part in (builder.udiv, builder.urem))
            factors = code.load(turn, loop.index, 0)
            for row, slot in zip(rows, sums, strict=True):
                code.add_product(code.address(tile, own, row, lane), factors, slot)
        for row, slot in zip(rows, sums, strict=True):
            code.store(builder.load(slot), tile, panel, row, 0)

    return types.void(tile, turn, types.intp, types.intp), emit


@intrinsic
def score_and_add(
    _: Any, X: Any, new: Any, old: Any, vectors: Any, scores: Any, result: Any
) -> Any:
    """result += Xᵀ scores for the rows from `old`, then scores = X vectors for those from `new`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        code = Emitter(context, builder, signature, values)
        X, new, old, vectors, scores, result = code.arguments

        def added(row: Any, column: Any, factors: Any, total: Any) -> Any:
            cell = code.broadcast(builder.load(code.address(X, row, column)))
            cell = builder.fpext(cell, REGISTER)
            return code.plus_product(total, cell, factors)

        streams = [
            (builder.add(new, i), builder.add(old, i), code.load(scores, i, 0))
            for i in map(INDEX, range(STREAMS))
        ]
        sums = [cgutils.alloca_once(builder, REGISTER, zfill=True) for _ in streams]
        ahead = code.address(X, builder.add(new, INDEX(STREAMS)), 0)
        with cgutils.for_range(builder, builder.extract_value(X[1].shape, 1)) as loop:
            column = loop.index
            offset = builder.mul(column, INDEX(X[0].dtype.bitwidth // 8 * STREAMS))
            code.prefetch(cgutils.pointer_add(builder, ahead, offset, cgutils.voidptr_t), 2)
            factors, total = code.load(vectors, column, 0), code.load(result, column, 0)
            for (fresh, scored, score), slot in zip(streams, sums, strict=True):
                builder.store(added(fresh, column, factors, builder.load(slot)), slot)
                total = added(scored, column, score, total)
            code.store(total, result, column, 0)
        for stream, slot in enumerate(sums):
            code.store(builder.load(slot), scores, stream, 0)

    return types.void(X, types.intp, types.intp, vectors, scores, result), emit


@intrinsic
def prefetch(_: Any, array: Any, start: Any, stop: Any) -> Any:
    """Ask for `array[start:stop]` early: shuffled rows defeat the processor's own guesses."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        code = Emitter(context, builder, signature, values)
        (_, fields), *rows = code.arguments
        first, last = (builder.mul(row, builder.extract_value(fields.strides, 0)) for row in rows)
        end = builder.add(last, INDEX(_CACHE_LINE - 8))
        with cgutils.for_range_slice(builder, first, end, INDEX(_CACHE_LINE)) as (offset, _):
            code.prefetch(cgutils.pointer_add(builder, fields.data, offset, cgutils.voidptr_t), 3)

    return types.void(array, types.intp, types.intp), emit


@intrinsic
def contiguous(_: Any, vector: Any) -> Any:
    """The same vector, whose stride the caller has checked, so that loops over it vectorise."""
    return vector.copy(layout="C")(vector), lambda context, builder, signature, values: values[0]


@intrinsic
def call_fortran(_: Any, address: Any, arguments: Any) -> Any:
    """Call a routine that takes everything by reference. An integer serves for any narrower one."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        given = zip(arguments, cgutils.unpack_tuple(builder, values[1]), strict=True)
        pointers = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else cgutils.alloca_once_value(builder, value)
            for kind, value in given
        ]
        routine = ir.FunctionType(ir.VoidType(), [pointer.type for pointer in pointers])
        builder.call(builder.inttoptr(values[0], routine.as_pointer()), pointers)

    return types.void(types.intp, arguments), emit
