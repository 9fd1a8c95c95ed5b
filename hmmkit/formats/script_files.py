"""HTK's script files, which list file names, and the names in them that stand for part of a file."""

import re
from typing import NamedTuple

from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath
from hmmkit.formats.lines import read_lines

_WORD = re.compile(r""""([^"\0]++)"|'([^'\0]++)'|((?!["'])[^\s\0]++)|(\S)""")
_EXTENDED = re.compile(r"(?:([^=]++)=)?(.+?)(?:\[([0-9]{1,18}),([0-9]{1,18})\])?", re.DOTALL)


class Source(NamedTuple):
    """What name=path[first,last] says. `frames` is half-open, and `name` is the path unless one is given."""

    name: str
    path: str
    frames: slice | None = None

    @classmethod
    def parse(cls, word: str) -> "Source":
        """From a command line's argument, or a name in a script file."""
        if word and "=" not in word and word[-1] != "]":
            return cls(word, word)
        if not (match := _EXTENDED.fullmatch(word)):
            raise HmmkitError("a file's name is empty")
        name, path, first, last = match.groups()
        return cls(name or path, path, slice(int(first), int(last) + 1) if first else None)


def read_script(path: StrPath) -> list[str]:
    """The names in a script file, in order. One that holds spaces is in quotes; a backslash is itself."""
    names = []
    for number, line in read_lines(path):
        for double, single, bare, stray in _WORD.findall(line):
            if stray:
                raise HmmkitError(f"{path}:{number}: found a stray {stray!r} where a file's name is needed")
            names.append(double or single or bare)
    return names
