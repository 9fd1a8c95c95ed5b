"""The active list that the search and the forward pass both move through a graph.

Each frame has two steps. First every token passes its score along its node's arcs, emitting nodes before
junctions and junctions in topological order. Then the emitting nodes add the frame's log-likelihoods, and
those outside the beam are dropped. Scores are float64, and are shifted back whenever the best drifts from zero.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from hmmkit.arrays import NONE, Floats, Ints, aligned_empty
from hmmkit.kernels.gaussians import BLOCK, Block, Packed, load_block, score_state
from hmmkit.kernels.jit import helper
from hmmkit.kernels.selection import Selection, sketch_unlikely

LOWEST = -1e300  # below every possible score, and above that of an impossible one
_DRIFT = 4096.0  # how far from zero the best score may get
_DE_BRUIJN = 0x077CB531  # each of its 32 shifts has different top bits
_BIT_OF_HASH = np.argsort([_DE_BRUIJN << bit >> 27 & 31 for bit in range(32)])

TOKEN = np.dtype(
    [
        ("score", "f8"),
        ("arrival", "f8"),  # what has reached the node for the coming frame, before its likelihood
        ("loop", "f8"),
        ("weight", "f8"),  # this and `target` are copies from the first arc, which for most nodes is the only one
        ("origin", "i8"),  # the best arrival's traceback record in the high half, and its arc in the low
        ("record", "i4"),
        ("node", "u4"),
        ("state", "u4"),
        ("first_arc", "u4"),
        ("end_arc", "u4"),
        ("target", "u4"),
    ],
    align=True,
)
STATUS = np.dtype(
    [
        ("frame", "i8"),
        ("emitting", "i8"),  # tokens[1 : emitting + 1] are in use
        ("junctions", "i8"),  # as are this many at the far end
        ("waiting", "i8"),  # how many of those have not yet been passed on
        ("group", "i8"),  # none waits in a group before this one
        ("offset", "f8"),  # add it to a token's score to get the true one
        ("best", "f8"),
        ("floor", "f8"),  # the score below which tokens were last dropped
    ]
)


class Arcs(NamedTuple):
    """A Graph with numbers on its arcs. Nodes below `junctions` do not emit."""

    offsets: Ints
    targets: Ints
    weights: Floats
    loops: Floats
    states: Ints
    junctions: int
    start: int
    end: int


class Frontier(NamedTuple):
    tokens: Any  # (nodes + 1,) TOKEN; the first is no node's, and takes unwanted writes
    slot_of: Ints  # (nodes,): a node's token, or 0
    waiting: Ints  # a bit for each junction that has a token and has not yet passed it on, 32 to a word
    groups: Ints  # likewise, a bit for each of those words that is not zero
    status: Any  # (1,) STATUS

    def score_at(self, node: int) -> float:
        """The true score of a junction after the last step, or minus infinity if it was not reached."""
        slot = self.slot_of[node]
        return float(self.tokens[slot]["score"] + self.status[0]["offset"]) if slot else -np.inf


def empty_frontier(arcs: Arcs) -> Frontier:
    """Room for every node. Only the pages that the beam reaches are ever touched."""
    nodes = len(arcs.states)
    waiting, groups = (np.zeros((arcs.junctions >> shift) + 1, np.int64) for shift in (5, 10))
    return Frontier(
        aligned_empty((nodes + 1,), TOKEN), np.zeros(nodes, np.uint32), waiting, groups, np.zeros(1, STATUS)
    )


@helper
def origin_of(record: int, arc: Any) -> int:
    return int(np.int64(record) << 32 | np.int64(arc) & 0xFFFFFFFF)


@helper
def log_add(a: float, b: float) -> float:
    high, gap = max(a, b), -abs(a - b)
    return high + math.log1p(math.exp(gap)) if gap > -37 else high


@helper
def _lowest_bit(bits: int) -> int:
    return int(_BIT_OF_HASH[np.uintp((bits & -bits) * _DE_BRUIJN >> 27 & 31)])


@helper
def activate(arcs: Arcs, frontier: Frontier, node: Any) -> Any:
    status = frontier.status[0]
    if node < arcs.junctions:
        status["junctions"] += 1
        slot = len(frontier.tokens) - status["junctions"]
        junction = np.int64(node)
        frontier.waiting[np.uintp(junction >> 5)] |= 1 << (junction & 31)
        frontier.groups[np.uintp(junction >> 10)] |= 1 << (junction >> 5 & 31)
        status["group"] = min(status["group"], junction >> 10) if status["waiting"] else junction >> 10
        status["waiting"] += 1
    else:
        status["emitting"] += 1
        slot = status["emitting"]
    frontier.slot_of[node] = slot
    token = frontier.tokens[np.uint32(slot)]
    token["node"], token["state"], token["loop"] = node, arcs.states[node], arcs.loops[node]
    arc, end = np.uint32(arcs.offsets[node]), np.uint32(arcs.offsets[np.uint32(node + 1)])
    token["first_arc"], token["end_arc"] = arc, end
    token["arrival"], token["origin"], token["weight"] = -np.inf, NONE, -np.inf
    if arc < end:
        token["target"], token["weight"] = arcs.targets[arc], arcs.weights[arc]
    return np.uint32(slot)


@helper
def begin_frame(arcs: Arcs, frontier: Frontier) -> None:
    """Forget the last frame's junctions, and at the first frame put a token on the start node."""
    status, tokens = frontier.status[0], frontier.tokens
    for slot in range(len(tokens) - status["junctions"], len(tokens)):
        frontier.slot_of[tokens[slot]["node"]] = 0
    status["junctions"] = 0
    if status["frame"] == 0:
        tokens[activate(arcs, frontier, np.uint32(arcs.start))]["arrival"] = 0.0


