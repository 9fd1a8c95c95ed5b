from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import solve_toeplitz

from hmmkit.features import FeatureSettings, FrontEnd, add_deltas, read_audio
from hmmkit.formats import kind_code, kind_name, read_parameters

USUAL = {"window": 0.025, "filters": 26}
CONFIGURATIONS = {
    "defaults": {"c0": True},
    "fbank": USUAL | {"kind": "fbank"},
    "melspec": USUAL | {"kind": "melspec"},
    "mfcc_0_k": USUAL | {"c0": True},
    "mfcc_0_d_a": USUAL | {"c0": True, "deltas": 2},
    "mfcc_0_d_a_c_k": USUAL | {"c0": True, "deltas": 2},
    "mfcc_0_d_a_z": USUAL | {"c0": True, "deltas": 2, "subtract_mean": True},
    "mfcc_e_d_a_z": USUAL | {"energy": True, "deltas": 2, "subtract_mean": True},
    "mfcc_e_band": {
        "window": 0.025,
        "energy": True,
        "power": True,
        "low_frequency": 200,
        "high_frequency": 3400,
        "remove_offset": True,
        "raw_energy": False,
        "normalise_energy": False,
    },
    "plp_0": USUAL | {"kind": "plp", "c0": True, "power": True},
}


@pytest.mark.parametrize("name", CONFIGURATIONS)
@pytest.mark.parametrize("clip", ["digit8k", "zeros8k", "yes16k", "yes22k"])
def test_matches_hcopy(data, clip, name):
    folder = data / "htk-reference/features"
    expected = read_parameters(folder / f"{clip}.{name}.htk")
    settings = FeatureSettings.htk(read_audio(folder / f"{clip}.wav").rate, **CONFIGURATIONS[name])
    frames = FrontEnd(settings).file(folder / f"{clip}.wav")
    assert (settings.htk_kind, frames.shape) == (expected.kind, expected.frames.shape)
    if name == "melspec":  # values reach 260,000, where float32 itself steps by 0.016
        np.testing.assert_allclose(frames, expected.frames, rtol=1e-4)
    elif name.endswith("_c_k"):  # the file is rounded to 16 bits of each column's range
        assert (np.abs(frames - expected.frames) <= 1e-3 + np.ptp(frames, axis=0) / 65534 / 2).all()
    else:
        np.testing.assert_allclose(frames, expected.frames, rtol=0, atol=1e-3)


def test_adds_deltas_to_stored_features_as_hcopy_does(data):
    folder = data / "htk-reference/features"
    frames = add_deltas(read_parameters(folder / "yes16k.mfcc_0_k.htk").frames)
    np.testing.assert_allclose(frames, read_parameters(folder / "yes16k.deltas_added.htk").frames, atol=1e-5)


def naive_frame(window, kind):
    """c1..c12, c0 and log energy of 200 samples at 8 kHz, with 20 filters."""
    window = window * 32768.0
    emphasised = window - 0.97 * np.r_[window[0], window[:-1]]
    spectrum = np.abs(np.fft.rfft(emphasised * np.hamming(200), 256))
    mels = 1127 * np.log(1 + np.linspace(0, 4000, 129) / 700)
    edges = np.linspace(0, mels[-1], 22)
    bands = np.maximum([spectrum @ np.interp(mels, edges[i : i + 3], [0, 1, 0]) for i in range(20)], 1)
    orders = np.arange(13)
    if kind == "mfcc":
        cepstra = np.cos(np.pi * np.outer(orders, np.arange(20) + 0.5) / 20) @ np.log(bands) * np.sqrt(2 / 20)
    else:
        f = (700 * (np.exp(edges[1:-1] / 1127) - 1)) ** 2
        loudness = (bands * f**2 / (f + 1.6e5) ** 2 * (f + 1.44e6) / (f + 9.61e6)) ** 0.33
        lags = np.fft.irfft(np.pad(loudness, 1, "edge"))
        predictor = solve_toeplitz(lags[:8], lags[1:9])
        model = (lags[0] - predictor @ lags[1:9]) / np.abs(np.fft.rfft(np.r_[1, -predictor], 4096)) ** 2
        cepstra = np.fft.irfft(np.log(model))[:13]
    return [*np.roll(cepstra * (1 + 11 * np.sin(np.pi * orders / 22)), -1), np.log(window @ window)]


@pytest.mark.parametrize("kind", ["mfcc", "plp"])
def test_matches_a_naive_twin(rng, kind):
    samples = (rng.uniform(-0.5, 0.5, 4000) * np.geomspace(1, 1e-4, 4000)).astype(np.float32)
    expected = np.array([naive_frame(samples[start:][:200].astype(float), kind) for start in range(0, 3801, 80)])
    settings = FeatureSettings.htk(8000, kind=kind, window=0.025, c0=True, energy=True, lpc_order=8)
    plain = FrontEnd(replace(settings, normalise_energy=False)).compute(samples)
    np.testing.assert_allclose(plain, expected, rtol=0, atol=1e-3)

    expected[:, :13] -= expected[:, :13].mean(axis=0)
    expected[:, 13] = 1 + 0.1 * np.maximum(expected[:, 13] - expected[:, 13].max(), np.log(1e-5))
    normalised = FrontEnd(replace(settings, subtract_mean=True)).compute(samples)
    np.testing.assert_allclose(normalised, expected, rtol=0, atol=1e-3)


@pytest.mark.parametrize(
    ("settings", "column", "kind"),
    [
        (FeatureSettings.htk(8000, energy=True, deltas=2), 12, "MFCC_E_D_N_A"),
        (FeatureSettings.htk(8000, c0=True, deltas=1, subtract_mean=True), 12, "MFCC_0_D_N_Z"),
        (FeatureSettings(), 0, "USER"),
    ],
)
def test_absolute_energy_can_be_left_out(rng, settings, column, kind):
    samples = rng.uniform(-1, 1, 4000)
    without = replace(settings, absolute_energy=False)
    expected = np.delete(FrontEnd(settings).compute(samples), column, axis=1)
    np.testing.assert_array_equal(FrontEnd(without).compute(samples), expected)
    assert without.htk_kind == kind == kind_name(kind_code(kind))


def test_htk_truncates_lengths_and_we_round_them():
    htk = FeatureSettings.htk(22050, window=0.025)
    assert (htk.window_samples, htk.hop_samples, htk.frame_period) == (551, 220, 220 / 22050)
    assert FeatureSettings.htk(48000, hop=0.009).hop_samples == 432
    assert (FeatureSettings().hop_samples, FeatureSettings().htk_kind) == (221, "USER_D_A")
