import itertools

import numpy as np
import pytest

from hmmkit import HmmkitError, segment
from hmmkit.kernels import segmentation as kernels

KINDS = {
    "noise": lambda rng, shape: rng.normal(size=shape),
    "walk": lambda rng, shape: rng.normal(size=shape).cumsum(axis=0),
    "float32": lambda rng, shape: rng.normal(1000, size=shape).astype(np.float32),
    "ties": lambda rng, shape: rng.integers(2, size=shape),
    "prices": lambda rng, shape: 1e6 + 0.01 * rng.integers(-3, 4, size=shape).cumsum(axis=0),
    "plateaus": lambda rng, shape: rng.normal(size=shape)[(rng.random(shape[0]) < 0.15).cumsum() - 1],
    "spikes": lambda rng, shape: np.ones(shape) * (np.arange(shape[0]) % 4 == 2)[:, None],
}


def cost_table(frames, shortest, longest):
    table = np.full((len(frames) + 1,) * 2, np.inf)
    for start, end in itertools.combinations(range(len(frames) + 1), 2):
        if shortest <= end - start <= longest:
            part = frames[start:end].astype(float) - frames[start]
            table[start, end] = ((part - part.mean(axis=0)) ** 2).sum()
    return table


def by_enumeration(table):
    length = len(table) - 1
    return {
        count: min(
            table[(0, *cuts), (*cuts, length)].sum() for cuts in itertools.combinations(range(1, length), count - 1)
        )
        for count in range(1, length + 1)
    }


def by_full_table(table):
    best, costs = table[0], {}
    for count in range(1, len(table)):
        costs[count] = best[-1]
        best = (best[:, None] + table).min(axis=0)
    return costs


def check_every_criterion(frames, shortest, longest, oracle, rng):
    table = cost_table(frames, shortest, longest or len(frames))
    costs = {count: cost for count, cost in oracle(table).items() if cost < np.inf}

    def run(**criterion):
        split = segment(frames, min_length=shortest, max_length=longest, **criterion)
        assert (split.boundaries[0], split.boundaries[-1]) == (0, len(frames))
        cost = table[split.boundaries[:-1], split.boundaries[1:]].sum()
        assert cost == pytest.approx(costs[len(split)], rel=1e-9, abs=0)
        assert split.distortion == pytest.approx(cost / len(frames), rel=1e-7, abs=0)
        return split

    if not costs:
        with pytest.raises(HmmkitError, match="cannot be split"):
            run(penalty=1)
        return
    for count, cost in costs.items():
        assert len(run(count=count)) == count
        threshold = cost * (1 + 1e-6)
        assert len(run(distortion=threshold / len(frames))) == min(k for k in costs if costs[k] <= threshold)
    for penalty in (0, *(max(costs.values()) * 10 ** rng.uniform(-3, 0.5, 5))):
        totals = {count: cost + penalty * count for count, cost in costs.items()}
        assert totals[len(run(penalty=penalty))] == pytest.approx(min(totals.values()), rel=1e-9, abs=0)


@pytest.mark.parametrize("kind", KINDS)
def test_matches_enumeration_of_every_split(kind, rng):
    for _ in range(25):
        frames = KINDS[kind](rng, (rng.integers(1, 12), rng.integers(1, 3)))
        shortest = int(rng.choice([1, 1, 2, 3]))
        longest = rng.choice([None, shortest, shortest + 1, shortest + 3])
        check_every_criterion(frames, shortest, longest, by_enumeration, rng)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("limits", [(1, None), (3, None), (2, 5), (3, 20), (9, 11), (18, 40)])
def test_pruning_loses_nothing(kind, limits, rng):
    frames = KINDS[kind](rng, (rng.integers(90, 130), rng.integers(1, 4)))
    check_every_criterion(frames, *limits, by_full_table, rng)


