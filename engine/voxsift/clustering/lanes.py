"""A SIMD value for kernels: one float64 for each of `WIDTH` consecutive rows.

Numba vectorises only the innermost loop, and reorders no sum without `fastmath`. With `Lanes` a loop over
coordinates stays in registers for any number of coordinates, and every sum has a fixed order. Lanes take
`+ - * /` with lanes or numbers. LLVM maps them to whatever vector registers the processor has.

Numba's cache does not notice edits to this file: delete the package's `__pycache__` after one.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from voxsift.scan import Array

intrinsic: Any = extending.intrinsic  # its stub counts the typing context among a caller's arguments

WIDTH = 32
FOLDED = 8  # running totals are narrower, to fit the first-level cache
_VECTOR, _FOLDED = (ir.VectorType(ir.DoubleType(), count) for count in (WIDTH, FOLDED))


class Lanes(types.Type):
    """Numba's type for the value."""


_LANES = Lanes("Lanes")
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _indices(numbers: Sequence[int]) -> Any:
    return ir.VectorType(cgutils.int32_t, len(numbers))(list(numbers))


def _widened(context: Any, builder: Any, value: Any, kind: Any, width: int = WIDTH) -> Any:
    """Lanes as they are, or a number in every lane."""
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_VECTOR(None), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, _indices([0] * width))


def _lanewise(emit: Callable[..., Any], *kinds: Any) -> Any:
    """The signature and code of an operation whose arguments are lanes or numbers."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return emit(builder, *(_widened(context, builder, *pair) for pair in zip(values, kinds, strict=True)))

    return _LANES(*kinds), generate


def _call(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        kind = values[0].type
        signature = ir.FunctionType(kind, [kind] * len(values))
        function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{kind.count}f64")
        return builder.call(function, values)

    return emit


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [offset])


def _row(context: Any, builder: Any, kind: Any, array: Any, row: Any, vector: Any = _VECTOR) -> Any:
    address = _address(context, builder, kind, array, builder.mul(row, row.type(vector.count)))
    return builder.bitcast(address, vector.as_pointer())


def scratch(*shape: int, width: int = WIDTH) -> Array:
    """Zeros of the shape (*shape, width), aligned so that no `load` or `store` straddles cache lines."""
    size = math.prod(shape) * width
    room = np.zeros(size + 8)
    return room[-room.ctypes.data // 8 % 8 :][:size].reshape(*shape, width)


def totals(*shape: int) -> Array:
    """Running totals for `add_product`. Sum over the last axis to read them."""
    return scratch(*shape, width=FOLDED)


@intrinsic
def add_product(_: Any, array: Any, row: Any, x: Any, y: Any) -> Any:
    """Add x · y, over all lanes, to a row of a `totals` array."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = _row(context, builder, array, values[0], values[1], _FOLDED)
        factors = [_widened(context, builder, *pair) for pair in zip(values[2:], (x, y), strict=True)]
        total = builder.load(address, align=8)
        for first in range(0, WIDTH, FOLDED):
            part = _indices(range(first, first + FOLDED))
            total = _call("fmuladd")(builder, *(builder.shuffle_vector(f, f, part) for f in factors), total)
        builder.store(total, address, align=8)

    return types.void(array, types.intp, x, y), generate


