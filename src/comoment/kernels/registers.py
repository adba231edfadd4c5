"""A vector register of float64 as a value in a kernel. Arithmetic on it is never reordered."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from comoment.kernels.emitter import INDEX, REGISTER, Emitter
from comoment.kernels.lanes import LANES


class _Register(types.Type):
    pass


_register = _Register("register")
register_model(_Register)(lambda owner, kind: models.PrimitiveModel(owner, kind, REGISTER))


def _emitting(write: Callable[..., Any]) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        code = Emitter(context, builder, signature, values)
        return write(code, *code.arguments)

    return emit


@intrinsic
def load(_: Any, vector: Any, start: Any) -> Any:
    """LANES cells of a contiguous vector of float64 or float32."""
    return _register(vector, types.intp), _emitting(Emitter.load_widened)


@intrinsic
def store(_: Any, value: Any, vector: Any, start: Any) -> Any:
    return types.void(_register, vector, types.intp), _emitting(Emitter.store)


@intrinsic
def filled(_: Any, value: Any) -> Any:
    return _register(types.float64), _emitting(Emitter.broadcast)


@intrinsic
def fused(_: Any, x: Any, y: Any, z: Any) -> Any:
    """x · y + z, rounded once."""
    write = _emitting(lambda code, *terms: code.call(f"llvm.fma.v{LANES}f64", REGISTER, *terms))
    return _register(_register, _register, _register), write


@intrinsic
def add_product(_: Any, total: Any, x: Any, y: Any) -> Any:
    """total + x · y, fused only where the processor has that instruction."""
    return _register(_register, _register, _register), _emitting(Emitter.plus_product)


@intrinsic
def count_opposed(_: Any, count: Any, a: Any, b: Any) -> Any:
    """`count`, plus one in each lane where the sign bits of a and b differ."""

    def write(code: Emitter, count: Any, *pair: Any) -> Any:
        builder, bits = code.builder, ir.VectorType(INDEX, LANES)
        differences = builder.xor(*(builder.bitcast(one, bits) for one in pair))
        opposed = builder.icmp_signed("<", differences, bits(None))
        return builder.select(opposed, builder.fadd(count, REGISTER([1.0] * LANES)), count)

    return _register(_register, _register, _register), _emitting(write)


@intrinsic(prefer_literal=True)
def ask_for(_: Any, vector: Any, place: Any, locality: Any) -> Any:
    """Fetch a cell early: 0 to read it once, 2 for the second cache. It may lie out of bounds."""

    def write(code: Emitter, vector: Any, place: Any, _: Any) -> None:
        code.prefetch(code.address(vector, place), locality.literal_value)

    return types.void(vector, types.intp, locality), _emitting(write)


def _lanewise(operation: Callable[..., Any], write: Callable[..., Any]) -> None:
    @intrinsic
    def instruction(_: Any, a: Any, b: Any) -> Any:
        return _register(a, b), lambda context, builder, signature, values: write(builder, *values)

    @overload(operation)
    def on_registers(a: Any, b: Any) -> Any:
        def apply(a: Any, b: Any) -> Any:
            return instruction(a, b)

        return apply if a == b == _register else None


def _extreme(order: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(order, b, a), b, a)


_lanewise(operator.add, ir.IRBuilder.fadd)
_lanewise(operator.sub, ir.IRBuilder.fsub)
_lanewise(operator.mul, ir.IRBuilder.fmul)
_lanewise(operator.truediv, ir.IRBuilder.fdiv)
_lanewise(min, _extreme("<"))
_lanewise(max, _extreme(">"))