def test_counts_off_the_hull():
    # A spike takes two cuts to set apart, so no penalty gives an even count.
    frames = np.zeros(200)
    frames[10::20] = np.arange(10, 20)
    costs = by_full_table(cost_table(frames[:, None], 1, 200))
    for count in range(6, 20, 2):
        assert costs[count] > (costs[count - 1] + costs[count + 1]) / 2
        assert segment(frames, count=count).distortion * 200 == pytest.approx(costs[count])


def test_long_silence():
    split = segment(np.full((60_000, 2), 0.1), count=6000, min_length=3, max_length=50)
    lengths = np.diff(split.boundaries)
    assert (len(split), split.distortion) == (6000, 0)
    assert 3 <= lengths.min() <= lengths.max() <= 50


@pytest.mark.parametrize("criterion", [{"count": 3}, {"penalty": 0}, {"penalty": 1e-9}, {"distortion": 0}])
def test_a_small_step_beside_a_huge_one(criterion):
    levels = [0.1, 1e6 + 0.1, 1e6 + 0.101]
    split = segment(np.repeat(levels, [700, 50, 250]), **criterion)
    assert split.boundaries.tolist() == [0, 700, 750, 1000]
    assert split.centroids.tolist() == [[level] for level in levels]


def test_a_huge_penalty_still_places_the_forced_cuts(rng):
    frames = rng.normal(size=205)
    assert segment(frames, penalty=1e300, max_length=20).distortion == (
        segment(frames, count=11, max_length=20).distortion
    )


def test_a_result_meets_its_own_distortion(rng):
    frames = rng.normal(size=(2000, 3)).cumsum(axis=0)
    for count in range(190, 210):
        assert len(segment(frames, distortion=segment(frames, count=count).distortion)) == count


def test_any_array_gives_the_same_result_from_the_same_kernels(rng):
    frames = rng.integers(100, size=(300, 4))
    frozen = frames.astype(float)
    frozen.flags.writeable = False
    expected = segment(frames, count=40)
    means = [part.mean(axis=0) for part in np.split(frames, expected.boundaries[1:-1])]
    np.testing.assert_allclose(expected.centroids, means)
    strided = frames.repeat(2, axis=1).astype(np.float32)[:, ::2]
    for variant in frozen, strided, frames.astype(">f4"), np.asfortranarray(frames), frames.tolist():
        assert segment(variant, count=np.int32(40)).boundaries.tolist() == expected.boundaries.tolist()
    for kernel in kernels.sweep, kernels.trace, kernels.summarise, kernels.search_band:
        assert len(getattr(kernel, "signatures", ())) <= 2


@pytest.mark.parametrize(
    ("frames", "options", "message"),
    [
        ([1, 2], {}, "exactly one"),
        ([1, 2], {"count": 1, "penalty": 1}, "exactly one"),
        ([], {"count": 1}, "nothing to segment"),
        (np.zeros((3, 0)), {"count": 1}, "nothing to segment"),
        (np.zeros((2, 2, 2)), {"count": 1}, "shape"),
        ([[1], [2, 3]], {"count": 1}, "not an array of numbers"),
        ([1, 2, np.nan], {"count": 1}, "frame 2 holds nan"),
        ([1, -1e200], {"count": 1}, "frame 1 holds a value beyond"),
        ([1, 2], {"count": 3}, "make 1 to 2 segments"),
        ([1, 2], {"count": 1, "max_length": 1}, "make 2 to 2 segments"),
        ([1, 2], {"count": 1.5}, "whole number"),
        ([1, 2], {"penalty": -1}, "at least 0"),
        ([1, 2], {"distortion": np.nan}, "finite"),
        ([1, 2], {"count": 1, "min_length": 3}, "cannot be split"),
        ([1, 2], {"count": 1, "min_length": 2, "max_length": 1}, "max_length is 1"),
        ([1, 2], {"distortion": 0.1, "min_length": 2}, "below 0.25"),
    ],
)
def test_bad_requests(frames, options, message):
    with pytest.raises(HmmkitError, match=message):
        segment(frames, **options)
