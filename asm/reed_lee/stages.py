"""The stages from features to a tagger. Each reads and writes plain files in the experiment folder."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from asm.reed_lee import units
from asm.reed_lee.lsa import Lsa, count_matrix, read_counts, vectors_fitted_to
from asm.reed_lee.tagger import UnitTagger
from asm.reed_lee.tokenizer import Tokenizer
from asm.svm import Classifiers
from asm.workspace import SONGS, Workspace
from hmmkit import HmmkitError, Workers
from hmmkit.archive import write_array
from hmmkit.errors import closest
from hmmkit.experiment import Step
from hmmkit.files import replacing, write_text
from hmmkit.formats import Label, read_mlf, read_mmf, write_mlf, write_mmf
from hmmkit.models import ModelSet
from hmmkit.tables import format_table

log = logging.getLogger(__name__)

SEGMENTS = "segments.mlf"


def mlf(round_: int) -> str:
    """The name of a round's transcripts."""
    return f"round{round_}.mlf"


def mmf(round_: int) -> str:
    """The name of a round's models."""
    return f"round{round_}.mmf"


class TokenizerStages:
    """From features to units and transcripts, with no use of the tags."""

    def __init__(self, workspace: Workspace, workers: Workers) -> None:
        self._exp, self._workers, self._settings = workspace, workers, workspace.settings

    def steps(self) -> list[Step]:
        """In order. Each names the files and the settings that it depends on."""
        settings = self._settings
        frames = self._exp.features_version, settings.features
        cutting = frames, settings.segments, settings.seed
        training = frames, replace(settings.units, rounds=1, decoding_beam=1, selection=1, insertion_penalty=0)
        decoding = frames, settings.units.decoding_beam, settings.units.selection, settings.units.insertion_penalty
        steps = [
            Step("segment", [], cutting, [SEGMENTS], self._segment),
            Step("quantise", [SEGMENTS], (cutting, settings.units.count), [mlf(0)], self._quantise),
            Step("bootstrap", [mlf(0)], training, [mmf(0)], self._bootstrap),
        ]
        for n in range(1, settings.units.rounds + 1):
            steps += [
                Step(f"reestimate {n}", [mmf(n - 1), mlf(n - 1)], training, [mmf(n)], partial(self._reestimate, n)),
                Step(f"decode {n}", [mmf(n)], decoding, [mlf(n)], partial(self._decode, n)),
            ]
        return steps

    def _segment(self) -> None:
        songs = units.bootstrap_songs(list(self._exp.features), self._settings)
        self._label(SEGMENTS, songs, partial(units.segment, settings=self._settings), "segment")

    def _quantise(self) -> None:
        segments = _transcripts(self._exp, SEGMENTS)
        write_mlf(self._exp / mlf(0), units.quantise(self._exp.features, segments, self._settings))

    def _bootstrap(self) -> None:
        models = units.bootstrap(self._exp.features, _transcripts(self._exp, mlf(0)), self._settings, self._workers)
        write_mmf(self._exp / mmf(0), models)

    def _reestimate(self, round_: int) -> None:
        models = _models(self._exp, round_ - 1)
        transcripts = _transcripts(self._exp, mlf(round_ - 1), models)
        models = units.retrain(models, self._exp.features, transcripts, self._settings.units, self._workers)
        write_mmf(self._exp / mmf(round_), models)

    def _decode(self, round_: int) -> None:
        tokenizer = Tokenizer(_models(self._exp, round_), self._settings)
        self._label(mlf(round_), list(self._exp.features), tokenizer.labels, "decode")

    def _label(self, output: str, songs: list[str], labeller: Callable[[Any], list[Label]], title: str) -> None:
        labels = self._workers.map(labeller, [self._exp.features[song] for song in songs], title)
        write_mlf(self._exp / output, dict(zip(songs, labels, strict=True)))


