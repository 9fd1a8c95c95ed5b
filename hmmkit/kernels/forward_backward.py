"""Forward-backward on a graph, within a beam.

The forward pass stores the tokens that survive. The backward pass needs no likelihoods and no beta: it hands
each node's posterior back along its incoming arcs, in proportion to what each brought on the way forward. So it
cannot underflow, and it does arithmetic only where there is posterior to hand back.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from hmmkit.arrays import Floats, Ints
from hmmkit.kernels import frontier as active
from hmmkit.kernels.frontier import LOWEST, NONE, Arcs, Frontier
from hmmkit.kernels.gaussians import Block, Packed
from hmmkit.kernels.jit import helper, kernel
from hmmkit.kernels.statistics import Counts

# Row t holds the emitting tokens after t frames, then the junctions that they reach. An entry's score is on the
# scale of its own row. An emitting entry's arrival is on that of the row before.
ENTRY = np.dtype([("arrival", "f8"), ("score", "f8"), ("node", "u4")])
SHARE = np.dtype([("arrival", "f8"), ("posterior", "f8"), ("node", "u4")], align=True)


class Trellis(NamedTuple):
    """A run of rows. A long utterance takes several, so that nothing is ever copied to make room."""

    entries: Any  # ENTRY
    ends: Ints  # (frames + 1,): where each row ends in its own run's entries


class Parameters(NamedTuple):
    """What a graph's arcs and nodes count towards."""

    transitions: Ints  # (arcs,)
    loops: Ints  # (nodes,)
    links: Ints  # (arcs,)
    link_units: Ints


class Shares(NamedTuple):
    """The nodes that have posterior to hand back. `posterior` is zero for all others."""

    of_node: Any  # (nodes,) SHARE
    held: Ints  # (2 * nodes,): the nodes of the row after, then the junctions of this row
    found: Any  # (nodes,) SHARE: this row's emitting nodes
    used: Ints  # (1,): how many are held between rows


@helper
def _remember(entries: Any, size: int, token: Any) -> None:
    entry = entries[np.uintp(size)]
    entry["arrival"], entry["score"], entry["node"] = token["arrival"], token["score"], token["node"]


@kernel
def forward(
    arcs: Arcs,
    frontier: Frontier,
    trellis: Trellis,
    packed: Packed,
    block: Block,
    frames: Floats,
    beam: float,
) -> int:
    """Go on from the frontier's frame until the trellis is full or the frames end. Returns the next row."""
    status, tokens, entries = frontier.status[0], frontier.tokens, trellis.entries
    first, size = status["frame"], 0
    for frame in range(first, len(frames) + 1):
        if size + len(tokens) > len(entries):
            return frame
        active.begin_frame(arcs, frontier)
        emitting = status["emitting"]
        for slot in range(1, emitting + 1):
            _remember(entries, size, tokens[slot])
            size += 1
            active.stay(tokens[slot])
        for slot in range(1, emitting + 1):
            active.pass_on(arcs, frontier, tokens[slot], LOWEST, True)
        while status["waiting"]:
            token = active.next_junction(frontier)
            _remember(entries, size, token)
            size += 1
            active.pass_on(arcs, frontier, token, LOWEST, True)
        trellis.ends[frame] = size
        if frame < len(frames):
            active.score_tokens(frontier, packed, block, frames, frame, frame == first, emitting)
            worst = active.emit(frontier, block, frame, False)
            active.prune(frontier, status["best"] - beam, worst)
    return len(frames) + 1


@helper
def _share(target: Any, arrival: float) -> float:
    return float(target["posterior"] * math.exp(arrival - target["arrival"]))


@helper
def _gather(arcs: Arcs, parameters: Parameters, shares: Shares, counts: Counts, entry: Any) -> float:
    """An entry's posterior: the sum over its arcs, each of which is counted."""
    node, posterior = entry["node"], 0.0
    if node >= arcs.junctions and shares.of_node[node]["posterior"] > 0:
        posterior = _share(shares.of_node[node], entry["score"] + arcs.loops[node])
        counts.transitions[parameters.loops[node]] += posterior
    for arc in range(np.uint32(arcs.offsets[node]), np.uint32(arcs.offsets[np.uint32(node + 1)])):
        target = shares.of_node[np.uint32(arcs.targets[arc])]
        if target["posterior"] > 0:
            share = _share(target, entry["score"] + arcs.weights[arc])
            posterior += share
            if parameters.transitions[arc] != NONE:
                counts.transitions[parameters.transitions[arc]] += share
                if parameters.links[arc] != NONE:
                    counts.units[parameters.link_units[parameters.links[arc]]] += share
    return posterior


@kernel
def backward(
    arcs: Arcs,
    parameters: Parameters,
    trellis: Trellis,
    first: int,
    end: int,
    shares: Shares,
    negligible: float,
    counts: Counts,
    visits: Any,
) -> int:
    """Go back through rows [first, end). Adds to `counts`, fills `visits` and returns their number."""
    of_node, held, found = shares.of_node, shares.held, shares.found
    written = 0
    for row in range(end - 1, first - 1, -1):
        holding, emitting, total = shares.used[0], 0, 0.0
        for index in range(trellis.ends[row] - 1, (trellis.ends[row - 1] if row > first else 0) - 1, -1):
            entry = trellis.entries[np.uintp(index)]
            node = entry["node"]
            posterior = _gather(arcs, parameters, shares, counts, entry)
            if node == arcs.end and row == len(trellis.ends) - 1:
                posterior = 1.0
            if posterior > negligible:
                if node < arcs.junctions:
                    share, held[holding] = of_node[node], node
                    holding += 1
                else:
                    share = found[emitting]
                    emitting, total = emitting + 1, total + posterior
                share["arrival"], share["posterior"], share["node"] = entry["arrival"], posterior, node

        for index in range(holding):
            of_node[held[index]]["posterior"] = 0.0
        for index in range(emitting):
            share, visit = found[index], visits[written + index]
            share["posterior"] /= total  # or what is dropped as negligible would add up over a long utterance
            held[index], of_node[share["node"]] = share["node"], share
            visit["frame"], visit["state"], visit["weight"] = (
                row - 1,
                arcs.states[share["node"]],
                share["posterior"],
            )
        shares.used[0] = emitting
        written += emitting
    return written
