import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics as sk

from asm.corpus import Targets
from asm.evaluation.folds import Predictions
from asm.evaluation.results import measure
from asm.metrics import Curve, auc_within_folds, decision_metrics, mcnemar, precision_at


@pytest.mark.parametrize("seed", range(10))
def test_curves_agree_with_scikit_learn_with_ties_and_weights(seed):
    rng = np.random.default_rng(seed)
    labels = np.arange(60) < rng.integers(5, 40)
    scores, weights = (labels + rng.normal(size=60)).round(seed % 3), rng.integers(0, 4, (3, 60))
    curve = Curve.of(scores, labels, weights)
    for index, each in enumerate(weights):
        assert curve.auc()[index] == pytest.approx(sk.roc_auc_score(labels, scores, sample_weight=each))
        assert curve.average_precision()[index] == pytest.approx(
            sk.average_precision_score(labels, scores, sample_weight=each)
        )
        false_alarms, hits, _ = sk.roc_curve(labels, scores, sample_weight=each)
        assert curve.eer()[index] == pytest.approx(np.interp(1, false_alarms + hits, false_alarms))


def test_cases_worked_by_hand():
    scores, labels = np.array([[3.0], [2], [1]]), np.array([[True], [False], [True]])  # the paper's hit, miss, hit
    assert [precision_at(scores, labels, depth)[0] for depth in (1, 2, 3)] == pytest.approx([1, 0.5, 2 / 3])
    assert Curve.of(scores[:, 0], labels[:, 0]).average_precision() == pytest.approx(5 / 6)
    curve = Curve.of(np.arange(8.0), np.array([0, 0, 0, 1, 0, 1, 1, 1], bool))
    assert (curve.eer(), curve.eer_threshold(), curve.auc()) == (0.25, 4, 15 / 16)


def test_decisions_and_mcnemar_agree_with_their_peers(rng):
    decisions, labels = rng.random((2, 50, 4)) < [0.5, 0.3, 0.1, 0.2]
    decisions[:, 3] = False
    ours = decision_metrics(decisions, labels)
    theirs = sk.precision_recall_fscore_support(labels, decisions, zero_division=0)[:3]
    np.testing.assert_allclose([ours["precision"], ours["recall"], ours["f"]], theirs)
    first, second = np.repeat([[1, 0], [0, 1], [1, 1]], [9, 2, 30], axis=0).astype(bool).T
    assert mcnemar(first, second) == pytest.approx(binomtest(2, 11).pvalue) and mcnemar(first, first) == 1


def test_clip_metrics_and_intervals_by_artist(rng):
    labels = np.column_stack([np.ones(40), np.zeros(40), rng.random((40, 2)) < 0.5])
    labels = rng.permuted(labels, axis=1)
    scores = labels + rng.normal(size=labels.shape)

    def results(copies, groups):
        tiled = np.tile(scores, (copies, 1))
        targets = Targets(list("abcd"), np.tile(labels, (copies, 1)), np.ones(tiled.shape, bool), groups, {})
        return measure(targets, {"x": Predictions(tiled, tiled > 0)}, words=2)["systems"]["x"]

    once = results(1, np.arange(40))
    assert once["clip_auc"] == pytest.approx(sk.roc_auc_score(labels, scores, average="samples"))
    assert once["clip_precision_at_3"] == pytest.approx(
        np.take_along_axis(labels, np.argsort(-scores)[:, :3], 1).mean()
    )
    assert once["clip_precision_at_6"] is None and once["auc_interval"][0] < once["auc"] < once["auc_interval"][1]
    # Copies by the same artist are no new evidence, while copies by others would be.
    assert results(5, np.tile(np.arange(40), 5))["auc_interval"] == pytest.approx(once["auc_interval"])
    assert np.diff(results(5, np.arange(200))["auc_interval"]) < 0.6 * np.diff(once["auc_interval"])


def test_auc_within_folds_counts_only_pairs_that_share_one(rng):
    scores, labels, folds = rng.random((30, 3)), rng.random((30, 3)) < 0.2, np.arange(30) % 5
    pairs = labels[:, None] & ~labels & (folds[:, None] == folds)[..., None]
    expected = (scores[:, None] > scores).mean(axis=(0, 1), where=pairs).mean()
    assert auc_within_folds(scores, labels, folds) == pytest.approx(expected)
