import numpy as np
import pytest
import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the limit below reaches it)
from threadpoolctl import threadpool_limits

from hmmkit import hmm

TYPES = "diag", "spherical", "tied", "full"
KINDS = [f"{name}-{kind}" for name in ("GaussianHMM", "GMMHMM") for kind in TYPES]
KINDS += ["CategoricalHMM", "MultinomialHMM", "PoissonHMM"]


def build(kind, module=hmm, states=3, width=5, seed=0, **settings):
    """A model of ours or of hmmlearn's, whose parameters depend only on the seed."""
    rng, (name, _, covariance) = np.random.default_rng(seed), kind.partition("-")
    settings = {"init_params": "", "tol": -np.inf} | settings
    settings |= {"covariance_type": covariance} if covariance else {}
    settings |= {"GMMHMM": {"n_mix": 2}, "MultinomialHMM": {"n_trials": 9}}.get(name, {})
    model = getattr(module, name)(states, **settings)
    model.startprob_ = rng.dirichlet(np.full(states, 5))
    model.transmat_ = (rng.dirichlet(np.full(states, 5), states) + np.eye(states)) / 2
    if covariance:
        shape = (states, 2) if name == "GMMHMM" else (states,)
        model.means_ = rng.normal(1, 1.5, (*shape, width))
        roots = rng.normal(size=(*shape, width, 3 * width))
        full = roots @ roots.swapaxes(-1, -2) / (3 * width)
        diagonal = full.diagonal(0, -2, -1).copy()
        model.covars_ = {"full": full, "tied": full[..., 0, :, :], "diag": diagonal}.get(covariance, diagonal[..., 0])
        if name == "GMMHMM":
            model.weights_ = rng.dirichlet([9, 9], states)
    elif name == "PoissonHMM":
        model.lambdas_ = rng.uniform(0.5, 8, (states, width))
    else:
        model.emissionprob_ = rng.dirichlet(np.full(width, 2), states)
    return model


def parameters(model):
    names = "startprob_", "transmat_", "means_", "covars_", "weights_", "emissionprob_", "lambdas_"
    return {name: np.array(getattr(model, name)) for name in names if hasattr(model, name)}


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """The oracle's many small BLAS calls crawl on a busy machine otherwise."""
    with threadpool_limits(1):
        yield


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture
def make():
    return build


@pytest.fixture
def assert_same():
    def check(model, other, rtol=1e-9):
        for (name, found), wanted in zip(parameters(model).items(), parameters(other).values(), strict=True):
            if name == "covars_" and len(wanted) > len(found):  # hmmlearn repeats a spherical state for each column
                wanted = wanted[:: len(wanted) // len(found)]
            np.testing.assert_allclose(found, wanted, rtol=rtol, atol=rtol * 1e-6, err_msg=name)

    return check
