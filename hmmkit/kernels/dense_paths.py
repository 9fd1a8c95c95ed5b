"""The best paths through a matrix of log-likelihoods. `ends` is as in dense_sums."""

import numpy as np

from hmmkit.arrays import Floats, Ints
from hmmkit.kernels.dense_sums import Arcs
from hmmkit.kernels.jit import helper, kernel
from hmmkit.kernels.simd import Vector, lane, lanes, load, load_some, maximum, splat, store, store_some, where_greater
from hmmkit.kernels.tiles import FEW, Tiles


Choice = tuple[Vector, Vector]  # for each state of a strip: a score with which it is reached, and from where


@helper
def _better(earlier: Choice, later: Choice) -> Choice:
    return maximum(earlier[0], later[0]), where_greater(earlier[0], later[0], earlier[1], later[1])


@helper
def _of_two(logs: Tiles, names: Floats, entry: int, first: float, second: float) -> Choice:
    """The better of two entries, whose sources have the scores `first` and `second`."""
    a, b = load(logs.values, entry * lanes(names)) + first, load(logs.values, (entry + 1) * lanes(names)) + second
    return maximum(a, b), where_greater(a, b, names[np.uintp(entry)], names[np.uintp(entry + 1)])


@helper
def _of_strip(logs: Tiles, names: Floats, best: Floats, strip: int) -> Choice:
    choice = splat(best, -np.inf), splat(best, 0.0)
    entry, end = logs.offsets[strip], logs.offsets[strip + 1]
    while entry < end:
        first, second = best[logs.rows[np.uintp(entry)]], best[logs.rows[np.uintp(entry + 1)]]
        choice = _better(choice, _of_two(logs, names, entry, first, second))
        entry += 2
    return choice


@helper
def _of_few(logs: Tiles, names: Floats, best: Vector, states: int) -> Choice:
    choice = _of_two(logs, names, 0, lane(best, 0), lane(best, 1))
    if states > 2:
        choice = _better(choice, _of_two(logs, names, 2, lane(best, 2), lane(best, 3)))
    if states > 4:
        rest = _of_two(logs, names, 4, lane(best, 4), lane(best, 5))
        choice = _better(choice, _better(rest, _of_two(logs, names, 6, lane(best, 6), lane(best, 7))))
    return choice


@kernel
def advance(
    logs: Tiles,
    names: Floats,
    edges: Floats,
    scores: Floats,
    ends: Ints,
    work: Floats,
    pointers: Floats,
    totals: Floats,
    lasts: Ints,
) -> None:
    """Viterbi's recursion, going on from the scores in work[0], which it leaves ready for the next frame.

    `names` is logs.rows as floats, and `edges` the log probabilities of starting and of ending in each state.
    pointers[t, s] is the state at t on the best way to s at t + 1. A sequence that ends here gets its total and
    its last state.
    """
    (frames, states), width, strips = scores.shape, lanes(work), len(logs.offsets) - 1
    reached, best = work[0], work[1]
    first = 0
    for sequence in range(len(ends)):
        if sequence:
            for state in range(states):
                reached[state] = edges[0, state]
        head = load(reached, 0)  # the first strip stays in registers, which small models need
        for frame in range(first, min(ends[sequence], frames)):
            row = frame * states
            head = head + load_some(scores, row, states, 0.0)
            store(best, 0, head)
            for at in range(width, strips * width, width):
                store(best, at, load(reached, at) + load_some(scores, row + at, states - at, 0.0))
            head, sources = _of_few(logs, names, head, states) if states <= FEW else _of_strip(logs, names, best, 0)
            store_some(pointers, row, states, sources)
            for strip in range(1, strips):
                tops, sources = _of_strip(logs, names, best, strip)
                store(reached, strip * width, tops)
                store_some(pointers, row + strip * width, states - strip * width, sources)
        store(reached, 0, head)
        first = ends[sequence]
        if first <= frames:
            totals[sequence], lasts[sequence] = -np.inf, 0
            for state in range(states):
                if best[state] + edges[1, state] > totals[sequence]:
                    totals[sequence], lasts[sequence] = best[state] + edges[1, state], state


@kernel
def trace(pointers: Ints, ends: Ints, lasts: Ints, path: Ints) -> None:
    """Follow the pointers of whole sequences back from their last states."""
    first = 0
    for sequence in range(len(ends)):
        state = path[ends[sequence] - 1] = lasts[sequence]
        for frame in range(ends[sequence] - 2, first - 1, -1):
            state = path[np.uintp(frame)] = pointers[np.uintp(frame), np.uintp(state)]
        first = ends[sequence]


@kernel
def rank_paths(arcs: Arcs, scores: Floats, ranked: Floats, taken: Ints, pointers: Ints, paths: Ints) -> None:
    """The len(paths) best paths, by merging the ranked lists of each state's sources (Seshadri and Sundberg, 1994).

    ranked (2, states + 1, count) starts as minus infinity but for the log start probabilities in [0, :states, 0].
    The paths' scores end up in ranked[frames % 2, states].
    """
    (frames, states), count = scores.shape, len(paths)
    for frame in range(frames):
        old, new = ranked[frame % 2], ranked[1 - frame % 2]
        for state in range(states):
            for rank in range(count):
                old[state, rank] += scores[frame, state]
        for target in range(states + 1):
            for state in range(states):
                taken[state] = 0
            for rank in range(count):
                top, best = -np.inf, 0
                for arc in range(arcs.offsets[target], arcs.offsets[target + 1]):
                    source = arcs.sources[arc]
                    if old[source, taken[source]] + arcs.logs[arc] > top:
                        top, best = old[source, taken[source]] + arcs.logs[arc], np.intp(source)
                new[target, rank], pointers[frame, target, rank] = top, best * count + taken[best]
                taken[best] += 1
    for path in range(count):
        state, rank = states, path
        for frame in range(frames - 1, -1, -1):
            state, rank = divmod(pointers[frame, state, rank], count)
            paths[path, frame] = state
