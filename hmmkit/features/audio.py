"""Finding audio files and reading them as mono samples."""

import os
import stat
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hmmkit.arrays import Floats
from hmmkit.errors import HmmkitError
from hmmkit.features.decoders import decode
from hmmkit.features.samples import as_samples
from hmmkit.features.settings import HIGHEST_RATE, LOWEST_RATE
from hmmkit.files import StrPath

AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".w64", ".rf64", ".aif", ".aiff", ".aifc", ".au", ".caf", ".sph", ".nist", ".flac"}
    | {".ogg", ".oga", ".opus", ".mp3", ".mp2", ".aac", ".m4a", ".m4b", ".mp4", ".mka", ".webm", ".wma"}
)
"""The suffixes that `find_audio` looks for in a folder."""


class Audio(NamedTuple):
    """Mono float32 samples with full scale at 1, and how many there are a second."""

    samples: Floats
    rate: int


def read_audio(path: StrPath, rate: int | None = None) -> Audio:
    """A whole file, with its channels averaged, and resampled if `rate` is given.

    A file that is missing, empty, cut short, damaged or not audio raises a HmmkitError that says which.
    """
    blocks = list(read_blocks(path, rate))
    return Audio(np.concatenate([block.samples for block in blocks]), blocks[0].rate)


def read_blocks(path: StrPath, rate: int | None = None) -> Iterator[Audio]:
    """What read_audio gives, a few seconds at a time. Some faults show only after the last block."""
    if rate is not None:
        _require_rate(rate, "the rate asked for")
    try:
        # A rate can change part of the way through, where two recordings were joined.
        for source_rate, blocks in groupby(_mono_blocks(Path(path)), lambda block: block.rate):
            rate = rate or source_rate
            yield from _resampled(blocks, source_rate, rate)
    except HmmkitError as error:
        raise HmmkitError(f"{path}: {error}") from None
    except OSError as error:
        raise HmmkitError(f"{path}: {(error.strerror or str(error)).lower()}") from None


def find_audio(paths: StrPath | Iterable[StrPath]) -> list[Path]:
    """Files as they are given, and in place of each folder the audio files anywhere below it, sorted.

    Hidden files and folders are left out of the search.
    """
    found = []
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        inside = sorted(_audio_below(path, set())) if path.is_dir() else [path]
        if not inside:
            raise HmmkitError(f"{path}: this folder holds no audio files (such as .wav, .flac, .ogg or .mp3)")
        found += inside
    return found


def _audio_below(folder: Path, visited: set[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in visited:  # links can form a loop
        return
    visited.add(real)
    try:
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    except OSError as error:
        raise HmmkitError(f"{folder}: this folder cannot be searched ({error.strerror})") from None
    for entry in entries:
        if entry.is_dir():
            yield from _audio_below(entry, visited)
        elif entry.suffix.lower() in AUDIO_SUFFIXES:
            yield entry


def _mono_blocks(path: Path) -> Iterator[Audio]:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise HmmkitError(f"this is a {'folder' if path.is_dir() else 'pipe or device'}, not an audio file")
    if not status.st_size:
        raise HmmkitError("the file is empty")
    count = 0
    for block, rate in decode(path):
        _require_rate(rate, "the sample rate")
        yield Audio(as_samples(_mixed(block), count), rate)
        count += len(block)
    if not count:
        raise HmmkitError("the file has a header but no samples")


def _mixed(block: Floats) -> Floats:
    if block.shape[1] == 1:
        return block[:, 0]
    first, *others = block.T
    with np.errstate(all="ignore"):  # as_samples reports what is not finite
        return sum(others, first) / block.shape[1]


def _resampled(blocks: Iterable[Audio], source_rate: int, rate: int) -> Iterator[Audio]:
    if rate == source_rate:
        yield from blocks
        return
    import soxr

    resampler = soxr.ResampleStream(source_rate, rate, 1, "float32")
    for block in blocks:
        yield Audio(resampler.resample_chunk(block.samples), rate)
    yield Audio(resampler.resample_chunk(np.empty(0, np.float32), last=True), rate)


def _require_rate(rate: int, what: str) -> None:
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise HmmkitError(f"{what} is {rate} Hz, but must be from {LOWEST_RATE} to {HIGHEST_RATE}")
