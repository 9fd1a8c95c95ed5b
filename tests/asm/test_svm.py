import numpy as np
import pytest
from sklearn.svm import LinearSVC

from asm.corpus import Targets
from asm.settings import SvmSettings
from asm.svm import Classifiers, fit_svms
from hmmkit import Workers


@pytest.mark.parametrize("first", [True, False])
def test_svms_agree_with_scikit_learn(rng, first):
    vectors = np.column_stack([rng.normal(1, 1, (80, 4)), np.zeros(80)])
    has = vectors[:, 0] + rng.normal(size=80) > 1.8
    has[0] = first  # liblinear's sign can follow the first row
    [weights], [bias] = fit_svms(vectors, has[:, None], 0.3)
    centred = vectors - vectors.mean(0)
    expected = LinearSVC(C=0.3, class_weight="balanced").fit(centred, has).decision_function(centred)
    np.testing.assert_allclose(vectors @ weights + bias, expected, atol=0.02)


def test_threads_can_fit_at_once(rng):
    """Before 2.49, liblinear crashed when one thread freed the print function that another was using."""
    vectors, labels = rng.normal(size=(60, 20)), rng.random((60, 8)) < 0.4
    expected, _ = fit_svms(vectors, labels, 0.3)
    for weights, _ in Workers(4).map(lambda _: fit_svms(vectors, labels, 0.3), range(200)):
        np.testing.assert_array_equal(weights, expected)


def test_thresholds_give_a_tag_about_as_often_as_it_is_true(rng):
    vectors = rng.normal(size=(3000, 5))
    labels = vectors[:, :2] + 0.5 * rng.normal(size=(3000, 2)) > [0, 1.4]
    fitted = Classifiers.fit(
        vectors[:600],
        Targets(["a", "b"], labels[:600], np.ones((600, 2), bool), np.arange(600) // 3, {}),
        SvmSettings(),
        Workers(),
    )
    given = np.array([fitted.scores(vector) > 0 for vector in vectors[600:]])
    np.testing.assert_allclose(given.mean(0), labels.mean(0), atol=0.04)
    assert (given == labels[600:]).mean() > 0.85 and fitted.auc.min() > 0.9


def test_unlabelled_songs_are_not_negatives(rng):
    vectors, known = rng.normal(size=(90, 3)), np.arange(90)[:, None] < [90, 40]
    labels = (vectors[:, :2] > 0) & known
    weights, biases = fit_svms(vectors, labels, 1.0, known)
    [alone], [bias] = fit_svms(vectors[:40], labels[:40, 1:], 1.0)
    assert np.array_equal(weights[1], alone) and biases[1] == bias
