"""HTK's label files. A line is [start [end]] name [score] and then further names and scores."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import repeat
from math import inf
from operator import gt

from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath, write_text
from hmmkit.formats.labels import TICKS_PER_SECOND, Label, are_bare, bare_label, label_of_fields
from hmmkit.formats.lines import in_bulk, read_plain
from hmmkit.formats.strings import quote, split_words, unquote

SEPARATOR = "///"  # between alternative transcripts

_NUMBER = re.compile(r"[-+]?(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?")
_DECIMAL_COMMA = re.compile(r"[-+]?[0-9]++,[0-9]++")
_LIKE_A_NUMBER = re.compile(r"[-+.]?[0-9]")
_LIKE_A_SCORE = re.compile(r"-?[0-9]++\.[0-9]{6}")  # as the name, it shows that the real one was deleted
_LIKE_A_PATTERN = re.compile(r'"(?:\*/.*|.*\.lab|.*\.rec)"')
_TIMED_LINE = re.compile(r"(?m)^[ \t]*+[0-9]++[ \t]++[0-9]++[ \t]++\S")
_FEWEST_TICKS = 10_000  # a time with a decimal point that is below this was meant as seconds

# Lines that all have the same plain columns, as programs write them, are read a column at a time.
_TIMES, _NAME = r"[0-9]{1,18}+[ \t]++[0-9]{1,18}+[ \t]++", r"""(?!["'])[^\s\\]++"""
_UNIFORM = {
    4: re.compile(rf"\s*+(?:{_TIMES}{_NAME}[ \t]++-?[0-9]++\.?+[0-9]*+[ \t]*+\n\s*+)++"),
    3: re.compile(rf"\s*+(?:{_TIMES}(?!{_LIKE_A_SCORE.pattern}\s){_NAME}[ \t]*+\n\s*+)++"),
    1: re.compile(rf"\s*+(?:(?!{SEPARATOR}|\.\s){_NAME}[ \t]*+\n\s*+)++"),
}
_WORD = r"[A-Za-z!<][!#-&(-\[\]-~]*+"  # a name that needs no quotes, and is not like a number
_SCORED = rf" ({_WORD})(?: (-?[0-9]++\.[0-9]++))?"
_ALIGNED = re.compile(rf"([0-9]{{1,18}}) ([0-9]{{1,18}}){_SCORED}(?:{_SCORED})?")  # a word beside its first phone
_BARE_NAMES = re.compile(rf"(?:{_WORD}\n)++")


def read_labels(path: StrPath) -> list[Label]:
    """The labels of a single label file; the first of its transcripts, if it has several."""
    return read_alternatives(path)[0]


@in_bulk()
def read_alternatives(path: StrPath) -> list[list[Label]]:
    """Every transcript of a single label file, as N-best decoding leaves them."""
    text = read_plain(path)
    if text.lstrip().startswith("#!MLF!#"):
        raise HmmkitError(f"{path}:1: this is a master label file, where a single label file is needed")
    return parse_labels(re.sub(r"(?m)^\.\s*\Z", "", text), path, 1)


def write_labels(path: StrPath, *alternatives: Iterable[Label], ascii_only: bool = False) -> None:
    """Write a single label file, with one transcript or several."""
    try:
        text = format_labels(alternatives, ascii_only)
    except HmmkitError as error:
        raise HmmkitError(f"{path}: {error}") from None
    write_text(path, text)


def parse_labels(text: str, path: StrPath, first_line: int) -> list[list[Label]]:
    """The alternative transcripts in some lines of a file."""
    if labels := _parse_uniform(text):
        return [labels]
    alternatives: list[list[Label]] = [[]]
    timed = _TIMED_LINE.search(text) is not None
    for number, line in enumerate(text.split("\n"), first_line):
        if (plain := _ALIGNED.fullmatch(line)) and (start := int(plain[1])) <= (end := int(plain[2])):
            more = ((plain[5], plain[6] and float(plain[6])),) if plain[5] else ()
            times = start / TICKS_PER_SECOND, end / TICKS_PER_SECOND
            alternatives[-1].append(label_of_fields((plain[3], *times, plain[4] and float(plain[4]), more)))
            continue
        try:
            words = split_words(line)
            if words == [SEPARATOR]:
                alternatives.append([])
            elif words:
                alternatives[-1].append(_parse_label(words, timed))
        except HmmkitError as error:
            raise HmmkitError(f"{path}:{number}: {error}") from None
    return alternatives


def format_labels(alternatives: Iterable[Iterable[Label]], ascii_only: bool) -> str:
    """The lines of some alternative transcripts."""
    return f"{SEPARATOR}\n".join([_format_transcript(list(labels), ascii_only) for labels in alternatives])


def _parse_uniform(text: str) -> list[Label] | None:
    for columns, lines in _UNIFORM.items():
        if lines.fullmatch(text):
            return _parse_columns(text.split(), columns)
    return None


def _parse_columns(words: list[str], columns: int) -> list[Label] | None:
    """None if a label ends before it starts, which the reading line by line then reports."""
    if columns == 1:
        return list(map(bare_label, words))
    starts = [int(word) / TICKS_PER_SECOND for word in words[0::columns]]
    if words[columns::columns] == words[1:-columns:columns]:  # each label starts where the last one ends
        ends = [*starts[1:], int(words[1 - columns]) / TICKS_PER_SECOND]
    else:
        ends = [int(word) / TICKS_PER_SECOND for word in words[1::columns]]
    if any(map(gt, starts, ends)):
        return None
    scores = map(float, words[3::4]) if columns == 4 else repeat(None)
    return list(map(label_of_fields, zip(words[2::columns], starts, ends, scores, repeat(()))))


def _parse_label(words: list[str], among_timed: bool) -> Label:
    start = end = None
    if len(words) == 1:
        if words[0] == "." or _LIKE_A_PATTERN.fullmatch(words[0]):
            hint = "" if words[0] == "." else '; the entry before it needs a line with only "." at its end'
            raise HmmkitError(f"found {words[0]} among the labels{hint}")
    elif (start := _parse_time(words[0])) is not None and len(words) > 2:
        end = _parse_time(words[1])
    name, *rest = words[(start is not None) + (end is not None) :]
    if end is None:
        if len(words) > 1 and (_NUMBER.fullmatch(name) or (among_timed and _LIKE_A_NUMBER.match(name))):
            raise HmmkitError(
                f'"{" ".join(words)[:60]}" is not a start, an end and a name; '
                f"if {name[:20]} is the name, put it in quotes"
            )
    elif start is not None and end < start:
        raise HmmkitError(f"the label {name} ends at {words[1]}, before its start at {words[0]}")
    elif not rest and _LIKE_A_SCORE.fullmatch(name):
        raise HmmkitError(f"this label has a score but no name; if {name[:20]} is the name, put it in quotes")
    names: list[str] = [unquote(name)]
    scores: list[float | None] = [None]
    for word in rest:
        if scores[-1] is None and _NUMBER.fullmatch(word):
            scores[-1] = float(word)
        elif _DECIMAL_COMMA.fullmatch(word):
            raise HmmkitError(f"the score {word} needs a decimal point in place of its comma")
        else:
            names.append(unquote(word))
            scores.append(None)
    more = tuple(zip(names[1:], scores[1:], strict=True)) if len(names) > 1 else ()
    return Label(names[0], start, end, scores[0], more)


def _parse_time(word: str) -> float | None:
    if len(word) < 19 and word.isdecimal() and word.isascii():
        return int(word) / TICKS_PER_SECOND
    if not _NUMBER.fullmatch(word) and not _DECIMAL_COMMA.fullmatch(word):
        return None
    if "," in word or not (float(word) == 0 or _FEWEST_TICKS <= float(word) < inf):
        raise HmmkitError(f"{word[:20]} is not a time in units of 100 ns; one second is {TICKS_PER_SECOND}")
    return float(word) / TICKS_PER_SECOND


def _format_transcript(labels: list[Label], ascii_only: bool) -> str:
    if are_bare(labels):
        names = [label[0] for label in labels]
        text = "\n".join(names) + "\n"
        if _BARE_NAMES.fullmatch(text) and text.count("\n") == len(names):
            return text
    return "".join([_format_label(label, ascii_only) for label in labels])


def _format_label(label: Label, ascii_only: bool) -> str:
    name, start, end, score, more = label
    if start is not None and end is not None and 0 <= start <= end < inf:
        ticks = round(float(start) * TICKS_PER_SECOND), round(float(end) * TICKS_PER_SECOND)
        line = f"{ticks[0]} {ticks[1]} {_spell(name, False, ascii_only)}"
    elif start is None and end is None:
        line = _spell(name, score is not None or bool(more), ascii_only)
    elif start is not None and end is None and 0 <= start < inf:
        line = f"{round(float(start) * TICKS_PER_SECOND)} {_spell(name, True, ascii_only)}"
    else:
        raise HmmkitError(f'the label "{name}" runs from {start} to {end}, but 0 <= start <= end is needed')
    if score is not None:
        line += _format_score(name, score)
    for name, score in more:
        line += f" {_spell(name, True, ascii_only)}{'' if score is None else _format_score(name, score)}"
    return line + "\n"


def _format_score(name: str, score: float) -> str:
    if not -inf < score < inf:
        raise HmmkitError(f'the label "{name}" has the score {score}, but a finite one is needed')
    return f" {score:f}"


@lru_cache(maxsize=1 << 16)
def _spell(name: str, number_possible: bool, ascii_only: bool) -> str:
    """A name, in quotes if it could be taken for a time, a score, a pattern or the end of a transcript."""
    ambiguous = name in (".", SEPARATOR) or (_LIKE_A_NUMBER if number_possible else _LIKE_A_SCORE).match(name)
    word = quote(name, '"' if ambiguous else "", ascii_only=ascii_only)
    return quote(name, "'", ascii_only=ascii_only) if _LIKE_A_PATTERN.fullmatch(word) else word
