"""Views of the spectrum's shape and change, from log mel bands (frames, 48) at 100 frames a second."""

import numpy as np

from asm.fusion.summaries import joined, merged, quantiles, smoothed, stretches
from hmmkit.arrays import Floats


def levels(bands: Floats) -> Floats:
    """Five percentiles of each pair of bands."""
    return joined(quantiles(merged(bands, 2), (0.05, 0.25, 0.5, 0.75, 0.95)))


def flux(bands: Floats) -> Floats:
    """How much the bands change over 10 to 270 ms, and whether by sudden rises."""
    broad, parts = merged(bands, 4), []
    for lag in 1, 3, 9, 27:
        change = broad[lag:] - broad[:-lag]
        spread = change.std(axis=0) + 1e-4
        fine = merged(abs(bands[lag:] - bands[:-lag]).mean(axis=0, keepdims=True), 4)
        skew = (change * change * change).mean(axis=0) / spread**3
        parts += [np.log(spread), skew, abs(change).mean(axis=0) / spread, np.log(fine + 1e-4)]
    return joined(*parts)


def patches(bands: Floats, step: int, length: int, merge: int) -> Floats:
    """Frames that each hold `length` steps of the spectrogram, less each band's mean: its movement alone."""
    found = stretches(smoothed(merged(bands, merge), step)[::step], length, 1)
    return found.reshape(len(found), -1)


def textures(bands: Floats) -> Floats:
    """Frames that each hold the level and the unrest of 12 bands over half a second."""
    broad = merged(bands, 4)
    quick, slow = (smoothed(change, 50) for change in (abs(broad[5:-3] - broad[3:-5]), (broad[8:] - broad[:-8]) ** 2))
    return np.hstack([smoothed(broad[4:-4], 50) / 3, np.log(quick + 0.02), np.log(slow + 0.02) / 2])[::10]
