from dataclasses import replace

import numpy as np
import pytest

from hmmkit import HmmkitError
from hmmkit.formats import read_mlf, read_mmf, read_parameters
from hmmkit.models import Mixtures, left_to_right, split, tie
from hmmkit.training import Accumulator, Updater, Utterance, fit_to_alignments, flat_start, reestimate
from tests import naive


@pytest.mark.parametrize("method", ["baum-welch", "viterbi"])
def test_the_likelihood_never_falls_and_training_says_why_it_stopped(rng, method):
    models = naive.chain_models(rng, "ab")
    utterances = [Utterance(str(n), rng.normal(size=(n, 3)), "ab") for n in (7, 12, 30)]
    training = reestimate(models, utterances, 200, accumulator=Accumulator(method))
    assert np.diff(training.history).min() > -1e-5 and training.history[-1] > training.history[0]
    assert training.stopped.startswith("converged")
    assert reestimate(models, utterances, 2).stopped == "reached the limit of 2 passes"


def test_a_flat_start_finds_the_models_that_made_the_data(rng):
    truth = naive.chain_models(rng, states=1, gaussians=1)
    truth = replace(truth, mixtures=replace(truth.mixtures, means=4 * truth.mixtures.means))
    transcripts = [rng.permutation(list("abc")) for _ in range(100)]
    utterances = [Utterance(str(n), naive.sample(rng, truth, units, 9), units) for n, units in enumerate(transcripts)]
    models = flat_start({name: left_to_right(1) for name in "abc"}, [each.frames for each in utterances])
    models = reestimate(models, utterances, 20).models
    np.testing.assert_allclose(models.mixtures.means, truth.mixtures.means, atol=0.25)
    assert models.matrix_of("a")[1, 1] == pytest.approx(0.8, abs=0.04)


def test_an_unvisited_state_is_unchanged_and_named(rng, caplog):
    models = naive.chain_models(rng, "ab", dtype=np.float32)
    trained = reestimate(models, [Utterance("u", rng.normal(size=(60, 3)), "a")]).models
    for state in models.states_of("b"):
        for before, after in zip(models.mixtures[state], trained.mixtures[state], strict=True):
            np.testing.assert_array_equal(before, after)
    np.testing.assert_array_equal(models.matrix_of("b"), trained.matrix_of("b"))
    assert "b[2], b[3], b[4]" in caplog.text


@pytest.mark.parametrize("own_floor", [True, False])
def test_silence_and_a_constant_column_keep_a_positive_variance(rng, own_floor):
    frames = np.concatenate([np.zeros((40, 3)), rng.normal(size=(40, 3))]) * [1, 1, 0] + 7
    models = split(flat_start({"a": left_to_right(2)}, [frames]), 2)
    floor = models.variance_floor if own_floor else np.float32(0.99e-6 * np.append(frames.var(0)[:2], 1))
    models = models if own_floor else replace(models, variance_floor=None)
    for _ in range(6):
        models = reestimate(models, [Utterance("u", frames, "a")]).models
        assert (floor > 0).all() and (models.mixtures.variances >= floor).all()


def test_a_shared_variance_is_pooled_around_the_new_means(rng):
    models = tie(naive.chain_models(rng, "ab", states=1, gaussians=1), "variance", [0, 1], "both")
    a, b = rng.normal(3, 1, (30, 3)), rng.normal(-2, 2, (50, 3))
    fitted = fit_to_alignments(models, [(a, [0] * 30), (b, [1] * 50)]).mixtures
    np.testing.assert_allclose(fitted.means, [a.mean(0), b.mean(0)])
    np.testing.assert_allclose(fitted.variances, [(30 * a.var(0) + 50 * b.var(0)) / 80])


def test_no_usable_utterance_is_an_error(rng):
    with pytest.raises(HmmkitError, match="no utterance could be used for training: u: no path: 3 frames"):
        reestimate(naive.chain_models(rng), [Utterance("u", np.zeros((1, 3)), "a")])


def htk_utterances(folder, script, labels):
    transcripts = read_mlf(folder / labels)
    paths = [folder / line for line in (folder / script).read_text().split()]
    return [Utterance(p.stem, read_parameters(p).frames, [label.name for label in transcripts[p.stem]]) for p in paths]


@pytest.mark.parametrize(("start", "result"), [("shared.mmf", "shared/shared.mmf"), ("mono2.mmf", "exact/mono2.mmf")])
def test_one_pass_gives_htks_model(data, start, result):
    folder = data / "htk-reference"
    utterances = htk_utterances(folder, "data/train.scp", "data/train.phones.mlf")
    updater = Updater(min_occupancy=0, min_examples=3, htk_variances=True)
    ours = reestimate(read_mmf(folder / "models" / start), utterances, updater=updater).models
    theirs = read_mmf(folder / "herest" / result)
    # HERest misjudges the Gaussian that f and th share: it gives cen6-mcen-b -70.8447 a frame,
    # but -70.8588, as we do, once the same densities are written out unshared. The next test covers that Gaussian.
    for name in theirs.names.keys() - ({"f", "th"} if start == "shared.mmf" else set()):
        np.testing.assert_allclose(ours.matrix_of(name), theirs.matrix_of(name), atol=1e-3)
        for a, b in zip(ours.states_of(name), theirs.states_of(name), strict=True):
            (weights, means, variances), expected = ours.mixtures[a], theirs.mixtures[b]
            np.testing.assert_allclose(weights, expected[0], atol=1e-3)
            assert (abs(means - expected[1]) < 1e-3 * np.sqrt(variances)).all()
            np.testing.assert_allclose(variances, expected[2], rtol=1e-3)


def test_a_shared_gaussian_pools_the_statistics_of_its_unshared_twins(data):
    folder = data / "htk-reference"
    utterances = htk_utterances(folder, "data/train.scp", "data/train.phones.mlf")
    models = read_mmf(folder / "models/shared.mmf")
    mixtures, shared = models.mixtures, models.macros["gaussian"]["M_weak"]
    twins = Mixtures.unshared(mixtures.weights, *mixtures.parameters(mixtures.gaussian_of), mixtures.sizes)
    moments = Accumulator().collect(replace(models, mixtures=twins, macros={}), utterances)[0].moments
    users = mixtures.gaussian_of == shared
    count, sums, squares = (part[users].sum(0) for part in (moments.occupancy, moments.sums, moments.squares))
    training = reestimate(models, utterances)
    mean, variance = training.models.mixtures.parameters(shared)
    np.testing.assert_allclose(mean, moments.centre + sums / count, rtol=1e-5)
    np.testing.assert_allclose(variance, squares / count - (sums / count) ** 2, rtol=1e-5)
    [fit] = [outcome.value for outcome in training.outcomes if outcome.name == "cen6-mcen-b"]
    assert fit.log_likelihood / fit.frames == pytest.approx(-70.85881, abs=1e-4)


@pytest.mark.parametrize(("script", "expected"), [("short.scp", -51.86033), ("long.scp", -64.44120)])
def test_the_average_log_probability_is_htks(data, script, expected):
    folder = data / "htk-workload"
    statistics, _ = Accumulator().collect(read_mmf(folder / "models.mmf"), htk_utterances(folder, script, "labels.mlf"))
    assert statistics.average_log_likelihood == pytest.approx(expected, abs=1e-4)
