"""Both passes for a chain whose arcs stay or go on by a few states, such as a left-to-right one.

Its states drift so far apart that most would underflow at every frame. So each probability is held as
count * exp(level). Levels follow Viterbi's recursion, and a count is the sum of all ways there over the best's.
No exp is on the path from one frame to the next, and nothing can underflow that matters.

Band k holds the arcs that go on by k states. `ends` is as in dense_logs. Rows of `work` are as `row_length` says.
"""

import math

import numpy as np

from hmmkit.arrays import Floats, Ints
from hmmkit.kernels.dense_few import EIGHT
from hmmkit.kernels.dense_logs import LOWEST_SHIFT, Arcs, exp_or_zero
from hmmkit.kernels.elementary import exp, log
from hmmkit.kernels.jit import helper, kernel
from hmmkit.kernels.simd import (
    Vector,
    any_greater,
    lanes,
    load,
    load_some,
    maximum,
    short_zeros,
    slide_down,
    slide_up,
    splat,
    store,
    store_some,
    where_greater,
)

STEP = MOST_BANDS = len(EIGHT)
RUN = 32  # frames, in which a count can grow to MOST_BANDS ** RUN
_DRIFT = 500.0  # of the top level from 0, beyond which rounding would tell
_LEAST_LOG_TERM, _LEAST_POSTERIOR = -300.0, 1e-140  # their products stay clear of denormals, which are slow

# The number of bands, and whether the states fit one vector, which then stays in a register. The commonest forms
# are compiled with these as constants.
Form = tuple[int, bool]


