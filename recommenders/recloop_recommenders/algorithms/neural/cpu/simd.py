"""A numba type for 16 floats that are computed side by side, on any processor.

Kernels written with it need no `fastmath`. Their order of additions is the one that they spell out, so a
result depends neither on the compiler nor on how the work was shared out.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, lower_cast, models, overload_method, register_model

from recloop_recommenders.compiled import inner_kernel

Vector: TypeAlias = Any
"""Has + - * / and `.sqrt()`. A number beside it, or in its place, stands for 16 copies."""
Builtin: TypeAlias = Callable[..., Any]

WIDTH = 16
FLOAT, INT = ir.FloatType(), ir.IntType(32)
FLOATS, INTS = ir.VectorType(FLOAT, WIDTH), ir.VectorType(INT, WIDTH)


class _VectorType(types.Type):  # type: ignore[misc]
    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Number) else None


VECTOR = _VectorType("Vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOATS))


@lower_cast(types.Number, _VectorType)  # type: ignore[untyped-decorator]
def _from_number(context: Any, builder: Any, number: Any, _: Any, value: Any) -> Any:
    return broadcast(builder, context.cast(builder, value, number, types.float32))


def builtin(result: Any, *parameters: Any, of: Builtin | None = None) -> Callable[[Builtin], Builtin]:
    """Let kernels call a function that writes LLVM code. They leave out its first argument, the builder.

    With `of`, it is what that operator does to vectors.
    """

    def register(write: Builtin) -> Builtin:
        class Template(AbstractTemplate):  # type: ignore[misc]
            key = of or write

            def generic(self, arguments: Any, _: Any) -> Any:
                return result(*parameters) if of is None or VECTOR in arguments else None

        def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return write(builder, *values) or context.get_dummy_value()

        infer_global(of or write, types.Function(Template))
        lower_builtin(of or write, *parameters)(lower)
        return write

    return register


def call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call one of LLVM's intrinsics, or a function of the C library."""
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def shuffle(builder: Any, first: Any, second: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INT, len(places)), places))


def broadcast(builder: Any, value: Any) -> Any:
    single = builder.insert_element(ir.Constant(ir.VectorType(value.type, WIDTH), None), value, INT(0))
    return shuffle(builder, single, single, [0] * WIDTH)


def integers(value: int) -> Any:
    return ir.Constant(INTS, [value] * WIDTH)


for _name, _operators in {
    "fadd": (operator.add, operator.iadd),
    "fsub": (operator.sub, operator.isub),
    "fmul": (operator.mul, operator.imul),
    "fdiv": (operator.truediv,),
}.items():
    for _operator in _operators:
        builtin(VECTOR, VECTOR, VECTOR, of=_operator)(getattr(ir.IRBuilder, _name))
builtin(VECTOR, VECTOR, of=operator.neg)(ir.IRBuilder.fneg)


@builtin(VECTOR, VECTOR)
def splat(_: Any, number: Any) -> Any:
    return number


@builtin(VECTOR, VECTOR, VECTOR, VECTOR)
def fma(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    """left * right + addend, in one instruction."""
    return call(builder, "llvm.fmuladd.v16f32", FLOATS, left, right, addend)


@builtin(VECTOR, VECTOR)
def _sqrt(builder: Any, values: Any) -> Any:
    return call(builder, "llvm.sqrt.v16f32", FLOATS, values)


overload_method(_VectorType, "sqrt")(lambda values: lambda values: _sqrt(values))


@builtin(VECTOR, VECTOR, VECTOR)
def maximum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@builtin(VECTOR, VECTOR, VECTOR)
def minimum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


@builtin(VECTOR, VECTOR, VECTOR, VECTOR)
def if_positive(builder: Any, values: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", values, ir.Constant(FLOATS, None)), then, otherwise)


@builtin(VECTOR, VECTOR, types.int32, VECTOR, VECTOR)
def if_equal(builder: Any, cells: Any, number: Any, then: Any, otherwise: Any) -> Any:
    """For `cells` that were loaded from an array of int32."""
    same = builder.icmp_signed("==", builder.bitcast(cells, INTS), broadcast(builder, number))
    return builder.select(same, then, otherwise)


@builtin(VECTOR, VECTOR, types.int32)
def first(builder: Any, values: Any, count: Any) -> Any:
    """The first `count` values, and then zeros."""
    kept = builder.icmp_signed("<", ir.Constant(INTS, list(range(WIDTH))), broadcast(builder, count))
    return builder.select(kept, values, ir.Constant(FLOATS, None))


@builtin(types.boolean, VECTOR, VECTOR)
def any_reaches(builder: Any, values: Any, floor: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered(">=", values, floor), ir.IntType(WIDTH))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


def _fold(builder: Any, values: Any, combine: Builtin) -> Any:
    for distance in (8, 4, 2, 1):
        partners = shuffle(builder, values, values, [place ^ distance for place in range(WIDTH)])
        values = combine(builder, values, partners)
    return builder.extract_element(values, INT(0))


@builtin(types.float32, VECTOR)
def total(builder: Any, values: Any) -> Any:
    return _fold(builder, values, ir.IRBuilder.fadd)


@builtin(types.float64, VECTOR, VECTOR)
def exact_dot(builder: Any, left: Any, right: Any) -> Any:
    """In double precision."""
    doubles = ir.VectorType(ir.DoubleType(), WIDTH)
    return _fold(
        builder, builder.fmul(builder.fpext(left, doubles), builder.fpext(right, doubles)), ir.IRBuilder.fadd
    )


@builtin(types.float32, VECTOR)
def largest(builder: Any, values: Any) -> Any:
    return _fold(builder, values, maximum)


@builtin(VECTOR, VECTOR)
def _into_exponent(builder: Any, values: Any) -> Any:
    return builder.bitcast(builder.shl(builder.bitcast(values, INTS), integers(23)), FLOATS)


_LN2 = np.log(2)
_ROUNDER = 1.5 * 2**23 + 127
"""Adding this rounds a float32 to a whole number n, and leaves the exponent of 2ⁿ in its last bits."""


@inner_kernel
def exp(x: Vector) -> Vector:
    """To 5e-6 between -40 and 40, and constant beyond, so that no product of two is subnormal and slow."""
    x = minimum(40, maximum(-40, x))
    doublings = fma(x, 1 / _LN2, _ROUNDER)
    r = fma(doublings - _ROUNDER, -_LN2, x)
    series = fma(r, fma(r, fma(r, fma(r, fma(r, 1 / 120, 1 / 24), 1 / 6), 1 / 2), 1), 1)
    return series * _into_exponent(doublings)


@inner_kernel
def sigmoid(x: Vector) -> Vector:
    return 1 / (1 + exp(-x))


@inner_kernel
def tanh(x: Vector) -> Vector:
    return 2 * sigmoid(2 * x) - 1
