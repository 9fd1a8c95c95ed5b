"""Perceptual linear prediction on a mel filter bank.

H. Hermansky, "Perceptual linear predictive (PLP) analysis of speech", JASA 87(4), 1990. Arrays inside are
(coefficients, frames), and only elementwise steps touch them, so no frame depends on its neighbours.
"""

import numpy as np

from hmmkit.arrays import Floats
from hmmkit.features.filter_banks import centre_frequencies
from hmmkit.features.settings import FeatureSettings


def plp_cepstra(bands: Floats, settings: FeatureSettings) -> Floats:
    """(frames, cepstra) from positive (frames, filters) outputs. c0 is the log of the prediction error."""
    square = centre_frequencies(settings)[:, None] ** 2
    equal_loudness = (square / (square + 1.6e5)) ** 2 * (square + 1.44e6) / (square + 9.61e6)
    loudness = np.multiply(bands.T, equal_loudness, order="C") ** settings.compression
    spectrum = np.concatenate((loudness[:1], loudness, loudness[-1:]))
    predictor, error = _levinson(np.fft.irfft(spectrum, axis=0)[: settings.lpc_order + 1])
    cepstra = np.zeros((settings.cepstra, len(bands)))
    cepstra[0] = np.log(error)
    cepstra[1 : settings.lpc_order + 1] = predictor[: settings.cepstra - 1]
    for n in range(2, settings.cepstra):
        for k in range(max(1, n - settings.lpc_order), n):
            cepstra[n] += k / n * cepstra[k] * predictor[n - k - 1]
    return cepstra.T


def _levinson(autocorrelation: Floats) -> tuple[Floats, Floats]:
    """The predictor's coefficients, for lags from 1, and its error."""
    predictor, error = np.zeros_like(autocorrelation[1:]), autocorrelation[0]
    for order in range(len(predictor)):
        predicted = sum(predictor[:order] * autocorrelation[order:0:-1])
        reflection = (autocorrelation[order + 1] - predicted) / error
        predictor[:order] -= reflection * predictor[:order][::-1]
        predictor[order] = reflection
        error = error * (1 - reflection**2)
    return predictor, error
