"""MFCC with deltas against librosa and python_speech_features, and the cost of reading audio."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import librosa
import numpy as np
import python_speech_features

from benchmarks.timing import Row, best_seconds, data_folder
from hmmkit.arrays import Floats
from hmmkit.features import FeatureSettings, FrontEnd, find_audio, read_audio

SETTINGS = FeatureSettings()


def run() -> Iterator[Row]:
    yield from _against_peers()
    yield from _from_files()


def _against_peers() -> Iterator[Row]:
    front_end = FrontEnd(SETTINGS)
    for seconds in 1, 30, 300:
        samples = np.random.default_rng(0).uniform(-0.5, 0.5, seconds * SETTINGS.rate).astype(np.float32)
        calls = [partial(call, samples) for call in (front_end.compute, _librosa, _python_speech_features)]
        ours, first, second = best_seconds(*calls, repeats=3 if seconds > 30 else 10)
        yield Row(
            f"MFCC with deltas, {seconds} s",
            f"{seconds / ours:,.0f} x real time; {first / ours:.1f} x librosa; "
            f"{second / ours:.0f} x python_speech_features",
        )


def _from_files() -> Iterator[Row]:
    front_end = FrontEnd(SETTINGS)
    paths = find_audio(data_folder() / "music/allmusic-4q/audio")[:40]
    seconds = sum(len(samples) / rate for samples, rate in map(read_audio, paths))
    with ThreadPoolExecutor(2) as pool:
        calls = {
            "Ogg Vorbis to samples": lambda: [len(read_audio(path).samples) for path in paths],
            "Ogg Vorbis to features": lambda: list(map(front_end.file, paths)),
            "Ogg Vorbis to features, two threads": lambda: list(pool.map(front_end.file, paths)),
        }
        for work, taken in zip(calls, best_seconds(*calls.values(), repeats=2), strict=True):
            yield Row(work, f"{seconds / taken:,.0f} x real time")


def _librosa(samples: Floats) -> Floats:
    statics = librosa.feature.mfcc(
        y=samples,
        sr=SETTINGS.rate,
        n_mfcc=SETTINGS.cepstra,
        n_mels=SETTINGS.filters,
        n_fft=SETTINGS.fft_length,
        win_length=SETTINGS.window_samples,
        hop_length=SETTINGS.hop_samples,
        lifter=SETTINGS.lifter,
        window="hamming",
        center=False,
        htk=True,
    )
    deltas = librosa.feature.delta(statics, width=5, mode="nearest")
    return np.vstack((statics, deltas, librosa.feature.delta(deltas, width=5, mode="nearest")))


def _python_speech_features(samples: Floats) -> Floats:
    statics = python_speech_features.mfcc(
        samples, SETTINGS.rate, nfft=SETTINGS.fft_length, appendEnergy=False, winfunc=np.hamming
    )
    deltas = python_speech_features.delta(statics, 2)
    return np.hstack((statics, deltas, python_speech_features.delta(deltas, 2)))
