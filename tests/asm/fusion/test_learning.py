import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from asm.calibration import calibrate
from asm.corpus import Targets
from asm.fusion.learning import learn, tag_correlations
from asm.metrics import calibration_metrics
from asm.settings import FusionSettings
from asm.tagger import Validation
from hmmkit import Workers


def predictions(vectors, labels, known, new, **settings):
    targets = Targets(list(map(str, range(labels.shape[1]))), 1.0 * (labels & known), known, np.arange(len(labels)), {})
    learnt = learn(vectors, targets, FusionSettings(**settings), Workers(1))
    return expit(new @ learnt.weights.T + learnt.biases), expit(learnt.thresholds)


def test_probabilities_and_thresholds_hold_on_new_songs_though_labels_are_partial(rng):
    vectors = rng.normal(size=(6000, 10))
    labels = rng.random((6000, 3)) < expit(2 * vectors[:, :3] - [0, 1, 2])
    known = np.arange(1000)[:, None] < [1000, 1000, 500]
    found, thresholds = predictions(vectors[:1000], labels[:1000], known, vectors[1000:])
    figures = calibration_metrics(found, labels[1000:])
    assert (figures["ece"] < 0.05).all() and (figures["brier"] < 0.75 * figures["base_rate_brier"]).all()
    np.testing.assert_allclose((found > thresholds).mean(axis=0), labels.mean(axis=0), atol=0.05)


def test_rare_tags_gain_from_their_relatives(rng):
    vectors = rng.normal(size=(2200, 60))
    labels = (vectors[:, :1] > 0.5) & (rng.random((2200, 12)) < 0.25)
    task = vectors[:200] / 8, labels[:200], np.ones((200, 12), bool), vectors[200:] / 8
    alone, shared = (roc_auc_score(labels[200:], predictions(*task, **s)[0]) for s in ({"sharing": (0.0,)}, {}))
    assert shared > alone + 0.03


def test_correlations_leave_out_unlabelled_songs(rng):
    labels = rng.random((40, 3)) < 0.4
    expected = np.corrcoef(labels.T)
    padded, known = np.vstack([labels, np.zeros((9, 3), bool)]), np.arange(49)[:, None].repeat(3, axis=1) < 40
    np.testing.assert_allclose(tag_correlations(padded, known), expected / np.linalg.norm(expected, axis=1)[:, None])


def test_with_many_songs_calibration_is_logistic_regression(rng):
    scores = rng.normal(3, 2, (5000, 3))
    labels = rng.random(scores.shape) < expit(scores * [0.2, 1, 2] - [3, 4, 12])
    fits = [LogisticRegression(C=1e6).fit(scores[:, [tag]], labels[:, tag]) for tag in range(3)]
    expected = [(fit.coef_.item(), fit.intercept_.item()) for fit in fits]
    np.testing.assert_allclose(np.transpose(calibrate(scores, labels, np.ones_like(labels))), expected, rtol=0.03)


def test_a_tag_below_chance_gets_its_base_rate():
    slope, intercept = calibrate(np.arange(20.0)[:, None], np.arange(20)[:, None] < 5, np.ones((20, 1), bool))
    assert slope > 0 and expit(slope * np.array([0, 19]) + intercept) == pytest.approx(0.25, abs=0.01)


def test_guessing_passes_for_knowledge_one_time_in_twenty(rng):
    aucs = (rng.random((4000, 10, 1)) > rng.random((4000, 1, 30))).mean(axis=(1, 2))
    assert np.mean([not Validation(10, 40, auc).at_chance for auc in aucs]) == pytest.approx(0.05, abs=0.015)


def test_calibration_metrics_by_hand():
    figures = calibration_metrics(np.array([[0.2], [0.2], [1.0], [0.9]]), np.array([[True], [False], [True], [True]]))
    assert np.concatenate(list(figures.values())) == pytest.approx([0.7 / 4, 0.69 / 4, 3 / 16])
