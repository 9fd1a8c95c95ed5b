import copy
import json
import os
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hmmkit import HmmkitError, NoPathError
from hmmkit.hmm import GMMHMM, CategoricalHMM, ConvergenceMonitor, GaussianHMM, forward, sequences, trellis
from hmmkit.kernels import checks, dense_forward, emissions

TYPES = "diag", "spherical", "tied", "full"


def draw(model, lengths=(7, 12, 30, 300, 51)):
    return [model.sample(length, random_state=seed)[0] for seed, length in enumerate(lengths)]


def levels(rng, frames=600):
    states = np.arange(frames) // 50 % 3
    return states[:, None] * [4.0, -3.0] + rng.normal(size=(frames, 2)), states


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(trellis, "_PIECE_CELLS", 1)
    monkeypatch.setattr(trellis, "_PIECE_FRAMES", 128)
    monkeypatch.setattr(trellis, "_PIECES_A_TASK", 1)
    monkeypatch.setattr(trellis, "_KEPT_CELLS", (1, 1))
    monkeypatch.setattr(sequences, "_BATCH_VALUES", 260)


def test_every_form_of_data_gives_the_same_model(make, assert_same, kind, request):
    data = draw(make(kind))
    X, lengths = np.concatenate(data), [len(each) for each in data]
    wanted = make(kind, n_iter=3).fit(X, lengths)
    posteriors, path = wanted.predict_proba(X, lengths), wanted.predict(X, lengths)
    request.getfixturevalue("small_pieces")
    for form in data, iter(data), dict(enumerate(data)).values(), [each.tolist() for each in data]:
        assert_same(model := make(kind, n_iter=3).fit(form), wanted)
    assert_allclose(np.concatenate(model.predict_proba(data)), posteriors, atol=1e-9)
    assert_array_equal(np.concatenate(model.predict(iter(data))), path)
    assert_allclose(model.score_sequences(data), [wanted.score(each) for each in data])


@pytest.mark.parametrize("trouble", ["none", "outliers", "sparse"])
def test_a_large_model_takes_sequences_in_pairs(make, trouble):
    model = make("GaussianHMM-diag", states=70)
    data = draw(model, (40, 25, 1, 9, 150, 160, 30))
    if trouble != "none":
        data[0][7] += 90
        data[5][100:103] -= 200
    if trouble == "sparse":
        model.transmat_ = np.triu(np.ones((70, 70))) / np.arange(70, 0, -1)[:, None] * (1 - 1e-250) + 1e-250
    assert_allclose(model.score_sequences(data), [model.score(each) for each in data], rtol=1e-12)
    for together, frames in zip(model.predict_proba(data), data, strict=True):
        assert_allclose(together, model.predict_proba(frames), atol=1e-9)


def test_jobs_and_threads_change_nothing(make, assert_same, small_pieces):
    X = make("GMMHMM-full").sample(1000, random_state=0)[0].reshape(20, 50, -1)
    one, four = (make("GMMHMM-full", n_iter=2, n_jobs=jobs).fit(X) for jobs in (1, 4))
    assert_same(one, four, rtol=0)
    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(four.score, [X] * 6)) == {one.score(X)}


def test_the_stationary_distribution_of_nearly_separate_states(make):
    model = make("CategoricalHMM")
    model.transmat_ = [[1 - 1e-12, 1e-12, 0], [3e-12, 1 - 3e-12, 0], [0.5, 0, 0.5]]
    assert_allclose(model.get_stationary_distribution(), [0.75, 0.25, 0], atol=1e-9)


def test_a_reader_may_reuse_its_buffer(make):
    model, buffer = make("PoissonHMM"), np.empty((20, 5))
    data = draw(model, [20] * 3)
    assert model.score(np.add(each, 0, out=buffer) for each in data) == model.score(data)


def test_weights_are_repeats(make, assert_same, kind):
    a, b, c = draw(make(kind), (150, 200, 30))
    weighted, repeated = make(kind, n_iter=3).fit([a, b, c], sequence_weights=[2, 1, 0]), make(kind, n_iter=3)
    assert_same(weighted, repeated.fit([a, a, b]))
    assert_allclose(weighted.monitor_.history, repeated.monitor_.history)


def test_the_likelihood_never_falls(make, kind):
    model = make(kind, init_params="stmcwel", n_iter=25, random_state=0).fit(draw(make(kind), (7, 12, 30)))
    assert np.diff(model.monitor_.history).min() > -1e-4  # rounding, in covariances that are at their floor
    assert "n_iter=25" in model.monitor_.reason


