"""Aligning what was said with what was recognised, by minimum edit distance."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from hmmkit.arrays import Ints
from hmmkit.errors import HmmkitError

MAX_CELLS = 2_000_000_000  # reference words times recognised words, in one utterance; each takes a byte
_BATCH_CELLS = 1 << 20

Pair = tuple[str | None, str | None]  # what was said and what was recognised; None for an insertion or deletion


class Costs(NamedTuple):
    """Working back from the end, ties go to a pair of words and then to a deletion, or with `deletions_first` to it."""

    substitution: int = 1
    insertion: int = 1
    deletion: int = 1
    deletions_first: bool = False


EDIT_COSTS, HTK_COSTS, NIST_COSTS = Costs(), Costs(10, 7, 7), Costs(4, 3, 3, deletions_first=True)


def align_words(reference: Sequence[str], hypothesis: Sequence[str], costs: Costs = EDIT_COSTS) -> list[Pair]:
    """The alignment of least cost."""
    return align_all([(reference, hypothesis)], costs)[0]


def align_all(sentences: Sequence[tuple[Sequence[str], Sequence[str]]], costs: Costs = EDIT_COSTS) -> list[list[Pair]]:
    """align_words for each reference and hypothesis. Those of the same lengths are worked out side by side."""
    if not all(isinstance(cost, int) and 0 < cost <= 1000 for cost in costs[:3]):
        raise HmmkitError(f"the costs are {costs[:3]}, but must be whole numbers from 1 to 1000")
    alignments, by_shape = dict[int, list[Pair]](), dict[tuple[int, int], list[int]]()
    for place, (reference, hypothesis) in enumerate(sentences):
        if isinstance(reference, str) or isinstance(hypothesis, str):
            raise HmmkitError("a transcript must be a list of words, not a string; split it")
        if list(reference) == list(hypothesis):
            alignments[place] = list(zip(reference, hypothesis, strict=True))
        elif len(reference) * len(hypothesis) > MAX_CELLS:
            raise HmmkitError(f"{len(reference):,} words are too many to align with {len(hypothesis):,}; cut them up")
        else:
            by_shape.setdefault((len(reference), len(hypothesis)), []).append(place)
    for (rows, columns), places in by_shape.items():
        step = _BATCH_CELLS // (rows * columns + 1) + 1
        for batch in (places[start : start + step] for start in range(0, len(places), step)):
            for place, moves in zip(batch, _moves([sentences[place] for place in batch], costs), strict=True):
                alignments[place] = _traced(*sentences[place], moves.data, costs)
    return [alignments[place] for place in range(len(sentences))]


def _moves(sentences: list[tuple[Sequence[str], Sequence[str]]], costs: Costs) -> Ints:
    """For each cell of each sentence's table: 1 if a pair of words is best, plus 2 if a deletion is."""
    numbers = defaultdict[str, int](count().__next__)
    said, heard = (
        np.fromiter(map(numbers.__getitem__, chain.from_iterable(side)), np.int32).reshape(len(side), len(side[0]))
        for side in zip(*sentences, strict=True)
    )
    # Each cost is kept less that of inserting every word so far, so a run of insertions is a running minimum.
    row, moves = np.zeros((len(heard), heard.shape[1] + 1), np.int32), np.empty((*said.shape, heard.shape[1]), np.uint8)
    substitution, insertion, deletion = np.array(costs[:3], np.int32)
    for words, move in zip(said.T, moves.swapaxes(0, 1), strict=True):
        paired = row[:, :-1] + ((heard != words[:, None]) * substitution - insertion)
        row += deletion
        deleted = row[:, 1:].copy()
        np.minimum(deleted, paired, out=row[:, 1:])
        np.minimum.accumulate(row, axis=1, out=row)
        np.add((paired == row[:, 1:]).view(np.uint8), (deleted == row[:, 1:]).view(np.uint8) << 1, out=move)
    return moves


def _traced(reference: Sequence[str], hypothesis: Sequence[str], moves: memoryview, costs: Costs) -> list[Pair]:
    steps = 1, 0, 2, 2 * costs.deletions_first  # by which of a pair and a deletion are best: insert, pair, delete
    pairs, said, recognised = list[Pair](), len(reference), len(hypothesis)
    while said or recognised:
        step = steps[moves[said - 1, recognised - 1]] if said and recognised else 2 if said else 1
        said, recognised = said - (step != 1), recognised - (step != 2)
        pairs.append((reference[said] if step != 1 else None, hypothesis[recognised] if step != 2 else None))
    return pairs[::-1]
