from dataclasses import replace

import numpy as np
import pytest

from hmmkit import HmmkitError
from hmmkit.formats import read_mmf
from hmmkit.models import ModelSet, left_to_right, split, tie
from tests import naive


def test_a_row_that_sums_to_more_than_one_is_named(rng):
    matrix = left_to_right(2)
    matrix[2, 2] += 0.01
    with pytest.raises(HmmkitError, match=r'model "b": transition row 3 sums to 1\.01, not 1'):
        ModelSet.unshared({"a": left_to_right(1), "b": matrix}, naive.random_mixtures(rng, [1, 1, 1]))


@pytest.mark.parametrize("field", ["mean_of", "variance_of", "gaussian_of", "offsets"])
def test_an_index_out_of_range_never_reaches_a_kernel(rng, field):
    mixtures = naive.random_mixtures(rng, [2, 2])
    with pytest.raises(HmmkitError, match="outside the range"):
        replace(mixtures, **{field: getattr(mixtures, field) + 1})


def test_an_unknown_unit_suggests_the_nearest(rng):
    with pytest.raises(HmmkitError, match=r'no model named "ee" \(closest: "e[hy]", "e[hy]"\)'):
        naive.chain_models(rng, ["eh", "ey", "sil"]).states_of("ee")


def test_tying_shares_the_first_entry_and_drops_the_rest(rng):
    models = naive.chain_models(rng)
    tied = tie(models, "state", [models.states_of("b")[1], models.states_of("a")[0]], "both")
    tied = tie(tie(tied, "transition", [0, 2], "T"), "variance", np.arange(len(tied.mixtures.variances)), "grand")
    assert tied.states_of("a")[0] == tied.states_of("b")[1] == tied.macros["state"]["both"]
    assert (len(tied.mixtures), len(tied.transitions), len(tied.mixtures.variances)) == (8, 2, 1)
    np.testing.assert_array_equal(tied.mixtures[tied.states_of("a")[0]][1], models.mixtures[4][1])
    np.testing.assert_array_equal(tied.mixtures[tied.states_of("c")[2]][1], models.mixtures[8][1])


def test_splitting_keeps_each_mixtures_mean_and_a_shared_variance(rng):
    models = tie(naive.chain_models(rng), "variance", [0, 1], "shared")
    grown = split(models, [5, 1, 2, 3, 4, 16, 2, 2, 7])
    assert grown.mixtures.sizes.tolist() == [5, 2, 2, 3, 4, 16, 2, 2, 7]
    assert set(grown.mixtures.variance_of[grown.mixtures.gaussian_of[:5]]) == {grown.macros["variance"]["shared"]}
    for (old_weights, old_means, _), (weights, means, _) in zip(models.mixtures, grown.mixtures, strict=True):
        np.testing.assert_allclose(weights @ means, old_weights @ old_means)


def test_a_state_with_few_frames_keeps_fewer_gaussians(rng):
    models = naive.chain_models(rng, "a", gaussians=1)
    assert split(models, 16, occupancy=np.array([3, 100, 5000])).mixtures.sizes.tolist() == [1, 5, 16]


@pytest.mark.parametrize(("start", "result"), [("mono1.mmf", "mu2.mmf"), ("mono2.mmf", "mu5.mmf")])
def test_splitting_agrees_with_htk(data, start, result):
    expected = read_mmf(data / "htk-reference/hhed" / result).mixtures
    grown = split(read_mmf(data / "htk-reference/models" / start), expected.sizes).mixtures
    for ours, theirs in zip(grown, expected, strict=True):
        for a, b in zip(ours, theirs, strict=True):
            np.testing.assert_allclose(a, b, rtol=1e-5, atol=1e-5)
