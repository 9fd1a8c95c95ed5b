"""HHEd's scripts: two-letter commands with their arguments, among them item lists such as {(a,b).state[2-4].mix}."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath
from hmmkit.formats.lines import read_plain
from hmmkit.formats.strings import QUOTED, unquote
from hmmkit.models.items import Items, Part, Spans

_GAP = re.compile(r"(?:\s++|#.*+)*+")
_WORD = re.compile(rf"""{QUOTED}|(?!["'])(?:[^\s{{\\]|\\.)++""")
_NAME = re.compile(rf"""{QUOTED}|(?!["'])(?:[^\s{{}}(),.\\]|\\.)++""")
_SUFFIX = re.compile(r"\.\s*+([A-Za-z]++)\s*+(?:\[([^\]]*+)\])?")
_SPAN = re.compile(r"\s*+([0-9]{1,9})\s*+(?:-\s*+([0-9]{1,9})\s*+)?")
_NUMBERS = {"i": re.compile(r"\+?[0-9]{1,9}"), "f": re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d\d?)?")}
_PARTS: dict[str, Part] = {
    "": "hmm",
    "transp": "transition",
    "state[]": "state",
    "state[].mix": "mixture",
    "state[].mix[]": "gaussian",
    "state[].mix[].mean": "mean",
    "state[].mix[].cov": "variance",
}


class ModelEdit(NamedTuple):
    """A command, its arguments, and its file and line."""

    command: str
    arguments: list[Any]
    place: str


def read_model_edits(path: StrPath, signatures: Mapping[str, str], refused: Mapping[str, str]) -> list[ModelEdit]:
    """The commands of a script. `refused` names the feature behind each command that is not supported.

    A signature has a letter for each argument: s a name, o a name that may be left off the line, f a number,
    i a whole number, + one as it is written, and l an item list.
    """
    reader, edits = _Reader(read_plain(path)), []
    try:
        while reader.skip() < len(reader.text):
            place, command = f"{path}:{reader.line}", reader.take(_WORD, "a command")[0]
            if command not in signatures:
                feature = f"({refused[command]}) is not supported" if command in refused else "is not a command"
                raise HmmkitError(f"{command[:40]} {feature}; the commands are {' '.join(sorted(signatures))}")
            edits.append(ModelEdit(command, [reader.argument(kind) for kind in signatures[command]], place))
    except HmmkitError as error:
        raise HmmkitError(f"{path}:{reader.line}: {error}") from None
    return edits


class _Reader:
    def __init__(self, text: str) -> None:
        self.text, self.at, self.line = text.rstrip(), 0, 1

    def skip(self) -> int:
        """Pass spaces and comments."""
        end = _GAP.match(self.text, self.at).end()  # type: ignore[union-attr]
        self.line += self.text.count("\n", self.at, end)
        self.at = end
        return end

    def take(self, pattern: re.Pattern[str], what: str) -> re.Match[str]:
        if not (match := pattern.match(self.text, self.at)):
            raise self._unexpected(what)
        self.at = match.end()
        return match

    def argument(self, kind: str) -> Any:
        line = self.line
        if (self.skip() == len(self.text) or self.line > line) and kind == "o":
            return None
        if kind == "l":
            return self._item_list()
        if kind in "so":
            return unquote(self.take(_WORD, "a name")[0])
        word = self.take(_WORD, "a number")[0]
        if not _NUMBERS["f" if kind == "f" else "i"].fullmatch(word):
            raise HmmkitError(f"found {word[:40]}, but a {'' if kind == 'f' else 'whole '}number is needed")
        return {"f": float, "i": int, "+": str}[kind](word)

    def _item_list(self) -> list[Items]:
        if not self._sees("{"):
            raise self._unexpected("an item list in braces")
        items = list(self._until("}", self._items))
        if len({each.part for each in items}) > 1:
            raise HmmkitError(f"this item list mixes {' and '.join(sorted({each.part for each in items}))} items")
        return items

    def _items(self) -> Items:
        patterns = tuple(self._until(")", self._name)) if self._sees("(") else (self._name(),)
        steps, spans = [], {}
        while self._sees(".", advance=False):
            keyword, indices = self.take(_SUFFIX, "transP, state, mix, mean or cov").groups()
            if keyword.lower() == "stream" and (indices or "").strip() == "1":
                continue
            steps.append(keyword.lower() + ("" if indices is None else "[]"))
            spans[keyword.lower()] = _spans(indices) if indices else ()
        if (shape := ".".join(steps)) not in _PARTS:
            raise HmmkitError(f"an item cannot end in .{shape}; it can in .{', .'.join(list(_PARTS)[1:])}")
        return Items(patterns, _PARTS[shape], spans.get("state", ()), spans.get("mix", ()))

    def _name(self) -> str:
        return unquote(self.take(_NAME, "a model's name")[0])

    def _until(self, closing: str, read: Callable[[], Any]) -> Iterator[Any]:
        while not self._sees(closing):
            if not self._sees(","):
                yield read()

    def _sees(self, mark: str, advance: bool = True) -> bool:
        while self.text[self.at : self.at + 1].isspace():  # a # in here is part of a name
            self.line += self.text[self.at] == "\n"
            self.at += 1
        seen = self.text.startswith(mark, self.at)
        self.at += seen and advance
        return seen

    def _unexpected(self, what: str) -> HmmkitError:
        found = self.text[self.at : self.at + 30].partition("\n")[0]
        return HmmkitError(f"found {found!r} where {what} is needed" if found else f"the file ends before {what}")


def _spans(indices: str) -> Spans:
    matches = [_SPAN.fullmatch(part) for part in indices.split(",") if part.strip()]
    if not all(matches):
        raise HmmkitError(f"found [{indices[:40]}], but numbers such as [2] or [2-4,6] are needed")
    return tuple((int(match[1]), int(match[2] or match[1])) for match in matches if match)
