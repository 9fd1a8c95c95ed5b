"""From recordings and transcripts to a speech model in one call."""

from typing import Any

from hmmkit.files import StrPath
from hmmkit.jobs import Outcome, Workers
from hmmkit.language import Lexicon
from hmmkit.settings import read_settings, with_changes
from hmmkit.speech.model import SpeechModel, load
from hmmkit.speech.settings import Settings
from hmmkit.speech.stages import MODEL, Stages
from hmmkit.speech.training_data import TrainingData, read_training_data
from hmmkit.speech.workspace import Workspace
from hmmkit.work_folders import locked


def train(
    data: StrPath,
    lexicon: Lexicon | StrPath | None = None,
    *,
    config: Settings | StrPath | None = None,
    exp: StrPath | None = None,
    jobs: int | None = None,
    client: Any = None,
    run_commands: bool = False,
) -> SpeechModel:
    """Train on a Kaldi data folder, or on audio beside transcripts. With no lexicon, each word gets its own HMM.

    `config` is Settings or a TOML file. With `exp`, the stage files stay in that folder, and a second call
    redoes only what has changed. Utterances that cannot be used are logged. The work goes to `jobs` threads, or to
    the cluster of a Dask `client`.

        model = train("data/train", "lexicon.txt")
        print(Recogniser(model).transcribe("new.wav").text)
    """
    settings = settings_from(config, kind="words" if lexicon is None else None)
    corpus, workers = read_training_data(data, lexicon, settings, run_commands), Workers(jobs, client=client)
    with workers.scratch_folder() if exp is None else locked(exp) as folder:
        return train_on(corpus, settings, folder, workers)[0]


def train_on(
    data: TrainingData, settings: Settings, folder: StrPath, workers: Workers
) -> tuple[SpeechModel, list[Outcome[Any]]]:
    """Run every stage. Returns the model, and what became of each utterance."""
    workspace = Workspace(folder)
    unread = [outcome for outcome in workspace.prepare(data, settings, workers) if outcome.status == "failed"]
    stages = Stages(workspace, workers)
    stages.run_all()
    return load(workspace / MODEL), [*unread, *stages.outcomes()]


def settings_from(config: Settings | StrPath | None, **units: Any) -> Settings:
    """With those of the changes to the units' settings that are not None."""
    if not isinstance(config, Settings):
        config = Settings() if config is None else read_settings(config, Settings())
    return with_changes(config, {"units": {key: value for key, value in units.items() if value is not None}})
