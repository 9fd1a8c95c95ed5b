"""A library's table of scores: search it by tags, or for songs like a given one."""

import os
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asm.query import parse_query
from hmmkit.arrays import Floats, Ints
from hmmkit.errors import HmmkitError, closest, some_of
from hmmkit.files import StrPath, write_text
from hmmkit.tables import read_table, unguarded

_MAKE_ONE = "`asm tag --all --format tsv FOLDER > library.tsv`"
_SUREST = 14.0  # in log odds: the table has six decimals


class Match(NamedTuple):
    """`path` is as the table gives it. `score` is from 0 to 1."""

    path: str
    score: float


class Library:
    """The table of path, tag and score that `asm tag --all --format tsv` writes.

    `paths` and `tags` list its songs and its tags. For example:

        library = asm.Library("library.tsv")
        library.write_playlist("calm.m3u", library.search("calm guitar, no drums"))
    """

    def __init__(self, table: StrPath) -> None:
        self._table = table
        if not Path(table).exists():
            raise HmmkitError(f"{table}: there is no such table; name yours with --table, or make one with {_MAKE_ONE}")
        self.paths, self.tags, scores = _read_scores(table)
        self._calibrated = bool(scores.min() >= 0 and scores.max() <= 1)
        self._log_odds = self._as_log_odds(scores)

    def search(self, query: str, top: int = 20) -> list[Match]:
        """The songs that best fit all the words. A score is the geometric mean of the words' probabilities."""
        logs = []
        for tags, wanted in parse_query(query, self.tags):
            log_odds = self._log_odds[:, list(map(self.tags.index, tags))] * (1 if wanted else -1)
            logs.append(np.log(np.mean(1 / (1 + np.exp(-log_odds)), axis=1)))
        return self._best(np.exp(np.mean(logs, axis=0)), top)

    def similar(self, song: StrPath | Mapping[str, float], top: int = 20) -> list[Match]:
        """The songs most like one of the table, or like one with these scores.

        A score is exp(-d), where d is the root mean square difference between two songs' log odds.
        """
        if isinstance(song, Mapping):
            if missing := [tag for tag in self.tags if tag not in song]:
                raise HmmkitError(
                    f"{self._table}: the model lacks its tags {some_of(missing)}; give the one that made it"
                )
            own, log_odds = None, self._as_log_odds(np.array([song[tag] for tag in self.tags]))
        elif (own := self.find(song)) is None:
            names, remedy = map(os.path.basename, self.paths), "; give its scores instead, from Tagger.tag"
            hint = remedy if Path(song).is_file() else closest(Path(song).name, names)
            raise HmmkitError(f"{song}: this song is not in {self._table}{hint}")
        else:
            log_odds = self._log_odds[own]
        return self._best(np.exp(-np.sqrt(((self._log_odds - log_odds) ** 2).mean(axis=1))), top, own)

    def find(self, song: StrPath) -> int | None:
        """A song's row: from its file, or if there is no such file, from the end of its path."""
        given, name = Path(song), Path(song).name
        named = {row: Path(path) for row, path in enumerate(self.paths) if name in path}
        if given.is_file():
            return next((row for row, path in named.items() if self.file_of(path).resolve() == given.resolve()), None)
        ends = {row: (path.parts, (*path.parent.parts, path.stem)) for row, path in named.items()}
        rows = [row for row, path in named.items() if path == given][:1] or [
            row for row, forms in ends.items() if any(parts[-len(given.parts) :] == given.parts for parts in forms)
        ]
        if len(rows) > 1:
            raise HmmkitError(f"{song}: this could be any of {some_of([self.paths[row] for row in rows], 5)}")
        return rows[0] if rows else None

    def file_of(self, path: StrPath) -> Path:
        """Paths are relative to the table, or else to the current folder, as they are when `asm tag` writes them."""
        beside = Path(self._table).parent / path
        return (Path(path) if Path(path).exists() and not beside.exists() else beside).absolute()

    def write_playlist(self, path: StrPath, matches: Iterable[Match]) -> None:
        """An M3U file in UTF-8, with absolute paths."""
        lines = ["#EXTM3U"]
        for file in (self.file_of(match.path) for match in matches):
            lines += [f"#EXTINF:-1,{file.stem}", str(file)] if str(file).isprintable() else [file.as_uri()]
        write_text(path, "\n".join(lines) + "\n")

    def _as_log_odds(self, scores: Floats) -> Floats:
        """The scores of a system with no calibration stand in for log odds."""
        with np.errstate(divide="ignore"):
            log_odds = np.log(np.clip(scores, 0, 1) / np.clip(1 - scores, 0, 1)) if self._calibrated else scores
        return np.clip(log_odds, -_SUREST, _SUREST)

    def _best(self, scores: Floats, top: int, without: int | None = None) -> list[Match]:
        rows = [row for row in np.argsort(-scores, kind="stable")[: top + 1] if row != without]
        return [Match(self.paths[row], float(scores[row])) for row in rows[:top]]


def _read_scores(table: StrPath) -> tuple[list[str], list[str], Floats]:
    """Paths, tags and scores (paths, tags). Where a song was tagged twice, the later scores count."""
    paths, tags, rows = _rows_as_written(table) or _rows_in_any_form(table)
    scores = np.full((len(paths), len(tags)), np.nan)
    places: Ints = rows[:, :2].astype(int)
    scores[places[:, 0], places[:, 1]] = rows[:, 2]
    for song, tag in np.argwhere(np.isnan(scores))[:1]:
        raise HmmkitError(f'{table}: {paths[song]} has no score for "{tags[tag]}"; make the table with {_MAKE_ONE}')
    order = sorted(range(len(paths)), key=paths.__getitem__)  # so that ties do not follow the table's order
    return [paths[row] for row in order], tags, scores[order]


def _rows_as_written(table: StrPath) -> tuple[list[str], list[str], Floats] | None:
    """NumPy reads a million rows several times as fast as read_table, but only in the form that `asm tag` writes."""
    paths, tags = (defaultdict[str, int](count().__next__) for _ in range(2))
    with suppress(ValueError), warnings.catch_warnings(action="ignore"), Path(table).open(encoding="utf-8-sig") as file:
        converters: dict[int | str, Callable[[str], int]] = {0: paths.__getitem__, 1: tags.__getitem__}
        rows = np.loadtxt(file, delimiter="\t", comments=None, quotechar='"', converters=converters, ndmin=2)
        tidy = all(path and path == path.strip() for path in paths) and all(tag and tag == _tidied(tag) for tag in tags)
        if rows.shape[1] == 3 and np.isfinite(rows).all() and tidy:
            return list(map(unguarded, paths)), list(map(unguarded, tags)), rows
    return None


def _rows_in_any_form(table: StrPath) -> tuple[list[str], list[str], Floats]:
    paths, tags = (defaultdict[str, int](count().__next__) for _ in range(2))
    rows = []
    for line, cells in read_table(table):
        score = np.nan
        with suppress(ValueError):
            score = float(cells[-1].replace(",", "."))
        if len(cells) == 3 and all(cells) and abs(score) < np.inf:
            rows.append((paths[cells[0]], tags[_tidied(cells[1])], score))
        elif rows:  # titles and a header may come first
            raise HmmkitError(f"{table}:{line}: this is not a path, a tag and a score; make the table with {_MAKE_ONE}")
    if not rows:
        raise HmmkitError(f"{table}: it has no row of a path, a tag and a score; make the table with {_MAKE_ONE}")
    return list(paths), list(tags), np.array(rows)


def _tidied(tag: str) -> str:
    return unicodedata.normalize("NFC", tag.strip())