@intrinsic
def add_offset(_: Any, array: Any, origins: Any, row: Any, points: Any, point: Any, weight: Any) -> Any:
    """`array[row] += weight * (points[point] - origins[row])`, for rows of `FOLDED` numbers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        addresses = [
            _row(context, builder, signature.args[at], values[at], values[index], _FOLDED)
            for at, index in ((0, 2), (1, 2), (3, 4))
        ]
        total, origin, position = (builder.load(address, align=8) for address in addresses)
        factors = _widened(context, builder, values[5], weight, FOLDED), builder.fsub(position, origin)
        builder.store(_call("fmuladd")(builder, *factors, total), addresses[0], align=8)

    return types.void(array, origins, types.intp, points, types.intp, weight), generate


@intrinsic
def transpose(_: Any, array: Any, row: Any, out: Any) -> Any:
    """Write `FOLDED` rows of a `scratch` array, from `row` on, to `out` as one row for each lane."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def address(kind: Any, data: Any, first: Any, number: int) -> Any:
            return builder.gep(_row(context, builder, kind, data, first, _FOLDED), [first.type(number)])

        pieces, half = WIDTH // FOLDED, FOLDED // 2
        start = builder.mul(values[1], values[1].type(pieces))
        zipped = [lane + side for lane in range(FOLDED) for side in (0, FOLDED)]
        ends = _indices(zipped[:FOLDED]), _indices(zipped[FOLDED:])
        for piece in range(pieces):
            rows = [
                builder.load(address(array, values[0], start, i * pieces + piece), align=8)
                for i in range(FOLDED)
            ]
            for _ in range(half.bit_length()):  # riffling n rows log₂ n times transposes them
                rows = [builder.shuffle_vector(*rows[i::half], end) for i in range(half) for end in ends]
            for lane, turned in enumerate(rows, piece * FOLDED):
                builder.store(turned, address(out, values[2], start.type(0), lane), align=8)

    return types.void(array, types.intp, out), generate


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """A row of a `scratch` array, counted as if the array had two dimensions."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_row(context, builder, array, *values), align=8)

    return _LANES(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, row: Any, lanes: Any) -> Any:
    """Write a row of a `scratch` array."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        builder.store(values[2], _row(context, builder, array, *values[:2]), align=8)

    return types.void(array, types.intp, lanes), generate


@intrinsic
def fetch(_: Any, array: Any, offset: Any, count: Any) -> Any:
    """`count` values from a flat offset in a contiguous float array. The remaining lanes are zero."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        source, count = _address(context, builder, array, *values[:2]), values[2]
        vector = ir.VectorType(context.get_data_type(array.dtype), WIDTH)
        padded = cgutils.alloca_once(builder, vector)
        is_short = builder.icmp_signed("<", count, count.type(WIDTH))
        with builder.if_then(is_short, likely=False):
            builder.store(vector(None), padded)
            cgutils.raw_memcpy(builder, padded, source, count, array.dtype.bitwidth // 8)
        loaded = builder.load(builder.select(is_short, padded, builder.bitcast(source, padded.type)), align=1)
        return loaded if array.dtype == types.float64 else builder.fpext(loaded, _VECTOR)

    return _LANES(array, types.intp, types.intp), generate


@intrinsic
def filled(_: Any, number: Any) -> Any:
    """A number in every lane."""
    return _lanewise(lambda _, value: value, number)


@intrinsic
def multiply_add(_: Any, x: Any, y: Any, z: Any) -> Any:
    """x · y + z, in one instruction where the processor has it."""
    return _lanewise(_call("fmuladd"), x, y, z)


@intrinsic
def raised(_: Any, base: Any, exponent: Any) -> Any:
    """base ** exponent. The exponents 1 and 2 skip the library call."""

    def emit(builder: Any, x: Any, power: Any) -> Any:
        scalar = builder.extract_element(power, cgutils.int32_t(0))
        is_one, is_two = (builder.fcmp_ordered("==", scalar, scalar.type(value)) for value in (1, 2))
        outcome = cgutils.alloca_once_value(builder, x)
        with builder.if_then(builder.not_(is_one)), builder.if_else(is_two, likely=True) as (square, other):
            with square:
                builder.store(builder.fmul(x, x), outcome)
            with other:
                builder.store(_call("pow")(builder, x, power), outcome)
        return builder.load(outcome)

    return _lanewise(emit, base, exponent)


@intrinsic
def if_less(_: Any, x: Any, y: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where x < y, and `otherwise` in the rest."""

    def emit(builder: Any, x: Any, y: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", x, y), then, otherwise)

    return _lanewise(emit, x, y, then, otherwise)


@intrinsic
def all_less(_: Any, x: Any, y: Any) -> Any:
    """Whether x < y in every lane."""

    def emit(builder: Any, x: Any, y: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", x, y), ir.IntType(WIDTH))
        return builder.icmp_signed("==", bits, bits.type(-1))

    return types.boolean(x, y), _lanewise(emit, x, y)[1]


def _define(symbol: Callable[..., Any], emit: Callable[..., Any]) -> None:
    def typer(_: Any) -> Any:
        return lambda x, y: _LANES if _LANES in (x, y) else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _lanewise(emit, *signature.args)[1](context, builder, signature, values)

    type_callable(symbol)(typer)
    for kinds in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
        lower_builtin(symbol, *kinds)(generate)


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
