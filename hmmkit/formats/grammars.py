"""Grammars in the extended Backus-Naur notation of HTK's HParse."""

import re
from typing import Literal, NamedTuple, NoReturn

import numpy as np

from hmmkit.arrays import NONE
from hmmkit.errors import HmmkitError, closest
from hmmkit.files import StrPath
from hmmkit.formats.lines import read_plain
from hmmkit.language.networks import WordNetwork

MAX_DEPTH = 100
MAX_SIZE = 2_000_000  # words and brackets, once the variables are written out

_TOKEN = re.compile(r"/\*.*?\*/|/\*|<<|>>|[|=;()\[\]{}<>]|\$?(?:\\.|(?!/\*)[^\s|=;()\[\]{}<>$\\])+|\S", re.DOTALL)
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_STOPS = {"|", "=", ";", "", *_CLOSERS.values()}

_Kind = Literal["word", "sequence", "choice", "optional", "repeat"]


class _Expression(NamedTuple):
    kind: _Kind
    parts: tuple["_Expression", ...] = ()
    word: str = ""
    may_be_empty: bool = False
    size: int = 1
    depth: int = 0


def read_grammar(path: StrPath) -> WordNetwork:
    """Read definitions such as `$digit = ONE | TWO;` and then one expression, such as `( DIAL < $digit > )`.

    `|` parts alternatives, `[ ]` is optional, `{ }` repeats any number of times and `< >` at least once.
    `/* */` is a comment, and a backslash makes the next character part of a word. Every path has weight 0.
    """
    builder = _Builder()
    builder.add(_Parser(path).grammar(), 0, 1)
    sources, targets, words = np.array(builder.links).T
    return WordNetwork(sources, targets, words, np.zeros(len(words)), tuple(builder.index), builder.junctions, 0, 1)


class _Parser:
    def __init__(self, path: StrPath) -> None:
        self._path, self._text, self._at = path, read_plain(path), 0
        found = [(match[0], match.start()) for match in _TOKEN.finditer(self._text)]
        self._tokens = [token for token in found if token[0] == "/*" or not token[0].startswith("/*")]
        self._tokens += [("", len(self._text.rstrip()))] * 2
        self._variables: dict[str, _Expression] = {}

    def grammar(self) -> _Expression:
        while self._token.startswith("$") and self._tokens[self._at + 1][0] == "=":
            name = self._token
            self._at += 2
            self._variables[name] = self._choice(0)
            self._take(";")
        expression = self._choice(0)
        self._at += self._token == ";"
        self._take("")
        return expression

    @property
    def _token(self) -> str:
        return self._tokens[self._at][0]

    def _choice(self, depth: int) -> _Expression:
        alternatives = [self._sequence(depth)]
        while self._token == "|":
            self._at += 1
            alternatives.append(self._sequence(depth))
        return self._joined("choice", alternatives)

    def _sequence(self, depth: int) -> _Expression:
        factors = [self._factor(depth)]
        while self._token not in _STOPS:
            factors.append(self._factor(depth))
        return self._joined("sequence", factors)

    def _factor(self, depth: int) -> _Expression:
        token = self._token
        if token == "<<":
            self._fail("context-dependent loops (<< >>) are not supported; use < > with cross-word context")
        if token == "/*":
            self._fail("this comment is never closed with */")
        if token in _STOPS or token in (">>", "\\"):
            self._fail(f"found {_shown(token)}, where a word, a $variable or an opening bracket is needed")
        if token[0] == "$" and token not in self._variables:
            self._fail(f"{token} is not defined before this line{closest(token, self._variables)}")
        if depth > MAX_DEPTH:
            self._fail(f"the grammar is nested more than {MAX_DEPTH} deep")
        self._at += 1
        if token not in _CLOSERS:
            return self._variables.get(token) or _Expression("word", word=re.sub(r"\\(.)", r"\1", token))
        inner = self._choice(depth + 1)
        self._take(_CLOSERS[token])
        if token in "{<":
            inner = self._joined("repeat", [inner])
        return self._joined("optional", [inner]) if token in "{[" else inner

    def _joined(self, kind: _Kind, parts: list[_Expression]) -> _Expression:
        if len(parts) == 1 and kind in ("choice", "sequence"):
            return parts[0]
        may_be_empty = kind == "optional" or (any if kind == "choice" else all)(part.may_be_empty for part in parts)
        size, depth = 1 + sum(part.size for part in parts), 1 + max(part.depth for part in parts)
        if size > MAX_SIZE:
            self._fail(f"with its variables written out, the grammar has more than {MAX_SIZE:,} words and brackets")
        if depth > 3 * MAX_DEPTH:
            self._fail(f"with its variables written out, the grammar is nested more than {MAX_DEPTH} deep")
        return _Expression(kind, tuple(parts), "", may_be_empty, size, depth)

    def _take(self, wanted: str) -> None:
        if self._token != wanted:
            self._fail(f"found {_shown(self._token)}, where {_shown(wanted)} is needed")
        self._at += 1

    def _fail(self, reason: str) -> NoReturn:
        line = self._text.count("\n", 0, self._tokens[self._at][1]) + 1
        raise HmmkitError(f"{self._path}:{line}: {reason}")


def _shown(token: str) -> str:
    return f'"{token[:40]}"' if token else "the end of the file"


class _Builder:
    def __init__(self) -> None:
        self.links, self.index, self.junctions = list[tuple[int, int, int]](), dict[str, int](), 2

    def add(self, expression: _Expression, source: int, target: int) -> None:
        kind, parts = expression.kind, expression.parts
        if kind == "word":
            self.links.append((source, target, self.index.setdefault(expression.word, len(self.index))))
        elif kind == "sequence":
            inner = self._new_junctions(len(parts) - 1)
            for part, before, after in zip(parts, [source, *inner], [*inner, target], strict=True):
                self.add(part, before, after)
        elif kind == "repeat":
            first, last = self._new_junctions(2)
            self.links += (source, first, NONE), (last, first, NONE), (last, target, NONE)
            self._add_repeated(parts[0], first, last)
        else:
            for part in parts:
                self.add(part, source, target)
        if kind in ("optional", "repeat") and expression.may_be_empty:
            self.links.append((source, target, NONE))

    def _add_repeated(self, expression: _Expression, first: int, last: int) -> None:
        """A loop's body, less its empty path: { [A] [B] } is { A | B } (Brüggemann-Klein's star normal form)."""
        if not expression.may_be_empty:
            return self.add(expression, first, last)
        for part in expression.parts:
            self._add_repeated(part, first, last)

    def _new_junctions(self, count: int) -> range:
        self.junctions += count
        return range(self.junctions - count, self.junctions)
