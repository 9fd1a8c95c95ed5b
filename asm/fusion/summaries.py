"""Small operations on (frames, columns) arrays, which the views share."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hmmkit.arrays import Floats


def quantiles(frames: Floats, shares: Sequence[float] = (0.1, 0.5, 0.9)) -> Floats:
    """(shares, columns). A sort is several times as fast as np.quantile."""
    return np.sort(frames, axis=0)[(np.array(shares) * (len(frames) - 1)).astype(int)]


def merged(frames: Floats, size: int) -> Floats:
    """The mean of each run of `size` columns.

    >>> merged(np.array([[1.0, 3.0, 5.0, 9.0]]), 2).tolist()
    [[2.0, 7.0]]
    """
    return np.sum([frames[:, first::size] for first in range(size)], axis=0) / size


def smoothed(frames: np.ndarray, size: int) -> Floats:
    """The mean of every run of `size` frames."""
    sums = np.cumulative_sum(frames, axis=0, dtype=np.result_type(frames, float), include_initial=True)
    return ((sums[size:] - sums[:-size]) / size).astype(frames.dtype)


def stretches(frames: Floats, size: int, step: int) -> Floats:
    """(stretches, columns, size), each less its mean."""
    views = sliding_window_view(np.ascontiguousarray(frames.T), size, axis=1)[:, ::step].swapaxes(0, 1)
    return views - views.mean(axis=2, keepdims=True)


def triangles(positions: Floats, centres: Floats, widths: Floats) -> Floats:
    """A bank (positions, centres) of triangular filters, each of which sums to 1."""
    bank = np.maximum(1 - abs(positions[:, None] - centres) / widths, 0)
    return (bank / bank.sum(axis=0)).astype(np.float32)


def unit_rows(frames: Floats) -> Floats:
    """Each row scaled to length 1. A row of zeros stays so."""
    return frames / (np.linalg.norm(frames, axis=-1, keepdims=True) + 1e-6)


def joined(*parts: Floats) -> Floats:
    """All the values, as one float32 vector."""
    return np.concatenate([part.ravel() for part in parts], dtype=np.float32)
