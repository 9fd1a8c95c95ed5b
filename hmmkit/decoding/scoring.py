"""Word error rates."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from hmmkit.errors import HmmkitError

MAX_CELLS = 2_000_000_000  # reference words times recognised words, in one utterance; each takes a byte

Pair = tuple[str | None, str | None]  # what was said and what was recognised; None for an insertion or deletion


class Costs(NamedTuple):
    """Working back from the end, ties go to a pair of words and then to a deletion, or with `deletions_first` to it."""

    substitution: int = 1
    insertion: int = 1
    deletion: int = 1
    deletions_first: bool = False


EDIT_COSTS, HTK_COSTS, NIST_COSTS = Costs(), Costs(10, 7, 7), Costs(4, 3, 3, deletions_first=True)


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
    alignments = {name: align_words(words, hypotheses.get(name, ()), costs) for name, words in references.items()}
    missing = [name for name in references if name not in hypotheses]
    return WordErrors(alignments, speakers or {}, missing, [name for name in hypotheses if name not in references])


def align_words(reference: Sequence[str], hypothesis: Sequence[str], costs: Costs = EDIT_COSTS) -> list[Pair]:
    """The alignment of least cost."""
    if isinstance(reference, str) or isinstance(hypothesis, str):
        raise HmmkitError("a transcript must be a list of words, not a string; split it")
    if not all(isinstance(cost, int) and 0 < cost <= 1000 for cost in costs[:3]):
        raise HmmkitError(f"the costs are {costs[:3]}, but must be whole numbers from 1 to 1000")
    if list(reference) == list(hypothesis):
        return list(zip(reference, hypothesis, strict=True))
    if len(reference) * len(hypothesis) > MAX_CELLS:
        raise HmmkitError(f"{len(reference):,} words are too many to align with {len(hypothesis):,}; cut them up")
    numbers = dict[str, int]()
    heard = np.array([numbers.setdefault(word, len(numbers)) for word in hypothesis], np.int32)
    # Each cost is kept less that of inserting every word so far, so a run of insertions is a running minimum.
    row, moves = np.zeros(len(heard) + 1, np.int32), np.empty((len(reference), len(heard)), np.uint8)
    substitution, insertion, deletion = np.array(costs[:3], np.int32)
    for word, move in zip(reference, moves, strict=True):
        paired = row[:-1] + ((heard != numbers.get(word, -1)) * substitution - insertion)
        row += deletion
        deleted = row[1:].copy()
        np.minimum(deleted, paired, out=row[1:])
        np.minimum.accumulate(row, out=row)
        np.add((paired == row[1:]).view(np.uint8), (deleted == row[1:]).view(np.uint8) << 1, out=move)
    steps = 1, 0, 2, 2 * costs.deletions_first  # by which of a pair and a deletion are best: insert, pair, delete
    pairs, said, recognised = list[Pair](), len(reference), len(hypothesis)
    while said or recognised:
        step = steps[moves[said - 1, recognised - 1]] if said and recognised else 2 if said else 1
        said, recognised = said - int(step != 1), recognised - int(step != 2)
        pairs.append((reference[said] if step != 1 else None, hypothesis[recognised] if step != 2 else None))
    return pairs[::-1]
