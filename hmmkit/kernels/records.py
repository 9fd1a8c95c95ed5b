"""Traceback records: following them, and keeping only those that matter."""

from typing import Any

import numpy as np

from hmmkit.arrays import NONE, Floats, Ints
from hmmkit.kernels.jit import helper, kernel

# A path took `arc` after `frame` frames, and had `score` at its far end. Or, if `arc` is MERGE, two paths met:
# `previous` won, and `other` was `score` behind it.
RECORD = np.dtype([("score", "f8"), ("frame", "i4"), ("arc", "i4"), ("previous", "i4"), ("other", "i4")])
MERGE = -2
STEP = np.dtype([("loss", "f8"), ("record", "i4"), ("previous", "i4")])


@kernel
def follow(records: Any, last: int, chain: Ints) -> int:
    """Write the indices of the arcs' records on the best path to `last` into `chain`, and count them."""
    length = 0
    while last != NONE:
        chain[length] = last
        length += records[last]["arc"] != MERGE
        last = records[last]["previous"]
    return length


@kernel
def collect_garbage(records: Any, heads: Ints, beam: float, slack: Floats, new_index: Ints) -> int:
    """Move to the front the records on paths to `heads` that lose at most `beam`, and count them.

    `slack` starts infinite and gets each one's least loss. It and `new_index` have a last entry for NONE.
    """
    for head in heads:
        slack[head] = 0.0
    for index in range(len(records) - 1, -1, -1):
        record = records[index]
        if slack[index] <= beam:
            slack[record["previous"]] = min(slack[record["previous"]], slack[index])
            if record["arc"] == MERGE:
                slack[record["other"]] = min(slack[record["other"]], slack[index] + record["score"])
    kept, new_index[NONE] = 0, NONE
    for index in range(len(records)):
        record = records[index]
        if slack[index] <= beam:
            record["previous"] = new_index[record["previous"]]
            if record["arc"] == MERGE:
                if slack[index] + record["score"] > beam:
                    new_index[index] = record["previous"]
                    continue
                record["other"] = new_index[record["other"]]
            new_index[index], records[kept], slack[kept] = kept, record, slack[index]
            kept += 1
    for place in range(len(heads)):
        heads[place] = new_index[heads[place]]
    return kept


@helper
def _push(heap: Ints, size: int, value: Any) -> None:
    child = size
    while child > 0 and heap[(child - 1) >> 1] > value:
        heap[child] = heap[(child - 1) >> 1]
        child = (child - 1) >> 1
    heap[child] = value


@helper
def _pop(heap: Ints, size: int) -> Any:
    """Take the least value from a heap, which then holds `size`."""
    least, moved, parent = heap[0], heap[size], 0
    while 2 * parent + 1 < size:
        child = 2 * parent + 1
        child += child + 1 < size and heap[child + 1] < heap[child]
        if heap[child] >= moved:
            break
        heap[parent], parent = heap[child], child
    heap[parent] = moved
    return least


@kernel
def skip_merges(records: Any, slack: Floats, beam: float, losses: Floats, heap: Ints, steps: Any, visits: int) -> int:
    """For each arc's record, list those that can come just before it, each with its least loss.

    `losses` is infinite, with a last entry for NONE. Returns the number of steps, even if they did not all fit,
    or NONE if finding them takes more than `visits` visits to records.
    """
    count = 0
    for index in range(len(records)):
        if records[index]["arc"] == MERGE:
            continue
        # Counting backwards makes the heap give the latest record first, when all ways to it are known.
        heap[0], losses[records[index]["previous"]], waiting = index - records[index]["previous"], 0.0, 1
        while waiting:
            waiting, visits = waiting - 1, visits - 1
            if visits < 0:
                return NONE
            at = index - np.int64(_pop(heap, waiting))
            loss, losses[at] = losses[at], np.inf
            if at == NONE or records[at]["arc"] != MERGE:
                if count < len(steps):
                    steps[count]["record"], steps[count]["previous"], steps[count]["loss"] = index, at, loss
                count += 1
                continue
            for before, total in (records[at]["previous"], loss), (records[at]["other"], loss + records[at]["score"]):
                if total < losses[before] and slack[index] + total <= beam:
                    if losses[before] == np.inf:
                        _push(heap, waiting, np.uint32(index - before))
                        waiting += 1
                    losses[before] = total
    return count
