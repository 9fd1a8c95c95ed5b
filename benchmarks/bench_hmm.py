"""The estimators against the faster of hmmlearn's two modes, and against pomegranate if it is installed.

Answers are compared before times are. The whole takes minutes.
`python -m benchmarks.bench_hmm PART...` runs some of PARTS.
"""

import copy
import logging
import os
import subprocess
import sys
import tempfile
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
SHAPES = [  # that nothing was tuned on: the kind, states, frames, and frames in a sequence
    ("GaussianHMM-diag-2", 10, 30_000, 3),
    ("GaussianHMM-diag-120", 10, 5_000, 5_000),
    ("GaussianHMM-full-2", 10, 20_000, 20_000),
    ("GaussianHMM-full-120", 10, 2_000, 2_000),
    ("GaussianHMM-tied-60", 100, 3_000, 3_000),
    ("GaussianHMM-diag-39", 1_000, 100, 100),
    ("GMMHMM-diag-2-1", 10, 10_000, 10_000),
    ("GMMHMM-diag-120-3", 10, 2_000, 20),
    ("GMMHMM-diag-39-64", 10, 1_000, 1_000),
    ("CategoricalHMM--5000", 10, 50_000, 5),
    ("PoissonHMM--120", 10, 2_000, 2_000),
]
COLD = {
    "GaussianHMM": "2",
    "GMMHMM": "2, n_mix=2, covariance_type='full', topology='left-to-right'",
    "CategoricalHMM": "2",
    "MultinomialHMM": "2",
    "PoissonHMM": "2",
}

Timed = Callable[[], tuple[float, Any]]


def run(parts: list[str] | None = None) -> Iterator[Row]:
    for part in parts or PARTS:
        yield from PARTS[part]()


def _model(kind: str, states: int, module: Any = hmm, seed: int = 0, **settings: Any) -> Any:
    """A kind is CLASS-COVARIANCE-COLUMNS-GAUSSIANS. By default it has 13 columns or symbols, and mixtures of 4."""
    rng, (name, covariance, columns, mix) = np.random.default_rng(seed), [*kind.split("-"), "", "", ""][:4]
    width, shape = int(columns or 13), (states, int(mix or 4)) if name == "GMMHMM" else (states,)
    settings |= {"n_jobs": 1} if module is hmm else {}
    settings |= {"covariance_type": covariance, "covars_weight": 1} if covariance else {}
    settings |= {"GMMHMM": {"n_mix": shape[-1]}, "MultinomialHMM": {"n_trials": 20}}.get(name, {})
    if covariance:  # keeps hmmlearn's covariances valid when there are few frames to a state
        settings["covars_prior"] = np.eye(width) if covariance in ("tied", "full") else 1.0
    model = getattr(module, name)(states, **{"init_params": "", "n_iter": STEPS, "tol": -np.inf} | settings)
    model.startprob_ = np.full(states, 1 / states)
    model.transmat_ = (rng.dirichlet(np.ones(states), states) + np.eye(states)) / 2
    if covariance:
        model.means_ = rng.normal(size=(*shape, width))
        full = np.tile(np.eye(width) + 0.2, (*shape, 1, 1))
        simple = np.ones((*shape, width) if covariance == "diag" else shape)
        model.covars_ = {"full": full, "tied": full[..., 0, :, :]}.get(covariance, simple)
        if name == "GMMHMM":
            model.weights_ = np.full(shape, 1 / shape[-1])
    elif name == "PoissonHMM":
        model.lambdas_ = rng.uniform(1, 8, (states, width))
    else:
        model.emissionprob_ = rng.dirichlet(np.ones(width), states)
    return model


def _timed(model: Any, method: str, data: Sequence[Any]) -> tuple[float, Any]:
    call = getattr(copy.deepcopy(model) if method == "fit" else model, method)
    start = time.perf_counter()
    answer = call(*data)
    return time.perf_counter() - start, answer


def _compared(ours: Timed, theirs: Sequence[Timed], agree: Callable[[Any, Any], bool], frames: int) -> str:
    """Only the fastest of the peer's ways that agree is timed again, and only if it is quick."""
    mine, answer = ours()
    tries = [(seconds, call) for call in theirs for seconds, found in [call()] if agree(answer, found)]
    if not tries:
        return "ANSWERS DIFFER".rjust(17)
    seconds, fastest = min(tries, key=lambda each: each[0])
    for _ in range(30 if seconds < 0.003 else 3):
        mine, seconds = min(mine, ours()[0]), min(seconds, fastest()[0]) if seconds < 0.03 else seconds
    return f"{mine / frames * 1e9:7.0f} ns {seconds / mine:5.1f}x"


def _agrees_with_hmmlearn(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, hmm.BaseHMM):  # one state that no frame visits gives hmmlearn NaN from then on
        found, wanted = np.array(ours.monitor_.history), np.array(theirs.monitor_.history)
        return np.isfinite(wanted[0]) and np.allclose(found[np.isfinite(wanted)], wanted[np.isfinite(wanted)], 1e-6)
    if isinstance(ours, tuple):  # paths can tie
        return np.isclose(ours[0], theirs[0], 1e-9) and (ours[1] == theirs[1]).mean() > 0.99
    return np.allclose(ours, theirs, 1e-6)


