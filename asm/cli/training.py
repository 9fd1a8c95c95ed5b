"""asm train and asm stage."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from asm.systems import DEFAULT, SYSTEMS
from hmmkit.cli import finish, jobs_option

if TYPE_CHECKING:
    from hmmkit import Workers

STAGES = ["features", "segment", "quantise", "bootstrap", "reestimate", "decode", "count", "lsa", "svm"]

artists_option = click.option(
    "--artists", metavar="FILE", help="Lines of path, tab, artist: validates on unheard artists."
)
config_option = click.option(
    "--config", metavar="TOML", help="A file of settings to change, or a paper's: reed-lee or barrington."
)
system_option = click.option("--system", type=click.Choice(SYSTEMS), default=DEFAULT, show_default=True)


@click.command()
@click.argument("tags", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="MODEL", help="The file to write the model to.")
@system_option
@artists_option
@config_option
@click.option("--exp", metavar="DIR", help="Keep the stage files here; a rerun redoes only what has changed.")
@jobs_option
def train(
    tags: Sequence[str],
    output: str,
    system: str,
    artists: str | None,
    config: str | None,
    exp: str | None,
    workers: "Workers",
) -> None:
    """Train a tagger on tagged music.

    TAGS has a line for each song and tag: the audio file's path, relative to TAGS, a tab, and the tag. It may
    also have a row a song, be a matrix of 0 and 1, or be a folder with a folder for each tag. With several lists, a
    song that one does not name is unlabelled for its tags.
    """
    from asm.corpus import read_corpus
    from asm.settings import settings_from
    from asm.training import train_on
    from hmmkit.files import check_output
    from hmmkit.work_folders import working_towards

    songs, settings = read_corpus(tags, artists), settings_from(config)
    check_output(output, inputs=[*tags, artists, config, *(song.path for song in songs)])
    with working_towards(output, exp) as folder:
        tagger, outcomes = train_on(songs, system, settings, folder, workers)
        tagger.save(output)
    click.echo(f"wrote {output}, with {len(tagger.tags)} tags", err=True)
    finish(outcomes)


@click.command()
@click.argument("name", type=click.Choice(STAGES))
@click.option("--exp", required=True, metavar="DIR", help="The experiment folder.")
@click.option("--tags", multiple=True, metavar="TAGS", help="The tag list. For the features stage, which needs it.")
@artists_option
@config_option
@click.option("--round", "round_", type=int, metavar="N", help="For reestimate and decode [default: the next].")
@jobs_option
def stage(
    name: str,
    exp: str,
    tags: Sequence[str],
    artists: str | None,
    config: str | None,
    round_: int | None,
    workers: "Workers",
) -> None:
    """Run one step of training Reed and Lee's system, for recipes.

    A step is skipped if its inputs and settings are unchanged. You may edit its files and go on from the next.
    """
    from asm.corpus import read_corpus
    from asm.settings import settings_from
    from asm.training import run_stage
    from asm.workspace import Workspace
    from hmmkit.work_folders import locked

    if (name == "features") != bool(tags) or (artists and not tags):
        raise click.UsageError("the features stage needs --tags, and only it takes --tags and --artists")
    workspace = Workspace(click.get_current_context().with_resource(locked(exp)))
    songs = read_corpus(tags, artists) if tags else []
    if config or (songs and not workspace.is_configured):
        workspace.configure(settings_from(config))
    if songs:
        outcomes = workspace.extract_features(songs, workers)
        workspace.remove_unused_features()
        finish(outcomes)
    else:
        run_stage(workspace, name, round_, workers)
