"""One linear SVM a tag, with C and the thresholds chosen on folds of the training songs."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from asm.corpus import Targets
from asm.metrics import Curve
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
    def fit(
        cls,
        vectors: Floats,
        targets: Targets,
        settings: SvmSettings,
        workers: Workers,
        refit: Callable[[Ints], Floats] | None = None,
    ) -> Self:
        """From vectors (songs, dimensions). No artist is on both sides of a fold.

        If the vectors were themselves fitted to these songs, `refit` gives all songs' vectors as fitted to only some.
        Otherwise held-out songs would not score like new ones, and the thresholds would be too low.
        """
        labels, known, costs = targets.labels, targets.known, sorted(settings.costs)
        folds = inner_folds(targets, settings.folds)
        held_out = np.empty((len(costs), *labels.shape))
        results = workers.map(partial(_validate, refit or vectors, targets, costs), folds, "svm")
        for (_, test), scores in zip(folds, results, strict=True):
            held_out[:, test] = scores
        auc = held_out_auc(held_out, targets)
        # One C for all tags: a tag's own few positives are too noisy a guide.
        best = int(np.argmax(auc.mean(axis=1)))
        log.info("C = %g, with a mean tag AUC of %.3f on the inner folds", costs[best], auc[best].mean())

        thresholds = break_even(held_out[best], targets)
        spreads = np.maximum(held_out[best].std(axis=0), 1e-6)
        weights, biases = fit_svms(vectors, labels, costs[best], known)
        return cls(weights / spreads[:, None], (biases - thresholds) / spreads, costs[best], auc[best])

    def check(self, tags: int, dimensions: int) -> None:
        """Refuse weights of another shape, as a damaged model could have."""
        if (np.shape(self.weights), np.shape(self.biases)) != ((tags, dimensions), (tags,)):
            raise HmmkitError(f"the SVMs were not made for {tags} tags and {dimensions} dimensions")

    def scores(self, vector: Floats) -> Floats:
        """Each tag's score for a song's vector."""
        return np.einsum("td,d->t", self.weights, vector) + self.biases


def inner_folds(targets: Targets, count: int) -> list[tuple[Ints, Ints]]:
    """Training and held-out songs, with no artist on both sides. There are no more folds than artists."""
    from sklearn.model_selection import GroupKFold

    groups = targets.groups
    return list(GroupKFold(min(count, len(set(groups)))).split(groups, groups=groups))


def held_out_auc(candidates: Floats, targets: Targets) -> Floats:
    """From scores (candidates, songs, tags), each tag's AUC over the songs that are labelled for it."""
    labels, columns = targets.labels, [(np.flatnonzero(rows), tag) for tag, rows in enumerate(targets.known.T)]
    return np.array([[Curve.of(scores[each], labels[each]).auc() for each in columns] for scores in candidates])


def fit_svms(vectors: Floats, labels: Bools, cost: float, known: Bools | None = None) -> tuple[Floats, Floats]:
    """Weights (tags, dimensions) and biases, with both classes weighted alike. A tag with one class gets zeros."""
    from liblinear.liblinearutil import parameter, problem, train
    from scipy.sparse import csr_matrix

    weights, biases = np.zeros((labels.shape[1], vectors.shape[1])), np.zeros(labels.shape[1])
    song_sets, set_of = np.unique(np.ones_like(labels) if known is None else known, axis=1, return_inverse=True)
    for number, songs in enumerate(song_sets.T):
        tags = [tag for tag in np.flatnonzero(set_of == number) if 0 < labels[songs, tag].sum() < songs.sum()]
        if not tags:
            continue
        centre = vectors[songs].mean(axis=0)  # liblinear penalises the bias, so leave it little to do
        data = problem(np.ones(songs.sum()), csr_matrix(vectors[songs] - centre), bias=1)
        for tag in tags:
            has = labels[songs, tag]
            np.ctypeslib.as_array(data.y, has.shape)[:] = np.where(has, 1, -1)
            balance = f"-w1 {0.5 / has.mean()} -w-1 {0.5 / (~has).mean()}"
            # The primal solver: the dual ones share a random generator, so their fits differ from run to run.
            model = train(data, parameter(f"-s 2 -B 1 -q -c {cost} {balance}"))
            *weights[tag], bias = model.w[: vectors.shape[1] + 1]
            biases[tag] = bias - np.einsum("d,d", weights[tag], centre)
    return weights, biases


def _validate(
    source: Floats | Callable[[Ints], Floats], targets: Targets, costs: list[float], fold: tuple[Ints, Ints]
) -> Floats:
    """One fold's held-out scores (costs, songs, tags)."""
    (train, test), scores = fold, []
    vectors = source(train) if callable(source) else source
    for cost in costs:
        # liblinear sums its loss, so a smaller set needs a larger C to behave like the whole.
        scaled = cost * len(vectors) / len(train)
        weights, biases = fit_svms(vectors[train], targets.labels[train], scaled, targets.known[train])
        scores.append(np.einsum("sd,td->st", vectors[test], weights) + biases)
    return np.array(scores)
