"""Segmentation against ruptures' KernelCPD, its fastest exact mode, once their splits are seen to cost the same."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import ruptures

from benchmarks.timing import Row, best_seconds, data_folder
from hmmkit import segment
from hmmkit.arrays import Floats, Ints

MIN_LENGTH = 3


def run() -> Iterator[Row]:
    path = data_folder() / "htk-workload/mfc/long.mfc"
    music = np.fromfile(path, ">f4", count=24_000 * 39, offset=12).reshape(-1, 39).astype(np.float32)
    for length, size, count in (100, 13, 5), (3000, 8, 300), (3000, 8, 5), (3000, 1, 30), (3000, 39, 3), (3000, 39, 25):
        yield _against_ruptures(music[:length, :size], count=count)
    repeated = np.tile(music, (5, 1))
    for length, size, spacing in (
        (100, 13, 10),
        (3000, 8, 10),
        (3000, 39, 10),
        (120_000, 1, 10),
        (120_000, 8, 10),
        (120_000, 39, 100),
        (12_000, 1, 2000),
        (12_000, 39, 2000),
    ):
        frames = repeated[:length, :size]
        yield _against_ruptures(frames, penalty=_penalty_for(frames, length // spacing))
    for length in 3000, 60_000:
        song = partial(segment, repeated[:length, :8], min_length=MIN_LENGTH, max_length=50)
        for name, value in ("count", length // 10), ("distortion", song(count=length // 10).distortion):
            [seconds] = best_seconds(partial(song, **{name: value}), repeats=2)
            yield Row(f"{length:,} x 8, by {name}, segments of 3 to 50 frames", f"{seconds * 1e3:.2f} ms")


def _penalty_for(frames: Floats, count: int) -> float:
    """A penalty that gives about `count` segments."""
    coarse, fine = (segment(frames, count=k, min_length=MIN_LENGTH) for k in (count - 1, count + 1))
    return (coarse.distortion - fine.distortion) * len(frames) / 2


def _against_ruptures(frames: Floats, count: int | None = None, penalty: float | None = None) -> Row:
    ours = partial(segment, frames, count=count, penalty=penalty, min_length=MIN_LENGTH)

    def theirs() -> list[int]:
        detector = ruptures.KernelCPD("linear", min_size=MIN_LENGTH).fit(frames)
        return detector.predict(n_bkps=count and count - 1, pen=penalty)

    found, wanted = ours().boundaries, np.array([0, *theirs()])
    work = f"{len(frames):,} x {frames.shape[1]}, {len(found) - 1:,} segments by {'count' if count else 'penalty'}"
    costs = [_cost(frames, boundaries, penalty or 0) for boundaries in (found, wanted)]
    if costs[0] > costs[1] * (1 + 1e-9) or (count and len(found) != len(wanted)):
        return Row(work, f"ANSWERS DIFFER: the split costs {costs[0]:.9g}, and ruptures' {costs[1]:.9g}")
    seconds, peer = best_seconds(ours, theirs, repeats=1 if len(frames) > (100 if count else 3000) else 20)
    worse = f", whose split costs {costs[1] / costs[0] - 1:.1e} more" if costs[1] > costs[0] * (1 + 1e-9) else ""
    return Row(work, f"{seconds * 1e3:.3f} ms, {peer / seconds:.1f} x ruptures{worse}")


def _cost(frames: Floats, boundaries: Ints, penalty: float) -> float:
    return sum(len(part) * part.var(axis=0, dtype=float).sum() + penalty for part in np.split(frames, boundaries[1:-1]))
