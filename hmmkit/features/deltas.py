"""Time derivatives of feature frames."""

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.arrays import Floats, as_frames, precision_of
from hmmkit.errors import HmmkitError


def add_deltas(
    frames: ArrayLike,
    orders: int = 2,
    window: int = 2,
    acceleration_window: int | None = None,
    simple: bool = False,
) -> Floats:
    """(frames, width) becomes (frames, width * (1 + orders)): the input, its deltas, their deltas, ...

    A delta is the least-squares slope over `window` frames on each side, with the first and last frames
    repeated; with `simple`, it is the slope between the two ends. Later orders use `acceleration_window` if
    that is given. S. Furui, IEEE Trans. ASSP 34(1), 1986.

    >>> add_deltas([[0.0], [2.0], [4.0]], orders=1, window=1).tolist()
    [[0.0, 1.0], [2.0, 2.0], [4.0, 1.0]]
    """
    later = window if acceleration_window is None else acceleration_window
    if orders < 0 or min(window, later) < 1:
        raise HmmkitError(
            f"deltas need 0 or more orders and windows of 1 or more, not {orders} and {min(window, later)}"
        )
    parts = [as_frames(frames, precision_of(frames))]
    for order in range(orders):
        parts.append(_slopes(parts[-1], later if order else window, simple))
    if not parts[0].size:
        return np.concatenate(parts, axis=1)
    row = np.dtype((np.void, parts[0][0].nbytes))  # NumPy joins single items much faster than short rows
    return np.concatenate([part.view(row) for part in parts], axis=1).view(parts[0].dtype)


def _slopes(frames: Floats, window: int, simple: bool) -> Floats:
    padded = np.concatenate([frames[:1]] * window + [frames] + [frames[-1:]] * window)
    lags = [window] if simple else range(1, window + 1)
    scale = 2 * sum(lag * lag for lag in lags)
    slopes, term = np.zeros_like(frames), np.empty_like(frames)
    for lag in lags:
        np.subtract(padded[window + lag :][: len(frames)], padded[window - lag :][: len(frames)], out=term)
        slopes += np.multiply(term, lag / scale, out=term)
    return slopes
