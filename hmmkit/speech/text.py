"""Transcripts as people type them, turned into a lexicon's words."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator

from hmmkit.errors import closest
from hmmkit.speech.corpus import Recording

_EDGES = "<s>", "</s>"
_APOSTROPHES = str.maketrans("\u2018\u2019\u02bc", "'''", "\u00ad\u200b\ufeff")
_SPOKEN_MARKS = "&%#@"
_TAG = re.compile(r"<[^<>]+>|\[[^][]+\]")
_INNER_BREAK = re.compile(r"[\u2012-\u2015;:!?]|--+|\.\.+|(?<!\d),|,(?!\d)")


def plain_words(text: str) -> list[str]:
    """The words of a text without its punctuation. Case, inner hyphens and apostrophes, and [tags] stay.

    >>> plain_words('"Well,it’s twenty-one..." [laughs]')
    ['Well', "it's", 'twenty-one', '[laughs]']
    """  # noqa: RUF002
    tokens = (token for token in _tidied(text).split() if token.casefold() not in _EDGES)
    return [word for token in tokens for word in map(_bare, _INNER_BREAK.split(token)) if word]


def vocabulary_of(texts: Iterable[str]) -> list[str]:
    """Each word of some texts once, in its commonest case."""
    counts = Counter(word for text in texts for word in plain_words(text))
    return sorted({word.casefold(): word for word in sorted(counts, key=lambda word: (counts[word], word))}.values())


class Vocabulary:
    """Finds the words of a lexicon in typed text, whatever its case and punctuation.

    >>> Vocabulary(["TWENTY", "ONE", "MR."]).words("Mr. Twenty-one!")
    ['MR.', 'TWENTY', 'ONE']
    """

    def __init__(self, words: Iterable[str]) -> None:
        self._known = dict.fromkeys(words)
        self._by_folded = {_tidied(word).casefold(): word for word in reversed(self._known)}

    def words(self, text: str) -> list[str]:
        """A word that the lexicon lacks is left as it is, less its punctuation."""
        return [word for token in text.split() if token.casefold() not in _EDGES for word in self._token(token)]

    def transcribe(self, recordings: Iterable[Recording], faults: list[str]) -> dict[str, list[str]]:
        """Each recording's words. For every word that the lexicon lacks, its first place is added to `faults`."""
        transcripts, places = {}, dict[str, list[str]]()
        for recording in recordings:
            transcripts[recording.name] = self.words(recording.text or "")
            for word in transcripts[recording.name]:
                if word not in self._known:
                    places.setdefault(word, []).append(recording.place or recording.name)
        for number, (word, (first, *others)) in enumerate(places.items()):
            hint = closest(word, self._known) if number * len(self._known) < 300_000 else ""  # it is slow
            more = f", here and in {len(others)} more places" if others else ""
            faults.append(f'{first}: the lexicon lacks the word "{word[:80]}"{more}{hint}')
        return transcripts

    def find(self, *forms: str) -> str | None:
        """The word that is one of `forms`, exactly or else in another case."""
        exact = (form for form in forms if form in self._known)
        return next(exact, None) or next(filter(None, (self._by_folded.get(form.casefold()) for form in forms)), None)

    def _token(self, token: str) -> Iterator[str]:
        if token in self._known and _bare(token):
            yield token
            return
        for part in _INNER_BREAK.split(_tidied(token)):
            bare = _bare(part)
            # A full stop or an apostrophe may be the word's own, as in "Mr." and "'em".
            if bare and (word := self.find(bare, _bare(part, "'"), _bare(part, "."), part)):
                yield word
            elif bare:
                pieces = [self.find(_bare(piece), f"{piece}.") for piece in re.split(r"[-\u2010/.]", bare) if piece]
                yield from filter(None, pieces) if all(pieces) else [bare]


def _tidied(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_APOSTROPHES)


def _bare(token: str, kept: str = "") -> str:
    if token.isalnum():
        return token
    marks = {mark for mark in token if unicodedata.category(mark)[0] == "P"} - {*_SPOKEN_MARKS, *kept}
    tag = token.strip("".join(marks - {"[", "]"}))
    return tag if _TAG.fullmatch(tag) else token.strip("".join(marks))
