"""The stages from features to a tagger. Each reads and writes plain files in the experiment folder."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from asm import units
from asm.corpus import artist_groups, learnable_tags
from asm.lsa import Lsa, count_matrix
from asm.svm import Classifiers
from asm.tagger import Tagger
from asm.tokenizer import Tokenizer
from asm.workspace import SONGS, Workspace
from hmmkit import HmmkitError, Workers
from hmmkit.errors import closest
from hmmkit.experiment import Step
from hmmkit.files import replacing, write_text
from hmmkit.formats import Label, read_mlf, read_mmf, write_mlf, write_mmf
from hmmkit.models import ModelSet
from hmmkit.tables import format_table

SEGMENTS, COUNTS, BASIS, VALIDATION, MODEL = (
    "segments.mlf",
    "counts.mtx",
    "lsa.npy",
    "validation.tsv",
    "model.npz",
)


def mlf(round_: int) -> str:
    return f"round{round_}.mlf"


def mmf(round_: int) -> str:
    return f"round{round_}.mmf"


class Stages:
    def __init__(self, workspace: Workspace, workers: Workers) -> None:
        self._exp, self._workers, self._settings = workspace, workers, workspace.settings
        self._last = self._settings.units.rounds

    def steps(self) -> list[Step]:
        """In order. Each names the files and the settings that it depends on."""
        settings, last = self._settings, self._last
        frames = self._exp.features_version, settings.features
        cutting = frames, settings.segments, settings.seed
        training = frames, replace(settings.units, rounds=1, decoding_beam=1, insertion_penalty=0)
        decoding = frames, settings.units.decoding_beam, settings.units.insertion_penalty
        steps = [
            Step("segment", [], cutting, [SEGMENTS], self._segment),
            Step("quantise", [SEGMENTS], (cutting, settings.units.count), [mlf(0)], self._quantise),
            Step("bootstrap", [mlf(0)], training, [mmf(0)], self._bootstrap),
        ]
        for n in range(1, last + 1):
            steps += [
                Step(
                    f"reestimate {n}",
                    [mmf(n - 1), mlf(n - 1)],
                    training,
                    [mmf(n)],
                    partial(self._reestimate, n),
                ),
                Step(f"decode {n}", [mmf(n)], decoding, [mlf(n)], partial(self._decode, n)),
            ]
        return [
            *steps,
            Step("count", [mmf(last), mlf(last)], (frames, settings.lsa.bigrams), [COUNTS], self._count),
            Step("lsa", [mmf(last), COUNTS], (settings.lsa, settings.seed), [BASIS], self._lsa),
            Step("svm", [mmf(last), COUNTS, BASIS, SONGS], settings, [MODEL, VALIDATION], self._svm),
        ]

    def run_all(self) -> None:
        for step in self.steps():
            self._exp.run(step)

    def run(self, stage: str, round_: int | None = None) -> None:
        """Run one stage. With no round given, reestimate and decode take the first that is not up to date."""
        steps, name = self.steps(), stage if round_ is None else f"{stage} {round_}"
        matches = [step for step in steps if name in (step.name, step.name.split()[0])]
        if not matches:
            raise HmmkitError(f'there is no step "{name}"; reestimate and decode have rounds 1 to {self._last}')
        step = next((step for step in matches if not self._exp.is_current(step)), matches[-1])
        for earlier in steps[: steps.index(step)]:
            if not self._exp.is_current(earlier):
                command = f"asm stage {earlier.name.replace(' ', ' --round ')}"
                raise HmmkitError(f"{self._exp / earlier.outputs[0]}: missing or out of date; first run `{command}`")
        self._exp.run(step)

    def _segment(self) -> None:
        songs = units.bootstrap_songs(list(self._exp.features), self._settings)
        self._label(SEGMENTS, songs, partial(units.segment, settings=self._settings), "segment")

    def _quantise(self) -> None:
        write_mlf(
            self._exp / mlf(0),
            units.quantise(self._exp.features, self._transcripts(SEGMENTS), self._settings),
        )

    def _bootstrap(self) -> None:
        models = units.bootstrap(self._exp.features, self._transcripts(mlf(0)), self._settings, self._workers)
        write_mmf(self._exp / mmf(0), models)

    def _reestimate(self, round_: int) -> None:
        models = self._models(round_ - 1)
        transcripts = self._transcripts(mlf(round_ - 1), models)
        models = units.retrain(models, self._exp.features, transcripts, self._settings.units, self._workers)
        write_mmf(self._exp / mmf(round_), models)

    def _decode(self, round_: int) -> None:
        tokenizer = Tokenizer(self._models(round_), self._settings)
        self._label(mlf(round_), list(self._exp.features), tokenizer.labels, "decode")

    def _count(self) -> None:
        from scipy.io import mmwrite

        models = self._models(self._last)
        transcripts = self._transcripts(mlf(self._last), models)
        for song in self._exp.features.keys() - transcripts.keys():
            raise HmmkitError(f'{self._exp / mlf(self._last)}: there is no transcript for "{song}"')
        tokens = (models.unit_indices(label.name for label in transcripts[song]) for song in self._exp.features)
        counts = count_matrix(tokens, len(models.units), self._settings.lsa.bigrams)
        with replacing(self._exp / COUNTS) as scratch:
            mmwrite(
                scratch,
                counts,
                comment=" a row for each line of features.tsv; unigrams, then bigrams",
                symmetry="general",
            )

    def _lsa(self) -> None:
        unit_count = len(self._models(self._last).units)
        lsa = Lsa.fit(self._counts(), unit_count, self._settings.lsa.dimensions, self._settings.seed)
        with replacing(self._exp / BASIS) as scratch:
            np.save(scratch, lsa.basis)

    def _svm(self) -> None:
        lsa, row_of = (
            Lsa(np.load(self._exp / BASIS)),
            {name: row for row, name in enumerate(self._exp.features)},
        )
        songs = [song for song in self._exp.songs if song.name in row_of]
        vectors = lsa.project_all(self._counts())[[row_of[song.name] for song in songs]]
        tags, labels = learnable_tags(songs)
        classifiers = Classifiers.fit(vectors, tags, labels, artist_groups(songs), self._settings.svm, self._workers)
        Tagger(Tokenizer(self._models(self._last), self._settings), lsa, classifiers).save(self._exp / MODEL)
        rows = zip(tags, labels.sum(axis=0), classifiers.auc.round(3), strict=True)
        write_text(self._exp / VALIDATION, format_table([("tag", "songs", "inner AUC"), *rows]))

    def _label(self, output: str, songs: list[str], labeller: Callable[[Any], list[Label]], title: str) -> None:
        labels = self._workers.map(labeller, [self._exp.features[song] for song in songs], title)
        write_mlf(self._exp / output, dict(zip(songs, labels, strict=True)))

    def _models(self, round_: int) -> ModelSet:
        return read_mmf(self._exp / mmf(round_))

    def _counts(self) -> Any:
        from scipy.io import mmread

        return mmread(self._exp / COUNTS, spmatrix=False).tocsr()

    def _transcripts(self, name: str, models: ModelSet | None = None) -> dict[str, list[Label]]:
        """An MLF that the user may have edited, checked against the songs and the units."""
        path = self._exp / name
        transcripts = read_mlf(path)
        for song, labels in transcripts.items():
            if song not in self._exp.features:
                raise HmmkitError(f'{path}: there is no song "{song}"{closest(song, self._exp.features)}')
            for unit in sorted({label.name for label in labels} - models.names.keys()) if models else []:
                raise HmmkitError(f'{path}: "{song}" uses the unit "{unit}", which the models lack')
        if not any(transcripts.values()):
            raise HmmkitError(f"{path}: there are no labels")
        return transcripts
