"""The pass's inner loop: shift rows into a tile that stays in cache, and add up its products.

A tile is cut into panels, each one vector register wide: `tile[panel, row, lane]`. LLVM will not
keep a block of sums in registers unasked, so the two innermost loops are emitted as vector code.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from comoment.shapes import Matrix, Vector


def _has_avx512() -> bool:
    if config.CPU_NAME is not None:
        return "+avx512f" in (config.CPU_FEATURES or "")
    return bool(binding.get_host_cpu_features().get("avx512f", False))


LANES = 8 if _has_avx512() else 4
# Twelve sums, three operands and one broadcast fill the sixteen registers of AVX2.
BLOCK_COLUMNS, BLOCK_PANELS = 4, 3

_INDEX = ir.IntType(64)
_REGISTER = ir.VectorType(ir.DoubleType(), LANES)


@njit(cache=True, nogil=True)
def shifted_products(
    X: Matrix, y: Matrix, root_weights: Vector, origin: Vector
) -> tuple[Matrix, Vector, Vector]:
    """ZᵀWZ for Z = [X − origin, y − origin, 1], and the least and greatest of each column.

    An empty `root_weights` means that every row weighs one.
    """
    n_rows, n_features = X.shape
    n_columns = n_features + y.shape[1]
    n_panels = n_columns // LANES + 1
    width = n_panels * LANES
    tile_rows = 64 if n_columns < 1500 else 128  # Longer, to reread products beyond the cache less.
    # One spare row keeps the panels from all landing on the same cache sets.
    tile = _aligned_zeros(width * (tile_rows + 1)).reshape(n_panels, tile_rows + 1, LANES)
    products = _aligned_zeros(width * width).reshape(width, width)
    bounds = np.zeros((3, width))
    shift, least, greatest = bounds[0], bounds[1], bounds[2]
    for j in range(n_columns):
        shift[j], least[j], greatest[j] = origin[j], np.inf, -np.inf
    by_rows = X.strides[1] == X.itemsize

    for start in range(0, n_rows, tile_rows):
        count = min(tile_rows, n_rows - start)
        for panel in range((n_features + LANES - 1) // LANES):
            _shift_panel(tile, X, bounds, start, count, panel)
        _shift_columns(tile, y, bounds, start, count, n_features)
        for row in range(count):
            tile[n_columns // LANES, row, n_columns % LANES] = 1.0
        if len(root_weights):
            for panel in range(n_panels):
                for row in range(count):
                    for lane in range(LANES):
                        tile[panel, row, lane] *= root_weights[start + row]
        next_rows = np.intp(X.ctypes.data) + (start + count) * X.strides[0]
        _add_tile(products, tile, n_columns + 1, count, next_rows, X.strides[0] * by_rows)

    _mirror(products, n_columns + 1)
    return products[: n_columns + 1, : n_columns + 1], least[:n_columns], greatest[:n_columns]


@njit(cache=True, nogil=True)
def _aligned_zeros(size: int) -> Vector:
    spare = np.zeros(size + LANES)
    skip = (LANES - np.intp(spare.ctypes.data) // 8 % LANES) % LANES
    return spare[skip : skip + size]


@njit(cache=True, nogil=True, fastmath={"nnan", "nsz"})
def _shift_columns(
    tile: Matrix, source: Matrix, bounds: Matrix, start: int, count: int, first: int
) -> None:
    """A NaN may spoil the bounds, but it reaches the products, where the caller looks for it."""
    for column in range(source.shape[1]):
        j = first + column
        values, target = source[start : start + count, column], tile[j // LANES, :, j % LANES]
        shift, least, greatest = bounds[0, j], bounds[1, j], bounds[2, j]
        for row in range(count):
            value = np.float64(values[row])
            least, greatest = min(least, value), max(greatest, value)
            target[row] = value - shift
        bounds[1, j], bounds[2, j] = least, greatest


@njit(cache=True, nogil=True)
def _add_tile(
    products: Matrix, tile: Matrix, n_columns: int, count: int, ahead: int, row_bytes: int
) -> None:
    """Add the upper triangle, while the next tile's rows are fetched from address `ahead`."""
    n_blocks = 0
    for stop in range(len(tile), 0, -BLOCK_PANELS):
        n_blocks += (min(stop * LANES, n_columns) + BLOCK_COLUMNS - 1) // BLOCK_COLUMNS
    pace = row_bytes // n_blocks + 1
    for stop in range(len(tile), 0, -BLOCK_PANELS):
        for column in range(0, min(stop * LANES, n_columns), BLOCK_COLUMNS):
            panel = max(stop - BLOCK_PANELS, column // LANES)
            if stop - panel == 3:
                _add_block(products, tile, column, panel, count, ahead, pace, 3)
            elif stop - panel == 2:
                _add_block(products, tile, column, panel, count, ahead, pace, 2)
            else:
                _add_block(products, tile, column, panel, count, ahead, pace, 1)
            ahead += pace * count


@njit(cache=True, nogil=True)
def _mirror(products: Matrix, size: int) -> None:
    for top in range(0, size, LANES):
        for j in range(top, size):
            for i in range(top, min(top + LANES, j)):
                products[j, i] = products[i, j]


class _Emitter:
    """Vector instructions on the arguments of an intrinsic."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder = context, builder
        self.arguments = [
            (kind, context.make_array(kind)(context, builder, value))
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(signature.args, values, strict=True)
        ]

    def address(self, array: Any, *index: Any) -> Any:
        index = tuple(_INDEX(i) if isinstance(i, int) else i for i in index)
        return cgutils.get_item_pointer(self.context, self.builder, *array, index)

    def register_at(self, array: Any, *index: Any) -> Any:
        return self.builder.bitcast(self.address(array, *index), _REGISTER.as_pointer())

    def load(self, array: Any, *index: Any) -> Any:
        return self.builder.load(self.register_at(array, *index), align=8)

    def load_across(self, array: Any, row: Any, first: Any, inside: Any) -> Any:
        """A register of one row's values, as float64. Lanes not `inside` read no new memory."""
        builder, kind = self.builder, array[0]
        values = ir.VectorType(self.context.get_value_type(kind.dtype), LANES)(None)
        if kind.layout == "C":
            source = builder.bitcast(self.address(array, row, first), values.type.as_pointer())
            name = f"llvm.masked.load.v{LANES}f{kind.dtype.bitwidth}.p0"
            values = self.call(name, values.type, source, ir.IntType(32)(1), inside, values)
        else:
            for lane in map(_INDEX, range(LANES)):
                wanted = builder.extract_element(inside, lane)
                column = builder.select(wanted, builder.add(first, lane), first)
                value = builder.load(self.address(array, row, column))
                values = builder.insert_element(values, value, lane)
        return builder.fpext(values, _REGISTER)

    def store(self, value: Any, array: Any, *index: Any) -> None:
        self.builder.store(value, self.register_at(array, *index), align=8)

    def broadcast(self, scalar: Any) -> Any:
        empty = ir.VectorType(scalar.type, LANES)(None)
        first = self.builder.insert_element(empty, scalar, _INDEX(0))
        return self.builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), LANES)(None))

    def call(self, name: str, returns: Any, *values: Any) -> Any:
        kind = ir.FunctionType(returns, [value.type for value in values])
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(function, values)


