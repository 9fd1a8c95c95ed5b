"""Tag lists and artist lists."""

import logging
import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hmmkit import HmmkitError
from hmmkit.arrays import Bools, Floats, Ints
from hmmkit.errors import some_of
from hmmkit.features import AUDIO_SUFFIXES
from hmmkit.files import StrPath, short_names
from hmmkit.tables import read_table

log = logging.getLogger(__name__)


class Song(NamedTuple):
    """`name` stands for the song in stage files. Each tag has a weight above 0."""

    name: str
    path: Path
    tags: Mapping[str, float]
    artist: str = ""
    listed_as: str = ""  # the path as the tag list gives it


class Targets(NamedTuple):
    """What there is to learn: weights (songs, tags), each song's artist as a number, and why other tags are not."""

    tags: list[str]
    weights: Floats
    groups: Ints
    left_out: dict[str, str]

    @property
    def labels(self) -> Bools:
        return self.weights > 0

    def log_left_out(self) -> None:
        for reason in sorted(set(self.left_out.values())):
            names = ", ".join(f'"{tag}"' for tag in self.left_out if self.left_out[tag] == reason)
            log.warning("left out, since %s: %s", reason, names)


def read_corpus(tags: StrPath, artists: StrPath | None = None) -> list[Song]:
    """The songs of a tag list, in order of name.

    Each row is a path, relative to the list, a tag and perhaps its weight; or a path alone, for a song that has
    none of the tags. Each row of the artist list is a path and an artist.
    """
    tags_of, listed_as = dict[Path, dict[str, float]](), dict[Path, str]()
    for line, path, tag, (given, _, *more) in _read_rows(tags, "tag", columns=3):
        listed_as.setdefault(path, given)
        weight, known = _weight(more[0], f"{tags}:{line}") if more else 1.0, tags_of.setdefault(path, {})
        if tag and known.setdefault(tag, weight) != weight:
            raise HmmkitError(f'{tags}:{line}: "{tag}" has the weight {weight:g} here, but {known[tag]:g} above')
    if not any(tags_of.values()):
        raise HmmkitError(f"{tags}: there are no tags; each line needs an audio file's path, a tab and a tag")
    artist_of = {} if artists is None else _read_artists(artists, list(tags_of))
    return sorted(
        Song(
            name,
            path,
            {tag: weight for tag, weight in weights.items() if weight},
            artist_of.get(path, ""),
            listed_as[path],
        )
        for name, (path, weights) in zip(short_names(list(tags_of)), tags_of.items(), strict=True)
    )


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
    for tag, has in zip(tags, weights.T > 0, strict=True):
        if has.all():
            reasons[tag] = "every song has it"
        elif len(set(groups[has])) < 2:
            reasons[tag] = f"only one {unit} has it"
        elif len(set(groups[~has])) < 2:
            reasons[tag] = f"only one {unit} lacks it"
    kept = [tag not in reasons for tag in tags]
    if not any(kept):
        raise HmmkitError(f"no tag can be learnt: a tag needs at least two {unit}s with it and two without")
    return Targets([tag for tag in tags if tag not in reasons], weights[:, kept], groups, reasons)


def _weight(text: str, place: str) -> float:
    with suppress(ValueError):
        if 0 <= (weight := float(text)) < np.inf:
            return weight
    raise HmmkitError(f'{place}: the third column is "{text}", but must be a weight of 0 or more; give one tag a line')


def _read_artists(path: StrPath, songs: list[Path]) -> dict[Path, str]:
    artist_of: dict[Path, str] = {}
    for line, song, artist, _ in _read_rows(path, "artist", columns=2):
        if artist and artist_of.setdefault(song, artist) != artist:
            raise HmmkitError(f'{path}:{line}: {song.name} is by "{artist}" here, but by "{artist_of[song]}" above')
    missing = [song.name for song in songs if song not in artist_of]
    if len(missing) == len(songs):
        raise HmmkitError(f"{path}: it gives no artist for any song of the tag list; paths are relative to each list")
    if missing:
        log.warning("%s: songs with no artist each count as an artist of their own: %s", path, some_of(missing))
    return artist_of


def _read_rows(path: StrPath, what: str, columns: int) -> list[tuple[int, Path, str, list[str]]]:
    """Line, audio file, tidied value and cells. Comments, titles and headers are passed over."""
    folder, pairs = os.path.realpath(Path(path).parent), list[tuple[int, Path, str, list[str]]]()
    for line, (first, *values) in read_table(path):
        song = Path(os.path.normpath(Path(folder, first.replace("\\", "/"))))
        if song.suffix.lower() not in AUDIO_SUFFIXES and not song.is_file():
            if not pairs or first.startswith("#"):
                continue
            raise HmmkitError(f'{path}:{line}: "{first}" is not an audio file; write its path, a tab and the {what}')
        if len(values) >= columns:
            raise HmmkitError(f"{path}:{line}: there are {len(values) + 1} columns; write a path and one {what} a line")
        pairs.append(
            (
                line,
                song,
                unicodedata.normalize("NFC", " ".join("".join(values[:1]).split())),
                [first, *(values or [""])],
            )
        )
    spelling = _usual_spellings(value for _, _, value, _ in pairs)
    return [(line, song, spelling[value.casefold()], cells) for line, song, value, cells in pairs]


def _usual_spellings(values: Iterable[str]) -> dict[str, str]:
    """Values that differ only in case are one value, spelt as it most often is."""
    counts = Counter(values)
    return {value.casefold(): value for value in sorted(counts, key=lambda value: (counts[value], value))}
