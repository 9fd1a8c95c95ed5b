"""From out-of-fold scores to the figures of results.json."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from asm import metrics
from asm.corpus import Targets
from asm.evaluation.folds import Predictions
from asm.metrics import Curve
from asm.systems import SYSTEMS, tagger_class
from hmmkit.arrays import Bools, Floats, Ints

RESAMPLES = 1000
RETRIEVAL_DEPTHS, CLIP_DEPTHS = (5, 10, 15), (3, 6, 9, 12, 15)
_RANKING = {"auc": Curve.auc, "eer": Curve.eer, "map": Curve.average_precision}
_BATCH_CELLS = 100_000  # resamples x songs at a time, which stay in the processor's cache


def measure(targets: Targets, predictions: Mapping[str, Predictions], words: int | None) -> dict[str, Any]:
    """Each system's means over tags, its figures for each tag, and its differences from each later system."""
    labels, tags = targets.labels, targets.tags
    words = min(words or max(round(labels.sum(axis=1).mean()), 1), len(tags))
    counts = _resampled_artists(targets.groups)
    resampled = {name: _resampled(each.scores, labels, counts, targets.groups) for name, each in predictions.items()}
    systems: dict[str, Any] = {}
    for name, prediction in predictions.items():
        by_tag = _tag_metrics(prediction, labels, words)
        if name in SYSTEMS and tagger_class(name).calibrated:
            by_tag |= metrics.calibration_metrics(prediction.scores, labels)
        systems[name] = {metric: float(values.mean()) for metric, values in by_tag.items()}
        if "ece" in by_tag:
            pooled = metrics.calibration_metrics(prediction.scores.reshape(-1, 1), labels.reshape(-1, 1))
            systems[name]["pooled_ece"] = pooled["ece"].item()
        systems[name] |= _clip_metrics(prediction.scores, labels)
        systems[name] |= {
            f"{metric}_interval": _interval(np.nanmean(values, axis=0)) for metric, values in resampled[name].items()
        }
        systems[name]["tags"] = {
            tag: {metric: float(values[column]) for metric, values in by_tag.items()} for column, tag in enumerate(tags)
        }

    right = {name: _right_at_eer(each.scores, labels) for name, each in predictions.items()}
    comparisons = {
        first: {second: _compare(first, second, systems, resampled, right) for second in list(systems)[index + 1 :]}
        for index, first in enumerate(list(systems)[:-1])
    }
    sizes = dict(zip(tags, labels.sum(axis=0).tolist(), strict=True))
    return {"words": words, "resamples": RESAMPLES, "tags": sizes, "systems": systems, "comparisons": comparisons}


def summary(results: Mapping[str, Any]) -> str:
    """The headline figures as a plain table."""
    lines = ["system    tag AUC  95% interval    EER    MAP    P@10   clip AUC  F"]
    for name, each in results["systems"].items():
        low, high = each["auc_interval"]
        clip = "-" if each["clip_auc"] is None else f"{each['clip_auc']:.3f}"
        lines.append(
            f"{name:<9} {each['auc']:.3f}    {low:.3f} to {high:.3f}  {each['eer']:.3f}  {each['map']:.3f}  "
            f"{each['precision_at_10']:.3f}  {clip:<8}  {each['f']:.3f}"
        )
    within = ", ".join(f"{name} {each['auc_within_folds']:.3f}" for name, each in results["systems"].items())
    lines.append(f"tag AUC within folds: {within}")
    for name, each in results["systems"].items():
        if "ece" in each:
            better = sum(tag["brier"] < tag["base_rate_brier"] for tag in each["tags"].values())
            lines.append(
                f"{name}: calibration error {each['pooled_ece']:.3f} over all scores, {each['ece']:.3f} a tag\n"
                f"{name}: Brier score {each['brier']:.4f}, against "
                f"{each['base_rate_brier']:.4f} for base rates, and better on {better} of {len(each['tags'])} tags"
            )
    return "\n".join(lines)


def _tag_metrics(prediction: Predictions, labels: Bools, words: int) -> dict[str, Floats]:
    scores, curves = prediction.scores, metrics.curves(prediction.scores, labels)
    annotation = metrics.decision_metrics(metrics.top(scores.T, words).T, labels)
    return {
        **{name: np.array(list(map(function, curves))) for name, function in _RANKING.items()},
        **{f"precision_at_{depth}": metrics.precision_at(scores, labels, depth) for depth in RETRIEVAL_DEPTHS},
        **metrics.decision_metrics(prediction.decisions, labels),
        **{f"annotation_{name}": annotation[name] for name in ("precision", "recall")},
    }


def _clip_metrics(scores: Floats, labels: Bools) -> dict[str, float | None]:
    """Over the songs that have some of the tags and not all. A depth past the number of tags has no figure."""
    mixed = labels.any(axis=1) & ~labels.all(axis=1)
    scores, labels = scores[mixed].T, labels[mixed].T
    found = {"clip_auc": [curve.auc() for curve in metrics.curves(scores, labels)]}
    for depth in CLIP_DEPTHS:
        found[f"clip_precision_at_{depth}"] = list(metrics.precision_at(scores, labels, depth)) * (depth <= len(scores))
    return {name: float(np.mean(values)) if values else None for name, values in found.items()}


def _resampled_artists(groups: Ints) -> Ints:
    """How often each artist is drawn: (resamples, artists). All systems get the same, so differences are paired."""
    artists = int(groups.max()) + 1
    return np.random.default_rng(0).multinomial(artists, np.full(artists, 1 / artists), RESAMPLES)


def _resampled(scores: Floats, labels: Bools, counts: Ints, groups: Ints) -> dict[str, Floats]:
    """Each ranking metric as (tags, resamples)."""
    values = {name: np.empty((labels.shape[1], RESAMPLES)) for name in _RANKING}
    batch = max(_BATCH_CELLS // len(groups), 1)
    for start in range(0, RESAMPLES, batch):
        weights = counts[start : start + batch, groups].astype(np.float32)
        for column in range(labels.shape[1]):
            curve = Curve.of(scores[:, column], labels[:, column], weights)
            for name, function in _RANKING.items():
                values[name][column, start : start + batch] = function(curve)
    return {name: each[:, ~np.isnan(values["auc"]).all(axis=0)] for name, each in values.items()}


def _interval(values: Floats) -> list[float]:
    return list(map(float, np.nanpercentile(values, [2.5, 97.5])))


def _right_at_eer(scores: Floats, labels: Bools) -> Bools:
    return np.asarray((scores >= [curve.eer_threshold() for curve in metrics.curves(scores, labels)]) == labels)


def _compare(
    first: str, second: str, systems: dict[str, Any], resampled: dict[str, dict[str, Floats]], right: dict[str, Bools]
) -> dict[str, Any]:
    gains, ours, theirs = resampled[first]["auc"] - resampled[second]["auc"], systems[first], systems[second]
    return {
        "auc_gain": ours["auc"] - theirs["auc"],
        "auc_gain_interval": _interval(np.nanmean(gains, axis=0)),
        "tags": {
            tag: {
                "auc_gain": ours["tags"][tag]["auc"] - theirs["tags"][tag]["auc"],
                "auc_gain_interval": _interval(gains[column]),
                "mcnemar_p": metrics.mcnemar(right[first][:, column], right[second][:, column]),
            }
            for column, tag in enumerate(ours["tags"])
        },
    }
