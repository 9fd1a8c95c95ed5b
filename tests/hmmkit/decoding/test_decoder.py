from dataclasses import replace

import numpy as np
import pytest

from hmmkit import HmmkitError, NoPathError
from hmmkit.decoding import Decoder
from hmmkit.formats import read_mlf, read_mmf, read_parameters
from hmmkit.graphs import Network, compile_network, loop_graph, transcript_graph
from hmmkit.models import Mixtures, ModelSet, left_to_right, log_likelihoods
from tests import naive


def staircase(dtype=np.float32):
    mixtures = Mixtures.unshared(np.ones((3, 1)), np.array([0, 10, 20], dtype).reshape(3, 1, 1), np.ones((3, 1, 1)))
    return ModelSet.unshared({"a": left_to_right(3)}, mixtures)


@pytest.mark.parametrize("seed", range(40))
def test_the_path_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    models, network = naive.random_models(rng), naive.random_network(rng)
    frames = rng.normal(size=(rng.integers(0, 6), 3))
    walks = naive.every_path(models, network, naive.log_likelihoods(models.mixtures, frames), 2.0, -0.7)
    for detail in "words", "units", "states":
        decoder = Decoder(models, compile_network(models, network), lm_scale=2.0, penalty=-0.7, detail=detail)
        if not walks:
            with pytest.raises(NoPathError):
                decoder.decode(frames)
            continue
        path, top = decoder.decode(frames), max(walk.score for walk in walks)
        assert path.score == pytest.approx(top)
        assert any(same(path, walk) for walk in walks if walk.score > top - 1e-9)


def same(path, walk):
    totals = np.cumsum([word.score for word in path.words])
    found, wanted = (
        [(word.name, word.end, total) for word, total in zip(path.words, totals, strict=True)],
        walk.words,
    )
    if path.detail != "words":
        found, wanted = found + path.units, wanted + walk.units
    if path.detail == "states" and tuple(path.state_sequence) != walk.states:
        return False
    return len(found) == len(wanted) and all(a == pytest.approx(b) for a, b in zip(found, wanted, strict=True))


def test_states_have_names_times_and_scores():
    models = staircase(np.float64)
    path = Decoder(models, transcript_graph(models, "a"), detail="states").decode([[0], [0], [10], [20], [20]])
    density, stay, move = -0.5 * np.log(2 * np.pi), np.log(0.6), np.log(0.4)
    expected = [
        ("a[2]", 0, 2, 2 * density + stay + move),
        ("a[3]", 2, 3, move + density),
        ("a[4]", 3, 5, move + 2 * density + stay),
    ]
    assert path.states == [pytest.approx(span) for span in expected]


@pytest.mark.parametrize("beam", [np.inf, 8.0])
def test_pieces_and_given_scores_change_nothing(rng, beam):
    models = naive.chain_models(rng, dtype=np.float32)
    frames = naive.sample(rng, models, rng.choice(list("abc"), 40))
    decoder = Decoder(models, loop_graph(models), beam=beam, detail="states")
    whole, search = decoder.decode(frames), decoder.start()
    for piece in np.split(frames, np.sort(rng.integers(0, len(frames), 12))):
        search.advance(piece)
    assert search.partial().words[:20] == whole.words[:20]
    assert search.finish().states == whole.states
    assert decoder.decode_scores(log_likelihoods(models.mixtures, frames)).states == whole.states
    with pytest.raises(HmmkitError, match="finished"):
        search.advance(frames)


def test_a_long_search_collects_its_garbage_and_keeps_its_precision():
    models, repeats = staircase(), 30_000
    frames = np.tile(np.float32([[0], [10], [10], [20]]), (repeats, 1))
    path = Decoder(models, loop_graph(models), detail="states").decode(frames)
    assert np.array_equal(path.state_sequence, np.tile([0, 1, 1, 2], repeats))
    each = -2 * np.log(2 * np.pi) + 3 * np.log(0.4) + np.log(0.6)
    assert path.score == pytest.approx(repeats * each, rel=1e-6)


