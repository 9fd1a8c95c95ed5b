from unittest import mock

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from hmmkit import HmmkitError, Workers
from hmmkit.graphs import compile_network
from hmmkit.training import Accumulator, Utterance, accumulation, trellis
from tests import naive


def by_enumeration(models, frames, walks, shares):
    mixtures = models.mixtures
    posteriors, transitions = (
        np.zeros((len(frames), len(mixtures))),
        np.zeros(len(models.transitions.probabilities)),
    )
    units = np.zeros(len(models.units))
    for walk, share in zip(walks, shares, strict=True):
        posteriors[np.arange(len(frames)), walk.states] += share
        for name, row, column in walk.moves:
            matrix = models.transition_of[models.names[name]]
            transitions[models.transitions.offsets[matrix] + row * models.transitions.sizes[matrix] + column] += share
        for name, *_ in walk.units:
            units[models.units.index(name)] += share
    weights = np.hstack(
        [posteriors[:, [s]] * softmax(naive.component_scores(mixtures, s, frames), 1) for s in range(len(mixtures))]
    )
    return weights, transitions, units


@pytest.mark.parametrize("method", ["baum-welch", "viterbi"])
@pytest.mark.parametrize("seed", range(25))
def test_statistics_equal_the_sum_over_every_path(seed, method):
    rng = np.random.default_rng(seed)
    dtype, tolerance = [(np.float64, 1e-9), (np.float32, 2e-5)][seed % 2]
    models, network = naive.random_models(rng, dtype), naive.random_network(rng)
    frames = rng.normal(size=(rng.integers(3, 6), 3)).astype(dtype)
    walks = naive.every_path(models, network, naive.log_likelihoods(models.mixtures, frames))
    utterance = Utterance("u", frames, compile_network(models, network))
    statistics, [outcome] = Accumulator(method, np.inf, negligible=0).collect(models, [utterance])
    assert outcome.status == ("done" if walks else "failed")
    if not walks:
        return
    if method == "viterbi":
        walks = [max(walks, key=lambda walk: walk.score)]
    scores = [walk.score for walk in walks]
    weights, transitions, units = by_enumeration(models, frames, walks, softmax(scores))
    centred = frames.astype(float) - statistics.moments.centre
    assert statistics.log_likelihood == pytest.approx(logsumexp(scores), abs=tolerance)
    np.testing.assert_allclose(statistics.moments.occupancy, weights.sum(0), atol=tolerance)
    np.testing.assert_allclose(statistics.moments.sums, weights.T @ centred, atol=tolerance)
    np.testing.assert_allclose(statistics.moments.squares, weights.T @ centred**2, atol=tolerance)
    np.testing.assert_allclose(statistics.transitions, transitions, atol=tolerance)
    np.testing.assert_allclose(statistics.units, units, atol=tolerance)


def corpus(rng, models, count, length=8):
    transcripts = [rng.choice(models.units, length).tolist() for _ in range(count)]
    return [Utterance(f"u{n:02}", naive.sample(rng, models, units), units) for n, units in enumerate(transcripts)]


def test_statistics_add(rng):
    models = naive.chain_models(rng)
    utterances = corpus(rng, models, 5)
    a, b, both = (Accumulator().collect(models, part)[0] for part in (utterances[:2], utterances[2:], utterances))
    np.testing.assert_allclose((a + b).moments.table, both.moments.table, atol=1e-10)
    np.testing.assert_allclose((a + b).transitions, both.transitions)
    assert (a + b).log_likelihood == pytest.approx(both.log_likelihood)
    assert both.moments.occupancy.sum() == pytest.approx(both.frames, rel=1e-5)
    with pytest.raises(HmmkitError, match="same models"):
        a + Accumulator().collect(naive.chain_models(rng), utterances)[0]


def test_workers_and_order_change_no_bit(rng, monkeypatch):
    monkeypatch.setattr(accumulation, "_CHUNK_FRAMES", 100)
    models = naive.chain_models(rng, dtype=np.float32)
    utterances = corpus(rng, models, 30)
    one, outcomes = Accumulator().collect(models, utterances, Workers(1))
    four, again = Accumulator().collect(models, utterances[::-1], Workers(4))
    assert np.array_equal(one.moments.table, four.moments.table) and outcomes == again


