"""Tables with a song in each row: finding their paths and their header, and what each column holds."""

import os
import re
import unicodedata
from collections import Counter
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from hmmkit import HmmkitError
from hmmkit.features import AUDIO_SUFFIXES
from hmmkit.files import StrPath
from hmmkit.tables import read_table

_PATH_TITLE = re.compile(r"(audio|song|clip|mp3|track)?.?(path|file|file.?name|audio|location)")
_OTHER_TITLE = re.compile(r"|(.*[ _-])?(id|index|no\.?|number|fold|split|year|duration|bpm)|#|unnamed.*")
_MARKS = {"": 0.0, "false": 0.0, "no": 0.0, "n": 0.0, "true": 1.0, "yes": 1.0, "y": 1.0, "x": 1.0}
_NUMBER = re.compile(r"(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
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


class Row(NamedTuple):
    """A song's line of a table."""

    place: str
    path: Path
    listed_as: str
    cells: list[str]  # all but the path's

    def entry(self, value: str = "", weight: float = 1.0) -> Entry:
        """The song with one value, whose spaces and accents are tidied."""
        return Entry(*self[:3], unicodedata.normalize("NFC", " ".join(value.split())), weight)


class Table(NamedTuple):
    """`titles` are the header's, if there is one. Columns are counted without the path's."""

    source: StrPath
    rows: list[Row]
    titles: list[str] | None

    def titled(self, pattern: re.Pattern[str]) -> list[int]:
        """The columns whose titles fit."""
        return [column for column, title in enumerate(self.titles or []) if pattern.fullmatch(title.casefold())]

    def column(self, index: int) -> list[str]:
        """Every row's cell."""
        return [row.cells[index] for row in self.rows]

    def holds_marks(self, index: int, share: float = 0.5) -> bool:
        """Whether this share of a column's filled cells is meant as 0 to 1. A -1 or a ? is, and is refused later."""
        cells = Counter(filter(None, self.column(index)))
        marks = sum(n for cell, n in cells.items() if (v := number_in(cell.lstrip("-?"))) is not None and v <= 1)
        return marks > 0 and (marks == cells.total() or marks > share * cells.total())

    def holds_numbers(self, index: int) -> bool:
        """Whether every filled cell of a column is a number."""
        return all(_NUMBER.fullmatch(cell.lstrip("-")) for cell in self.column(index) if cell)

    def holds_names(self, index: int) -> bool:
        """Whether a column looks like artists or titles: nearly full, of many values that no other column has."""
        cells = [cell.casefold() for cell in self.column(index)]
        elsewhere = {cell.casefold() for row in self.rows for cell in row.cells[:index] + row.cells[index + 1 :]}
        own = [cell for cell in cells if cell and cell not in elsewhere]
        return len(own) >= 0.9 * len(cells) and len(set(own)) > max(len(cells) ** 0.5, _FEW_NAMES)

    def varies_within_a_song(self, index: int) -> bool:
        """Whether two rows of one song differ in this column."""
        return len({(row.path, row.cells[index]) for row in self.rows}) > len({row.path for row in self.rows})

    @property
    def candidates(self) -> list[int]:
        """The columns that hold something, and are not titled as numbering or the like."""
        others = self.titled(_OTHER_TITLE)
        filled = [index for index in range(len(self.rows[0].cells)) if any(self.column(index))]
        return [index for index in filled if index not in others] or filled

    @property
    def repeats_songs(self) -> bool:
        """Whether any song has two different rows."""
        return len({row.path for row in self.rows}) < len({(row.path, *row.cells) for row in self.rows})


def read_songs(source: StrPath, what: str) -> Table:
    """The rows that name a song. Of those before the first, the last may be a header, and the others are titles."""
    folder, lines = Path(os.path.realpath(Path(source).parent)), read_table(source)
    lines = [(number, cells) for number, cells in lines if not cells[0].startswith("#") or len(cells) > 1]
    counts = Counter(index for _, cells in lines for index, cell in enumerate(cells) if _is_audio(cell))
    at, width = max(counts, key=counts.__getitem__, default=0), max((len(cells) for _, cells in lines), default=0)
    rows, titles = list[Row](), None
    for number, cells in lines:
        others = cells + [""] * (width - len(cells))
        given = others.pop(at)
        if _is_audio(given) or (given and os.path.isfile(folder / given)):  # noqa: PTH113  (no error on long text)
            if not cells[0].startswith(("# ", "##")):
                rows.append(Row(f"{source}:{number}", _resolved(folder, given), given, others))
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
    return Table(source, rows, titles)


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


def number_in(cell: str) -> float | None:
    """A cell's number, with either decimal mark. A mark such as "yes" is 1, and an empty cell is 0."""
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else _MARKS.get(cell.casefold())
