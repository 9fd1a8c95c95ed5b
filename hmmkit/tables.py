"""Tables of text, as people type them and spreadsheets save and open them."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath, read_text

# A spreadsheet runs a cell that starts like this. An apostrophe in front keeps it text, and reading takes it off.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_PARTING_TAB = re.compile(r'^(?:"[^"\n]*"|[^\t\n])*+\t[\t ]*+\S', re.MULTILINE)


def read_table(path: StrPath) -> list[tuple[int, list[str]]]:
    """The line number and cells of each row that is not empty, without spaces around cells or empty cells after.

    Cells are parted by tabs. If no tab stands before a cell, they are parted by commas or semicolons: whichever
    comes first on more lines.
    """
    text = read_text(path)
    marks = re.findall(r'^(?:"[^"\n]*"|[^,;\n])*+([,;])', text, re.MULTILINE) if not _PARTING_TAB.search(text) else []
    delimiter = max(",;", key=marks.count) if marks else "\t"
    rows, reader, line = [], csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), 1
    try:
        for row in reader:
            if any("\n" in cell.strip() for cell in row):
                raise HmmkitError(f"{path}:{line}: a quotation mark opens a cell that does not end on this line")
            cells = [unguarded(cell.strip()) for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise HmmkitError(f"{path}:{line}: {error}") from None
    return rows


def format_table(rows: Iterable[Sequence[object]]) -> str:
    """Tab-separated lines that read_table reads back, and in which a spreadsheet finds no formula."""
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_guarded, row) for row in rows)
    return text.getvalue()


def _guarded(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    """A cell without the apostrophe that format_table put in front."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
