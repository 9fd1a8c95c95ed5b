"""Partials: how clear and steady they are, how they glide, and which notes they make."""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from asm.fusion.summaries import joined, merged, quantiles, smoothed, triangles
from hmmkit.arrays import Floats

_OCTAVES, _STEPS = 6, 36  # from 110 Hz, in thirds of a semitone
_FLATNESS_EDGES = np.array([50, 200, 400, 800, 1600, 3200, 5000, 8000])
_NEIGHBOURS = 13


class Partials:
    """From magnitude spectra (frames, bins), 30 ms apart, whose bins are `spacing` hertz apart."""

    def __init__(self, spectra: Floats, spacing: float) -> None:
        edges = (_FLATNESS_EDGES / spacing).astype(int)
        spectra = spectra[:, : edges[-1]] + 1e-4
        self._flatness = np.column_stack([_flatness(spectra[:, low:high]) for low, high in pairwise(edges)])
        self._magnitudes = spectra @ _bank(edges[-1], spacing) + 3e-4
        logs = np.log(self._magnitudes)
        around = smoothed(np.pad(logs.T, [(_NEIGHBOURS // 2,) * 2, (0, 0)], "symmetric"), _NEIGHBOURS).T
        self._peaks = (logs - around).reshape(-1, _OCTAVES, _STEPS)
        self._clarity = _dot(self._peaks, self._peaks) + 1e-3
        # Optical flow along the axis of pitch.
        slopes = np.asarray(np.gradient(self._peaks, axis=2))
        slopes = slopes[1:] + slopes[:-1]
        self._glides = _dot(np.diff(self._peaks, axis=0), slopes) / (_dot(slopes, slopes) + 0.01)
        # Each octave's angle is the tuning, and its length is how well the partials keep to it.
        profile = np.maximum(self._peaks, 0).mean(axis=0)
        self._tuning = profile @ np.exp(2j * np.pi * np.arange(_STEPS) / 3) / (profile.sum(axis=1) + 1e-6)

    def statistics(self) -> Floats:
        """One vector of each octave's steadiness, glide, vibrato, tuning and clarity."""
        runs = self._glides[: len(self._glides) // 32 * 32].reshape(-1, 32, _OCTAVES)
        vibrato = np.add.reduceat(abs(np.fft.rfft(runs, axis=1)).mean(axis=0), [0, 1, 3, 5, 8, 12])
        return joined(
            *(quantiles(self._steadiness(lag)) for lag in (1, 2, 4, 8, 16, 32)),
            np.log(quantiles(abs(self._glides), (0.25, 0.5, 0.9)) + 1e-3),
            np.log(vibrato + 1e-3),
            abs(self._tuning),
            self._peaks.mean(axis=0).std(axis=1),
            quantiles(np.log(self._clarity)),
        )

    def frames(self) -> Floats:
        """Each octave's clarity, steadiness and glide, and seven bands' spectral flatness."""
        glides = np.log(abs(self._glides[1:]) + 0.02)
        return np.hstack([np.log(self._clarity[2:]), self._steadiness(2), glides, self._flatness[2:]])

    def notes(self) -> Floats:
        """The strength of each semitone (frames, 72), in the song's own tuning."""
        peaks = np.maximum(self._peaks, 0).reshape(len(self._peaks), -1)
        offset = np.angle(self._tuning[:-1].sum() * np.exp(-2j * np.pi / 3)) * 3 / (2 * np.pi)
        steps = np.arange(_OCTAVES * _STEPS, dtype=float)
        return peaks @ triangles(steps, steps[1::3] + offset, np.array(1.5)) * np.sqrt(merged(self._magnitudes, 3))

    def _steadiness(self, lag: int) -> Floats:
        return _dot(self._peaks[lag:], self._peaks[:-lag]) / np.sqrt(self._clarity[lag:] * self._clarity[:-lag])


@lru_cache
def _bank(bins: int, spacing: float) -> Floats:
    centres = 110 * 2 ** ((np.arange(_OCTAVES * _STEPS) - 1) / _STEPS)
    return triangles(np.arange(bins) * spacing, centres, np.maximum(centres * (2 ** (1 / _STEPS) - 1), spacing))


def _flatness(band: Floats) -> Floats:
    return np.log(band.mean(axis=1)) - np.log(band).mean(axis=1)


def _dot(first: Floats, second: Floats) -> Floats:
    return np.einsum("tos,tos->to", first, second)
