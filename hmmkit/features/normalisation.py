"""Normalisation over a whole recording."""

import math

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.arrays import Floats, as_frames, precision_of


def normalise(frames: ArrayLike, variance: bool = True) -> Floats:
    """(frames, width) with each column at mean 0 and, with `variance`, deviation 1. Constant ones become 0.

    >>> normalise([[1.0, 5.0], [5.0, 5.0]]).tolist()
    [[-1.0, 0.0], [1.0, 0.0]]
    """
    values = as_frames(frames, precision_of(frames))
    centred = values - values[:1]  # so that a constant column is exactly zero, whatever its mean rounds to
    if len(values):
        centred -= (np.einsum("td->d", centred, dtype=np.float64) / len(values)).astype(values.dtype)
        if variance:
            deviations = np.sqrt(np.einsum("td,td->d", centred, centred, dtype=np.float64) / len(values))
            centred /= np.where(deviations > 0, deviations, 1).astype(values.dtype)
    return centred


def normalise_energy(log_energy: ArrayLike, scale: float = 0.1, silence_floor: float = 50.0) -> Floats:
    """(frames,) log energies, floored `silence_floor` decibels below their peak, scaled, and peaking at 1."""
    values = np.asarray(log_energy, precision_of(log_energy))
    below_peak = np.minimum(values.max(initial=-np.inf) - values, silence_floor * math.log(10) / 10)
    return 1 - scale * below_peak
