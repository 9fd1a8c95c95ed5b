"""Several examples laid end to end, so that short ones share the cost of each call to a kernel."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.arrays import Ints, offsets_of
from hmmkit.graphs.compile import compile_network
from hmmkit.graphs.graph import Graph
from hmmkit.graphs.network import Network
from hmmkit.models.model_set import ModelSet

Item = TypeVar("Item")

BATCH_FRAMES = 4000  # few enough for their trellis to stay in the cache


class Batch(NamedTuple):
    """Example k has frames[cuts[k]:cuts[k + 1]], and its paths run from the junction starts[k] to ends[k]."""

    graph: Graph
    frames: ArrayLike
    cuts: Ints
    starts: Ints
    ends: Ints

    @classmethod
    def of_graph(cls, graph: Graph, recordings: Sequence[ArrayLike]) -> Self:
        """Examples of one thing."""
        starts, ends = (np.full(len(recordings), junction, np.int32) for junction in (graph.start, graph.end))
        return cls(graph, *_joined(recordings), starts, ends)

    @classmethod
    def of_transcripts(
        cls, models: ModelSet, transcripts: Sequence[Sequence[str]], recordings: Sequence[ArrayLike]
    ) -> Self:
        """One graph holds a separate chain of units for each example. Their junctions are in order already."""
        units, lengths = models.unit_indices(chain.from_iterable(transcripts)), np.array(list(map(len, transcripts)))
        firsts = offsets_of(lengths + 1)
        sources = np.arange(len(units)) + np.arange(len(lengths)).repeat(lengths)
        links = sources, sources + 1, units, np.zeros(len(units))
        graph = compile_network(models, Network(*links, models.units, int(firsts[-1]), 0, int(firsts[1]) - 1, units))
        return cls(graph, *_joined(recordings), firsts[:-1], firsts[1:] - 1)


def grouped(items: Sequence[Item], lengths: Iterable[int], size: int) -> Iterator[Sequence[Item]]:
    """Runs of items, each ending with the one that brings its length to `size`."""
    first = total = 0
    for end, length in enumerate(lengths, 1):
        total += length
        if total >= size or end == len(items):
            yield items[first:end]
            first, total = end, 0


def _joined(recordings: Sequence[ArrayLike]) -> tuple[ArrayLike, Ints]:
    arrays = list(map(np.asarray, recordings))
    return np.concatenate(arrays) if arrays[1:] else arrays[0], offsets_of(list(map(len, arrays)))
