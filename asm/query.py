"""From the words of a search to the tags that they mean."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from hmmkit.errors import HmmkitError, closest, some_of

_NEGATIONS = {"no", "not", "non", "without"}
_FILLERS = {"a", "an", "the", "and", "but", "with", "some", "very", "music", "song", "songs", "track", "tracks"}
_SHORTEST_STEM = 3


class Term(NamedTuple):
    """A song should have one of `tags`, or if not `wanted`, none of them."""

    tags: list[str]
    wanted: bool

    def __str__(self) -> str:
        return f"{'' if self.wanted else 'not '}{' / '.join(self.tags)}"


def parse_query(query: str, tags: Sequence[str]) -> list[Term]:
    """At each place, the longest run of words that names a tag is taken.

    >>> tags = ["emotion-calmness", "female-vocals", "vocals", "drums"]
    >>> list(map(str, parse_query("Calm music with female vocals, no drums", tags)))
    ['emotion-calmness', 'female-vocals', 'not drums']
    """
    names = {tag: _words(tag) for tag in tags}
    words, terms, wanted = _words(re.sub(r"(?<!\S)-(?=\w)", "not ", query)), [], True
    while words:
        size, found = _longest_match(words, names)
        if found:
            terms.append(Term(found, wanted))
            wanted = True
        elif words[0] in _NEGATIONS:
            wanted = False
        elif words[0] not in _FILLERS:
            hint = closest(words[0], {word for name in names.values() for word in name})
            raise HmmkitError(f'no tag matches "{words[0]}"{hint}; the tags are {some_of(sorted(tags), 40)}')
        words = words[size:]
    if not terms:
        raise HmmkitError(f"the search names no tag; the tags are {some_of(sorted(tags), 40)}")
    return terms


def _longest_match(words: list[str], names: dict[str, list[str]]) -> tuple[int, list[str]]:
    for size in range(min(len(words), max(map(len, names.values()))), 0, -1):
        fits = {tag: _fit(words[:size], name) for tag, name in names.items()}
        if best := max(fits.values()):
            return size, sorted(tag for tag, fit in fits.items() if fit == best)
    return 1, []


def _fit(phrase: list[str], name: list[str]) -> int:
    """4 for a tag's whole name, 3 for all of it but its category, 2 for some words of it, 1 for their stems."""
    if phrase == name:
        return 4
    if set(phrase) <= _NEGATIONS | _FILLERS:
        return 0
    # "vocals" must not find "no-vocals".
    starts = [at for at in range(len(name) - len(phrase) + 1) if not _NEGATIONS.intersection(name[:at][-1:])]
    parts = [name[at : at + len(phrase)] for at in starts]
    if phrase in parts:
        return 3 if phrase == name[1:] else 2
    return int(any(all(map(_alike, phrase, part)) for part in parts))


def _alike(word: str, other: str) -> bool:
    """Whether `word` starts `other`, or is its plural."""
    return word in (other, f"{other}s") or (len(word) >= _SHORTEST_STEM and other.startswith(word))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\s,;:/_-]+", unicodedata.normalize("NFC", text).casefold())
