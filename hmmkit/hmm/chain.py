"""A Markov chain with end states and minimum durations, laid out for the kernels.

A state that must last d frames becomes a line of d nodes, of which only the last can stay or leave.
"""

from functools import cached_property
from typing import Any

import numpy as np

from hmmkit.arrays import Floats, Ints, as_indices, offsets_of, owners_of
from hmmkit.errors import HmmkitError, NoPathError
from hmmkit.hmm.parameters import distributions
from hmmkit.kernels.dense_sums import Arcs, draw_forward
from hmmkit.kernels.simd import aligned_zeros
from hmmkit.kernels.tiles import LANES, Tiles

_MOST_NODES = 2**16


class Chain:
    def __init__(self, startprob: Any, transmat: Any, end_states: Any = None, min_duration: Any = 1) -> None:
        self.startprob = distributions(startprob, "startprob", (None,))
        self.states = states = len(self.startprob)
        self.transmat = distributions(transmat, "transmat", (states, states))
        self.durations = _durations(min_duration, states)
        offsets = offsets_of(self.durations)
        self.owners, self.firsts, lasts = owners_of(offsets), offsets[:-1], offsets[1:] - 1
        self.nodes = len(self.owners)
        self.padded = -(-self.nodes // LANES) * LANES

        # In order of target, each state's arcs being those into its first node.
        entered, left = np.divmod(np.flatnonzero(self.transmat.T > 0), states)
        self._targets = np.where(entered == left, lasts[entered], self.firsts[entered])
        self._sources, self.probabilities = lasts[left], self.transmat[left, entered]
        if self.nodes > states:
            waiting = np.setdiff1d(np.arange(self.nodes), lasts)
            targets = np.append(self._targets, waiting + 1)
            order = np.argsort(targets, kind="stable")
            self._targets, self._sources = targets[order], np.append(self._sources, waiting)[order]
            self.probabilities = np.append(self.probabilities, np.ones(len(waiting)))[order]

        self._finals = lasts if end_states is None else lasts[_end_states(end_states, states)]
        self.arcs = Arcs(
            np.append(np.searchsorted(self._targets, np.arange(self.nodes + 1)), len(self._targets) + len(self._finals)),
            np.append(self._sources, self._finals).astype(np.uint32),
            np.append(np.log(self.probabilities), np.zeros(len(self._finals))),
        )
        self.start = np.full(self.nodes, -np.inf)  # as a row of Sweep.predicted
        self.start[self.firsts] = np.where(self.startprob > 0, self.startprob, -np.inf)

    @cached_property
    def matrix(self) -> Tiles:
        return _filled(*self._layout, self.probabilities, 0.0)

    @cached_property
    def transposed(self) -> Tiles:
        return _filled(*_layout(self._targets, self._sources, self.padded), self.probabilities, 0.0)

    @cached_property
    def logs(self) -> tuple[Tiles, Floats, Floats]:
        """The first three arguments of dense_paths.advance."""
        tiles = _filled(*self._layout, self.arcs.logs[: len(self._targets)], -np.inf)
        edges = np.full((2, self.nodes), -np.inf)
        np.log(self.start, out=edges[0], where=self.start > 0)
        edges[1, self._finals] = 0
        return tiles, tiles.rows.astype(np.float64), edges

    @cached_property
    def _layout(self) -> tuple[Ints, Ints, Ints]:
        return _layout(self._sources, self._targets, self.padded)

    def by_node(self, values: Floats) -> Floats:
        """(frames, states) as (frames, nodes)."""
        return values if self.nodes == self.states else values.take(self.owners, axis=1)

    def by_state(self, probabilities: Floats) -> Floats:
        """(frames, nodes) summed into (frames, states)."""
        return probabilities if self.nodes == self.states else np.add.reduceat(probabilities, self.firsts, axis=1)

    def states_of(self, nodes: Ints) -> Ints:
        return nodes if self.nodes == self.states else self.owners[nodes].astype(nodes.dtype)

    def transition_counts(self, products: Floats, uses: Floats) -> Floats:
        """Expected transitions between states, from the two sums that dense_sums.backward describes."""
        counts = products.ravel()[self._layout[2]] * self.probabilities + uses[: len(self._targets)]
        if self.nodes > self.states:
            waits = (self._targets == self._sources + 1) & (self.owners[self._targets] == self.owners[self._sources])
            counts[waits] = 0
        cells = self.owners[self._sources] * np.intp(self.states) + self.owners[self._targets]
        return np.bincount(cells, counts, self.states**2).reshape(self.states, self.states)

    def draw(self, frames: int, rng: np.random.Generator, after: int | None = None) -> Ints:
        """A path from the prior. If it starts in the state `after`, that one has already lasted long enough."""
        state = int(rng.choice(self.states, p=self.startprob)) if after is None else after
        path = np.empty(frames, np.int64)
        held = 0 if after is None else _MOST_NODES
        draw_forward(self.transmat.cumsum(1), self.durations, state, held, rng.random(frames), path)
        return path

    def no_path(self, sequence: int, frames: int) -> NoPathError:
        reached, needed = self.start > 0, 1
        while not reached[self._finals].any():
            following = self._targets[reached[self._sources]]
            if reached[following].all():
                return NoPathError("no path leads from a start state to an end state")
            reached[following], needed = True, needed + 1
        if frames < needed:
            return NoPathError(f"no path for sequence {sequence}: it has {frames} frames, and needs at least {needed}")
        return NoPathError(
            f"no path for sequence {sequence}: each has probability zero, "
            "through a frame, label or transition that the model rules out"
        )


def _durations(min_duration: Any, states: int) -> Ints:
    durations = np.asarray(min_duration)
    if durations.shape not in ((), (states,)) or durations.dtype.kind not in "iu" or durations.min() < 1:
        raise HmmkitError(f"min_duration must be a whole number of at least 1, or one for each of {states} states")
    durations = np.full(states, durations, np.int64)
    if durations.sum(dtype=float) > _MOST_NODES:
        raise HmmkitError(f"the states' minimum durations add up to {durations.sum()}; the limit is {_MOST_NODES}")
    return durations


def _end_states(end_states: Any, states: int) -> Ints:
    chosen = as_indices(np.atleast_1d(end_states), states, "end_states", lowest=-states)
    if not len(chosen):
        raise HmmkitError("end_states is empty; name at least one state, or give None for all")
    return np.unique(chosen % states)


def _layout(rows: Ints, columns: Ints, padded: int) -> tuple[Ints, Ints, Ints]:
    """The offsets and rows of the tiles that hold some cells, and each cell's place among their values."""
    strips, lanes = np.divmod(columns, LANES)
    used, cells = np.zeros((padded // LANES, padded + 1), bool), strips * np.intp(padded + 1) + rows
    used.ravel()[cells] = True
    used[:, -1] = used.sum(1) % 2  # an empty entry makes the count even
    entries = np.flatnonzero(used)
    numbers = np.empty(used.size, np.int64)
    numbers[entries] = np.arange(len(entries))
    entry_rows = (entries % (padded + 1) % padded).astype(np.uint32)
    return offsets_of(used.sum(1)).astype(np.int64), entry_rows, numbers[cells] * LANES + lanes


def _filled(offsets: Ints, rows: Ints, places: Ints, values: Floats, empty: float) -> Tiles:
    table = aligned_zeros((len(rows), LANES), np.float64)
    table[:] = empty
    table.ravel()[places] = values
    return Tiles(offsets, rows, table)
