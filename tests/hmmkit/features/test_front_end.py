import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import python_speech_features as psf
import soundfile

from hmmkit import HmmkitError
from hmmkit.features import FeatureSettings, FrontEnd, add_deltas, normalise, power_spectra, read_audio
from hmmkit.kernels.spectrum import analyse
from hmmkit.settings import read_settings, to_toml

TAPERS = {"hamming": np.hamming, "hann": np.hanning, "rectangular": np.ones}
VARIED = [
    FeatureSettings(),
    FeatureSettings(rate=8000, window=0.01, hop=0.03, deltas=1),
    FeatureSettings(rate=8000, window=0.01, hop=0.01, deltas=0, kind="melspec"),
    FeatureSettings(kind="fbank", energy=True, delta_window=3, acceleration_window=1, remove_offset=True),
    FeatureSettings(kind="plp", absolute_energy=False, simple_differences=True),
    FeatureSettings.htk(16000, kind="plp", c0=True, deltas=2, cepstra=16),
    FeatureSettings.htk(16000, energy=True, deltas=2, subtract_mean=True, absolute_energy=False),
]


@pytest.fixture
def sound(rng):
    time = np.arange(30000)
    return (0.3 * np.sin(time**2 / 5e4) + 0.05 * rng.standard_normal(len(time))).astype(np.float32)


@pytest.mark.parametrize(
    "settings",
    [
        FeatureSettings(),
        FeatureSettings(rate=8000, taper="rectangular", lifter=0, preemphasis=0, cepstra=8),
        FeatureSettings(rate=16000, taper="hann", low_frequency=100, high_frequency=7000, fft_size=1024),
        FeatureSettings(rate=96000, filters=40, cepstra=20),
        FeatureSettings(filters=128),
    ],
)
def test_equals_python_speech_features(sound, settings):
    sound[9000:15000] = 0
    s = settings
    statics = psf.mfcc(
        sound.astype(np.float64), s.rate, s.window, s.hop, s.cepstra, s.filters, s.fft_length,
        s.low_frequency, s.high_frequency, s.preemphasis, s.lifter, appendEnergy=False,
        winfunc=TAPERS[s.taper],
    )  # fmt: skip
    frames = FrontEnd(settings).compute(sound)
    assert len(statics) - len(frames) in (0, 1)  # it pads a last, partial frame
    statics = statics[: len(frames)]
    deltas = psf.delta(statics, 2)
    np.testing.assert_allclose(frames, np.hstack((statics, deltas, psf.delta(deltas, 2))), rtol=0, atol=1e-3)


