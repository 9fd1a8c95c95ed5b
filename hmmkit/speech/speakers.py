"""Fitting a speech model to one speaker, from words that are known or were recognised."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hmmkit.arrays import Floats, Ints
from hmmkit.decoding import BestPath, Decoder
from hmmkit.errors import HmmkitError, NoPathError, all_of
from hmmkit.graphs.beams import widths_of
from hmmkit.language import word_sequence
from hmmkit.models import Mixtures, ModelSet, Transitions
from hmmkit.speech.frames import Frames, Spread
from hmmkit.speech.model import SpeechModel
from hmmkit.speech.spelling import SILENCE, lacking_phones
from hmmkit.training import aligned_moments, estimate_cmllr, map_means, mllr_means
from hmmkit.training.transforms import composed

_CMLLR_STEPS = 3
_EXACT_CELLS = 1e10  # frames times states; beyond this, the last retry keeps a beam


@dataclass(frozen=True, eq=False, repr=False)
class Speaker:
    """What a model has learnt of a voice: two transforms for its frames, and the parameters that then fit them."""

    normaliser: Floats
    cmllr: Floats
    mixtures: Mixtures
    transitions: Transitions

    @classmethod
    def normalised(cls, model: SpeechModel, features: Sequence[Any] = ()) -> "Speaker":
        """Known only by the mean and variance of some frames. With none, it is the typical speaker."""
        spread, prior = model.typical, model.settings.adaptation.normalisation_prior
        if any(map(len, features)):
            spread = Spread.of(features).towards(spread, prior)
        normaliser = composed(spread.normaliser(), model.rotation)
        return cls(normaliser, np.eye(*normaliser.shape), model.models.mixtures, model.models.transitions)

    def frames(self, features: Any) -> Frames:
        """This speaker's features (frames, columns) as the models want them. `np.asarray` gives the array."""
        return Frames(features, composed(self.normaliser, self.cmllr))

    def version_of(self, models: ModelSet) -> ModelSet:
        """The models, with this speaker's Gaussians and transitions."""
        return replace(models, mixtures=self.mixtures, transitions=self.transitions)


class Adapter:
    """Aligns speech that uses some words of a model's lexicon, and adapts the model to it."""

    def __init__(self, model: SpeechModel, words: Iterable[str]) -> None:
        words = list(dict.fromkeys(words))
        if faults := lacking_phones(model.lexicon, words, model.phones):
            raise HmmkitError(all_of(faults))
        self.model, self.models = model, model.speller.completed(model.models, words)
        self.compiler = model.speller.compiler(self.models)

    def best_path(self, models: ModelSet, frames: Any, words: Sequence[str]) -> BestPath:
        """The forced alignment of frames with words. It raises NoPathError if there is none."""
        graph, beams = self.compiler.graph(word_sequence(words)), widths_of(self.model.settings.decoding.beam)
        if len(graph.states) * len(frames) > _EXACT_CELLS:
            beams = beams[:-1] or beams
        return Decoder(models, graph, beam=beams, detail="states").decode(frames)

    def improved(self, speaker: Speaker, speech: Iterable[tuple[Any, Sequence[str]]]) -> Speaker:
        """The speaker after one round on pairs of features and their words. Pairs that have no path are left out."""
        models = speaker.version_of(self.models)
        aligned: list[tuple[Any, Ints]] = []
        for features, words in speech:
            try:
                aligned.append((features, self.best_path(models, speaker.frames(features), words).state_sequence))
            except NoPathError:
                continue
        if not aligned:
            return speaker
        try:
            return self._fitted(speaker, aligned)
        except np.linalg.LinAlgError:
            raise HmmkitError("no transform fits this speech; raise the adaptation's priors, or turn it off") from None

    def _fitted(self, speaker: Speaker, aligned: Sequence[tuple[Any, Ints]]) -> Speaker:
        settings = self.model.settings.adaptation
        base, cmllr = self.model.adaptive if "cmllr" in settings.methods else self.model.models, speaker.cmllr
        for _ in range(_CMLLR_STEPS if "cmllr" in settings.methods else 0):
            normalised = ((Frames(features, speaker.normaliser), states) for features, states in aligned)
            cmllr = estimate_cmllr(base.mixtures, normalised, settings.cmllr_prior, cmllr)
        speaker, mixtures = Speaker(speaker.normaliser, cmllr, base.mixtures, base.transitions), base.mixtures
        alignments = [(speaker.frames(features), states) for features, states in aligned]
        if "mllr" in settings.methods:
            is_silence = np.isin(np.arange(len(mixtures)), base.states_of(SILENCE))
            mixtures = mllr_means(mixtures, aligned_moments(mixtures, alignments), settings.mllr_prior, is_silence)
        if "map" in settings.methods:
            mixtures = map_means(mixtures, aligned_moments(mixtures, alignments), settings.map_prior)
        return replace(speaker, mixtures=mixtures)

    def enrol(self, speech: Sequence[tuple[Any, Sequence[str]]]) -> Speaker:
        """The speaker of some pairs of features and their true words."""
        speaker = Speaker.normalised(self.model, [features for features, _ in speech])
        for _ in range(self.model.adaptation_rounds):
            speaker = self.improved(speaker, speech)
        return speaker
