"""From held-out scores to log odds, by Platt's scaling."""

import numpy as np

from asm.tagger import probabilities_of
from hmmkit.arrays import Bools, Floats

_VAGUE_VARIANCE, _LEAST_VARIANCE = 3.0, 0.05  # of a slope, for scores with a deviation of 1
_LEAST_SLOPE = 0.01  # a tag that validated below chance gets about its base rate, and is never turned upside down
_STEPS = 25


def calibrate(scores: Floats, labels: Bools, known: Bools) -> tuple[Floats, Floats]:
    """A slope and an intercept for each column of (songs, tags).

    A rare tag's own slope is noisy, so each is drawn towards the mean of all, the more so the more they agree.
    """
    centres, spreads = scores.mean(axis=0, where=known), np.maximum(scores.std(axis=0, where=known), 1e-6)
    scaled = (scores - centres) / spreads
    alone, _ = _logistic(scaled, labels, known, 0.0, _VAGUE_VARIANCE)
    slopes, intercepts = _logistic(scaled, labels, known, alone.mean(), alone.var() + _LEAST_VARIANCE)
    return slopes / spreads, intercepts - slopes * centres / spreads


def _logistic(scores: Floats, labels: Bools, known: Bools, prior: float, variance: float) -> tuple[Floats, Floats]:
    """Newton's method for all columns at once, with a Gaussian prior on the slopes."""
    rates = labels.mean(axis=0, where=known)
    slopes, intercepts = np.zeros(len(rates)), np.log(rates / (1 - rates))
    for _ in range(_STEPS):
        chances = probabilities_of(scores * slopes + intercepts)
        errors, weights = (labels - chances) * known, chances * (1 - chances) * known + 1e-12
        pivots = np.average(scores, axis=0, weights=weights)  # about these, slope and intercept are independent
        pull = (errors * (scores - pivots)).sum(axis=0) + (prior - slopes) / variance
        turn = pull / ((weights * (scores - pivots) ** 2).sum(axis=0) + 1 / variance)
        turn = np.clip(turn, np.maximum(_LEAST_SLOPE - slopes, -1), 1)
        slopes += turn
        intercepts += np.clip(errors.sum(axis=0) / weights.sum(axis=0), -1, 1) - turn * pivots
    return slopes, intercepts
