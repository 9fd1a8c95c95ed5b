"""Working through a corpus a speaker at a time, with the features on disk."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.arrays import Floats
from hmmkit.feature_cache import FeatureCache
from hmmkit.features import FeatureSettings, FrontEnd
from hmmkit.features.samples import as_samples
from hmmkit.files import StrPath
from hmmkit.formats import Label
from hmmkit.jobs import Outcome, Workers
from hmmkit.speech.corpus import Recording, Source
from hmmkit.speech.extraction import extract

Value = TypeVar("Value")

_HELD_FRAMES = 200_000  # of one speaker: half an hour, or 30 MB


class Heard(NamedTuple):
    """An utterance with its features, and the length in seconds of the audio that it is part of."""

    recording: Recording
    features: Any
    duration: float

    def label(self, settings: FeatureSettings, name: str, start: int, end: int, score: float | None) -> Label:
        """Frames as seconds of the source. Two frames meet half-way between their windows' centres."""
        period, count = settings.frame_period, len(self.features)
        first, overlap = round(self.recording.start / period), max(settings.window_samples / settings.rate - period, 0)
        times = ((first + frame) * period + overlap * ((frame > 0) + (frame == count)) / 2 for frame in (start, end))
        start_time, end_time = (min(round(time, 6), self.duration) for time in times)
        return Label(name, start_time, end_time, score)


def hear(front_end: FrontEnd, audio: StrPath | ArrayLike, rate: int | None = None) -> Heard:
    """An audio file, or mono samples at `rate` (by default the model's own), with its features in memory."""
    settings = front_end.settings
    if isinstance(audio, str | os.PathLike):
        name, features = str(audio), front_end.file(audio)
    else:
        name, features = "", front_end.compute(Resampler(rate, settings.rate)(audio, last=True))
    return Heard(Recording(name, name, Source(name)), features, len(features) * settings.frame_period + settings.window)


class Resampler:
    """Takes samples in pieces from one rate, or None for no change, to another."""

    def __init__(self, rate: int | None, wanted: int) -> None:
        self._stream, self._count = None, 0
        if rate not in (None, wanted):
            import soxr

            FeatureSettings(rate=rate)  # refuses an impossible rate
            self._stream = soxr.ResampleStream(rate, wanted, 1, "float32")

    def __call__(self, piece: ArrayLike, last: bool = False) -> Floats:
        samples = as_samples(piece, self._count)
        self._count += len(samples)
        return samples if self._stream is None else self._stream.resample_chunk(samples, last)


def map_speakers(
    work: Callable[[Workers, list[Heard]], list[Outcome[Value]]],
    recordings: Sequence[Recording],
    settings: FeatureSettings,
    workers: Workers,
    title: str,
) -> list[Outcome[Value]]:
    """What `work` makes of each speaker's utterances, and a failure for each that cannot be read, by name.

    Speakers are shared out among the workers. A lone speaker's work is given them, to share out in its turn.
    """
    with workers.scratch_folder() as folder:
        extracted = extract(recordings, FeatureCache(Path(folder), settings), workers)
        speakers, outcomes = dict[str, list[Heard]](), list[Outcome[Any]]()
        for recording in sorted(recordings, key=lambda recording: recording.name):
            if found := extracted[recording.name].value:
                speakers.setdefault(recording.speaker, []).append(Heard(recording, *found))
            else:
                outcomes.append(extracted[recording.name])
        inner, outer = (workers, Workers(1)) if len(speakers) == 1 else (Workers(1), workers)
        for results in outer.map(partial(_speaker_work, work, inner), list(speakers.values()), title):
            outcomes += results
    return sorted(outcomes, key=lambda outcome: outcome.name)


def _speaker_work(
    work: Callable[[Workers, list[Heard]], list[Outcome[Value]]], workers: Workers, speech: list[Heard]
) -> list[Outcome[Value]]:
    """Adaptation reads each utterance some ten times, so a speaker who fits is read into memory once."""
    if sum(len(heard.features) for heard in speech) <= _HELD_FRAMES:
        speech = [heard._replace(features=np.asarray(heard.features)) for heard in speech]
    return work(workers, speech)
