"""HTK's master label files (MLF): many label files in one, each under a pattern for its path."""

import fnmatch
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath, write_text
from hmmkit.formats.label_files import format_labels, parse_labels, read_alternatives
from hmmkit.formats.labels import Label
from hmmkit.formats.lines import in_bulk, read_plain
from hmmkit.formats.strings import quote, split_words, unquote

HEADER = "#!MLF!#"

_NEXT_LINE = re.compile(r"\S.*")
_END_OF_ENTRY = re.compile(r"\n[^\S\n]*+\.[^\S\n]*+$", re.MULTILINE)
_PLAIN_HEAD = re.compile(r'"[^"\\]++"')
_WILDCARD = re.compile(r"[*?]")
_EXTENSION = re.compile(r"\.[^./]*+\Z")


class MlfEntry(NamedTuple):
    """A pattern with its alternative transcripts, or with a search: ("->" or "=>", the folder to look in)."""

    pattern: str
    alternatives: Sequence[Sequence[Label]] = ()
    search: tuple[str, str] | None = None
    line: int = 0

    @property
    def name(self) -> str:
        """The utterance: what follows a leading "*/", or else the file's name, less its extension."""
        tail = self.pattern[2:] if self.pattern.startswith("*/") else self.pattern.rpartition("/")[2]
        return _EXTENSION.sub("", tail)


@in_bulk()
def read_mlf(path: StrPath) -> dict[str, list[Label]]:
    """The labels of each utterance, by name: "*/album/01.lab" gives "album/01", "/data/a.rec" gives "a".

    Of alternative transcripts, the first is given. read_mlf_entries gives everything.
    """
    entries: dict[str, MlfEntry] = {}
    for entry in read_mlf_entries(path):
        if entry.search:
            raise HmmkitError(f"{path}:{entry.line}: this entry names a folder, where its labels are needed")
        if (first := entries.setdefault(entry.name, entry)) is not entry:
            raise HmmkitError(
                f'{path}:{entry.line}: "{entry.name}" already has an entry, on line {first.line}; '
                "remove or rename one of them"
            )
    return {name: list(entry.alternatives[0]) for name, entry in entries.items()}


def write_mlf(path: StrPath, transcripts: Mapping[str, Iterable[Label]], extension: str = "lab") -> None:
    """Write each utterance's labels under the pattern "*/NAME.EXTENSION". Times are rounded to 100 ns."""
    suffix = "." + extension.removeprefix(".")
    if not _EXTENSION.fullmatch(suffix):
        raise HmmkitError(f'{path}: the extension "{extension}" must not hold a dot or a slash')
    entries = (MlfEntry(f"*/{name}{suffix}", [list(labels)]) for name, labels in transcripts.items())
    write_mlf_entries(path, entries)


@in_bulk()
def read_mlf_entries(path: StrPath) -> list[MlfEntry]:
    """Every entry of an MLF, in order."""
    text = read_plain(path)
    if not text.lstrip().startswith(HEADER):
        raise HmmkitError(f"{path}:1: a master label file must begin with the line {HEADER}")
    entries = []
    at, counted, line = 0, 0, 1
    while head := _NEXT_LINE.search(text, at):
        line += text.count("\n", counted, head.start())
        counted, at = head.span()
        if head[0].strip("\ufeff \t") == HEADER:  # it comes again where files were joined
            continue
        try:
            pattern, search = _parse_head(head[0])
        except HmmkitError as error:
            raise HmmkitError(f"{path}:{line}: {error}") from None
        alternatives = []
        if not search:
            if not (end := _END_OF_ENTRY.search(text, at)):
                raise HmmkitError(f'{path}:{line}: the entry "{pattern}" needs a line with only "." at its end')
            alternatives = parse_labels(text[at + 1 : end.start() + 1], path, line + 1)
            at = end.end()
        entries.append(MlfEntry(pattern, alternatives, search, line))
    return entries


def write_mlf_entries(path: StrPath, entries: Iterable[MlfEntry], *, ascii_only: bool = False) -> None:
    """Write an MLF. With `ascii_only`, other characters become octal bytes, as HTK writes them by default."""
    parts = [f"{HEADER}\n"]
    for pattern, alternatives, search, _ in entries:
        head = quote(pattern, '"', ascii_only=ascii_only)
        if search:
            folder = quote(search[1], '"', ascii_only=ascii_only)
            parts.append(f"{head} {search[0]} {folder}\n")
            continue
        try:
            parts.append(f"{head}\n{format_labels(alternatives, ascii_only)}.\n")
        except HmmkitError as error:
            raise HmmkitError(f"{path}: in {head}, {error}") from None
    write_text(path, "".join(parts))


class LabelIndex:
    """Finds the labels for a path in some MLFs, as HTK's tools do: the first entry that fits is taken.

    In a pattern, * stands for any characters and ? for one. A pattern with a wildcard after its leading "*/" is
    filed under its longest plain piece, and tried only on paths that hold that piece.
    """

    def __init__(self, *paths: StrPath) -> None:
        self.entries = [entry for path in paths for entry in read_mlf_entries(path)]
        self._literal: dict[str, list[int]] = {}
        self._wild: dict[str, list[int]] = {}
        for index, entry in enumerate(self.entries):
            if _WILDCARD.search(entry.pattern.removeprefix("*/")):
                self._wild.setdefault(max(_WILDCARD.split(entry.pattern), key=len), []).append(index)
            else:
                self._literal.setdefault(entry.pattern, []).append(index)
        self._piece_lengths = set(map(len, self._wild))

    def find(self, label_path: StrPath) -> Sequence[Sequence[Label]] | None:
        """The alternative transcripts for a path such as data/a.lab, or None if no entry has them."""
        path = os.fspath(label_path)
        parts = path.split("/")
        tails = ["/".join(parts[start:]) for start in reversed(range(len(parts)))]
        fits = [index for key in (path, *(f"*/{tail}" for tail in tails)) for index in self._literal.get(key, ())]
        for index in sorted([*fits, *self._wild_fits(path)]):
            entry = self.entries[index]
            if not entry.search:
                return entry.alternatives
            for file in _search(*entry.search, tails):
                return read_alternatives(file)
        return None

    def _wild_fits(self, path: str) -> Iterator[int]:
        rooted = f"/{path}"
        for piece in {rooted[at : at + size] for size in self._piece_lengths for at in range(len(rooted) - size + 1)}:
            for index in self._wild.get(piece, ()):
                pattern = self.entries[index].pattern.replace("[", "[[]")
                if fnmatch.fnmatchcase(path, pattern) or fnmatch.fnmatchcase(rooted, pattern):
                    yield index


def _search(arrow: str, folder: str, tails: list[str]) -> Iterator[Path]:
    """The files that a search finds: -> tries the file's name, and => then adds its folders one by one."""
    candidates = (Path(folder, tail.lstrip("/")) for tail in (tails if arrow == "=>" else tails[:1]))
    return filter(Path.is_file, candidates)


def _parse_head(line: str) -> tuple[str, tuple[str, str] | None]:
    if _PLAIN_HEAD.fullmatch(line):
        return line[1:-1], None
    match split_words(line):
        case [pattern] if pattern != ".":
            return unquote(pattern), None
        case [pattern, "->" | "=>" as arrow, folder]:
            return unquote(pattern), (arrow, unquote(folder))
    raise HmmkitError(f'found {line.strip()[:60]} where a pattern such as "*/name.lab" is needed')
