"""From speech to words."""

import logging
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from hmmkit.decoding import BestPath, Decoder
from hmmkit.errors import HmmkitError, some_of
from hmmkit.features import FrontEnd
from hmmkit.files import StrPath, path_for
from hmmkit.formats import Label
from hmmkit.jobs import Outcome, Workers, attempt
from hmmkit.language import Lexicon, NGram, WordNetwork, ngram_network
from hmmkit.language.ngram import UNKNOWN_WORDS
from hmmkit.speech.batches import Heard, hear, map_speakers
from hmmkit.speech.corpus import Recording
from hmmkit.speech.frames import spread_out
from hmmkit.speech.model import SpeechModel
from hmmkit.speech.speakers import Adapter, Speaker
from hmmkit.speech.streaming import Stream
from hmmkit.speech.text import Vocabulary

log = logging.getLogger(__name__)

_FIRST_PASS_FRAMES = 60_000  # of one speaker; more would not change a transform


@dataclass(frozen=True)
class Transcript:
    """What was recognised. Times are seconds of the source, and a word's score is its confidence, if asked for.

    `alternatives` are the N best texts with their log scores.
    """

    recording: Recording
    words: list[Label]
    score: float
    alternatives: list[tuple[str, float]]
    retried: bool

    @property
    def text(self) -> str:
        """The words, with spaces between."""
        return " ".join(word.name for word in self.words)


class Recogniser:
    """A model with its search graph. `language` is an n-gram or a word network, and by default the model's n-gram.

    `confidences`, `nbest`, `rescore` (an n-gram whose exact probabilities choose among the alternatives) and
    `lattices` (a folder to write them to) all make the last pass keep a lattice.

        recogniser = Recogniser(load("my.model"), read_grammar("digits.txt"))
        print(recogniser.transcribe("call.wav").text)
    """

    def __init__(
        self,
        model: SpeechModel,
        language: NGram | WordNetwork | None = None,
        *,
        confidences: bool = False,
        nbest: int = 0,
        rescore: NGram | None = None,
        lattices: StrPath | None = None,
    ) -> None:
        self.model, network = _with_language(model, model.ngram if language is None else language)
        self._confidences, self._nbest, self._rescore = confidences, nbest, rescore
        self._lattices = Path(lattices).absolute() if lattices else None  # for a cluster's workers
        self._front_end = FrontEnd(model.settings.features)
        self._adapter = Adapter(self.model, network.vocabulary)
        self._graph = self._adapter.compiler.graph(network)
        self._decoders: dict[tuple[bytes, bool], Decoder] = {}
        if rescore:
            rescore.indices(word for word in network.vocabulary if self.model.lexicon[word][0].output != "")

    def transcribe(
        self, audio: StrPath | ArrayLike, rate: int | None = None, *, speaker: Speaker | None = None
    ) -> Transcript:
        """The words in an audio file, or in mono samples at `rate`. With no `speaker`, it adapts to this audio."""
        heard = hear(self._front_end, audio, rate)
        speaker = speaker or self._adapted(Workers(1), [heard.features])
        return self._transcript(self._decoder(speaker, last=True), speaker, heard)

    def adapt(self, audio: Sequence[StrPath | ArrayLike], rate: int | None = None) -> Speaker:
        """The speaker of several files or arrays, from what they seem to say. With texts, see Aligner.adapt."""
        return self._adapted(Workers(1), [hear(self._front_end, each, rate).features for each in audio])

    def stream(self, rate: int | None = None, *, speaker: Speaker | None = None) -> Stream:
        """Start on audio that comes in pieces. With no `speaker`, the normalisation follows the audio so far."""
        return Stream(self.model, self._decoder(speaker or Speaker.normalised(self.model)), speaker, rate)

    def decode(
        self,
        recordings: Sequence[Recording],
        workers: Workers | None = None,
        speakers: Mapping[str, Speaker] | None = None,
    ) -> list[Outcome[Transcript]]:
        """Recognise a corpus, adapting to each of its speakers that is not among `speakers`."""
        work = partial(self._decode_speaker, speakers or {})
        outcomes = map_speakers(work, recordings, self.model.settings.features, workers or Workers(), "decode")
        for outcome in outcomes:
            if outcome.status == "failed" and (stale := self._lattice_file(outcome.name)):
                stale.unlink(missing_ok=True)
        return outcomes

    def _lattice_file(self, name: str) -> Path | None:
        return path_for(self._lattices, name, ".lat") if self._lattices else None

    def _decode_speaker(
        self, speakers: Mapping[str, Speaker], workers: Workers, speech: list[Heard]
    ) -> list[Outcome[Transcript]]:
        features = [heard.features for heard in speech]
        speaker = speakers.get(speech[0].recording.speaker) or self._adapted(workers, features)
        return list(workers.map(partial(self._attempt, self._decoder(speaker, last=True), speaker), speech, "decode"))

    def _adapted(self, workers: Workers, features: Sequence[Any]) -> Speaker:
        speaker, before = Speaker.normalised(self.model, features), None
        if "map" not in self.model.settings.adaptation.methods:
            features = spread_out(features, sum(map(len, features)), _FIRST_PASS_FRAMES)
        for _ in range(self.model.adaptation_rounds):
            found = list(workers.map(partial(_words_in, self._decoder(speaker), speaker), features, "adapt"))
            if found == before:
                break
            speech = [(frames, words) for frames, words in zip(features, found, strict=True) if words is not None]
            speaker, before = self._adapter.improved(speaker, speech), found
        return speaker

    def _decoder(self, speaker: Speaker, last: bool = False) -> Decoder:
        """Weighting a large graph is slow, and speakers differ only in their Gaussians, so decoders are copied."""
        models, settings = speaker.version_of(self._adapter.models), vars(self.model.settings.decoding)
        latticed = last and bool(self._confidences or self._nbest or self._rescore or self._lattices)
        key = speaker.transitions.probabilities.tobytes(), latticed
        if key not in self._decoders:
            options = settings if latticed else {**settings, "lattice_beam": None}
            self._decoders[key] = Decoder(models, self._graph, detail="words", **options)
        decoder = copy(self._decoders[key])
        decoder.models = models
        return decoder

    def _attempt(self, decoder: Decoder, speaker: Speaker, heard: Heard) -> Outcome[Transcript]:
        return attempt(heard.recording.name, partial(self._transcript, decoder, speaker, heard))

    def _transcript(self, decoder: Decoder, speaker: Speaker, heard: Heard) -> Transcript:
        path, features = decoder.decode(speaker.frames(heard.features)), self.model.settings.features
        words, score, alternatives = path.words, path.score, []
        confidences: Sequence[float | None] = [None] * len(words)
        if decoder.lattice_beam:
            lattice = path.lattice.rescored(self._rescore) if self._rescore else path.lattice
            best = lattice.nbest(self._nbest or 1)
            if self._rescore:
                words, score = best[0].words, best[0].score
            confidences = lattice.confidences(words)
            alternatives = [(" ".join(word.name for word in each.words), each.score) for each in best[: self._nbest]]
            if file := self._lattice_file(heard.recording.name):
                lattice.write(file, features.frame_period, heard.recording.name)
        labels = [heard.label(features, *word[:3], sure) for word, sure in zip(words, confidences, strict=True)]
        return Transcript(heard.recording, labels, score, alternatives, path.retried)


