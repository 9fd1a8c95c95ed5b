"""Tag lists and artist lists."""

import logging
import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hmmkit import HmmkitError
from hmmkit.arrays import Bools, Ints
from hmmkit.errors import some_of
from hmmkit.features import AUDIO_SUFFIXES
from hmmkit.files import StrPath, short_names
from hmmkit.tables import read_table

log = logging.getLogger(__name__)


class Song(NamedTuple):
    """`name` stands for the song in stage files. The artist is empty if it is not known."""

    name: str
    path: Path
    tags: frozenset[str]
    artist: str


def read_corpus(tags: StrPath, artists: StrPath | None = None) -> list[Song]:
    """The songs of a tag list, in order of name.

    Each row is a path, relative to the list, and a tag; or a path alone, for a song that has none of the tags.
    Each row of the artist list is a path and an artist.
    """
    tags_of: dict[Path, set[str]] = {}
    for _, path, tag in _read_pairs(tags, "tag"):
        tags_of.setdefault(path, set()).update([tag] if tag else [])
    if not any(tags_of.values()):
        raise HmmkitError(f"{tags}: there are no tags; each line needs an audio file's path, a tab and a tag")
    artist_of = {} if artists is None else _read_artists(artists, list(tags_of))
    names = short_names(list(tags_of))
    return sorted(
        Song(name, path, frozenset(tags_of[path]), artist_of.get(path, ""))
        for name, path in zip(names, tags_of, strict=True)
    )


def artist_groups(songs: Sequence[Song]) -> Ints:
    """A number for each song's artist. A song with none is a group of its own."""
    return np.unique(
        [f"by {song.artist}" if song.artist else f"song {song.name}" for song in songs], return_inverse=True
    )[1]


def learnable_tags(songs: Sequence[Song], quiet: bool = False) -> tuple[list[str], Bools]:
    """The tags that can be learnt and validated, and which song has which. The others are named in the log."""
    tags = sorted({tag for song in songs for tag in song.tags})
    labels = np.array([[tag in song.tags for tag in tags] for song in songs], bool).reshape(len(songs), len(tags))
    groups, unit = artist_groups(songs), "artist" if any(song.artist for song in songs) else "song"
    reasons = {}
    for tag, has in zip(tags, labels.T, strict=True):
        if has.all():
            reasons[tag] = "every song has it"
        elif len(set(groups[has])) < 2:
            reasons[tag] = f"only one {unit} has it"
        elif len(set(groups[~has])) < 2:
            reasons[tag] = f"only one {unit} lacks it"
    for reason in [] if quiet else sorted(set(reasons.values())):
        log.warning(
            "left out, since %s: %s",
            reason,
            ", ".join(f'"{tag}"' for tag in reasons if reasons[tag] == reason),
        )
    kept = [tag not in reasons for tag in tags]
    if not any(kept):
        raise HmmkitError(f"no tag can be learnt: a tag needs at least two {unit}s with it and two without")
    return [tag for tag in tags if tag not in reasons], labels[:, kept]


def _read_artists(path: StrPath, songs: list[Path]) -> dict[Path, str]:
    artist_of: dict[Path, str] = {}
    for line, song, artist in _read_pairs(path, "artist"):
        if artist and artist_of.setdefault(song, artist) != artist:
            raise HmmkitError(f'{path}:{line}: {song.name} is by "{artist}" here, but by "{artist_of[song]}" above')
    missing = [song.name for song in songs if song not in artist_of]
    if len(missing) == len(songs):
        raise HmmkitError(f"{path}: it gives no artist for any song of the tag list; paths are relative to each list")
    if missing:
        log.warning("%s: songs with no artist each count as an artist of their own: %s", path, some_of(missing))
    return artist_of


def _read_pairs(path: StrPath, what: str) -> list[tuple[int, Path, str]]:
    """Line, audio file and value. Comments, and a title or a header before the first song, are passed over."""
    folder, pairs = os.path.realpath(Path(path).parent), list[tuple[int, Path, str]]()
    for line, (first, *values) in read_table(path):
        song = Path(os.path.normpath(Path(folder, first.replace("\\", "/"))))
        if song.suffix.lower() not in AUDIO_SUFFIXES and not song.is_file():
            if not pairs or first.startswith("#"):
                continue
            raise HmmkitError(f'{path}:{line}: "{first}" is not an audio file; write its path, a tab and the {what}')
        if len(values) > 1:
            raise HmmkitError(f"{path}:{line}: there are {len(values) + 1} columns; write a path and one {what} a line")
        pairs.append((line, song, unicodedata.normalize("NFC", " ".join("".join(values).split()))))
    spelling = _usual_spellings(value for _, _, value in pairs)
    return [(line, song, spelling[value.casefold()]) for line, song, value in pairs]


def _usual_spellings(values: Iterable[str]) -> dict[str, str]:
    """Values that differ only in case are one value, spelt as it most often is."""
    counts = Counter(values)
    return {value.casefold(): value for value in sorted(counts, key=lambda value: (counts[value], value))}
