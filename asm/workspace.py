"""What an experiment folder knows before any training: its settings, its songs and their features."""

import os
from collections.abc import Callable, Collection, Sequence
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TypeVar

from asm.corpus import Song, Targets, learnable
from asm.recording import Recording
from asm.settings import Settings
from asm.tagger import Tagger
from hmmkit import HmmkitError, Outcome, Workers
from hmmkit.experiment import ConfiguredExperiment, Step, fingerprint, versions_of
from hmmkit.feature_cache import FeatureCache
from hmmkit.files import StrPath
from hmmkit.formats import ParameterFile
from hmmkit.jobs import attempt, log_unread
from hmmkit.tables import format_table, read_table

Value = TypeVar("Value")

SONGS, FEATURES = "songs.tsv", "features.tsv"


class Workspace(ConfiguredExperiment[Settings]):
    """Each of these is read from its file when it is first wanted, so that the user's edits count."""

    defaults, first_command = Settings(), "asm stage features --tags TAGS --exp DIR"

    @cached_property
    def features(self) -> dict[str, ParameterFile]:
        """From rows of name and feature file."""
        return {cells[0]: ParameterFile(self / cells[-1]) for _, cells in read_table(self.existing(FEATURES))}

    @cached_property
    def songs(self) -> list[Song]:
        """In the order of `features`. From rows of name, audio file, artist, and pairs of tag and weight or ?."""
        path, songs = self.existing(SONGS), {}
        for line, cells in read_table(path):
            name, audio, artist, *pairs = cells + [""] * (3 - len(cells))
            try:
                given = dict(zip(pairs[::2], pairs[1::2], strict=True))
                tags = {tag: float(weight) for tag, weight in given.items() if weight != "?"}
                songs[name] = Song(name, Path(audio), tags, artist, unknown=frozenset(given) - set(tags))
            except ValueError:
                raise HmmkitError(f"{path}:{line}: each tag needs its weight after it") from None
        for name in sorted(self.features.keys() - songs.keys()):
            raise HmmkitError(f'{path}: there is no line for "{name}"; take it out of {FEATURES} too')
        return [songs[name] for name in self.features]

    @cached_property
    def targets(self) -> Targets:
        """What can be learnt from the songs. The first use logs the tags that cannot."""
        targets = learnable(self.songs)
        targets.log_left_out()
        return targets

    @cached_property
    def features_version(self) -> str:
        """Changes when a feature file does."""
        return fingerprint(list(self.features), versions_of(file.path for file in self.features.values()))

    def recording(self, song: Song) -> Recording:
        """A song whose frames come from its feature file."""
        return Recording(song.path, self.settings, self.features[song.name].path)

    def map(
        self, function: Callable[[Recording], Value], workers: Workers, title: str, songs: Sequence[Song] = ()
    ) -> list[Value]:
        """A function's value for each song, or for each of `songs`."""
        return list(workers.map(lambda song: function(self.recording(song)), songs or self.songs, title))

    def fitting_step(self, kind: type[Tagger], fit: Callable[[], Tagger]) -> Step:
        """The step for a system that is trained in one go."""
        model, settings = kind.model_file(), (self.features_version, self.settings)
        return Step(kind.system, [SONGS], settings, [model], lambda: fit().save(self / model))

    def extract_features(self, songs: Sequence[Song], workers: Workers) -> list[Outcome[Path]]:
        """Take these songs as the corpus, and compute the features that are not there yet.

        A song that cannot be read is left out, and its outcome says why.
        """
        outcomes = self.feature_files([song.path for song in songs], workers)
        self._index([(song, each.value) for song, each in zip(songs, outcomes, strict=True) if each.value])
        return outcomes

    def feature_files(self, paths: Sequence[Path], workers: Workers) -> list[Outcome[Path]]:
        """Each audio file's feature file, which is named for the audio's version and the settings."""
        outcomes = list(workers.map(lambda path: attempt(str(path), partial(self._extract, path)), paths, "features"))
        log_unread(outcomes, "songs")
        return outcomes

    def remove_unused_features(self) -> None:
        """Remove the feature files of other songs, settings and releases."""
        self._cache.keep_only(self.features.values())

    def subset(self, folder: StrPath, names: Collection[str]) -> "Workspace":
        """A workspace that knows only some of the songs, and shares their features with this one."""
        part = Workspace(folder)
        part.configure(self.settings)
        part._index([(song, self.features[song.name].path) for song in self.songs if song.name in names])
        return part

    def _index(self, songs: Sequence[tuple[Song, Path]]) -> None:
        labels = (sorted({**song.tags, **dict.fromkeys(song.unknown, "?")}.items()) for song, _ in songs)
        rows = ([s.name, str(s.path), s.artist, *chain(*pairs)] for (s, _), pairs in zip(songs, labels, strict=True))
        self.put(SONGS, format_table(rows))
        self.put(FEATURES, format_table([song.name, os.path.relpath(file, self.folder)] for song, file in songs))
        self.forget("songs", "targets", "features", "features_version")

    def _extract(self, path: Path) -> Path:
        sources = str(path), versions_of([path]), self.settings.segments.min_length
        file = self._cache.file(path.stem[:40], *sources)
        if not file.path.exists():
            self._cache.write(file, Recording(path, self.settings).frames)
        return file.path

    @property
    def _cache(self) -> FeatureCache:
        return FeatureCache(self / "features", self.settings.features)
