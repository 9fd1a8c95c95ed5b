"""The tokens of an MMF. Each keyword is text or binary, and the numbers after it follow suit."""

import re
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath
from hmmkit.formats.mmf_gaussians import Gaussian, binary_gaussians, text_gaussians
from hmmkit.formats.strings import STRING, unquote
from hmmkit.models.model_set import Pool

POOLS: dict[str, Pool] = {"u": "mean", "v": "variance", "t": "transition", "m": "gaussian", "s": "state"}
FLOOR_NAME = "varFloor1"
END = "the end of the file"

# In binary, a keyword is a colon and one byte.
BINARY_CODES = {
    "<BEGINHMM>": 0, "<ENDHMM>": 2, "<NUMMIXES>": 3, "<NUMSTATES>": 4, "<STREAMINFO>": 5, "<VECSIZE>": 6,
    "<NULLD>": 7, "<DIAGC>": 12, "<FULLC>": 13, "<STATE>": 15, "<TMIX>": 16, "<MIXTURE>": 17, "<STREAM>": 18,
    "<SWEIGHTS>": 19, "<MEAN>": 20, "<VARIANCE>": 21, "<INVCOVAR>": 22, "<XFORM>": 23, "<GCONST>": 24,
    "<DURATION>": 25, "<TRANSP>": 27, "<DPROB>": 28,
}  # fmt: skip

_UNSUPPORTED = {
    "discrete systems": "<DISCRETE> <DPROB>",
    "tied-mixture systems": "<TMIX>",
    "multiple streams": "~w <MSDINFO>",
    "full covariances": "~i ~c <FULLC> <INVCOVAR> <LLTC> <LLTCOVAR>",
    "inverse variances": "<INVDIAGC>",
    "duration models": "~d <DURATION> <POISSOND> <GAMMAD> <GEND>",
    "transforms": "~a ~b ~f ~g ~j ~r ~x ~y <XFORM> <XFORMC> <INPUTXFORM> <PARENTXFORM> <PROJSIZE> <RCLASS>",
}
_FEATURE_OF = {token: feature for feature, tokens in _UNSUPPORTED.items() for token in tokens.split()}

_TOKEN = re.compile(rb"\s*+(:.|~[a-zA-Z]|<\w{1,40}>|\S{0,20})", re.DOTALL)
_NAME = re.compile(rb"\s*+(%s)" % STRING.encode())
_INTEGER = re.compile(rb"\s*+([0-9]{1,9})(?![^\s<~:])")
_NUMBERS = re.compile(rb"[^<~:]*+")
_BYTE_ORDER_MARK = "\ufeff".encode()
_BINARY_HEADER = re.compile(rb":[\x00\x05\x06\x14\x15\x1b]")


class Macro(NamedTuple):
    """A named definition: Macro("h", "sil") is ~h "sil"."""

    letter: str
    name: str

    def __str__(self) -> str:
        return f'model "{self.name}"' if self.letter == "h" else f'~{self.letter} "{self.name}"'


class Scanner:
    """A cursor in one file. `token` is the last keyword or macro mark read; it began at `start`."""

    def __init__(self, path: StrPath) -> None:
        self.path, self.data = path, Path(path).read_bytes()
        self.start = self.at = len(_BYTE_ORDER_MARK) * self.data.startswith(_BYTE_ORDER_MARK)
        self.token, self.binary = "", False
        self._tokens = {b":%c" % code: (keyword, True) for keyword, code in BINARY_CODES.items()}
        self._tokens[b""] = END, False
        self._gaussians: dict[int, Gaussian] | None = None
        self.advance()

    def advance(self) -> None:
        match = _TOKEN.match(self.data, self.at)
        assert match
        self.start, self.at = match.span(1)
        self.token, self.binary = self._tokens.get(match[1]) or self._learn(match[1])

    def plain_gaussians(self, count: int, width: int) -> list[Gaussian]:
        """The next `count` Gaussians if they are all as programs write them, or else none. Nothing is passed."""
        if self._gaussians is None:
            self._gaussians = (binary_gaussians if _BINARY_HEADER.search(self.data) else text_gaussians)(
                self.data, width
            )
        found, at = list[Gaussian](), self.start
        while len(found) < count and (gaussian := self._gaussians.get(at)):
            found.append(gaussian)
            at = gaussian[-1]
        return found if len(found) == count else []

    def name(self) -> str:
        if not (match := _NAME.match(self.data, self.at)):
            raise self.error(f"{self.token} needs a name, with its quotes matched")
        self.at = match.end()
        return unquote(match[1].decode(errors="surrogateescape"))

    def integer(self) -> int:
        if self.binary:
            return int.from_bytes(self._take(2))
        if not (match := _INTEGER.match(self.data, self.at)):
            raise self.error(f"{self.token} needs a whole number after it")
        self.at = match.end()
        return int(match[1])

    def floats(self, count: int) -> Sequence[float]:
        """The numbers up to the next keyword."""
        if self.binary:
            return struct.unpack(f">{count}f", self._take(4 * count))
        match = _NUMBERS.match(self.data, self.at)
        assert match
        words = match[0].split()
        try:
            values = list(map(float, words))
        except ValueError:
            raise self._not_a_number() from None
        if len(values) != count:
            raise self.error(f"{self.token} needs {count} numbers, but has {len(values)}")
        self.at = match.end()
        return values

    def vector(self, count: int) -> bytes:
        """Numbers as big-endian float32, which is how a binary file has them."""
        if self.binary:
            return self._take(4 * count)
        try:
            return struct.pack(f">{count}f", *self.floats(count))
        except OverflowError:
            raise self.error(f"{self.token} holds a number that is too large for float32") from None

    def expect(self, token: str) -> None:
        if self.token != token:
            raise self.unexpected(token)

    def unexpected(self, wanted: str) -> HmmkitError:
        if feature := _FEATURE_OF.get(self.token):
            return self.error(f"found {self.token}, but {feature} are not supported")
        return self.error(f"found {self.token} where {wanted} is needed")

    def where(self, offset: int) -> str:
        if _BINARY_HEADER.search(self.data):
            return f"{self.path}: offset {offset}"
        line = self.data.count(b"\n", 0, offset) + 1
        return f"{self.path}:{line}"

    def error(self, message: str, offset: int | None = None) -> HmmkitError:
        return HmmkitError(f"{self.where(self.start if offset is None else offset)}: {message}")

    def _learn(self, raw: bytes) -> tuple[str, bool]:
        text = repr(raw)[2:-1]
        token = text.upper() if text[0] == "<" else text.lower() if text[0] == "~" else f'"{text}"'
        return self._tokens.setdefault(raw, (token, False))

    def _take(self, size: int) -> bytes:
        start = self.at
        self.at += size
        if self.at > len(self.data):
            raise self.error(f"the file ends inside {self.token}")
        return self.data[start : self.at]

    def _not_a_number(self) -> HmmkitError:
        for word in re.compile(rb"[^\s<~:]+").finditer(self.data, self.at):
            try:
                float(word[0])
            except ValueError:
                break
        return self.error(f'{self.token} holds "{repr(word[0][:20])[2:-1]}", not a number', word.start())
