"""The lines that HResults prints, column for column, since scripts cut them up."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain

from hmmkit.cli.htk.arguments import Call
from hmmkit.cli.htk.reporting import ToolError
from hmmkit.decoding import ErrorCounts
from hmmkit.decoding.edit_distance import Pair
from hmmkit.errors import some_of

_MOST_PATHS = 5
_Speakers = Mapping[str, Sequence[ErrorCounts]]


class PlainReport:
    """HTK's own layout."""

    def __init__(self, call: Call, reference: str, recognised: Sequence[str]) -> None:
        self.call, self.reference, self.recognised = call, reference, recognised[:_MOST_PATHS]
        self._width = 78 if "-k" in call and "-h" not in call else 67

    def heading(self) -> list[str]:
        lines = [self._rule("HTK Results Analysis", "="), f"  Date: {time.ctime()}", f"  Ref : {self.reference}"]
        lines += (f"  {'' if at else 'Rec':3} : {path}" for at, path in enumerate(self.recognised))
        return [_rule("Sentence Scores", "-", 67), *lines, self._rule("File Results")] if "-f" in self.call else lines

    def file(self, name: str, counts: ErrorCounts) -> list[str]:
        return [f"{name}:  {_scores(counts, 3)}"]

    def speakers(self, groups: _Speakers) -> list[str]:
        lines = [self._rule("Speaker Results")]
        lines += "spkr: %Corr( %Acc )  [ Hits, Dels, Subs, Ins, #Words] %S.Corr [ #Sent ]", "-" * self._width
        for name, group in groups.items():
            right = _percent(_faultless(group), len(group))
            lines.append(f"{name}: {_scores(ErrorCounts.total(group), 4)} {right:6.2f} [N={len(group):3}]")
        return lines

    def totals(self, counts: Sequence[ErrorCounts], matrix: list[str]) -> list[str]:
        total, right, size = ErrorCounts.total(counts), _faultless(counts), len(counts)
        hits, substitutions, deletions, insertions = total
        return [
            self._rule("Overall Results"),
            f"{self.call.get('-a', 'SENT')}: %Correct={_percent(right, size):.2f} "
            f"[H={right}, S={size - right}, N={size}]",
            f"{self.call.get('-b', 'WORD')}: %Corr={_percent(hits, total.words):.2f}, "
            f"Acc={_percent(hits - insertions, total.words):.2f} "
            f"[H={hits}, D={deletions}, S={substitutions}, I={insertions}, N={total.words}]",
            *self._titled(matrix),
            "=" * self._width,
        ]

    def _titled(self, matrix: list[str]) -> list[str]:
        return matrix and [self._rule("Confusion Matrix"), *matrix]

    def _rule(self, title: str, mark: str = "-") -> str:
        return _rule(title, mark, self._width)


class BoxedReport(PlainReport):
    """The layout of NIST's scoring tools."""

    _COLUMNS = "  Corr    Sub    Del    Ins    Err"
    _THIN, _THICK = (f"    |{mark * 61}|" for mark in "-=")

    def heading(self) -> list[str]:
        rows = [f" HTK Results Analysis at {time.ctime()}", f" Ref: {self.reference}"]
        rows += (f" {'' if at else 'Rec':3}: {path}" for at, path in enumerate(self.recognised))
        files = [self._THIN, _boxed(f"      FILE       |{self._COLUMNS}")] if "-f" in self.call else []
        return [f"    ,{'-' * 61}.", *map(_boxed, rows), *files]

    def file(self, name: str, counts: ErrorCounts) -> list[str]:
        name = name if len(name) <= 15 else f">{name[-14:]}"
        return [self._THIN, _boxed(f"{name:>16} |{_rates(counts)}")]

    def speakers(self, groups: _Speakers) -> list[str]:
        rows = [f"    SPKR | # Snt |{self._COLUMNS}  S. Err", *(_summary(*group) for group in groups.items())]
        return [line for row in rows for line in (self._THIN, _boxed(row))]

    def totals(self, counts: Sequence[ErrorCounts], matrix: list[str]) -> list[str]:
        titles = [] if "-k" in self.call else [_boxed(f"           # Snt |{self._COLUMNS}  S. Err"), self._THIN]
        return [self._THICK, *titles, _boxed(_summary("Sum/Avg", counts)), f"    `{'-' * 61}'", *self._titled(matrix)]


def aligned(reference: str, recognised: str, pairs: Sequence[Pair]) -> list[str]:
    widths = [max(len(said or ""), len(heard or "")) + 1 for said, heard in pairs]
    said, heard = ("".join(map(str.ljust, (pair[side] or "" for pair in pairs), widths)) for side in (0, 1))
    return [f"Aligned transcription: {reference} vs {recognised}", f" LAB: {said}", f" REC: {heard}"]


def confusion_matrix(alignments: Sequence[Sequence[Pair]], words: Sequence[str], word_list: str) -> list[str]:
    """A row for each word that was said, and a column for each that was recognised, in the order of the list."""
    counts = Counter(chain.from_iterable(alignments))
    said, heard = ({name for pair in counts if (name := pair[side])} for side in (0, 1))
    if unlisted := sorted((said | heard).difference(words)):
        raise ToolError(3331, f"{word_list}: it lacks these labels, which -p needs: {some_of(unlisted)}")
    columns, total = [word for word in words if word in heard], sum(counts[pair] for pair in counts if pair[0])
    lines = []
    for at in range(min(max(map(len, words), default=1), 5)):
        lines.append("     " + "".join(f"  {word[at : at + 1]:1} " for word in columns))
    lines[-1] += " Del [ %c / %e]"
    for word in filter(said.__contains__, words):
        row = [counts[word, column] for column in columns]
        wrong = sum(row) - counts[word, word]
        shares = f" [{_percent(counts[word, word], sum(row)):4.1f}/{_percent(wrong, total):3.1f}]" if wrong else ""
        lines.append(f"{word[:4]:>4} {_cells(row)}{counts[word, None]:4}{shares}")
    return [*lines, "Ins " + "".join(f" {counts[None, column]:3}" for column in columns)]


def _cells(counts: Sequence[int]) -> str:
    return "".join(f" {count:2} " if count < 100 else f"{count:4}" for count in counts)


def _rule(title: str, mark: str, width: int) -> str:
    return f"{mark * ((width - len(title) - 3) // 2)} {title} ".ljust(width, mark)


def _boxed(row: str) -> str:
    return f"    |{row:61}|"


def _percent(part: int, whole: int) -> float:
    return 100 * part / max(whole, 1)


def _faultless(counts: Sequence[ErrorCounts]) -> int:
    return sum(not each.errors for each in counts)


def _scores(counts: ErrorCounts, width: int) -> str:
    (hits, substitutions, deletions, insertions), words = counts, counts.words
    return (
        f"{_percent(hits, words):6.2f}({_percent(hits - insertions, words):6.2f})  "
        f"[H={hits:4}, D={deletions:3}, S={substitutions:3}, I={insertions:3}, N={words:{width}}]"
    )


def _rates(counts: ErrorCounts) -> str:
    return "".join(f" {_percent(count, counts.words):6.2f}" for count in (*counts, counts.errors))


def _summary(name: str, counts: Sequence[ErrorCounts]) -> str:
    wrong = _percent(len(counts) - _faultless(counts), len(counts))
    return f"{name:>8} | {len(counts):4}  |{_rates(ErrorCounts.total(counts))} {wrong:6.2f}"
