"""The papers' experiments as one call."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from asm.corpus import Song, read_corpus
from asm.evaluation.folds import assign_folds, cross_validate, testable
from asm.evaluation.report import render
from asm.evaluation.results import measure
from asm.evaluation.suspects import suspects
from asm.metrics import auc_within_folds
from asm.settings import Settings, settings_from
from asm.systems import CONTROLS, SYSTEMS, tagger_class
from asm.workspace import Workspace
from hmmkit import HmmkitError, Outcome, Workers
from hmmkit.files import StrPath
from hmmkit.guarded_folder import GuardedFolder
from hmmkit.tables import format_table
from hmmkit.work_folders import locked

log = logging.getLogger(__name__)

REPORT, SUSPECTS, FOLDS, RESULTS = "report.html", "suspects.tsv", "folds.tsv", "results.json"


class Plan(NamedTuple):
    """The options of `asm evaluate`."""

    systems: Sequence[str]
    controls: bool
    folds: int
    words: int | None
    settings: Settings


def evaluate(
    tags: StrPath,
    output: StrPath,
    *,
    systems: Sequence[str] = (),
    controls: bool = True,
    artists: StrPath | None = None,
    folds: int = 10,
    words: int | None = None,
    config: Settings | StrPath | None = None,
    jobs: int | None = None,
    client: Any = None,
) -> dict[str, Any]:
    """Do what `asm evaluate` does, and return what it writes to results.json.

    The arguments are its options. For example:

        results = asm.evaluate("tags.tsv", "results", systems=["asm", "sml"], artists="artists.tsv")
        print(results["systems"]["asm"]["auc"])
    """
    plan = Plan(systems, controls, folds, words, settings_from(config))
    return run(read_corpus(tags, artists), Path(output), plan, Workers(jobs, client=client))[0]


def run(
    songs: Sequence[Song], output: Path, plan: Plan, workers: Workers
) -> tuple[dict[str, Any], list[Outcome[Path]]]:
    """Cross-validate and write every file. Returns the results, and what became of each song."""
    systems = [tagger_class(name).system for name in plan.systems or SYSTEMS]
    systems = list(dict.fromkeys(systems + (list(CONTROLS) if plan.controls and "asm" in systems else [])))
    if any(song.unknown for song in songs):  # the metrics would count them as negative examples
        raise HmmkitError("some songs are unlabelled for some tags; evaluate one tag list at a time")
    filtered = any(song.artist for song in songs)
    if not filtered:
        log.warning("with no artist list, an artist may be on both sides of a fold: the figures will be optimistic")
    fold_of = assign_folds(songs, plan.folds)
    testable(songs, fold_of)  # fails now, and not after the features
    files, score_files = GuardedFolder(output), {system: f"scores.{system}.tsv" for system in SYSTEMS | CONTROLS}
    files.check([REPORT, SUSPECTS, FOLDS, RESULTS, *map(score_files.__getitem__, systems)])

    with locked(output):
        workspace = Workspace(output / "work")
        workspace.configure(plan.settings)
        outcomes = workspace.extract_features(songs, workers)
        workspace.remove_unused_features()
        listed_as = {song.name: song.listed_as for song in songs}
        songs, targets = workspace.songs, testable(workspace.songs, fold_of)
        targets.log_left_out()
        predictions = cross_validate(workspace, fold_of, systems, targets.tags, workers)

        protocol = {"songs": len(songs), "artists": len(set(targets.groups)) if filtered else None, "folds": plan.folds}
        failures = [outcome.reason for outcome in outcomes if outcome.status == "failed"]
        results: dict[str, Any] = (
            protocol | {"failed": failures, "left_out": targets.left_out} | measure(targets, predictions, plan.words)
        )
        doubtful = suspects(targets, predictions[systems[0]].scores, [listed_as[song.name] for song in songs])
        results["suspects"] = doubtful
        files.put(SUSPECTS, format_table((each["path"], each["tag"], round(each["doubt"], 1)) for each in doubtful))
        folds = np.array([fold_of[song.name] for song in songs])
        for system, (scores, _) in predictions.items():
            results["systems"][system]["auc_within_folds"] = auc_within_folds(scores, targets.labels, folds)
            rows = zip(songs, scores.round(6).tolist(), strict=True)
            table = (
                (listed_as[song.name], *pair) for song, row in rows for pair in zip(targets.tags, row, strict=True)
            )
            files.put(score_files.pop(system), format_table(table))
        for name in score_files.values():
            files.withdraw(name)
        files.put(FOLDS, format_table((listed_as[song.name], fold_of[song.name]) for song in songs))
        files.put(RESULTS, json.dumps(results, indent=1) + "\n")
        files.put(REPORT, render(results, targets, predictions))
    return results, outcomes
