"""Networks of words: what may be said."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hmmkit.arrays import NONE, Floats, Ints, as_indices, for_kernel, offsets_of
from hmmkit.errors import HmmkitError
from hmmkit.language.ngram import EMPTY, UNKNOWN_WORDS, NGram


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
        return links_by_junction(self.sources, self.junctions)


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


def links_by_junction(junction_of_link: Ints, junctions: int) -> list[list[int]]:
    """The links at each junction, given one end of each link."""
    links = junction_of_link.argsort(kind="stable").tolist()
    offsets = offsets_of(np.bincount(junction_of_link, minlength=junctions)).tolist()
    return [links[first:end] for first, end in pairwise(offsets)]
