"""Writes LLVM's vector instructions, for the intrinsics."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from comoment.kernels.lanes import LANES

INDEX = ir.IntType(64)
REGISTER = ir.VectorType(ir.DoubleType(), LANES)


class Emitter:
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
        index = tuple(INDEX(i) if isinstance(i, int) else i for i in index)
        return cgutils.get_item_pointer(self.context, self.builder, *array, index)

    def register_at(self, array: Any, *index: Any) -> Any:
        return self.builder.bitcast(self.address(array, *index), REGISTER.as_pointer())

    def load(self, array: Any, *index: Any) -> Any:
        return self.builder.load(self.register_at(array, *index), align=8)

    def load_widened(self, array: Any, *index: Any) -> Any:
        """`load` for float64 or float32."""
        stored = ir.VectorType(self.context.get_value_type(array[0].dtype), LANES)
        source = self.builder.bitcast(self.address(array, *index), stored.as_pointer())
        return self.builder.fpext(self.builder.load(source, align=1), REGISTER)

    def load_across(self, array: Any, row: Any, first: Any, inside: Any) -> Any:
        """A register of one row's values, as float64. Lanes not `inside` read no new memory."""
        builder, kind = self.builder, array[0]
        values = ir.VectorType(self.context.get_value_type(kind.dtype), LANES)(None)
        if kind.layout == "C":
            values = self.load_some(self.address(array, row, first), kind.dtype, inside)
        else:
            for lane in map(INDEX, range(LANES)):
                wanted = builder.extract_element(inside, lane)
                column = builder.select(wanted, builder.add(first, lane), first)
                value = builder.load(self.address(array, row, column))
                values = builder.insert_element(values, value, lane)
        return builder.fpext(values, REGISTER)

    def load_some(self, address: Any, kind: Any, inside: Any) -> Any:
        """Numbers of this `kind` from contiguous memory, and zeros in the lanes not `inside`."""
        lanes, letter = inside.type.count, "f" if isinstance(kind, types.Float) else "i"
        zeros = ir.VectorType(self.context.get_value_type(kind), lanes)(None)
        source = self.builder.bitcast(address, zeros.type.as_pointer())
        name = f"llvm.masked.load.v{lanes}{letter}{kind.bitwidth}.p0"
        return self.call(name, zeros.type, source, ir.IntType(32)(1), inside, zeros)

    def load_square(self, array: Any, row: Any, first: Any, inside: Any, ahead: Any) -> list[Any]:
        """`load_across` for LANES rows of contiguous columns, fetching those `ahead` rows on."""
        builder = self.builder
        square = []
        for lane in map(INDEX, range(LANES)):
            wanted = builder.extract_element(inside, lane)
            top = row, builder.select(wanted, builder.add(first, lane), first)
            self.prefetch(builder.gep(self.address(array, *top), [ahead]), 2)
            square.append(self.load_widened(array, *top))
        return self.transposed(square)

    def transposed(self, square: list[Any]) -> list[Any]:
        # Interleaving the two halves, once for each bit of a lane's number, transposes.
        half, order = LANES // 2, ir.VectorType(ir.IntType(32), LANES)
        mixes = [order([at + i // 2 + i % 2 * LANES for i in range(LANES)]) for at in (0, half)]
        for _ in range(half.bit_length()):
            pairs = zip(square[:half], square[half:], strict=True)
            square = [self.builder.shuffle_vector(*pair, mix) for pair in pairs for mix in mixes]
        return square

    def lanes_inside(self, array: Any, first: Any) -> Any:
        """Which lanes of a register that starts at the column `first` fall on the array."""
        width = self.builder.extract_value(array[1].shape, 1)
        return self.lanes_below(self.builder.sub(width, first))

    def lanes_below(self, count: Any, lanes: int = LANES) -> Any:
        counts = self.broadcast(count, lanes)
        return self.builder.icmp_signed("<", counts.type(list(range(lanes))), counts)

    def store(self, value: Any, array: Any, *index: Any) -> None:
        self.builder.store(value, self.register_at(array, *index), align=8)

    def broadcast(self, scalar: Any, lanes: int = LANES) -> Any:
        empty = ir.VectorType(scalar.type, lanes)(None)
        first = self.builder.insert_element(empty, scalar, INDEX(0))
        return self.builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), lanes)(None))

    def add_product(self, cell: Any, factors: Any, slot: Any) -> None:
        """Add the number at the address `cell`, times a register, to the register in `slot`."""
        number = self.broadcast(self.builder.load(cell))
        self.builder.store(self.plus_product(self.builder.load(slot), number, factors), slot)

    def plus_product(self, total: Any, x: Any, y: Any) -> Any:
        return self.call(f"llvm.fmuladd.v{total.type.count}f64", total.type, x, y, total)

    def prefetch(self, address: Any, locality: int) -> None:
        reading_data = [ir.IntType(32)(flag) for flag in (0, locality, 1)]
        address = self.builder.bitcast(address, cgutils.voidptr_t)
        self.call("llvm.prefetch.p0", ir.VoidType(), address, *reading_data)

    def call(self, name: str, returns: Any, *values: Any) -> Any:
        kind = ir.FunctionType(returns, [value.type for value in values])
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(function, values)
