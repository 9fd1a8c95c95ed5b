"""Views of harmony. None of them changes if the music is transposed."""

import numpy as np

from asm.fusion.summaries import joined, quantiles, smoothed, unit_rows
from hmmkit.arrays import Floats

_TRANSPOSITIONS = (np.arange(12)[:, None] + np.arange(12)) % 12
_MAJOR_KEY = np.array([6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88])  # Krumhansl's profile


def chroma_of(notes: Floats) -> Floats:
    """(frames, 12) of length 1, 90 ms apart, from the semitones (frames, 72) of frames that are 30 ms apart."""
    return unit_rows(smoothed(notes[:, :60].reshape(-1, 5, 12).sum(axis=1), 5)[::3])


def intervals(notes: Floats) -> Floats:
    """Which intervals sound together, which start together, and which follow each other."""
    notes = unit_rows(notes)
    starts = np.maximum(notes[4:] - notes[:-4], 0)
    held, started = np.fft.rfft(notes, 128), np.fft.rfft(starts, 128) / np.sqrt((starts**2).sum(axis=1).mean() + 1e-4)
    steps = (np.roll(np.fft.irfft(_lagged(started, lag)), 12)[:25] for lag in (5, 12))
    return joined(np.fft.irfft(_lagged(held, 0))[1:37], np.fft.irfft(_lagged(started, 0))[1:37], *steps)


def changes(chroma: Floats) -> Floats:
    """The size of each Fourier component of the chroma, and how long it lasts."""
    components = np.fft.rfft(chroma)
    power = _lagged(components, 0).real + 1e-6
    return joined(
        quantiles(abs(components)),
        *(_lagged(components, lag).real / power for lag in (2, 5, 11, 22, 44)),
        *(abs(smoothed(components, size)).mean(axis=0) for size in (11, 44, len(chroma))),
    )


def triads(chroma: Floats) -> Floats:
    """Third moments of the frames and of their mean. Unlike intervals, they tell major from minor."""
    mean, parts = chroma.mean(axis=0, keepdims=True), []
    for frames in chroma, mean / (mean.std() + 1e-3):
        turned = _transpositions(frames - frames.mean(axis=1, keepdims=True)).reshape(-1, 12)
        parts.append(((turned * turned[:, :1]).T @ turned / len(frames))[np.triu_indices(12)])
    return joined(*parts)


def degrees(chroma: Floats, notes: Floats) -> Floats:
    """The use of each degree of the scale. Keys are weighted by their fit, so a near tie causes no jump."""
    mean, bass = chroma.mean(axis=0), notes[:, :12].mean(axis=0)
    keys = np.exp(20 * _transpositions(unit_rows(mean - mean.mean())) @ unit_rows(_MAJOR_KEY - _MAJOR_KEY.mean()))
    spread = chroma.std(axis=0) + 1e-3
    correlation = np.cov(chroma.T) / np.outer(spread, spread)
    first, second = (_TRANSPOSITIONS[:, index] for index in np.triu_indices(12, 1))
    in_each_key = np.hstack(
        [*map(_transpositions, (mean, spread, bass / (bass.sum() + 1e-6))), correlation[first, second]]
    )
    return joined(keys / keys.sum() @ in_each_key)


def _transpositions(chroma: Floats) -> Floats:
    """(..., 12, 12): row k has pitch class k first."""
    return chroma[..., _TRANSPOSITIONS]


def _lagged(spectra: np.ndarray, lag: int) -> np.ndarray:
    return (spectra[lag:] * spectra[: len(spectra) - lag].conj()).mean(axis=0)
