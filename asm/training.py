"""From a tag list to a tagger, in one call or a stage at a time."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from asm.corpus import Song, learnable, read_corpus
from asm.settings import Settings, settings_from
from asm.systems import DEFAULT, tagger_class
from asm.tagger import Tagger, load
from asm.workspace import Workspace
from hmmkit import HmmkitError, Outcome, Workers
from hmmkit.blas import one_blas_thread
from hmmkit.files import StrPath
from hmmkit.work_folders import locked


def train(
    tags: StrPath | Sequence[StrPath],
    *,
    system: str = DEFAULT,
    artists: StrPath | None = None,
    config: Settings | StrPath | None = None,
    exp: StrPath | None = None,
    jobs: int | None = None,
    client: Any = None,
) -> Tagger:
    """Train on tag lists, whose rows are an audio file and a tag. Songs that cannot be read are logged.

    `artists` lists each file's artist, so that C and the thresholds are chosen on unheard artists. `config`
    is Settings, a TOML file or a paper's name. With `exp`, the stage files stay in that folder, and a second call
    redoes only what has changed. The work goes to `jobs` threads, or to the cluster of a Dask `client`.

        tagger = asm.train("tags.tsv", artists="artists.tsv")
        tagger.save("my.model")
        print(asm.load("my.model").tag("song.mp3"))
    """
    songs, settings, workers = read_corpus(tags, artists), settings_from(config), Workers(jobs, client=client)
    with workers.scratch_folder() if exp is None else locked(exp) as folder:
        return train_on(songs, system, settings, folder, workers)[0]


def train_on(
    songs: Sequence[Song], system: str, settings: Settings, folder: StrPath, workers: Workers
) -> tuple[Tagger, list[Outcome[Path]]]:
    """Run every stage. Returns the tagger, and what became of each song."""
    tagger_class(system), learnable(songs)  # these fail now, and not after all the work
    workspace = Workspace(folder)
    workspace.configure(settings)
    outcomes = workspace.extract_features(songs, workers)
    workspace.remove_unused_features()
    return load(workspace / fit(workspace, [system], workers)[0]), outcomes


def fit(workspace: Workspace, systems: Sequence[str], workers: Workers) -> list[str]:
    """Bring some systems' models up to date, and name their files. A step that they share is run once."""
    kinds = list(map(tagger_class, systems))
    with one_blas_thread():
        for step in {step.name: step for kind in kinds for step in kind.steps(workspace, workers)}.values():
            workspace.run(step)
    return [kind.model_file() for kind in kinds]


def run_stage(workspace: Workspace, stage: str, round_: int | None, workers: Workers) -> None:
    """One of Reed and Lee's stages. Given no round, reestimate and decode take the first that is not up to date."""
    steps, name = tagger_class("asm").steps(workspace, workers), stage if round_ is None else f"{stage} {round_}"
    matches = [step for step in steps if name in (step.name, step.name.split()[0])]
    if not matches:
        rounds = workspace.settings.units.rounds
        raise HmmkitError(f'there is no step "{name}"; reestimate and decode have rounds 1 to {rounds}')
    step = next((step for step in matches if not workspace.is_current(step)), matches[-1])
    with one_blas_thread():
        workspace.run_in_turn(steps, step, lambda earlier: f"asm stage {earlier.replace(' ', ' --round ')}")
