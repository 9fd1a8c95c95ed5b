"""The columns that each frame gets from its own samples: MFCC, filter bank or PLP, and energy."""

import numpy as np

from hmmkit.arrays import Floats
from hmmkit.features.filter_banks import filter_bank
from hmmkit.features.plp import plp_cepstra
from hmmkit.features.settings import FeatureSettings
from hmmkit.features.spectra import Analyser

_STANDARD_FLOOR = 2.0**-52  # what python_speech_features puts in place of zero
_HTK_LOG_ZERO = -1e10


class Statics:
    """Turns samples into (frames, settings.statics) columns. samples[0] comes before the first frame."""

    def __init__(self, settings: FeatureSettings) -> None:
        self._settings = settings
        floor = 0.0 if settings.kind == "melspec" else 1.0 if settings.is_htk else _STANDARD_FLOOR
        logarithm = settings.kind in ("mfcc", "fbank")
        mix = _ordered_and_liftered(_dct(settings), settings).T if settings.kind == "mfcc" else None
        self._analyser = Analyser(settings, filter_bank(settings), floor, logarithm, mix)

    def __call__(self, samples: Floats) -> Floats:
        columns, energy = self._analyser(samples)
        if self._settings.kind == "plp":
            columns = _ordered_and_liftered(plp_cepstra(columns, self._settings), self._settings)
        if self._settings.energy:
            columns = np.column_stack((columns, self._log_energy(energy)))
        return np.ascontiguousarray(columns, np.float32)

    def _log_energy(self, energy: Floats) -> Floats:
        logs = np.log(np.maximum(energy, _STANDARD_FLOOR))
        return np.where(energy > 0, logs, _HTK_LOG_ZERO) if self._settings.is_htk else logs


def _dct(settings: FeatureSettings) -> Floats:
    """(filters, cepstra). HTK scales c0 like the rest, so its transform is not quite orthonormal."""
    angles = np.outer(np.arange(settings.filters) + 0.5, np.arange(settings.cepstra)) * np.pi
    basis = np.sqrt(2 / settings.filters) * np.cos(angles / settings.filters)
    if not settings.is_htk:
        basis[:, 0] /= np.sqrt(2)
    return basis


def _ordered_and_liftered(cepstra: Floats, settings: FeatureSettings) -> Floats:
    """The columns that are kept of c0, c1, ... HTK puts c0 last."""
    zeroth, rest = [0] * settings.c0, list(range(1, settings.cepstra))
    orders = np.array(rest + zeroth if settings.is_htk else zeroth + rest)
    gains = 1 + settings.lifter / 2 * np.sin(np.pi * orders / settings.lifter) if settings.lifter else 1.0
    return cepstra[:, orders] * gains