def test_the_path_ends_in_the_last_state_by_a_wider_beam_if_need_be():
    models, frames = staircase(), np.zeros((6, 1))
    graph = transcript_graph(models, "a")
    exact, narrow = (Decoder(models, graph, beam=beam, detail="states").decode(frames) for beam in (np.inf, 20))
    assert exact.state_sequence.tolist() == narrow.state_sequence.tolist() == [0, 0, 0, 0, 1, 2]
    assert narrow.retried and not exact.retried
    with pytest.raises(NoPathError, match="within a beam of 30"):
        Decoder(models, graph, beam=[20, 30]).decode(frames)
    with pytest.raises(NoPathError, match="3 frames are needed, but there are only 2"):
        Decoder(models, graph).decode(frames[:2])


def test_a_frame_that_is_absurd_leaves_the_rest_their_precision():
    models = staircase(np.float64)
    frames = np.array([0, 0, 4.999, 5.001, 10, 20])[:, None]
    decoder = Decoder(models, transcript_graph(models, "a"), detail="states")
    scores = log_likelihoods(models.mixtures, frames)
    scores[0] = -1e30
    assert decoder.decode_scores(scores).state_sequence.tolist() == [0, 0, 0, 1, 1, 2]


@pytest.mark.parametrize("seed", range(10))
def test_passing_over_junctions_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    models, network = naive.random_models(rng), naive.random_network(rng, junctions=30, links=8)
    quiet = rng.random(len(network.words)) < 0.7
    network = replace(network, words=np.where(quiet, -1, network.words), weights=np.where(quiet, 0, network.weights))
    graph, frames = compile_network(models, network), rng.normal(size=(90, 3))
    direct, stepwise = (Decoder(models, graph, penalty=1.0, detail=detail) for detail in ("words", "units"))
    assert (direct.arcs.targets != stepwise.arcs.targets).any()
    assert direct.decode(frames).score == pytest.approx(stepwise.decode(frames).score)
    assert direct.decode(frames).words == [pytest.approx(word) for word in stepwise.decode(frames).words]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_selection_puts_sketches_in_place_of_unlikely_states(rng, dtype):
    models = naive.chain_models(rng, "abcdefg", gaussians=3, width=6, dtype=dtype)
    spread = 2 * rng.normal(size=(21, 6)).repeat(3, axis=0)
    models = replace(models, mixtures=replace(models.mixtures, means=(models.mixtures.means + spread).astype(dtype)))
    frames = naive.sample(rng, models, rng.choice(models.units, 12))
    scores, sketched = naive.selected_log_likelihoods(models.mixtures, frames, margin=1.0)
    assert 0.1 < sketched.mean() < 0.9
    for graph in loop_graph(models), transcript_graph(models, "abcdefg"):  # which has to use unlikely states
        decoder = Decoder(models, graph, selection=1.0, detail="states")
        expected = [pytest.approx(state, abs=1e-3) for state in decoder.decode_scores(scores).states]
        assert decoder.decode(frames).states == expected
    assert decoder.decode(frames).score != pytest.approx(Decoder(models, graph).decode(frames).score)
    with pytest.raises(HmmkitError, match="selection is 0"):
        Decoder(models, graph, selection=0)


def test_a_frame_far_from_every_mean():
    models = staircase()
    path = Decoder(models, transcript_graph(models, "a"), detail="states").decode([[0], [-50], [10], [70], [20]])
    assert path.state_sequence.tolist() == [0, 0, 1, 2, 2] and np.isfinite(path.score)


def test_given_scores_may_be_impossible_but_not_nan():
    models = staircase()
    decoder, scores = Decoder(models, transcript_graph(models, "a"), detail="states"), np.zeros((5, 3))
    scores[2:, :2] = -np.inf
    assert decoder.decode_scores(scores).state_sequence.tolist() == [0, 1, 2, 2, 2]
    scores[3] = -np.inf
    with pytest.raises(NoPathError, match="probability of zero"):
        decoder.decode_scores(scores)
    scores[1, 2] = np.nan
    with pytest.raises(HmmkitError, match="frame 1 has the score nan for state 2"):
        decoder.decode_scores(scores)