def _agrees_with_pomegranate(model: Any, method: str, X: np.ndarray, ours: Any, theirs: Any) -> bool:
    """Its scores count a transition to the end. Its steps of EM have inertia, so ours need only gain."""
    if method == "fit":
        return ours.score(X) > model.score(X)
    if method == "score":
        return np.isclose(ours, theirs.sum().item() + len(X) * np.log(model.n_components), 1e-4)
    if method == "decode":
        return (np.array(ours[1]) == theirs.numpy()).mean() > 0.99
    return np.allclose(ours, theirs.numpy(), atol=1e-2)


def _heading(title: str) -> Row:
    return Row(title, "  ".join(f"{method:>17}" for method in METHODS))


def _models(kind: str, states: int, **settings: Any) -> list[Any]:
    """Ours, and hmmlearn's in each of its modes."""
    from hmmlearn import hmm as peer

    theirs = [_model(kind, states, peer, implementation=mode, **settings) for mode in ("scaling", "log")]
    return [_model(kind, states, **settings), *theirs]


def _cells(models: list[Any], frames: int, length: int, methods: Sequence[str] = METHODS) -> str:
    X = np.concatenate([models[0].sample(length, random_state=seed)[0] for seed in range(frames // length)])
    data = [X] if length == frames else [X, np.full(frames // length, length)]
    calls = ([partial(_timed, model, method, data) for model in models] for method in methods)
    return "  ".join(_compared(ours, theirs, _agrees_with_hmmlearn, frames) for ours, *theirs in calls)


def _against_hmmlearn(kind: str, sizes: dict[int, int] = FRAMES, in_order: bool = False) -> Iterator[Row]:
    yield _heading(f"{kind}{', left to right' * in_order}: a frame, speed-up")
    for states, frames in sizes.items():
        frames //= 2 if kind.startswith("GMM") and states < 256 else 1
        models = _models(kind, states)
        for model in models if in_order else ():
            model.startprob_, model.transmat_ = np.eye(states)[0], 0.9 * np.eye(states) + 0.1 * np.eye(states, k=1)
            model.transmat_[-1, -1] = 1
        yield Row(f"  {states} states, one sequence", _cells(models, frames, frames))
        yield Row(f"  {states} states, sequences of {SHORT}", _cells(models, frames, SHORT))


def _shapes() -> Iterator[Row]:
    yield _heading("Other shapes: a frame, speed-up")
    for kind, states, frames, length in SHAPES:
        models = _models(kind, states)[: 2 if states > 256 else 3]  # its logs would take minutes
        yield Row(f"  {kind}, {states} states, sequences of {length}", _cells(models, frames, length))


def _against_pomegranate(kind: str) -> Iterator[Row]:
    """On batches, where it is at its best, in its own float32."""
    if not find_spec("pomegranate"):
        yield Row(f"{kind} against pomegranate", "pomegranate is not installed")
        return
    import torch

    torch.set_num_threads(1)
    yield _heading(f"{kind} against pomegranate")
    for states, count in (2, 2000), (8, 500), (32, 200), (256, 100):
        ours = _model(kind, states)
        X = ours.sample(count * SHORT, random_state=0)[0].reshape(count, SHORT, -1)
        theirs, cells = _pomegranate(ours), []
        batch = torch.tensor(X, dtype=torch.int64 if kind == "CategoricalHMM" else torch.float32)
        for method, name in zip(METHODS, ("fit", "log_probability", "viterbi", "predict_proba"), strict=True):
            used = count if states < 256 or method == "score" else 8  # the others take gigabytes
            mine, peer = partial(_timed, ours, method, [X[:used]]), partial(_timed, theirs, name, [batch[:used]])
            agree = partial(_agrees_with_pomegranate, ours, method, X[:used])
            cells.append(_compared(mine, [peer] * (2 if method == "score" else 1), agree, used * SHORT))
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
    sizes = 100, 1000, 30_000
    yield Row("fit with 2 states: a frame, speed-up", "  ".join(f"{frames:>10} frames" for frames in sizes))
    for kind in "GaussianHMM-diag-1", "GaussianHMM-full-2", "CategoricalHMM":
        for steps in STEPS, 10:
            cells = (_cells(_models(kind, 2, n_iter=steps), frames, frames, ["fit"]) for frames in sizes)
            yield Row(f"  {kind}, {steps} steps", "  ".join(cells))


def _cold() -> Iterator[Row]:
    for name, settings in COLD.items():
        X = np.random.default_rng(0).integers(9, size=(40, 1 if name == "CategoricalHMM" else 2)).tolist()
        code = f"from hmmkit.hmm import {name}; X = {X}; model = {name}({settings}).fit(X); "
        code += "model.score(X), model.decode(X), model.predict_proba(X)"
        with tempfile.TemporaryDirectory() as cache:
            start = time.perf_counter()
            subprocess.run([sys.executable, "-c", code], env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)
        yield Row(f"{name}: all four methods, with nothing compiled", f"{time.perf_counter() - start:.1f} s")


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
    "cold": _cold,
    "shapes": _shapes,
    "awkward-sizes": partial(_against_hmmlearn, "CategoricalHMM", {3: 100_000, 5: 100_000, 9: 50_000, 17: 20_000}),
    **{kind: partial(_against_hmmlearn, kind, MORE_FRAMES if kind in CHEAP else FRAMES) for kind in KINDS},
    **{
        f"left-to-right-{kind}": partial(
            _against_hmmlearn, kind, {2: 30_000, 4: 30_000, 8: 30_000, 32: 5_000}, in_order=True
        )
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
            print(f"{row.work:<58} {row.result}", flush=True)
