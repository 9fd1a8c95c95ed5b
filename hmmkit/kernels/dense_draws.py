"""Random draws: paths through a chain, given a sweep or given nothing, and outcomes from rows of probabilities."""

from hmmkit.arrays import Floats, Ints
from hmmkit.kernels.dense_logs import Arcs, Sweep, exp_or_zero, forget, log_inflow
from hmmkit.kernels.jit import helper, kernel


@kernel
def draw_backward(
    arcs: Arcs, probabilities: Floats, sweep: Sweep, ends: Ints, uniforms: Floats, logs: Floats, paths: Ints
) -> None:
    """Draw paths (frames + 1, count) from the posterior, from the last row back."""
    frames, states = sweep.scores.shape
    for sequence in range(len(ends) - 1, -1, -1):
        for frame in range(min(ends[sequence], frames) - 1, ends[sequence - 1] - 1 if sequence else -1, -1):
            forget(logs)
            for path in range(paths.shape[1]):
                target = states if frame + 1 == ends[sequence] else paths[frame + 1, path]
                plain = target < states and sweep.predicted[frame + 1, target] > 0
                inflow = sweep.predicted[frame + 1, target] if plain else log_inflow(arcs, sweep, frame, target, logs)
                left = uniforms[frame, path] * (inflow if plain else 1.0)
                for arc in range(arcs.offsets[target], arcs.offsets[target + 1]):
                    source = arcs.sources[arc]
                    if plain:
                        share = sweep.joint[frame, source] * probabilities[arc]
                    else:
                        share = exp_or_zero(logs[source] + arcs.logs[arc] - inflow)
                    if share > 0:
                        paths[frame, path] = source
                        left -= share
                        if left < 0:
                            break


@helper
def pick(cumulative: Floats, uniform: float) -> int:
    """An index, as likely as its step in some running sums."""
    low, high = 0, len(cumulative) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if cumulative[middle] <= uniform * cumulative[-1] else (low, middle)
    return low


@kernel
def draw_columns(cumulative: Floats, rows: Ints, uniforms: Floats, drawn: Ints) -> None:
    """Draw a column from each of some rows of running sums."""
    for at in range(len(rows)):
        drawn[at] = pick(cumulative[rows[at]], uniforms[at])


@kernel
def draw_forward(cumulative: Floats, durations: Ints, state: int, held: int, uniforms: Floats, path: Ints) -> None:
    """Draw a path from the prior. It starts in `state`, where it has already spent `held` frames."""
    for frame in range(len(path)):
        path[frame] = state
        held += 1
        if held >= durations[state]:
            following = pick(cumulative[state], uniforms[frame])
            if following != state:
                state, held = following, 0
