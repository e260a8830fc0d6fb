"""Eight floats that a kernel treats as one value, so that the processor does too.

Kernels loop over classes, which are too few for the compiler's own vectorising to pay. So they `load` a row as lanes,
apply ``+ - * /`` to lanes and numbers, and `store` the result. A longer row is taken `WIDTH` entries at a time.
LLVM lowers lanes to whatever the processor has, and Numba has no such type of its own. The C library takes one
number per call, so lanes have their own `exp` and `log`, which are good to the last digit or two.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from bayescrowd.support.kernel import inlined

WIDTH = 8

Lanes = Any

_FLOATS, _INTEGERS = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.IntType(64), WIDTH)
_POSITIONS, _ALIGNMENT = ir.VectorType(ir.IntType(32), WIDTH), ir.IntType(32)(8)
_MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023
# The first part of log(2) has so few digits that its multiples are exact.
_LN2, _LN2_REST = 0.6931471803691238, 1.9082149292705877e-10
_ROUNDER = 1.5 * 2**52
_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(12, -1, -1))
_ARTANH_SERIES = tuple(1 / n for n in range(19, 0, -2))
_LEAST, _MOST = 2.0**-1022, 2.0**1022


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


_LANES = _LanesType()

# Such a function takes the types of its arguments, and returns its signature and the builder of its code.
_instruction: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


@_instruction
def load(_: Any, array: Any, index: Any) -> Any:
    """Return the entries from ``array[index]`` on along the last axis. Lanes past its end hold 0."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer, n_left = _place(context, builder, signature, values)
        arguments = pointer, _ALIGNMENT, _mask(builder, n_left), _FLOATS(None)
        return _call(builder, f"masked.load.v{WIDTH}f64.p0", _FLOATS, *arguments)

    return _LANES(array, index), build


@_instruction
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write lanes from ``array[index]`` on, as far as the last axis goes."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer, n_left = _place(context, builder, signature, values)
        if "+avx512f" in context.codegen().magic_tuple()[-1]:
            arguments = values[2], pointer, _ALIGNMENT, _mask(builder, n_left)
            _call(builder, f"masked.store.v{WIDTH}f64.p0", ir.VoidType(), *arguments)
        else:  # Other processors are slow to store under a mask.
            _store_in_pieces(builder, values[2], pointer, n_left)

    return types.none(array, index, _LANES), build


@_instruction
def spread(_: Any, number: Any) -> Any:
    """Return a number in every lane."""
    return _LANES(number), _on_lanes(lambda builder, lanes: lanes)


@_instruction
def if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Return ``then`` in the lanes where ``left < right``, and ``otherwise`` in the rest."""
    return _LANES(left, right, then, otherwise), _on_lanes(_if_less)


@_instruction
def first(_: Any, count: Any, lanes: Any, otherwise: Any) -> Any:
    """Return the first ``count`` lanes, and ``otherwise`` in the rest."""
    positions = _FLOATS([float(lane) for lane in range(WIDTH)])
    return _LANES(count, lanes, otherwise), _on_lanes(lambda builder, *values: _if_less(builder, positions, *values))


@_instruction
def total(_: Any, lanes: Any) -> Any:
    """Return the sum of the lanes."""
    return types.float64(lanes), _on_lanes(lambda builder, lanes: _folded(builder, lanes, builder.fadd))


@_instruction
def largest(_: Any, lanes: Any) -> Any:
    """Return the largest of the lanes."""
    return types.float64(lanes), _on_lanes(
        lambda builder, lanes: _folded(builder, lanes, lambda a, b: _if_less(builder, a, b, b, a))
    )


@_instruction
def two_to(_: Any, powers: Any) -> Any:
    """Return 2 to whole powers from -1022 to 1023."""

    def build(builder: Any, powers: Any) -> Any:
        # Adding 2^52 leaves a whole number in the lowest bits.
        biased = builder.bitcast(builder.fadd(powers, _FLOATS(2.0**_MANTISSA_BITS + _EXPONENT_BIAS)), _INTEGERS)
        return builder.bitcast(builder.shl(biased, _INTEGERS(_MANTISSA_BITS)), _FLOATS)

    return _LANES(powers), _on_lanes(build)


@_instruction
def exponent(_: Any, lanes: Any) -> Any:
    """Return the logs to base 2 of positive, normal numbers, rounded down."""

    def build(builder: Any, lanes: Any) -> Any:
        biased = builder.lshr(builder.bitcast(lanes, _INTEGERS), _INTEGERS(_MANTISSA_BITS))
        return builder.fsub(builder.sitofp(builder.trunc(biased, _POSITIONS), _FLOATS), _FLOATS(float(_EXPONENT_BIAS)))

    return _LANES(lanes), _on_lanes(build)


@inlined
def exp(x: Lanes) -> Lanes:
    """Return e to the x, which is 0 below -708 and infinite above 709."""
    inside = if_less(x, -708.0, 0.0, x)  # Processors are slow with numbers that underflow.
    n = (inside * (1 / math.log(2)) + _ROUNDER) - _ROUNDER
    value = _polynomial(_EXP_SERIES, inside - n * _LN2 - n * _LN2_REST) * two_to(n)
    return if_less(x, -708.0, 0.0, if_less(709.0, x, np.inf, value))


@inlined
def log(x: Lanes) -> Lanes:
    """Return the log of x, which is minus infinity below 2^-1022 and infinite above 2^1022."""
    n = exponent(x * math.sqrt(2))
    near_one = x * two_to(0.0 - n)
    ratio = (near_one - 1.0) / (near_one + 1.0)
    value = n * _LN2 + (n * _LN2_REST + 2.0 * ratio * _polynomial(_ARTANH_SERIES, ratio * ratio))
    return if_less(x, _LEAST, -np.inf, if_less(_MOST, x, np.inf, value))


@inlined
def _polynomial(coefficients: tuple[float, ...], x: Lanes) -> Lanes:
    value = spread(coefficients[0])
    for coefficient in coefficients[1:]:
        value = value * x + coefficient
    return value


def _on_lanes(operation: Callable[..., Any]) -> Callable[..., Any]:
    """Return Numba's code generator for an operation on lanes, which spreads any plain number first."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return operation(builder, *(
            value if kind == _LANES else _repeated(builder, context.cast(builder, value, kind, types.float64))
            for kind, value in zip(signature.args, values, strict=True)
        ))  # fmt: skip

    return build


