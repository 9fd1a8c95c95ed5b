import numpy as np
import pytest
from scipy.special import softmax
from sklearn.mixture import GaussianMixture

from hmmkit import HmmkitError
from hmmkit.models import log_likelihoods
from hmmkit.training import fit_gmm, fit_hierarchy
from tests import naive


def test_em_steps_are_scikit_learns(rng):
    frames = rng.normal(size=(600, 4)) + 3 * rng.integers(0, 2, (600, 4))
    weights, means, variances = fit_gmm(frames, 5, iterations=0)[0]
    start = {"weights_init": weights, "means_init": means, "precisions_init": 1 / variances}
    with pytest.warns(match="converge"):
        theirs = GaussianMixture(5, covariance_type="diag", max_iter=6, tol=0, reg_covar=0, **start).fit(frames)
    ours = fit_gmm(frames, 5, iterations=6, tolerance=0, stretch=1)[0]
    for a, b in zip(ours, (theirs.weights_, theirs.means_, theirs.covariances_), strict=True):
        np.testing.assert_allclose(a, b, atol=2e-3)  # posteriors under 1e-4 are left out
    plain, stretched = (log_likelihoods(fit_gmm(frames, 5, iterations=6, stretch=s), frames).mean() for s in (1, 1.8))
    assert stretched > plain


@pytest.mark.parametrize("frames", [np.zeros((50, 2)), np.ones((1, 2)), np.arange(18.0).reshape(9, 2)])
def test_silence_and_few_frames_give_a_finite_mixture(frames):
    mixture = fit_gmm(frames, 16)
    assert mixture.sizes[0] <= max(len(frames) // 4, 1) and np.isfinite(log_likelihoods(mixture, frames)).all()


def naive_step(songs, y, w, mu, s):
    h, parts = [], [part for song in songs for part in zip(*song, strict=True)]
    for y_d, song in zip(y, songs, strict=True):
        for p, m, v in zip(*song, strict=True):
            g = -0.5 * (np.log(2 * np.pi * s) + ((m - mu) ** 2 + v) / s).sum(1)
            h.append(y_d * softmax(np.log(w) + len(song[0]) * p * g))
    (p, m, v), h = map(np.array, zip(*parts, strict=True)), np.array(h)
    z = h * p[:, None] / (h * p[:, None]).sum(0)
    mu = z.T @ m
    return h.sum(0) / (y @ songs.sizes), mu, np.array([z[:, r] @ (v + (m - mu[r]) ** 2) for r in range(len(w))])


@pytest.mark.parametrize("seed", range(5))
def test_hierarchical_em_equals_its_naive_twin(seed):
    rng = np.random.default_rng(seed)
    songs, y = naive.random_mixtures(rng, [4] * 11 + [2]), rng.random(12) * (np.arange(12) != 3)
    expected = fit_hierarchy(songs, y, 3, iterations=0)[0]
    for _ in range(5):
        expected = naive_step(songs, y, *expected)
    for ours, theirs in zip(fit_hierarchy(songs, y, 3, iterations=5, tolerance=0)[0], expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-9)


def test_one_gaussian_has_the_pooled_moments(rng):
    songs, y = naive.random_mixtures(rng, [3] * 6), rng.random(6)
    shares = np.repeat(y, 3) * songs.weights / y.sum()
    _, [mean], [variance] = fit_hierarchy(songs, y, 1)[0]
    np.testing.assert_allclose(mean, shares @ songs.means)
    np.testing.assert_allclose(variance, shares @ (songs.variances + songs.means**2) - mean**2)
    with pytest.raises(HmmkitError, match="6 weights are needed"):
        fit_hierarchy(songs, np.zeros(6), 1)
