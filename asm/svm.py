"""One linear SVM a tag, with C and the thresholds chosen on folds of the training songs."""

import logging
from dataclasses import dataclass
from typing import Self

import numpy as np

from asm.corpus import Targets
from asm.settings import SvmSettings
from asm.tagger import break_even
from hmmkit import HmmkitError, Workers
from hmmkit.arrays import Bools, Floats, Ints

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Classifiers:
    """A score is the distance past a tag's threshold, in deviations of that tag's held-out scores.

    So a positive score gives the tag, and the scores of different tags can be compared. Each threshold gives
    its tag to as many held-out songs as really have it. `auc` is each tag's held-out ROC AUC at C = `cost`.
    """

    weights: Floats  # (tags, dimensions)
    biases: Floats
    cost: float
    auc: Floats

    @classmethod
    def fit(cls, vectors: Floats, targets: Targets, settings: SvmSettings, workers: Workers) -> Self:
        """From vectors (songs, dimensions). No artist is on both sides of a fold."""
        from sklearn.metrics import roc_auc_score
        from sklearn.model_selection import GroupKFold

        labels, groups = targets.labels, targets.groups
        folds = list(GroupKFold(min(settings.folds, len(set(groups)))).split(vectors, groups=groups))

        def validate(job: tuple[float, tuple[Ints, Ints]]) -> Floats:
            cost, (train, test) = job
            # liblinear sums its loss, so a smaller set needs a larger C to behave like the whole.
            weights, biases = fit_svms(vectors[train], labels[train], cost * len(vectors) / len(train))
            return np.einsum("sd,td->st", vectors[test], weights) + biases

        costs = sorted(settings.costs)
        results = workers.map(validate, [(cost, fold) for cost in costs for fold in folds], "svm")
        order = np.argsort(np.concatenate([test for _, test in folds]))
        held_out = np.concatenate(list(results)).reshape(len(costs), *labels.shape)[:, order]
        auc = np.array([[roc_auc_score(*pair) for pair in zip(labels.T, scores.T, strict=True)] for scores in held_out])
        # One C for all tags: a tag's own few positives are too noisy a guide.
        best = int(np.argmax(auc.mean(axis=1)))
        log.info("C = %g, with a mean tag AUC of %.3f on the inner folds", costs[best], auc[best].mean())

        thresholds = break_even(held_out[best], labels)
        spreads = np.maximum(held_out[best].std(axis=0), 1e-6)
        weights, biases = fit_svms(vectors, labels, costs[best])
        return cls(weights / spreads[:, None], (biases - thresholds) / spreads, costs[best], auc[best])

    def check(self, tags: int, dimensions: int) -> None:
        if (np.shape(self.weights), np.shape(self.biases)) != ((tags, dimensions), (tags,)):
            raise HmmkitError(f"the SVMs were not made for {tags} tags and {dimensions} dimensions")

    def scores(self, vector: Floats) -> Floats:
        return np.einsum("td,d->t", self.weights, vector) + self.biases


def fit_svms(vectors: Floats, labels: Bools, cost: float) -> tuple[Floats, Floats]:
    """Weights (tags, dimensions) and biases, with both classes weighted alike. A tag with one class gets zeros."""
    from liblinear.liblinearutil import parameter, problem, train
    from scipy.sparse import csr_matrix

    centre = vectors.mean(axis=0)  # liblinear penalises the bias, so leave it little to do
    data = problem(np.ones(len(vectors)), csr_matrix(vectors - centre), bias=1)
    weights, biases = np.zeros((labels.shape[1], vectors.shape[1])), np.zeros(labels.shape[1])
    for tag, has in enumerate(labels.T):
        if has.any() and not has.all():
            np.ctypeslib.as_array(data.y, has.shape)[:] = np.where(has, 1, -1)
            balance = f"-w1 {0.5 / has.mean()} -w-1 {0.5 / (~has).mean()}"
            # The primal solver: the dual ones share a random generator, so their fits differ from run to run.
            model = train(data, parameter(f"-s 2 -B 1 -q -c {cost} {balance}"))
            *weights[tag], biases[tag] = model.w[: vectors.shape[1] + 1]
    return weights, biases - np.einsum("td,d->t", weights, centre)
