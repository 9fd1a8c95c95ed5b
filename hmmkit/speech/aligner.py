"""Finding when each word and phone of a transcript is said."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.arrays import Floats
from hmmkit.decoding import BestPath
from hmmkit.errors import HmmkitError, all_of
from hmmkit.features import FrontEnd
from hmmkit.files import StrPath
from hmmkit.formats import Label
from hmmkit.jobs import Outcome, Workers, attempt
from hmmkit.models import ModelSet, log_likelihoods
from hmmkit.speech.batches import Heard, hear, map_speakers
from hmmkit.speech.corpus import Recording
from hmmkit.speech.model import SpeechModel
from hmmkit.speech.speakers import Adapter, Speaker
from hmmkit.speech.spelling import PAUSE, SILENCE, lacking_phones
from hmmkit.speech.text import Vocabulary

log = logging.getLogger(__name__)

_BLOCK = 2048  # frames whose scores in all states are held at once


@dataclass(frozen=True)
class Alignment:
    """Words and phones, without the silences, with their times in seconds of the source and their log-likelihoods.

    `misfit` is how far below the best of all states the aligned state scores, on average over the frames. It is
    high where the transcript is wrong. `duration` is that of the source.
    """

    recording: Recording
    words: list[Label]
    phones: list[Label]
    misfit: float
    duration: float
    retried: bool


class Aligner:
    """Chooses among pronunciations, allows silence between words, and adapts to each speaker.

    For example:

        for word in Aligner(load("my.model")).align("call.wav", "Go left, please.").words:
            print(word.name, word.start, word.end)
    """

    def __init__(self, model: SpeechModel) -> None:
        self.model, self._vocabulary = model, Vocabulary(model.lexicon)
        self._front_end = FrontEnd(model.settings.features)

    def align(self, audio: StrPath | ArrayLike, text: str, rate: int | None = None) -> Alignment:
        """Align an audio file, or mono samples at `rate`, with its text."""
        adapter, [heard] = self._hear([audio], [text], rate)
        speaker = adapter.enrol([(heard.features, self._words(heard))])
        return self._alignment(adapter, speaker, speaker.version_of(adapter.models), heard)

    def adapt(self, audio: Sequence[StrPath | ArrayLike], texts: Sequence[str], rate: int | None = None) -> Speaker:
        """The speaker of several files or arrays, from their true texts. A Recogniser of the same model takes it."""
        adapter, speech = self._hear(audio, texts, rate)
        return adapter.enrol([(heard.features, self._words(heard)) for heard in speech])

    def align_all(
        self, recordings: Sequence[Recording], workers: Workers | None = None, faults: Sequence[str] = ()
    ) -> list[Outcome[Alignment]]:
        """Align a corpus. Unknown words and phones are all listed, after any earlier `faults`, before audio is read."""
        work = partial(self._align_speaker, self._adapter(recordings, faults))
        return map_speakers(work, recordings, self.model.settings.features, workers or Workers(), "align")

    def enrol(self, recordings: Sequence[Recording], workers: Workers | None = None) -> dict[str, Speaker]:
        """Each speaker of a transcribed corpus, for Recogniser.decode. Audio that cannot be read is logged."""
        work = partial(self._enrol_speaker, self._adapter(recordings))
        outcomes = map_speakers(work, recordings, self.model.settings.features, workers or Workers(), "enrol")
        for outcome in outcomes:
            if outcome.status == "failed":
                log.warning("%s", outcome.reason)
        return {outcome.name: outcome.value for outcome in outcomes if outcome.value}

    def _adapter(self, recordings: Sequence[Recording], earlier: Sequence[str] = ()) -> Adapter:
        faults = list(earlier)
        words = sorted(set().union(*self._vocabulary.transcribe(recordings, faults).values()))
        if faults := faults + lacking_phones(self.model.lexicon, words, self.model.phones):
            raise HmmkitError(all_of(faults))
        return Adapter(self.model, words)

    def _hear(
        self, audio: Sequence[StrPath | ArrayLike], texts: Sequence[str], rate: int | None
    ) -> tuple[Adapter, list[Heard]]:
        if len(audio) != len(texts):
            raise HmmkitError(f"there are {len(audio)} recordings, but {len(texts)} texts")
        speech = [hear(self._front_end, each, rate) for each in audio]
        for index, (heard, text) in enumerate(zip(speech, texts, strict=True)):
            speech[index] = heard._replace(recording=heard.recording._replace(text=text, place=f"text {index + 1}"))
        return self._adapter([heard.recording for heard in speech]), speech

    def _words(self, heard: Heard) -> list[str]:
        return self._vocabulary.words(heard.recording.text or "")

    def _enrol_speaker(self, adapter: Adapter, workers: Workers, speech: list[Heard]) -> list[Outcome[Speaker]]:
        speaker = adapter.enrol([(heard.features, self._words(heard)) for heard in speech])
        return [Outcome(speech[0].recording.speaker, "done", speaker)]

    def _align_speaker(self, adapter: Adapter, workers: Workers, speech: list[Heard]) -> list[Outcome[Alignment]]:
        speaker = adapter.enrol([(heard.features, self._words(heard)) for heard in speech])
        return list(workers.map(partial(self._attempt, adapter, speaker, speaker.version_of(adapter.models)), speech))

    def _attempt(self, adapter: Adapter, speaker: Speaker, models: ModelSet, heard: Heard) -> Outcome[Alignment]:
        return attempt(heard.recording.name, partial(self._alignment, adapter, speaker, models, heard))

    def _alignment(self, adapter: Adapter, speaker: Speaker, models: ModelSet, heard: Heard) -> Alignment:
        frames, label = np.asarray(speaker.frames(heard.features)), partial(heard.label, self.model.settings.features)
        path = adapter.best_path(models, frames, self._words(heard))
        words = [
            label(entry.output or entry.word, start, end, acoustic)
            for entry, start, end, acoustic, _ in path.spoken
            if entry.output != "" and start < end
        ]
        units = (unit for unit in path.units if unit.name not in (SILENCE, PAUSE))
        phones = [label(self.model.phone_of(name), *rest) for name, *rest in units]  # type: ignore[arg-type]
        return Alignment(heard.recording, words, phones, _misfit(path, frames), heard.duration, path.retried)


def _misfit(path: BestPath, frames: Floats) -> float:
    total = 0.0
    for start in range(0, len(frames), _BLOCK):
        scores = log_likelihoods(path.models.mixtures, frames[start : start + _BLOCK])
        aligned = scores[np.arange(len(scores)), path.state_sequence[start : start + _BLOCK]]
        total += float((scores.max(1) - aligned).sum())
    return total / max(len(frames), 1)
