import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hmmkit import HmmkitError, NoPathError, hmm
from hmmkit.hmm import trellis
from hmmkit.hmm.chain import Chain

pytestmark = pytest.mark.filterwarnings("ignore:divide by zero encountered in log")


def random_problem(rng, frames, states, spread, sparse):
    transmat = rng.dirichlet(np.ones(states), states)
    if sparse:
        transmat = transmat * (rng.random(transmat.shape) < 1.5 / states) + 0.3 * np.eye(states)
        transmat += rng.choice([0.2, 1e-250], states)[:, None] * np.roll(np.eye(states), 1, 1)
    startprob = np.eye(states)[0] if sparse else rng.dirichlet(np.ones(states))
    return rng.normal(-3, spread, (frames, states)), startprob, transmat / transmat.sum(1, keepdims=True)


def every_path(scores, startprob, transmat, end_states, durations):
    frames, states = scores.shape
    for path in itertools.product(range(states), repeat=frames):
        runs = [(state, len(list(run))) for state, run in itertools.groupby(path)]
        if path[-1] in end_states and all(length >= durations[state] for state, length in runs):
            counts = np.zeros((states, states))
            for (state, length), following in itertools.zip_longest(runs, runs[1:]):
                counts[state, state] += length - durations[state]
                if following:
                    counts[state, following[0]] += 1
            total = np.log(startprob[path[0]]) + scores[range(frames), path].sum()
            total += counts[counts > 0] @ np.log(transmat[counts > 0])
            if total > -np.inf:
                yield total, path, counts


def in_logs(scores, startprob, transmat):
    logs, alpha, beta = np.log(transmat), np.zeros(scores.shape), np.zeros(scores.shape)
    alpha[0] = best = np.log(startprob) + scores[0]
    for frame in range(1, len(scores)):
        alpha[frame] = np.logaddexp.reduce(alpha[frame - 1, :, None] + logs) + scores[frame]
        beta[-1 - frame] = np.logaddexp.reduce(logs + scores[-frame] + beta[-frame], axis=1)
        best = (best[:, None] + logs).max(0) + scores[frame]
    total = np.logaddexp.reduce(alpha[-1])
    counts = np.exp(alpha[:-1, :, None] + logs + (scores + beta)[1:, None] - total).sum(0)
    filtered = np.exp(alpha - np.logaddexp.reduce(alpha, axis=1, keepdims=True))
    return total, filtered, np.exp(alpha + beta - total), counts, best.max()


@pytest.mark.parametrize("seed", range(24))
def test_against_every_path(seed):
    rng = np.random.default_rng(seed)
    problem = random_problem(rng, 7, 3, [1, 900][seed % 2], sparse=seed % 4 > 1)
    problem[0][rng.integers(7), 2] = -np.inf
    ends, durations = [[0, 1, 2], [1], [0, 2]][seed % 3], rng.integers(1, 2 + 2 * (seed > 11), 3)
    options = {"end_states": ends, "min_duration": durations}
    totals, paths, counts = map(np.array, zip(*every_path(*problem, ends, durations), strict=True))
    total, order = np.logaddexp.reduce(totals), np.argsort(-totals)
    shares = np.exp(totals - total)

    assert hmm.forward(*problem, **options).log_likelihood == pytest.approx(total, rel=1e-12)
    smoothed = hmm.forward_backward(*problem, **options)
    assert_allclose(smoothed.posteriors, np.tensordot(shares, np.eye(3)[paths], 1), atol=1e-11)
    assert_allclose(smoothed.transitions, np.tensordot(shares, counts, 1), atol=1e-11)
    assert_array_equal(hmm.viterbi(*problem, **options).states, paths[order[0]])
    ranked = hmm.n_best(*problem, 12, **options)
    assert_allclose([path.log_probability for path in ranked], totals[order[:12]])
    assert_array_equal([path.states for path in ranked], paths[order[:12]])


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("spread", [2, 400])
@pytest.mark.parametrize("states", [1, 2, 3, 4, 5, 8, 9, 16, 17, 35])
def test_against_logs_with_checkpoints(monkeypatch, rng, states, spread, sparse):
    monkeypatch.setattr(trellis, "_PIECE_CELLS", 1)
    monkeypatch.setattr(trellis, "_PIECE_FRAMES", 128)
    monkeypatch.setattr(trellis, "_KEPT_CELLS", (1300 * states,) * 2)
    problem = scores, startprob, transmat = random_problem(rng, 513, states, spread, sparse)
    total, filtered, posteriors, counts, best = in_logs(*problem)
    assert_allclose(hmm.forward(*problem).probabilities, filtered, atol=1e-8)
    smoothed = hmm.forward_backward(*problem)
    assert smoothed.log_likelihood == pytest.approx(total, rel=1e-12)
    assert_allclose(smoothed.posteriors, posteriors, atol=1e-8)
    assert_allclose(smoothed.transitions, counts, rtol=1e-8, atol=1e-8)
    score, path = hmm.viterbi(*problem)
    steps = np.log(startprob[path[0]]) + np.log(transmat[path[:-1], path[1:]]).sum()
    assert_allclose([score, steps + scores[range(513), path].sum()], best, rtol=1e-12)


