"""Networks of units and words: what a graph is compiled from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from hmmkit.arrays import NONE, Bools, Floats, Ints, as_indices, for_kernel
from hmmkit.errors import HmmkitError
from hmmkit.language.lexicon import Pronunciation
from hmmkit.language.networks import WordNetwork


@dataclass(frozen=True, eq=False, repr=False)
class Network(WordNetwork):
    """A word network whose links each pass through one unit of a model set, or with unit -1 take no time.

    A link's word ends where the link ends or, if `ends` is given, with the first link from there on that `ends` marks.

    The first `pauses` of the vocabulary are not words, but the silences between them. A network made with a
    lexicon has, for each entry of the vocabulary, its pronunciation and the part of its weight that is not the
    language model's; the last of those weights is for the utterance's end.
    """

    units: Ints
    ends: Bools | None = None
    pauses: int = 0
    pronunciations: Sequence[Pronunciation] = ()
    lexical_weights: Floats | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(units=as_indices(self.units, 2**31, "units", lowest=NONE))
        if not self.units.shape == self.word_ends.shape == self.words.shape:
            raise HmmkitError("each link needs one unit, and one mark in `ends` if that is given")

    @cached_property
    def word_ends(self) -> Bools:
        """The links with which a word or a pause ends."""
        return self.words != NONE if self.ends is None else for_kernel(self.ends, bool)

    def pronunciation(self, word: int) -> Pronunciation:
        return self.pronunciations[word] if self.pronunciations else Pronunciation(self.vocabulary[word], ())
