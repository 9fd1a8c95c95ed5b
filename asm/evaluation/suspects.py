"""The given labels that the audio contradicts most: candidates for a mistake, or for vandalism."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from asm.calibration import calibrate
from asm.corpus import Targets
from asm.metrics import curves
from asm.tagger import Validation, probabilities_of
from hmmkit.arrays import Floats

MOST = 100


def suspects(targets: Targets, scores: Floats, paths: Sequence[str]) -> list[dict[str, Any]]:
    """From out-of-fold scores (songs, tags), worst first.

    Each tag's scores are scaled to a probability, so any system will do. A label's `doubt` is the tag's base rate
    over the song's probability of it: how many times less likely the audio makes the tag. Tags at chance are left out.
    """
    from scipy.special import ndtri
    from scipy.stats import rankdata

    labels, ranks = targets.labels, ndtri((rankdata(scores, axis=0) - 0.5) / len(scores))
    slopes, intercepts = calibrate(ranks, labels, targets.known)
    chances = np.maximum(probabilities_of(ranks * slopes + intercepts), 1e-6)
    records = map(
        Validation, labels.sum(axis=0), targets.known.sum(axis=0), (float(c.auc()) for c in curves(scores, labels))
    )
    doubts = labels * labels.mean(axis=0) / chances * [not record.at_chance for record in records]
    worst = sorted(zip(*np.nonzero(doubts > 1), strict=True), key=lambda cell: -doubts[cell])[:MOST]
    return [
        {
            "path": paths[song],
            "tag": targets.tags[tag],
            "probability": chances.item(song, tag),
            "doubt": doubts.item(song, tag),
        }
        for song, tag in worst
    ]
