"""The check that every run of samples passes."""

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.arrays import Floats
from hmmkit.errors import HmmkitError

_LOUDEST = 1e8  # far past full scale, yet its power spectrum still fits in float32


def as_samples(values: ArrayLike, first: int = 0) -> Floats:
    """Mono float32 samples with full scale at 1. Messages number the samples from `first`."""
    samples = np.asarray(values)
    if samples.ndim != 1:
        raise HmmkitError(f"the samples have shape {samples.shape}, but one channel is needed; take the channels' mean")
    if samples.dtype.kind == "i" and samples.itemsize in (2, 4):
        return samples.astype(np.float32) / 2.0 ** (8 * samples.itemsize - 1)
    if samples.dtype.kind != "f":
        raise HmmkitError(f"the samples are {samples.dtype}, but floats, int16 or int32 are needed")
    if samples.size and not max(-float(samples.min()), float(samples.max())) <= _LOUDEST:
        index = np.argmin(np.abs(samples) <= np.float64(_LOUDEST))
        raise HmmkitError(
            f"sample {first + index} is {samples[index]:g}, but samples must be finite, with full scale at 1"
        )
    return samples.astype(np.float32, copy=False)
