"""Views of rhythm, from mel band powers (frames, 48) at 100 frames a second."""

import numpy as np

from asm.fusion.summaries import joined, merged, quantiles, stretches, triangles
from hmmkit.arrays import Floats

_MODULATION_FRAMES, _BEAT_FRAMES, _LAGS = 512, 800, 400
_RATES = np.geomspace(0.4, 36, 18)  # in hertz
_RATE_BANK = triangles(np.fft.rfftfreq(_MODULATION_FRAMES, 0.01), _RATES, np.maximum(0.27 * _RATES, 0.2))
_OCTAVES_OF_LAG = [8, 16, 32, 64, 128, 256]


def modulation(powers: Floats) -> Floats:
    """How deeply each of 12 bands swings at each rate."""
    envelopes = merged(np.sqrt(np.sqrt(powers)), 4)
    tapered = stretches(envelopes, _MODULATION_FRAMES, 128) * np.hanning(_MODULATION_FRAMES).astype(np.float32)
    depths = abs(np.fft.rfft(tapered)) @ _RATE_BANK / (envelopes.mean(axis=0)[:, None] + 0.02)
    return joined(np.log(depths + 0.01).mean(axis=0))


def onset_strength(powers: Floats) -> Floats:
    """(frames, 5): the rises in four bands, and in all."""
    rises = merged(np.maximum(np.diff(np.log(powers + 1e-3), axis=0), 0), 12)
    rises = np.column_stack([rises, rises.mean(axis=1)])
    return rises[2:] + 2 * rises[1:-1] + rises[:-2]


def periodicity(onsets: Floats) -> Floats:
    """The onsets' autocorrelation (stretches, bands, lags)."""
    products = np.fft.irfft(abs(np.fft.rfft(stretches(onsets, _BEAT_FRAMES, 200), 2 * _BEAT_FRAMES)) ** 2)
    return products[..., :_LAGS] / (products[..., :1] + 1e-3)


def pulse(onsets: Floats, periods: Floats) -> Floats:
    """How clear and steady the beat is at each octave of tempo, and how sharp and dense the onsets are."""
    peaks, overall = np.maximum.reduceat(periods, _OCTAVES_OF_LAG, axis=2), periods.mean(axis=0)
    scaled = (onsets - onsets.mean(axis=0)) / (onsets.std(axis=0) + 1e-3)
    return joined(
        peaks.mean(axis=0),
        peaks.std(axis=0),
        np.maximum.reduceat(overall, _OCTAVES_OF_LAG, axis=1),
        np.minimum.reduceat(overall, _OCTAVES_OF_LAG, axis=1),
        quantiles(scaled, (0.1, 0.5, 0.9, 0.99)),
        np.log(onsets.mean(axis=0) + 1e-3),
        (scaled[1:-1] > np.maximum(np.maximum(scaled[2:], scaled[:-2]), 1)).mean(axis=0),
    )


def metre(periods: Floats) -> Floats:
    """The rhythm's pattern at any tempo: on a log axis of lag a change of tempo is a shift, which a spectrum hides."""
    lags = np.geomspace(6, _LAGS - 1, 256)
    warped = np.array([np.interp(lags, np.arange(_LAGS), band) for band in periods.mean(axis=0)])
    return joined(np.sqrt(merged(abs(np.fft.rfft(warped * np.sqrt(lags / 100), 512))[:, :120], 3)))
