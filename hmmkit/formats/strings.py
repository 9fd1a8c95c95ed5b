"""HTK's way of writing names: bare or in quotes, with backslash escapes and octal bytes."""

import re

from hmmkit.errors import HmmkitError

# A name in double quotes, in single quotes, or bare. Only a leading quote has a meaning.
QUOTED = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
STRING = rf"""{QUOTED}|(?!["'])(?:[^\s\\]|\\.)++"""

_WORD = re.compile(rf"({STRING})(?!\S)|\S+")
_WHOLE, _SPACE = re.compile(STRING), re.compile(r"\s")
_ESCAPE = re.compile(rb"\\([0-3][0-7][0-7]|.)")
_NEEDS_QUOTES = re.compile(r"""^["']|\s|^$""")
_PLAIN = re.compile(r"[!#-&(-\[\]-~]++")  # printable ASCII, less spaces, quotes and backslashes
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f\x85\u2028\u2029\ufeff\udc80-\udcff]")
_NOT_PRINTABLE_ASCII = re.compile("[^ -~]")


def split_words(line: str) -> list[str]:
    """The words of a line, still in their quotes, so that the caller can tell "7" from 7."""
    if '"' not in line and "'" not in line and "\\" not in line:
        return line.split()
    words = []
    for match in _WORD.finditer(line):
        if not match[1]:
            raise HmmkitError(
                f"{match[0][:40]} has an unmatched quote or backslash; "
                "if that is part of the name, put a backslash before it"
            )
        words.append(match[1])
    return words


def unquote(word: str) -> str:
    """The name that a word stands for. Octal bytes that are not UTF-8 survive until they are written."""
    if word[0] in "\"'":
        word = word[1:-1]
    if "\\" not in word:
        return word
    escaped = word.encode(errors="surrogateescape")
    plain = _ESCAPE.sub(lambda match: bytes([int(match[1], 8)]) if match[1][1:] else match[1], escaped)
    return plain.decode(errors="surrogateescape")


def quote(name: str, mark: str = "", *, ascii_only: bool = False) -> str:
    """A word that reads back as `name`: between two of `mark`, or with no `mark` bare if it can be."""
    if _PLAIN.fullmatch(name):
        return mark + name + mark
    if not mark and _NEEDS_QUOTES.search(name):
        mark = "'" if name.startswith('"') else '"'
    escaped = name.replace("\\", "\\\\")
    if mark:
        escaped = escaped.replace(mark, "\\" + mark)
    return mark + (_NOT_PRINTABLE_ASCII if ascii_only else _UNPRINTABLE).sub(_octal, escaped) + mark


def unquote_if_whole(word: str) -> str:
    """As unquote, but a word with an unmatched quote or backslash, such as 'EM, stands for itself."""
    return unquote(word) if _WHOLE.fullmatch(word) else word


def escape(name: str, *, ascii_only: bool = False) -> str:
    """A word with no spaces that reads back as `name`, by backslashes alone."""
    if _PLAIN.fullmatch(name):
        return name
    escaped = (_NOT_PRINTABLE_ASCII if ascii_only else _UNPRINTABLE).sub(_octal, name.replace("\\", "\\\\"))
    return "\\" * name.startswith(('"', "'")) + _SPACE.sub(_octal, escaped)


def _octal(match: re.Match[str]) -> str:
    return "".join(f"\\{byte:03o}" for byte in match[0].encode(errors="surrogateescape"))
