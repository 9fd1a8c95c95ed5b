"""The one graph of states that every search and every training pass runs on."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hmmkit.arrays import Bools, Floats, Ints
from hmmkit.errors import HmmkitError, NoPathError
from hmmkit.graphs.network import Network
from hmmkit.kernels import graphs as kernels
from hmmkit.kernels.frontier import Arcs
from hmmkit.models.model_set import ModelSet


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """A network with each unit's states in place. Make one with compile_network, transcript_graph or loop_graph.

    The first `network.junctions` nodes do not emit, and are in topological order. The others follow link by
    link, each with a state of the model set and the index of its self-loop's transition parameter. Node n's
    other arcs are offsets[n]:offsets[n + 1]. An arc keeps apart its transition parameter, its language-model
    weight and the link that it completes, each -1 or 0 for none. The graph holds no model's numbers, so it
    stays valid through training and mixture splitting.
    """

    network: Network
    start: int
    end: int
    states: Ints
    loops: Ints
    offsets: Ints
    targets: Ints
    transitions: Ints
    weights: Floats
    links: Ints
    built_for: tuple[int, int, int]

    def __repr__(self) -> str:
        return f"<Graph: {len(self.states)} nodes, {len(self.targets)} arcs>"

    def weighted(self, models: ModelSet, lm_scale: float = 1.0, penalty: float = 0.0) -> Arcs:
        """The arcs with the models' numbers on them. `penalty` is added for each word."""
        if pool_sizes(models) != self.built_for:
            raise HmmkitError(
                f"the graph was built for {self.built_for} units, states and transition parameters, but these "
                f"models have {pool_sizes(models)}; build it again"
            )
        if not (0 <= lm_scale < np.inf and math.isfinite(penalty)):
            raise HmmkitError(f"lm_scale {lm_scale} and penalty {penalty} must be finite, and the scale at least 0")
        logs = np.concatenate((models.transitions.logs, [0.0]), dtype=models.mixtures.dtype)  # so that -1 gives 0
        weights = logs[self.transitions]
        if lm_scale:
            weights += lm_scale * self.weights
        if penalty:
            weights[self.word_arcs] += penalty
        junctions = int(self.network.junctions)
        return Arcs(self.offsets, self.targets, weights, logs[self.loops], self.states, junctions, self.start, self.end)

    @cached_property
    def word_arcs(self) -> Ints:
        """The arcs that name a word."""
        return np.flatnonzero(self.completing(self.network.words >= self.network.pauses))

    def completing(self, links: Bools) -> Bools:
        """Which arcs complete one of the marked links."""
        return np.concatenate((links, [False]))[self.links]

    @cached_property
    def fewest_frames(self) -> float:
        """The length of the shortest path, or infinity if the end cannot be reached."""
        seen, queue = np.zeros(len(self.states), bool), np.empty(len(self.states), np.int32)
        stack = np.empty(self.network.junctions, np.int32)
        frames = kernels.fewest_frames(self.offsets, self.targets, self.start, self.end, seen, queue, stack)
        return float(frames) if frames >= 0 else np.inf

    def no_path(self, frames: int, beam: float, pruned: bool = False) -> NoPathError:
        """The error for a search that found nothing, with the reason. `pruned` is by more than the beam."""
        if self.fewest_frames == np.inf:
            return NoPathError("no path: nothing leads from the graph's start to its end")
        if frames < self.fewest_frames:
            return NoPathError(f"no path: {self.fewest_frames:.0f} frames are needed, but there are only {frames}")
        if beam < np.inf:
            return NoPathError(f"no path reaches the end within a beam of {beam:g}; widen it")
        if pruned:
            return NoPathError("no path reaches the end within max_active and word_beam; raise them")
        return NoPathError(f"no path: the models give these {frames} frames a probability of zero")


def pool_sizes(models: ModelSet) -> tuple[int, int, int]:
    return len(models.names), len(models.mixtures), len(models.transitions.probabilities)
