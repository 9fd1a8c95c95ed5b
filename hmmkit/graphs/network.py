"""Networks of units and words: what a graph is compiled from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hmmkit.arrays import Bools, Floats, Ints, as_indices, for_kernel
from hmmkit.errors import HmmkitError
from hmmkit.language.lexicon import Pronunciation

NONE = -1


@dataclass(frozen=True, eq=False)
class Network:
    """Junctions joined by links, an array entry a link. Every path runs from `start` to `end`.

    A link passes through one unit of a model set, or with unit -1 takes no time. Its weight is a log
    probability from the language model. Its word, an index into `vocabulary` or -1, ends where the link ends
    or, if `ends` is given, with the first link from there on that `ends` marks.

    The first `pauses` of the vocabulary are not words, but the silences between them. A network made with a
    lexicon has, for each entry of the vocabulary, its pronunciation and the part of its weight that is not the
    language model's; the last of those weights is for the utterance's end.
    """

    sources: Ints
    targets: Ints
    units: Ints
    words: Ints
    weights: Floats
    vocabulary: Sequence[str]
    junctions: int
    start: int
    end: int
    ends: Bools | None = None
    pauses: int = 0
    pronunciations: Sequence[Pronunciation] = ()
    lexical_weights: Floats | None = None

    def __post_init__(self) -> None:
        vars(self).update(
            sources=as_indices(self.sources, self.junctions, "sources"),
            targets=as_indices(self.targets, self.junctions, "targets"),
            words=as_indices(self.words, len(self.vocabulary), "words", lowest=NONE),
            weights=for_kernel(self.weights, np.float64),
        )
        arrays = self.sources, self.targets, self.units, self.words, self.weights, self.word_ends
        if len({np.shape(array) for array in arrays}) > 1:
            raise HmmkitError("each link needs one source, target, unit, word and weight")
        if not (0 <= self.start < self.junctions and 0 <= self.end < self.junctions):
            raise HmmkitError(f"start {self.start} and end {self.end} must be among the {self.junctions} junctions")
        if not (self.weights < np.inf).all():
            raise HmmkitError("a link's weight is NaN or plus infinity")

    @cached_property
    def word_ends(self) -> Bools:
        """The links with which a word or a pause ends."""
        return self.words != NONE if self.ends is None else np.asarray(self.ends, bool)

    def pronunciation(self, word: int) -> Pronunciation:
        return self.pronunciations[word] if self.pronunciations else Pronunciation(self.vocabulary[word], ())
