"""Random sentences from a word network."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from random import Random
from typing import NamedTuple

from hmmkit.errors import HmmkitError
from hmmkit.language.networks import NONE, WordNetwork
from hmmkit.language.rewriting import trimmed

MAX_STEPS = 1_000_000  # links in one sentence


class Sample(NamedTuple):
    """A sentence, and the natural log probability of the path that gave it."""

    words: list[str]
    log_probability: float


def sample_sentences(network: WordNetwork, seed: int | None = None) -> Iterator[Sample]:
    """Endless random walks from the start to the end. At each junction the weights are scaled to sum to one."""
    network, random = trimmed(network), Random(seed)
    leaving, words, targets = network.leaving(), network.words.tolist(), network.targets.tolist()

    @cache
    def choices(junction: int) -> tuple[list[tuple[int | None, float]], list[float]]:
        """The links with their log probabilities, and the running sums of their shares. None stands for stopping."""
        weights: dict[int | None, float] = {link: float(network.weights[link]) for link in leaving[junction]}
        if junction == network.end:
            weights[None] = max(weights.values(), default=0.0)
        best = max(weights.values())
        sums = list(accumulate(math.exp(weight - best) for weight in weights.values()))
        return [(link, weight - best - math.log(sums[-1])) for link, weight in weights.items()], sums

    while True:
        junction, sentence, total = network.start, [], 0.0
        for _ in range(MAX_STEPS):
            links, sums = choices(junction)
            link, weight = random.choices(links, cum_weights=sums)[0] if len(links) > 1 else links[0]
            total += weight
            if link is None:
                break
            if words[link] != NONE:
                sentence.append(network.vocabulary[words[link]])
            junction = targets[link]
        else:
            raise HmmkitError(f"a sentence has not ended after {MAX_STEPS:,} links; the end is too improbable")
        yield Sample(sentence, total)
