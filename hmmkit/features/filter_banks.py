"""Mel filter banks, as (filters, bins) matrices."""

import numpy as np

from hmmkit.arrays import Floats
from hmmkit.errors import HmmkitError
from hmmkit.features.settings import FeatureSettings


def filter_bank(settings: FeatureSettings) -> Floats:
    """Triangles evenly spaced in mel, in the settings' convention."""
    return _htk_bank(settings) if settings.is_htk else _standard_bank(settings)


def centre_frequencies(settings: FeatureSettings) -> Floats:
    """Where each filter peaks, in hertz."""
    return 700 * np.expm1(_mel_edges(settings)[1:-1] / 1127)


def _standard_bank(settings: FeatureSettings) -> Floats:
    from python_speech_features import get_filterbanks  # it imports SciPy's FFT, which is slow to load

    bank = get_filterbanks(
        settings.filters, settings.fft_length, settings.rate, settings.low_frequency, settings.high_frequency
    )
    if empty := np.count_nonzero(~bank.any(axis=1)):
        raise HmmkitError(
            f"{empty} of the {settings.filters} filters fall between the bins of a "
            f"{settings.fft_length}-point FFT; use fewer filters or a larger fft_size"
        )
    return bank


def _htk_bank(settings: FeatureSettings) -> Floats:
    """The sides are straight in mel, and bins within half a bin of the band's limits are left out."""
    spacing = _nominal_rate(settings) / settings.fft_length
    frequencies = spacing * np.arange(settings.fft_length // 2 + 1)
    edges = _mel_edges(settings)
    heights = 1 - np.abs(_mel(frequencies) - edges[1:-1, None]) / (edges[1] - edges[0])
    low, high = _band(settings)
    return np.maximum(heights, 0) * ((low + spacing / 2 < frequencies) & (frequencies <= high - spacing / 2))


def _nominal_rate(settings: FeatureSettings) -> float:
    """HTK truncates the sample period to a whole number of 100 ns."""
    return 1e7 / (10**7 // settings.rate) if settings.is_htk else settings.rate


def _band(settings: FeatureSettings) -> tuple[float, float]:
    return settings.low_frequency, settings.high_frequency or _nominal_rate(settings) / 2


def _mel_edges(settings: FeatureSettings) -> Floats:
    low, high = _mel(np.array(_band(settings)))
    return np.linspace(low, high, settings.filters + 2)


def _mel(hertz: Floats) -> Floats:
    return 1127 * np.log1p(hertz / 700)
