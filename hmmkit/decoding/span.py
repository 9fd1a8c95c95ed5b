"""What paths are made of."""

from typing import NamedTuple


class Span(NamedTuple):
    """A word, unit or state over the frames [start, end), with its part of the path's log score."""

    name: str
    start: int
    end: int
    score: float