def test_fitting_from_nothing_matches_the_source(make, kind):
    source = make(kind)
    X = source.sample(3000, random_state=0)[0]
    model = make(kind, init_params="stmcwel", n_iter=60, tol=0.01, n_init=3, random_state=0).fit(X)
    assert model.score(X) > source.score(X) - 0.02 * len(X)


def test_restarts_keep_the_best(make):
    X = make("CategoricalHMM", states=5).sample(500, random_state=0)[0]
    scores = [CategoricalHMM(5, n_init=count, random_state=0).fit(X).score(X) for count in (1, 3, 12)]
    assert scores[0] <= scores[1] <= scores[2] != scores[0]


@pytest.mark.parametrize("covariance_type", TYPES)
@pytest.mark.parametrize("make_model", [GaussianHMM, lambda *a, **k: GMMHMM(*a, n_mix=2, **k)])
def test_units_do_not_matter(rng, make_model, covariance_type):
    X = StandardScaler().fit_transform(levels(rng)[0] + rng.normal(size=(600, 2)))
    forms = [X, X + 1e6, X * 1e-5, X * 1e3 + 1e6] + [X * [1e-5, 1] + [0, 1e6]] * (covariance_type != "spherical")
    paths = [make_model(3, covariance_type=covariance_type, random_state=0).fit(x).predict(x) for x in forms]
    assert all((path == paths[0]).all() for path in paths) and len(set(paths[0])) == 3


@pytest.mark.parametrize("covariance_type", TYPES)
def test_constant_and_repeated_columns(rng, covariance_type):
    X = levels(rng)[0]
    X[:100] = 0
    for data in np.column_stack([X, np.full(600, 0.1), X[:, 0]]), np.zeros((20, 2)), X[-1:]:
        model = GaussianHMM(3, covariance_type, random_state=0).fit(data)
        assert np.linalg.eigvalsh(model.covars_).min() > 0 and np.isfinite(model.score(data))
    assert np.linalg.eigvalsh(GaussianHMM(3, covariance_type, min_covar=2).fit(X).covars_).min() > 2 - 1e-9


def test_an_unvisited_state_is_unchanged_and_named(make, kind, caplog):
    model = make(kind, n_iter=3)
    model.startprob_, model.transmat_ = [0.5, 0.5, 0], [[0.5, 0.5, 0], [0.5, 0.5, 0], [0.2, 0.3, 0.5]]
    before = copy.deepcopy(model)
    model.fit(draw(model))
    for name in {"transmat_", "means_", "covars_", "weights_", "emissionprob_", "lambdas_"} & set(dir(model)):
        if (name, kind) != ("covars_", "GaussianHMM-tied"):
            assert_allclose(getattr(model, name)[2], getattr(before, name)[2], rtol=1e-15)
    assert "no frame visits are unchanged: 2" in caplog.text


def test_a_far_state_keeps_its_transitions(make, rng):
    model = make("GaussianHMM-diag", width=1)
    model.means_, model.covars_, row = [[0], [1], [25]], np.ones((3, 1)), model.transmat_[2].copy()
    model.fit(rng.normal(size=100))
    assert (model.means_[2, 0], model.transmat_[2].tolist()) == (25, row.tolist())


def test_few_frames_keep_fewer_gaussians(rng):
    model = GMMHMM(1, n_mix=16).fit(rng.normal(size=(3, 2)))
    assert np.count_nonzero(model.weights_) == 1 and np.isfinite(model.score(rng.normal(size=(9, 2))))


def test_left_to_right_ends_in_its_last_state():
    model = GaussianHMM(3, topology="left-to-right").fit(
        [np.repeat([0.0, 5, 9], n) + np.arange(3 * n) % 2 for n in (4, 8)]
    )
    assert_allclose(model.means_.ravel(), [0.5, 5.5, 9.5], atol=1e-6)
    assert model.predict(np.zeros(6)).tolist() == [0, 0, 0, 0, 1, 2]
    data = [np.zeros(5), np.zeros(2), np.full(4, 1e4)]
    assert np.isfinite(model.score_sequences(data)).tolist() == [True, False, True]
    for method in model.predict, model.predict_proba, model.fit, model.sample_posterior:
        with pytest.raises(NoPathError, match="sequence 1: it has 2 frames, and needs at least 3"):
            method(data)
    assert_allclose(model.means_.ravel(), [0.5, 5.5, 9.5], atol=1e-6)


