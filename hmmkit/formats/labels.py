"""The labelled stretch of time that decoders give and label files hold."""

from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from operator import add, itemgetter
from typing import NamedTuple

TICKS_PER_SECOND = 10_000_000  # HTK counts time in units of 100 ns

_ALL_BUT_NAME = itemgetter(1, 2, 3, 4)


class Label(NamedTuple):
    """A name over the half-open interval [start, end) in seconds. A bare transcript has no times.

    `more` holds any further columns of an HTK label file, as (name, score) pairs.
    """

    name: str
    start: float | None = None
    end: float | None = None
    score: float | None = None
    more: tuple[tuple[str, float | None], ...] = ()


# Files hold millions of labels, and these make one several times faster than Label(...) does.
label_of_fields = partial(tuple.__new__, Label)
bare_label = lru_cache(maxsize=1 << 16)(Label)


def are_bare(labels: Iterable[Label]) -> bool:
    """Whether they are names and nothing else, as in a transcript."""
    return all(map((None, None, None, ()).__eq__, map(_ALL_BUT_NAME, labels)))


def with_names(labels: Sequence[Label], names: Iterable[str]) -> list[Label]:
    """The same labels under other names."""
    if are_bare(labels):
        return list(map(bare_label, names))
    return list(map(label_of_fields, map(add, zip(names), map(_ALL_BUT_NAME, labels))))
