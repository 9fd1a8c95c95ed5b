"""Dynamic programming over segment boundaries. Frames have either precision; all sums are float64.

A segment's cost is the squared distance of its frames from their mean. It is always built up by Welford's
recurrence: differences of prefix sums cancel far from zero, and leave constant stretches a cost above zero.

`best[row, t]` is the least cost of the first t frames. With `step` 1, row k is for exactly k segments. With
`step` 0, one row feeds itself and each segment adds the penalty. `limits` are the least and greatest length.
"""

import numpy as np

from hmmkit.arrays import Floats, Ints
from hmmkit.kernels.jit import helper, kernel
from hmmkit.kernels.simd import fma, lanes, load, maximum, splat, store, total

Limits = tuple[int, int]


@kernel
def sweep(
    frames: Floats,
    limits: Limits,
    penalty: float,
    step: int,
    by_length: Floats,
    best: Floats,
    starts: Ints,
    costs: Floats,
    means: Floats,
    blocks: Ints,
    peaks: Floats,
) -> None:
    """Fill in `best` from its first column, and `starts` with where each last segment starts.

    Segment starts are taken in blocks, one to a lane. A row of `blocks` holds a block's first start, the end
    at which it expires, and its place in `means`. `by_length` holds (n - 1) / n, and 0 or minus infinity for
    whether n is allowed, for lengths n that fall to 1 - lanes.
    """
    width, size = lanes(costs), frames.shape[1]
    live = 0
    for end in range(1, len(frames) + 1):
        if (end - 1) % width == 0:
            blocks[live, 0], blocks[live, 1] = end - 1, end - 1 + width + limits[1]
            live += 1
        frame, origin = frames[end - 1], by_length.shape[1] - width - end
        for block in range(live):
            first, place = blocks[block, 0], blocks[block, 2]
            share = load(by_length, origin + first)
            distance = other = splat(costs, 0.0)  # two sums in turn, so that neither waits
            for column in range(size):
                value, offset = frame[column], (place * size + column) * width
                away = load(means, offset) - value
                distance, other = other, fma(away, away, distance)
                store(means, offset, fma(away, share, value))
            store(costs, first, fma(distance + other, share, load(costs, first)))
        for row in range(len(best) - step):
            peak = splat(costs, -np.inf)  # of the negated costs
            for block in range(live):
                first = blocks[block, 0]
                score = load(by_length, by_length.shape[1] + origin + first) - load(costs, first)
                peak = maximum(score - load(best, row * best.shape[1] + first), peak)
            store(peaks, 0, peak)
            top, choice = _largest(peaks), end
            for lane in range(width):
                if peaks[lane] == top:
                    for block in range(live):
                        start = blocks[block, 0] + lane
                        at = np.uint64(start)  # spares Numba's test for a negative index
                        if by_length[1, np.uint64(origin + start)] - costs[at] - best[row, at] == top:
                            choice = start if start < choice else choice  # ties go to the longer segment
            best[row + step, end], starts[row + step, end] = penalty - top, choice
        if end % 4 == 0:
            live = _prune(best, starts, costs, blocks, live, end, limits[0], step)


@helper
def _largest(peaks: Floats) -> float:
    """Four lanes at a time, since the next frame waits for this."""
    top = -np.inf
    for lane in range(0, lanes(peaks), 4):
        four = _larger(_larger(peaks[lane], peaks[lane + 1]), _larger(peaks[lane + 2], peaks[lane + 3]))
        top = _larger(four, top)
    return top


@helper
def _larger(a: float, b: float) -> float:
    return a if a > b else b


@helper
def _prune(
    best: Floats, starts: Ints, costs: Floats, blocks: Ints, live: int, end: int, shortest: int, step: int
) -> int:
    """Drop the blocks in which no start beats `end` as a start, once a segment from `end` is long enough."""
    width = lanes(costs)
    for block in range(live - 1, -1, -1):
        first = blocks[block, 0]
        lead = splat(costs, 0.0)
        for row in range(len(best) - step):
            totals = load(best, row * best.shape[1] + first) + load(costs, first)
            lead = maximum(best[row, end] - totals, lead)
        winning = first <= starts[-1, end] < first + width  # it may only tie, but ties go to it
        useful = total(lead) > 0 or first + width > end or winning
        if not useful and end + shortest < blocks[block, 1]:
            blocks[block, 1] = end + shortest
        if blocks[block, 1] <= end + 1:
            live -= 1
            for field in range(3):
                blocks[block, field], blocks[live, field] = blocks[live, field], blocks[block, field]
    return live