@helper
def pass_on(arcs: Arcs, frontier: Frontier, token: Any, floor: float, summing: bool) -> None:
    """Send a token along those of its arcs that leave it at or above `floor`."""
    score, target, weight, arc = token["score"], token["target"], token["weight"], np.uintp(token["first_arc"])
    history = origin_of(token["record"], 0)
    while True:
        arrival = score + weight
        if arrival >= floor:
            slot = frontier.slot_of[target] or activate(arcs, frontier, target)
            rival = frontier.tokens[slot]
            if summing:
                rival["arrival"] = log_add(rival["arrival"], arrival)
            elif target < arcs.junctions:  # where many arcs meet, most lose
                if arrival > rival["arrival"]:
                    rival["arrival"], rival["origin"] = arrival, history + np.int64(arc)
            else:
                # A loser writes to the spare token, since the processor could not predict a branch here.
                wins = arrival > rival["arrival"]
                rival["arrival"] = max(rival["arrival"], arrival)
                frontier.tokens[np.uintp(slot * wins)]["origin"] = history + np.int64(arc)
        arc += np.uintp(1)
        if arc >= token["end_arc"]:
            return
        target, weight = np.uint32(arcs.targets[arc]), arcs.weights[arc]


@helper
def next_junction(frontier: Frontier) -> Any:
    """The waiting junction that comes first in topological order: all its arrivals are in."""
    status = frontier.status[0]
    status["waiting"] -= 1
    while not frontier.groups[np.uintp(status["group"])]:
        status["group"] += 1
    group = np.uintp(status["group"])
    word = status["group"] << 5 | _lowest_bit(frontier.groups[group])
    bits = frontier.waiting[np.uintp(word)]
    frontier.waiting[np.uintp(word)] = bits & (bits - 1)
    frontier.groups[group] &= frontier.groups[group] - (bits & (bits - 1) == 0)
    token = frontier.tokens[frontier.slot_of[np.uintp(word << 5 | _lowest_bit(bits))]]
    token["score"], token["record"] = token["arrival"], token["origin"] >> 32
    return token


@helper
def score_tokens(
    frontier: Frontier,
    packed: Packed,
    block: Block,
    frames: Floats,
    frame: int,
    fresh: bool,
    survivors: int,
    selection: Selection | None = None,
) -> None:
    """Make sure that each emitting token's state is scored for the block that holds `frame`.

    The first `survivors` tokens were there a frame ago, so within a block only the others need a look.
    """
    tokens, emitting = frontier.tokens, frontier.status[0]["emitting"]
    if not fresh and frame % BLOCK:
        for slot in range(survivors + 1, emitting + 1):
            if not block.ready[tokens[np.uintp(slot)]["state"]]:
                score_state(packed, block, tokens[np.uintp(slot)]["state"])
        return
    load_block(packed, block, frames, frame - frame % BLOCK)
    if selection is not None:
        sketch_unlikely(selection, block)
    for slot in range(1, emitting + 1):
        block.wanted[tokens[np.uintp(slot)]["state"]] = True
    for state in range(len(block.ready)):  # in the order that they lie in memory
        if block.wanted[state] and not block.ready[state]:
            score_state(packed, block, state)
        block.wanted[state] = False


@helper
def stay(token: Any) -> None:
    """Open the coming frame's arrivals with the token's own self-loop."""
    token["arrival"], token["origin"] = token["score"] + token["loop"], origin_of(token["record"], NONE)


@helper
def emit(frontier: Frontier, block: Block, frame: int, staying: bool) -> None:
    """Add the frame's likelihoods. With `staying`, go on to the self-loops."""
    status, tokens, lane = frontier.status[0], frontier.tokens, np.uintp(frame % BLOCK)
    best, scores = LOWEST, block.scores.flat  # the stride is then a constant
    for slot in range(1, status["emitting"] + 1):
        token = tokens[np.uintp(slot)]
        token["score"] = token["arrival"] + scores[np.uintp(token["state"]) * np.uintp(BLOCK) + lane]
        best = max(best, token["score"])
        if staying:
            token["record"] = token["origin"] >> 32
            stay(token)
    if _DRIFT < abs(best) < -LOWEST:
        for slot in range(1, status["emitting"] + 1):
            tokens[np.uintp(slot)]["score"] -= best
            if staying:
                stay(tokens[np.uintp(slot)])
        status["offset"], best = status["offset"] + best, 0.0
    status["frame"] += 1
    status["best"] = best


@helper
def prune(frontier: Frontier, floor: float) -> None:
    """Drop the emitting tokens below `floor`. With none, those that are impossible go once in a while."""
    status, tokens = frontier.status[0], frontier.tokens
    status["floor"] = floor = max(floor, LOWEST)
    if floor > LOWEST or status["best"] == LOWEST or status["frame"] % BLOCK == 0:
        for slot in range(status["emitting"], 0, -1):
            token = tokens[np.uintp(slot)]
            if token["score"] < floor:
                last = tokens[np.uintp(status["emitting"])]
                frontier.slot_of[last["node"]] = slot
                frontier.slot_of[token["node"]] = 0
                tokens[np.uintp(slot)] = last
                status["emitting"] -= 1
