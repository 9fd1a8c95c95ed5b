"""The starter model on whole songs at full quality: its speed, its memory, and what a change of format does to it.

The songs are Debian's singularity-music, or those in the folder that HMMKIT_SONGS names.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import av
import numpy as np
import soundfile
import soxr
from scipy.special import logit

import asm
from benchmarks.bench_commands import best, measure
from benchmarks.timing import Row, best_seconds
from hmmkit.arrays import Floats
from hmmkit.features import find_audio

MODEL = Path(__file__).parents[1] / "recipes/starter/asm_starter/starter.model"
RATE = 44100


def songs() -> list[Path]:
    folder = Path(os.environ.get("HMMKIT_SONGS", "/usr/share/games/singularity/music"))
    if not folder.is_dir():
        raise FileNotFoundError("install singularity-music, or set HMMKIT_SONGS to a folder of Ogg or FLAC songs")
    return find_audio(folder)


def stereo(song: Path, seconds: float) -> Floats:
    samples, rate = soundfile.read(song, int(seconds * soundfile.info(song).samplerate), dtype="float32")
    return np.clip(soxr.resample(samples, rate, RATE), -1, 1)


def write(path: Path, samples: Floats, rate: int = RATE) -> Path:
    """As 16-bit WAV, or at 128 kbit/s. PyAV's MP3 encoder fails on stereo at 44.1 kHz, so libsndfile writes those."""
    samples = soxr.resample(samples, RATE, rate)
    if path.suffix != ".m4a":
        options = {"bitrate_mode": "CONSTANT", "compression_level": 0.666} if path.suffix == ".mp3" else {}
        soundfile.write(path, np.clip(samples, -1, 1), rate, **options)
        return path
    with av.open(path, "w") as container:
        stream: Any = container.add_stream("aac", rate, bit_rate=128_000)
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples.T), "fltp", "stereo")
        frame.sample_rate = rate
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def robustness(folder: Path) -> Iterator[Row]:
    tagger, scores = asm.load(MODEL), dict[str, list[list[float]]]()
    for song in songs():
        samples, silence = stereo(song, 60), np.zeros((5 * RATE, 2), np.float32)
        forms = {
            "WAV": write(folder / "plain.wav", samples),
            "MP3": write(folder / "plain.mp3", samples),
            "M4A at 48 kHz": write(folder / "48.m4a", samples, 48000),
            "WAV at 48 kHz": write(folder / "48.wav", samples, 48000),
            "12 dB quieter": write(folder / "quiet.wav", samples * 10 ** (-12 / 20)),
            "5 s of silence before": write(folder / "before.wav", np.vstack([silence, samples])),
            "5 s of silence after": write(folder / "after.wav", np.vstack([samples, silence])),
            "MP3 at 48 kHz, quieter, after silence": write(
                folder / "all.mp3", np.vstack([silence, samples / 4]), 48000
            ),
        }
        for form, path in forms.items():
            scores.setdefault(form, []).append([score for _, score in sorted(tagger.tag(path).items())])
    plain = logit(scores.pop("WAV"))
    for form, changed in scores.items():
        fits = [np.corrcoef(*pair)[0, 1] for pair in zip(plain.T, logit(changed).T, strict=True)]
        yield Row(f"Logits against WAV's: {form}", f"correlation {min(fits):.4f} at worst, {np.mean(fits):.4f} mean")


def speed(folder: Path) -> Iterator[Row]:
    tagger, song = asm.load(MODEL), songs()[0]
    samples = stereo(song, 240)
    files = {suffix: write(folder / f"song{suffix}", samples) for suffix in (".wav", ".mp3", ".m4a")}
    lengths = dict.fromkeys(files, len(samples) / RATE) | {song.suffix: soundfile.info(song).duration}
    for suffix, path in (files | {song.suffix: song}).items():
        [seconds] = best_seconds(lambda path=path: tagger.tag(path), repeats=2)  # type: ignore[misc]
        yield Row(f"Tagging a stereo {suffix} file", f"{lengths[suffix] / seconds:.0f} x real time")
    clip = write(folder / "clip.mp3", samples[: 30 * RATE])
    yield Row("asm tag on a 30 s MP3", f"{best('asm', 'tag', '-m', MODEL, clip):.2f} s")


def long_recording(folder: Path) -> Iterator[Row]:
    minute = stereo(songs()[0], 60).mean(axis=1)
    with soundfile.SoundFile(folder / "long.wav", "w", RATE, 1) as file:
        for _ in range(180):
            file.write(minute)
    seconds, peak = measure("asm", "tag", "-m", MODEL, folder / "long.wav")
    yield Row("asm tag on three hours of WAV", f"{seconds:.1f} s, {peak:.0f} MB")


def run() -> Iterator[Row]:
    for part in long_recording, speed, robustness:  # a child inherits the peak memory, so that goes first
        with TemporaryDirectory() as folder:
            yield from part(Path(folder))
