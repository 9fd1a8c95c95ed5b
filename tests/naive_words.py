"""Every way to say every sentence of a word network, spelt out and scored one at a time."""

from itertools import product
from typing import NamedTuple

import numpy as np

from hmmkit.language import Lexicon, Pronunciation, WordNetwork
from hmmkit.models import ModelSet, left_to_right
from hmmkit.unit_names import unit_name
from tests import naive


class Reading(NamedTuple):
    score: float
    words: tuple  # (name, start, end, acoustic score)
    units: tuple
    language: float  # the word network's weights alone


def triphone_models(rng):
    """One state each, for a and b in every context, for sil, and for the tee model sp."""
    sides = ["", "a", "b", "sil"]
    matrices = {unit_name(*name): left_to_right(1) for name in product(sides, "ab", sides)}
    matrices |= {"sil": left_to_right(1), "sp": left_to_right(1, skip=0.3)}
    return ModelSet.unshared(matrices, naive.random_mixtures(rng, [1] * len(matrices)))


def random_lexicon(rng, pause=()):
    entries = {
        (word, (*map(str, rng.choice(["a", "b"], rng.integers(1, 4))), *pause)): rng.uniform(0.2, 1) for word in "XXYZ"
    }
    return Lexicon(Pronunciation(*key, probability) for key, probability in entries.items())


def random_word_network(rng, junctions=3, links=4):
    sources = np.append(np.arange(junctions - 1), rng.integers(0, junctions, links))
    targets = np.append(np.arange(1, junctions), rng.integers(0, junctions, links))
    words = rng.integers(np.where(sources < targets, -1, 0), 3)
    return WordNetwork(sources, targets, words, -rng.random(len(words)), "XYZ", junctions, 0, junctions - 1)


def sentences(network, most):
    """The best weight of each sentence of up to `most` words."""
    best = {}

    def leave(junction, words, weight):
        if junction == network.end:
            best[words] = max(weight, best.get(words, -np.inf))
        for link in np.flatnonzero(network.sources == junction):
            said = (network.vocabulary[network.words[link]],) if network.words[link] >= 0 else ()
            if len(words + said) <= most:
                leave(network.targets[link], words + said, weight + network.weights[link])

    leave(network.start, (), 0.0)
    return best


def readings(models, lexicon, network, scores, scale, penalty, context, silence=None, short_pause=None, chance=0.3):
    """The best alignment of each choice of sentence, pronunciations and silences, best first."""
    found = []
    for words, language in sentences(network, len(scores)).items():
        for entries in product(*(lexicon[word] for word in words)):
            spare = len(scores) - sum(phone != "sp" for entry in entries for phone in entry.phones)
            for gaps in product([0, 1] if silence else [0], repeat=len(words) + 1) if spare >= 0 else ():
                if sum(gaps) > spare:
                    continue
                weight = language + sum(np.log(entry.probability) for entry in entries)
                weight += sum(np.log(chance if gap else 1 - chance) for gap in gaps) if silence else 0
                phones = [(silence, None)] * gaps[0]
                for index, entry in enumerate(entries):
                    phones += [(phone, index) for phone in entry.phones]
                    phones += [(short_pause, None)] * bool(short_pause) + [(silence, None)] * gaps[index + 1]
                units = [_in_context(phones, at, context, silence or "") for at in range(len(phones))]
                score, ends, totals = _align(models, units, scores)
                if score > -np.inf:
                    spans = []
                    for index, word in enumerate(words):
                        own = [at for at, (_, owner) in enumerate(phones) if owner == index]
                        spans.append((word, ends[own[0]], ends[own[-1] + 1], totals[own[-1] + 1] - totals[own[0]]))
                    total = score + scale * weight + penalty * len(words)
                    found.append(Reading(total, tuple(spans), tuple(units), language))
    return sorted(found, reverse=True)


def _in_context(phones, at, context, edge):
    phone, owner = phones[at]
    if context == "none" or phone in ("sil", "sp"):
        return phone
    across = context == "cross-word"
    left, right = (
        next((name for name, other in side if name != "sp" and (across or other == owner)), edge if across else "")
        for side in (phones[:at][::-1], phones[at + 1 :])
    )
    return unit_name(left, phone, right)


def _align(models, units, scores):
    best = {0: (0.0, (0,), (0.0,))}
    for unit in units:
        matrix, [state], after = models.matrix_of(unit), models.states_of(unit), {}
        for start, (score, ends, totals) in best.items():
            for end in range(start + (matrix[0, 2] == 0), len(scores) + 1):
                stays = matrix[0, 1] * matrix[1, 1] ** (end - start - 1) * matrix[1, 2] if end > start else matrix[0, 2]
                total = score + np.log(stays) + scores[start:end, state].sum()
                after[end] = max(after.get(end, (-np.inf,)), (total, (*ends, end), (*totals, total)))
        best = after
    return best.get(len(scores), (-np.inf, (), ()))
