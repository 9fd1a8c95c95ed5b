"""Dynamic programming over segment boundaries, in float64.

A segment's cost is the squared distance of its frames from their mean. It is always built up by Welford's
recurrence: differences of prefix sums cancel far from zero, and leave constant stretches a cost above zero.

`best[row, t]` is the least cost of the first t frames. With `step` 1, row k is for exactly k segments. With
`step` 0, one row feeds itself and each segment adds the penalty. `limits` are the least and greatest length.
"""

import numpy as np

from hmmkit.arrays import Floats, Ints
from hmmkit.kernels.jit import helper, kernel
from hmmkit.kernels.simd import fma, lanes, load, maximum, splat, store

Limits = tuple[int, int]


@kernel
def sweep(
    frames: Floats,
    limits: Limits,
    penalty: float,
    step: int,
    by_length: Floats,
    best: Floats,
    costs: Floats,
    means: Floats,
    blocks: Ints,
    peaks: Floats,
) -> None:
    """Fill in `best`, from its first column.

    Segment starts are taken in blocks, one to a lane. A row of `blocks` holds a block's first start, the end
    at which it expires, and its place in `means`. `by_length` holds (n - 1) / n, and 0 or minus infinity for
    whether n is allowed, for lengths n that fall to 1 - lanes.
    """
    width, size = lanes(frames), frames.shape[1]
    live = 0
    for end in range(1, len(frames) + 1):
        if (end - 1) % width == 0:
            blocks[live, 0], blocks[live, 1] = end - 1, end - 1 + width + limits[1]
            live += 1
        origin = by_length.shape[1] - width - end
        for block in range(live):
            first, place = blocks[block, 0], blocks[block, 2]
            share = load(by_length, origin + first)
            distance = splat(frames, 0.0)
            for column in range(size):
                value, offset = frames[end - 1, column], (place * size + column) * width
                away = load(means, offset) - value
                distance = fma(away, away, distance)
                store(means, offset, fma(away, share, value))
            store(costs, first, fma(distance, share, load(costs, first)))
        for row in range(len(best) - step):
            peak = splat(frames, -np.inf)  # of the negated costs
            for block in range(live):
                first = blocks[block, 0]
                score = load(by_length, by_length.shape[1] + origin + first) - load(costs, first)
                peak = maximum(score - load(best, row * best.shape[1] + first), peak)
            store(peaks, 0, peak)
            top = -np.inf
            for lane in range(width):
                top = peaks[lane] if peaks[lane] > top else top
            best[row + step, end] = penalty - top
        if end % (width // 2) == 0:
            live = _prune(best, costs, blocks, live, end, limits[0], step)


@helper
def _prune(best: Floats, costs: Floats, blocks: Ints, live: int, end: int, shortest: int, step: int) -> int:
    """Drop the blocks in which no start beats `end` as a start, once a segment from `end` is long enough."""
    width = lanes(costs)
    for block in range(live - 1, -1, -1):
        first = blocks[block, 0]
        useful = first + width > end
        for row in range(len(best) - step):
            start = first
            while not useful and start < first + width:
                useful = best[row, start] + costs[start] < best[row, end]
                start += 1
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
def trace(
    frames: Floats, limits: Limits, penalty: float, step: int, best: Floats, mean: Floats, boundaries: Ints
) -> int:
    """Write the best split's boundaries, last first, and return their number. Ties go to longer segments."""
    end, row, found = len(frames), len(best) - 1, 0
    while end > 0:
        boundaries[found] = end
        cost, least, choice = 0.0, np.inf, 0
        start, earliest = end - 1, end - limits[1]
        while start >= 0 and start >= earliest:
            cost += _absorb(mean, 0, end - start - 1, frames, start, 1)
            total = best[row, start] + cost
            if end - start >= limits[0] and total <= least:
                least, choice = total, start
            if step == 0 and least + penalty < total < np.inf and start - limits[0] >= earliest:
                earliest = start - limits[0] + 1  # a longer segment does better cut in two here
            start -= 1
        end, row, found = choice, row - step, found + 1
    boundaries[found] = 0
    return found + 1


@kernel
def summarise(frames: Floats, boundaries: Ints, means: Floats, costs: Floats) -> None:
    """Each segment's mean and cost. Both start as zeros."""
    for index in range(len(costs)):
        for frame in range(boundaries[index], boundaries[index + 1]):
            costs[index] += _absorb(means, index, frame - boundaries[index], frames, frame, 1)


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
    of len(path), and `values` is all infinity.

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