@pytest.mark.parametrize("size", [4, 8, 16, 64, 512, 2048])
@pytest.mark.parametrize("power", [True, False])
def test_spectra_match_a_float64_fft(sound, size, power):
    window = max(4, size * 3 // 4 - 1)
    settings = FeatureSettings(rate=8000, window=window / 8000, fft_size=size, power=power, preemphasis=0)
    windows = np.lib.stride_tricks.sliding_window_view(sound, window)[::80] * np.hamming(window)
    expected = np.abs(np.fft.rfft(windows, size, norm="ortho")) ** (1 + power)
    np.testing.assert_allclose(power_spectra(sound, settings), expected, rtol=0, atol=1e-6 * expected.max())


@pytest.mark.parametrize("settings", VARIED)
def test_any_chunking_gives_the_same_frames(rng, sound, settings):
    front_end = FrontEnd(settings)
    for length, cuts in (len(sound), 3), (len(sound), 200), (1500, 1500), (700, 2):
        whole = front_end.compute(sound[:length])
        assert whole.shape == (settings.frame_count(length), settings.width) and whole.dtype == np.float32
        stream = front_end.stream()
        pieces = np.split(sound[:length], np.sort(rng.integers(0, length, cuts)))
        np.testing.assert_array_equal(np.concatenate([*map(stream.push, pieces), stream.finish()]), whole)


def test_a_stream_holds_back_only_the_context_of_the_deltas(sound):
    stream = FrontEnd().stream()
    assert len(stream.push(sound)) == FeatureSettings().frame_count(len(sound)) - 4
    assert len(stream.finish()) == 4
    with pytest.raises(HmmkitError, match="finished"):
        stream.push(sound)


@pytest.mark.parametrize("settings", VARIED)
def test_short_clips_and_silence(settings):
    front_end, window = FrontEnd(settings), settings.window_samples
    for length, count in (0, 0), (window - 1, 0), (window, 1):
        assert front_end.compute(np.zeros(length)).shape == (count, settings.width)
    for level in 0, 1e-30, 1, 1e8:
        assert np.isfinite(front_end.compute(np.full(5000, level, np.float32))).all()


def test_a_click_keeps_its_time(tmp_path):
    samples = np.zeros(22050 * 61, np.float32)
    samples[22050 * 60] = 0.5
    soundfile.write(tmp_path / "click.wav", samples, 22050)
    settings = FeatureSettings()
    frames = FrontEnd(settings).file(tmp_path / "click.wav")
    centre = frames[:, 0].argmax() * settings.frame_period + settings.window / 2
    assert abs(centre - 60) <= settings.frame_period / 2
    assert 61 - settings.frame_period < (len(frames) - 1) * settings.frame_period + settings.window <= 61


def test_files_arrays_and_threads_agree(tmp_path, sound):
    path = tmp_path / "stereo.flac"
    soundfile.write(path, np.tile(sound, 20).reshape(-1, 2), 44100)
    front_end = FrontEnd()
    expected = front_end.compute(read_audio(path, 22050).samples)
    with ThreadPoolExecutor(4) as pool:
        for frames in pool.map(front_end.file, [path] * 8):
            np.testing.assert_array_equal(frames, expected)


def test_any_kind_of_array_gives_the_same_frames_from_one_kernel(sound):
    whole = (sound * 32768).astype(np.int16)
    floats = whole / np.float32(32768)
    floats.flags.writeable = False
    front_end = FrontEnd()
    for samples in (
        whole,
        whole.astype(np.int32) << 16,
        floats.astype(">f8"),
        floats.repeat(2)[::2],
        list(floats),
    ):
        np.testing.assert_array_equal(front_end.compute(samples), front_end.compute(floats))
    assert len(getattr(analyse, "signatures", [])) <= 1


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        ([0.0, 0.0, np.nan], "sample 2 is nan"),
        ([0.0, -1e300], "sample 1 is -1e"),
        (np.zeros((900, 2)), "one channel"),
        (np.zeros(900, np.uint8), "are uint8"),
    ],
)
def test_bad_samples_are_refused(samples, message):
    with pytest.raises(HmmkitError, match=message):
        FrontEnd().compute(samples)


@pytest.mark.parametrize(
    "changes",
    [
        {"rate": 0}, {"hop": 0.0}, {"window": 25.0}, {"window": float("nan")}, {"fft_size": 512},
        {"fft_size": 1000}, {"cepstra": 27}, {"deltas": 3}, {"high_frequency": 12000.0}, {"kind": "mel"},
        {"absolute_energy": False, "deltas": 0},
    ],
    ids=str,
)  # fmt: skip
def test_bad_settings_are_refused_by_name(changes):
    with pytest.raises(HmmkitError, match=f"^{next(iter(changes))} is"):
        FeatureSettings(**changes)


def test_no_filter_is_empty(sound):
    assert FrontEnd(FeatureSettings(kind="melspec", filters=256, deltas=0)).compute(sound).min() > 0
    with pytest.raises(HmmkitError, match="fewer filters"):
        FrontEnd(FeatureSettings(filters=256, fft_size=1024))


@pytest.mark.parametrize("settings", VARIED)
def test_settings_survive_toml(tmp_path, settings):
    (tmp_path / "features.toml").write_text(to_toml(settings))
    assert read_settings(tmp_path / "features.toml", FeatureSettings()) == settings


def test_settings_load_no_heavy_library():
    code = "import sys; from hmmkit.features import FeatureSettings; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numba", "scipy", "av"} & set(loaded.split())


def test_deltas_take_a_window_for_each_order(rng):
    frames = rng.standard_normal((20, 3))
    deltas = psf.delta(frames, 3)
    np.testing.assert_allclose(add_deltas(frames, 2, 3, 1), np.hstack((frames, deltas, psf.delta(deltas, 1))))
    np.testing.assert_allclose(add_deltas(frames, 1, simple=True)[2:-2, 3:], (frames[4:] - frames[:-4]) / 4)
    assert add_deltas(frames[:0]).shape == (0, 9)
    assert not add_deltas(frames[:1])[:, 3:].any()


def test_normalise(rng):
    frames = rng.normal(50, 3, (1000, 3)).astype(np.float32)
    frames[:, 2] = 0.1
    np.testing.assert_allclose(normalise(frames).mean(axis=0), 0, atol=1e-5)
    np.testing.assert_allclose(normalise(frames).std(axis=0), [1, 1, 0], atol=1e-5)
    centred = frames - frames.mean(axis=0, dtype=np.float64)
    np.testing.assert_allclose(normalise(frames, variance=False), centred, atol=1e-5)
    assert normalise(frames[:0]).shape == (0, 3)
