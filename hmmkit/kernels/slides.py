"""Moving a vector's lanes along by one, with its neighbour's filling the gap."""

from typing import Any

import numpy as np
from llvmlite import ir

from hmmkit.kernels.simd import Vector, _compiled


def _window(call: Any, first: int) -> Any:
    order = ir.VectorType(ir.IntType(32), call.kind.lanes)(list(range(first, first + call.kind.lanes)))
    return call.builder.shuffle_vector(*call.values, order)


@_compiled(lambda call: _window(call, call.kind.lanes - 1))
def slide_up(before: Vector, vector: Vector) -> Vector:
    """The last lane of `before`, then all but the last of `vector`."""
    return np.concatenate((before[-1:], vector[:-1]))


@_compiled(lambda call: _window(call, 1))
def slide_down(vector: Vector, after: Vector) -> Vector:
    """All but the first lane of `vector`, then the first of `after`."""
    return np.concatenate((vector[1:], after[:1]))
