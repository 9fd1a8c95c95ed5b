"""HTK's command lines: one-letter flags with typed values, then the arguments, which a script file continues."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from hmmkit.cli.htk.configuration import load_configuration
from hmmkit.cli.htk.reporting import ToolError, numbered, warn
from hmmkit.formats.configurations import Configuration
from hmmkit.formats.script_files import read_script


class Flag(NamedTuple):
    """`values` has a letter for each: s text, i whole number, f number. Those in brackets may be left off."""

    values: str
    help: str


class Tool(NamedTuple):
    """A tool's command line. Its errors count from `number`. `refused` names the feature behind a flag."""

    name: str
    number: int
    usage: str
    flags: Mapping[str, Flag]
    refused: Mapping[str, str] = {}


GENERAL = {
    "-A": Flag("", "print the command line"),
    "-C": Flag("s", "read a configuration file"),
    "-D": Flag("", "print the configuration"),
    "-S": Flag("s", "read further arguments from a script file"),
    "-T": Flag("i", "set the trace level"),
    "-V": Flag("", "print the version"),
}
_KINDS = {"s": "a name", "i": "a whole number", "f": "a number"}


class Call:
    """One run of a tool. `"-m" in call` says whether a flag was given."""

    def __init__(self, tool: Tool) -> None:
        self.tool, self.arguments, self.config = tool, list[str](), Configuration()
        self.given: dict[str, list[tuple[Any, ...]]] = {}

    def __contains__(self, flag: str) -> bool:
        return flag in self.given

    def uses(self, flag: str) -> list[tuple[Any, ...]]:
        """The values of each use of a flag, in order."""
        return self.given.get(flag, [])

    def values(self, flag: str) -> tuple[Any, ...]:
        """The values of a flag's last use; none if it was not given."""
        return self.given[flag][-1] if flag in self.given else ()

    def get(self, flag: str, default: Any = None) -> Any:
        """The first value of a flag's last use."""
        return values[0] if (values := self.values(flag)) else default

    def all(self, flag: str) -> list[Any]:
        """The value of each use of a flag that takes one."""
        return [value for (value,) in self.uses(flag)]

    @property
    def trace(self) -> int:
        return self.get("-T", self.config.integer("TRACE", 0, module=self.tool.name.upper()))

    def take(self, what: str) -> str:
        """Remove and return the next argument."""
        if not self.arguments:
            raise self.misuse(f"{what} is needed; the usage is {self.tool.name} [options] {self.tool.usage}")
        return self.arguments.pop(0)

    def rest(self, what: str) -> list[str]:
        """Remove and return the remaining arguments, of which there must be one."""
        rest, self.arguments = [self.take(what), *self.arguments], []
        return rest

    def finish(self) -> None:
        """Refuse any arguments that are left."""
        if self.arguments:
            raise self.misuse(f"{self.arguments[0]} is one argument too many for {self.tool.usage}")

    def misuse(self, message: str) -> ToolError:
        return ToolError(self.tool.number + 19, message)

    def warn(self, number: int, message: str) -> None:
        warn(self.tool.name, number, message)


def parse(tool: Tool, words: Sequence[str]) -> Call | None:
    """Read a command line and act on the general flags. None if it asks for nothing more."""
    call, flags, waiting = Call(tool), {**GENERAL, **tool.flags}, list(reversed(words))
    if "-A" in words:
        print(tool.name, *words, "")
    while waiting:
        word = waiting.pop()
        if not _is_flag(word):
            call.arguments.append(word)
        elif word in flags:
            call.given.setdefault(word, []).append(_values(call, word, flags[word].values, waiting))
        elif word in tool.refused:
            raise call.misuse(f"{word} ({tool.refused[word]}) is not supported")
        else:
            raise call.misuse(f"{word} is not one of its flags; run {tool.name} alone for a list")
    if "-V" in call:
        from importlib.metadata import packages_distributions, version

        release = f" {version('hmmkit')}" if "hmmkit" in packages_distributions() else ""
        print(f"{tool.name} of hmmkit{release}, as HTK 3.4.1")
    with numbered(tool.number):
        files = [*filter(None, [os.environ.get("HCONFIG")]), *call.all("-C")]
        call.config = load_configuration(tool.name, files, show="-D" in call)
        call.arguments += [word for script in call.all("-S") for word in read_script(script)]
    if call.arguments or call.given.keys() - {"-A", "-C", "-D", "-V"}:
        return call
    if "-V" not in call:
        print(f"\nUSAGE: {tool.name} [options] {tool.usage}\n")
        for name, flag in {**tool.flags, **GENERAL}.items():
            print(f" {name} {flag.values:10}{flag.help}")
    return None


def _is_flag(word: str) -> bool:
    return word[:1] == "-" and word[1:2].isalpha()


def _values(call: Call, flag: str, pattern: str, waiting: list[str]) -> tuple[Any, ...]:
    needed, _, optional = pattern.replace(" ", "").rstrip("]").partition("[")
    if optional and len(waiting) > len(needed) and _value(waiting[-1 - len(needed)], optional[0]) is not None:
        needed += optional
    values = []
    for kind in needed:
        word = waiting.pop() if waiting else None
        if word is None or (value := _value(word, kind)) is None:
            found = "nothing" if word is None else f'"{word}"'
            raise ToolError(5021 if kind != "s" else call.tool.number + 19, f"{flag} needs {_KINDS[kind]}, not {found}")
        values.append(value)
    return tuple(values)


def _value(word: str, kind: str) -> str | float | None:
    if kind == "s":
        return None if _is_flag(word) else word
    try:
        if kind == "f":
            return float(word) if math.isfinite(float(word)) else None
        return int(word, 8 if word[:1] == "0" and word.isdecimal() else 0)
    except ValueError:
        return None
