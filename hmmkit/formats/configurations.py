"""HTK's configuration files: lines of [MODULE:] KEY = value."""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, TypeVar

from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath
from hmmkit.formats.lines import read_plain
from hmmkit.formats.strings import STRING, unquote

Default = TypeVar("Default")

_LINE = re.compile(rf"(?:(\w++)\s*+:\s*+)?(\w++)\s*+=\s*+((?![\"'])[^\s#]++|{STRING})\s*+(?:#.*)?")
_INCLUDE = re.compile(r'#\s*+include\s*+"(.+)"')
_BOOLEANS = {"T": True, "TRUE": True, "F": False, "FALSE": False}


class Setting(NamedTuple):
    """One line. `module` is empty if the key is for all of them, and `place` is the file and line."""

    module: str
    key: str
    value: str
    place: str

    def boolean(self) -> bool:
        if self.value.upper() not in _BOOLEANS:
            raise self.error("T or F")
        return _BOOLEANS[self.value.upper()]

    def number(self) -> float:
        try:
            number = float(self.value)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise self.error("a number")
        return number

    def integer(self) -> int:
        if not self.number().is_integer():
            raise self.error("a whole number")
        return int(self.number())

    def error(self, wanted: str) -> HmmkitError:
        return HmmkitError(f"{self.place}: {self.key} is {self.value}, but must be {wanted}")


class Configuration:
    """Typed values by key. Of the lines that fit, the last wins. Given a `module`, no other module's lines fit."""

    def __init__(self, settings: Iterable[Setting] = ()) -> None:
        self.settings = tuple(settings)
        self._last = {line.key: line for line in self.settings}

    def find(self, key: str, module: str = "") -> Setting | None:
        """The line that sets a key, if any does."""
        if not module:
            return self._last.get(key)
        return next((line for line in reversed(self.settings) if line.key == key and line.module in ("", module)), None)

    def text(self, key: str, default: Default, module: str = "") -> str | Default:
        """The value as it is written."""
        return setting.value if (setting := self.find(key, module)) else default

    def boolean(self, key: str, default: Default, module: str = "") -> bool | Default:
        """The value of T, TRUE, F or FALSE."""
        return setting.boolean() if (setting := self.find(key, module)) else default

    def number(self, key: str, default: Default, module: str = "") -> float | Default:
        """The value, which must be a finite number."""
        return setting.number() if (setting := self.find(key, module)) else default

    def integer(self, key: str, default: Default, module: str = "") -> int | Default:
        """The value, which must be a whole number."""
        return setting.integer() if (setting := self.find(key, module)) else default


def read_configuration(path: StrPath) -> list[Setting]:
    """The settings of a file and of any that it names by #include, with modules and keys in upper case."""
    return _settings(Path(path), ())


def _settings(path: Path, including: tuple[Path, ...]) -> list[Setting]:
    settings = []
    for number, line in enumerate(map(str.strip, read_plain(path).split("\n")), 1):
        if include := _INCLUDE.fullmatch(line):
            if path.resolve() in including:
                raise HmmkitError(f"{path}:{number}: this file includes itself")
            settings += _settings(path.parent / include[1], (*including, path.resolve()))
        elif match := _LINE.fullmatch(line):
            value = unquote(match[3]) if match[3][0] in "\"'" else match[3]
            settings.append(Setting((match[1] or "").upper(), match[2].upper(), value, f"{path}:{number}"))
        elif line and not line.startswith("#"):
            raise HmmkitError(f"{path}:{number}: found {line[:60]!r} where KEY = value is needed")
    return settings