def test_a_sparse_topology_stays_sparse(rng):
    ring = np.eye(3) + np.roll(np.eye(3), 1, 1)
    model = GaussianHMM(3, topology=ring, n_init=6, random_state=0).fit(X := levels(rng)[0])
    assert_array_equal(model.transmat_ > 0, ring)
    assert model.aic(X) + 2 * model.score(X) == pytest.approx(2 * (2 + 3 + 12))


def test_minimum_durations(make):
    model = make("GaussianHMM-diag", min_duration=[1, 4, 9])
    X, states = model.sample(20000, random_state=0)
    assert_allclose(np.bincount(states) / len(X), model.get_stationary_distribution(), atol=0.02)
    assert_allclose(copy.copy(model).fit(X).transmat_, model.transmat_, atol=0.03)
    for path in states, model.predict(X), model.sample_posterior(X, random_state=0)[0]:
        edges = np.flatnonzero(np.diff(path, prepend=-1))
        assert [np.diff(edges)[path[edges[:-1]] == state].min() for state in range(3)] == [1, 4, 9]


def test_labels_give_the_plain_estimates(rng):
    X, states = levels(rng)
    model = GaussianHMM(3, "full").fit([X[:200], X[200:]], labels=[states[:200], states[200:]])
    assert_allclose(model.means_, [X[states == state].mean(0) for state in range(3)])
    assert_allclose(model.covars_[1], np.cov(X[states == 1].T, bias=True))
    assert_allclose([*model.startprob_, *model.transmat_[1]], [0.5, 0.5, 0, 0, 196 / 200, 4 / 200])
    assert "tol" in model.monitor_.reason


def test_a_few_labels_name_the_states(rng):
    X, states = levels(rng, 30_000)
    labels = np.full(len(X), -1)
    labels[[3, 60]] = 2, 0
    assert (GaussianHMM(3, random_state=0).fit(X, labels=labels).predict(X) == (states + 2) % 3).mean() > 0.99


def test_missing_frames_score_nothing_and_training_climbs(make, kind, rng):
    model = make(kind, missing="marginalize")
    X = model.sample(600, random_state=0)[0].astype(float)
    assert model.score(np.vstack([X, X[:9] * np.nan])) == pytest.approx(model.score(X))
    X[rng.random(X.shape) < 0.15] = np.nan
    assert np.diff(model.set_params(init_params="stmcwel", random_state=0).fit(X).monitor_.history).min() > -1e-8
    with pytest.raises(HmmkitError, match=f"frame {np.isnan(X).any(1).argmax()} of sequence 0 holds nan"):
        model.set_params(missing="raise").score(X)


@pytest.mark.parametrize("covariance_type", ["diag", "full"])
def test_missing_values_are_marginalised(make, rng, covariance_type):
    model = make(f"GaussianHMM-{covariance_type}", missing="marginalize", n_iter=20)
    X, kept = model.sample(8000, random_state=0)[0], [0, 1, 4]
    frame = np.ma.masked_array(X[:1], [[0, 0, 1, 1, 0]])
    for found, mean, covariance in zip(model.log_likelihoods(frame)[0], model.means_, model.covars_, strict=True):
        assert found == pytest.approx(multivariate_normal(mean[kept], covariance[kept][:, kept]).logpdf(X[0, kept]))
    fitted = copy.copy(model).fit(np.where(rng.random(X.shape) < 0.3, np.nan, X))
    assert_allclose(fitted.means_, model.means_, atol=0.1)
    assert_allclose(fitted.covars_, model.covars_, atol=0.15)


def test_filtering_in_steps_equals_filtering_at_once(make, kind):
    model = make(kind)
    X, online = model.sample(40, random_state=0)[0], model.filter()
    total, wanted = forward(model.log_likelihoods(X), model.startprob_, model.transmat_)
    assert_allclose(np.vstack([online.update(X[0]), online.update(X[1:30]), *map(online.update, X[30:])]), wanted)
    with pytest.raises(HmmkitError):
        online.update(X * np.nan)
    assert_allclose([online.log_likelihood, model.score(X)], total)
    assert_allclose(online.predicted, wanted[-1] @ model.transmat_)


@pytest.mark.parametrize("states", [1, 2, 4, 7, 9])
def test_symbols_match_their_scores(make, states):
    model = make("CategoricalHMM", states=states)
    X = model.sample(900, random_state=0)[0]
    wanted = forward(np.log(model.emissionprob_.T[X[:, 0]]), model.startprob_, model.transmat_)
    assert model.score(X) == pytest.approx(wanted.log_likelihood, rel=1e-12)


