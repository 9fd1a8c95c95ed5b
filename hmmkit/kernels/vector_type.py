"""Teaches Numba the vector type of simd.py: its size, its arithmetic, and how to compile an operation on it."""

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


def _register_bytes() -> int:
    features = (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
    return 64 if "+avx512f" in features else 32 if "+avx" in features else 16


VECTOR_BYTES = 2 * _register_bytes()
INT32 = ir.IntType(32)


class VectorType(types.Type):
    def __init__(self, dtype: Any, lanes: int = 0) -> None:
        self.dtype = dtype
        self.lanes = lanes or VECTOR_BYTES * 8 // dtype.bitwidth
        super().__init__(f"Vector({self.lanes} x {dtype})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, ir.VectorType(manager[vector.dtype].get_value_type(), vector.lanes))


class Call:
    """What a code generator needs to know of one call."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.kinds, self.values = context, builder, signature.args, values
        self.kind = _vector_of(*self.kinds)
        self.type = context.get_value_type(self.kind)

    def vector(self, position: int) -> Any:
        """An argument as a vector; a scalar goes to every lane."""
        value, kind = self.values[position], self.kinds[position]
        if isinstance(kind, VectorType):
            return value
        scalar = self.context.cast(self.builder, value, kind, self.kind.dtype)
        single = self.builder.insert_element(self.type(ir.Undefined), scalar, INT32(0))
        return self.shuffle(single, [0] * self.kind.lanes)

    def shuffle(self, vector: Any, order: list[int]) -> Any:
        return self.builder.shuffle_vector(vector, vector, ir.VectorType(INT32, len(order))(order))

    def address(self) -> Any:
        """The vector that starts in the first argument, an array, at the second."""
        data = self.context.make_array(self.kinds[0])(self.context, self.builder, self.values[0]).data
        offset = self.context.cast(self.builder, self.values[1], self.kinds[1], types.intp)
        return self.builder.bitcast(self.builder.gep(data, [offset], inbounds=True), self.type.as_pointer())

    def first_lanes(self) -> Any:
        """A mask of as many lanes as the third argument says."""
        whole = ir.VectorType(INT32, self.kind.lanes)
        count = self.context.cast(self.builder, self.values[2], self.kinds[2], types.int32)
        counts = self.shuffle(self.builder.insert_element(whole(ir.Undefined), count, INT32(0)), [0] * whole.count)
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
    found = [kind for kind in kinds if isinstance(kind, VectorType)]
    found += [VectorType(kind.dtype) for kind in kinds if isinstance(kind, types.Array)]
    found += [VectorType(kind.dtype, kind.count) for kind in kinds if isinstance(kind, types.UniTuple)]
    return found[0] if found else None


def compiled(generate: Callable[[Call], Any], returns: Any = _vector_of) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        count = function.__code__.co_argcount
        typer = [
            lambda a: returns(a),
            lambda a, b: returns(a, b),
            lambda a, b, c: returns(a, b, c),
            lambda a, b, c, d: returns(a, b, c, d),
        ][count - 1]
        type_callable(function)(lambda context: typer)
        lower_builtin(function, *[types.Any] * count)(lambda *call: generate(Call(*call)))
        return function

    return register


def _overload(operation: Any, instruction: str) -> None:
    def generate(*arguments: Any) -> Any:
        call = Call(*arguments)
        return getattr(call.builder, instruction)(call.vector(0), call.vector(1), flags=["contract"])

    def returns(a: Any, b: Any) -> Any:
        return next((kind for kind in (a, b) if isinstance(kind, VectorType)), None)

    type_callable(operation)(lambda context: returns)
    for kinds in (VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType):
        lower_builtin(operation, *kinds)(generate)


for _name, _instruction in ("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv"):
    _overload(getattr(operator, _name), _instruction)
    _overload(getattr(operator, f"i{_name}"), _instruction)
