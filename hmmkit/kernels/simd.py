"""A vector type for kernels, two machine registers wide, in float32 or float64.

LLVM vectorises plain loops only when it can prove it safe, and never keeps a tile of sums in registers. With
this type a kernel says so itself. Vectors take + - * / with each other and with scalars. Each operation is
written twice: as the NumPy function that defines it, which runs when the JIT is off, and as LLVM code.
Offsets count elements from the start of a contiguous array of any shape.
"""

import ctypes
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import lower_builtin, models, register_model, type_callable

from hmmkit.kernels.jit import Function

Vector = Any


def _register_bytes() -> int:
    features = (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
    return 64 if "+avx512f" in features else 32 if "+avx" in features else 16


VECTOR_BYTES = 2 * _register_bytes()
_INT32 = ir.IntType(32)


class _VectorType(types.Type):
    def __init__(self, dtype: Any, lanes: int = 0) -> None:
        self.dtype = dtype
        self.lanes = lanes or VECTOR_BYTES * 8 // dtype.bitwidth
        super().__init__(f"Vector({self.lanes} x {dtype})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        super().__init__(manager, vector, ir.VectorType(manager[vector.dtype].get_value_type(), vector.lanes))


class _Call:
    """What a code generator needs to know of one call."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.kinds, self.values = context, builder, signature.args, values
        self.kind = _vector_of(*self.kinds)
        self.type = context.get_value_type(self.kind)

    def vector(self, position: int) -> Any:
        """An argument as a vector; a scalar goes to every lane."""
        value, kind = self.values[position], self.kinds[position]
        if isinstance(kind, _VectorType):
            return value
        scalar = self.context.cast(self.builder, value, kind, self.kind.dtype)
        single = self.builder.insert_element(self.type(ir.Undefined), scalar, _INT32(0))
        return self.shuffle(single, [0] * self.kind.lanes)

    def shuffle(self, vector: Any, order: list[int]) -> Any:
        return self.builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, len(order))(order))

    def address(self) -> Any:
        """The vector that starts in the first argument, an array, at the second."""
        data = self.context.make_array(self.kinds[0])(self.context, self.builder, self.values[0]).data
        offset = self.context.cast(self.builder, self.values[1], self.kinds[1], types.intp)
        return self.builder.bitcast(self.builder.gep(data, [offset], inbounds=True), self.type.as_pointer())

    def first_lanes(self) -> Any:
        """A mask of as many lanes as the third argument says."""
        whole = ir.VectorType(_INT32, self.kind.lanes)
        count = self.context.cast(self.builder, self.values[2], self.kinds[2], types.int32)
        counts = self.shuffle(self.builder.insert_element(whole(ir.Undefined), count, _INT32(0)), [0] * whole.count)
        return self.builder.icmp_signed("<", whole(list(range(whole.count))), counts)

    def intrinsic(self, name: str, returns: Any, arguments: list[Any], suffix: str = "") -> Any:
        function = cgutils.get_or_insert_function(
            self.builder.module,
            ir.FunctionType(returns, [argument.type for argument in arguments]),
            f"llvm.{name}.v{self.kind.lanes}f{self.kind.dtype.bitwidth}{suffix}",
        )
        return self.builder.call(function, arguments)

    def bits(self, value: int) -> Any:
        """An integer vector whose lanes are as wide as the floats."""
        return ir.VectorType(ir.IntType(self.kind.dtype.bitwidth), self.kind.lanes)([value] * self.kind.lanes)

    @property
    def layout(self) -> tuple[int, int]:
        """The floats' mantissa bits and exponent bias."""
        info = np.finfo(str(self.kind.dtype))
        return info.nmant, info.maxexp - 1


def _vector_of(*kinds: Any) -> Any:
    """The type of the first vector, or else that which an array's elements fill or a tuple spells out."""
    found = [kind for kind in kinds if isinstance(kind, _VectorType)]
    found += [_VectorType(kind.dtype) for kind in kinds if isinstance(kind, types.Array)]
    found += [_VectorType(kind.dtype, kind.count) for kind in kinds if isinstance(kind, types.UniTuple)]
    return found[0] if found else None


def _compiled(generate: Callable[[_Call], Any], returns: Any = _vector_of) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        count = function.__code__.co_argcount
        typer = [
            lambda a: returns(a),
            lambda a, b: returns(a, b),
            lambda a, b, c: returns(a, b, c),
            lambda a, b, c, d: returns(a, b, c, d),
        ][count - 1]
        type_callable(function)(lambda context: typer)
        lower_builtin(function, *[types.Any] * count)(lambda *call: generate(_Call(*call)))
        return function

    return register


def _overload(operation: Any, instruction: str) -> None:
    def generate(*arguments: Any) -> Any:
        call = _Call(*arguments)
        return getattr(call.builder, instruction)(call.vector(0), call.vector(1), flags=["contract"])

    def returns(a: Any, b: Any) -> Any:
        return next((kind for kind in (a, b) if isinstance(kind, _VectorType)), None)

    type_callable(operation)(lambda context: returns)
    for kinds in (_VectorType, _VectorType), (_VectorType, types.Number), (types.Number, _VectorType):
        lower_builtin(operation, *kinds)(generate)


for _name, _instruction in ("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv"):
    _overload(getattr(operator, _name), _instruction)
    _overload(getattr(operator, f"i{_name}"), _instruction)


@_compiled(lambda call: call.context.get_constant(types.intp, call.kind.lanes), lambda array: types.intp)
def lanes(array: Any) -> int:
    """How many of the array's elements fill a vector, or a vector's own length: a constant once compiled."""
    return len(array) if isinstance(array, _Short) else int(VECTOR_BYTES // array.itemsize)


class _Short(np.ndarray):
    """With the JIT off, a vector that `short_zeros` made, or that was worked out from one."""

    def __array_function__(self, function: Any, kinds: Any, arguments: Any, options: Any) -> Any:
        return np.asarray(super().__array_function__(function, kinds, arguments, options)).view(_Short)


@_compiled(lambda call: call.type(None))
def short_zeros(like: tuple[float, ...]) -> Vector:
    """A vector as long as a tuple. `load_some` gives one of the same length if this is its `fill`."""
    return np.zeros(len(like)).view(_Short)


@_compiled(lambda call: call.vector(1))
def splat(like: Any, value: Any) -> Vector:
    """`value` in every lane, at the precision of the array or vector `like`."""
    return np.full(lanes(like), value, like.dtype).view(_Short if isinstance(like, _Short) else np.ndarray)


@_compiled(lambda call: call.builder.extract_element(*call.values), lambda vector, index: vector.dtype)
def lane(vector: Vector, index: Any) -> Any:
    """One lane, which is quick only if `index` is a constant once compiled."""
    return vector[index]


@_compiled(lambda call: call.builder.load(call.address(), align=1))
def load(array: Any, offset: Any) -> Vector:
    return array.reshape(-1)[offset + np.arange(lanes(array))]


def _store(call: _Call) -> Any:
    call.builder.store(call.vector(2), call.address(), align=1)
    return call.context.get_dummy_value()


@_compiled(_store, lambda array, offset, vector: types.none)
def store(array: Any, offset: Any, vector: Vector) -> None:
    array.reshape(-1)[offset + np.arange(len(vector))] = vector


def _prefetch(call: _Call) -> Any:
    address, hints = call.builder.bitcast(call.address(), cgutils.voidptr_t), [_INT32(0), _INT32(3), _INT32(1)]
    kind = ir.FunctionType(ir.VoidType(), [address.type, *[_INT32] * 3])  # for reading, into every level, as data
    call.builder.call(cgutils.get_or_insert_function(call.builder.module, kind, "llvm.prefetch.p0"), [address, *hints])
    return call.context.get_dummy_value()


@_compiled(_prefetch, lambda array, offset: types.none)
def prefetch(array: Any, offset: Any) -> None:
    """Start fetching an element into the cache."""


def _load_some(call: _Call) -> Any:
    arguments = [call.address(), _INT32(1), call.first_lanes(), call.vector(3)]
    return call.intrinsic("masked.load", call.type, arguments, ".p0")


@_compiled(_load_some)
def load_some(array: Any, offset: Any, count: Any, fill: Any) -> Vector:
    """Read no more than `count` elements; the other lanes hold `fill`."""
    vector = fill.copy() if np.ndim(fill) else splat(array, fill)
    used = np.arange(min(count, len(vector)))
    vector[used] = array.reshape(-1)[offset + used]
    return vector


def _store_some(call: _Call) -> Any:
    arguments = [call.vector(3), call.address(), _INT32(1), call.first_lanes()]
    call.intrinsic("masked.store", ir.VoidType(), arguments, ".p0")
    return call.context.get_dummy_value()


@_compiled(_store_some, lambda array, offset, count, vector: types.none)
def store_some(array: Any, offset: Any, count: Any, vector: Vector) -> None:
    """Write no more than the first `count` lanes."""
    array.reshape(-1)[offset + np.arange(min(count, len(vector)))] = vector[:count]


def _intrinsic(name: str) -> Callable[[_Call], Any]:
    return lambda call: call.intrinsic(name, call.type, [call.vector(at) for at in range(len(call.values))])


@_compiled(_intrinsic("sqrt"))
def sqrt(vector: Vector) -> Vector:
    return np.sqrt(vector)


@_compiled(_intrinsic("fmuladd"))
def fma(a: Vector, b: Vector, c: Vector) -> Vector:
    return a * b + c


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_compiled(lambda call: _larger(call.builder, call.vector(0), call.vector(1)))
def maximum(a: Vector, b: Vector) -> Vector:
    """The larger of each pair, and `b` where `a` is NaN."""
    return np.where(a > b, a, b)


def _greater(call: _Call) -> Any:
    return call.builder.fcmp_ordered(">", call.vector(0), call.vector(1))


@_compiled(lambda call: call.builder.select(_greater(call), call.vector(2), call.vector(3)))
def where_greater(a: Vector, b: Vector, chosen: Vector, otherwise: Vector) -> Vector:
    return np.where(a > b, chosen, otherwise)


def _any_greater(call: _Call) -> Any:
    mask = ir.IntType(call.kind.lanes)
    return call.builder.icmp_unsigned("!=", call.builder.bitcast(_greater(call), mask), mask(0))


@_compiled(_any_greater, lambda a, b: types.boolean)
def any_greater(a: Vector, b: Vector) -> bool:
    return bool((a > b).any())


def _across_lanes(combine: Callable[[Any, Any, Any], Any]) -> Callable[[_Call], Any]:
    def generate(call: _Call) -> Any:
        vector, count = call.values[0], call.kind.lanes
        while count > 1:
            count //= 2
            halves = [call.shuffle(vector, list(range(start, start + count))) for start in (0, count)]
            vector = combine(call.builder, *halves)
        return call.builder.extract_element(vector, _INT32(0))

    return generate


@_compiled(_across_lanes(ir.IRBuilder.fadd), lambda vector: vector.dtype)
def total(vector: Vector) -> Any:
    """The sum of the lanes."""
    return vector.sum()


@_compiled(_across_lanes(_larger), lambda vector: vector.dtype)
def largest(vector: Vector) -> Any:
    return vector.max()


def _power_of_two(call: _Call) -> Any:
    mantissa_bits, bias = call.layout
    # Adding 2^mantissa_bits leaves the whole number in the low bits, with no conversion.
    shifted = call.builder.fadd(call.values[0], call.type([2.0**mantissa_bits + bias] * call.kind.lanes))
    exponent = call.builder.shl(call.builder.bitcast(shifted, call.bits(0).type), call.bits(mantissa_bits))
    return call.builder.bitcast(exponent, call.type)


@_compiled(_power_of_two)
def power_of_two(whole: Vector) -> Vector:
    """2 ** whole, for whole numbers whose power is a normal float."""
    return np.exp2(whole)


def _exponent(call: _Call) -> Any:
    mantissa_bits, bias = call.layout
    biased = call.builder.lshr(call.builder.bitcast(call.values[0], call.bits(0).type), call.bits(mantissa_bits))
    narrow = ir.VectorType(_INT32, call.kind.lanes)
    return call.builder.sitofp(call.builder.trunc(call.builder.sub(biased, call.bits(bias)), narrow), call.type)


@_compiled(_exponent)
def exponent(positive: Vector) -> Vector:
    """floor(log2(positive))."""
    return (np.frexp(positive)[1] - 1).astype(positive.dtype)


def _nearest(call: _Call) -> Any:
    shift = call.type([1.5 * 2.0 ** call.layout[0]] * call.kind.lanes)
    return call.builder.fsub(call.builder.fadd(call.values[0], shift, flags=["contract"]), shift)


@_compiled(_nearest)
def nearest(vector: Vector) -> Vector:
    """The nearest whole numbers, for magnitudes below 2 ** 22."""
    return np.rint(vector)


@_compiled(
    lambda call: cgutils.true_bit if call.kind.dtype.bitwidth == 64 else cgutils.false_bit,
    lambda a: types.boolean,
)
def is_double(vector: Vector) -> bool:
    """Whether the lanes are float64: a constant once compiled."""
    return bool(vector.itemsize == 8)


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> Any:
    """Zeros that start on a cache line, where vectors load fastest."""
    return aligned_empty(shape, dtype, np.zeros)


def aligned_empty(shape: tuple[int, ...], dtype: Any, allocate: Callable[..., Any] = np.empty) -> Any:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = allocate(size + 64, np.uint8)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(memory)) % 64  # memory.ctypes is slow to make
    return np.ndarray(shape, dtype, memory, start)
