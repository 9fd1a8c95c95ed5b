"""Giving each frame wholly to one state or one Gaussian, as Viterbi training does."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.arrays import Ints, as_indices
from hmmkit.errors import HmmkitError
from hmmkit.kernels.statistics import VISIT
from hmmkit.models.mixtures import Mixtures


def as_alignment(values: ArrayLike, mixtures: Mixtures, frames: int, lowest: int = 0) -> Ints:
    """A state for each of so many frames, checked."""
    states = as_indices(values, len(mixtures), "the alignment", lowest)
    if len(states) != frames:
        raise HmmkitError(f"an alignment has {len(states)} states for {frames} frames")
    return states


def certain_visits(states: Ints) -> Any:
    """VISIT records that give each frame wholly to one state."""
    visits = np.empty(len(states), VISIT)
    visits["weight"], visits["frame"], visits["state"] = 1.0, np.arange(len(states)), states
    return visits


@lru_cache(maxsize=1)
def single_gaussians(mixtures: Mixtures) -> Mixtures:
    """A state for each component. Moments collected with it serve for `mixtures`."""
    count = len(mixtures.weights)
    return replace(mixtures, offsets=np.arange(count + 1), weights=np.ones(count))