def _define_operator(functions: tuple[Any, ...], instruction: str) -> None:
    def typer(left: Any, right: Any) -> Any:
        fit = all(isinstance(kind, _LanesType | types.Number) for kind in (left, right))
        return _LANES if fit and _LANES in (left, right) else None

    build = _on_lanes(lambda builder, left, right: getattr(builder, instruction)(left, right, flags=("contract",)))
    for function in functions:
        type_callable(function)(lambda _: typer)
        for kinds in ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)):
            lower_builtin(function, *kinds)(build)


_define_operator((operator.add, operator.iadd), "fadd")
_define_operator((operator.sub, operator.isub), "fsub")
_define_operator((operator.mul, operator.imul), "fmul")
_define_operator((operator.truediv, operator.itruediv), "fdiv")


def _place(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any]:
    """Return the address of ``array[index]``, and the number of entries from there to the end of the last axis."""
    kind, index_kind = signature.args[:2]
    parts = [(values[1], index_kind)]
    if isinstance(index_kind, types.BaseTuple):
        parts = list(zip(cgutils.unpack_tuple(builder, values[1]), index_kind, strict=True))
    if kind.dtype != types.float64 or kind.layout != "C" or kind.ndim != len(parts):
        raise TypeError(f"lanes need a C-contiguous array of float64 and an index for each axis, not {kind}")
    array = context.make_array(kind)(context, builder, values[0])
    index = [context.cast(builder, value, of_value, types.int64) for value, of_value in parts]
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index, wraparound=False)
    n_left = builder.sub(builder.extract_value(array.shape, kind.ndim - 1), index[-1])
    return builder.bitcast(pointer, _FLOATS.as_pointer()), n_left


def _mask(builder: Any, count: Any) -> Any:
    return builder.icmp_signed("<", _INTEGERS(list(range(WIDTH))), _repeated(builder, count))


def _store_in_pieces(builder: Any, lanes: Any, pointer: Any, count: Any, start: int = 0, size: int = WIDTH) -> None:
    """Store the first ``count`` lanes. Each piece is half as long as the last, and is stored if it lies within them."""
    kind, end = ir.VectorType(ir.DoubleType(), size), start + size
    with builder.if_else(builder.icmp_signed(">=", count, count.type(end))) as (within, beyond):
        with within:
            piece = builder.shuffle_vector(lanes, lanes, ir.VectorType(ir.IntType(32), size)(list(range(start, end))))
            address = builder.gep(builder.bitcast(pointer, ir.DoubleType().as_pointer()), [count.type(start)])
            builder.store(piece, builder.bitcast(address, kind.as_pointer()), align=8)
            if 1 < size < WIDTH:
                _store_in_pieces(builder, lanes, pointer, count, end, size // 2)
        with beyond:
            if size > 1:
                _store_in_pieces(builder, lanes, pointer, count, start, size // 2)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), arguments)


def _repeated(builder: Any, value: Any) -> Any:
    alone = builder.insert_element(ir.VectorType(value.type, WIDTH)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(alone, alone, _POSITIONS(None))


def _if_less(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)


def _folded(builder: Any, lanes: Any, combine: Callable[[Any, Any], Any]) -> Any:
    for distance in (WIDTH >> n for n in range(1, WIDTH.bit_length())):
        lanes = combine(lanes, builder.shuffle_vector(lanes, lanes, _POSITIONS([n ^ distance for n in range(WIDTH)])))
    return builder.extract_element(lanes, ir.IntType(32)(0))
