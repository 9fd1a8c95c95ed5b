"""From song vectors to calibrated probabilities: an SVM a tag, with sharing between tags."""

import logging
from functools import partial
from typing import NamedTuple

import numpy as np

from asm.calibration import calibrate
from asm.corpus import Targets
from asm.settings import FusionSettings
from asm.svm import fit_svms, held_out_auc, inner_folds
from asm.tagger import break_even
from hmmkit import Workers
from hmmkit.arrays import Bools, Floats, Ints
from hmmkit.blas import one_blas_thread

log = logging.getLogger(__name__)


class Learnt(NamedTuple):
    """Log odds are weights (tags, dimensions) @ vector + biases. `thresholds` are log odds, and `auc` is held out."""

    weights: Floats
    biases: Floats
    thresholds: Floats
    auc: Floats


def learn(vectors: Floats, targets: Targets, settings: FusionSettings, workers: Workers) -> Learnt:
    """The amount of sharing, the calibration and the thresholds all come from folds that part the artists."""
    labels, known, folds = targets.labels, targets.known, inner_folds(targets, settings.folds)
    subsets = [np.arange(len(vectors)), *(train for train, _ in folds)]
    whole, *parts = workers.map(partial(_fit_shared, vectors, targets, settings), subsets, "svm")
    held_out = np.empty((len(settings.sharing), *labels.shape))
    for (_, test), (weights, centre) in zip(folds, parts, strict=True):
        held_out[:, test] = (vectors[test] - centre) @ weights.swapaxes(1, 2)
    auc = held_out_auc(held_out, targets)
    best = int(np.argmax(auc.mean(axis=1)))
    log.info("sharing = %g, with a mean tag AUC of %.3f on the inner folds", settings.sharing[best], auc[best].mean())

    slopes, intercepts = calibrate(held_out[best], labels, known)
    weights, thresholds = whole[0][best] * slopes[:, None], break_even(held_out[best] * slopes + intercepts, targets)
    return Learnt(weights, intercepts - weights @ whole[1], thresholds, auc[best])


def tag_correlations(labels: Bools, known: Bools) -> Floats:
    """(tags, tags), each pair over the songs that are labelled for both. Each row is scaled to length 1."""
    counts = np.maximum(known.sum(axis=0), 1)
    centred = np.where(known, labels - labels.sum(axis=0) / counts, 0)
    squares = (centred**2).T @ known
    correlations = centred.T @ centred / np.maximum(np.sqrt(squares * squares.T), 1e-9)
    return correlations / np.maximum(np.linalg.norm(correlations, axis=1, keepdims=True), 1e-9)


def _fit_shared(vectors: Floats, targets: Targets, settings: FusionSettings, songs: Ints) -> tuple[Floats, Floats]:
    """Weights (amounts of sharing, tags, dimensions), for vectors less the centre that comes with them.

    A rare tag has too few songs for a good SVM of its own, so it borrows from the tags that it goes with.
    """
    vectors, labels, known = vectors[songs], targets.labels[songs], targets.known[songs]
    with one_blas_thread():
        weights, _ = fit_svms(vectors, labels, settings.cost, known)
        weights /= np.maximum((vectors @ weights.T).std(axis=0), 1e-9)[:, None]
        borrowed = tag_correlations(labels, known) @ weights
    return np.array([(1 - share) * weights + share * borrowed for share in settings.sharing]), vectors.mean(axis=0)
