"""Tables with a song in each row, in the forms that people keep them: tag lists, tag folders and artist lists."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from hmmkit import HmmkitError
from hmmkit.features import AUDIO_SUFFIXES, find_audio
from hmmkit.files import StrPath
from hmmkit.tables import read_table

_PATH_TITLE = re.compile(r"(audio|song|clip|mp3|track)?.?(path|file|file.?name|audio|location)")
_TAG_TITLE = re.compile(r"(tag|label)s?.?(\d*|name|list)")
_KIND_TITLE = re.compile(r"(genre|mood|emotion|style|instrument|keyword)s?.?\d*|class(es)?|categor(y|ies)")
_WEIGHT_TITLE = re.compile(r"weights?|score|value|strength|relevance|confidence|count|votes")
_ARTIST_TITLE = re.compile(r"(artist|performer|band)s?(.?name)?")
_OTHER_TITLE = re.compile(r"|(.*[ _-])?(id|index|no\.?|number|fold|split|year|duration)|#|unnamed.*")
_MARKS = {"": 0.0, "false": 0.0, "no": 0.0, "n": 0.0, "true": 1.0, "yes": 1.0, "y": 1.0, "x": 1.0}
_NUMBER = re.compile(r"(\d+[.,]?\d*|[.,]\d+)(e-\d+)?", re.IGNORECASE)
_SEPARATORS = re.compile(r"[,;|]")


class Entry(NamedTuple):
    """One song and one value, which is empty if the row gives none. `place` is the file and line."""

    place: str
    path: Path
    listed_as: str
    value: str
    weight: float = 1.0


class _Row(NamedTuple):
    place: str
    path: Path
    listed_as: str
    cells: list[str]  # all but the path's

    def entry(self, value: str = "", weight: float = 1.0) -> Entry:
        return Entry(*self[:3], unicodedata.normalize("NFC", " ".join(value.split())), weight)


class _Table(NamedTuple):
    source: StrPath
    rows: list[_Row]
    titles: list[str] | None

    def titled(self, pattern: re.Pattern[str]) -> list[int]:
        return [column for column, title in enumerate(self.titles or []) if pattern.fullmatch(title.casefold())]

    def column(self, index: int) -> list[str]:
        return [row.cells[index] for row in self.rows]

    @property
    def candidates(self) -> list[int]:
        """The columns that hold something, and are not titled as numbering or the like."""
        others = self.titled(_OTHER_TITLE)
        filled = [index for index in range(len(self.rows[0].cells)) if any(self.column(index))]
        return [index for index in filled if index not in others] or filled

    @property
    def repeats_songs(self) -> bool:
        return len({row.path for row in self.rows}) < len({(row.path, *row.cells) for row in self.rows})


def read_tags(source: StrPath) -> list[Entry]:
    """From pairs, a row a song, a matrix, or a folder that holds a folder for each tag."""
    if Path(source).is_dir():
        return list(_folder_entries(Path(os.path.realpath(source))))
    table = _read(source, "tag")
    entries = [row.entry() for row in table.rows]
    if matrix := _matrix_columns(table):
        return entries + list(_matrix_entries(table, matrix))
    tags, weights = _tag_columns(table)
    split = not table.repeats_songs and _holds_lists([cell for column in tags for cell in table.column(column)])
    for row in table.rows:
        weight = _weight(row, weights[0]) if weights and row.cells[weights[0]] else 1.0
        for cell in (row.cells[column] for column in tags):
            entries += [row.entry(tag, weight) for tag in (_listed(cell) if split else [cell])]
    return entries


def read_artists(source: StrPath) -> list[Entry]:
    table = _read(source, "artist")
    columns = table.titled(_ARTIST_TITLE) or table.candidates
    if len(columns) > 1:
        place = next(row.place for row in table.rows if row.cells[columns[1]])
        raise HmmkitError(f'{place}: several columns could be the artist; add a header that calls one "artist"')
    return [row.entry(row.cells[column]) for row in table.rows for column in columns]


def _folder_entries(folder: Path) -> Iterator[Entry]:
    for path in find_audio([folder]):
        tag, *rest = path.relative_to(folder).parts
        if not rest:
            raise HmmkitError(f"{path}: it is in no tag's folder; move it into one, or give a tag list")
        # Links to one file from several folders are one song with several tags.
        yield _Row(str(path), Path(os.path.realpath(path)), path.relative_to(folder).as_posix(), []).entry(tag)


def _read(source: StrPath, what: str) -> _Table:
    """The rows that name a song. Of those before the first, the last may be a header, and the others are titles."""
    folder, lines = Path(os.path.realpath(Path(source).parent)), read_table(source)
    lines = [(number, cells) for number, cells in lines if not cells[0].startswith("#") or len(cells) > 1]
    counts = Counter(index for _, cells in lines for index, cell in enumerate(cells) if _is_audio(cell))
    at, width = max(counts, key=counts.__getitem__, default=0), max((len(cells) for _, cells in lines), default=0)
    rows, titles = list[_Row](), None
    for number, cells in lines:
        others = cells + [""] * (width - len(cells))
        given = others.pop(at)
        if _is_audio(given) or (given and os.path.isfile(folder / given)):  # noqa: PTH113  (no error on long text)
            if not cells[0].startswith(("# ", "##")):
                rows.append(_Row(f"{source}:{number}", _resolved(folder, given), given, others))
        elif not rows:
            titles = (
                others if any(others) and (len(cells) == width or _PATH_TITLE.fullmatch(given.casefold())) else None
            )
        elif others != titles and not cells[0].startswith("#"):  # lists that were joined repeat their header
            raise HmmkitError(
                f'{source}:{number}: "{given}" is not an audio file; write its path, a tab and the {what}'
            )
    if not rows:
        raise HmmkitError(f"{source}: there are no {what}s; each line needs an audio file's path, a tab and its {what}")
    return _Table(source, rows, titles)


def _is_audio(cell: str) -> bool:
    return cell[cell.rfind(".") :].lower() in AUDIO_SUFFIXES


def _resolved(folder: Path, given: str) -> Path:
    path, windows = Path(os.path.normpath(folder / given.replace("\\", "/"))), PureWindowsPath(given)
    # A list made on Windows and moved here with its songs: take the longest end of the path that is there.
    ends = (folder.joinpath(*windows.parts[start:]) for start in range(1, len(windows.parts)))
    return next(filter(Path.exists, ends), path) if windows.drive and not path.exists() else path


def _number(cell: str) -> float | None:
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else _MARKS.get(cell.casefold())


def _weight(row: _Row, column: int, highest: float = 1e30) -> float:
    weight = _number(row.cells[column])
    if weight is None or weight > highest:
        wanted = "from 0 to 1" if highest == 1 else "of 0 or more"
        raise HmmkitError(f'{row.place}: "{row.cells[column]}" stands where a weight {wanted} is needed')
    return weight


def _matrix_columns(table: _Table) -> list[int]:
    """The columns that are mostly marks from 0 to 1, unless another column names the tags."""

    def marks(column: int) -> bool:
        cells = Counter(filter(None, table.column(column)))
        return 2 * sum(n for cell, n in cells.items() if (v := _number(cell)) is not None and v <= 1) > cells.total()

    columns = [] if table.titled(_TAG_TITLE) or table.repeats_songs else list(filter(marks, table.candidates))
    if table.titles is None and len(columns) > 1:
        raise HmmkitError(f"{table.source}: a matrix of 0 and 1 needs a header that names each column's tag")
    pairs_with_weights = len(columns) == 1 and len(table.candidates) == 2
    return columns if table.titles and not pairs_with_weights else []


def _matrix_entries(table: _Table, columns: list[int]) -> Iterator[Entry]:
    for row in table.rows:
        for column in columns:
            if row.cells[column] != "0" and (weight := _weight(row, column, highest=1)):
                yield row.entry((table.titles or [])[column], weight)


def _tag_columns(table: _Table) -> tuple[list[int], list[int]]:
    """The columns of tags, and that of weights if there is one."""
    columns, weights = table.candidates, table.titled(_WEIGHT_TITLE)
    if named := table.titled(_TAG_TITLE) or table.titled(_KIND_TITLE):
        after = (table.titles or [])[named[-1] + 1 :]  # a list of tags may run on past its title
        return named + ([] if any(after) else list(range(named[-1] + 1, len(table.rows[0].cells)))), weights
    if len(columns) < 2:
        return columns, []
    if len(columns) == 2 and all(_NUMBER.fullmatch(cell.lstrip("-")) for cell in table.column(columns[1]) if cell):
        if weights or all(cell[:2] in ("", "0", "1", "0.", "0,", "1.", "1,") for cell in table.column(columns[1])):
            return columns[:1], columns[1:]
    elif table.titles is None and not table.repeats_songs:
        return columns, []
    place = next(row.place for row in table.rows if row.cells[columns[1]])
    raise HmmkitError(f'{place}: it is not clear what the columns are; add a header such as "path", "tag", "weight"')


def _listed(cell: str) -> list[str]:
    return [part.strip("[]'\" ") for part in _SEPARATORS.split(cell)]


def _holds_lists(cells: list[str]) -> bool:
    """Cells are lists if a part of one is found in another. Otherwise a comma is part of a name."""
    parts = Counter(part for cell in {cell.casefold() for cell in cells} for part in set(_listed(cell)) if part)
    return any(count > 1 for count in parts.values())
