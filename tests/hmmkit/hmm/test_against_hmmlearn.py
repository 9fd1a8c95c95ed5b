import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hmmkit import hmm

peer = pytest.importorskip("hmmlearn.hmm")

LENGTHS = [1, 250, 2, 147]


def priors(kind, strong):
    name, _, covariance = kind.partition("-")
    if not strong:
        if kind == "GMMHMM-spherical":  # hmmlearn's default has n_mix where a flat prior has n_features
            return {"covars_prior": -(2 + 2) / 2, "covars_weight": 0.0}
        return {"covars_prior": 0.01} if name == "GaussianHMM" else {}
    chosen = {"startprob_prior": np.array([2.0, 3, 4]), "transmat_prior": 1.5 + np.eye(3)}
    if covariance:
        matrices = covariance in ("full", "tied")
        chosen |= {"means_prior": 0.5, "means_weight": 2.0, "covars_weight": 7.0}
        chosen |= {"covars_prior": 2 * np.eye(5) + 0.1 if matrices else 2.0}
    own = {
        "GMMHMM": {"weights_prior": 3.0},
        "CategoricalHMM": {"emissionprob_prior": 2.5},
        "PoissonHMM": {"lambdas_prior": 3.0, "lambdas_weight": 2.0},
    }
    return chosen | own.get(name, {})


def mixed_frames(make, kind):
    """Half are from another model, so that EM has far to go, and half keep every Gaussian in use."""
    return np.concatenate([make(kind, seed=seed).sample(sum(LENGTHS) // 2, random_state=1)[0] for seed in (0, 1)])


@pytest.mark.parametrize("states", [3, 19])
def test_inference_agrees(make, kind, states):
    ours, theirs = make(kind, states=states), make(kind, peer, states=states)
    X, _ = ours.sample(sum(LENGTHS), random_state=1)
    uncounted = states - 1 if kind.startswith("GMM") else 0  # hmmlearn counts the weights of only one state
    for method, more in ("score", 0), ("aic", 2 * uncounted), ("bic", np.log(len(X)) * uncounted):
        assert getattr(ours, method)(X, LENGTHS) == pytest.approx(getattr(theirs, method)(X, LENGTHS) + more, rel=1e-10)
    assert_allclose(ours.predict_proba(X, LENGTHS), theirs.predict_proba(X, LENGTHS), rtol=1e-9, atol=1e-100)
    for algorithm in "viterbi", "map":
        (score, path), (wanted, wanted_path) = (model.decode(X, LENGTHS, algorithm) for model in (ours, theirs))
        assert score == pytest.approx(wanted, rel=1e-10)
        assert_array_equal(path, wanted_path)
    assert_allclose(ours.get_stationary_distribution(), theirs.get_stationary_distribution(), rtol=1e-9)


@pytest.mark.parametrize("strong", [False, True], ids=["default priors", "strong priors"])
def test_ten_steps_agree(make, assert_same, kind, strong):
    X = mixed_frames(make, kind)
    ours, theirs = (make(kind, module, **priors(kind, strong)).fit(X, LENGTHS) for module in (hmm, peer))
    assert ours.monitor_.iter == theirs.monitor_.iter == 10
    assert_allclose(ours.monitor_.history, theirs.monitor_.history, rtol=1e-9)
    assert_same(ours, theirs, rtol=1e-6)


@pytest.mark.parametrize("name", ["GaussianHMM-diag", "CategoricalHMM"])
def test_a_left_to_right_matrix_agrees(make, assert_same, name):
    models = [make(name, module, n_iter=3, **priors(name, False)) for module in (hmm, peer)]
    for model in models:
        model.transmat_ = np.triu(model.transmat_) / np.triu(model.transmat_).sum(1, keepdims=True)
    X = mixed_frames(make, name)
    assert_allclose(*(model.predict_proba(X, LENGTHS) for model in models), rtol=1e-9, atol=1e-100)
    assert_same(*(model.fit(X, LENGTHS) for model in models), rtol=1e-6)


def test_many_tied_states_agree(make, assert_same):
    models = [make("GaussianHMM-tied", module, states=7, covars_prior=0.01) for module in (hmm, peer)]
    X = models[0].sample(sum(LENGTHS), random_state=1)[0]
    assert_same(*(model.fit(X, LENGTHS) for model in models), rtol=1e-6)


@pytest.mark.parametrize("states", [1, 2])
def test_many_tied_gaussians_agree(assert_same, rng, states):
    X, means = rng.normal(size=(400, 3)), rng.normal(size=(states, 5, 3))
    models = [module.GMMHMM(states, 5, covariance_type="tied", init_params="", n_iter=4) for module in (hmm, peer)]
    for model in models:
        model.startprob_, model.transmat_ = np.full(states, 1 / states), np.full((states, states), 1 / states)
        model.weights_, model.means_ = np.full((states, 5), 0.2), means.copy()
        model.covars_ = np.tile(np.eye(3) + 0.3, (states, 1, 1))
    assert_same(*(model.fit(X) for model in models), rtol=1e-6)


@pytest.mark.parametrize("params", ["s", "tm", "mc", "stm"])
@pytest.mark.parametrize("name", ["GaussianHMM-diag", "GMMHMM-full"])
def test_params_and_tol_agree(make, assert_same, name, params):
    X = mixed_frames(make, name)
    settings = {"params": params, "tol": 0.5, "n_iter": 50} | priors(name, False)
    ours, theirs = (make(name, module, **settings).fit(X) for module in (hmm, peer))
    assert ours.monitor_.iter == theirs.monitor_.iter < 50
    assert_same(ours, theirs, rtol=1e-6)


def test_ties_break_alike():
    paths = []
    for module in hmm, peer:
        model = module.CategoricalHMM(5)
        model.startprob_, model.transmat_, model.emissionprob_ = np.full(5, 0.2), np.full((5, 5), 0.2), np.ones((5, 1))
        paths.append(model.predict(np.zeros((4, 1), int)))
    assert_array_equal(*paths)


@pytest.mark.parametrize("name", ["GaussianHMM", "GMMHMM", "CategoricalHMM", "MultinomialHMM", "PoissonHMM"])
def test_constructors_take_the_same_arguments(name):
    ours, theirs = (inspect.signature(getattr(module, name)).parameters for module in (hmm, peer))
    positional = [[p.name for p in each.values() if p.kind != p.KEYWORD_ONLY] for each in (ours, theirs)]
    assert positional[0] == positional[1]
    assert {key for key in theirs if ours[key].default != theirs[key].default} <= {"min_covar", "covars_prior"}
