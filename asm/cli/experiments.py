"""asm evaluate and asm mirex."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from asm.cli.training import artists_option, config_option, system_option
from asm.systems import CONTROLS, SYSTEMS
from hmmkit.cli import finish, jobs_option

if TYPE_CHECKING:
    from hmmkit import Workers

_CALLS = {
    "extract": "SCRATCH LIST",
    "train": "SCRATCH TRAIN",
    "classify": "SCRATCH TEST AFFINITY BINARY",
    "TrainAndClassify": "SCRATCH TRAIN TEST AFFINITY BINARY",
}


@click.command()
@click.argument("tags")
@click.option(
    "-o", "--output", required=True, type=Path, metavar="DIR", help="The folder for the results and the work."
)
@click.option(
    "--system",
    "systems",
    type=click.Choice(SYSTEMS | CONTROLS),
    multiple=True,
    help="Repeat it for more; the first is tested against the others [default: all].",
)
@click.option(
    "--controls/--no-controls", default=True, help="Whether asm brings its three controls [default: it does]."
)
@artists_option
@click.option("--folds", type=click.IntRange(min=2), default=10, show_default=True)
@click.option(
    "--words", type=click.IntRange(min=1), metavar="N", help="Tags a song, for annotation [default: the corpus's mean]."
)
@config_option
@jobs_option
def evaluate(
    tags: str,
    output: Path,
    systems: Sequence[str],
    controls: bool,
    artists: str | None,
    folds: int,
    words: int | None,
    config: str | None,
    workers: "Workers",
) -> None:
    """Cross-validate systems, with no artist on both sides of a fold.

    Writes report.html, results.json, each system's out-of-fold scores, and suspects.tsv: the given labels that the
    audio contradicts most. A second run goes on where the first stopped.
    """
    from asm.corpus import read_corpus
    from asm.evaluation.experiment import REPORT, SUSPECTS, Plan, run
    from asm.evaluation.results import summary
    from asm.settings import settings_from

    plan = Plan(systems, controls, folds, words, settings_from(config))
    results, outcomes = run(read_corpus(tags, artists), output, plan, workers)
    click.echo(f"{summary(results)}\nThe most doubtful labels are in {output / SUSPECTS}")
    click.echo(f"The report is {output / REPORT}")
    finish(outcomes)


@click.command()
@click.option("-extract", "call", flag_value="extract", help=_CALLS["extract"])
@click.option("-train", "call", flag_value="train", help=_CALLS["train"])
@click.option("-classify", "call", flag_value="classify", help=_CALLS["classify"])
@click.option("-TrainAndClassify", "call", flag_value="TrainAndClassify", help=_CALLS["TrainAndClassify"])
@click.option("-numThreads", "threads", type=click.IntRange(min=1), metavar="N", help="The same as --jobs.")
@click.argument("paths", nargs=-1)
@system_option
@config_option
@jobs_option
def mirex(
    call: str | None, threads: int | None, paths: Sequence[str], system: str, config: str | None, workers: "Workers"
) -> None:
    """MIREX's four calls for audio tag classification."""
    from dataclasses import replace

    from asm import mirex
    from asm.settings import settings_from
    from hmmkit.files import check_output
    from hmmkit.work_folders import locked

    if call not in _CALLS or len(paths) != len(_CALLS[call].split()):
        raise click.UsageError("give one of: " + "; ".join(f"-{name} {wanted}" for name, wanted in _CALLS.items()))
    given, outcomes = dict(zip(_CALLS[call].split(), paths, strict=True)), []
    scratch, workers = given["SCRATCH"], replace(workers, jobs=threads or workers.jobs)
    for output in paths[-2:] if "TEST" in given else ():
        check_output(output, inputs=[*paths[:-2], config])
    click.get_current_context().with_resource(locked(scratch))
    if "LIST" in given:
        outcomes += mirex.extract(scratch, given["LIST"], settings_from(config), workers)
    if "TRAIN" in given:
        outcomes += mirex.train(scratch, given["TRAIN"], system, settings_from(config), workers)
    if "TEST" in given:
        outcomes += mirex.classify(scratch, given["TEST"], given["AFFINITY"], given["BINARY"], workers)
    finish(outcomes)
