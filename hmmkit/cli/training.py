"""hmmkit train and hmmkit stage."""

from typing import TYPE_CHECKING, Any

import click

from hmmkit.cli.common import finish, jobs_option, option_group

if TYPE_CHECKING:
    from hmmkit.jobs import Workers

STAGES = ["features", "normalise", "monophones", "tree", "triphones", "adapt", "language", "model"]

commands_option = click.option("--run-commands", is_flag=True, help="Run the shell commands in wav.scp.")


_training_options = option_group(
    click.option("--lexicon", metavar="FILE", help="Pronunciations, in CMUdict's, Kaldi's or HTK's form."),
    click.option("--whole-words", "kind", flag_value="words", default=None, help="An HMM a word, and no lexicon."),
    click.option(
        "--context",
        type=click.Choice(["none", "word-internal", "cross-word"]),
        help="Which neighbours choose a phone's states [default: word-internal].",
    ),
    click.option("--questions", metavar="FILE", help="For the trees [default: clustered from the data]."),
    click.option("--config", metavar="TOML", help="Settings to change."),
    commands_option,
    jobs_option,
)


@click.command()
@click.argument("data")
@click.option("-o", "--output", required=True, metavar="MODEL", help="The file to write the model to.")
@click.option("--exp", metavar="DIR", help="Keep the stage files here; a rerun redoes only what has changed.")
@_training_options
def train(
    data: str,
    output: str,
    exp: str | None,
    lexicon: str | None,
    config: str | None,
    run_commands: bool,
    workers: "Workers",
    **units: Any,
) -> None:
    """Train a recogniser and aligner.

    DATA is a Kaldi data folder, or audio files beside .lab or .txt transcripts, with a folder for each speaker.
    """
    from hmmkit.files import check_output
    from hmmkit.speech.corpus import files_of
    from hmmkit.speech.training import settings_from, train_on
    from hmmkit.speech.training_data import read_training_data
    from hmmkit.work_folders import working_towards

    settings = settings_from(config, **units)
    corpus = read_training_data(data, lexicon, settings, run_commands)
    check_output(output, inputs=[lexicon, config, settings.units.questions, *files_of(data, corpus.recordings)])
    with working_towards(output, exp) as folder:
        model, outcomes = train_on(corpus, settings, folder, workers)
        model.save(output)
    click.echo(f"wrote {output}: {model.summary}", err=True)
    finish(outcomes)


@click.command()
@click.argument("names", type=click.Choice(STAGES), nargs=-1, required=True)
@click.option("--exp", required=True, metavar="DIR", help="The experiment folder.")
@click.option("--data", metavar="DATA", help="The corpus. For the features stage, which needs it.")
@_training_options
def stage(
    names: tuple[str, ...],
    exp: str,
    data: str | None,
    lexicon: str | None,
    config: str | None,
    run_commands: bool,
    workers: "Workers",
    **units: Any,
) -> None:
    """Run single steps of training, for recipes.

    A step is skipped if its inputs and settings are unchanged. You may edit its files and go on from the next.
    With no --config, the folder keeps the settings that it has.
    """
    from hmmkit.speech.stages import Stages
    from hmmkit.speech.training import settings_from
    from hmmkit.speech.training_data import read_training_data
    from hmmkit.speech.workspace import Workspace
    from hmmkit.work_folders import locked

    if ("features" in names) != bool(data) or (lexicon and not data):
        raise click.UsageError("the features stage needs --data, and only it takes --data and --lexicon")
    workspace = Workspace(click.get_current_context().with_resource(locked(exp)))
    settings = settings_from(config or (workspace.settings if workspace.is_configured else None), **units)
    corpus = read_training_data(data, lexicon, settings, run_commands) if data else None
    outcomes = workspace.prepare(corpus, settings, workers) if corpus else []
    if not corpus and settings != workspace.settings:
        workspace.reconfigure(settings)
    stages = Stages(workspace, workers)
    for name in STAGES[1:]:
        if name in names:
            stages.run(name)
    if corpus:
        finish(outcomes)
