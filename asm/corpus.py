"""Songs with their tags and artists, and what can be learnt from them."""

import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asm.song_tables import Entry
from asm.tag_lists import read_artists, read_tags
from hmmkit import HmmkitError
from hmmkit.arrays import Bools, Floats, Ints
from hmmkit.errors import some_of
from hmmkit.files import StrPath, short_names

log = logging.getLogger(__name__)


class Song(NamedTuple):
    """`name` stands for the song in stage files. Each of its tags has a weight above 0."""

    name: str
    path: Path
    tags: Mapping[str, float]
    artist: str = ""
    listed_as: str = ""  # the path as the tag list gives it
    unknown: frozenset[str] = frozenset()  # tags for which nobody has labelled it


class Targets(NamedTuple):
    """What there is to learn: weights (songs, tags), each song's artist as a number, and why other tags are not.

    Where `known` (songs, tags) is false, a song is unlabelled: neither an example of the tag nor of its absence.
    """

    tags: list[str]
    weights: Floats
    known: Bools
    groups: Ints
    left_out: dict[str, str]

    @property
    def labels(self) -> Bools:
        """Which songs have which tags."""
        return self.weights > 0

    def log_left_out(self) -> None:
        """Name the tags that are left out, a line for each reason."""
        for reason in sorted(set(self.left_out.values())):
            names = ", ".join(f'"{tag}"' for tag in self.left_out if self.left_out[tag] == reason)
            log.warning("left out, since %s: %s", reason, names)


def read_corpus(tags: StrPath | Sequence[StrPath], artists: StrPath | None = None) -> list[Song]:
    """The songs of one or more tag lists, in order of name. docs/tagging.md gives the forms that a list may take.

    A song that a list does not name is unlabelled for that list's tags.
    """
    sources = [tags] if isinstance(tags, str | os.PathLike) else list(tags)
    lists = list(map(read_tags, sources))
    spelling, listed_as = _usual_spellings([entry for entries in lists for entry in entries]), dict[Path, str]()
    tags_of, vocabularies = dict[Path, dict[str, float]](), list[tuple[set[Path], set[str]]]()
    for source, entries in zip(sources, lists, strict=True):
        for place, path, given, value, weight in entries:
            listed_as.setdefault(path, given)
            weights, tag = tags_of.setdefault(path, {}), spelling[value]
            if tag and weights.setdefault(tag, weight) != weight:
                raise HmmkitError(f'{place}: "{tag}" has the weight {weight:g} here, but {weights[tag]:g} before')
        vocabularies.append(({each.path for each in entries}, {spelling[each.value] for each in entries} - {""}))
        if not vocabularies[-1][1]:
            raise HmmkitError(f"{source}: there are no tags; each line needs an audio file's path, a tab and its tag")
    artist_of = {} if artists is None else _artists(artists, list(tags_of))
    songs, all_tags = [], frozenset(spelling.values()) - {""}
    for name, (path, weights) in zip(short_names(list(tags_of)), tags_of.items(), strict=True):
        unknown = all_tags.difference(*(vocabulary for paths, vocabulary in vocabularies if path in paths))
        present = {tag: weight for tag, weight in weights.items() if weight}
        songs.append(Song(name, path, present, artist_of.get(path, ""), listed_as[path], unknown))
    return sorted(songs)


def artist_groups(songs: Sequence[Song]) -> Ints:
    """A number for each song's artist. A song with none is a group of its own."""
    return np.unique(
        [f"by {song.artist}" if song.artist else f"song {song.name}" for song in songs], return_inverse=True
    )[1]


def learnable(songs: Sequence[Song]) -> Targets:
    """The tags that can be learnt and validated. It is an error if there is none."""
    tags = sorted({tag for song in songs for tag in song.tags})
    weights = np.array([[song.tags.get(tag, 0.0) for tag in tags] for song in songs]).reshape(len(songs), len(tags))
    groups, unit = artist_groups(songs), "artist" if any(song.artist for song in songs) else "song"
    reasons = {}
    known = np.array([[tag not in song.unknown for tag in tags] for song in songs], bool).reshape(weights.shape)
    for tag, has, lacks in zip(tags, weights.T > 0, (known & (weights == 0)).T, strict=True):
        if not lacks.any():
            reasons[tag] = "every song has it"
        elif len(set(groups[has])) < 2:
            reasons[tag] = f"only one {unit} has it"
        elif len(set(groups[lacks])) < 2:
            reasons[tag] = f"only one {unit} lacks it"
    kept = [tag not in reasons for tag in tags]
    if not any(kept):
        raise HmmkitError(f"no tag can be learnt: a tag needs at least two {unit}s with it and two without")
    return Targets([tag for tag in tags if tag not in reasons], weights[:, kept], known[:, kept], groups, reasons)


def _artists(source: StrPath, songs: list[Path]) -> dict[Path, str]:
    entries, artist_of = read_artists(source), dict[Path, str]()
    spelling = _usual_spellings(entries)
    for place, song, _, value, _ in entries:
        if value and artist_of.setdefault(song, spelling[value]) != spelling[value]:
            raise HmmkitError(f'{place}: {song.name} is by "{value}" here, but by "{artist_of[song]}" above')
    missing = [song.name for song in songs if song not in artist_of]
    if len(missing) == len(songs):
        raise HmmkitError(f"{source}: it gives no artist for any song of the tag list; paths are relative to each list")
    if missing:
        log.warning("%s: songs with no artist each count as an artist of their own: %s", source, some_of(missing))
    return artist_of


def _usual_spellings(entries: list[Entry]) -> dict[str, str]:
    """Values that differ only in case are one value, spelt as it most often is."""
    counts = Counter(entry.value for entry in entries)
    usual = {value.casefold(): value for value in sorted(counts, key=lambda value: (counts[value], value))}
    return {value: usual[value.casefold()] for value in counts}
