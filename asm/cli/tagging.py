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

model_option = click.option("-m", "--model", metavar="MODEL", help="From `asm train` [default: the starter model].")
audio_argument = click.argument("audio", nargs=-1, required=True)
format_option = click.option(
    "--format", "form", type=click.Choice(["text", "tsv", "json"]), default="text", show_default=True
)


@click.command()
@model_option
@audio_argument
@click.option("--top", type=click.IntRange(min=1), metavar="N", help="The N best tags, whatever their scores.")
@click.option("--all", "everything", is_flag=True, help="Every tag.")
@format_option
@click.option("--describe", is_flag=True, help="A sentence about each song.")
@click.option("--template", metavar="FILE", help="Your own Jinja template for --describe.")
@click.option("--timeline", is_flag=True, help="How the tags change through each song.")
@click.option("--window", type=click.FloatRange(1, 600), metavar="SECONDS", help="For --timeline [default: 15].")
@click.option("--plot", type=Path, metavar="OUT", help="Draw the timeline: in OUT.png, .svg or .pdf, or in a folder.")
@jobs_option
def tag(
    model: str | None,
    audio: Sequence[str],
    top: int | None,
    everything: bool,
    form: str,
    describe: bool,
    template: str | None,
    timeline: bool,
    window: float | None,
    plot: Path | None,
    workers: "Workers",
) -> None:
    """Tag songs. AUDIO is files or folders.

    Shows the tags that pass their thresholds, best first. The tsv format is path, tag, score; with --timeline it is
    path, start, end, tag, score.
    """
    import asm
    from asm import timelines
    from asm.listing import FORMATS, Entry, printable
    from hmmkit.features import find_audio

    if top and everything:
        raise click.UsageError("give --top or --all, not both")
    if (window or plot) and not timeline:
        raise click.UsageError("--window and --plot go with --timeline")
    tagger, paths, outcomes = asm.load(model), find_audio(audio), list[Any]()
    describer, at_chance = asm.Describer(template) if describe or template else None, tagger.at_chance
    plots = _plot_files(plot, paths) if plot else {}
    if at_chance and (everything or len(at_chance) == len(tagger.tags)):
        click.echo(printable(f"no better than chance in validation: {', '.join(at_chance)}"), err=True)

    def entry(path: Path, scores: dict[str, float], *span: float) -> Entry:
        learnt = [(tag, score) for tag, score in scores.items() if tag not in at_chance]
        given = dict(learnt[:top]) if top else tagger.passing(scores)
        description = describer(list(given)) if describer else None
        return Entry(str(path), scores if everything else given, description, at_chance, span)

    def moments() -> Iterator[Entry]:
        work = partial(timelines.timeline, tagger, window=window or timelines.WINDOW)
        for path, found in _each(work, paths, workers, "tag", outcomes):
            yield from (entry(path, scores, round(start, 3), round(end, 3)) for start, end, scores in found)
            if plots:
                from asm.timeline_plot import write_plot

                tags = tagger.tags if everything else timelines.notable(tagger, found, top)
                write_plot(plots[path], path.name, tagger, found, tags)
                click.echo(f"wrote {plots[path]}", err=True)

    for text in FORMATS[form](
        moments() if timeline else starmap(entry, _each(tagger.tag, paths, workers, "tag", outcomes))
    ):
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
    model: str | None,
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
    from hmmkit.files import check_output, short_names
    from hmmkit.formats import write_audacity, write_mlf
    from hmmkit.guarded_folder import GuardedFolder

    tagger, paths, outcomes = asm.load(model), list(dict.fromkeys(find_audio(audio))), list[Any]()
    name_of, as_mlf = dict(zip(paths, short_names(paths), strict=True)), Path(output).suffix.lower() == ".mlf"
    if len(starts) not in (0, 1, len(paths)):
        raise click.UsageError("give --start once, or once for each song")
    if as_mlf:
        check_output(output, inputs=[model])
        results = dict(_each(tagger.transcribe, paths, workers, "transcribe", outcomes))
        if results:
            write_mlf(output, {name_of[path]: labels for path, labels in results.items()}, extension="rec")
    else:
        folder, unwritten = GuardedFolder(output), {path: f"{name}.units.txt" for path, name in name_of.items()}
        folder.check(list(unwritten.values()))
        results = {}
        for path, labels in _each(tagger.transcribe, paths, workers, "transcribe", outcomes):
            folder.keep(unwritten.pop(path), labels, partial(write_audacity, labels=labels))
            if plot:
                results[path] = labels
        for name in unwritten.values():
            folder.withdraw(name)
    if plot:
        from asm.unit_plots import Clip, write_plots

        start_of = dict(zip(paths, cycle(starts)))
        clips = [Clip(name_of[path], path, labels, start_of.get(path)) for path, labels in results.items()]
        for figure in write_plots(Path(output).parent if as_mlf else Path(output), clips, seconds):
            click.echo(f"wrote {figure}", err=True)
    finish(outcomes)


def _plot_files(output: Path, songs: list[Path]) -> dict[Path, Path]:
    from hmmkit.files import check_output, path_for, short_names

    songs = list(dict.fromkeys(songs))
    if output.suffix.lower() not in (".png", ".svg", ".pdf"):
        files = [path_for(output, name, ".timeline.png") for name in short_names(songs)]
    elif len(songs) == 1:
        files = [output]
    else:
        raise click.UsageError(f"there are {len(songs)} songs, so --plot needs a folder")
    check_output(files[0])
    return dict(zip(songs, files, strict=True))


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
