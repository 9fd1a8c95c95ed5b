"""A Markov chain with end states and minimum durations, laid out for the kernels."""

from functools import cached_property
from typing import Any

import numpy as np

from hmmkit.arrays import Floats, Ints, as_indices, sum_by
from hmmkit.errors import HmmkitError, NoPathError
from hmmkit.hmm.nodes import Nodes
from hmmkit.kernels.dense_sums import Arcs, draw_forward
from hmmkit.kernels.tiles import Tiles

_MOST_NODES = 2**16


class Chain:
    """The probabilities have been checked. `like` is an earlier chain, whose layout is used again if it fits."""

    def __init__(
        self, startprob: Floats, transmat: Floats, end_states: Any, min_duration: Any, like: "Chain | None" = None
    ) -> None:
        self.startprob, self.transmat, self.states = startprob, transmat, len(startprob)
        self.durations = _durations(min_duration, self.states)
        shape = transmat > 0, self.durations, _end_states(end_states, self.states)
        self._key: list[bytes] = [part.tobytes() for part in shape]
        self._shape: Nodes = like._shape if like and like._key == self._key else Nodes(*shape)
        self.nodes, self.padded = self._shape.count, self._shape.padded

        self.probabilities = np.append(transmat, 1.0)[self._shape.cells]
        logs = np.zeros(len(self._shape.arc_sources))
        np.log(self.probabilities, out=logs[: len(self.probabilities)])
        self.arcs = Arcs(self._shape.arc_offsets, self._shape.arc_sources, logs)
        self.start = np.full(self.nodes, -np.inf)  # as a row of Sweep.predicted
        self.start[self._shape.firsts] = np.where(startprob > 0, startprob, -np.inf)

    @cached_property
    def matrix(self) -> Tiles:
        return self._shape.layout.filled(self.probabilities, 0.0)

    @cached_property
    def transposed(self) -> Tiles:
        return self._shape.transposed.filled(self.probabilities, 0.0)

    @cached_property
    def logs(self) -> tuple[Tiles, Floats, Floats]:
        """The first three arguments of dense_paths.advance."""
        tiles = self._shape.layout.filled(self.arcs.logs[: len(self.probabilities)], -np.inf)
        edges = np.full((2, self.nodes), -np.inf)
        np.log(self.start, out=edges[0], where=self.start > 0)
        edges[1, self._shape.finals] = 0
        return tiles, tiles.rows.astype(np.float64), edges

    def by_node(self, values: Floats) -> Floats:
        """(frames, states) as (frames, nodes)."""
        return values if self.nodes == self.states else values.take(self._shape.owners, axis=1)

    def by_state(self, probabilities: Floats) -> Floats:
        """(frames, nodes) summed into (frames, states)."""
        return (
            probabilities if self.nodes == self.states else np.add.reduceat(probabilities, self._shape.firsts, axis=1)
        )

    def states_of(self, nodes: Ints) -> Ints:
        return nodes if self.nodes == self.states else self._shape.owners[nodes].astype(nodes.dtype)

    def transition_counts(self, products: Floats, uses: Floats) -> Floats:
        """Expected transitions between states, from the two sums that dense_sums.backward describes."""
        counts = products.ravel()[self._shape.layout.places] * self.probabilities + uses[: len(self.probabilities)]
        return sum_by(self._shape.cells, counts, self.states**2 + 1)[:-1].reshape(self.transmat.shape)

    def draw(self, frames: int, rng: np.random.Generator, after: int | None = None) -> Ints:
        """A path from the prior. If it starts in the state `after`, that one has already lasted long enough."""
        state = int(rng.choice(self.states, p=self.startprob)) if after is None else after
        path = np.empty(frames, np.int64)
        held = 0 if after is None else _MOST_NODES
        draw_forward(self.transmat.cumsum(1), self.durations, state, held, rng.random(frames), path)
        return path

    def no_path(self, sequence: int, frames: int) -> NoPathError:
        return self._shape.no_path(self.start > 0, sequence, frames)


def _durations(min_duration: Any, states: int) -> Ints:
    durations = np.asarray(min_duration)
    if durations.shape not in ((), (states,)) or durations.dtype.kind not in "iu" or durations.min() < 1:
        raise HmmkitError(f"min_duration must be a whole number of at least 1, or one for each of {states} states")
    durations = np.full(states, durations, np.int64)
    if durations.sum(dtype=float) > _MOST_NODES:
        raise HmmkitError(f"the states' minimum durations add up to {durations.sum()}; the limit is {_MOST_NODES}")
    return durations


def _end_states(end_states: Any, states: int) -> Ints:
    if end_states is None:
        return np.arange(states)
    chosen = as_indices(np.atleast_1d(end_states), states, "end_states", lowest=-states)
    if not len(chosen):
        raise HmmkitError("end_states is empty; name at least one state, or give None for all")
    return np.unique(chosen % states)
