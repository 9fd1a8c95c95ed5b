"""The estimators against the faster of hmmlearn's two modes, and against pomegranate if it is installed.

The whole takes minutes. `python -m benchmarks.bench_hmm PART...` runs some of PARTS.
"""

import copy
import logging
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.timing import Row, best_seconds
from hmmkit import hmm

TYPES = "diag", "spherical", "tied", "full"
KINDS = [f"{name}-{kind}" for name in ("GaussianHMM", "GMMHMM") for kind in TYPES]
KINDS += ["GaussianHMM-diag-1", "CategoricalHMM", "MultinomialHMM", "PoissonHMM"]
CHEAP = "GaussianHMM-diag-1", "GaussianHMM-spherical", "CategoricalHMM"
METHODS = "fit", "score", "decode", "predict_proba"
FRAMES = {2: 30_000, 8: 10_000, 32: 2_000, 256: 300}  # for each number of states
MORE_FRAMES = {2: 150_000, 8: 50_000, 32: 10_000, 256: 600}  # where hmmlearn is quick enough
SHORT, STEPS = 50, 2


def run(parts: list[str] | None = None) -> Iterator[Row]:
    for part in parts or PARTS:
        yield from PARTS[part]()


def _model(kind: str, states: int, module: Any = hmm, seed: int = 0, **settings: Any) -> Any:
    """13 columns, or as many as the name ends with; 4 Gaussians in a mixture; 13 symbols."""
    rng, (name, covariance, columns) = np.random.default_rng(seed), [*kind.split("-"), "", ""][:3]
    width, shape = int(columns or 13), (states, 4) if name == "GMMHMM" else (states,)
    settings |= {"n_jobs": 1} if module is hmm else {}
    settings |= {"covariance_type": covariance, "covars_weight": 1} if covariance else {}
    settings |= {"GMMHMM": {"n_mix": 4}, "MultinomialHMM": {"n_trials": 20}}.get(name, {})
    if covariance:  # keeps hmmlearn's covariances valid when there are few frames to a state
        settings["covars_prior"] = np.eye(width) if covariance in ("tied", "full") else 1.0
    model = getattr(module, name)(states, init_params="", n_iter=STEPS, tol=-np.inf, **settings)
    model.startprob_ = np.full(states, 1 / states)
    model.transmat_ = (rng.dirichlet(np.ones(states), states) + np.eye(states)) / 2
    if covariance:
        model.means_ = rng.normal(size=(*shape, width))
        full = np.tile(np.eye(width) + 0.2, (*shape, 1, 1))
        simple = np.ones((*shape, width) if covariance == "diag" else shape)
        model.covars_ = {"full": full, "tied": full[..., 0, :, :]}.get(covariance, simple)
        if name == "GMMHMM":
            model.weights_ = np.full(shape, 0.25)
    elif name == "PoissonHMM":
        model.lambdas_ = rng.uniform(1, 8, (states, width))
    else:
        model.emissionprob_ = rng.dirichlet(np.ones(width), states)
    return model


def _call(model: Any, method: str, *data: Any) -> object:
    return getattr(copy.deepcopy(model) if method == "fit" else model, method)(*data)


