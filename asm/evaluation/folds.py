"""Out-of-fold scores. A fold's training sees a workspace that holds its training songs and nothing else."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from asm.corpus import Song, Targets, artist_groups, learnable
from asm.tagger import load
from asm.training import fit
from asm.workspace import Workspace
from hmmkit import HmmkitError, Workers
from hmmkit.archive import reading_archive, write_archive
from hmmkit.arrays import Bools, Floats
from hmmkit.experiment import Step, versions_of

log = logging.getLogger(__name__)

_KIND, _VERSION = "fold's scores", 1


class Predictions(NamedTuple):
    """Each is (songs, tags)."""

    scores: Floats
    decisions: Bools


def assign_folds(songs: Sequence[Song], folds: int) -> dict[str, int]:
    """Each song's fold, from the artists alone, with folds of about equal size."""
    from sklearn.model_selection import GroupKFold

    if folds < 2:
        raise HmmkitError(f"folds is {folds}, but must be at least 2")
    groups = artist_groups(songs)
    if (artists := len(set(groups))) < folds:
        raise HmmkitError(f"{folds} folds need as many artists, but there are {artists}; ask for fewer folds")
    splits = GroupKFold(folds).split(groups, groups=groups)
    return {songs[index].name: fold for fold, (_, test) in enumerate(splits, 1) for index in test}


def testable(songs: Sequence[Song], fold_of: dict[str, int]) -> Targets:
    """The tags that every fold can learn."""
    whole = learnable(songs)
    in_folds = [learnable([song for song in songs if fold_of[song.name] != fold]) for fold in set(fold_of.values())]
    kept = np.all([np.isin(whole.tags, targets.tags) for targets in in_folds], axis=0)
    if not kept.any():
        raise HmmkitError("no tag has two artists with it and two without in every fold's training songs")
    lost = dict.fromkeys(np.array(whole.tags)[~kept].tolist(), "too few artists have it or lack it for every fold")
    return Targets(
        [tag for tag in whole.tags if tag not in lost],
        whole.weights[:, kept],
        whole.known[:, kept],
        whole.groups,
        whole.left_out | lost,
    )


def cross_validate(
    workspace: Workspace, fold_of: dict[str, int], systems: Sequence[str], tags: Sequence[str], workers: Workers
) -> dict[str, Predictions]:
    """Each system's predictions for every song, from the model that did not hear the song's fold."""
    songs, shape = workspace.songs, (len(workspace.songs), len(tags))
    predictions = {system: Predictions(np.zeros(shape), np.zeros(shape, bool)) for system in systems}
    folds = sorted({fold_of[song.name] for song in songs})
    for fold in folds:
        log.info("fold %d of %d", fold, folds[-1])
        rows = [row for row, song in enumerate(songs) if fold_of[song.name] == fold]
        test, training = [songs[row] for row in rows], {song.name for song in songs if fold_of[song.name] != fold}
        part = workspace.subset(workspace / f"fold{fold}", training)
        models, version = fit(part, systems, workers), versions_of(workspace.features[song.name].path for song in test)
        work = partial(_test, workspace, test, part, models, workers)
        part.run(Step("test", models, ([song.name for song in test], version), ["test.npz"], work))
        with reading_archive(part / "test.npz", _KIND, _VERSION) as results:
            for system, result in results.items():
                columns = [result["tags"].index(tag) for tag in tags]
                predictions[system].scores[rows] = result["scores"][:, columns]
                predictions[system].decisions[rows] = result["decisions"][:, columns]
    return predictions


def _test(workspace: Workspace, songs: list[Song], part: Workspace, models: list[str], workers: Workers) -> None:
    taggers, results = [load(part / model) for model in models], {}

    def score(song: Song) -> list[Floats]:
        recording = workspace.recording(song)
        return [tagger.scores(recording) for tagger in taggers]

    for tagger, *rows in zip(taggers, *workers.map(score, songs, "test"), strict=True):
        scores = np.array(rows)
        results[tagger.system] = {"tags": tagger.tags, "scores": scores, "decisions": tagger.decide(scores)}
    write_archive(part / "test.npz", _KIND, _VERSION, results)
