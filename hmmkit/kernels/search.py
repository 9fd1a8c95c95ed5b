"""Token-passing Viterbi search (Young, Russell and Thornton, 1989)."""

from typing import Any, NamedTuple

import numpy as np

from hmmkit.arrays import NONE, Bools, Floats, Ints
from hmmkit.kernels import frontier as active
from hmmkit.kernels.frontier import LOWEST, Arcs, Frontier, origin_of
from hmmkit.kernels.gaussians import Block, Packed
from hmmkit.kernels.jit import helper, kernel
from hmmkit.kernels.records import MERGE
from hmmkit.kernels.selection import Selection

BINS = 256


class Traceback(NamedTuple):
    records: Any  # RECORD, each after its predecessors
    used: Ints  # (1,): how many are in use
    traced: Bools  # (arcs,): those that leave a record
    into_states: bool  # whether any of them leads to an emitting node
    reserve: int  # the most records that a frame can need


class Pruning(NamedTuple):
    beam: float
    word_beam: float
    max_active: int
    word_ends: Bools  # (arcs,), if word_beam is finite
    histogram: Ints  # (BINS,)


@helper
def _arc_of(token: Any) -> int:
    """The arc of a token's best arrival."""
    return int((token["origin"] << 32) >> 32)


@helper
def _record(traceback: Traceback, score: float, frame: int, arc: Any, previous: int, other: int) -> int:
    index = traceback.used[0]
    record, traceback.used[0] = traceback.records[np.uintp(index)], index + 1
    record["score"], record["frame"], record["arc"] = score, frame, arc
    record["previous"], record["other"] = previous, other
    return int(index)


@helper
def _trace(traceback: Traceback, token: Any, status: Any) -> None:
    """Add a token's best arrival to its history."""
    arc = _arc_of(token)
    if arc != NONE and traceback.traced[np.uintp(arc)]:
        score, previous = token["arrival"] + status["offset"], token["origin"] >> 32
        token["record"] = _record(traceback, score, status["frame"], arc, previous, previous)
        token["origin"] = origin_of(token["record"], arc)


@helper
def _pass_on(
    arcs: Arcs, frontier: Frontier, traceback: Traceback, token: Any, floor: float, lattice_beam: float | None
) -> None:
    """For a lattice, arrivals are traced at once, and one that loses narrowly is remembered where it lost."""
    if lattice_beam is None:
        active.pass_on(arcs, frontier, token, floor, False)
        return
    status = frontier.status[0]
    for arc in range(np.int64(token["first_arc"]), np.int64(token["end_arc"])):
        target, arrival = np.uint32(arcs.targets[arc]), token["score"] + arcs.weights[arc]
        if arrival < floor:
            continue
        rival = frontier.tokens[frontier.slot_of[target] or active.activate(arcs, frontier, target)]
        lead, ours, theirs = arrival - rival["arrival"], np.int64(token["record"]), rival["origin"] >> 32
        if not lead >= -lattice_beam:
            continue
        history: Any = ours
        if traceback.traced[arc]:
            history = _record(traceback, arrival + status["offset"], status["frame"], arc, history, history)
        if lead <= lattice_beam and history != theirs:
            winner, loser = (history, theirs) if lead > 0 else (theirs, history)
            history = _record(traceback, abs(lead), status["frame"], np.int64(MERGE), winner, loser)
        rival["origin"] = origin_of(history, arc if lead > 0 else _arc_of(rival))
        rival["arrival"] = max(rival["arrival"], arrival)


@helper
def _best_word_end(frontier: Frontier, word_ends: Bools) -> float:
    best, tokens = LOWEST, frontier.tokens
    for slot in range(len(tokens) - frontier.status[0]["junctions"], len(tokens)):
        if word_ends[_arc_of(tokens[slot])]:
            best = max(best, tokens[slot]["arrival"])
    return best


@helper
def _floor_for_few(frontier: Frontier, pruning: Pruning, floor: float) -> float:
    """The lowest score that keeps no more than max_active tokens, as nearly as a histogram tells."""
    best, histogram = frontier.status[0]["best"], pruning.histogram
    width = min(best - floor, 1e9)
    while width > 1e-6:
        for index in range(BINS):
            histogram[index] = 0
        for slot in range(1, frontier.status[0]["emitting"] + 1):
            gap = best - frontier.tokens[np.uintp(slot)]["score"]
            if gap <= width:
                histogram[np.uintp(gap * ((BINS - 1) / width))] += 1
        bins, count = 0, histogram[0]
        while count <= pruning.max_active:
            bins += 1
            if bins == BINS:
                return best - width
            count += histogram[bins]
        if bins >= BINS // 8:
            return best - width * bins / (BINS - 1)
        width *= (bins + 1) / (BINS - 1)
    return best - width


@kernel
def advance(
    arcs: Arcs,
    frontier: Frontier,
    traceback: Traceback,
    pruning: Pruning,
    lattice_beam: float | None,
    selection: Selection | None,
    packed: Packed,
    block: Block,
    frames: Floats,
    first: int,
    closing: bool,
) -> int:
    """Search frames[first:], and return the frame at which it stopped: early, if the records need room.

    With `closing` there are no frames, and the tokens only move on to the junctions, the end among them.
    """
    status, tokens = frontier.status[0], frontier.tokens
    for frame in range(first, len(frames) + closing):
        if traceback.used[0] + traceback.reserve > len(traceback.records):
            return frame
        at_edge, survivors = closing or status["frame"] == 0, status["emitting"]
        floor, word_floor = LOWEST if at_edge else status["floor"], LOWEST
        active.begin_frame(arcs, frontier)
        for slot in range(1, survivors + 1):
            _pass_on(arcs, frontier, traceback, tokens[np.uintp(slot)], floor, lattice_beam)
        if pruning.word_beam < np.inf and not at_edge:
            word_floor = _best_word_end(frontier, pruning.word_ends) - pruning.word_beam
        while status["waiting"]:
            token = active.next_junction(frontier)
            if token["score"] < word_floor and pruning.word_ends[_arc_of(token)]:
                continue
            if lattice_beam is None:
                _trace(traceback, token, status)
            _pass_on(arcs, frontier, traceback, token, floor, lattice_beam)
        if closing:
            break

        if lattice_beam is None and traceback.into_states:
            for slot in range(1, status["emitting"] + 1):
                _trace(traceback, tokens[np.uintp(slot)], status)
        active.score_tokens(frontier, packed, block, frames, frame, frame == first, survivors, selection)
        active.emit(frontier, block, frame, True)
        floor = status["best"] - pruning.beam
        if status["emitting"] > pruning.max_active:
            floor = _floor_for_few(frontier, pruning, floor)
        active.prune(frontier, floor)
    return len(frames) + closing