def test_a_trellis_in_many_runs_gives_the_same(rng, monkeypatch):
    models = naive.chain_models(rng)
    utterances = corpus(rng, models, 1, length=30)
    whole, _ = Accumulator().collect(models, utterances)
    monkeypatch.setattr(trellis, "_RUN_ENTRIES", 10)
    pieces, _ = Accumulator().collect(models, utterances)
    np.testing.assert_allclose(pieces.moments.table, whole.moments.table, atol=1e-10)
    monkeypatch.setattr(trellis, "MAX_TRELLIS_BYTES", 10_000)
    assert "narrow the beam" in Accumulator().collect(models, utterances)[1][0].reason


@pytest.mark.parametrize("method", ["baum-welch", "viterbi"])
def test_every_utterance_has_a_status(rng, method):
    models = naive.chain_models(rng)
    [good] = corpus(rng, models, 1)
    rushed = Utterance("v", 5 * rng.normal(size=(24, 3)), good.transcript)
    short, unknown = Utterance("w", good.frames[:5], good.transcript), Utterance("x", good.frames, ["aa"])
    statistics, outcomes = Accumulator(method, beam=20).collect(models, [good, rushed, short, unknown])
    assert [outcome.status for outcome in outcomes] == ["done", "retried", "failed", "failed"]
    assert outcomes[2].reason == "w: no path: 24 frames are needed, but there are only 5"
    assert outcomes[3].reason == 'x: there is no model named "aa" (closest: "a")'
    assert statistics.frames == len(good.frames) + 24


@pytest.mark.parametrize("method", ["baum-welch", "viterbi", "segmental"])
def test_utterances_give_the_same_in_a_batch_as_alone(rng, method, monkeypatch):
    models = naive.chain_models(rng)
    utterances = corpus(rng, models, 12, length=3)
    utterances[3] = utterances[3]._replace(frames=utterances[3].frames[:2])
    utterances[5] = utterances[5]._replace(frames=utterances[5].frames[:0])
    utterances[7] = utterances[7]._replace(transcript=[])
    monkeypatch.setattr(trellis, "_RUN_ENTRIES", 50)
    with mock.patch.object(Accumulator, "_add_alone", autospec=True, side_effect=Accumulator._add_alone) as add_alone:
        together, outcomes = Accumulator(method).collect(models, utterances)
    assert add_alone.call_count == 3
    monkeypatch.setattr(accumulation, "BATCH_FRAMES", 0)
    alone, again = Accumulator(method).collect(models, utterances)
    assert outcomes == again and [outcome.status for outcome in outcomes].count("failed") == 3
    np.testing.assert_allclose(together.moments.table, alone.moments.table, atol=1e-10)
    np.testing.assert_allclose(together.transitions, alone.transitions)
    np.testing.assert_allclose(together.units, alone.units)


@pytest.mark.parametrize("method", ["viterbi", "segmental"])
def test_a_long_utterance_gives_the_same_with_no_trellis(rng, method, monkeypatch):
    models = naive.chain_models(rng)
    said = rng.choice(list("abc"), 700).tolist()
    utterances = [*corpus(rng, models, 2), Utterance("z", naive.sample(rng, models, said), said)]
    with mock.patch.object(accumulation, "Trellis", side_effect=trellis.Trellis) as trellises:
        searched, outcomes = Accumulator(method).collect(models, utterances)
    assert max(len(call.args[1].frames) for call in trellises.call_args_list) < 1000 < outcomes[-1].value.frames
    monkeypatch.setattr(accumulation, "_MOST_VITERBI_CELLS", np.inf)
    whole, _ = Accumulator(method).collect(models, utterances)
    np.testing.assert_allclose(searched.moments.table, whole.moments.table, atol=1e-9)
    for name in "transitions", "units", "log_likelihood", "frames":
        np.testing.assert_allclose(getattr(searched, name), getattr(whole, name))
