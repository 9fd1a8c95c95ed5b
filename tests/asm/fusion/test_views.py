import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import norm

from asm import Settings
from asm.fusion import harmony
from asm.fusion.analysis import analysis_of
from asm.fusion.excerpts import excerpts_of
from asm.fusion.fisher import Background
from asm.fusion.landmarks import Landmarks
from asm.fusion.pitch import Partials
from asm.recording import Recording
from hmmkit.features import FeatureSettings, power_spectra

RATE = 22050


def analysed(samples):
    return analysis_of(Recording("song", Settings(), samples=np.asarray(samples, np.float32)))


def tones(semitones, seconds=3):
    time = np.arange(seconds * RATE) / RATE
    return sum(0.1 * np.sin(2 * np.pi * 110 * 2 ** (semitone / 12) * time) for semitone in semitones)


def test_level_and_silence_change_no_view(rng):
    samples = rng.normal(0, 0.1, 10 * RATE) * np.repeat(rng.random(50), RATE // 5)
    first, second = np.split(samples / 4, 2)
    silence = np.zeros(5 * RATE)
    plain, padded = analysed(samples), analysed(np.concatenate([silence, first, silence, second, silence]))
    for name in plain.dtype.names:
        np.testing.assert_allclose(padded[name], plain[name], atol=1e-3, err_msg=name)


@pytest.mark.parametrize("samples", [np.ones(RATE), np.eye(1, RATE, 500)[0], 1e-30 * tones([24]), tones([36])[:2000]])
def test_odd_sounds_have_finite_views(samples):
    analysis = analysed(samples)
    assert all(np.isfinite(analysis[name]).all() for name in analysis.dtype.names)


def test_a_long_recording_gives_few_excerpts_from_all_through_it():
    rate = 10
    pieces = (np.where(np.arange(30 * rate) <= number, 1.0, -1.0) for number in range(250))
    numbers = (excerpts_of(pieces, rate) > 0).sum(axis=1) - 1
    assert numbers.tolist() == list(range(0, 250, 16))


def test_the_modulation_peaks_at_the_rate_of_a_tremolo(rng):
    swing = 1 + 0.8 * np.sin(2 * np.pi * 4.3 * np.arange(9 * RATE) / RATE)
    depths = analysed(rng.normal(0, 0.1, len(swing)) * swing)["modulation"].reshape(12, 18).mean(axis=0)
    assert np.geomspace(0.4, 36, 18)[depths.argmax()] == pytest.approx(4.3, rel=0.05)


@pytest.mark.parametrize("detuning", [0, 0.2, -0.2, 0.4, -0.4])
def test_notes_are_found_in_any_tuning(rng, detuning):
    settings = FeatureSettings(window=0.093, hop=0.03, fft_size=4096, taper="hann", preemphasis=0, power=False)
    hiss = rng.normal(0, 0.01, 3 * RATE)  # as in a recording: with no floor at all, the tuning is unreliable
    spectra = power_spectra(tones(np.array([27, 31, 34, 48]) + detuning) + hiss, settings)
    notes = Partials(spectra, RATE / 4096).notes().mean(axis=0)
    strongest = np.argsort(-notes)
    assert sorted(strongest[:4]) == [27, 31, 34, 48] and notes[strongest[4]] < notes[strongest[3]] / 3


def test_harmony_knows_no_key_but_tells_major_from_minor(rng):
    notes = np.zeros((400, 72), np.float32)
    notes[:, 12:48] = rng.random((400, 36)) ** 8

    def views(notes):
        chroma = harmony.chroma_of(notes)
        found = harmony.intervals(notes), harmony.changes(chroma), harmony.triads(chroma)
        return np.hstack([*found, harmony.degrees(chroma, notes)])

    np.testing.assert_allclose(views(np.roll(notes, 5, axis=1)), views(notes), atol=1e-3)
    major, minor = (np.isin(np.arange(12), [0, third, 7])[None] / 3**0.5 for third in (4, 3))
    assert abs(harmony.triads(major) - harmony.triads(minor)).max() > 1


def test_a_fisher_vector_is_the_likelihoods_gradient(rng):
    background = Background.fit(rng.normal(size=(400, 3)).astype(np.float32), 2, 3, seed=0)
    frames = rng.normal(0.5, 1.5, (50, 3)).astype(np.float32)
    points = (frames - background.centre) @ background.whitening

    def likelihood(changes):
        weights, deviations = background.weights * np.exp(changes[:, 0]), np.sqrt(background.variances, dtype=float)
        means, deviations = (
            background.means + deviations * changes[:, 1:4],
            deviations * np.exp(changes[:, 4:] / 2**0.5),
        )
        return np.log(norm.pdf(points[:, None], means, deviations).prod(axis=2) @ weights / weights.sum()).mean()

    slopes = np.array([likelihood(step) - likelihood(-step) for step in 1e-5 * np.eye(14).reshape(14, 2, 7)])
    slopes = slopes / np.repeat(background.weights, 7) ** 0.5
    expected = np.sign(slopes) * np.sqrt(abs(slopes) / abs(slopes).sum())
    np.testing.assert_allclose(background.vector(frames), expected, atol=1e-3)


def test_the_landmarks_map_gives_the_sum_of_gaussian_kernels(rng):
    vectors = rng.uniform(size=(30, 25)).astype(np.float32) * np.arange(1, 26, dtype=np.float32)
    vectors[1] = vectors[0]
    landmarks = Landmarks.fit(vectors, np.array([0, 5, 25]), count=100, seed=0)
    mapped, scaled = landmarks.similarities(vectors) @ landmarks.projection(), vectors / vectors.std(axis=0)
    kernels = [np.exp(-cdist(part, part, "sqeuclidean") / 2 / part.shape[1]) for part in np.hsplit(scaled, [5])]
    np.testing.assert_allclose(mapped @ mapped.T, np.mean(kernels, axis=0), atol=0.01)
    assert len(Landmarks.fit(vectors, np.array([0, 25]), count=8, seed=0).songs) == 8
