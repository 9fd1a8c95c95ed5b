"""Back-off language models in the ARPA format."""

import gzip
import re
import zlib
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter
from pathlib import Path

import numpy as np

from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath, replacing
from hmmkit.formats.lines import in_bulk
from hmmkit.formats.scientific import spelt
from hmmkit.language.ngram import END, START, NGram, Table

_LN_10 = np.log(10)
_NEVER = -99.0  # the format's stand-in for the log of zero
_COUNT = re.compile(r"ngram\s+(\d{1,3})\s*=\s*(\d{1,12})")
_EDGES = (START, END), ("!ENTER", "!EXIT"), ("<S>", "</S>")
_CHUNK_LINES = 1 << 11  # few enough to stay in the cache

_Lines = Iterator[tuple[int, str]]


@in_bulk()
def read_arpa(path: StrPath, edges: tuple[str, str] | None = None) -> NGram:
    """Read a model of any order, through gzip if the name ends in .gz.

    `edges` are the words for a sentence's start and end. By default they are <s> and </s>, or !ENTER and !EXIT.
    """
    try:
        with (gzip.open if Path(path).suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            index, tables = _tables(path, ((n, line) for n, line in enumerate(file, 1) if not line.isspace()))
    except UnicodeDecodeError:
        raise HmmkitError(f"{path}: this is not UTF-8 text; save it as UTF-8, or name it .gz if it is gzip") from None
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise HmmkitError(f"{path}: this is not a whole gzip file ({error})") from None
    edges = edges or next((pair for pair in _EDGES if index.keys() & pair), _EDGES[0])
    try:
        return NGram.from_tables(list(index), tables, *edges)
    except HmmkitError as error:
        raise HmmkitError(f"{path}: {error}") from None


def write_arpa(path: StrPath, ngram: NGram, decimals: int = 6) -> None:
    """Write a model, through gzip if the name ends in .gz."""
    if spaced := [word for word in ngram.vocabulary if word.split() != [word]]:
        raise HmmkitError(f'{path}: the ARPA format cannot hold the word "{spaced[0]}", since spaces part its words')
    tables, names = ngram.tables(), np.array(ngram.vocabulary, object)
    opener = gzip.open if Path(path).suffix == ".gz" else open
    with replacing(path) as scratch, opener(scratch, "wt", encoding="utf-8", newline="\n") as file:
        file.write("\\data\\\n")
        file.writelines(f"ngram {order}={len(table.grams)}\n" for order, table in enumerate(tables, 1))
        for order, (grams, *numbers) in enumerate(tables, 1):
            logs, backoffs = (np.maximum(column / _LN_10, _NEVER) for column in numbers)
            columns = [spelt(logs, f"%.{decimals}f\t"), *(names[column] for column in grams.T)]
            columns.append(np.where(backoffs == 0, "\n", spelt(backoffs, f"\t%.{decimals}f\n")))
            file.write(f"\n\\{order}-grams:\n")
            file.writelines(map(f"%s{' '.join(['%s'] * order)}%s".__mod__, zip(*columns, strict=True)))
        file.write("\n\\end\\\n")


def _tables(path: StrPath, lines: _Lines) -> tuple[dict[str, int], list[Table]]:
    if not any(line.strip() == "\\data\\" for _, line in lines):
        raise HmmkitError(f"{path}: this is not an ARPA language model: it has no \\data\\ line")
    counts: list[int] = []
    heading = next(lines, None)
    while heading and (match := _COUNT.fullmatch(heading[1].strip())):
        counts.append(int(match[2]))
        heading = next(lines, None)
    if not counts or not counts[0]:
        raise HmmkitError(f'{path}: a count of words, such as "ngram 1=100", must follow \\data\\')
    index, tables = dict[str, int](), []
    for order, count in enumerate(counts, 1):
        if not count and heading and heading[1].strip() != f"\\{order}-grams:":
            continue
        _expect(path, heading, f"\\{order}-grams:")
        chunks = []
        for done in range(0, count, _CHUNK_LINES):
            wanted = min(_CHUNK_LINES, count - done)
            chunks.append(_checked_table(path, list(islice(lines, wanted)), order, index))
            if len(chunks[-1].grams) < wanted:
                raise HmmkitError(f"{path}: the file ends before the last of its {count} {order}-grams")
        if chunks:
            tables.append(Table.joined(chunks))
        heading = next(lines, None)
    _expect(path, heading, "\\end\\")
    return index, tables


def _expect(path: StrPath, found: tuple[int, str] | None, wanted: str) -> None:
    if found is None:
        raise HmmkitError(f"{path}: the file ends before {wanted}")
    if found[1].strip() != wanted:
        raise HmmkitError(
            f'{path}:{found[0]}: found "{found[1].strip()[:40]}", where the counts at the top put {wanted}'
        )


def _checked_table(path: StrPath, lines: list[tuple[int, str]], order: int, index: dict[str, int]) -> Table:
    try:
        return _table([line.split() for _, line in lines], order, index)
    except (KeyError, ValueError) as error:
        if len(lines) > 1:  # find the line at fault
            return Table.joined([_checked_table(path, [line], order, index) for line in lines])
        [(number, line)] = lines
        if isinstance(error, KeyError):
            raise HmmkitError(f'{path}:{number}: "{error.args[0]}" is not among the 1-grams') from None
        raise HmmkitError(
            f'{path}:{number}: found "{line.strip()[:40]}", where the counts at the top put a {order}-gram: '
            "a log probability of at most 0, the words, and perhaps a back-off weight"
        ) from None


def _table(rows: list[list[str]], order: int, index: dict[str, int]) -> Table:
    sizes, numbers = np.fromiter(map(len, rows), int), np.zeros((2, len(rows)))
    numbers[0] = list(map(float, map(itemgetter(0), rows)))
    numbers[1, sizes == order + 2] = [float(row[-1]) for row in rows if len(row) == order + 2]
    if not ((order < sizes) & (sizes <= order + 2) & (numbers[0] < 1e-3) & (numbers[1] < np.inf)).all():
        raise ValueError
    for row in rows if order == 1 else ():
        index.setdefault(row[1], len(index))
    columns = [np.fromiter(map(index.__getitem__, map(itemgetter(at + 1), rows)), np.int32) for at in range(order)]
    return Table(np.column_stack(columns), *np.where(numbers > _NEVER, numbers * _LN_10, -np.inf))
