"""Forward-backward on a graph, within a beam.

The forward pass stores the tokens that survive. The backward pass needs no likelihoods and no beta: it hands
each node's posterior back along its incoming arcs, in proportion to what each brought on the way forward. So it
cannot underflow, and it does arithmetic only where there is posterior to hand back. For Viterbi training,
the forward pass keeps only the best arrival, which is then handed the whole posterior.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from hmmkit.arrays import NONE, Floats, Ints
from hmmkit.kernels import frontier as active
from hmmkit.kernels.elementary import exp, log
from hmmkit.kernels.frontier import LOWEST, Arcs, Frontier
from hmmkit.kernels.gaussians import Block, Packed
from hmmkit.kernels.jit import helper, kernel
from hmmkit.kernels.simd import lanes, load, store

# An example's row t holds the emitting tokens after t frames, then the junctions that they reach. An entry's score is
# on the scale of its own row. An emitting entry's arrival is on that of the row before.
ENTRY = np.dtype([("arrival", "f8"), ("score", "f8"), ("node", "u4")])
SHARE = np.dtype([("arrival", "f8"), ("posterior", "f8"), ("node", "u4")], align=True)


class Examples(NamedTuple):
    """Stretches of the frames, each with its own start and end in the graph, and a row more than it has frames."""

    cuts: Ints  # (examples + 1,)
    starts: Ints
    ends: Ints
    of_row: Ints  # (frames + examples,)
    summing: bool  # over all paths, and not only the best


class Run(NamedTuple):
    """The rows [first, end) of a trellis. A long one takes several runs, so that nothing is copied to make room."""

    entries: Any  # ENTRY
    ends: Ints  # (all rows,): where each row ends in its own run's entries
    first: int
    end: int


class Counts(NamedTuple):
    """What a graph's arcs and nodes count towards, and those counts."""

    transition_of: Ints  # (arcs,)
    loop_of: Ints  # (nodes,)
    link_of: Ints  # (arcs,)
    unit_of: Ints  # (links,)
    transitions: Floats
    units: Floats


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


@helper
def _restart(arcs: Arcs, frontier: Frontier, start: int) -> None:
    status, tokens = frontier.status[0], frontier.tokens
    for slot in range(1, status["emitting"] + 1):
        frontier.slot_of[tokens[slot]["node"]] = 0
    status["emitting"], status["offset"], status["best"] = 0, 0.0, 0.0
    tokens[active.activate(arcs, frontier, np.uint32(start))]["arrival"] = 0.0


@helper
def _add_loops(tokens: Any, count: int, gaps: Floats, summing: bool) -> None:
    """Add each token's self-loop to its other arrivals. Nearly all sums of two paths are these, so they go in vectors.

    `gaps` has room for a vector more than there are tokens.
    """
    for index in range(count):
        token = tokens[np.uintp(index + 1)]
        arrived, stayed = token["arrival"], token["score"] + token["loop"]
        token["arrival"] = max(arrived, stayed)
        gaps[np.uintp(index)] = min(arrived, stayed) - max(token["arrival"], LOWEST)
    if summing:
        for index in range(0, count, lanes(gaps)):
            store(gaps, index, log(exp(load(gaps, index)) + 1.0))
        for index in range(count):
            tokens[np.uintp(index + 1)]["arrival"] += gaps[np.uintp(index)]


@kernel
def forward(
    arcs: Arcs,
    frontier: Frontier,
    examples: Examples,
    run: Run,
    packed: Packed,
    block: Block,
    frames: Floats,
    beam: float,
    gaps: Floats,
    scores: Floats,
) -> int:
    """Fill rows until the run is full, and `scores` for the examples that end. Returns the next row."""
    status, tokens, entries, size = frontier.status[0], frontier.tokens, run.entries, 0
    status["frame"] = 1  # which keeps the graph's own start out of it
    for row in range(run.first, run.end):
        if size + len(tokens) > len(entries):
            return row
        example = examples.of_row[row]
        frame = row - example
        active.begin_frame(arcs, frontier)
        if frame == examples.cuts[example]:
            _restart(arcs, frontier, examples.starts[example])
        emitting = status["emitting"]
        for slot in range(1, emitting + 1):
            _remember(entries, size, tokens[slot])
            size += 1
            tokens[slot]["arrival"] = -np.inf
        for slot in range(1, emitting + 1):
            active.pass_on(arcs, frontier, tokens[slot], LOWEST, examples.summing)
        while status["waiting"]:
            token = active.next_junction(frontier)
            _remember(entries, size, token)
            size += 1
            active.pass_on(arcs, frontier, token, LOWEST, examples.summing)
        run.ends[row] = size
        if frame < examples.cuts[example + 1]:
            _add_loops(tokens, emitting, gaps, examples.summing)
            active.score_tokens(frontier, packed, block, frames, frame, False, emitting)
            active.emit(frontier, block, frame, False)
            active.prune(frontier, status["best"] - beam)
        else:
            slot = frontier.slot_of[examples.ends[example]]
            scores[example] = tokens[slot]["score"] + status["offset"] if slot else -np.inf
    return run.end


@helper
def _share(target: Any, arrival: float, summing: bool) -> float:
    if summing:
        return float(target["posterior"] * math.exp(arrival - target["arrival"]))
    if arrival < target["arrival"]:
        return 0.0
    target["posterior"] = 0.0  # so that an equal path does not get it too
    return 1.0


@helper
def _gather(arcs: Arcs, shares: Shares, counts: Counts, entry: Any, summing: bool) -> float:
    """An entry's posterior: the sum over its arcs, each of which is counted."""
    node, posterior = entry["node"], 0.0
    if node >= arcs.junctions and shares.of_node[node]["posterior"] > 0:
        posterior = _share(shares.of_node[node], entry["score"] + arcs.loops[node], summing)
        counts.transitions[counts.loop_of[node]] += posterior
    for arc in range(np.uint32(arcs.offsets[node]), np.uint32(arcs.offsets[np.uint32(node + 1)])):
        target = shares.of_node[np.uint32(arcs.targets[arc])]
        if target["posterior"] > 0:
            share = _share(target, entry["score"] + arcs.weights[arc], summing)
            posterior += share
            if counts.transition_of[arc] != NONE:
                counts.transitions[counts.transition_of[arc]] += share
                if counts.link_of[arc] != NONE:
                    counts.units[counts.unit_of[counts.link_of[arc]]] += share
    return posterior


@kernel
def backward(
    arcs: Arcs, examples: Examples, run: Run, shares: Shares, negligible: float, counts: Counts, visits: Any
) -> int:
    """Go back through a run. Adds to `counts`, fills `visits` and returns their number."""
    of_node, held, found = shares.of_node, shares.held, shares.found
    written = 0
    for row in range(run.end - 1, run.first - 1, -1):
        example, holding, emitting, total = examples.of_row[row], shares.used[0], 0, 0.0
        frame = row - example
        end = examples.ends[example] if frame == examples.cuts[example + 1] else NONE
        for index in range(run.ends[row] - 1, (run.ends[row - 1] if row > run.first else 0) - 1, -1):
            entry = run.entries[np.uintp(index)]
            node = entry["node"]
            posterior = _gather(arcs, shares, counts, entry, examples.summing)
            if node == end:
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
            visit["frame"], visit["state"], visit["weight"] = frame - 1, arcs.states[share["node"]], share["posterior"]
        shares.used[0] = emitting
        written += emitting
    return written
