"""One utterance's statistics, summed over all the paths within a beam."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from hmmkit.errors import HmmkitError
from hmmkit.graphs.beams import Beam, with_retries
from hmmkit.graphs.graph import Graph
from hmmkit.kernels import forward_backward as kernels
from hmmkit.kernels.frontier import Arcs, empty_frontier
from hmmkit.kernels.statistics import VISIT, Counts
from hmmkit.models.model_set import ModelSet
from hmmkit.models.scoring import Scorer

MAX_TRELLIS_BYTES = 4 << 30
_RUN_ENTRIES = 1 << 18


class _Run(NamedTuple):
    trellis: kernels.Trellis
    first: int
    end: int


class ForwardBackward:
    """The forward pass, which raises NoPathError if there is no path; then `visits` goes backward."""

    def __init__(self, models: ModelSet, graph: Graph, scorer: Scorer, beam: Beam) -> None:
        self._graph, self._arcs = graph, graph.weighted(models)
        (self.score, self._runs), self.retried = with_retries(
            graph, len(scorer.frames), beam, lambda width: _forward(self._arcs, scorer, width)
        )

    def visits(self, counts: Counts, negligible: float) -> Iterator[Any]:
        """Add to `counts`, and yield the states' posteriors as arrays of VISIT records, last frame first."""
        graph, nodes = self._graph, len(self._graph.states)
        units = graph.network.units.astype(np.int32)
        parameters = kernels.Parameters(graph.transitions, graph.loops, graph.links, units)
        of_node, found = np.zeros(nodes, kernels.SHARE), np.empty(nodes, kernels.SHARE)
        shares = kernels.Shares(of_node, np.empty(nodes, np.uint32), found, np.zeros(1, np.int64))
        while self._runs:
            run = self._runs.pop()
            visits = np.empty(run.trellis.ends[run.end - 1], VISIT)
            yield visits[: kernels.backward(self._arcs, parameters, *run, shares, negligible, counts, visits)]


def _forward(arcs: Arcs, scorer: Scorer, beam: float) -> tuple[float, list[_Run]] | None:
    frontier, rows = empty_frontier(arcs), len(scorer.frames) + 1
    ends, runs, row = np.empty(rows, np.int64), list[_Run](), 0
    capacity = min(rows * len(frontier.tokens), _RUN_ENTRIES + 2 * len(frontier.tokens))
    while row < rows:
        if len(runs) * capacity * kernels.ENTRY.itemsize > MAX_TRELLIS_BYTES:
            raise HmmkitError(
                f"with a beam of {beam:g} the forward pass needs more than {MAX_TRELLIS_BYTES >> 30} GB; "
                "narrow the beam or cut the utterance up"
            )
        trellis = kernels.Trellis(np.empty(capacity, kernels.ENTRY), ends)
        first, row = row, kernels.forward(arcs, frontier, trellis, *scorer, beam)
        runs.append(_Run(trellis, first, row))
    score = frontier.score_at(arcs.end)
    return (score, runs) if score > -np.inf else None
