"""From a network of units to a graph of states."""

import numpy as np

from hmmkit.arrays import Bools, Ints, as_indices, offsets_of
from hmmkit.errors import HmmkitError
from hmmkit.graphs.graph import Graph, pool_sizes
from hmmkit.graphs.network import NONE, Network
from hmmkit.kernels import graphs as kernels
from hmmkit.models.model_set import ModelSet

MAX_ARCS = 500_000_000


def compile_network(models: ModelSet, network: Network) -> Graph:
    """Put each link's HMM in its place.

    No cycle may be free of time, by way of empty links and tee models. The exception is a tee model on a link
    from a junction to itself, which cannot be skipped there.
    """
    units = as_indices(network.units, len(models.names), "units", lowest=NONE)
    timed = units != NONE
    hmms = np.where(timed, models.hmm_of_unit[units], NONE)
    matrices, moves = models.transition_of[hmms], models.transitions.moves
    unskippable = timed & moves.is_tee[matrices] & (network.sources == network.targets)
    rank = _topological_ranks(network, ~timed | (moves.is_tee[matrices] & ~unskippable))
    sources, targets = rank[network.sources], rank[network.targets]

    entries = np.where(timed, moves.entries[matrices] - unskippable, 1)
    arcs = int(np.where(timed, np.diff(moves.offsets)[matrices] - unskippable, 1).sum())
    nodes = network.junctions + int((models.transitions.sizes[matrices[timed]] - 2).sum())
    if max(arcs, nodes) > MAX_ARCS:
        raise HmmkitError(f"the graph would have {nodes:,} nodes and {arcs:,} arcs; the limit is {MAX_ARCS:,}")

    next_arc = offsets_of(np.bincount(sources, entries, network.junctions))
    layout = kernels.Layout(
        offsets=np.empty(nodes + 1, np.int32),
        targets=np.empty(arcs, np.int32),
        transitions=np.empty(arcs, np.int32),
        weights=np.empty(arcs, models.mixtures.dtype),
        links=np.empty(arcs, np.int32),
        states=np.zeros(nodes, np.int32),
        loops=np.full(nodes, NONE, np.int32),
    )
    layout.offsets[: network.junctions + 1] = next_arc
    topologies = kernels.Topologies(
        models.offsets,
        models.states,
        models.transition_of,
        models.transitions.offsets,
        moves.offsets,
        moves.parameters,
    )
    links = kernels.Links(sources, targets, hmms, network.weights)
    layout.offsets[-1] = kernels.expand(links, topologies, next_arc, layout)
    start, end = int(rank[network.start]), int(rank[network.end])
    return Graph(network, start, end, built_for=pool_sizes(models), **layout._asdict())


def _topological_ranks(network: Network, instant: Bools) -> Ints:
    """New numbers for the junctions, which rise along every link that can be taken in no time."""
    sources, targets, size = network.sources[instant], network.targets[instant], network.junctions
    rank = np.arange(size, dtype=np.int32)
    if (sources < targets).all():
        return rank
    order = np.empty(size, np.int32)
    offsets, incoming = offsets_of(np.bincount(sources, minlength=size)), np.bincount(targets, minlength=size)
    if kernels.sort_topologically(offsets, targets[np.argsort(sources, kind="stable")], incoming, order) < size:
        raise HmmkitError(
            f"junction {np.flatnonzero(incoming)[0]} is on or after a loop that takes no time, made of empty "
            "links and tee models; put a unit that must emit on it"
        )
    rank[order] = rank.copy()
    return rank
