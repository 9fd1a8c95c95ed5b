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
_NAME_TITLE = re.compile(r"((song|track).?)?(title|name)|album")
_OTHER_TITLE = re.compile(r"|(.*[ _-])?(id|index|no\.?|number|fold|split|year|duration|bpm)|#|unnamed.*")
_MARKS = {"": 0.0, "false": 0.0, "no": 0.0, "n": 0.0, "true": 1.0, "yes": 1.0, "y": 1.0, "x": 1.0}
_NUMBER = re.compile(r"(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_SEPARATORS = re.compile(r"[,;|]")
_QUOTED = re.compile(r"""^(['"])(.*)\1$""")
_AUDIO_NAME = re.compile(rf"[^\s*]({'|'.join(map(re.escape, AUDIO_SUFFIXES))})\b", re.IGNORECASE)
_FILE_NAME = re.compile(r".+\.\w{1,4}")
_FEW_NAMES = 4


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

    def holds_marks(self, index: int, share: float = 0.5) -> bool:
        """Whether this share of a column's filled cells is meant as 0 to 1. A -1 or a ? is, and is refused later."""
        cells = Counter(filter(None, self.column(index)))
        marks = sum(n for cell, n in cells.items() if (v := _number(cell.lstrip("-?"))) is not None and v <= 1)
        return marks > 0 and (marks == cells.total() or marks > share * cells.total())

    def holds_numbers(self, index: int) -> bool:
        return all(_NUMBER.fullmatch(cell.lstrip("-")) for cell in self.column(index) if cell)

    def holds_names(self, index: int) -> bool:
        """Whether a column looks like artists or titles: nearly full, of many values that no other column has."""
        cells = [cell.casefold() for cell in self.column(index)]
        elsewhere = {cell.casefold() for row in self.rows for cell in row.cells[:index] + row.cells[index + 1 :]}
        own = [cell for cell in cells if cell and cell not in elsewhere]
        return len(own) >= 0.9 * len(cells) and len(set(own)) > max(len(cells) ** 0.5, _FEW_NAMES)

    def varies_within_a_song(self, index: int) -> bool:
        return len({(row.path, row.cells[index]) for row in self.rows}) > len({row.path for row in self.rows})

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
        elif not rows and not _is_mistyped_song(cells, given, others):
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


def _is_mistyped_song(cells: list[str], given: str, others: list[str]) -> bool:
    """Whether a line that stands where a title or header could is too much like a song's to be passed over."""
    if cells[0].startswith("#") or _PATH_TITLE.fullmatch(given.casefold()):
        return False
    return any(map(_AUDIO_NAME.search, cells)) or bool(any(others) and _FILE_NAME.fullmatch(given))


def _resolved(folder: Path, given: str) -> Path:
    if not given.isascii():  # macOS keeps an accent apart from its letter, and other systems do not
        forms = given, unicodedata.normalize("NFC", given), unicodedata.normalize("NFD", given)
        given = next((form for form in forms if os.path.exists(folder / form.replace("\\", "/"))), given)  # noqa: PTH110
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
    if table.titled(_TAG_TITLE) or table.repeats_songs:
        return []
    columns = list(filter(table.holds_marks, table.candidates))
    if table.titles is None:
        if len(columns) > 1:
            raise HmmkitError(f"{table.source}: a matrix of 0 and 1 needs a header that names each column's tag")
        return []
    words = set(table.candidates).difference(columns, table.titled(_ARTIST_TITLE), table.titled(_NAME_TITLE))
    kinds = words.intersection(table.titled(_KIND_TITLE))
    if kinds and len(columns) > 1:
        raise HmmkitError(
            f'{table.source}: the tags could be in "{table.titles[min(kinds)]}" or in the columns of 0 to 1, such as '
            f'"{table.titles[columns[0]]}"; call that first column "tag", or remove it'
        )
    # Counts or ratings beside the marks may be meant as tags too.
    numbers = sorted(filter(table.holds_numbers, words - kinds))
    if len(columns) == 1 and (kinds or (len(words) == 1 and (not numbers or columns == table.titled(_WEIGHT_TITLE)))):
        return []
    for column in numbers if columns else ():
        row = next(row for row in table.rows if (_number(row.cells[column].lstrip("-")) or 0) > 1)
        raise HmmkitError(
            f'{row.place}: the column "{table.titles[column]}" has {row.cells[column]}, but a tag of a matrix needs '
            "weights from 0 to 1; scale that column, or remove it"
        )
    return columns


def _matrix_entries(table: _Table, columns: list[int]) -> Iterator[Entry]:
    for row in table.rows:
        for column in columns:
            if row.cells[column] != "0" and (weight := _weight(row, column, highest=1)):
                yield row.entry((table.titles or [])[column], weight)


def _tag_columns(table: _Table) -> tuple[list[int], list[int]]:
    """The columns of tags, and that of weights if there is one."""
    columns, weights = table.candidates, table.titled(_WEIGHT_TITLE)
    marks = [column for column in columns if table.holds_marks(column, share=1)]
    if named := table.titled(_TAG_TITLE) or table.titled(_KIND_TITLE):
        after = (table.titles or [])[named[-1] + 1 :]  # a list of tags may run on past its title
        more = [] if any(after) else list(range(named[-1] + 1, len(table.rows[0].cells)))
        # Whatever their title, marks that differ between a song's rows belong to the tag and not to the song.
        unnamed = [column for column in marks if column not in named and table.varies_within_a_song(column)]
        weights = weights or unnamed or [column for column in more if table.holds_marks(column, share=1)]
        return named + [column for column in more if column not in weights], weights
    if len(columns) < 2:
        return columns, []
    if len(columns) == 2 and (columns[1] in marks or table.holds_numbers(columns[1])):
        if weights or columns[1] in marks:
            return columns[:1], columns[1:]
    elif table.titles is None and not table.repeats_songs and not marks:
        for column in filter(table.holds_names, columns):
            row = next(row for row in table.rows if row.cells[column])
            raise HmmkitError(
                f'{row.place}: the column of "{row.cells[column]}" could be tags, or artists or titles, since its many '
                'values are in no other column; add a header such as "path", "artist", "tag"'
            )
        return columns, []
    place = next(row.place for row in table.rows if row.cells[columns[1]])
    raise HmmkitError(f'{place}: it is not clear what the columns are; add a header such as "path", "tag", "weight"')


def _listed(cell: str) -> list[str]:
    return [_QUOTED.sub(r"\2", part.strip("[] ")) for part in _SEPARATORS.split(cell)]


def _holds_lists(cells: list[str]) -> bool:
    """Cells are lists if a part of one is found in another. Otherwise a comma is part of a name."""
    parts = Counter(part for cell in {cell.casefold() for cell in cells} for part in set(_listed(cell)) if part)
    return any(count > 1 for count in parts.values())