def test_drawn_paths_follow_the_posterior(make, small_pieces):
    model = make("CategoricalHMM", end_states=[1])
    data = draw(model, (200, 5, 9))
    drawn = model.sample_posterior(data, n_paths=3000, random_state=0)
    for paths, posteriors in zip(drawn, model.predict_proba(data), strict=True):
        assert_allclose(np.eye(3)[paths].mean(0), posteriors, atol=0.04)


def test_an_outlier(make):
    model = make("GaussianHMM-diag")
    X, states = model.sample(30, random_state=0)
    X[10] += 500
    states[10] = model.log_likelihoods(X)[10].argmax()
    assert np.isfinite(model.score(X)) and model.predict_proba(X)[10, states[10]] == pytest.approx(1)
    assert model.predict(X)[10] == states[10]


def test_any_array_gives_the_same_result_from_one_kernel(make):
    model = make("GaussianHMM-full")
    X = model.sample(40, random_state=0)[0].round()
    forms = X.astype(int), X.astype("f4"), X.astype(">f8"), np.asfortranarray(X), np.broadcast_to(X, X.shape)
    wanted, compiled = model.score(X), list(getattr(checks.count_outside, "signatures", []))  # `segment` uses it too
    assert {model.score(form) for form in (*forms, X.repeat(2, 0)[::2], X.tolist(), list(X))} == {wanted}
    assert getattr(checks.count_outside, "signatures", []) == compiled
    for kernel in dense_forward.forward, emissions.score_mixtures:
        assert len(getattr(kernel, "signatures", [None])) == 1


def test_fitting_leaves_the_arrays_that_were_given(make, kind):
    model = make(kind, n_iter=2)
    given = {name: value for name, value in vars(model).items() if isinstance(value, np.ndarray)}
    before, X = copy.deepcopy(given), draw(model)
    earlier, score = model.filter(), model.score(X[0])
    model.fit(X)
    earlier.update(X[0])
    assert earlier.log_likelihood == pytest.approx(score) != model.score(X[0])
    np.testing.assert_equal(given, before)


def test_changes_in_place_are_seen(make):
    model, X = make("GaussianHMM-diag"), np.zeros((4, 5))
    before = model.score(X)
    model.means_ += 1
    assert before != model.score(X) == model.score(X)
    model.means_[:] -= 1
    model.covars_ = model.covars_
    assert model.score(X) == pytest.approx(before)


def test_memory_does_not_grow_with_length(make, monkeypatch):
    monkeypatch.setattr(trellis, "_KEPT_CELLS", (1, 1))
    model = make("GaussianHMM-diag", states=8, width=1, n_iter=1)
    X = model.sample(400_000, random_state=0)[0]
    model.fit(X[:999])
    tracemalloc.start()
    model.fit(X).score(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) * 8 * 8 / 5


def test_saving_and_copying(make, assert_same, kind, tmp_path):
    data = draw(make(kind))
    model = make(kind, min_duration=np.array([1, 2, 1]), end_states=range(3), random_state=np.int64(3)).fit(data)
    joblib.dump(model, tmp_path / "model.joblib")
    loaded = model
    for _ in range(10):
        loaded.save(tmp_path / "model.npz")
        loaded = type(model).load(tmp_path / "model.npz")
    for other in loaded, pickle.loads(pickle.dumps(model)), joblib.load(tmp_path / "model.joblib"):
        assert_same(other, model, rtol=0)
        assert (other.score(data), other.monitor_) == (model.score(data), model.monitor_)
        assert_array_equal(other.sample(5)[0], model.sample(5)[0])
    with pytest.raises(NotFittedError, match="startprob_"):
        clone(model).score(data)


def test_a_bad_file_is_refused(make, tmp_path):
    model, path = make("CategoricalHMM"), tmp_path / "model.npz"
    model.transmat_[1] *= 1.01
    model.save(path)
    with pytest.raises(HmmkitError, match=r"model.npz: row 1 of transmat_ sums to 1.01"):
        CategoricalHMM.load(path)
    with pytest.raises(HmmkitError, match="kind is 'CategoricalHMM'"):
        GaussianHMM.load(path)


def test_scikit_learn_tools(rng):
    pipeline = make_pipeline(StandardScaler(), GaussianHMM(random_state=0))
    search = GridSearchCV(pipeline, {"gaussianhmm__n_components": [1, 3]}, cv=2).fit(levels(rng)[0])
    assert repr(search.best_estimator_[-1]) == "GaussianHMM(n_components=3, random_state=0)"


