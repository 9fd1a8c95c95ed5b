"""From a corpus's recordings to feature files."""

import math
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from os.path import isfile
from pathlib import Path
from statistics import median_low
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from hmmkit.arrays import Floats
from hmmkit.errors import HmmkitError
from hmmkit.experiment import versions_of
from hmmkit.feature_cache import FeatureCache
from hmmkit.features.audio import read_blocks
from hmmkit.features.front_end import FrontEnd
from hmmkit.formats.parameter_file import ParameterFile
from hmmkit.jobs import Outcome, Workers, attempt
from hmmkit.speech.corpus import Recording, Source

_OVERSHOOT = 0.5  # seconds by which a segment may pass the end of its audio


class Extracted(NamedTuple):
    """An utterance's features, and the length of its whole source in seconds, if that had to be read."""

    file: ParameterFile
    duration: float = math.nan


def extract(recordings: Sequence[Recording], cache: FeatureCache, workers: Workers) -> dict[str, Outcome[Extracted]]:
    """Compute the features that the cache lacks. Each source is read once, however many segments it has."""
    groups: dict[Source, list[Recording]] = {}
    for recording in recordings:
        groups.setdefault(recording.source, []).append(recording)
    results = workers.map(partial(_extract, FrontEnd(cache.settings), cache), list(groups.values()), "features")
    return {outcome.name: outcome for outcomes in results for outcome in outcomes}


def usual_rate(recordings: Sequence[Recording]) -> float:
    """The median sample rate of a few of the recordings, or infinity if none of those can be read."""

    def rate_of(source: Source) -> int:
        with _audio_file(source) as path:
            return next(read_blocks(path)).rate

    sources = dict.fromkeys(recording.source for recording in recordings[:: 1 + len(recordings) // 25])
    rates = [attempt(source.name, partial(rate_of, source)).value for source in sources]
    return median_low([rate for rate in rates if rate] or [math.inf])


def _extract(front_end: FrontEnd, cache: FeatureCache, recordings: list[Recording]) -> list[Outcome[Extracted]]:
    source, analysed = recordings[0].source, list[Outcome[tuple[Floats, float]]]()

    def one(recording: Recording) -> Extracted:
        inputs = [source.path] if source.path else filter(isfile, source.command.split())
        file = cache.file(recording.name, source, versions_of(inputs), recording.start, recording.end)
        if file.path.exists():
            return Extracted(file)
        analysed[:] = analysed or [attempt(source.name, partial(_analyse, front_end, source))]
        if analysed[0].value is None:
            raise HmmkitError(analysed[0].reason)
        frames, duration = analysed[0].value
        cache.write(file, _segment(frames, duration, recording, front_end))
        return Extracted(file, duration)

    return [attempt(recording.name, partial(one, recording)) for recording in recordings]


def _analyse(front_end: FrontEnd, source: Source) -> tuple[Floats, float]:
    stream, parts, samples = front_end.stream(), [], 0
    with _audio_file(source) as path:
        for block in read_blocks(path, front_end.settings.rate):
            parts.append(stream.push(block.samples))
            samples += len(block.samples)
    return np.concatenate([*parts, stream.finish()]), samples / front_end.settings.rate


def _segment(frames: Floats, duration: float, recording: Recording, front_end: FrontEnd) -> Floats:
    settings = front_end.settings
    if recording.start >= duration or duration + _OVERSHOOT < recording.end < math.inf:
        raise HmmkitError(f"it runs from {recording.start:g} to {recording.end:g} s, but the audio has {duration:g} s")
    first = round(recording.start / settings.frame_period)
    frames = frames[first : settings.frame_count(round(min(recording.end, duration) * settings.rate))]
    if not len(frames):
        raise HmmkitError(f"it is shorter than one frame of {settings.window:g} s")
    return frames


@contextmanager
def _audio_file(source: Source) -> Iterator[Path]:
    if source.path:
        yield source.path
        return
    with TemporaryDirectory(prefix="hmmkit-") as folder:
        path = Path(folder) / "output"
        with path.open("wb") as file:
            done = subprocess.run(
                source.command, shell=True, stdin=subprocess.DEVNULL, stdout=file, stderr=subprocess.PIPE
            )
        if done.returncode:
            message = " ".join(done.stderr.decode(errors="replace").split())[-200:]
            raise HmmkitError(f"`{source.command}` failed with exit code {done.returncode}: {message}")
        yield path