@pytest.mark.parametrize("spread", [0.1, 3, 400])
@pytest.mark.parametrize(
    ("states", "steps"), [(2, [0, 1]), (8, [0, 1]), (9, [0, 1, 2]), (7, range(7)), (40, [0, 1]), (35, [0, 1, 7])]
)
def test_bands_against_logs(monkeypatch, rng, states, steps, spread):
    monkeypatch.setattr(trellis, "_PIECE_CELLS", 1)
    monkeypatch.setattr(trellis, "_PIECE_FRAMES", 128)
    monkeypatch.setattr(trellis, "_KEPT_CELLS", (1300 * states,) * 2)
    transmat = sum(np.eye(states, k=step) for step in steps) * rng.uniform(0.1, 1, (states, states))
    transmat /= transmat.sum(1, keepdims=True)
    problem = scores, startprob, _ = rng.normal(-3, spread, (513, states)), np.eye(states)[0], transmat
    scores[rng.integers(1, 513, 9), 0] = -np.inf
    assert Chain(startprob, transmat, None, 1).shape.bands
    total, _, posteriors, counts, _ = in_logs(*problem)
    smoothed = hmm.forward_backward(*problem)
    assert smoothed.log_likelihood == pytest.approx(total, rel=1e-12)
    assert_allclose(smoothed.posteriors, posteriors, atol=1e-8)
    assert_allclose(smoothed.transitions, counts, rtol=1e-8, atol=1e-8)


def test_an_outlier_costs_the_frames_after_it_no_precision(rng):
    scores, chain = rng.normal(size=(90, 3)), ([1, 0, 0], [[0.9, 0.1, 0], [0, 0.9, 0.1], [0, 0, 1]])
    scores[0] = 0
    wanted = hmm.forward_backward(scores, *chain).posteriors
    scores[0] = -1e18
    assert_allclose(hmm.forward_backward(scores, *chain).posteriors, wanted, atol=1e-12)


def test_a_state_far_below_underflow_can_still_win():
    scores = np.repeat([[0.0, -100], [-300, 0]], [50, 20], axis=0)
    smoothed = hmm.forward_backward(scores, [0.5, 0.5], np.eye(2))
    assert smoothed.log_likelihood == pytest.approx(np.log(0.5) - 5000)
    assert_allclose(smoothed.posteriors[:, 1], 1)


def test_more_nodes_than_a_byte_can_name():
    scores = np.log(np.eye(2) * 0.8 + 0.1)[np.repeat([0, 1, 0, 1], [300, 5, 100, 250])]
    path = hmm.viterbi(scores, [0.5, 0.5], np.full((2, 2), 0.5) + 0.4 * (2 * np.eye(2) - 1), min_duration=200)
    assert_array_equal(path.states, np.repeat([0, 1], [405, 250]))


@pytest.mark.parametrize("function", [hmm.forward_backward, hmm.viterbi, lambda *a, **k: hmm.n_best(*a, 2, **k)])
def test_no_path(function):
    chain = [1, 0, 0], [[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]]
    assert hmm.forward(np.zeros((2, 3)), *chain, end_states=[2]).log_likelihood == -np.inf
    with pytest.raises(NoPathError, match="has 2 frames, and needs at least 3"):
        function(np.zeros((2, 3)), *chain, end_states=[2])
    scores = np.zeros((5, 3))
    scores[2] = -np.inf
    with pytest.raises(NoPathError, match="probability zero"):
        function(scores, *chain)
    total, filtered = hmm.forward(scores, *chain)
    assert (total, filtered.sum(1).tolist()) == (-np.inf, [1, 1, 0, 0, 0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scores": [[0, 0], [0, np.nan]]}, "frame 1 of sequence 0 holds nan in column 1"),
        ({"scores": [[np.inf, 0]]}, "holds inf"),
        ({"scores": np.zeros((2, 3))}, r"shape \(2, 3\)"),
        ({"scores": np.zeros((0, 2))}, r"shape \(0, 2\)"),
        ({"transmat": [[1, 0], [0.5, 0.51]]}, "row 1 of transmat sums to 1.01"),
        ({"startprob": np.log([0.5, 0.5])}, "at least 0"),
        ({"end_states": [2]}, "end_states holds 2"),
        ({"min_duration": 0}, "min_duration"),
        ({"min_duration": 10**9}, "limit"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(HmmkitError, match=message):
        hmm.viterbi(**{"scores": np.zeros((2, 2)), "startprob": [1, 0], "transmat": np.eye(2)} | change)


@pytest.mark.parametrize("penalty", [1e14, 1e16, 1e30])
def test_posteriors_sum_to_one_when_every_path_pays_a_huge_penalty(penalty):
    scores = -penalty * np.array([[1, 1, 0], [1, 1, 1], [0, 1, 1], [1, 1, 0]])
    cycle = [[0.5, 0.5, 0], [0, 0.5, 0.5], [0.5, 0, 0.5]]
    assert_allclose(hmm.forward_backward(scores, [1, 0, 0], cycle).posteriors.sum(1), 1)
