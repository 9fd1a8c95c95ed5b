"""The mean and variance of all the data, which need no kernel."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.arrays import Floats, as_frames
from hmmkit.errors import HmmkitError


def mean_and_variance(recordings: Iterable[ArrayLike]) -> tuple[Floats, Floats]:
    """Of each column over several arrays of frames, which are read one at a time."""
    count, origin, sums, squares = 0, None, np.zeros(1), np.zeros(1)
    for recording in recordings:
        frames = as_frames(recording, np.float64, None if origin is None else len(origin))
        if len(frames):
            origin = frames[0] if origin is None else origin  # sums around a frame do not cancel
            centred = frames - origin
            count, sums = count + len(frames), sums + centred.sum(0)
            squares = squares + np.einsum("td,td->d", centred, centred)
    if origin is None:
        raise HmmkitError("there are no frames to start the models from")
    return origin + sums / count, np.maximum(squares / count - (sums / count) ** 2, 0)
