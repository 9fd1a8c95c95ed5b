"""Networks of words: what may be said."""

import math
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from hmmkit.arrays import Bools, Floats, Ints, as_indices, for_kernel
from hmmkit.errors import HmmkitError
from hmmkit.language.ngram import EMPTY, UNKNOWN_WORDS, NGram

NONE = -1
MAX_CHOICES = 5_000_000


@dataclass(frozen=True, eq=False, repr=False)
class WordNetwork:
    """Junctions joined by links, an array entry a link. Every path runs from `start` to `end`.

    A link has a word, which is an index into `vocabulary` or -1 for none, and a natural log probability.
    """

    sources: Ints
    targets: Ints
    words: Ints
    weights: Floats
    vocabulary: Sequence[str]
    junctions: int
    start: int
    end: int

    def __post_init__(self) -> None:
        vars(self).update(
            sources=as_indices(self.sources, self.junctions, "sources"),
            targets=as_indices(self.targets, self.junctions, "targets"),
            words=as_indices(self.words, len(self.vocabulary), "words", lowest=NONE),
            weights=for_kernel(self.weights, np.float64),
        )
        if len({array.shape for array in (self.sources, self.targets, self.words, self.weights)}) > 1:
            raise HmmkitError("each link needs one source, target, word and weight")
        if not (0 <= self.start < self.junctions and 0 <= self.end < self.junctions):
            raise HmmkitError(f"start {self.start} and end {self.end} must be among the {self.junctions} junctions")
        if not (self.weights < np.inf).all():
            raise HmmkitError("a link's weight is NaN or plus infinity")

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.junctions} junctions, {len(self.sources)} links>"

    def leaving(self) -> list[list[int]]:
        """The links out of each junction."""
        return _grouped(self.sources, self.junctions)


def word_sequence(words: Iterable[str]) -> WordNetwork:
    """The words, one after another: a transcript."""
    index: dict[str, int] = {}
    numbers = np.array([index.setdefault(word, len(index)) for word in words], np.int32)
    length, steps = len(numbers), np.arange(len(numbers) + 1, dtype=np.int32)
    return WordNetwork(steps[:-1], steps[1:], numbers, np.zeros(length), tuple(index), length + 1, 0, length)


def word_loop(words: Iterable[str]) -> WordNetwork:
    """Any sequence of the words, each with the same probability."""
    vocabulary = tuple(dict.fromkeys(words))
    size, hub = len(vocabulary), np.zeros(len(vocabulary), np.int32)
    return WordNetwork(hub, hub, np.arange(size), np.full(size, -np.log(max(size, 1))), vocabulary, 1, 0, 0)


def bracketed_loop(words: Iterable[str], edges: Sequence[str] = ()) -> WordNetwork:
    """One or more of the words, each with the same probability, between the two `edges` if they are given."""
    loop = word_loop(words)
    index = {word: number for number, word in enumerate(dict.fromkeys([*loop.vocabulary, *edges]))}
    first, last = [index[edge] for edge in edges] or (NONE, NONE)
    sources, targets = np.append([0, 2, 2], loop.sources + 1), np.append([1, 1, 3], loop.targets + 2)
    labels, weights = np.append([first, NONE, last], loop.words), np.append(np.zeros(3), loop.weights)
    return WordNetwork(sources, targets, labels, weights, tuple(index), 4, 0, 3)


def trimmed(network: WordNetwork) -> WordNetwork:
    """Only the junctions and links that are on a possible path from the start to the end."""
    possible = network.weights > -np.inf
    sources, targets, size = network.sources[possible], network.targets[possible], network.junctions
    useful = _reached(sources, targets, size, network.start) & _reached(targets, sources, size, network.end)
    if not useful.any():
        raise HmmkitError("nothing leads from the network's start to its end")
    kept, number = possible & useful[network.sources] & useful[network.targets], np.cumsum(useful) - 1
    links = number[network.sources[kept]], number[network.targets[kept]], network.words[kept], network.weights[kept]
    start, end = number[[network.start, network.end]].tolist()
    return WordNetwork(*links, network.vocabulary, int(useful.sum()), start, end)


