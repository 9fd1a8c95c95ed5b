"""The asm command. Each subcommand imports what it needs when it runs, so that --help is instant."""

import click

from asm.cli.experiments import evaluate, mirex
from asm.cli.library import search, similar
from asm.cli.tagging import tag, transcribe
from asm.cli.training import stage, train
from hmmkit.cli import Commands


@click.group(
    cls=Commands,
    commands=[train, tag, search, similar, transcribe, evaluate, stage, mirex],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="hmmkit")
def main() -> None:
    """Tag music: train on your own tagged songs, then tag new ones.

    \b
      asm train tags.tsv -o my.model
      asm tag -m my.model song.mp3

    The exit code is 0 if all went well, 3 if some files failed and the rest were done, and 1 if nothing was.
    """