@pytest.mark.parametrize(("penalty", "expected"), [(16, "full.mlf"), (0, "full_p0.mlf")])
def test_the_labels_are_htks(data, penalty, expected):
    folder = data / "htk-workload"
    models = read_mmf(folder / "models.mmf")
    # HTK's network holds log(1 / 128) to two places.
    decoder = Decoder(models, loop_graph(models), lm_scale=4.85 / np.log(128), penalty=penalty)
    labels = differing = 0
    for name, theirs in read_mlf(folder / "expected" / expected).items():
        path = decoder.decode(read_parameters(folder / "mfc" / f"{name}.mfc").frames)
        assert path.score == pytest.approx(sum(label.score for label in theirs), rel=1e-6)
        spans = {(label.name, round(label.start * 100), round(label.end * 100)) for label in theirs}
        labels, differing = labels + len(spans), differing + len(spans - {word[:3] for word in path.words})
    assert differing <= labels / 1000  # near-ties


def test_max_active_limits_the_tokens_and_keeps_the_best(rng):
    models = naive.chain_models(rng, [str(unit) for unit in range(40)], gaussians=1, width=20)
    frames = naive.sample(rng, models, rng.choice(models.units, 20))
    search = Decoder(models, loop_graph(models), max_active=50).start()
    for frame in frames:
        search.advance([frame])
        assert 40 <= len(search._emitting) <= 50
    assert search.finish().words == Decoder(models, loop_graph(models)).decode(frames).words


def test_the_word_beam_drops_a_word_that_ends_badly():
    models = ModelSet.unshared(
        dict.fromkeys("abcd", left_to_right(1, stay=0)), naive.random_mixtures(np.random.default_rng(0), [1] * 4)
    )
    network = Network([0, 0, 1, 2], [1, 2, 3, 3], [0, 1, 2, 3], [0] * 4, "ABCD", 4, 0, 3, units=[0, 1, 2, 3])
    graph, scores = compile_network(models, network), [[0, -5, -99, -99], [-99, -99, -9, 0]]
    for word_beam, expected in (4, ["A", "C"]), (6, ["B", "D"]):
        assert [
            word.name for word in Decoder(models, graph, word_beam=word_beam).decode_scores(scores).words
        ] == expected


def test_an_error_blames_the_pruning_that_lost_the_path():
    models = staircase()
    with pytest.raises(NoPathError, match="max_active"):
        Decoder(models, transcript_graph(models, "a"), max_active=1).decode(np.zeros((6, 1)))


def test_a_partial_result_if_asked():
    models, frames = staircase(), [[0], [10], [20], [0]]
    decoder = Decoder(models, transcript_graph(models, "aa"), allow_partial=True, lattice_beam=5)
    search = decoder.start()
    search.advance(frames)
    for path in decoder.decode(frames), search.finish():
        assert not path.complete and [word[:3] for word in path.words] == [("a", 0, 3)]
        assert path.confidences == [1]
    assert decoder.decode([*frames, [10], [20]]).complete


def test_thousands_of_junctions_are_passed_in_order(rng):
    models, size = staircase(np.float64), 3000
    sources = np.append(np.arange(size), rng.integers(0, size - 1, size))
    targets = np.append(np.arange(1, size + 1), rng.integers(sources[size:] + 1, size))
    weights, best = -rng.random(2 * size) * (targets - sources), np.append(0, np.full(size, -np.inf))
    for link in np.argsort(sources):
        best[targets[link]] = max(best[targets[link]], best[sources[link]] + weights[link])
    network = Network(sources, targets, np.full(2 * size, -1), weights, [], size + 1, 0, size, np.full(2 * size, -1))
    assert Decoder(models, compile_network(models, network)).decode(np.empty((0, 1))).score == pytest.approx(best[-1])
