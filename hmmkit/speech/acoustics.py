"""The steps of acoustic training: a flat start, realignment, growth, tying and speaker transforms."""

import logging
import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np

from hmmkit.arrays import Floats, Ints
from hmmkit.decoding.decoder import Decoder
from hmmkit.decoding.path import BestPath, Detail, Span
from hmmkit.graphs.graph import Graph
from hmmkit.graphs.simple import transcript_graph
from hmmkit.graphs.words import WordCompiler
from hmmkit.jobs import Outcome, Workers, attempt
from hmmkit.language.networks import word_sequence
from hmmkit.models import Mixtures, ModelSet, Question, clone, compact, left_to_right, split, tie
from hmmkit.speech.frames import Frames, spread_out
from hmmkit.speech.settings import Settings
from hmmkit.speech.spelling import PAUSE, SILENCE, Speller
from hmmkit.training.accumulation import Accumulator, Utterance, chunks_of
from hmmkit.training.initial import aligned_moments, fit_to_alignments, flat_start
from hmmkit.training.loop import Training, reestimate
from hmmkit.training.statistics import Moments
from hmmkit.training.transforms import RowSums, estimate_cmllr, mllt_sums
from hmmkit.training.trees import Root, Tying, cluster_questions, tie_by_trees
from hmmkit.training.update import Updater
from hmmkit.unit_names import phone_of

log = logging.getLogger(__name__)

Transcripts = Mapping[str, Sequence[str]]

_EDGE_FRAMES = 5  # at each end of a recording, which are taken for silence at the start
_MLLT_FRAMES, _COMPILED_FRAMES = 200_000, 2_000_000
# The sizes for a corpus of up to this many frames, from which they grow.
_FRAMES_FOR_DEFAULTS, _GAUSSIANS, _MOST_GAUSSIANS, _SPLIT_GAIN = 250_000, 16, 48, 350.0
_SPEAKERS_A_GAUSSIAN = 3


class Take(NamedTuple):
    """A training utterance, with its speaker's normalised frames."""

    name: str
    speaker: str
    frames: Frames
    words: Sequence[str]


Framed = TypeVar("Framed", Take, Utterance)


