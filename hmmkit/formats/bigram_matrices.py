"""HTK's matrix bigram files: each word, then the probabilities of all words after it. 0.1*3 is 0.1 three times."""

import re
from itertools import groupby

import numpy as np

from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath, write_text
from hmmkit.formats.lines import at_line, read_lines
from hmmkit.formats.strings import escape, unquote_if_whole
from hmmkit.language.bigrams import MAX_MATRIX_WORDS, BigramMatrix

_RUN = re.compile(r"((?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?)(?:\*([0-9]{1,9}))?")


def read_bigram_matrix(path: StrPath) -> BigramMatrix:
    """Read a matrix. A row may go on over further lines, except for the first, which gives the width."""
    rows, size = dict[str, list[float]](), 0
    row: list[float] = []
    for number, line in read_lines(path):
        with at_line(path, number):
            for field in line.split():
                if rows and (not size or len(row) < size):
                    row += _run(field, (size or MAX_MATRIX_WORDS) - len(row))
                elif (word := unquote_if_whole(field)) in rows or len(rows) == size > 0:
                    raise HmmkitError(f"{field[:40]} starts a row too many: each of {size} words has one")
                else:
                    row = rows[word] = []
        size = size or len(row)
    if size < 3 or len(rows) < size or len(row) < size:
        raise HmmkitError(
            f"{path}:{number}: the file ends in row {len(rows)}, but {max(size, 3)} whole rows are needed"
        )
    return BigramMatrix(list(rows), np.array(list(rows.values())))


def write_bigram_matrix(path: StrPath, matrix: BigramMatrix, *, ascii_only: bool = False) -> None:
    """Write a row a line, with seven digits."""
    lines = []
    for word, row in zip(*matrix, strict=True):
        fields = [f"{escape(word, ascii_only=ascii_only):8} "]
        for value, run in groupby(row.tolist()):
            count = len(list(run))
            fields.append(f"{value:{'g' if value in (0, 1) else 'e'}}" + (f"*{count}" if count > 1 else ""))
        lines.append(" ".join(fields) + "\n")
    write_text(path, "".join(lines))


def _run(field: str, room: int) -> list[float]:
    if not (match := _RUN.fullmatch(field)) or float(match[1]) > 1:
        raise HmmkitError(f'found "{field[:40]}", where a probability is needed')
    if (count := int(match[2] or 1)) > room:
        raise HmmkitError(f"{field[:40]} makes its row too long; there is room for {room} more")
    return [float(match[1])] * count
