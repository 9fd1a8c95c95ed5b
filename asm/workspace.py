"""What an experiment folder knows before any training: its settings, its songs and their features."""

import logging
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

from asm.corpus import Song
from asm.settings import Settings
from asm.tokenizer import song_frames
from hmmkit import HmmkitError, Outcome, Workers
from hmmkit.experiment import Experiment, fingerprint, versions_of
from hmmkit.features import FrontEnd
from hmmkit.formats import ParameterFile, write_parameters
from hmmkit.jobs import attempt
from hmmkit.settings import read_settings, to_toml
from hmmkit.tables import format_table, read_table

log = logging.getLogger(__name__)

SETTINGS, SONGS, FEATURES = "settings.toml", "songs.tsv", "features.tsv"


class Workspace(Experiment):
    """Each of these is read from its file when it is first wanted, so that the user's edits count."""

    @cached_property
    def settings(self) -> Settings:
        return read_settings(self._existing(SETTINGS), Settings())

    @cached_property
    def songs(self) -> list[Song]:
        """From rows of name, audio file, artist and any number of tags."""
        rows = [cells + [""] * (3 - len(cells)) for _, cells in read_table(self._existing(SONGS))]
        return [Song(name, Path(path), frozenset(tags), artist) for name, path, artist, *tags in rows]

    @cached_property
    def features(self) -> dict[str, ParameterFile]:
        """From rows of name and feature file."""
        return {cells[0]: ParameterFile(self / cells[-1]) for _, cells in read_table(self._existing(FEATURES))}

    @cached_property
    def features_version(self) -> str:
        """Changes when a feature file does."""
        return fingerprint(list(self.features), versions_of(file.path for file in self.features.values()))

    def configure(self, settings: Settings) -> None:
        self.put(SETTINGS, to_toml(settings))
        vars(self).pop("settings", None)

    def extract_features(self, songs: Sequence[Song], workers: Workers) -> list[Outcome[str]]:
        """Take these songs as the corpus, and compute the features that are not there yet.

        A song that cannot be read is left out, and its outcome says why.
        """
        extract = partial(self._extract, FrontEnd(self.settings.features))
        outcomes = list(workers.map(lambda song: attempt(str(song.path), partial(extract, song)), songs, "features"))
        good = [(song, outcome.value) for song, outcome in zip(songs, outcomes, strict=True) if outcome.value]
        if not good:
            raise HmmkitError(f"none of the {len(songs)} songs could be read; the first: {outcomes[0].reason}")
        for outcome in outcomes:
            if outcome.status == "failed":
                log.warning("%s", outcome.reason)
        self._remove_features_except({file for _, file in good})
        self.put(
            SONGS,
            format_table([song.name, str(song.path), song.artist, *sorted(song.tags)] for song, _ in good),
        )
        self.put(FEATURES, format_table([song.name, file] for song, file in good))
        for stale in "songs", "features", "features_version":
            vars(self).pop(stale, None)
        return outcomes

    def _extract(self, front_end: FrontEnd, song: Song) -> str:
        features = self.settings.features
        version = fingerprint(versions_of([song.path]), str(song.path), features, self.settings.segments.min_length)
        file = f"features/{song.name}.{version[:12]}.htk"
        if not (self / file).exists():
            frames = song_frames(front_end, song.path, self.settings)
            write_parameters(self / file, frames, features.frame_period, features.htk_kind)
        return file

    def _remove_features_except(self, wanted: set[str]) -> None:
        for path in self.folder.glob(f"features/**/*.{'[0-9a-f]' * 12}.htk"):
            if path.relative_to(self.folder).as_posix() not in wanted:
                path.unlink()

    def _existing(self, name: str) -> Path:
        if not (self / name).exists():
            raise HmmkitError(f"{self / name}: not there yet; first run `asm stage features --tags TAGS --exp DIR`")
        return self / name
