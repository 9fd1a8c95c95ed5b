"""From a tag list to a tagger in one call."""

from collections.abc import Sequence
from contextlib import nullcontext
from tempfile import TemporaryDirectory

from asm.corpus import Song, learnable_tags, read_corpus
from asm.settings import Settings
from asm.stages import MODEL, Stages
from asm.tagger import Tagger, load
from asm.workspace import Workspace
from hmmkit import Outcome, Workers
from hmmkit.files import StrPath
from hmmkit.settings import read_settings


def train(
    tags: StrPath,
    *,
    artists: StrPath | None = None,
    config: Settings | StrPath | None = None,
    exp: StrPath | None = None,
    jobs: int | None = None,
) -> Tagger:
    """Train on a tag list, whose rows are an audio file and a tag. Songs that cannot be read are logged.

    `artists` lists each file's artist, so that C and the thresholds are chosen on unheard artists. `config`
    is Settings or a TOML file. With `exp`, the stage files stay in that folder, and a second call redoes only
    what has changed.

        tagger = asm.train("tags.tsv", artists="artists.tsv")
        tagger.save("my.model")
        print(asm.load("my.model").tag("song.mp3"))
    """
    return train_on(read_corpus(tags, artists), settings_from(config), exp, Workers(jobs))[0]


def train_on(
    songs: Sequence[Song], settings: Settings, exp: StrPath | None, workers: Workers
) -> tuple[Tagger, list[Outcome[str]]]:
    """Run every stage. Returns the tagger, and what became of each song."""
    learnable_tags(songs, quiet=True)  # fails now, and not after all the training
    with TemporaryDirectory(prefix="asm-") if exp is None else nullcontext(exp) as folder:
        workspace = Workspace(folder)
        workspace.configure(settings)
        outcomes = workspace.extract_features(songs, workers)
        Stages(workspace, workers).run_all()
        return load(workspace / MODEL), outcomes


def settings_from(config: Settings | StrPath | None) -> Settings:
    if isinstance(config, Settings):
        return config
    return Settings() if config is None else read_settings(config, Settings())