def _once(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _compared(ours: Callable[[], object], theirs: Sequence[Callable[[], object]], frames: int) -> str:
    """Only the fastest of the peer's ways is timed again, and only if it is quick."""
    seconds, fastest = min((_once(call), index) for index, call in enumerate(theirs))
    mine, *again = best_seconds(ours, *[theirs[fastest]] * (seconds < 0.03), repeats=3)
    return f"{mine / frames * 1e9:6.0f} ns {min([seconds, *again]) / mine:5.1f}x"


def _against_hmmlearn(kind: str, sizes: dict[int, int] = FRAMES, in_order: bool = False) -> Iterator[Row]:
    from hmmlearn import hmm as peer

    yield Row(
        f"{kind}{', left to right' * in_order}: a frame, speed-up", "  ".join(f"{method:>16}" for method in METHODS)
    )
    for states, frames in sizes.items():
        frames //= 2 if kind.startswith("GMM") and states < 256 else 1
        models = [_model(kind, states)]
        models += [_model(kind, states, peer, implementation=mode) for mode in ("scaling", "log")]
        for model in models if in_order else ():
            model.startprob_, model.transmat_ = np.eye(states)[0], 0.9 * np.eye(states) + 0.1 * np.eye(states, k=1)
            model.transmat_[-1, -1] = 1
        X = models[0].sample(frames, random_state=0)[0]
        short = np.concatenate([models[0].sample(SHORT, random_state=seed)[0] for seed in range(frames // SHORT)])
        for shape, data in ("one sequence", [X]), (f"sequences of {SHORT}", [short, np.full(frames // SHORT, SHORT)]):
            calls = ([partial(_call, model, method, *data) for model in models] for method in METHODS)
            yield Row(f"  {states} states, {shape}", "  ".join(_compared(a, b, frames) for a, *b in calls))


def _against_pomegranate(kind: str) -> Iterator[Row]:
    """On batches, where it is at its best, in its own float32."""
    if not find_spec("pomegranate"):
        yield Row(f"{kind} against pomegranate", "pomegranate is not installed")
        return
    import torch

    torch.set_num_threads(1)
    yield Row(f"{kind} against pomegranate", "  ".join(f"{method:>16}" for method in METHODS))
    for states, count in (2, 2000), (8, 500), (32, 200), (256, 100):
        ours = _model(kind, states)
        X = ours.sample(count * SHORT, random_state=0)[0].reshape(count, SHORT, -1)
        theirs, cells = _pomegranate(ours), []
        batch = torch.tensor(X, dtype=torch.int64 if kind == "CategoricalHMM" else torch.float32)
        for method, name in zip(METHODS, ("fit", "log_probability", "viterbi", "predict_proba"), strict=True):
            used = count if states < 256 or method == "score" else 8  # the others take gigabytes
            calls = partial(_call, ours, method, X[:used]), partial(_call, theirs, name, batch[:used])
            cells.append(_compared(calls[0], [calls[1]] * (2 if method == "score" else 1), used * SHORT))
        yield Row(f"  {states} states, sequences of {SHORT}", "  ".join(cells))


def _pomegranate(model: Any) -> Any:
    from pomegranate.distributions import Categorical, Normal, Poisson
    from pomegranate.gmm import GeneralMixtureModel
    from pomegranate.hmm import DenseHMM

    def normal(mean: np.ndarray) -> Any:
        spread = np.eye(len(mean)) + 0.2 if model.covariance_type == "full" else np.ones(len(mean))
        return Normal(mean.astype("f"), spread.astype("f"), covariance_type=model.covariance_type, inertia=0.5)

    if isinstance(model, hmm.GMMHMM):
        states = [GeneralMixtureModel([*map(normal, means)], priors=[0.25] * 4) for means in model.means_]
    elif isinstance(model, hmm.GaussianHMM):
        states = [*map(normal, model.means_)]
    elif isinstance(model, hmm.PoissonHMM):
        states = [Poisson(rates.astype("f"), inertia=0.5) for rates in model.lambdas_]
    else:
        states = [Categorical(row[None].astype("f")) for row in model.emissionprob_]
    uniform = model.startprob_.astype("f")
    return DenseHMM(states, model.transmat_.astype("f"), uniform, uniform, max_iter=STEPS, tol=0)


def _small_calls() -> Iterator[Row]:
    for kind in KINDS:
        model = _model(kind, 8).set_params(n_jobs=None)
        X = model.sample(50, random_state=0)[0]
        times = best_seconds(*(partial(getattr(model, method), X) for method in METHODS[1:]), repeats=300)
        cells = (f"{method} {seconds * 1e6:.0f}" for method, seconds in zip(METHODS[1:], times, strict=True))
        yield Row(f"{kind}, 50 frames, 8 states", f"{', '.join(cells)} microseconds")


def _small_fits() -> Iterator[Row]:
    """Where the fixed cost of an EM step shows."""
    from hmmlearn import hmm as peer

    for kind in "GaussianHMM-diag-1", "CategoricalHMM":
        models = _model(kind, 2), _model(kind, 2, peer, implementation="scaling")
        for frames in 1000, 30_000:
            X = models[0].sample(frames, random_state=0)[0]
            ours, theirs = (partial(_call, model, "fit", X) for model in models)
            yield Row(f"{kind}, fit, 2 states, {frames} frames", _compared(ours, [theirs], frames))


def _memory() -> Iterator[Row]:
    X = _model("GaussianHMM-diag-3", 8).sample(10_000_000, random_state=0)[0]
    model = hmm.GaussianHMM(8, n_iter=1, random_state=0).fit(X[:1000])
    for method, output in zip(METHODS, (0, 0, 8 * len(X), 64 * len(X)), strict=True):
        tracemalloc.start()
        getattr(model, method)(X)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield Row(f"{method}, ten million frames, 8 states", f"{(peak - output) / 1e6:.0f} MB beyond input and output")


PARTS: dict[str, Callable[[], Iterator[Row]]] = {
    "small": _small_calls,
    "memory": _memory,
    "small-fits": _small_fits,
    "awkward-sizes": partial(_against_hmmlearn, "CategoricalHMM", {3: 100_000, 5: 100_000, 9: 50_000, 17: 20_000}),
    **{kind: partial(_against_hmmlearn, kind, MORE_FRAMES if kind in CHEAP else FRAMES) for kind in KINDS},
    **{
        f"left-to-right-{kind}": partial(_against_hmmlearn, kind, {8: 10_000, 32: 2_000}, in_order=True)
        for kind in ("GaussianHMM-diag", "CategoricalHMM")
    },
    **{
        f"pomegranate-{kind}": partial(_against_pomegranate, kind)
        for kind in ("GaussianHMM-diag", "GaussianHMM-full", "GMMHMM-diag", "CategoricalHMM", "PoissonHMM")
    },
}

if __name__ == "__main__":
    logging.disable(logging.WARNING)
    import hmmlearn.hmm  # noqa: F401  (loads SciPy's BLAS, so that the limit reaches it)

    with threadpool_limits(1):
        for row in run(sys.argv[1:]):
            print(f"{row.work:<52} {row.result}", flush=True)