def equal_choices(network: WordNetwork) -> WordNetwork:
    """The same sentences, with all the words that can come next, and the end if it can, equally probable."""
    leaving, words, targets = network.leaving(), network.words.tolist(), network.targets.tolist()
    end, links = network.junctions, list[tuple[int, int, int, float]]()
    for junction in {network.start, *network.targets[network.words != NONE].tolist()}:
        passed, waiting, choices = {junction}, [junction], dict[tuple[int, int], None]()
        for here in waiting:
            for link in leaving[here]:
                if words[link] != NONE:
                    choices[targets[link], words[link]] = None
                elif targets[link] not in passed:
                    passed.add(targets[link])
                    waiting.append(targets[link])
        if network.end in passed:
            choices[end, NONE] = None
        weight = math.log(1 / max(len(choices), 1))
        links += ((junction, target, word, weight) for target, word in choices)
        if len(links) > MAX_CHOICES:
            raise HmmkitError(f"with its optional parts written out, the network has over {MAX_CHOICES:,} links")
    *indices, weights = np.array(links).reshape(-1, 4).T
    sources, ends, labels = (column.astype(np.int32) for column in indices)
    return trimmed(
        replace(network, sources=sources, targets=ends, words=labels, weights=weights, junctions=end + 1, end=end)
    )


def ngram_network(ngram: NGram, words: Container[str] | None = None, *, spoken_edges: bool = False) -> WordNetwork:
    """A junction for each history, with a link for each n-gram and a wordless link to back off.

    A path may back off even where the longer n-gram is listed, so it can score above its exact probability.
    Only `words` (such as a Lexicon) are kept; by default all are, except <unk>. With `spoken_edges` the
    sentence's start and end are words too, as in networks whose !ENTER and !EXIT are pronounced as silence.
    """
    start, end = (ngram.index.get(edge, EMPTY) for edge in (ngram.start, ngram.end))
    wanted = np.array([word not in UNKNOWN_WORDS if words is None else word in words for word in ngram.vocabulary])
    wanted[[edge for edge in (start, end) if edge != EMPTY]] = spoken_edges
    number = np.append(np.where(wanted, np.cumsum(wanted) - 1, NONE), NONE)
    kept = (wanted[ngram.words] | (ngram.words == end)) & (ngram.words != start) & (ngram.log_probabilities > -np.inf)
    grams = np.flatnonzero(kept)

    # The extra entry stands for the empty history. An n-gram that nothing follows backs off at once.
    is_history = np.append(np.bincount(ngram.histories[grams] + 1, minlength=len(ngram) + 1)[1:] > 0, True)
    junction, passed = np.cumsum(is_history) - 1, np.zeros(len(ngram) + 1)
    histories, final = np.flatnonzero(is_history[:-1]), int(junction[-1]) + 1
    for first, last in pairwise(ngram.offsets):
        leaves = first + np.flatnonzero(~is_history[first:last])
        suffixes = ngram.suffixes[leaves]
        junction[leaves], passed[leaves] = junction[suffixes], ngram.backoffs[leaves] + passed[suffixes]

    closing, shorter = ngram.words[grams] == end, ngram.suffixes[histories]
    stops = np.arange(final if end == EMPTY else 0)  # with no end word, a sentence may stop anywhere
    links = [
        (
            junction[ngram.histories[grams]],
            np.where(closing, final, junction[grams]),
            number[ngram.words[grams]],
            ngram.log_probabilities[grams] + np.where(closing, 0.0, passed[grams]),
        ),
        (
            junction[histories],
            junction[shorter],
            np.full(len(shorter), NONE),
            ngram.backoffs[histories] + passed[shorter],
        ),
        (stops, np.full(len(stops), final), np.full(len(stops), NONE), np.zeros(len(stops))),
        ([final + 1], [junction[start]], [number[start]], [passed[start]]),
    ]
    sources, targets, labels, weights = map(np.concatenate, zip(*links, strict=True))
    vocabulary = [word for word, keep in zip(ngram.vocabulary, wanted, strict=True) if keep]
    return WordNetwork(sources, targets, labels, weights, vocabulary, final + 2, final + 1, final)


def _grouped(junction_of_link: Ints, junctions: int) -> list[list[int]]:
    groups = [list[int]() for _ in range(junctions)]
    for link, junction in enumerate(junction_of_link.tolist()):
        groups[junction].append(link)
    return groups


def _reached(sources: Ints, targets: Ints, junctions: int, first: int) -> Bools:
    leaving, ends, seen, waiting = _grouped(sources, junctions), targets.tolist(), {first}, [first]
    for junction in waiting:
        new = set(map(ends.__getitem__, leaving[junction])) - seen
        seen |= new
        waiting += new
    return np.bincount(waiting, minlength=junctions) > 0
