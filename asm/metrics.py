"""Measures of ranking and of annotation. Matrices are (songs, tags)."""

from typing import NamedTuple, Self

import numpy as np

from hmmkit.arrays import Bools, Floats, Ints


class Curve(NamedTuple):
    """For one tag: the hits and false alarms at each threshold, from above the best score to the worst.

    Songs with equal scores pass a threshold together. The counts may have a leading axis, of resamples.
    """

    thresholds: Floats
    hits: Floats
    false_alarms: Floats

    @classmethod
    def of(cls, scores: Floats, labels: Bools, weights: Floats | None = None) -> Self:
        """From a score and a label for each song. `weights` (resamples, songs) say how often each is counted."""
        order = np.argsort(-scores, kind="stable")
        steps = np.concatenate([[0], np.flatnonzero(np.diff(scores[order])) + 1, [len(scores)]])
        ordered = np.ones(len(scores)) if weights is None else weights[..., order]
        passed, hits = (
            np.cumulative_sum(ordered * each, axis=-1, include_initial=True)[..., steps] for each in (1, labels[order])
        )
        return cls(np.append(np.inf, scores[order][steps[:-1]]), hits, passed - hits)

    @property
    def rates(self) -> tuple[Floats, Floats]:
        """The ROC curve: false-alarm rates and hit rates. They are NaN in a resample that lacks a class."""
        with np.errstate(invalid="ignore"):
            return self.false_alarms / self.false_alarms[..., -1:], self.hits / self.hits[..., -1:]

    def auc(self) -> Floats:
        """The area under the ROC curve. It is summed in counts, so that equal areas are equal to the bit."""
        pairs = self.hits[..., -1] * self.false_alarms[..., -1]
        with np.errstate(invalid="ignore"):
            return np.asarray(np.trapezoid(self.hits, self.false_alarms) / pairs)

    def eer(self) -> Floats:
        """Where the ROC curve has as many misses as false alarms."""
        false_alarms, hits = self.rates
        gap = false_alarms + hits - 1
        segment = np.argmax(gap >= 0, axis=-1)[..., None] + [-1, 0]
        (x0, x1), (gap0, gap1) = (
            np.moveaxis(np.take_along_axis(each, segment, -1), -1, 0) for each in (false_alarms, gap)
        )
        return np.asarray(x0 - gap0 * (x1 - x0) / (gap1 - gap0))

    def eer_threshold(self) -> float:
        """The lowest score that passes, at the threshold nearest to equal error rates."""
        return float(self.thresholds[np.argmin(abs(np.add(*self.rates) - 1))])

    def average_precision(self) -> Floats:
        """The mean of the precisions at which the tag's songs are found."""
        precision = self.hits / np.maximum(self.hits + self.false_alarms, 1)
        return np.asarray((np.diff(self.rates[1]) * precision[..., 1:]).sum(axis=-1))


def curves(scores: Floats, labels: Bools) -> list[Curve]:
    """One for each column."""
    return list(map(Curve.of, scores.T, labels.T))


def auc_within_folds(scores: Floats, labels: Bools, folds: Ints) -> float:
    """The mean tag AUC over the pairs of songs that share a fold, and so a model. With no such pair it is a half."""
    pairs, wins = np.zeros((2, labels.shape[1]))
    for rows in folds == np.unique(folds)[:, None]:
        count = labels[rows].sum(axis=0) * (~labels[rows]).sum(axis=0)
        pairs += count
        wins += count * np.nan_to_num([curve.auc() for curve in curves(scores[rows], labels[rows])])
    return float(np.mean((wins[pairs > 0] / pairs[pairs > 0]) if pairs.any() else 0.5))


def top(scores: Floats, count: int | Floats) -> Bools:
    """Marks the `count` best of each column. Of equal scores, the earlier is the better."""
    return np.argsort(np.argsort(-scores, axis=0, kind="stable"), axis=0) < count


def precision_at(scores: Floats, labels: Bools, count: int) -> Floats:
    """The share of each column's `count` best that is right. Reed and Lee call its mean "MAP at K"."""
    return (top(scores, count) & labels).sum(axis=0) / min(count, len(scores))


def decision_metrics(decisions: Bools, labels: Bools) -> dict[str, Floats]:
    """For each column. A tag that is never given has a precision of 0."""
    hits, given, true = ((each).sum(axis=0) for each in (decisions & labels, decisions, labels))
    return {
        "precision": hits / np.maximum(given, 1),
        "recall": hits / np.maximum(true, 1),
        "f": 2 * hits / np.maximum(given + true, 1),
        "accuracy": (decisions == labels).mean(axis=0),
    }


def calibration_metrics(probabilities: Floats, labels: Bools, bins: int = 10) -> dict[str, Floats]:
    """For each column: the expected calibration error in bins of equal width, and Brier's score beside a constant's."""
    places = np.minimum(probabilities * bins, bins - 1).astype(int)
    gaps = [np.bincount(*pair) for pair in zip(places.T, (probabilities - labels).T, strict=True)]
    return {
        "ece": np.array([abs(gap).sum() for gap in gaps]) / len(labels),
        "brier": ((probabilities - labels) ** 2).mean(axis=0),
        "base_rate_brier": labels.var(axis=0),
    }


def mcnemar(first_right: Bools, second_right: Bools) -> float:
    """The exact two-sided p-value that two systems are as often right, from the songs on which they differ."""
    from scipy.special import bdtr

    wins, losses = np.sum(first_right & ~second_right), np.sum(second_right & ~first_right)
    return float(min(1, 2 * bdtr(min(wins, losses), wins + losses, 0.5)))
