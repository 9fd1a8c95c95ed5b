"""The grammar of an MMF. Definitions go into one pool for each macro letter."""

from collections.abc import Callable, Container
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hmmkit.arrays import Floats
from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath
from hmmkit.formats.kinds import BASES, CHECKSUM, COMPRESSED, kind_code, kind_name
from hmmkit.formats.mmf_tokens import END, FLOOR_NAME, Macro, Scanner
from hmmkit.models.mixtures import SUM_TOLERANCE
from hmmkit.models.transitions import MAX_STATES

Place = tuple[Scanner, int]


class Use(NamedTuple):
    """A macro that is used before it is defined, perhaps by a later file."""

    macro: Macro
    place: Place


Entry = int | Use


class Parser:
    """Gathers the definitions of several files, leaving out the HMMs that are not `wanted`.

    By letter, a pool holds: u and v, big-endian float32 bytes; t, a matrix; m, (mean, variance);
    s, (weights, Gaussians); h, (states, matrix). One definition refers to another by an Entry.
    """

    def __init__(self, wanted: Container[str] | None) -> None:
        self.wanted = wanted
        self.pools: dict[str, list[Any]] = {letter: [] for letter in "uvtmsh"}
        self.places: dict[str, list[Place]] = {letter: [] for letter in self.pools}
        self.names: dict[str, dict[str, int]] = {letter: {} for letter in self.pools}
        self.floor: tuple[bytes, Place] | None = None
        self.width: int | None = None
        self.kind: str | None = None
        self._defined_at: dict[Macro, Place] = {}
        self._readers: dict[str, Callable[[], Any]] = {
            "u": lambda: self._vector("<MEAN>"),
            "v": lambda: self._vector("<VARIANCE>"),
            "t": self._matrix,
            "m": self._gaussian,
            "s": self._state,
            "h": self._hmm,
        }

    def parse(self, path: StrPath, name: str = "") -> list[Macro]:
        """Add a file's definitions, and return their names. An HMM with no ~h takes `name`, or the file's."""
        self.scanner = scanner = Scanner(path)
        macros = []
        while scanner.token != END:
            place = scanner, scanner.start
            if scanner.token == "~o":
                scanner.advance()
                self._options()
                continue
            if scanner.token == "<BEGINHMM>":
                macro = Macro("h", name or Path(path).name)
            elif scanner.token[0] == "~" and scanner.token[1:] in self.pools:
                macro = Macro(scanner.token[1], scanner.name())
                scanner.advance()
            else:
                raise scanner.unexpected("a macro such as ~o or ~h")
            if (first := self._defined_at.setdefault(macro, place)) is not place:
                raise scanner.error(f"{macro} is already defined, at {first[0].where(first[1])}", place[1])
            self._define(macro)
            macros.append(macro)
        return macros

    def _define(self, macro: Macro) -> None:
        self._macro = macro
        if macro == ("v", FLOOR_NAME):
            place = self.scanner, self.scanner.start
            self.floor = self._vector("<VARIANCE>"), place
        elif macro.letter != "h" or self.wanted is None or macro.name in self.wanted:
            self.names[macro.letter][macro.name] = self._add(macro.letter)
        else:
            sizes = {letter: len(pool) for letter, pool in self.pools.items()}
            self._hmm()
            for letter, size in sizes.items():
                del self.pools[letter][size:], self.places[letter][size:]

    def _add(self, letter: str) -> int:
        self.places[letter].append((self.scanner, self.scanner.start))
        pool = self.pools[letter]
        pool.append(self._readers[letter]())
        return len(pool) - 1

    def _entry(self, mark: str) -> Entry:
        """A definition in place, or the use of a macro."""
        scanner, letter = self.scanner, mark[1]
        if scanner.token != mark:
            return self._add(letter)
        name, start = scanner.name(), scanner.start
        scanner.advance()
        index = self.names[letter].get(name)
        return Use(Macro(letter, name), (scanner, start)) if index is None else index

    def _options(self) -> None:
        scanner = self.scanner
        while True:
            if scanner.token == "<STREAMINFO>":
                self._one_stream()
                self._set_width(scanner.integer())
            elif scanner.token == "<VECSIZE>":
                self._set_width(scanner.integer())
            elif scanner.token == "<HMMSETID>":
                scanner.name()
            elif scanner.token[0] == "<" and scanner.token[1:-1].partition("_")[0] in BASES:
                self._set_kind(scanner.token[1:-1])
            elif scanner.token not in ("<NULLD>", "<DIAGC>"):
                return
            scanner.advance()

    def _set_width(self, width: int) -> None:
        if width == 0 or self.width not in (None, width):
            wanted = self.width or "at least 1"
            raise self.scanner.error(f"{self.scanner.token} gives the size {width}, but {wanted} is needed")
        self.width = width

    def _set_kind(self, spelling: str) -> None:
        scanner = self.scanner
        try:
            kind = kind_name(kind_code(spelling) & ~(COMPRESSED | CHECKSUM))
        except HmmkitError as error:
            raise scanner.error(str(error)) from None
        if kind.startswith("DISCRETE") or kind.endswith("_V"):
            raise scanner.error(f"found {scanner.token}, but discrete systems are not supported")
        if self.kind not in (None, kind):
            raise scanner.error(f"the kind is {kind} here, but was {self.kind} before")
        self.kind = kind

    def _one_stream(self) -> None:
        if (count := self.scanner.integer()) != 1:
            raise self.scanner.error(f"found {self.scanner.token} {count}, but multiple streams are not supported")

    def _number(self, keyword: str, lowest: int, highest: int, taken: Container[int] = ()) -> int:
        scanner = self.scanner
        scanner.expect(keyword)
        number = scanner.integer()
        if not lowest <= number <= highest or number in taken:
            fault = "comes twice" if number in taken else f"is outside the range {lowest} to {highest}"
            raise scanner.error(f"{self._macro}: {keyword} {number} {fault}")
        return number

    def _hmm(self) -> tuple[list[Entry], Entry]:
        scanner = self.scanner
        scanner.expect("<BEGINHMM>")
        scanner.advance()
        self._options()
        size = self._number("<NUMSTATES>", 3, MAX_STATES + 2)
        scanner.advance()
        self._options()
        states: dict[int, Entry] = {}
        while len(states) < size - 2:
            number = self._number("<STATE>", 2, size - 1, states)
            scanner.advance()
            states[number] = self._entry("~s")
        matrix = self._entry("~t")
        scanner.expect("<ENDHMM>")
        scanner.advance()
        return [states[number] for number in range(2, size)], matrix

    def _state(self) -> tuple[list[float], list[Entry]]:
        scanner, start, count = self.scanner, self.scanner.start, 1
        if scanner.token == "<NUMMIXES>":
            count = scanner.integer()
            scanner.advance()
        if scanner.token == "<SWEIGHTS>":
            self._one_stream()
            if scanner.floats(1)[0] != 1:
                raise scanner.error("stream weights other than 1 are not supported")
            scanner.advance()
        if scanner.token == "<STREAM>":
            self._one_stream()
            scanner.advance()
        if plain := self._plain_state(count):
            if scanner.token == "<MIXTURE>":
                self._number("<MIXTURE>", 1, count, range(1, count + 1))  # every number is taken, so this raises
            return plain
        if count == 1 and scanner.token != "<MIXTURE>":
            return [1.0], [self._entry("~m")]
        weights: dict[int, float] = {}
        gaussians: dict[int, Entry] = {}
        while scanner.token == "<MIXTURE>" or not weights:  # HTK leaves out components of no weight
            number = self._number("<MIXTURE>", 1, count, weights)
            [weights[number]] = scanner.floats(1)
            if not weights[number] >= 0:
                raise scanner.error(f"{self._macro}: {weights[number]:g} is not a mixture weight")
            scanner.advance()
            gaussians[number] = self._entry("~m")
        if abs((total := sum(weights.values())) - 1) > SUM_TOLERANCE:
            raise scanner.error(f"{self._macro}: the mixture weights sum to {total:.6g}, not 1", start)
        order = sorted(weights)
        return [weights[number] for number in order], [gaussians[number] for number in order]

    def _plain_state(self, count: int) -> tuple[list[float], list[Entry]] | None:
        """What the rest of _state would give, far more quickly, if the state has no macro and no fault."""
        scanner, pools, places = self.scanner, self.pools, self.places
        if not self.width or not (gaussians := scanner.plain_gaussians(count, self.width)):
            return None
        numbers, weights, means, variances, means_at, variances_at, ends = zip(*gaussians, strict=True)
        if numbers not in (tuple(range(1, count + 1)), (-1,)):
            return None
        if not (min(weights) >= 0 and abs(sum(weights) - 1) <= SUM_TOLERANCE):
            return None
        first = len(pools["m"])
        pools["m"] += enumerate(range(len(pools["v"]), len(pools["v"]) + count), len(pools["u"]))
        pools["u"] += means
        pools["v"] += variances
        own_places = list(zip(repeat(scanner), means_at))
        places["m"] += own_places
        places["u"] += own_places
        places["v"] += zip(repeat(scanner), variances_at)
        scanner.at = ends[-1]
        scanner.advance()
        return list(weights), list(range(first, first + count))

    def _gaussian(self) -> tuple[Entry, Entry]:
        scanner = self.scanner
        mean, variance = self._entry("~u"), self._entry("~v")
        if scanner.token == "<GCONST>":  # follows from the variances, and is stale if a person edited them
            scanner.floats(1)
            scanner.advance()
        return mean, variance

    def _vector(self, keyword: str) -> bytes:
        scanner = self.scanner
        scanner.expect(keyword)
        if (width := scanner.integer()) != self.width:
            self._set_width(width)
        values = scanner.vector(width)
        scanner.advance()
        return values

    def _matrix(self) -> Floats:
        size = self._number("<TRANSP>", 3, MAX_STATES + 2)
        matrix = np.array(self.scanner.floats(size * size)).reshape(size, size)
        if matrix[-1, -1] == 1:  # some people close the exit state with a loop, which no path can take
            matrix[-1, -1] = 0
        self.scanner.advance()
        return matrix
