"""From a network of units to a graph of states."""

import numpy as np

from hmmkit.arrays import NONE, Bools, Ints, as_indices, offsets_of
from hmmkit.errors import HmmkitError
from hmmkit.graphs.graph import Graph, pool_sizes
from hmmkit.graphs.network import Network
from hmmkit.kernels import graphs as kernels
from hmmkit.models.model_set import ModelSet

MAX_ARCS = 500_000_000


def compile_network(models: ModelSet, network: Network) -> Graph:
    """Put each link's HMM in its place.

    No cycle may be free of time, by way of empty links and tee models. The exception is a tee model on a link
    from a junction to itself, which cannot be skipped there.
    """
    units = as_indices(network.units, len(models.names), "units", lowest=NONE)
    pools = models.hmm_of_unit, models.offsets, models.states, models.transition_of, models.transitions.offsets
    topologies = kernels.Topologies(*pools, *models.transitions.moves)
    links, start, end = (
        kernels.Links(network.sources, network.targets, units, network.weights),
        network.start,
        network.end,
    )
    leaving, instant = np.zeros(network.junctions, np.int64), np.empty(len(units), bool)
    emitting, arcs, in_order = kernels.measure(links, topologies, leaving, instant)
    if max(arcs, nodes := network.junctions + emitting) > MAX_ARCS:
        raise HmmkitError(f"the graph would have {nodes:,} nodes and {arcs:,} arcs; the limit is {MAX_ARCS:,}")
    if not in_order:
        order = _topological_order(network, instant)
        rank = np.empty_like(order)
        rank[order] = np.arange(len(order))
        links = links._replace(sources=rank[links.sources], targets=rank[links.targets])
        leaving, start, end = leaving[order], rank[start], rank[end]

    next_arc = offsets_of(leaving)
    layout = kernels.Layout(
        states=np.zeros(nodes, np.int32),
        loops=np.full(nodes, NONE, np.int32),
        offsets=np.empty(nodes + 1, np.int32),
        targets=np.empty(arcs, np.int32),
        transitions=np.empty(arcs, np.int32),
        weights=np.empty(arcs, models.mixtures.dtype),
        links=np.empty(arcs, np.int32),
    )
    layout.offsets[: network.junctions + 1] = next_arc
    layout.offsets[-1] = kernels.expand(links, topologies, next_arc, layout)
    return Graph(network, int(start), int(end), *layout, pool_sizes(models))


def _topological_order(network: Network, instant: Bools) -> Ints:
    """The junctions, in such an order that every link that can be taken in no time leads to a later one."""
    sources, targets, size = network.sources[instant], network.targets[instant], network.junctions
    order = np.empty(size, np.int32)
    offsets, incoming = offsets_of(np.bincount(sources, minlength=size)), np.bincount(targets, minlength=size)
    if kernels.sort_topologically(offsets, targets[sources.argsort(kind="stable")], incoming, order) < size:
        raise HmmkitError(
            f"junction {np.flatnonzero(incoming)[0]} is on or after a loop that takes no time, made of empty "
            "links and tee models; put a unit that must emit on it"
        )
    return order
