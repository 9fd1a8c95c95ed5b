from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

from hmmkit import HmmkitError
from hmmkit.models import Mixtures
from hmmkit.training import aligned_moments, estimate_cmllr, map_means, mllr_means, transformed
from hmmkit.training.transforms import mllt_sums

MATRIX, SHIFT = np.array([[1.1, 0.2, 0], [-0.1, 0.9, 0.1], [0, 0.2, 1.2]]), np.array([0.5, -0.3, 0.2])


def models_of(rng, gaussians=1, dtype=np.float64):
    shape = 8, gaussians, 3
    weights = np.full(shape[:2], 1 / gaussians)
    return Mixtures.unshared(weights, rng.normal(0, 6, shape), rng.uniform(0.2, 2, shape)).astype(dtype)


def sample(rng, mixtures, count):
    components = rng.integers(len(mixtures.weights), size=count)
    return rng.normal(mixtures.means[components], np.sqrt(mixtures.variances[components])), mixtures.state_of[
        components
    ]


def test_cmllr_is_what_a_general_optimiser_finds(rng):
    mixtures = models_of(rng)
    frames, states = sample(rng, mixtures, 300)
    frames = frames @ MATRIX.T + SHIFT

    def cost(values):
        transform = values.reshape(3, 4)
        errors = (transformed(frames, transform) - mixtures.means[states]) ** 2 / mixtures.variances[states]
        return errors.sum(1).mean() / 2 - np.linalg.slogdet(transform[:, :3])[1]

    expected = minimize(cost, np.eye(3, 4).ravel()).x.reshape(3, 4)
    np.testing.assert_allclose(estimate_cmllr(mixtures, [(frames, states)], 1e-9), expected, atol=1e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_cmllr_undoes_a_distortion_of_mixtures(rng, dtype):
    mixtures = models_of(rng, 2, dtype)
    frames, states = sample(rng, mixtures, 20_000)
    heard, transform = frames @ MATRIX.T + SHIFT, None
    for _ in range(3):
        transform = estimate_cmllr(mixtures, [(heard, states)], 1, transform)
    assert abs(transformed(heard, transform) - frames).mean() < 0.02


def test_little_speech_changes_little(rng):
    mixtures = models_of(rng, 2)
    frames, states = sample(rng, mixtures, 2)
    np.testing.assert_allclose(estimate_cmllr(mixtures, [(frames, [-1, -1])]), np.eye(3, 4), atol=1e-9)
    np.testing.assert_allclose(estimate_cmllr(mixtures, [(frames, states)]), np.eye(3, 4), atol=0.05)
    moments = aligned_moments(mixtures, [(frames, states)])
    np.testing.assert_allclose(mllr_means(mixtures, moments, classes=np.arange(8)).means, mixtures.means, atol=0.01)
    with pytest.raises(HmmkitError, match="1 states for 2 frames"):
        estimate_cmllr(mixtures, [(frames, [0])])


def test_mllr_finds_each_class_its_transform(rng):
    mixtures = models_of(rng)
    for classes, moved in (None, np.arange(8) >= 0), (np.arange(8) // 4, np.arange(8) < 4):
        speaker = replace(mixtures, means=np.where(moved[:, None], mixtures.means @ MATRIX.T + SHIFT, mixtures.means))
        moments = aligned_moments(mixtures, [sample(rng, speaker, 40_000)])
        np.testing.assert_allclose(mllr_means(mixtures, moments, 1, classes).means, speaker.means, atol=0.07)


def test_map_averages_the_prior_and_the_frames(rng):
    mixtures, frames = models_of(rng), rng.normal(size=(30, 3))
    expected = mixtures.means.copy()
    expected[2] = (10 * expected[2] + frames.sum(0)) / 40
    np.testing.assert_allclose(map_means(mixtures, aligned_moments(mixtures, [(frames, [2] * 30)])).means, expected)


def test_mllt_removes_a_shared_correlation(rng):
    true = models_of(rng)
    frames, states = sample(rng, true, 20_000)
    frames, means, transform = frames @ MATRIX.T, true.means @ MATRIX.T, np.eye(3)
    for _ in range(20):
        x = frames @ transform.T
        variances = np.array([x[states == state].var(0) for state in range(8)])
        mixtures = replace(true, means=means @ transform.T, variances=variances)
        transform = mllt_sums(mixtures, [(x, states)]).best_transform() @ transform
    product = transform @ MATRIX
    np.testing.assert_allclose(product / np.diag(product)[:, None], np.eye(3), atol=0.04)