@helper
def _absorb(means: Floats, target: int, held: int, points: Floats, source: int, added: int) -> float:
    """Add frames at points[source] to the `held` frames of means[target]; return the rise in cost."""
    share = held / (held + added)
    distance = 0.0
    for column in range(points.shape[1]):
        away = means[target, column] - points[source, column]
        distance += away * away
        means[target, column] = points[source, column] + away * share
    return distance * share * added


@kernel
def trace(starts: Ints, step: int, end: int, boundaries: Ints) -> int:
    """Follow `starts` from `end` in its last row, filling `boundaries` backwards; return where they begin."""
    row, index = len(starts) - 1, len(boundaries) - 1
    boundaries[index] = end
    while end > 0:
        end, row, index = starts[row, end], row - step, index - 1
        boundaries[index] = end
    return index


@kernel
def summarise(frames: Floats, boundaries: Ints, means: Floats, costs: Floats, spread: Floats) -> None:
    """Each segment's mean and cost. All three outputs start as zeros; `spread` is a scratch row."""
    for index in range(len(costs)):
        mean, first = means[index], boundaries[index]
        for held in range(boundaries[index + 1] - first):
            frame, share = frames[first + held], held / (held + 1)
            for column in range(len(spread)):  # a sum for each column, so that this vectorises
                away = mean[column] - frame[column]
                mean[column] = frame[column] + away * share
                spread[column] += away * share * away
        cost = 0.0
        for column in range(len(spread)):
            cost, spread[column] = cost + spread[column], 0.0
        costs[index] = cost


@kernel
def search_band(
    cuts: Ints,
    means: Floats,
    costs: Floats,
    ahead: Floats,
    allowance: Floats,
    limits: Limits,
    penalty: float,
    mean: Floats,
    bands: Ints,
    values: Floats,
    parents: Ints,
    path: Ints,
) -> int:
    """The best split into len(path) - 1 segments at `cuts`, among those within each cut's `allowance`.

    `means` and `costs` describe the pieces between cuts; `ahead` is the least penalised cost up to each cut.
    A cut keeps a band of counts: its row of `bands` is (lowest, highest, offset), and count k has its
    penalised cost and previous cut at offset + k in `values` and `parents`. Those begin with a scratch row
    of len(path), which is infinity in `values`.

    Returns 1 with the indices of the chosen cuts in `path`, 0 if there is no such split, -1 if out of room.
    """
    count, last = len(path) - 1, len(cuts) - 1
    bands[0, 0], bands[0, 1], bands[0, 2] = 0, 0, count + 1
    values[count + 1], used = 0.0, count + 2
    for end in range(1, last + 1):
        rest = cuts[last] - cuts[end]
        fewest, most = count - rest // limits[0], count - (rest + limits[1] - 1) // limits[1]
        low, high, cost = count + 1, -1, 0.0
        start, earliest = end - 1, cuts[end] - limits[1]
        while start >= 0 and cuts[start] >= earliest:
            held, added = cuts[end] - cuts[start + 1], cuts[start + 1] - cuts[start]
            cost += costs[start] + _absorb(mean, 0, held, means, start, added)
            if held + added >= limits[0] and ahead[start] + cost + penalty <= allowance[end]:
                for k in range(bands[start, 0] + 1, bands[start, 1] + 2):
                    value = values[bands[start, 2] + k - 1] + cost + penalty
                    if fewest <= k <= most and value <= allowance[end] and value <= values[k]:
                        values[k], parents[k] = value, start
                        low, high = k if k < low else low, k if k > high else high
            if ahead[start] + cost > allowance[end] and cuts[start] - limits[0] >= earliest:
                earliest = cuts[start] - limits[0] + 1
            start -= 1
        if used + high - low >= len(values):
            return -1
        bands[end, 0], bands[end, 1], bands[end, 2] = low, high, used - low
        for k in range(low, high + 1):
            values[used], parents[used], values[k] = values[k], parents[k], np.inf
            used += 1
    if bands[last, 1] != count:
        return 0
    path[count] = last
    for k in range(count, 0, -1):
        path[k - 1] = parents[bands[path[k], 2] + k]
    return 1
