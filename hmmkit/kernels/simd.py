"""A vector type for kernels, two machine registers wide, in float32 or float64.

LLVM vectorises plain loops only when it can prove it safe, and never keeps a tile of sums in registers. With
this type a kernel says so itself. Vectors take + - * / with each other and with scalars. Each operation is
written twice: as the NumPy function that defines it, which runs when the JIT is off, and as LLVM code.
Offsets count elements from the start of a contiguous array of any shape.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from hmmkit.kernels.vector_type import INT32, VECTOR_BYTES, Call, compiled

Vector = Any


@compiled(lambda call: call.context.get_constant(types.intp, call.kind.lanes), lambda array: types.intp)
def lanes(array: Any) -> int:
    """How many of the array's elements fill a vector, or a vector's own length: a constant once compiled."""
    return len(array) if isinstance(array, _Short) else int(VECTOR_BYTES // array.itemsize)


class _Short(np.ndarray):
    """With the JIT off, a vector that `short_zeros` made, or that was worked out from one."""

    def __array_function__(self, function: Any, kinds: Any, arguments: Any, options: Any) -> Any:
        return np.asarray(super().__array_function__(function, kinds, arguments, options)).view(_Short)


@compiled(lambda call: call.type(None))
def short_zeros(like: tuple[float, ...]) -> Vector:
    """A vector as long as a tuple. `load_some` gives one of the same length if this is its `fill`."""
    return np.zeros(len(like)).view(_Short)


@compiled(lambda call: call.vector(1))
def splat(like: Any, value: Any) -> Vector:
    """`value` in every lane, at the precision of the array or vector `like`."""
    return np.full(lanes(like), value, like.dtype).view(_Short if isinstance(like, _Short) else np.ndarray)


@compiled(lambda call: call.builder.extract_element(*call.values), lambda vector, index: vector.dtype)
def lane(vector: Vector, index: Any) -> Any:
    """One lane, which is quick only if `index` is a constant once compiled."""
    return vector[index]


@compiled(lambda call: call.builder.load(call.address(), align=1))
def load(array: Any, offset: Any) -> Vector:
    return array.reshape(-1)[offset + np.arange(lanes(array))]


def _store(call: Call) -> Any:
    call.builder.store(call.vector(2), call.address(), align=1)
    return call.context.get_dummy_value()


@compiled(_store, lambda array, offset, vector: types.none)
def store(array: Any, offset: Any, vector: Vector) -> None:
    array.reshape(-1)[offset + np.arange(len(vector))] = vector


def _prefetch(call: Call) -> Any:
    address, hints = call.builder.bitcast(call.address(), cgutils.voidptr_t), [INT32(0), INT32(3), INT32(1)]
    kind = ir.FunctionType(ir.VoidType(), [address.type, *[INT32] * 3])  # for reading, into every level, as data
    call.builder.call(cgutils.get_or_insert_function(call.builder.module, kind, "llvm.prefetch.p0"), [address, *hints])
    return call.context.get_dummy_value()


@compiled(_prefetch, lambda array, offset: types.none)
def prefetch(array: Any, offset: Any) -> None:
    """Start fetching an element into the cache."""


def _load_some(call: Call) -> Any:
    arguments = [call.address(), INT32(1), call.first_lanes(), call.vector(3)]
    return call.intrinsic("masked.load", call.type, arguments, ".p0")


@compiled(_load_some)
def load_some(array: Any, offset: Any, count: Any, fill: Any) -> Vector:
    """Read no more than `count` elements; the other lanes hold `fill`."""
    vector = fill.copy() if np.ndim(fill) else splat(array, fill)
    used = np.arange(min(count, len(vector)))
    vector[used] = array.reshape(-1)[offset + used]
    return vector


def _store_some(call: Call) -> Any:
    arguments = [call.vector(3), call.address(), INT32(1), call.first_lanes()]
    call.intrinsic("masked.store", ir.VoidType(), arguments, ".p0")
    return call.context.get_dummy_value()


@compiled(_store_some, lambda array, offset, count, vector: types.none)
def store_some(array: Any, offset: Any, count: Any, vector: Vector) -> None:
    """Write no more than the first `count` lanes."""
    array.reshape(-1)[offset + np.arange(min(count, len(vector)))] = vector[:count]


def _intrinsic(name: str) -> Callable[[Call], Any]:
    return lambda call: call.intrinsic(name, call.type, [call.vector(at) for at in range(len(call.values))])


@compiled(_intrinsic("sqrt"))
def sqrt(vector: Vector) -> Vector:
    return np.sqrt(vector)


@compiled(_intrinsic("fmuladd"))
def fma(a: Vector, b: Vector, c: Vector) -> Vector:
    return a * b + c


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@compiled(lambda call: _larger(call.builder, call.vector(0), call.vector(1)))
def maximum(a: Vector, b: Vector) -> Vector:
    """The larger of each pair, and `b` where `a` is NaN."""
    return np.where(a > b, a, b)


def _greater(call: Call) -> Any:
    return call.builder.fcmp_ordered(">", call.vector(0), call.vector(1))


@compiled(lambda call: call.builder.select(_greater(call), call.vector(2), call.vector(3)))
def where_greater(a: Vector, b: Vector, chosen: Vector, otherwise: Vector) -> Vector:
    return np.where(a > b, chosen, otherwise)


def _any_greater(call: Call) -> Any:
    mask = ir.IntType(call.kind.lanes)
    return call.builder.icmp_unsigned("!=", call.builder.bitcast(_greater(call), mask), mask(0))


@compiled(_any_greater, lambda a, b: types.boolean)
def any_greater(a: Vector, b: Vector) -> bool:
    return bool((a > b).any())


def _across_lanes(combine: Callable[[Any, Any, Any], Any]) -> Callable[[Call], Any]:
    def generate(call: Call) -> Any:
        vector, count = call.values[0], call.kind.lanes
        while count > 1:
            count //= 2
            halves = [call.shuffle(vector, list(range(start, start + count))) for start in (0, count)]
            vector = combine(call.builder, *halves)
        return call.builder.extract_element(vector, INT32(0))

    return generate


@compiled(_across_lanes(ir.IRBuilder.fadd), lambda vector: vector.dtype)
def total(vector: Vector) -> Any:
    """The sum of the lanes."""
    return vector.sum()


@compiled(_across_lanes(_larger), lambda vector: vector.dtype)
def largest(vector: Vector) -> Any:
    return vector.max()


def _power_of_two(call: Call) -> Any:
    mantissa_bits, bias = call.layout
    # Adding 2^mantissa_bits leaves the whole number in the low bits, with no conversion.
    shifted = call.builder.fadd(call.values[0], call.type([2.0**mantissa_bits + bias] * call.kind.lanes))
    exponent = call.builder.shl(call.builder.bitcast(shifted, call.bits(0).type), call.bits(mantissa_bits))
    return call.builder.bitcast(exponent, call.type)


@compiled(_power_of_two)
def power_of_two(whole: Vector) -> Vector:
    """2 ** whole, for whole numbers whose power is a normal float."""
    return np.exp2(whole)


def _exponent(call: Call) -> Any:
    mantissa_bits, bias = call.layout
    biased = call.builder.lshr(call.builder.bitcast(call.values[0], call.bits(0).type), call.bits(mantissa_bits))
    narrow = ir.VectorType(INT32, call.kind.lanes)
    return call.builder.sitofp(call.builder.trunc(call.builder.sub(biased, call.bits(bias)), narrow), call.type)


@compiled(_exponent)
def exponent(positive: Vector) -> Vector:
    """floor(log2(positive))."""
    return (np.frexp(positive)[1] - 1).astype(positive.dtype)


def _nearest(call: Call) -> Any:
    shift = call.type([1.5 * 2.0 ** call.layout[0]] * call.kind.lanes)
    return call.builder.fsub(call.builder.fadd(call.values[0], shift, flags=["contract"]), shift)


@compiled(_nearest)
def nearest(vector: Vector) -> Vector:
    """The nearest whole numbers, for magnitudes below 2 ** 22."""
    return np.rint(vector)


@compiled(
    lambda call: cgutils.true_bit if call.kind.dtype.bitwidth == 64 else cgutils.false_bit,
    lambda a: types.boolean,
)
def is_double(vector: Vector) -> bool:
    """Whether the lanes are float64: a constant once compiled."""
    return bool(vector.itemsize == 8)


def _window(call: Call, first: int) -> Any:
    order = ir.VectorType(INT32, call.kind.lanes)(list(range(first, first + call.kind.lanes)))
    return call.builder.shuffle_vector(*call.values, order)


@compiled(lambda call: _window(call, call.kind.lanes - 1))
def slide_up(before: Vector, vector: Vector) -> Vector:
    """The last lane of `before`, then all but the last of `vector`."""
    return np.concatenate((before[-1:], vector[:-1]))


@compiled(lambda call: _window(call, 1))
def slide_down(vector: Vector, after: Vector) -> Vector:
    """All but the first lane of `vector`, then the first of `after`."""
    return np.concatenate((vector[1:], after[:1]))
