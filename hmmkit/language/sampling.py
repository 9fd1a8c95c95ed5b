"""Random sentences from a word network."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hmmkit.arrays import NONE, Ints, offsets_of
from hmmkit.errors import HmmkitError
from hmmkit.language.networks import WordNetwork
from hmmkit.language.rewriting import trimmed

MAX_STEPS = 100_000  # links in one sentence
_BATCH_STEPS = 100_000  # sentences are walked side by side, as many as take about this many links


class Sample(NamedTuple):
    """A sentence, and the natural log probability of the path that gave it."""

    words: list[str]
    log_probability: float


def sample_sentences(network: WordNetwork, seed: int | None = None) -> Iterator[Sample]:
    """Endless random walks from the start to the end. At each junction the weights are scaled to sum to one."""
    network, random = trimmed(network), np.random.default_rng(seed)
    stop, names = network.junctions, np.array(network.vocabulary, object)

    # Stopping is one more link from the end, as probable as the best of the others.
    stopping = max(network.weights[network.sources == network.end], default=0.0)
    order = np.argsort(np.append(network.sources, network.end), kind="stable")
    columns = (
        (network.sources, network.end),
        (network.targets, stop),
        (network.words, NONE),
        (network.weights, stopping),
    )
    sources, targets, words, logs = (np.append(*column)[order] for column in columns)
    offsets = offsets_of(np.bincount(sources))
    logs -= np.logaddexp.reduceat(logs, offsets[:-1])[sources]
    sums = np.exp(logs).cumsum()  # which rise from j to j + 1 over the links of junction j

    size = 1
    while True:
        walkers, here, steps = np.arange(size), np.full(size, network.start), list[tuple[Ints, Ints]]()
        while len(walkers):
            if len(steps) == MAX_STEPS:
                raise HmmkitError(f"a sentence has not ended after {MAX_STEPS:,} links; the end is too improbable")
            links = sums.searchsorted(here + random.random(len(here)), "right")
            links = np.minimum(np.maximum(links, offsets[here]), offsets[here + 1] - 1)
            steps.append((walkers, links))
            going = targets[links] != stop
            walkers, here = walkers[going], targets[links[going]]
        walkers, links = map(np.concatenate, zip(*steps, strict=True))
        totals, spoken = np.bincount(walkers, logs[links]).tolist(), words[links] != NONE
        said = names[words[links[spoken]][walkers[spoken].argsort(kind="stable")]].tolist()
        cuts = pairwise(offsets_of(np.bincount(walkers[spoken], minlength=size)).tolist())
        yield from map(Sample, (said[first:end] for first, end in cuts), totals)
        size = max(min(8 * size, size * _BATCH_STEPS // len(links)), 1)
