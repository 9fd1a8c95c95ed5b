"""MFCC against each peer that is present, and the cost of reading audio. Kaldi and HTK are found on PATH.

Each side goes from a WAV file to features. Those two also write a file; the time that they take to start is left out.
"""

import shutil
import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import soundfile

from benchmarks.timing import Row, best_seconds, data_folder
from hmmkit.arrays import Floats
from hmmkit.features import FeatureSettings, FrontEnd, find_audio, read_audio

SETTINGS = FeatureSettings()
TOLERANCE = 2e-3


class Peer(NamedTuple):
    present: object
    compute: Callable[[list[Path], int], Floats]  # for files at a rate; it gives the last one's features
    settings: Callable[[int], FeatureSettings] | None  # ours that give its result at a rate, if any do
    is_program: bool = False


def run() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        yield from _against_peers(Path(folder))
    yield from _from_files()


def _against_peers(folder: Path) -> Iterator[Row]:
    def recording(seconds: float, rate: int) -> Path:
        path = folder / f"{seconds}-{rate}.wav"
        soundfile.write(path, np.random.default_rng(0).uniform(-0.5, 0.5, int(seconds * rate)), rate)
        return path

    peers = dict[str, Peer]()
    for name, peer in _peers().items():
        agrees, remark = _agreement(peer, recording(1, 16000), 16000) if peer.present else (False, "absent")
        yield Row(name, remark)
        peers |= {name: peer} if agrees else {}
    for rate, seconds, count in (22050, 1, 100), (8000, 0.3, 1000), (22050, 30, 1), (22050, 300, 1), (8000, 300, 1):
        paths, tiny, front_end = (
            [recording(seconds, rate)] * count,
            [recording(0.05, rate)],
            FrontEnd(FeatureSettings(rate)),
        )
        calls: list[Callable[[], object]] = [partial(_each, front_end.file, paths)]
        for peer in peers.values():
            calls += partial(peer.compute, paths, rate), partial(peer.compute, tiny, rate) if peer.is_program else tuple
        ours, *times = best_seconds(*calls, repeats=10 if seconds == 30 else 2)
        cells = [f"{count * seconds / ours:,.0f} x real time"]
        cells += [
            f"{(whole - start) / ours:.1f} x {name}"
            for name, whole, start in zip(peers, times[::2], times[1::2], strict=True)
        ]
        yield Row(f"MFCC with deltas, {count} x {seconds} s at {rate} Hz", "; ".join(cells))


def _each(compute: Callable[..., Floats], paths: list[Path], *rate: int) -> Floats:
    return [compute(path, *rate) for path in paths][-1]


def _agreement(peer: Peer, path: Path, rate: int) -> tuple[bool, str]:
    if not peer.settings:
        return True, "its definition differs, so its features are not compared"
    ours = FrontEnd(peer.settings(rate)).file(path)[:-4]  # a peer may pad a last frame, which the deltas see
    error = abs(ours - peer.compute([path], rate)[: len(ours)]).max()
    return error < TOLERANCE, f"{'agrees' if error < TOLERANCE else 'ANSWERS DIFFER'}: largest difference {error:.1e}"


def _peers() -> dict[str, Peer]:
    htk = partial(FeatureSettings.htk, window=0.025, power=True, filters=26, c0=True)
    return {
        "librosa": Peer(find_spec("librosa"), partial(_each, _librosa), None),
        "Kaldi": Peer(shutil.which("compute-mfcc-feats"), _kaldi, htk, True),
        "HTK": Peer(shutil.which("HCopy"), _htk, partial(htk, deltas=2), True),
        "python_speech_features": Peer(True, partial(_each, _python_speech_features), FeatureSettings),
    }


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


def _librosa(path: Path, rate: int) -> Floats:
    import librosa

    settings = FeatureSettings(rate)
    statics = librosa.feature.mfcc(
        y=librosa.load(path, sr=None)[0],
        sr=rate,
        n_mfcc=settings.cepstra,
        n_mels=settings.filters,
        n_fft=settings.fft_length,
        win_length=settings.window_samples,
        hop_length=settings.hop_samples,
        lifter=settings.lifter,
        window="hamming",
        center=False,
        htk=True,
    )
    deltas = librosa.feature.delta(statics, width=5, mode="nearest")
    return np.vstack((statics, deltas, librosa.feature.delta(deltas, width=5, mode="nearest")))


def _kaldi(paths: list[Path], rate: int) -> Floats:
    """It is spared the deltas, which are another program's work."""
    options = f"--sample-frequency={rate} --dither=0 --htk-compat --use-energy=false --window-type=hamming"
    options += " --remove-dc-offset=false --low-freq=0 --num-mel-bins=26"
    command = ["compute-mfcc-feats", *options.split(), "scp:-", "ark:kaldi.ark"]
    folder, script = paths[0].parent, "".join(f"x {path.name}\n" for path in paths)
    subprocess.run(command, cwd=folder, input=script, text=True, check=True, capture_output=True)
    return np.frombuffer((folder / "kaldi.ark").read_bytes().rpartition(b"x \0BFM ")[2], "<f4", offset=10).reshape(
        -1, 13
    )


def _htk(paths: list[Path], rate: int) -> Floats:
    lines = "SOURCEFORMAT=WAV TARGETKIND=MFCC_0_D_A TARGETRATE=100000 WINDOWSIZE=250000 NUMCHANS=26 USEPOWER=T"
    folder = paths[0].parent
    (folder / "htk.conf").write_text("\n".join([*lines.split(), "SAVEWITHCRC=F", ""]))
    (folder / "htk.scp").write_text("".join(f"{path.name} htk.mfc\n" for path in paths))
    subprocess.run(["HCopy", "-C", "htk.conf", "-S", "htk.scp"], cwd=folder, check=True, capture_output=True)
    return np.fromfile(folder / "htk.mfc", ">f4", offset=12).reshape(-1, 39)


def _python_speech_features(path: Path, rate: int) -> Floats:
    from python_speech_features import delta, mfcc

    size = FeatureSettings(rate).fft_length
    statics = mfcc(soundfile.read(path)[0], rate, nfft=size, appendEnergy=False, winfunc=np.hamming)
    deltas = delta(statics, 2)
    return np.hstack((statics, deltas, delta(deltas, 2)))
