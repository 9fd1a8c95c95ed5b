"""One self-contained page of tables and figures."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from asm import metrics
from asm.corpus import Targets
from asm.evaluation.figures import interval_figure, roc_figure
from asm.evaluation.folds import Predictions
from asm.evaluation.results import CLIP_DEPTHS, RETRIEVAL_DEPTHS

NAMES = {
    "fusion": "Fusion",
    "asm": "ASM",
    "sml": "SML",
    "unigrams": "Unigrams",
    "shuffled": "Shuffled",
    "mfcc": "MFCC",
}
MEANINGS = {
    "fusion": "ASM's terms joined with views of timbre, rhythm and harmony, through calibrated SVMs",
    "asm": "acoustic segment models, with unigram and bigram counts, LSA and SVMs (Reed and Lee, 2009)",
    "sml": "a Gaussian mixture for each tag, by mixture hierarchies (Barrington, Turnbull and Lanckriet, 2008)",
    "unigrams": "a control: ASM without its bigrams",
    "shuffled": "a control: ASM with each song's units in random order",
    "mfcc": "a control: the means and deviations of the features, with the same SVMs",
}


def render(results: Mapping[str, Any], targets: Targets, predictions: Mapping[str, Predictions]) -> str:
    """The page's HTML."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["signed"] = lambda value: f"{value:+z.3f}".replace("-", "\N{MINUS SIGN}")
    curves = {system: metrics.curves(each.scores, targets.labels) for system, each in predictions.items()}
    return environment.get_template("report.html.jinja").render(
        results,
        names=NAMES,
        meanings=MEANINGS,
        retrieval_depths=RETRIEVAL_DEPTHS,
        clip_depths=CLIP_DEPTHS,
        roc=roc_figure(curves, NAMES),
        intervals=interval_figure(results["systems"], NAMES),
        order=_order_findings(results),
        tag_order=_tags_by_advantage(results),
    )


def _gain(results: Mapping[str, Any], first: str, second: str) -> dict[str, Any] | None:
    """The first system's gain over the second, whichever way round they were compared."""
    comparisons = results["comparisons"]
    if second in comparisons.get(first, {}):
        return dict(comparisons[first][second])
    if first not in comparisons.get(second, {}):
        return None

    def reverse(each: Mapping[str, Any]) -> dict[str, Any]:
        return {"auc_gain": -each["auc_gain"], "auc_gain_interval": [-end for end in each["auc_gain_interval"][::-1]]}

    opposite = comparisons[second][first]
    return reverse(opposite) | {"tags": {tag: reverse(each) for tag, each in opposite["tags"].items()}}


def _order_findings(results: Mapping[str, Any]) -> dict[str, Any]:
    """For each control: what ASM gains over it, whether that is clear, and the tags on which it is."""
    findings = {}
    for control in "shuffled", "unigrams", "mfcc":
        if gain := _gain(results, "asm", control):
            low, high = gain["auc_gain_interval"]
            tags = sorted(gain["tags"], key=lambda tag: -gain["tags"][tag]["auc_gain"])
            findings[control] = gain | {
                "verdict": "better" if low > 0 else "worse" if high < 0 else "unclear",
                "helped": [tag for tag in tags if gain["tags"][tag]["auc_gain_interval"][0] > 0],
                "hurt": [tag for tag in tags if gain["tags"][tag]["auc_gain_interval"][1] < 0],
            }
    return findings


def _tags_by_advantage(results: Mapping[str, Any]) -> list[str]:
    """As in the paper, the tags on which the first system does best against the second come first."""
    first, second, *_ = [*(each["tags"] for each in results["systems"].values()), None]
    return sorted(results["tags"], key=lambda tag: first[tag]["eer"] - (second[tag]["eer"] if second else 0))
