"""The reference commands for labels, networks, decoding and scoring, through the linked tools."""

import re
from collections import defaultdict

import numpy as np
import pytest

from hmmkit.formats import read_arpa, read_bigram_matrix, read_mlf_entries, read_slf
from hmmkit.language import equal_choices

DECIMAL = re.compile(r"(-?\d+\.\d+)")
# The date, and the sizes of HTK's own network and search.
UNREPEATABLE = re.compile(r"Date:.*|Analysis at.*|\(Act=.*|Created network.*")


def assert_same_text(ours, theirs, tie=False):
    """Decimals within 1e-4 relative or the last place printed, and everything else the same."""
    texts = [UNREPEATABLE.sub("", path.read_text()) for path in (ours, theirs)]
    found, wanted = (DECIMAL.split(re.sub(r"\bOH\b", "O", text) if tie else text) for text in texts)
    assert found[::2] == wanted[::2]
    for number, reference in zip(found[1::2], wanted[1::2], strict=True):
        last_place = 0.11 if reference[-2] == "." else 0.002  # HTK subtracts totals that are in float32
        assert float(number) == pytest.approx(float(reference), rel=1e-4, abs=last_place)


def outputs(folder):
    return [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]


def weights_of_pairs(path):
    """The best weight from each word to each next one, in a network with one link a word."""
    network, best = read_slf(path), defaultdict(lambda: -np.inf)
    leaving, names = network.leaving(), [*network.vocabulary, None]
    for word, junction in [(-1, network.start), *zip(network.words, network.targets, strict=True)]:
        waiting = [(junction, 0.0)] if word >= 0 or junction == network.start else []
        for here, total in waiting:
            for link in leaving[here]:
                weight, pair = total + network.weights[link], (names[word], names[network.words[link]])
                if pair[1] is None:
                    waiting.append((network.targets[link], weight))
                else:
                    best[pair] = max(best[pair], weight)
    return dict(best)


def assert_same_sentences(*paths):
    """Walks both networks together, through every pair of sets of junctions that some words lead to."""
    networks = [equal_choices(read_slf(path)) for path in paths]
    waiting = [tuple(frozenset([network.start]) for network in networks)]
    for places in waiting:
        steps = [defaultdict(set), defaultdict(set)]
        for network, place, step in zip(networks, places, steps, strict=True):
            for link in np.flatnonzero(np.isin(network.sources, list(place))):
                step[[*network.vocabulary, None][network.words[link]]].add(network.targets[link])
        assert steps[0].keys() == steps[1].keys()
        waiting += {tuple(frozenset(step[word]) for step in steps) for word in steps[0]}.difference(waiting)


@pytest.mark.parametrize(
    ("heading", "count"),
    [
        ("Label editing", 3),
        ("Word loop", 2),
        ("Word loop with an insertion penalty", 2),
        ("Grammar", 2),
        ("Bigram", 2),
        ("Bigram with model-level output", 2),
        ("Bigram with tied word-internal triphones", 2),
        ("Words", 1),
        ("Models", 1),
        ("States", 1),
        ("Models and states", 1),
        ("Tied triphones", 1),
        ("The decoding runs above", 9),
        ("All 130 AN4 test utterances", 1),
    ],
)
def test_every_line_is_htks(replay, reference, heading, count):
    folder = replay(heading)
    assert len(outputs(folder)) == count
    for path in outputs(folder):
        assert_same_text(folder / path, reference / path, tie=heading.startswith("Word loop"))


def test_networks_and_bigrams(replay, reference):
    ours, theirs = replay("Word loop, grammar and bigram") / "lm", reference / "lm"
    for name in "loop.slf", "bigram.slf":
        assert weights_of_pairs(ours / name) == pytest.approx(weights_of_pairs(theirs / name))
    assert_same_sentences(ours / "grammar.slf", theirs / "grammar.slf")
    found, wanted = read_arpa(ours / "bigram.arpa"), read_arpa(theirs / "bigram.arpa")
    assert found.vocabulary == wanted.vocabulary
    for field in "histories", "words", "log_probabilities", "backoffs":
        np.testing.assert_allclose(getattr(found, field), getattr(wanted, field), rtol=1e-4)
    found, wanted = read_bigram_matrix(ours / "bigram.matrix"), read_bigram_matrix(theirs / "bigram.matrix")
    assert found.vocabulary == wanted.vocabulary
    np.testing.assert_allclose(found.probabilities, wanted.probabilities, rtol=1e-5)


def test_n_best_starts_as_htks_and_is_never_worse(replay, reference):
    folder = replay("N-best")
    assert_same_text(folder / "decode/nbest.log", reference / "decode/nbest.log")
    for ours, theirs in zip(
        *(read_mlf_entries(root / "decode/nbest.mlf") for root in (folder, reference)), strict=True
    ):
        found, wanted = (
            [tuple(label[:3] for label in each) for each in entry.alternatives] for entry in (ours, theirs)
        )
        assert found[0] == wanted[0] and len(set(found)) == len(wanted) == 5
        shared = [each for each in wanted if each in found]
        assert shared == wanted[: len(shared)] == [each for each in found if each in wanted]  # HTK's list has gaps


def test_a_lattice_gives_its_best_path_again(replay, reference, tool, tmp_path):
    folder = replay("Lattices") / "decode/lat"
    for wanted in (reference / "decode/lat").glob("*.rec"):
        assert_same_text(folder / wanted.name, wanted)
        models = f"{reference}/data/dict {reference}/models/mono.list {reference}/data/an4/{wanted.stem}.mfc"
        for lattices in folder, wanted.parent:
            tool(f"HVite -H {reference}/models/mono2.mmf -w -L {lattices} -X lat -l . -s 15 -p -5 {models}")
            assert_same_text(tmp_path / wanted.name, wanted)