@dataclass(frozen=True)
class Trainer:
    """Each method takes models and gives new ones. None reads or writes a stage's files."""

    settings: Settings
    workers: Workers

    def start(self, takes: Sequence[Take], states: Mapping[str, int]) -> ModelSet:
        """Flat models with these numbers of states, and silence and a short pause from the recordings' ends."""
        silence = left_to_right(3)
        silence[1, 2:4], silence[3, [1, 4]] = (0.3, 0.1), (0.1, 0.3)  # noises come in any order
        matrices = {phone: left_to_right(count) for phone, count in states.items()}
        matrices |= {SILENCE: silence, PAUSE: left_to_right(1, skip=0.5)}
        models = flat_start(matrices, (take.frames for take in takes), self.settings.training.variance_floor)
        models = tie(models, "state", [models.states_of(SILENCE)[1], *models.states_of(PAUSE)], "silence")
        arrays = (np.asarray(take.frames) for take in takes)
        ends = np.concatenate([np.vstack([frames[:_EDGE_FRAMES], frames[-_EDGE_FRAMES:]]) for frames in arrays])
        return fit_to_alignments(models, [(ends, np.full(len(ends), state)) for state in models.states_of(SILENCE)])

    def train(self, models: ModelSet, utterances: Sequence[Utterance], passes: int) -> Training:
        """Passes of Baum-Welch."""
        settings = self.settings.training
        accumulator, updater = Accumulator(beam=settings.beam), Updater(variance_prior=settings.variance_prior)
        return reestimate(models, utterances, passes, accumulator=accumulator, updater=updater, workers=self.workers)

    def train_monophones(self, speller: Speller, takes: Sequence[Take], states: Mapping[str, int]) -> ModelSet:
        """From a flat start, doubling the Gaussians. `states` has each phone's number of states."""
        models, settings = self.start(takes, states), self.settings.training
        utterances = _compiled(models, with_words(models, speller, takes))
        training = self.train(models, utterances, settings.flat_passes)
        for size in _doublings(settings.monophone_gaussians)[1:]:
            training = self.train(self._split(training, size), utterances, settings.passes)
        return training.models

    def train_tied(
        self, models: ModelSet, speller: Speller, takes: Sequence[Take], phones: Transcripts
    ) -> tuple[ModelSet, Floats]:
        """Grow the mixtures, realigning on the way. Returns the models and the transform of the frames (MLLT)."""
        settings, width = self.settings.training, models.mixtures.width
        units = {name: speller.in_context(transcript) for name, transcript in phones.items()}
        utterances = _compiled(models, with_units(takes, units))
        rotation: Floats = np.eye(width, width + 1)
        training = None
        for size in _doublings(self._most_gaussians(takes)):
            if training:
                models = self.train(self._split(training, size), through(utterances, rotation), 1).models
            if settings.mllt:
                models, step = self._rotate(models, through(utterances, rotation))
                rotation = step @ rotation
            training = self.train(models, through(utterances, rotation), max(settings.passes - 1, 1))
            models = training.models
            if size == 2:
                outcomes = self.align(models, speller, through(takes, rotation))
                units = {each.name: [span.name for span in each.value] for each in outcomes if each.value}
                utterances = _compiled(models, with_units(takes, units))
        return models, rotation

    def align(self, models: ModelSet, speller: Speller, takes: Sequence[Take]) -> list[Outcome[list[Span]]]:
        """Each take's units, with the best choice of pronunciations and silences."""
        align = partial(_align_units, models, self.settings.training.beam)
        chunks = chunks_of(with_words(models, speller, takes))
        return [outcome for outcomes in self.workers.map(align, chunks, "align") for outcome in outcomes]

    def untie(
        self, monophones: ModelSet, speller: Speller, takes: Sequence[Take], phones: Transcripts
    ) -> tuple[ModelSet, Floats]:
        """A single Gaussian for each state of each phone in each context that occurs, and their occupancies."""
        units = {unit for transcript in phones.values() for unit in speller.in_context(transcript)}
        units |= set(monophones.units) - set(map(phone_of, units) if speller.context != "none" else units)
        untied = _unshared(clone(monophones, sorted(units)))
        collect = partial(_context_moments, monophones, untied, speller, self.settings.training.beam)
        moments = Moments.zeros(untied.mixtures)
        for part in self.workers.map(collect, chunks_of(with_units(takes, phones)), "contexts"):
            moments += part
        mixtures = Updater(min_occupancy=0).update_mixtures(untied.mixtures, moments, untied.variance_floor)
        return replace(untied, mixtures=mixtures), moments.occupancy

    def tie(
        self, untied: ModelSet, occupancy: Floats, takes: Sequence[Take], questions: Sequence[Question] | None
    ) -> tuple[Tying, Sequence[Question]]:
        """Tie states by trees. Also returns the questions, which are clustered from the data if none are given."""
        settings, units_of = self.settings.units, dict[str, list[str]]()
        if self.settings.context == "none":
            return Tying(untied, [], occupancy), []
        gain = _SPLIT_GAIN * _size_of(takes) ** 0.5 if settings.split_gain is None else settings.split_gain
        for unit in untied.units:
            units_of.setdefault(phone_of(unit), []).append(unit)
        roots = [
            Root(f"{phone}_s{state}_", units, state, gain, settings.leaf_frames)
            for phone, units in units_of.items()
            if phone not in (SILENCE, PAUSE)
            for state in range(2, 2 + len(untied.states_of(units[0])))
        ]
        questions = cluster_questions(untied, occupancy) if questions is None else questions
        tying = tie_by_trees(untied, occupancy, roots, questions)
        return tying._replace(models=compact(tying.models)), questions

    def train_adaptively(self, models: ModelSet, takes: Sequence[Take], units: Transcripts) -> Training:
        """Take turns at each speaker's CMLLR transform and at the models, which then need not cover speakers.

        T. Anastasakos and others, "A compact model for speaker-adaptive training", 1996.
        """
        groups: dict[str, list[Take]] = {}
        for take in takes:
            groups.setdefault(take.speaker, []).append(take)
        speakers = [with_units(group, units) for group in groups.values()]
        speakers = [utterances for utterances in speakers if utterances]
        transforms: list[Floats] = [np.eye(models.mixtures.width, models.mixtures.width + 1)] * len(speakers)
        for _ in range(self.settings.training.adaptive_rounds):
            improve, pairs = partial(_improve, models, self.settings), list(zip(speakers, transforms, strict=True))
            transforms = list(self.workers.map(improve, pairs, "transforms"))
            adapted = [each for pair in zip(speakers, transforms, strict=True) for each in through(*pair)]
            training = self.train(models, adapted, self.settings.training.passes)
            models = training.models
        return training

    def _most_gaussians(self, takes: Sequence[Take]) -> int:
        """A whole word's state has no contexts to cover, so with few speakers its Gaussians would learn their voices.

        That does no harm if there is only one speaker, whom the models are then meant for.
        """
        most = min(round(_GAUSSIANS * _size_of(takes) ** 0.25), _MOST_GAUSSIANS)
        if self.settings.units.kind == "words" and (speakers := len({take.speaker for take in takes})) > 1:
            most = min(most, max(speakers // _SPEAKERS_A_GAUSSIAN, 1))
        return self.settings.training.gaussians or most

    def _split(self, training: Training, size: int) -> ModelSet:
        """Up to `size` Gaussians, in each state that has the frames for them."""
        occupancy = training.statistics.state_occupancy(training.models)
        models = split(training.models, size, occupancy, self.settings.training.frames_per_gaussian)
        log.info("  %d Gaussians in %d states", len(models.mixtures.weights), len(models.mixtures))
        return models

    def _rotate(self, models: ModelSet, utterances: list[Utterance]) -> tuple[ModelSet, Floats]:
        """One step of MLLT. The variances stay as they are until the next pass."""
        some = spread_out(utterances, sum(len(each.frames) for each in utterances), _MLLT_FRAMES)
        parts = self.workers.map(partial(_mllt_sums, models, self.settings.training.beam), chunks_of(some), "MLLT")
        matrix, mixtures = reduce(operator.add, parts).best_transform(), models.mixtures
        means = (mixtures.means @ matrix.T).astype(mixtures.dtype)
        return replace(models, mixtures=replace(mixtures, means=means)), matrix


def through(items: Sequence[Framed], transform: Floats) -> list[Framed]:
    """The same takes or utterances, with a further transform of their frames."""
    return [item._replace(frames=item.frames.then(transform)) for item in items]


def with_words(models: ModelSet, speller: Speller, takes: Sequence[Take]) -> list[Utterance]:
    """Utterances that may use any pronunciation of their words, with or without silences."""
    compiler = speller.compiler(models)
    return [Utterance(take.name, take.frames, partial(_graph_of, compiler, take.words)) for take in takes]


def with_units(takes: Sequence[Take], units: Transcripts) -> list[Utterance]:
    """Utterances with fixed transcripts. A take that has none is left out."""
    return [Utterance(take.name, take.frames, units[take.name]) for take in takes if take.name in units]


def _compiled(models: ModelSet, utterances: list[Utterance]) -> list[Utterance]:
    """With their graphs made once for all passes, if they are few enough to keep in memory."""
    if sum(len(each.frames) for each in utterances) > _COMPILED_FRAMES:
        return utterances
    return [each._replace(transcript=each.graph(models)) for each in utterances]


def _graph_of(compiler: WordCompiler, words: Sequence[str]) -> Graph:
    return compiler.graph(word_sequence(words))


def _size_of(takes: Sequence[Take]) -> float:
    return max(sum(len(take.frames) for take in takes) / _FRAMES_FOR_DEFAULTS, 1.0)


def _best_path(models: ModelSet, beam: float, detail: Detail, utterance: Utterance) -> Outcome[BestPath]:
    def search() -> BestPath:
        return Decoder(models, utterance.graph(models), beam=beam, detail=detail).decode(utterance.frames)

    return attempt(utterance.name, search)


def _align_units(models: ModelSet, beam: float, utterances: list[Utterance]) -> list[Outcome[Any]]:
    outcomes: Any = (_best_path(models, beam, "units", utterance) for utterance in utterances)
    return [replace(outcome, value=outcome.value and outcome.value.units) for outcome in outcomes]


def _unshared(models: ModelSet) -> ModelSet:
    """A new state, which fits normalised frames, in every place but the short pause's."""
    count, width = len(models.states), models.mixtures.width
    means = np.zeros((count, 1, width), models.mixtures.dtype)
    mixtures = Mixtures.unshared(np.ones((count, 1)), means, means + 1)
    fresh = replace(models, mixtures=mixtures, states=np.arange(count), macros={})
    return tie(fresh, "state", [fresh.states_of(SILENCE)[1], *fresh.states_of(PAUSE)], "silence")


def _context_moments(
    monophones: ModelSet, untied: ModelSet, speller: Speller, beam: float, utterances: list[Utterance]
) -> Moments:
    alignments = []
    for utterance in utterances:
        frames, phones = np.asarray(utterance.frames), utterance.transcript
        if path := _best_path(monophones, beam, "states", utterance._replace(frames=frames)).value:
            _, nodes, starts, ends = path.stays()
            twin = transcript_graph(untied, speller.in_context(phones))  # type: ignore[arg-type]
            alignments.append((frames, np.repeat(twin.states[nodes], ends - starts)))
    return aligned_moments(untied.mixtures, alignments)


def _doublings(most: int) -> list[int]:
    return [min(1 << power, most) for power in range((most - 1).bit_length() + 1)]


def _alignments(
    models: ModelSet, beam: float, utterances: list[Utterance], searched: list[Utterance]
) -> Iterator[tuple[Frames, Ints]]:
    """The frames of each utterance, and the states on the best path through its counterpart in `searched`."""
    for utterance, counterpart in zip(utterances, searched, strict=True):
        if path := _best_path(models, beam, "states", counterpart).value:
            yield utterance.frames, path.state_sequence


def _mllt_sums(models: ModelSet, beam: float, utterances: list[Utterance]) -> RowSums:
    return mllt_sums(models.mixtures, _alignments(models, beam, utterances, utterances))


def _improve(models: ModelSet, settings: Settings, speaker: tuple[list[Utterance], Floats]) -> Floats:
    utterances, current = speaker
    alignments = _alignments(models, settings.training.beam, utterances, through(utterances, current))
    return estimate_cmllr(models.mixtures, alignments, settings.adaptation.cmllr_prior, current)
