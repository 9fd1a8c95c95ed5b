"""A batch's statistics: summed over all the paths within a beam, or along the best of each example."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from hmmkit.arrays import owners_of
from hmmkit.errors import HmmkitError
from hmmkit.kernels import forward_backward as kernels
from hmmkit.kernels.frontier import empty_frontier
from hmmkit.kernels.gaussians import BLOCK
from hmmkit.kernels.statistics import VISIT
from hmmkit.models.model_set import ModelSet
from hmmkit.models.scoring import gaussian_scorer
from hmmkit.training.batches import Batch
from hmmkit.training.statistics import Statistics
from hmmkit.training.viterbi import LEAST_SHARE, add_frames

Method = Literal["baum-welch", "viterbi", "segmental"]

MAX_TRELLIS_BYTES = 4 << 30
_RUN_ENTRIES = 1 << 18


class Trellis:
    """The forward pass. `scores` has each example's log-likelihood, or minus infinity if it has no path."""

    def __init__(self, models: ModelSet, batch: Batch, method: Method, beam: float) -> None:
        self._mixtures, self._graph, self._method = models.mixtures, batch.graph, method
        self._scorer, self._arcs = gaussian_scorer(models.mixtures, batch.frames), batch.graph.weighted(models)
        self.scores = np.empty(len(batch.starts))
        of_row = owners_of(batch.cuts + np.arange(len(batch.cuts)))
        self._examples = kernels.Examples(batch.cuts, batch.starts, batch.ends, of_row, method == "baum-welch")
        self._runs: list[kernels.Run] = []
        self._forward(float(beam))

    def add_to(self, statistics: Statistics, negligible: float) -> None:
        """The backward pass, which uses the trellis up. Examples with no path add nothing."""
        negligible = max(negligible, LEAST_SHARE)
        visits = self._backward(statistics, negligible)
        add_frames(statistics.moments, self._mixtures, self._scorer, visits, self._method == "segmental", negligible)
        found = self.scores > -np.inf
        statistics.log_likelihood += float(self.scores[found].sum())
        statistics.frames += int(np.diff(self._examples.cuts)[found].sum())

    def _forward(self, beam: float) -> None:
        frontier, rows, row = empty_frontier(self._arcs), len(self._examples.of_row), 0
        ends, gaps = np.empty(rows, np.int64), np.zeros(len(frontier.tokens) + BLOCK, self._mixtures.dtype)
        capacity = min(rows * len(frontier.tokens), _RUN_ENTRIES + 2 * len(frontier.tokens))
        while row < rows:
            if len(self._runs) * capacity * kernels.ENTRY.itemsize > MAX_TRELLIS_BYTES:
                raise HmmkitError(
                    f"with a beam of {beam:g} the forward pass needs more than {MAX_TRELLIS_BYTES >> 30} GB; "
                    "narrow the beam or cut the utterance up"
                )
            run = kernels.Run(np.empty(capacity, kernels.ENTRY), ends, row, rows)
            row = kernels.forward(self._arcs, frontier, self._examples, run, *self._scorer, beam, gaps, self.scores)
            self._runs.append(run._replace(end=row))

    def _backward(self, statistics: Statistics, negligible: float) -> Iterator[Any]:
        """Count the transitions and units, and yield the states' posteriors as VISIT records, last frame first."""
        graph, nodes = self._graph, len(self._graph.states)
        counts = kernels.Counts(
            graph.transitions, graph.loops, graph.links, graph.network.units, statistics.transitions, statistics.units
        )
        of_node, found = np.zeros(nodes, kernels.SHARE), np.empty(nodes, kernels.SHARE)
        shares = kernels.Shares(of_node, np.empty(nodes, np.uint32), found, np.zeros(1, np.int64))
        while self._runs:
            run = self._runs.pop()
            visits = np.empty(run.ends[run.end - 1], VISIT)
            yield visits[: kernels.backward(self._arcs, self._examples, run, shares, negligible, counts, visits)]