def row_length(states: int, bands: int) -> int:
    return max(-(-states // STEP), bands) * STEP


@helper
def _load(array: Floats, at: int) -> Vector:
    return load_some(array, at, STEP, short_zeros(EIGHT))


@helper
def _level_off(levels: Floats, states: int) -> float:
    """Bring the top level to 0, and return what it was."""
    top = LOWEST_SHIFT
    for state in range(states):
        top = max(top, levels[state])
    for state in range(states):
        levels[state] -= top
    return top


@helper
def _advance_levels(form: Form, scores: Floats, first: int, stop: int, work: Floats, run: Floats) -> float:
    """Leave in `run` each arrival's log beside the best's. Returns what was taken off the levels."""
    states, levels, zero, total = scores.shape[1], work[-1], short_zeros(EIGHT), 0.0
    (bands, few), best = form, _load(levels, 0)
    for frame in range(first, stop):
        before = tops = splat(zero, -np.inf)
        scored = states if frame + 1 < len(scores) else 0
        for at in range(0, 1 if few else states, STEP):
            here = best if few else _load(levels, at)
            low, high, best = before, here, here + _load(work, at)
            for band in range(1, bands):
                low, high = slide_up(low, low), slide_up(low, high)
                best = maximum(high + _load(work[band], at), best)
            low, high, before = before, here, here
            for band in range(bands):
                below = high + _load(work[band], at) - best
                store_some(run, ((frame - first) * bands + band) * states + at, states - at, below)
                low, high = slide_up(low, low), slide_up(low, high)
            best = best + load_some(scores, (frame + 1) * states + at, scored - at, zero)
            store(levels, at, best)
            tops = maximum(best, tops)
        if any_greater(tops, _DRIFT) or not any_greater(tops, -_DRIFT):
            total += _level_off(levels, states)
            best = _load(levels, 0)
    return total


@helper
def _add_counts(form: Form, run: Floats, first: int, stop: int, work: Floats, terms: Floats) -> None:
    """Weigh the arrivals by their sources' counts, which start at 1 and end up in the levels."""
    (_, rows, states), counts, levels, zero = terms.shape, work[-2], work[-1], short_zeros(EIGHT)
    (bands, few), count = form, splat(zero, 1.0)
    for at in range(0, (stop - first) * bands * states, lanes(run)):
        store(run, at, where_greater(load(run, at), _LEAST_LOG_TERM, exp(load(run, at)), 0.0))
    for at in range(0, states, STEP):
        store(counts, at, count)
    for frame in range(first, stop):
        before = zero
        for at in range(0, 1 if few else states, STEP):
            low, high = before, count if few else _load(counts, at)
            before = high
            for band in range(bands):
                term = high * load_some(run, ((frame - first) * bands + band) * states + at, states - at, zero)
                store_some(terms, (band * rows + frame) * states + at, states - at, term)
                low, high, count = slide_up(low, low), slide_up(low, high), count + term if band else term
            store(counts, at, count)
    for at in range(0, states, STEP):
        store(levels, at, _load(levels, at) + log(maximum(_load(counts, at), 1.0)))


@helper
def _run(form: Form, scores: Floats, first: int, stop: int, work: Floats, run: Floats, terms: Floats) -> float:
    total = 0.0
    for frame in range(first, stop, RUN):
        total += _advance_levels(form, scores, frame, min(frame + RUN, stop), work, run)
        _add_counts(form, run, frame, min(frame + RUN, stop), work, terms)
    return total


@helper
def _finish(arcs: Arcs, levels: Floats, shares: Floats) -> float:
    """Each state's share of the paths that end here, and the log of their sum."""
    states, top, total = len(shares), LOWEST_SHIFT, 0.0
    first, end = arcs.offsets[states], arcs.offsets[states + 1]
    for arc in range(first, end):
        top = max(top, levels[arcs.sources[arc]])
    for state in range(states):
        shares[state] = 0.0
    for arc in range(first, end):
        shares[arcs.sources[arc]] = exp_or_zero(levels[arcs.sources[arc]] - top)
        total += shares[arcs.sources[arc]]
    for state in range(states):
        shares[state] /= max(total, 1.0)
    return top + np.log(total)


@kernel
def forward(
    arcs: Arcs,
    start: Floats,
    scores: Floats,
    ends: Ints,
    edge: Floats,
    work: Floats,
    run: Floats,
    terms: Floats,
    sums: Floats,
) -> None:
    """Go on from the prediction `edge`, and leave the next there. Adds each sequence's log-likelihood to `sums`.

    terms[band, t, s] is in proportion to what s at t + 1 has by that band. At a sequence's last frame, terms[0, t]
    is its posterior. `work` has a row for each band's logs, one for the counts and one for the levels.
    `run` is scratch, (RUN, bands, states).
    """
    (frames, states), levels, first = scores.shape, work[-1], 0
    for at in range(0, work.size, STEP):
        store(work, at, splat(short_zeros(EIGHT), -np.inf))
    for state in range(states):
        for arc in range(arcs.offsets[state], arcs.offsets[state + 1]):
            work[state - arcs.sources[arc], state] = arcs.logs[arc]
    for sequence in range(len(ends)):
        stop = min(ends[sequence] - 1, frames)
        for state in range(states):
            prior = start[state] if sequence else edge[state]
            levels[state] = (math.log(prior) if prior > 0 else prior) + scores[first, state]
        total = _level_off(levels, states)
        if len(terms) != 2:
            total += _run((len(terms), False), scores, first, stop, work, run, terms)
        elif states > STEP:
            total += _run((2, False), scores, first, stop, work, run, terms)
        else:
            total += _run((2, True), scores, first, stop, work, run, terms)
        total, first = total + _level_off(levels, states), ends[sequence]
        sums[sequence] += total + _finish(arcs, levels, terms[0, stop]) if first <= frames else total
    for state in range(states):
        edge[state] = levels[state]


@helper
def _run_back(form: Form, terms: Floats, first: int, stop: int, least: float, work: Floats, posteriors: Floats) -> None:
    """Each band's flows go down by one state more than the last's, so they are summed as by Horner's rule."""
    (_, rows, states), latest, above, zero = terms.shape, work[-1], work[-2], short_zeros(EIGHT)
    (bands, few), posterior = form, _load(latest, 0)
    for frame in range(stop - 1, first - 1, -1):
        for at in range(0 if few else (states - 1) // STEP * STEP, -1, -STEP):
            count, after = zero, posterior if few else _load(latest, at)
            for band in range(bands):
                count = count + load_some(terms, (band * rows + frame) * states + at, states - at, zero)
            scale, posterior = 1.0 / maximum(count, 1.0), zero
            for band in range(bands - 1, -1, -1):
                flow = after * (load_some(terms, (band * rows + frame) * states + at, states - at, zero) * scale)
                store(work[band], at, _load(work[band], at) + flow)
                later = _load(above, band * STEP) if not few and at + STEP < states else zero
                store(above, band * STEP, posterior)
                posterior = slide_down(posterior, later) + flow if band < bands - 1 else flow
            posterior = where_greater(posterior, least, posterior, 0.0)
            store(latest, at, posterior)
            store_some(posteriors, frame * states + at, states - at, posterior)


@kernel
def backward(
    arcs: Arcs, terms: Floats, ends: Ints, weights: Floats, work: Floats, posteriors: Floats, uses: Floats
) -> None:
    """As dense_backward.backward, but all the arcs' expected uses go to `uses`. `work` is as in `forward`."""
    rows, states = posteriors.shape
    for at in range(0, work.size, STEP):
        store(work, at, short_zeros(EIGHT))
    for sequence in range(len(ends) - 1, -1, -1):
        first, stop = ends[sequence - 1] if sequence else 0, min(ends[sequence], rows) - 1
        for state in range(states):
            if ends[sequence] < rows:
                posteriors[stop, state] = terms[0, stop, state] * weights[sequence]
            work[-1, state] = posteriors[stop, state]
        least = _LEAST_POSTERIOR * weights[sequence]
        if len(terms) != 2:
            _run_back((len(terms), False), terms, first, stop, least, work, posteriors)
        elif states > STEP:
            _run_back((2, False), terms, first, stop, least, work, posteriors)
        else:
            _run_back((2, True), terms, first, stop, least, work, posteriors)
    for state in range(states):
        for arc in range(arcs.offsets[state], arcs.offsets[state + 1]):
            uses[arc] += work[state - arcs.sources[arc], state]
