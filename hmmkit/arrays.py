"""Checks, index arithmetic and allocation that stand between users' arrays and the kernels."""

import ctypes
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hmmkit.errors import HmmkitError

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

NONE = -1  # an index that points at nothing


def for_kernel(values: ArrayLike, dtype: DTypeLike) -> NDArray[Any]:
    """Contiguous and writable, since Numba would compile a kernel again for any other kind of array."""
    array = np.asarray(values, dtype=dtype, order="C")
    return array if array.flags.writeable and array.flags.aligned else array.copy()


def precision_of(values: ArrayLike) -> np.dtype[Any]:
    """float32 stays float32; everything else is computed in float64."""
    return np.dtype(np.float32 if np.asarray(values).dtype.type is np.float32 else np.float64)


def within(values: NDArray[Any], low: float, high: float) -> bool:
    """Whether low < value < high for all the values, none being NaN."""
    # On small arrays argmin starts several times as fast as min.
    return not values.size or (low < values.item(values.argmin()) and values.item(values.argmax()) < high)


def as_frames(values: ArrayLike, dtype: DTypeLike, width: int | None = None) -> Floats:
    """A (frames, width) array of finite numbers, ready for a kernel."""
    frames = for_kernel(values, dtype)
    if frames.ndim != 2 or (width is not None and frames.shape[1] != width):
        wanted = "dimensions" if width is None else width
        raise HmmkitError(f"the frames have shape {frames.shape}, but (frames, {wanted}) is needed")
    if not within(frames, -math.inf, math.inf):
        frame, column = np.argwhere(~np.isfinite(frames))[0]
        raise HmmkitError(f"frame {frame} holds {frames[frame, column]} in column {column}; values must be finite")
    return frames


def as_indices(values: ArrayLike, size: int, what: str, lowest: int = 0) -> Ints:
    """A vector of int32 indices, each checked to lie in [lowest, size)."""
    indices = np.asarray(values)
    if indices.ndim != 1 or (indices.size and indices.dtype.kind not in "iu"):
        raise HmmkitError(f"{what} must be a list of whole numbers")
    if not within(indices, lowest - 1, size):
        outside = indices[(indices < lowest) | (indices >= size)][0]
        raise HmmkitError(f"{what} holds {outside}, outside the range {lowest} to {size - 1}")
    return for_kernel(indices, np.int32)


def offsets_of(counts: ArrayLike) -> Ints:
    """Where each of several runs starts, and where the last ends: (2, 3) gives (0, 2, 5)."""
    ends = np.asarray(counts).cumsum()
    offsets = np.zeros(len(ends) + 1, np.int32)
    offsets[1:] = ends
    return offsets


def owners_of(offsets: Ints) -> Ints:
    """The run that each entry belongs to: offsets (0, 2, 5) give (0, 0, 1, 1, 1)."""
    return np.arange(len(offsets) - 1, dtype=np.int32).repeat(offsets[1:] - offsets[:-1])


def ranges(starts: Ints, counts: Ints) -> Ints:
    """Several aranges joined: starts (7, 2) and counts (2, 3) give (7, 8, 2, 3, 4)."""
    offsets = offsets_of(counts)
    return (starts - offsets[:-1]).repeat(counts) + np.arange(offsets[-1], dtype=np.int32)


def sum_by(groups: Ints, values: NDArray[Any], size: int) -> Floats:
    """Add up the rows of `values` that have the same group: (size, ...) in float64."""
    width = math.prod(values.shape[1:])
    cells = groups.astype(np.intp)[:, None] * width + np.arange(width)
    sums = np.bincount(cells.ravel(), values.ravel(), size * width)
    return sums.astype(np.float64, copy=False).reshape(size, *values.shape[1:])


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line, where vectors load fastest."""
    return aligned_empty(shape, dtype, np.zeros)


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike, allocate: Callable[..., Any] = np.empty) -> NDArray[Any]:
    """The same, with no values."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = allocate(size + 64, np.uint8)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(memory)) % 64  # memory.ctypes is slow to make
    return np.ndarray(shape, dtype, memory, start)
