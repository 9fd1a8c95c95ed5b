"""A check of values in one pass, for callers to whom NumPy's several would be a large share of the work."""

import numpy as np

from hmmkit.arrays import Floats
from hmmkit.kernels.jit import kernel


@kernel
def count_outside(values: Floats, low: float, high: float, whole: bool, missing: bool) -> int:
    """How many values are out of range, are fractions though `whole`, or are NaN though not `missing`."""
    count = 0
    for index in range(len(values)):
        value = values[index]
        inside = (value >= low) & (value <= high) & ((not whole) | (np.floor(value) == value))
        count += not (inside | (missing & (value != value)))
    return count