class ClassifierStages:
    """From the last round's transcripts to a tagger. A control's steps and files start with its name."""

    def __init__(self, kind: type[UnitTagger], workspace: Workspace, workers: Workers) -> None:
        self._kind, self._exp, self._workers, self._settings = kind, workspace, workers, workspace.settings
        self._last, self._prefix = self._settings.units.rounds, "" if kind is UnitTagger else f"{kind.system}."
        self._counts_file, self._basis_file = f"{self._prefix}counts.mtx", f"{self._prefix}lsa.npy"
        self._validation_file = f"{self._prefix}validation.tsv"

    def steps(self) -> list[Step]:
        """Counting, LSA and the SVMs, in order."""
        settings, prefix, models = self._settings, self._prefix, mmf(self._last)
        counts, basis, results = self._counts_file, self._basis_file, [self._kind.model_file(), self._validation_file]
        return [
            Step(f"{prefix}count", [models, mlf(self._last)], self._exp.features_version, [counts], self._count),
            Step(f"{prefix}lsa", [models, counts], (settings.lsa, settings.seed), [basis], self._lsa),
            Step(f"{prefix}svm", [models, counts, basis, SONGS], settings, results, self._svm),
        ]

    def _count(self) -> None:
        from scipy.io import mmwrite

        models, songs = _models(self._exp, self._last), self._exp.features
        transcripts = _transcripts(self._exp, mlf(self._last), models)
        for song in sorted(songs.keys() - transcripts.keys()):
            raise HmmkitError(f'{self._exp / mlf(self._last)}: there is no transcript for "{song}"')
        tokens = (models.unit_indices(label.name for label in transcripts[song]) for song in songs)
        counts = count_matrix(map(self._kind.arrange, tokens), len(models.units), self._kind.bigrams)
        with replacing(self._exp / self._counts_file) as scratch, scratch.open("wb") as file:
            comment = " a row for each line of features.tsv; unigrams, then bigrams"
            mmwrite(file, counts, comment=comment, symmetry="general")

    def _lsa(self) -> None:
        unit_count = len(_models(self._exp, self._last).units)
        counts, wanted = read_counts(self._exp / self._counts_file), self._settings.lsa.dimensions
        lsa = Lsa.fit(counts, unit_count, wanted, self._settings.seed)
        if (rank := lsa.basis.shape[1]) < wanted:
            log.warning("%d songs and %d terms give only %d of %d dimensions", *counts.shape, rank, wanted)
        write_array(self._exp / self._basis_file, lsa.basis)

    def _svm(self) -> None:
        lsa, targets = Lsa(np.load(self._exp / self._basis_file)), self._exp.targets
        models, counts = _models(self._exp, self._last), read_counts(self._exp / self._counts_file)
        refit = partial(
            vectors_fitted_to, counts, len(models.units), self._settings.lsa.dimensions, self._settings.seed
        )
        classifiers = Classifiers.fit(lsa.project_all(counts), targets, self._settings.svm, self._workers, refit)
        tagger = self._kind(self._settings, targets.tags, np.zeros(len(targets.tags)), models, lsa, classifiers)
        tagger.save(self._exp / tagger.model_file())
        rows = zip(targets.tags, targets.labels.sum(axis=0), classifiers.auc.round(3), strict=True)
        write_text(self._exp / self._validation_file, format_table([("tag", "songs", "inner AUC"), *rows]))


def _models(workspace: Workspace, round_: int) -> ModelSet:
    path, wanted = workspace / mmf(round_), workspace.settings.features.width
    models = read_mmf(path)
    if models.mixtures.width != wanted:
        raise HmmkitError(f"{path}: the models are for {models.mixtures.width} features, but there are {wanted}")
    return models


def _transcripts(workspace: Workspace, name: str, models: ModelSet | None = None) -> dict[str, list[Label]]:
    """An MLF that the user may have edited, checked against the songs and the units."""
    path = workspace / name
    transcripts = read_mlf(path)
    for song, labels in transcripts.items():
        if song not in workspace.features:
            raise HmmkitError(f'{path}: there is no song "{song}"{closest(song, workspace.features)}')
        for unit in sorted({label.name for label in labels} - models.names.keys()) if models else []:
            raise HmmkitError(f'{path}: "{song}" uses the unit "{unit}", which the models lack')
    if not any(transcripts.values()):
        raise HmmkitError(f"{path}: there are no labels")
    return transcripts
