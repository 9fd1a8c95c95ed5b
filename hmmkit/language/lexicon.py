"""Pronunciations by word."""

from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

from hmmkit.errors import HmmkitError, all_of, closest


class Pronunciation(NamedTuple):
    """One way to say a word. `output` is what a recogniser prints for it: None for the word, "" for nothing."""

    word: str
    phones: tuple[str, ...]
    probability: float = 1.0
    output: str | None = None
    line: int = 0


# Several times faster than Pronunciation(...), which matters for a large dictionary.
pronunciation_of_fields = partial(tuple.__new__, Pronunciation)


def impossible(entry: Pronunciation) -> str:
    """The message for an entry whose probability is out of range."""
    return f"{entry.word} has the probability {entry.probability:g}, but it must be above 0 and at most 1"


class Lexicon:
    """Pronunciations, in the order given. `source` names the file that their line numbers refer to.

    >>> lexicon = Lexicon([Pronunciation("A", ("ah",)), Pronunciation("A", ("ey",))])
    >>> lexicon.words, lexicon.phones, len(lexicon["A"])
    (('A',), ('ah', 'ey'), 2)
    """

    def __init__(self, entries: Iterable[Pronunciation], source: str = "") -> None:
        self.entries, self.source = tuple(entries), source
        if faults := [self.place_of(each) + impossible(each) for each in self.entries if not 0 < each.probability <= 1]:
            raise HmmkitError(all_of(faults))

    def __getitem__(self, word: str) -> tuple[Pronunciation, ...]:
        if word not in self._by_word:
            raise HmmkitError(f'{self.source or "the lexicon"} lacks the word "{word}"{closest(word, self._by_word)}')
        return tuple(self._by_word[word])

    def __contains__(self, word: object) -> bool:
        return word in self._by_word

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __len__(self) -> int:
        """The number of words."""
        return len(self.words)

    def __repr__(self) -> str:
        return f"<Lexicon: {len(self)} words, {len(self.entries)} pronunciations>"

    @cached_property
    def words(self) -> tuple[str, ...]:
        """The words, in the order of their first entries."""
        return tuple(dict.fromkeys([entry.word for entry in self.entries]))

    @cached_property
    def phones(self) -> tuple[str, ...]:
        """The phones in use, sorted."""
        return tuple(sorted(set(chain.from_iterable(entry.phones for entry in self.entries))))

    def place_of(self, entry: Pronunciation) -> str:
        """The start of a message about an entry, such as "lexicon.txt:14: "; empty if its place is unknown."""
        return f"{self.source}:{entry.line}: " if self.source and entry.line else ""

    @cached_property
    def _by_word(self) -> dict[str, list[Pronunciation]]:
        by_word = dict[str, list[Pronunciation]]()
        for entry in self.entries:
            by_word.setdefault(entry.word, []).append(entry)
        return by_word
