"""asm search and asm similar."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asm.cli.tagging import format_option

if TYPE_CHECKING:
    from asm.library import Library, Match


def _options(command: Callable[..., Any]) -> Callable[..., Any]:
    table_help = "The table from `asm tag --all --format tsv`."
    for option in (
        format_option,
        click.option("-o", "--output", metavar="M3U", help="Also write the songs as a playlist."),
        click.option("--top", type=click.IntRange(min=1), default=20, show_default=True, metavar="N", help="Songs."),
        click.option("-t", "--table", default="library.tsv", show_default=True, metavar="TSV", help=table_help),
    ):
        command = option(command)
    return command


@click.command()
@click.argument("words", nargs=-1, required=True)
@_options
def search(words: Sequence[str], table: str, top: int, output: str | None, form: str) -> None:
    """Find songs by their tags.

    \b
      asm tag --all --format tsv music/ > library.tsv
      asm search "calm guitar, no drums" -o calm.m3u
    """
    from asm.query import parse_query

    library, query = _library(table, output), " ".join(words)
    _say(f"searching for {', '.join(map(str, parse_query(query, library.tags)))}")
    _show(library, library.search(query, top), output, form)


@click.command()
@click.argument("song")
@_options
@click.option(
    "-m", "--model", metavar="MODEL", help="For a song that is not in the table [default: the starter model]."
)
def similar(song: str, table: str, top: int, output: str | None, form: str, model: str | None) -> None:
    """Find songs like SONG: an audio file, or the name of one in the table."""
    import asm

    library = _library(table, output)
    is_new = Path(song).is_file() and library.find(song) is None
    _show(library, library.similar(asm.load(model).tag(song) if is_new else song, top), output, form)


def _library(table: str, playlist: str | None) -> "Library":
    from asm.library import Library
    from hmmkit.files import check_output

    if playlist:
        if Path(playlist).suffix.lower() not in (".m3u", ".m3u8"):
            raise click.UsageError("a playlist's name must end in .m3u or .m3u8")
        check_output(playlist, inputs=[table])
    return Library(table)


def _show(library: "Library", matches: "list[Match]", playlist: str | None, form: str) -> None:
    from asm.listing import printable
    from hmmkit.tables import format_table

    rows = [(path, round(score, 6)) for path, score in matches]
    if form == "json":
        click.echo(json.dumps([{"path": path, "score": score} for path, score in rows], indent=1))
    elif form == "tsv":
        click.echo(format_table(rows), nl=False)
    else:
        click.echo("".join(f"{score:5.2f}  {printable(path)}\n" for path, score in rows), nl=False)
    if playlist:
        library.write_playlist(playlist, matches)
        _say(f"wrote {playlist}")


def _say(message: str) -> None:
    from asm.listing import printable

    click.echo(printable(message), err=True)
