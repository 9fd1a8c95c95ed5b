"""A Markov chain with end states and minimum durations, laid out for the kernels."""

from functools import cached_property, partial
from typing import Any

import numpy as np

from hmmkit.arrays import Floats, Ints, as_indices
from hmmkit.errors import HmmkitError, NoPathError
from hmmkit.hmm.emissions import draw_rows
from hmmkit.hmm.nodes import nodes_of
from hmmkit.kernels.dense_draws import draw_forward
from hmmkit.kernels.dense_logs import Arcs
from hmmkit.kernels.dense_update import count_transitions, weigh_arcs
from hmmkit.kernels.tiles import Tiles

_MOST_NODES = 2**16


class Chain:
    """The probabilities have been checked, and are the chain's own."""

    def __init__(self, startprob: Floats, transmat: Floats, end_states: Any, min_duration: Any) -> None:
        self.startprob, self.transmat, self.states = startprob, transmat, len(startprob)
        self.durations = _durations(min_duration, self.states)
        self.shape = shape = nodes_of(transmat > 0, self.durations, _end_states(end_states, self.states))
        self.nodes, self.padded = shape.count, shape.padded
        self.probabilities = np.empty(len(shape.cells))  # of each arc
        self.arcs = Arcs(shape.arc_offsets, shape.arc_sources, np.zeros(len(shape.arc_sources)))
        self.start: Floats = np.empty(self.nodes)  # as a row of Sweep.predicted
        self._weigh = partial(weigh_arcs, shape.cells, shape.firsts, startprob, transmat.ravel(), self.probabilities)
        self._weigh(self.arcs.logs, self.start)

    def refresh(self) -> None:
        """Follow a change in startprob or transmat, for all but Viterbi's recursion. An arc at zero keeps its place."""
        self._weigh(self.arcs.logs, self.start)
        self.matrix.values.ravel()[self.shape.layout.places] = self.probabilities
        self.transposed.values.ravel()[self.shape.transposed.places] = self.probabilities

    @cached_property
    def matrix(self) -> Tiles:
        return self.shape.layout.filled(self.probabilities, 0.0)

    @cached_property
    def transposed(self) -> Tiles:
        return self.shape.transposed.filled(self.probabilities, 0.0)

    @cached_property
    def logs(self) -> tuple[Tiles, Floats, Floats]:
        """The first three arguments of dense_paths.advance."""
        tiles = self.shape.layout.filled(self.arcs.logs[: len(self.probabilities)], -np.inf)
        edges = np.full((2, self.nodes), -np.inf)
        np.log(self.start, out=edges[0], where=self.start > 0)
        edges[1, self.shape.finals] = 0
        return tiles, tiles.rows.astype(np.float64), edges

    def by_node(self, values: Floats) -> Floats:
        """(frames, states) as (frames, nodes)."""
        return values if self.nodes == self.states else values.take(self.shape.owners, axis=1)

    def by_state(self, probabilities: Floats) -> Floats:
        """(frames, nodes) summed into (frames, states)."""
        return probabilities if self.nodes == self.states else np.add.reduceat(probabilities, self.shape.firsts, axis=1)

    def states_of(self, nodes: Ints) -> Ints:
        return nodes if self.nodes == self.states else self.shape.owners[nodes].astype(nodes.dtype)

    def transition_counts(self, products: Floats, uses: Floats) -> Floats:
        """Expected transitions between states, from the two sums that dense_backward.backward describes."""
        counts, shape = np.zeros(self.transmat.shape), self.shape
        count_transitions(shape.cells, shape.layout.places, self.probabilities, products.ravel(), uses, counts.ravel())
        return counts

    def draw(self, frames: int, rng: np.random.Generator, after: int | None = None) -> Ints:
        """A path from the prior. If it starts in the state `after`, that one has already lasted long enough."""
        state = int(draw_rows(self.startprob[None], np.zeros(1, np.int64), rng)[0]) if after is None else after
        path = np.empty(frames, np.int64)
        held = 0 if after is None else _MOST_NODES
        draw_forward(self._cumulative, np.array(self.durations), state, held, rng.random(frames), path)
        return path

    def stationary_distribution(self) -> Floats:
        """Each state's share of a long path from the start."""
        limit = (self.transmat + np.eye(self.states)) / 2  # the same distribution, and no cycles
        for _ in range(32):
            limit = limit @ limit
            limit = limit @ limit
            limit /= np.add.reduce(limit, 1, keepdims=True)
            if (abs(limit - limit[0]) <= 1e-13 * limit[0]).all():  # the start is forgotten
                break
        shares = self.startprob @ limit
        if self.nodes > self.states:
            shares *= 1 + (np.array(self.durations) - 1) * (1 - self.transmat.diagonal())
        return shares / shares.sum()

    def no_path(self, sequence: int, frames: int) -> NoPathError:
        return self.shape.no_path(self.start > 0, sequence, frames)

    @cached_property
    def _cumulative(self) -> Floats:
        return self.transmat.cumsum(1)


def _durations(min_duration: Any, states: int) -> tuple[int, ...]:
    given = np.asarray(min_duration)
    durations = tuple(given.tolist()) if given.ndim else (given.item(),) * states
    if given.shape not in ((), (states,)) or given.dtype.kind not in "iu" or min(durations) < 1:
        raise HmmkitError(f"min_duration must be a whole number of at least 1, or one for each of {states} states")
    if sum(durations) > _MOST_NODES:
        raise HmmkitError(f"the states' minimum durations add up to {sum(durations)}; the limit is {_MOST_NODES}")
    return durations


def _end_states(end_states: Any, states: int) -> tuple[int, ...]:
    if end_states is None:
        return tuple(range(states))
    chosen = as_indices(np.atleast_1d(end_states), states, "end_states", lowest=-states)
    if not len(chosen):
        raise HmmkitError("end_states is empty; name at least one state, or give None for all")
    return tuple(sorted({state % states for state in chosen.tolist()}))
