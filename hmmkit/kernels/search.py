"""Token-passing Viterbi search (Young, Russell and Thornton, 1989), with garbage-collected traceback."""

from typing import Any, NamedTuple

import numpy as np

from hmmkit.arrays import Bools, Floats, Ints
from hmmkit.kernels import frontier as active
from hmmkit.kernels.frontier import LOWEST, NONE, Arcs, Frontier
from hmmkit.kernels.gaussians import Block, Packed
from hmmkit.kernels.jit import helper, kernel

# A path took `arc` after `frame` frames, and had `score` at its far end.
RECORD = np.dtype([("score", "f8"), ("frame", "i8"), ("arc", "i4"), ("previous", "i4")])


class Traceback(NamedTuple):
    records: Any  # RECORD, each after its predecessor
    used: Ints  # (1,): how many are in use
    traced: Bools  # (arcs,): those that leave a record
    into_states: bool  # whether any of them leads to an emitting node


@helper
def _trace(traceback: Traceback, token: Any, frame: int, offset: float) -> None:
    """Give a token the history of its best arrival."""
    arc = np.int32((token["origin"] << 32) >> 32)
    if arc != NONE and traceback.traced[arc]:
        record = traceback.records[traceback.used[0]]
        record["score"], record["frame"] = token["arrival"] + offset, frame
        record["arc"], record["previous"] = arc, token["record"]
        token["record"] = traceback.used[0]
        traceback.used[0] += 1


@kernel
def advance(
    arcs: Arcs,
    frontier: Frontier,
    traceback: Traceback,
    packed: Packed,
    block: Block,
    frames: Floats,
    first: int,
    beam: float,
    closing: bool,
) -> int:
    """Search frames[first:], and return the frame at which it stopped: early, if the records need room.

    With `closing` there are no frames, and the tokens only move on to the junctions, the end among them.
    """
    status, tokens = frontier.status[0], frontier.tokens
    for frame in range(first, len(frames) + closing):
        if traceback.used[0] + len(tokens) > len(traceback.records):
            return frame
        now, offset = status["frame"], status["offset"]
        floor = LOWEST if closing or now == 0 else max(status["best"] - beam, LOWEST)
        active.begin_frame(arcs, frontier)
        for slot in range(1, status["emitting"] + 1):
            active.pass_on(arcs, frontier, tokens[slot], floor, False)
        while status["waiting"]:
            token = active.next_junction(frontier)
            _trace(traceback, token, now, offset)
            active.pass_on(arcs, frontier, token, floor, False)
        if closing:
            break

        active.score_tokens(frontier, packed, block, frames, frame, frame == first)
        active.emit(frontier, block, frame, beam)
        for slot in range(1, status["emitting"] + 1):
            token = tokens[slot]
            token["record"] = token["origin"] >> 32
            if traceback.into_states:
                _trace(traceback, token, now, offset)
            active.stay(token)
    return len(frames) + closing


@kernel
def collect_garbage(frontier: Frontier, traceback: Traceback, new_index: Ints) -> None:
    """Keep only the records that a token can reach. `new_index` is zeros, one for each record."""
    records, tokens = traceback.records, frontier.tokens[1 : frontier.status[0]["emitting"] + 1]
    for slot in range(len(tokens)):
        index = tokens[slot]["record"]
        while index != NONE and not new_index[index]:
            new_index[index] = 1
            index = records[index]["previous"]
    kept = 0
    for index in range(len(new_index)):
        if new_index[index]:
            new_index[index], records[kept] = kept, records[index]
            if records[kept]["previous"] != NONE:
                records[kept]["previous"] = new_index[records[kept]["previous"]]
            kept += 1
    traceback.used[0] = kept
    for slot in range(len(tokens)):
        if tokens[slot]["record"] != NONE:
            tokens[slot]["record"] = new_index[tokens[slot]["record"]]
            active.stay(tokens[slot])


@kernel
def follow(records: Any, last: int, chain: Ints) -> int:
    """Write the indices of a record and its predecessors into `chain`, and count them."""
    length = 0
    while last != NONE:
        chain[length], last = last, records[last]["previous"]
        length += 1
    return length
