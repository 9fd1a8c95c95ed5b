import subprocess
import sys
from functools import cache

import numpy as np
import pytest

from hmmkit.decoding import EDIT_COSTS, HTK_COSTS, NIST_COSTS, Costs, align_words, word_errors
from hmmkit.formats import read_mlf


def least_cost(said, heard, costs):
    @cache
    def rest(i, j):
        if i == len(said) or j == len(heard):
            return (len(said) - i) * costs.deletion + (len(heard) - j) * costs.insertion
        paired = rest(i + 1, j + 1) + costs.substitution * (said[i] != heard[j])
        return min(paired, rest(i + 1, j) + costs.deletion, rest(i, j + 1) + costs.insertion)

    return rest(0, 0)


@pytest.mark.parametrize("costs", [EDIT_COSTS, HTK_COSTS, NIST_COSTS, Costs(5, 1, 3)])
def test_the_alignment_costs_least(rng, costs):
    for _ in range(100):
        said, heard = (rng.choice(list("abc"), rng.integers(0, 9)).tolist() for _ in range(2))
        pairs = align_words(said, heard, costs)
        assert [a for a, _ in pairs if a] == said and [b for _, b in pairs if b] == heard
        total = word_errors({"u": said}, {"u": heard}, costs=costs).total
        assert np.dot(costs[:3], [total.substitutions, total.insertions, total.deletions]) == least_cost(
            said, heard, costs
        )


def test_speakers_confusions_and_missing_hypotheses():
    references = {"a": list("xyz"), "b": list("xy"), "c": list("z")}
    errors = word_errors(references, {"a": list("wyzz"), "b": list("wy"), "d": []}, {"a": "p", "b": "q", "c": "p"})
    assert errors.by_speaker == {"p": (2, 1, 1, 1), "q": (1, 1, 0, 0)} and errors.rate == 4 / 6
    assert errors.confusions(2) == [(("x", "w"), 2), ((None, "z"), 1)]
    assert (errors.missing, errors.extra) == (["c"], ["d"])


def test_the_interval_is_the_binomial_one_for_single_words():
    errors = word_errors({str(n): ["a"] for n in range(1000)}, {str(n): ["a"] for n in range(800)})
    half = 1.96 * np.sqrt(0.2 * 0.8 / 1000)
    assert errors.interval() == pytest.approx((0.2 - half, 0.2 + half), abs=0.003)


def test_scoring_needs_no_numba():
    code = (
        "import sys, hmmkit.decoding as d, hmmkit.formats as f; d.word_errors, f.read_arpa, f.read_lexicon, f.read_slf"
    )
    subprocess.run([sys.executable, "-c", code + "; assert 'numba' not in sys.modules"], check=True)


def test_the_counts_and_alignments_are_htks(data):
    folder = data / "htk-reference/results"
    said, heard = (
        {name: [label.name for label in labels] for name, labels in read_mlf(folder / f"full.{side}.mlf").items()}
        for side in ("ref", "hyp")
    )
    errors = word_errors(said, heard, costs=HTK_COSTS)
    assert errors.total == (625, 133, 15, 35)
    report = (folder / "full.txt").read_text()
    for name, pairs in errors.alignments.items():
        if errors.by_utterance[name].errors:
            widths = [max(len(a or ""), len(b or "")) for a, b in pairs]
            lab, rec = ("".join(f"{p[side] or '':{w}} " for p, w in zip(pairs, widths, strict=True)) for side in (0, 1))
            assert f"{name}.rec\n LAB: {lab}\n REC: {rec}\n" in report