def test_a_monitor_of_ones_own(rng):
    class Impatient(ConvergenceMonitor):
        @property
        def converged(self):
            return self.iter == 2

    model = GaussianHMM(3, n_init=2)
    model.monitor_ = monitor = Impatient(model.monitor_.tol, model.monitor_.n_iter, model.monitor_.verbose)
    assert model.fit(levels(rng)[0]).monitor_ is monitor and len(monitor.history) == 2


@pytest.mark.parametrize("jit_off", ["0", "1"], ids=["from the cache", "with Python checking indices"])
def test_a_new_process_agrees_and_imports_little(make, tmp_path, jit_off):
    cases = [
        ("GMMHMM-full", 2),
        ("GaussianHMM-diag", 3),
        ("GaussianHMM-tied", 5),
        ("CategoricalHMM", 7),
        ("PoissonHMM", 18),
    ]
    models = [make(kind, states=states, n_iter=1) for kind, states in cases]
    models.append(make("GaussianHMM-diag", width=1, min_duration=2, n_iter=1))
    models.append(make("CategoricalHMM", states=9, n_iter=2))
    models[-1].transmat_ = (np.eye(9) + np.eye(9)[[*range(1, 9), 8]]) / 2
    data = [draw(model, (5, 35)) for model in models]
    data[4][0][0, 0] = 5000  # beyond the table of factorials
    (tmp_path / "cases").write_bytes(pickle.dumps((models, data)))
    results = "[[m.decode(X)[0], len(m.sample_posterior(X)), m.fit(X).score(X)] for m, X in zip(models, data)]"
    code = f"""import pickle, sys
models, data = pickle.load(open(sys.argv[1], "rb"))
print({results})
assert not any(name in sys.modules for name in ("sklearn", "matplotlib"))"""
    wanted, environment = eval(results), os.environ | {"NUMBA_DISABLE_JIT": jit_off}
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path / "cases"], env=environment)
    assert_allclose(json.loads(printed), wanted, rtol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: GaussianHMM(2).fit(X, [4, 4]), "lengths add up to 8, but X has 9"),
        (lambda X: GaussianHMM(2).fit(X, [9, 0]), "each at least 1"),
        (lambda X: GaussianHMM(2).fit([X, X[:, :1]]), r"sequence 1 has shape \(9, 1\)"),
        (lambda X: GaussianHMM(2).fit([X, X], [9, 9]), "lengths must be left out"),
        (lambda X: GaussianHMM(2).fit([]), "no sequences"),
        (lambda X: GaussianHMM(2).fit(list(X.T)), "could be frames or sequences"),
        (lambda X: GaussianHMM(2).fit(X, labels=[0] * 8), "8 labels for 9 frames"),
        (lambda X: GaussianHMM(2).fit(X, labels=[2] * 9), "labels holds 2"),
        (lambda X: GaussianHMM(2).fit(X, labels=["walk"] * 9), "state numbers"),
        (lambda X: GaussianHMM(2).fit([X, X], labels=[[0] * 8, [0] * 10]), "as long as"),
        (lambda X: GaussianHMM(2).fit(X, sequence_weights=[1, 1]), "2 sequence_weights for 1"),
        (lambda X: GaussianHMM(2).fit(X).score(X[:, 0]), r"\(frames, 2\)"),
        (lambda X: GaussianHMM(2).fit(X).set_params(init_params="m").fit(X[:, 0]), "covars_ has shape"),
        (lambda X: GaussianHMM(2, "dense").fit(X), "covariance_type"),
        (lambda X: GaussianHMM(2, topology="bakis").fit(X), "topology"),
        (lambda X: GaussianHMM(2, transmat_prior=[1, 2, 3]).fit(X), "transmat_prior has shape"),
        (lambda X: GaussianHMM(0).fit(X), "n_components"),
        (lambda X: GaussianHMM().set_params(n_iters=1), 'closest: "n_iter"'),
        (lambda X: CategoricalHMM(2).fit(X[:, 0] / 4), "frame 1 of sequence 0 holds 0.5"),
        (lambda X: CategoricalHMM(2).fit([0, 1]).score([1, 2]), "from 0 to 1"),
        (lambda X: CategoricalHMM(2).fit("ACGT"), "real numbers are needed"),
        (lambda X: CategoricalHMM(2).fit([0, 10**12]), "too many"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(HmmkitError, match=message):
        call(np.arange(18.0).reshape(9, 2))
