"""asm tag and asm transcribe."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import cycle, starmap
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
@click.option("--describe", is_flag=True, help="A sentence about each song.")
@click.option("--template", metavar="FILE", help="Your own Jinja template for --describe.")
@jobs_option
def tag(
    model: str,
    audio: Sequence[str],
    top: int | None,
    everything: bool,
    form: str,
    describe: bool,
    template: str | None,
    workers: "Workers",
) -> None:
    """Tag songs. AUDIO is files or folders.

    Shows the tags that pass their thresholds, best first. The tsv format is path, tag, score.
    """
    import asm
    from asm.listing import FORMATS, Entry
    from hmmkit.features import find_audio

    if top and everything:
        raise click.UsageError("give --top or --all, not both")
    tagger, outcomes = asm.load(model), list[Any]()
    describer = asm.Describer(template) if describe or template else None

    def entry(path: Path, scores: dict[str, float]) -> Entry:
        shown = dict(list(scores.items())[:top]) if top or everything else tagger.passing(scores)
        return Entry(str(path), shown, describer(list(shown if top else tagger.passing(scores))) if describer else None)

    results = _each(tagger.tag, find_audio(audio), workers, "tag", outcomes)
    for text in FORMATS[form](starmap(entry, results)):
        click.echo(text, nl=False)
    finish(outcomes)


@click.command()
@model_option
@audio_argument
@click.option("-o", "--output", required=True, metavar="OUT", help="OUT.mlf, or a folder for Audacity label files.")
@click.option(
    "--plot", is_flag=True, help="Also draw each song, and compare two songs, in PNG files beside the labels."
)
@click.option(
    "--start",
    "starts",
    type=click.FloatRange(min=0),
    multiple=True,
    metavar="SECONDS",
    help="Where a plot starts; twice for two songs [default: 0, and for two songs where they are most alike].",
)
@click.option("--seconds", type=click.FloatRange(0.1, 60), default=3, show_default=True, help="How much a plot shows.")
@jobs_option
def transcribe(
    model: str,
    audio: Sequence[str],
    output: str,
    plot: bool,
    starts: Sequence[float],
    seconds: float,
    workers: "Workers",
) -> None:
    """Write songs as strings of acoustic units, with their times."""
    import asm
    from hmmkit.features import find_audio
    from hmmkit.files import short_names
    from hmmkit.formats import write_audacity, write_mlf

    tagger, paths, outcomes = asm.load(model), find_audio(audio), list[Any]()
    name_of, as_mlf = dict(zip(paths, short_names(paths), strict=True)), Path(output).suffix.lower() == ".mlf"
    if len(starts) not in (0, 1, len(paths)):
        raise click.UsageError("give --start once, or once for each song")
    results = dict(_each(tagger.transcribe, paths, workers, "transcribe", outcomes))
    if not as_mlf:
        for path, labels in results.items():
            write_audacity(Path(output, f"{name_of[path]}.units.txt"), labels)
    elif results:
        write_mlf(output, {name_of[path]: labels for path, labels in results.items()}, extension="rec")
    if plot:
        from asm.unit_plots import Clip, write_plots

        start_of = dict(zip(paths, cycle(starts)))
        clips = [Clip(name_of[path], path, labels, start_of.get(path)) for path, labels in results.items()]
        for figure in write_plots(Path(output).parent if as_mlf else Path(output), clips, seconds):
            click.echo(f"wrote {figure}", err=True)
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

    located = paths if workers.client is None else [path.absolute() for path in paths]
    results = workers.map(lambda path: attempt(str(path), partial(work, path)), located, title)
    for path, outcome in zip(paths, results, strict=True):
        outcomes.append(Outcome(outcome.name, outcome.status))
        if outcome.status == "failed":
            click.echo(outcome.reason, err=True)
        else:
            yield path, outcome.value
