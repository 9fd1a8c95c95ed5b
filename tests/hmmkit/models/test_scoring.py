from dataclasses import replace

import numpy as np
import pytest

from hmmkit import HmmkitError
from hmmkit.kernels.gaussians import score_frames
from hmmkit.models import Mixtures, log_likelihoods
from tests import naive


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-6), (np.float64, 1e-13)])
@pytest.mark.parametrize(("width", "frames"), [(1, 1), (2, 31), (39, 33), (120, 100), (5, 0)])
def test_scores_equal_the_naive_twin(rng, dtype, tolerance, width, frames):
    mixtures = naive.random_mixtures(rng, [1, 2, 3, 4, 5, 7, 16, 64], width, dtype)
    x = rng.normal(size=(frames, width)).astype(dtype)
    scores = log_likelihoods(mixtures, x)
    assert scores.dtype == dtype
    np.testing.assert_allclose(scores, naive.log_likelihoods(mixtures, x), rtol=tolerance)


def test_a_subset_gives_the_same_columns(rng):
    mixtures, x = naive.random_mixtures(rng, [3, 1, 8, 2]), rng.normal(size=(40, 3))
    np.testing.assert_array_equal(log_likelihoods(mixtures, x, [3, 0, 3]), log_likelihoods(mixtures, x)[:, [3, 0, 3]])
    with pytest.raises(HmmkitError, match="holds 4, outside the range 0 to 3"):
        log_likelihoods(mixtures, x, [4])


def test_means_far_from_zero_do_not_cancel_in_float32(rng):
    prices = naive.random_mixtures(rng, [4, 4], dtype=np.float32)
    prices = replace(prices, means=prices.means + np.float32(1e6))
    x = (1e6 + rng.normal(size=(50, 3))).astype(np.float32)
    np.testing.assert_allclose(log_likelihoods(prices, x), naive.log_likelihoods(prices, x), atol=1e-4)


def test_a_floored_silence_state_among_ordinary_ones(rng):
    means = np.float32([[[-160, 0, 0]], [[20, 5, -5]]])
    mixtures = Mixtures.unshared([[1], [1]], means, [[[1e-6] * 3], [[30] * 3]])
    x = np.concatenate([means[0], means[1] + rng.normal(size=(9, 3)).astype(np.float32)])
    np.testing.assert_allclose(log_likelihoods(mixtures, x), naive.log_likelihoods(mixtures, x), rtol=1e-5)


def test_an_outlier_and_a_weight_of_zero_stay_finite():
    mixtures = Mixtures.unshared([[0, 1]], np.float32([[[50], [0]]]), [[[1], [1]]])
    assert log_likelihoods(mixtures, [[50]])[0, 0] == pytest.approx(-1250.919, abs=1e-3)


def test_any_kind_of_array_gives_the_same_with_nothing_more_compiled(rng):
    mixtures, whole = naive.random_mixtures(rng, [2, 3], dtype=np.float32), rng.integers(-3, 3, (20, 3))
    frozen = whole.astype(np.float32)
    frozen.flags.writeable = False
    expected = log_likelihoods(mixtures, whole.astype(np.float32))
    for x in (
        whole,
        whole.astype(">f8"),
        frozen,
        np.asfortranarray(whole),
        np.repeat(frozen, 2, 0)[::2],
        whole.tolist(),
    ):
        np.testing.assert_array_equal(log_likelihoods(mixtures, x), expected)
    assert len(getattr(score_frames, "signatures", [])) <= 2


def test_bad_frames_are_refused(rng):
    mixtures, x = naive.random_mixtures(rng, [2]), np.zeros((9, 3))
    x[7, 1] = np.nan
    with pytest.raises(HmmkitError, match="frame 7 holds nan in column 1"):
        log_likelihoods(mixtures, x)
    with pytest.raises(HmmkitError, match=r"shape \(9, 2\), but \(frames, 3\)"):
        log_likelihoods(mixtures, x[:, :2])
