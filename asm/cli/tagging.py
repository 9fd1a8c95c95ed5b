"""asm tag and asm transcribe."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hmmkit.cli import finish, jobs_option

if TYPE_CHECKING:
    from hmmkit import Outcome, Workers

model_option = click.option("-m", "--model", required=True, metavar="MODEL", help="A model from `asm train`.")
audio_argument = click.argument("audio", nargs=-1, required=True)


@click.command()
@model_option
@audio_argument
@click.option("--top", type=click.IntRange(min=1), metavar="N", help="The N best tags, whatever their scores.")
@click.option("--all", "everything", is_flag=True, help="Every tag.")
@click.option("--format", "form", type=click.Choice(["text", "tsv", "json"]), default="text", show_default=True)
@jobs_option
def tag(model: str, audio: Sequence[str], top: int | None, everything: bool, form: str, workers: "Workers") -> None:
    """Tag songs. AUDIO is files or folders.

    Shows the tags with a positive score, best first. The tsv format is path, tag, score.
    """
    from asm.listing import FORMATS, choose
    from asm.tagger import load
    from hmmkit.features import find_audio

    if top and everything:
        raise click.UsageError("give --top or --all, not both")
    tagger, outcomes = load(model), list[Any]()
    results = _each(tagger.tag, find_audio(audio), workers, "tag", outcomes)
    count = len(tagger.tags) if everything else top
    for text in FORMATS[form]((str(path), choose(scores, count)) for path, scores in results):
        click.echo(text, nl=False)
    finish(outcomes)


@click.command()
@model_option
@audio_argument
@click.option("-o", "--output", required=True, metavar="OUT", help="OUT.mlf, or a folder for Audacity label files.")
@jobs_option
def transcribe(model: str, audio: Sequence[str], output: str, workers: "Workers") -> None:
    """Write songs as strings of acoustic units, with their times."""
    from asm.tagger import load
    from hmmkit.features import find_audio
    from hmmkit.files import short_names
    from hmmkit.formats import write_audacity, write_mlf

    tagger, paths, outcomes = load(model), find_audio(audio), list[Any]()
    name_of = dict(zip(paths, short_names(paths), strict=True))
    results = _each(tagger.transcribe, paths, workers, "transcribe", outcomes)
    if Path(output).suffix.lower() != ".mlf":
        for path, labels in results:
            write_audacity(Path(output, f"{name_of[path]}.units.txt"), labels)
    elif transcripts := {name_of[path]: labels for path, labels in results}:
        write_mlf(output, transcripts, extension="rec")
    finish(outcomes)


def _each(
    work: Callable[[Path], Any],
    paths: list[Path],
    workers: "Workers",
    title: str,
    outcomes: "list[Outcome[None]]",
) -> Iterator[tuple[Path, Any]]:
    """The results for the files that can be done. Failures are told at once, and each file gets an outcome."""
    from hmmkit.jobs import Outcome, attempt

    results = workers.map(lambda path: attempt(str(path), partial(work, path)), paths, title)
    for path, outcome in zip(paths, results, strict=True):
        outcomes.append(Outcome(outcome.name, outcome.status))
        if outcome.status == "failed":
            click.echo(outcome.reason, err=True)
        else:
            yield path, outcome.value
