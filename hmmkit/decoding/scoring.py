"""Word error rates."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from hmmkit.decoding.edit_distance import EDIT_COSTS, Costs, Pair, align_all
from hmmkit.errors import HmmkitError


class ErrorCounts(NamedTuple):
    hits: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> Self:
        """The counts of an alignment."""
        kinds = [3 if said is None else 2 if heard is None else said != heard for said, heard in pairs]
        return cls(*map(kinds.count, range(4)))

    @classmethod
    def total(cls, counts: Sequence[Self]) -> Self:
        return cls(*map(sum, zip(*counts, strict=True)))

    @property
    def words(self) -> int:
        """How many the reference has."""
        return self.hits + self.substitutions + self.deletions

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def rate(self) -> float:
        """Errors for each word of the reference, or their number if it has none."""
        return self.errors / max(self.words, 1)


@dataclass(frozen=True, repr=False)
class WordErrors:
    """Each utterance's alignment. `missing` had no hypothesis, and `extra`, which are not scored, no reference."""

    alignments: Mapping[str, list[Pair]]
    speakers: Mapping[str, str]
    missing: Sequence[str]
    extra: Sequence[str]

    def __repr__(self) -> str:
        return f"<WordErrors: {self.rate:.2%}, {self.total}>"

    @cached_property
    def by_utterance(self) -> dict[str, ErrorCounts]:
        return {name: ErrorCounts.of(pairs) for name, pairs in self.alignments.items()}

    @cached_property
    def by_speaker(self) -> dict[str, ErrorCounts]:
        """Sorted. An utterance with no speaker is its own."""
        groups = dict[str, list[ErrorCounts]]()
        for name, counts in self.by_utterance.items():
            groups.setdefault(self.speakers.get(name, name), []).append(counts)
        return {speaker: ErrorCounts.total(groups[speaker]) for speaker in sorted(groups)}

    @cached_property
    def total(self) -> ErrorCounts:
        return ErrorCounts.total(list(self.by_utterance.values()))

    @property
    def rate(self) -> float:
        return self.total.rate

    def interval(self, level: float = 0.95, *, by_speaker: bool = False, samples: int = 2000) -> tuple[float, float]:
        """A confidence interval for the rate (Bisani and Ney, 2004), by resampling utterances or speakers."""
        if not 0 < level < 1:
            raise HmmkitError(f"the level is {level}, but must be between 0 and 1")
        groups = self.by_speaker if by_speaker else self.by_utterance
        pairs = [(counts.errors, counts.words) for counts in groups.values()] or [(0, 0)]
        kinds, sizes = np.unique(pairs, axis=0, return_counts=True)
        errors, words = (np.random.default_rng(0).multinomial(len(pairs), sizes / len(pairs), samples) @ kinds).T
        low, high = np.quantile(errors / np.maximum(words, 1), [(1 - level) / 2, (1 + level) / 2])
        return float(low), float(high)

    def confusions(self, most: int | None = 10) -> list[tuple[Pair, int]]:
        """The commonest errors, each with its count."""
        counts = Counter(pair for pairs in self.alignments.values() for pair in pairs if pair[0] != pair[1])
        return sorted(counts.items(), key=lambda item: (-item[1], item[0][0] or "", item[0][1] or ""))[:most]


def word_errors(
    references: Mapping[str, Sequence[str]],
    hypotheses: Mapping[str, Sequence[str]],
    speakers: Mapping[str, str] | None = None,
    costs: Costs = EDIT_COSTS,
) -> WordErrors:
    """Score lists of words by utterance name. The words of an utterance with no hypothesis count as deleted.

    >>> word_errors({"a": ["GO", "LEFT"], "b": ["STOP"]}, {"a": ["NO", "LEFT"]}).total
    ErrorCounts(hits=1, substitutions=1, deletions=1, insertions=0)
    """
    sentences = [(words, hypotheses.get(name, ())) for name, words in references.items()]
    alignments = dict(zip(references, align_all(sentences, costs), strict=True))
    missing = [name for name in references if name not in hypotheses]
    return WordErrors(alignments, speakers or {}, missing, [name for name in hypotheses if name not in references])
