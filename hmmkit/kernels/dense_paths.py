"""The best paths through a matrix of log-likelihoods. `ends` is as in dense_logs."""

import numpy as np

from hmmkit.arrays import Floats, Ints
from hmmkit.kernels.dense_few import EIGHT, FEW, FOUR, TWO, Choice, better, run_best
from hmmkit.kernels.dense_logs import Arcs
from hmmkit.kernels.jit import helper, kernel
from hmmkit.kernels.simd import lanes, load, load_some, maximum, short_zeros, splat, store, store_some, where_greater
from hmmkit.kernels.tiles import Tiles


@helper
def _of_strip(logs: Tiles, names: Floats, best: Floats, strip: int) -> Choice:
    choice = splat(best, -np.inf), splat(best, 0.0)
    entry, end = logs.offsets[strip], logs.offsets[strip + 1]
    while entry < end:
        even, odd = np.uintp(entry), np.uintp(entry + 1)
        a = load(logs.values, entry * lanes(best)) + best[logs.rows[even]]
        b = load(logs.values, (entry + 1) * lanes(best)) + best[logs.rows[odd]]
        choice = better(choice, (maximum(a, b), where_greater(a, b, names[even], names[odd])))
        entry += 2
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
        stop = min(ends[sequence], frames)
        if states == 2:
            run_best(short_zeros(TWO), logs.values, scores, first, stop, work, pointers)
        elif 2 < states <= 4:
            run_best(short_zeros(FOUR), logs.values, scores, first, stop, work, pointers)
        elif 4 < states <= FEW:
            run_best(short_zeros(EIGHT), logs.values, scores, first, stop, work, pointers)
        else:
            for frame in range(first, stop):
                for at in range(0, states, width):
                    store(best, at, load(reached, at) + load_some(scores, frame * states + at, states - at, 0.0))
                for strip in range(strips):
                    tops, sources = _of_strip(logs, names, best, strip)
                    store(reached, strip * width, tops)
                    store_some(pointers, frame * states + strip * width, states - strip * width, sources)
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
                top, best = -np.inf, np.intp(0)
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
