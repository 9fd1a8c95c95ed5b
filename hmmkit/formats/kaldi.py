"""The files of a Kaldi data folder: lines of a name and its value, in any order."""

from collections.abc import Mapping
from typing import NamedTuple

from hmmkit.errors import HmmkitError, all_of
from hmmkit.files import StrPath, write_text
from hmmkit.formats.lines import read_lines


class Entry(NamedTuple):
    """The rest of a line, and where it is, such as "data/text:12"."""

    value: str
    place: str


def read_kaldi_table(path: StrPath, faults: list[str] | None = None) -> dict[str, Entry]:
    """Each line's first word, and the rest. A name with two values is an error, or is added to `faults`."""
    entries, found = dict[str, Entry](), list[str]()
    for number, line in read_lines(path):
        if fields := line.split(maxsplit=1):
            entry = Entry("".join(fields[1:]).strip(), f"{path}:{number}")
            first = entries.setdefault(fields[0], entry)
            if first.value != entry.value:
                found.append(f'{entry.place}: "{fields[0][:80]}" already has another value, at {first.place}')
    if faults is not None:
        faults += found
    elif found:
        raise HmmkitError(all_of(found))
    return entries


def format_kaldi_table(values: Mapping[str, str]) -> str:
    """The lines, sorted as Kaldi wants them."""
    return "".join(f"{name} {values[name]}".rstrip() + "\n" for name in sorted(values))


def write_kaldi_table(path: StrPath, values: Mapping[str, str]) -> None:
    """Write a name and its value a line, sorted by name."""
    write_text(path, format_kaldi_table(values))
