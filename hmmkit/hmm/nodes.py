"""The shape of a chain, apart from its probabilities, so that models with the same arcs share it.

A state that must last d frames becomes a line of d nodes, of which only the last can stay or leave.
"""

from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from hmmkit.arrays import Bools, Floats, Ints, aligned_zeros, offsets_of, owners_of
from hmmkit.errors import NoPathError
from hmmkit.kernels.dense_bands import MOST_BANDS
from hmmkit.kernels.dense_few import FEW
from hmmkit.kernels.tiles import LANES, Tiles, mark_tiles, padded, place_in_tiles

_MOST_SHARED_STATES = 256


class Layout(NamedTuple):
    """The tiles that hold some cells of a matrix, and each cell's place among their values."""

    offsets: Ints
    rows: Ints
    places: Ints

    def filled(self, values: Floats, empty: float) -> Tiles:
        table = aligned_zeros((len(self.rows), LANES), np.float64)
        if empty:
            table[:] = empty
        table.ravel()[self.places] = values
        return Tiles(self.offsets, self.rows, table)


class Nodes:
    """Arcs are in order of target. `cells` is each one's index in transmat, or one past its end within a line."""

    def __init__(self, possible: Bools, durations: Ints, end_states: Ints) -> None:
        states, offsets = len(possible), offsets_of(durations).astype(np.int64)
        self.owners, self.firsts, lasts = owners_of(offsets), offsets[:-1], offsets[1:] - 1
        self.count, self.finals = len(self.owners), lasts[end_states]
        self.padded = padded(self.count)

        # Four-byte indices and few temporaries, since 5,000 states have 25 million arcs.
        into, names = np.ascontiguousarray(possible.T), np.arange(states, dtype=np.uint32)
        left, entered = np.broadcast_to(names, into.shape)[into], names.repeat(np.count_nonzero(into, axis=1))
        sources: Ints = left
        self.cells, self.targets = np.multiply(left, states, dtype=np.int64), entered
        self.cells += entered
        if self.count > states:
            waiting = np.setdiff1d(np.arange(self.count), lasts)
            targets = np.append(np.where(entered == left, lasts[entered], self.firsts[entered]), waiting + 1)
            order = np.argsort(targets, kind="stable")
            self.targets, sources = targets[order].astype(np.uint32), np.append(lasts[left], waiting)[order]
            self.cells = np.append(self.cells, np.full(len(waiting), states**2))[order]
        self.arc_sources = np.concatenate((sources, self.finals), dtype=np.uint32, casting="unsafe")
        self.sources = self.arc_sources[: len(sources)]
        offsets = self.targets.searchsorted(np.arange(self.count + 1, dtype=np.uint32))
        self.arc_offsets = np.append(offsets, len(self.arc_sources))

    @cached_property
    def layout(self) -> Layout:
        return self._layout(self.sources, self.targets)

    @cached_property
    def transposed(self) -> Layout:
        return self._layout(self.targets, self.sources)

    @cached_property
    def bands(self) -> int:
        """How many diagonals hold the arcs, if none leads back and none far ahead. Otherwise 0."""
        if self.count == 1 or len(self.sources) > MOST_BANDS * self.count:
            return 0
        steps = self.targets.astype(np.int64) - self.sources
        return int(steps.max()) + 1 if steps.min() >= 0 and steps.max() < MOST_BANDS else 0

    def no_path(self, starts: Bools, sequence: int, frames: int) -> NoPathError:
        reached, needed = starts.copy(), 1
        while not reached[self.finals].any():
            following = self.targets[reached[self.sources]]
            if reached[following].all():
                return NoPathError("no path leads from a start state to an end state")
            reached[following], needed = True, needed + 1
        if frames < needed:
            return NoPathError(f"no path for sequence {sequence}: it has {frames} frames, and needs at least {needed}")
        return NoPathError(
            f"no path for sequence {sequence}: each has probability zero, "
            "through a frame, label or transition that the model rules out"
        )

    def _layout(self, rows: Ints, columns: Ints) -> Layout:
        used = np.zeros((self.padded // LANES, self.padded + 1), bool)
        mark_tiles(rows, columns, used)
        if self.count <= FEW:
            used[:, : next(size for size in (2, 4, 8) if size >= self.count)] = True
        used[:, -1] = used.sum(1) % 2  # an empty entry makes the count even
        places, entry_rows = np.empty(len(rows), np.int64), used.nonzero()[1]
        place_in_tiles(rows, columns, used.cumsum().reshape(used.shape), places)
        entry_rows[entry_rows >= self.count] = 0
        return Layout(offsets_of(used.sum(1)).astype(np.int64), entry_rows.astype(np.uint32), places)


def nodes_of(possible: Bools, durations: tuple[int, ...], end_states: tuple[int, ...]) -> Nodes:
    """Laying out a small chain takes longer than fitting it, so the last few are kept."""
    if len(possible) > _MOST_SHARED_STATES:
        return Nodes(possible, np.array(durations), np.array(end_states))
    return _shared_nodes(possible.tobytes(), durations, end_states)


@lru_cache(8)
def _shared_nodes(possible: bytes, durations: tuple[int, ...], end_states: tuple[int, ...]) -> Nodes:
    return Nodes(np.frombuffer(possible, bool).reshape(len(durations), -1), np.array(durations), np.array(end_states))
