"""The stages from features to a speech model. Each reads and writes plain files in the experiment folder."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from hmmkit import formats
from hmmkit.archive import reading_archive, write_archive, write_array
from hmmkit.blas import one_blas_thread
from hmmkit.errors import HmmkitError, closest
from hmmkit.experiment import SETTINGS, Step, versions_of
from hmmkit.files import write_text
from hmmkit.jobs import Outcome, Workers
from hmmkit.language import estimate_ngram
from hmmkit.models import ModelSet
from hmmkit.speech.acoustics import Take, Trainer, through
from hmmkit.speech.frames import Frames, Spread, spread_out
from hmmkit.speech.model import SpeechModel
from hmmkit.speech.spelling import SILENCE, Speller, spoken_words
from hmmkit.speech.workspace import LEXICON, UTTERANCES, Workspace
from hmmkit.tables import format_table, read_table

log = logging.getLogger(__name__)

SPEAKERS, MODEL, STATUS, NGRAM = "speakers.npz", "model.npz", "status.tsv", "lm.arpa"
MONO_MMF, MONO_MLF, TRI_MMF, TRI_MLF, SAT_MMF = "mono.mmf", "mono.mlf", "tri.mmf", "tri.mlf", "sat.mmf"
TREES, TIED_MMF, TIED_LIST, ROTATION = "tied.trees", "tied.mmf", "tied.list", "mllt.npy"

_KIND, _VERSION = "speaker statistics", 1
_MONOPHONE_FRAMES = 2_000_000  # more would add time and nothing else
_OPEN_LEXICON = 5000  # words; of a larger lexicon, the n-gram has only those in the training text


class Stages:
    """The steps after the features, in one workspace."""

    def __init__(self, workspace: Workspace, workers: Workers) -> None:
        self._exp, self._workers, self._settings = workspace, workers, workspace.settings
        self._trainer = Trainer(self._settings, workers)

    def steps(self) -> list[Step]:
        """In order. Each names the files and the settings that it depends on."""
        settings, units, corpus = self._settings, self._settings.units, [UTTERANCES, LEXICON, SPEAKERS]
        frames = self._exp.features_version, settings.adaptation.normalisation_prior
        training = frames, replace(settings.training, adaptive_rounds=0)
        flat = frames, replace(training[1], gaussians=None, mllt=False), units.kind, units.states, units.word_states
        tying = frames, settings.training.beam, units, versions_of(filter(None, [units.questions]))
        adapting = frames, settings.training, settings.adaptation.cmllr_prior
        tied, grown = [TREES, TIED_LIST], [TRI_MMF, TRI_MLF, ROTATION]
        return [
            Step("normalise", [UTTERANCES], frames, [SPEAKERS], self._normalise),
            Step("monophones", corpus, flat, [MONO_MMF, MONO_MLF], self._monophones),
            Step("tree", [*corpus, MONO_MMF, MONO_MLF], tying, [*tied, TIED_MMF], self._tree),
            Step("triphones", [*corpus, *tied, TIED_MMF, MONO_MLF], training, [*grown, STATUS], self._grow),
            Step("adapt", [*corpus, TIED_LIST, *grown], adapting, [SAT_MMF], self._adapt),
            Step("language", [UTTERANCES, LEXICON], settings.language, [NGRAM], self._language),
            Step("model", [*corpus, *tied, *grown, SETTINGS, SAT_MMF, NGRAM], None, [MODEL], self._package),
        ]

    def run_all(self) -> None:
        """Bring every stage up to date."""
        with one_blas_thread():
            for step in self.steps():
                self._exp.run(step)

    def run(self, stage: str) -> None:
        """Run one stage. It is an error if an earlier one is out of date."""
        steps = self.steps()
        with one_blas_thread():
            self._exp.run_in_turn(steps, next(step for step in steps if step.name == stage), "hmmkit stage {}".format)

    def outcomes(self) -> list[Outcome[None]]:
        """What became of each utterance in the last alignment."""
        rows: list = [cells for _, cells in read_table(self._exp / STATUS)]
        return [Outcome(name, status, None, " ".join(reason)) for name, status, *reason in rows]

    def _normalise(self) -> None:
        files: dict[str, list[formats.ParameterFile]] = {}
        for row in self._exp.rows:
            files.setdefault(row.speaker, []).append(row.file)
        spreads = list(self._workers.map(Spread.of, list(files.values()), "normalise"))
        frames, means, variances = map(np.array, zip(*spreads, strict=True))
        content = {"speakers": list(files), "frames": frames, "means": means, "variances": variances}
        write_archive(self._exp / SPEAKERS, _KIND, _VERSION, content)

    def _monophones(self) -> None:
        trainer, speller = self._trainer, Speller(self._exp.lexicon)
        takes = spread_out(self._takes, sum(len(take.frames) for take in self._takes), _MONOPHONE_FRAMES)
        models = trainer.train_monophones(speller, takes, self._state_counts())
        formats.write_mmf(self._exp / MONO_MMF, models)
        self._write_alignments(MONO_MLF, trainer.align(models, speller, self._takes))

    def _tree(self) -> None:
        trainer, path = self._trainer, self._settings.units.questions
        monophones, speller = formats.read_mmf(self._exp / MONO_MMF), Speller(self._exp.lexicon, self._settings.context)
        untied, occupancy = trainer.untie(monophones, speller, self._takes, self._transcripts(MONO_MLF, monophones))
        tying, questions = trainer.tie(untied, occupancy, self._takes, formats.read_questions(path) if path else None)
        if path and tying.trees and not any(q.holds(unit) for q in questions for unit in untied.units):
            raise HmmkitError(f"{path}: no question fits any unit, such as {untied.units[0]}; check the phones' case")
        models = replace(speller, trees=tying.trees).completed(tying.models, self._vocabulary)
        log.info("  %d states are tied to %d", len(untied.mixtures), len(models.mixtures))
        formats.write_trees(self._exp / TREES, questions, tying.trees)
        formats.write_model_list(self._exp / TIED_LIST, models)
        formats.write_mmf(self._exp / TIED_MMF, models)

    def _grow(self) -> None:
        trainer, speller = self._trainer, Speller(self._exp.lexicon, self._settings.context)
        phones = self._transcripts(MONO_MLF)
        models, rotation = trainer.train_tied(self._tied_models(TIED_MMF), speller, self._takes, phones)
        outcomes = trainer.align(models, speller, through(self._takes, rotation))
        write_array(self._exp / ROTATION, rotation)
        formats.write_mmf(self._exp / TRI_MMF, models)
        self._write_alignments(TRI_MLF, outcomes)
        write_text(self._exp / STATUS, format_table((each.name, each.status, each.reason) for each in outcomes))

    def _adapt(self) -> None:
        models = self._tied_models(TRI_MMF)
        if self._settings.training.adaptive_rounds:
            takes = through(self._takes, np.load(self._exp / ROTATION))
            models = self._trainer.train_adaptively(models, takes, self._transcripts(TRI_MLF, models)).models
        formats.write_mmf(self._exp / SAT_MMF, models)

    def _language(self) -> None:
        sentences = [row.words for row in self._exp.rows]
        formats.write_arpa(
            self._exp / NGRAM, estimate_ngram(sentences, self._settings.language.order, self._vocabulary)
        )

    def _package(self) -> None:
        ngram, trees = formats.read_arpa(self._exp / NGRAM), formats.read_trees(self._exp / TREES)[1]
        models, adaptive = map(self._tied_models, (TRI_MMF, SAT_MMF))
        normalisation = Spread.average(self._spreads.values()), np.load(self._exp / ROTATION)
        model = SpeechModel(self._settings, self._exp.lexicon, ngram, trees, models, adaptive, *normalisation)
        model.save(self._exp / MODEL)

    @cached_property
    def _spreads(self) -> dict[str, Spread]:
        with reading_archive(self._exp / SPEAKERS, _KIND, _VERSION) as content:
            spreads = map(Spread, content["frames"], content["means"], content["variances"])
            return dict(zip(content["speakers"], spreads, strict=True))

    @cached_property
    def _takes(self) -> list[Take]:
        typical, prior = Spread.average(self._spreads.values()), self._settings.adaptation.normalisation_prior
        transforms = {name: spread.towards(typical, prior).normaliser() for name, spread in self._spreads.items()}
        return [Take(name, who, Frames(file, transforms[who]), words) for name, who, file, words in self._exp.rows]

    @cached_property
    def _vocabulary(self) -> list[str]:
        lexicon, words = self._exp.lexicon, {word for row in self._exp.rows for word in row.words}
        if len(lexicon) <= _OPEN_LEXICON:
            words |= set(spoken_words(lexicon))
        return sorted(words)

    def _state_counts(self) -> dict[str, int]:
        units, lexicon = self._settings.units, self._exp.lexicon
        if units.kind == "phones":
            return {phone: units.states for phone in lexicon.phones if phone != SILENCE}
        room: dict[str, list[float]] = {phone: [] for phone in lexicon.phones}
        for take in self._takes:
            for word in take.words:
                room[lexicon[word][0].phones[0]].append(len(take.frames) / len(take.words))
        return {
            unit: int(np.clip(np.quantile(frames or [units.word_states], 0.02), 1, units.word_states))
            for unit, frames in room.items()
        }

    def _tied_models(self, name: str) -> ModelSet:
        return formats.read_mmf(self._exp / name, model_list=self._exp / TIED_LIST)

    def _write_alignments(self, name: str, outcomes: list[Outcome[list]]) -> None:
        period = self._settings.features.frame_period
        labels = {
            outcome.name: [formats.Label(span.name, span.start * period, span.end * period) for span in outcome.value]
            for outcome in outcomes
            if outcome.value
        }
        formats.write_mlf(self._exp / name, labels)

    def _transcripts(self, name: str, models: ModelSet | None = None) -> Mapping[str, list[str]]:
        """An MLF that the user may have edited, checked against the utterances and the units."""
        path, known = self._exp / name, {take.name for take in self._takes}
        transcripts = {key: [label.name for label in labels] for key, labels in formats.read_mlf(path).items()}
        for key, units in transcripts.items():
            if key not in known:
                raise HmmkitError(f'{path}: there is no utterance "{key}"{closest(key, known)}')
            for unit in (unit for unit in units if models and unit not in models.names):
                raise HmmkitError(f'{path}: "{key}" uses the unit "{unit}", which the models lack')
        return transcripts
