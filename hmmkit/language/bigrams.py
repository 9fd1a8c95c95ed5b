"""Bigrams as HLStats estimates them: backed off with a fixed discount, or as a full matrix."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from hmmkit.arrays import Floats, Ints
from hmmkit.errors import HmmkitError
from hmmkit.language.networks import WordNetwork
from hmmkit.language.ngram import NGram, Table

MAX_MATRIX_WORDS = 10_000
LOG_ZERO = -1e10  # how HTK's networks mark a link that cannot be taken


class BigramMatrix(NamedTuple):
    """The probability of each word (a column) after each word (a row). The first starts a sentence; the last ends."""

    vocabulary: Sequence[str]
    probabilities: Floats

    def network(self) -> WordNetwork:
        """A junction after each word, and a link for each pair of words."""
        size = len(self.vocabulary)
        before, after = (grid.ravel() for grid in np.mgrid[: size - 1, 1:size])
        possible = (before > 0) | (after < size - 1)  # a sentence has a word
        before, after = before[possible], after[possible]
        chances = self.probabilities[before, after]
        weights = np.log(chances, out=np.full(len(chances), LOG_ZERO), where=chances > 0)
        sources, words = np.append(size, before), np.append(0, after)
        return WordNetwork(sources, words, words, np.append(0.0, weights), self.vocabulary, size + 1, size, size - 1)


class BigramCounts(NamedTuple):
    """How often each word occurs, and each of `pairs` (pairs, 2). The first word and the last are the edges."""

    vocabulary: Sequence[str]
    unigrams: Ints
    pairs: Ints
    counts: Ints

    def backed_off(self, threshold: int = 0, unigram_floor: float = 1.0, discount: float = 0.5) -> NGram:
        """Absolute discounting (Ney and others, 1994) of the pairs seen more than `threshold` times."""
        if not (0 <= discount < 1 and unigram_floor >= 0):
            raise HmmkitError(f"the discount {discount} must be from 0 to below 1, and the floor at least 0")
        size, kept = len(self.vocabulary), self.counts > threshold
        unigrams = np.append(0.0, np.maximum(self.unigrams[1:], unigram_floor))
        unigrams /= unigrams.sum()
        before, after = self.pairs[kept].T
        bigrams = (self.counts[kept] - discount) / self.unigrams[before]
        freed, unseen = (1 - np.bincount(before, shares, size) for shares in (bigrams, unigrams[after]))
        backoffs = np.divide(freed.clip(0), unseen, out=np.ones(size), where=unseen > 1e-12)
        with np.errstate(divide="ignore"):
            first = Table(np.arange(size)[:, None], np.log(unigrams), np.log(backoffs))
        second = Table(self.pairs[kept], np.log(bigrams), np.zeros(len(bigrams)))
        return NGram.from_tables(self.vocabulary, [first, second], self.vocabulary[0], self.vocabulary[-1])

    def matrix(self, floor: float = 0.0) -> BigramMatrix:
        """Relative frequencies, raised to `floor`. After a word that nothing followed, all are alike."""
        size = len(self.vocabulary)
        if size > MAX_MATRIX_WORDS:
            raise HmmkitError(f"{size:,} words are over a matrix's limit of {MAX_MATRIX_WORDS:,}; use back-off")
        if not 0 <= floor * (size - 1) <= 1:
            raise HmmkitError(f"the floor is {floor:g}, but with {size} words it must be from 0 to 1/{size - 1}")
        matrix = np.zeros((size, size))
        matrix[tuple(self.pairs.T)] = self.counts
        for row in matrix[:, 1:]:
            row[:] = row / row.sum() if row.any() else 1 / len(row)
            low = row < floor
            row[:] = np.where(low, floor, row * (1 - floor * low.sum()) / (row[~low].sum() or 1.0))
        return BigramMatrix(self.vocabulary, matrix)


def count_bigrams(sentences: Iterable[Sequence[str]], words: Iterable[str], edges: tuple[str, str]) -> BigramCounts:
    """Count the `words` in sentences, which may have their edges already. Other words part their neighbours."""
    start, end = edges
    if start == end:
        raise HmmkitError(f"a sentence's start and end are both {start}, but must differ")
    vocabulary = [start, *sorted(set(words) - {start, end}), end]
    index, size, tokens = {word: number for number, word in enumerate(vocabulary)}, len(vocabulary), list[str]()
    for sentence in filter(None, sentences):
        tokens += start, *(word for word in sentence if word not in edges), end
    if not tokens:
        raise HmmkitError("there are no sentences to count")
    text = np.array([index.get(token, -1) for token in tokens], np.int64)
    before, after = text[:-1], text[1:]
    keys, counts = np.unique(
        (before * size + after)[(before >= 0) & (before < size - 1) & (after > 0)], return_counts=True
    )
    unigrams = np.bincount(text[text >= 0], minlength=size)
    return BigramCounts(vocabulary, unigrams, np.column_stack(np.divmod(keys, size)), counts)
