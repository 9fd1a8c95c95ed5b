"""The labelled stretch of time that decoders give and label files hold."""

from typing import NamedTuple


class Label(NamedTuple):
    """A name over the half-open interval [start, end) in seconds. A bare transcript has no times.

    `more` holds any further columns of an HTK label file, as (name, score) pairs.
    """

    name: str
    start: float | None = None
    end: float | None = None
    score: float | None = None
    more: tuple[tuple[str, float | None], ...] = ()
