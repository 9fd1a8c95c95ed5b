"""Which cells of a list are tags, weights or artists, in the forms that people keep such lists."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from asm.song_tables import Entry, Row, Table, number_in, read_songs
from hmmkit import HmmkitError
from hmmkit.features import find_audio
from hmmkit.files import StrPath

_TAG_TITLE = re.compile(r"(tag|label)s?.?(\d*|name|list)")
_KIND_TITLE = re.compile(r"(genre|mood|emotion|style|instrument|keyword)s?.?\d*|class(es)?|categor(y|ies)")
_WEIGHT_TITLE = re.compile(r"weights?|score|value|strength|relevance|confidence|count|votes")
_ARTIST_TITLE = re.compile(r"(artist|performer|band)s?(.?name)?")
_NAME_TITLE = re.compile(r"((song|track).?)?(title|name)|album")
_SEPARATORS = re.compile(r"[,;|]")
_QUOTED = re.compile(r"""^(['"])(.*)\1$""")


def read_tags(source: StrPath) -> list[Entry]:
    """From pairs, a row a song, a matrix, or a folder that holds a folder for each tag."""
    if Path(source).is_dir():
        return list(_folder_entries(Path(os.path.realpath(source))))
    table = read_songs(source, "tag")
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
    """From rows of a path and an artist, or from the column that a header calls so."""
    table = read_songs(source, "artist")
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
        yield Row(str(path), Path(os.path.realpath(path)), path.relative_to(folder).as_posix(), []).entry(tag)


def _weight(row: Row, column: int, highest: float = 1e30) -> float:
    weight = number_in(row.cells[column])
    if weight is None or weight > highest:
        wanted = "from 0 to 1" if highest == 1 else "of 0 or more"
        raise HmmkitError(f'{row.place}: "{row.cells[column]}" stands where a weight {wanted} is needed')
    return weight


def _matrix_columns(table: Table) -> list[int]:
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
        row = next(row for row in table.rows if (number_in(row.cells[column].lstrip("-")) or 0) > 1)
        raise HmmkitError(
            f'{row.place}: the column "{table.titles[column]}" has {row.cells[column]}, but a tag of a matrix needs '
            "weights from 0 to 1; scale that column, or remove it"
        )
    return columns


def _matrix_entries(table: Table, columns: list[int]) -> Iterator[Entry]:
    for row in table.rows:
        for column in columns:
            if row.cells[column] != "0" and (weight := _weight(row, column, highest=1)):
                yield row.entry((table.titles or [])[column], weight)


def _tag_columns(table: Table) -> tuple[list[int], list[int]]:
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
