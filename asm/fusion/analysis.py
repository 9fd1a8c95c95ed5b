"""All that is computed from a song alone, with no model. It is kept, so that every fold shares it."""

from functools import lru_cache

import numpy as np

from asm.fusion import harmony, rhythm, timbre
from asm.fusion.excerpts import excerpts_of
from asm.fusion.pitch import Partials
from asm.recording import Recording, SilenceError, front_end
from hmmkit.arrays import Floats
from hmmkit.features import FeatureSettings, power_spectra

STATISTICS = ("levels", "flux", "modulation", "pulse", "metre", "partials", "intervals", "changes", "triads", "degrees")
HIGHEST_FREQUENCY = 8000  # above it, codecs differ more than songs do
_FULL_POWER = 1e10  # about that of a strong band, on HTK's scale


def analysis_of(recording: Recording) -> np.ndarray:
    """A record for each excerpt. Its fields are the STATISTICS, and the frames that the fitted views read."""
    features = recording.settings.features

    def analyse() -> np.ndarray:
        excerpts = excerpts_of(recording.blocks(), features.rate)
        if not len(excerpts):
            raise SilenceError(f"{recording.path}: there is no sound in it")
        found = [_analysed(excerpt, features) for excerpt in excerpts]
        fields = [(name, np.float32, values.shape) for name, values in found[0].items()]
        return np.array([tuple(each.values()) for each in found], fields)

    return recording.derived("analysis", STATISTICS, analyse, keep=True)


def _analysed(samples: Floats, features: FeatureSettings) -> dict[str, Floats]:
    mel, fine = _resolutions(features.rate)
    powers = front_end(mel).compute(samples) / _FULL_POWER
    bands, onsets = np.log(powers + 1e-5), rhythm.onset_strength(powers)
    partials = Partials(power_spectra(samples, fine), fine.rate / fine.fft_length)
    periods, notes = rhythm.periodicity(onsets), partials.notes()
    chroma = harmony.chroma_of(notes)
    return {
        "levels": timbre.levels(bands),
        "flux": timbre.flux(bands),
        "modulation": rhythm.modulation(powers),
        "pulse": rhythm.pulse(onsets, periods),
        "metre": rhythm.metre(periods),
        "partials": partials.statistics(),
        "intervals": harmony.intervals(notes),
        "changes": harmony.changes(chroma),
        "triads": harmony.triads(chroma),
        "degrees": harmony.degrees(chroma, notes),
        "cepstra": front_end(features).compute(samples),
        "bands": bands,
        "pitch": partials.frames(),
    }


@lru_cache
def _resolutions(rate: int) -> tuple[FeatureSettings, FeatureSettings]:
    """One that is sharp in time, and one that is sharp in pitch."""
    band = {"filters": 48, "low_frequency": 30, "high_frequency": HIGHEST_FREQUENCY}
    size = 1 << round(np.log2(rate / 5.4))
    return (
        FeatureSettings.htk(rate, kind="melspec", window=0.032, taper="hann", preemphasis=0, power=True, **band),
        FeatureSettings(rate, window=0.093, hop=0.03, fft_size=size, taper="hann", preemphasis=0, power=False),
    )
