"""Cut a tag list into train.tsv and test.tsv, with a fifth of the artists in the second."""

from pathlib import Path

import click
import numpy as np

from asm.corpus import artist_groups, read_corpus
from hmmkit.cli import Command
from hmmkit.files import write_text
from hmmkit.tables import format_table


@click.command(cls=Command)
@click.argument("tags")
@click.argument("folder", type=Path)
@click.option("--artists")
def main(tags: str, folder: Path, artists: str | None) -> None:
    songs = read_corpus(tags, artists)
    groups = artist_groups(songs)
    held_out = np.isin(groups, np.random.default_rng(0).permutation(groups.max() + 1)[::5])
    if not artists:
        click.echo("with no artist list, an artist may be on both sides, and the figures will be optimistic", err=True)
    for name, chosen in ("train.tsv", ~held_out), ("test.tsv", held_out):
        part = [songs[index] for index in np.flatnonzero(chosen)]
        write_text(folder / name, format_table((str(s.path), tag) for s in part for tag in sorted(s.tags) or [""]))


main()