def _words_in(decoder: Decoder, speaker: Speaker, features: Any) -> list[str] | None:
    path: BestPath | None = attempt("", partial(decoder.decode, speaker.frames(features))).value
    return None if path is None else [word.pronunciation.word for word in path.spoken]


def _with_language(model: SpeechModel, language: NGram | WordNetwork) -> tuple[SpeechModel, WordNetwork]:
    """The network, and the model with the network's words in its lexicon, whatever their case."""
    edges = {language.start, language.end, *UNKNOWN_WORDS} if isinstance(language, NGram) else set()
    strangers = [word for word in language.vocabulary if word not in model.lexicon and word not in edges]
    if strangers:
        vocabulary, lexicon = Vocabulary(model.lexicon), model.lexicon
        known = {word: found for word in strangers if (found := vocabulary.find(word))}
        entries = [entry._replace(word=word) for word, found in known.items() for entry in lexicon[found]]
        model = replace(model, lexicon=Lexicon([*lexicon.entries, *entries], lexicon.source))
        strangers = [word for word in strangers if word not in known]
    if not isinstance(language, NGram):
        if strangers:
            raise HmmkitError(f"the lexicon lacks the words: {some_of(strangers, 100)}; add them with --lexicon")
        return model, language
    if not (words := {word for word in language.vocabulary if word in model.lexicon} - edges):
        raise HmmkitError(f"the lexicon has none of the language model's words: {some_of(strangers)}")
    if strangers:
        log.warning("the lexicon lacks words of the language model, which are left out: %s", some_of(strangers))
    return model, ngram_network(language, words)
