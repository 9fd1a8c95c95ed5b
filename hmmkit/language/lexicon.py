"""Pronunciations by word."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from hmmkit.errors import HmmkitError, closest


class Pronunciation(NamedTuple):
    """One way to say a word. `output` is what a recogniser prints for it: None for the word, "" for nothing."""

    word: str
    phones: tuple[str, ...]
    probability: float = 1.0
    output: str | None = None
    line: int = 0


class Lexicon:
    """Pronunciations, in the order given. `source` names the file that their line numbers refer to.

    >>> lexicon = Lexicon([Pronunciation("A", ("ah",)), Pronunciation("A", ("ey",))])
    >>> lexicon.words, lexicon.phones, len(lexicon["A"])
    (('A',), ('ah', 'ey'), 2)
    """

    def __init__(self, entries: Iterable[Pronunciation], source: str = "") -> None:
        self.entries, self.source = tuple(entries), source
        self._by_word: dict[str, tuple[Pronunciation, ...]] = {}
        for entry in self.entries:
            if not 0 < entry.probability <= 1:
                raise HmmkitError(
                    f"{self.place_of(entry)}{entry.word} has the probability {entry.probability:g}, "
                    "but it must be above 0 and at most 1"
                )
            self._by_word[entry.word] = (*self._by_word.get(entry.word, ()), entry)

    def __getitem__(self, word: str) -> tuple[Pronunciation, ...]:
        if word not in self._by_word:
            raise HmmkitError(f'{self.source or "the lexicon"} lacks the word "{word}"{closest(word, self._by_word)}')
        return self._by_word[word]

    def __contains__(self, word: object) -> bool:
        return word in self._by_word

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_word)

    def __len__(self) -> int:
        """The number of words."""
        return len(self._by_word)

    def __repr__(self) -> str:
        return f"<Lexicon: {len(self)} words, {len(self.entries)} pronunciations>"

    @cached_property
    def words(self) -> tuple[str, ...]:
        """In the order of their first entries."""
        return tuple(self._by_word)

    @cached_property
    def phones(self) -> tuple[str, ...]:
        """Sorted."""
        return tuple(sorted(set(chain.from_iterable(entry.phones for entry in self.entries))))

    def place_of(self, entry: Pronunciation) -> str:
        """The start of a message about an entry, such as "lexicon.txt:14: "; empty if its place is unknown."""
        return f"{self.source}:{entry.line}: " if self.source and entry.line else ""
