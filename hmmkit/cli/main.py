"""The hmmkit command. Each subcommand imports what it needs when it runs, so that --help is instant."""

import click

from hmmkit.cli.bench import bench
from hmmkit.cli.common import Commands
from hmmkit.cli.htk.commands import link_tools, tools
from hmmkit.cli.recognition import align, decode, score
from hmmkit.cli.training import stage, train


@click.group(
    cls=Commands,
    commands=[train, decode, align, score, stage, bench, link_tools, *tools],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="hmmkit")
def main() -> None:
    """Train a speech recogniser, then recognise or align new recordings.

    \b
      hmmkit train data/train --lexicon lexicon.txt -o my.model
      hmmkit decode my.model data/test -o hypotheses.txt
      hmmkit score data/test hypotheses.txt
      hmmkit align my.model data/test -o alignments

    The exit code is 0 if all went well, 3 if some utterances failed and the rest were done, and 1 if nothing was.
    """
