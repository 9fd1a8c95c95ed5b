"""Framing and the FFT: the step that every kind of feature shares."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.arrays import Floats, aligned_zeros, as_indices, for_kernel, offsets_of, ranges
from hmmkit.features.samples import as_samples
from hmmkit.features.settings import FeatureSettings
from hmmkit.kernels.simd import lanes
from hmmkit.kernels.spectrum import Banded, Filtering, Fourier, Framing, analyse

_TAPERS: dict[str, Callable[[int], Floats]] = {
    "hamming": np.hamming,
    "hann": np.hanning,
    "rectangular": np.ones,
}


class Analyser:
    """Computes mix @ log(max(bank @ spectrum, floor)) for each frame. A matrix left out is the identity."""

    def __init__(
        self,
        settings: FeatureSettings,
        bank: Floats | None = None,
        floor: float = 0.0,
        logarithm: bool = False,
        mix: Floats | None = None,
    ) -> None:
        self._settings = settings
        size = settings.fft_length
        # HTK keeps samples at the scale of int16; python_speech_features divides power by the FFT size.
        self._sample_scale = 32768.0 if settings.is_htk else 1.0
        self._spectrum_scale = 1.0 if settings.is_htk else size**-0.5
        taper = _TAPERS[settings.taper](settings.window_samples) * self._sample_scale * self._spectrum_scale
        self._framing = Framing(
            int(settings.hop_samples),
            taper.astype(np.float32),
            float(settings.preemphasis),
            settings.is_htk,
            bool(settings.remove_offset),
            bool(settings.raw_energy),
        )
        self._fourier = _fourier_tables(size)
        filters = _banded(bank, size // 2 + 1)
        outputs = _banded(mix, len(filters.starts))
        self._filtering = Filtering(bool(settings.power), filters, float(floor), logarithm, outputs)
        self._outputs = len(outputs.starts)
        self._scratch_rows = max(size, len(filters.starts), self._outputs) + 1

    def __call__(self, samples: Floats) -> tuple[Floats, Floats]:
        """The (frames, outputs) results and (frames,) energies. samples[0] comes before the first frame."""
        samples = for_kernel(samples, np.float32)
        out = np.empty((self._settings.frame_count(len(samples) - 1), self._outputs + 1), np.float32)
        if len(out):
            work, spare = aligned_zeros((2, self._scratch_rows, lanes(samples)), np.float32)
            analyse(samples, self._framing, self._fourier, self._filtering, work, spare, out)
        scale = self._sample_scale if self._framing.raw_energy else 1 / self._spectrum_scale
        return out[:, :-1], out[:, -1] * scale**2


def power_spectra(samples: ArrayLike, settings: FeatureSettings) -> Floats:
    """The (frames, fft_length // 2 + 1) spectra that the filter bank sees; magnitudes if not `power`.

    Bin k lies at k * rate / fft_length hertz.
    """
    spectra, _ = _plain_analyser(settings)(np.concatenate((np.zeros(1, np.float32), as_samples(samples))))
    return spectra


@lru_cache(8)
def _plain_analyser(settings: FeatureSettings) -> Analyser:
    return Analyser(settings)


def _fourier_tables(size: int) -> Fourier:
    reversed_bits = np.zeros(1, np.int32)
    while len(reversed_bits) < size // 2:
        reversed_bits = np.concatenate((2 * reversed_bits, 2 * reversed_bits + 1))
    rows = as_indices((2 * reversed_bits[:, None] + [0, 1]).ravel(), size, "the FFT's order")
    angles = 2 * np.pi * np.arange(size // 2) / size
    return Fourier(rows, np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32))


def _banded(matrix: Floats | None, columns: int) -> Banded:
    if matrix is None:
        diagonal = np.arange(columns + 1, dtype=np.int32)
        return Banded(diagonal[:-1], diagonal, np.ones(columns, np.float32))
    used = matrix.reshape(len(matrix), columns) != 0
    starts = used.argmax(axis=1)
    counts = columns - used[:, ::-1].argmax(axis=1) - starts
    weights = matrix.ravel()[ranges(starts + columns * np.arange(len(matrix)), counts)]
    return Banded(starts.astype(np.int32), offsets_of(counts), weights.astype(np.float32))