@intrinsic
def _shift_panel(_: Any, tile: Any, X: Any, bounds: Any, start: Any, count: Any, panel: Any) -> Any:
    """`_shift_columns` for one panel of X, a register at a time."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        code = _Emitter(context, builder, signature, values)
        tile, X, bounds, start, count, panel = code.arguments
        first = builder.mul(panel, _INDEX(LANES))
        remaining = code.broadcast(builder.sub(builder.extract_value(X[1].shape, 1), first))
        inside = builder.icmp_signed("<", remaining.type(list(range(LANES))), remaining)
        shift = builder.select(inside, code.load(bounds, 0, first), _REGISTER(None))
        extremes = [
            (order, cgutils.alloca_once_value(builder, code.load(bounds, row, first)))
            for order, row in (("<", 1), (">", 2))
        ]
        with cgutils.for_range(builder, count) as loop:
            value = code.load_across(X, builder.add(start, loop.index), first, inside)
            for order, slot in extremes:
                extreme = builder.load(slot)
                beyond = builder.fcmp_ordered(order, value, extreme)
                builder.store(builder.select(beyond, value, extreme), slot)
            code.store(builder.fsub(value, shift), tile, panel, loop.index, 0)
        for row, (_order, slot) in enumerate(extremes, start=1):
            kept = builder.select(inside, builder.load(slot), code.load(bounds, row, first))
            code.store(kept, bounds, row, first)

    return types.void(tile, X, bounds, *[types.intp] * 3), emit


@intrinsic(prefer_literal=True)
def _add_block(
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
        code = _Emitter(context, builder, signature, values)
        products, tile, column, panel, count, ahead, pace, _ = code.arguments
        own_panel, lane = builder.udiv(column, _INDEX(LANES)), builder.urem(column, _INDEX(LANES))
        sums = {cell: cgutils.alloca_once_value(builder, _REGISTER(None)) for cell in cells}
        with cgutils.for_range(builder, count) as loop:
            wanted = builder.add(ahead, builder.mul(loop.index, pace))
            for_reading = [ir.IntType(32)(flag) for flag in (0, 2, 1)]
            address = builder.inttoptr(wanted, cgutils.voidptr_t)
            code.call("llvm.prefetch.p0", ir.VoidType(), address, *for_reading)
            for i, k in cells:
                left = code.address(tile, own_panel, loop.index, builder.add(lane, _INDEX(i)))
                right = code.load(tile, builder.add(panel, _INDEX(k)), loop.index, 0)
                terms = code.broadcast(builder.load(left)), right, builder.load(sums[i, k])
                total = code.call(f"llvm.fmuladd.v{LANES}f64", _REGISTER, *terms)
                builder.store(total, sums[i, k])
        for i, k in cells:
            first = builder.mul(builder.add(panel, _INDEX(k)), _INDEX(LANES))
            place = products, builder.add(column, _INDEX(i)), first
            code.store(builder.fadd(code.load(*place), builder.load(sums[i, k])), *place)

    return types.void(products, tile, *[types.intp] * 5, n_panels), emit
