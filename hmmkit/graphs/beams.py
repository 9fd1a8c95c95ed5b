"""Trying again with a wider beam."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from hmmkit.errors import HmmkitError
from hmmkit.graphs.graph import Graph

Result = TypeVar("Result")
Beam = float | Sequence[float]

_WIDENINGS = (1, 2, 4, 16, np.inf)


def widths_of(beam: Beam) -> tuple[float, ...]:
    """The beams to try in turn. One number stands for itself, 2, 4 and 16 times itself, and no beam at all."""
    widths = tuple(map(float, beam if isinstance(beam, Sequence) else [beam * factor for factor in _WIDENINGS]))
    if not widths or not all(width > 0 for width in widths):
        raise HmmkitError(f"the beam is {beam}, but must be above 0")
    return tuple(dict.fromkeys(widths))


def with_retries(
    graph: Graph, frames: int, beam: Beam, search: Callable[[float], Result | None]
) -> tuple[Result, bool]:
    """The first result that `search` finds, and whether that took a wider beam than the first."""
    for retries, width in enumerate(widths_of(beam)):
        if (result := search(width)) is not None:
            return result, retries > 0
        if frames < graph.fewest_frames:
            break
    raise graph.no_path(frames, width)
