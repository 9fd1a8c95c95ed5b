"""Back-off n-gram language models."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from hmmkit.arrays import Floats, Ints, as_indices
from hmmkit.errors import HmmkitError, closest

EMPTY = -1  # the history of a unigram, and what a search for an unlisted n-gram gives
START, END = "<s>", "</s>"
UNKNOWN_WORDS = ("<unk>", "<UNK>", "!!UNK")


class Table(NamedTuple):
    """The n-grams of one order, with natural logs."""

    grams: Ints  # (n-grams, order), into the vocabulary
    log_probabilities: Floats
    backoffs: Floats

    @classmethod
    def joined(cls, tables: Sequence["Table"]) -> "Table":
        return cls(*map(np.concatenate, zip(*tables, strict=True)))


@dataclass(frozen=True, eq=False, repr=False)
class NGram:
    """A back-off model of any order, as a tree in arrays with an entry for each n-gram.

    N-gram i is the n-gram histories[i] (-1 for none) and then the word words[i]. They are sorted by history and
    word, so the unigrams come first, in the order of `vocabulary`. Logs are natural. `start` and `end` are the
    words that stand for a sentence's edges.
    """

    vocabulary: Sequence[str]
    histories: Ints
    words: Ints
    log_probabilities: Floats
    backoffs: Floats
    start: str = START
    end: str = END

    @classmethod
    def from_tables(
        cls, vocabulary: Sequence[str], tables: Sequence[Table], start: str = START, end: str = END
    ) -> Self:
        """From a table for each order, in any order of rows. An unlisted history gets its backed-off probability."""
        tables, size = list(tables), len(vocabulary)
        keys, logs, backoffs = np.empty(0, np.int64), np.empty(0), np.empty(0)
        for level, table in enumerate(tables):
            histories = np.full(len(table.grams), EMPTY)
            for column in table.grams.T[:-1]:
                histories = _find(keys, _keys(histories, column, size))
                histories[histories == EMPTY] = len(keys)  # which nothing has as its history
            if level and (unlisted := histories == len(keys)).any():
                added = np.unique(table.grams[unlisted, :-1], axis=0)
                extra = Table(added, np.full(len(added), np.nan), np.zeros(len(added)))
                tables[level - 1] = Table.joined([tables[level - 1], extra])
                return cls.from_tables(vocabulary, tables, start, end)
            new, rows = np.unique(_keys(histories, table.grams[:, -1], size), return_index=True)
            if len(new) < len(table.grams):
                twice = table.grams[np.setdiff1d(np.arange(len(table.grams)), rows)[0]]
                raise HmmkitError(f'"{" ".join(vocabulary[word] for word in twice)}" is listed twice')
            keys, logs = np.append(keys, new), np.append(logs, table.log_probabilities[rows])
            backoffs = np.append(backoffs, table.backoffs[rows] if level < len(tables) - 1 else np.zeros(len(rows)))
        implied = np.flatnonzero(np.isnan(logs))
        logs[implied] = 0.0
        model = cls(vocabulary, keys // max(size, 1) - 1, keys % max(size, 1), logs, backoffs, start, end)
        for grams in np.split(implied, np.searchsorted(implied, model.offsets[1:-1])):
            if len(grams):
                histories = model.histories[grams]
                logs[grams] = backoffs[histories] + model.step(model.suffixes[histories], model.words[grams])[1]
        return model

    def __post_init__(self) -> None:
        size, count = len(self.vocabulary), len(self.words)
        vars(self).update(
            vocabulary=tuple(self.vocabulary),
            histories=as_indices(self.histories, count, "histories", lowest=EMPTY),
            words=as_indices(self.words, size, "words"),
            log_probabilities=np.asarray(self.log_probabilities, np.float64),
            backoffs=np.asarray(self.backoffs, np.float64),
        )
        if {array.shape for array in (self.histories, self.log_probabilities, self.backoffs)} != {(count,)}:
            raise HmmkitError("each n-gram needs one history, word, probability and back-off weight")
        if (np.diff(self._keys) <= 0).any() or (self.histories >= np.arange(count)).any():
            raise HmmkitError("the n-grams must be sorted by history and word, each once and after its history")
        if not 0 < size == len(self.index) == (self.histories == EMPTY).sum():
            raise HmmkitError("the language model needs words, each listed once and with a unigram")
        if not ((self.log_probabilities < np.inf).all() and (self.backoffs < np.inf).all()):
            raise HmmkitError("a log probability or back-off weight is NaN or plus infinity")

    def __len__(self) -> int:
        return len(self.words)

    def __repr__(self) -> str:
        return f"<NGram: order {self.order}, {len(self.vocabulary)} words, {len(self)} n-grams>"

    @property
    def order(self) -> int:
        """The number of words in the longest n-gram."""
        return len(self.offsets) - 1

    @cached_property
    def offsets(self) -> list[int]:
        """Where the n-grams of each order start, and where the last end."""
        offsets = [0]
        while offsets[-1] < len(self):
            offsets.append(int(np.searchsorted(self.histories, offsets[-1])))
        return offsets

    @cached_property
    def index(self) -> dict[str, int]:
        """Each word's place in the vocabulary, which is also its unigram."""
        return {word: index for index, word in enumerate(self.vocabulary)}

    @cached_property
    def suffixes(self) -> Ints:
        """Where each n-gram backs off to: the longest listed one that it ends with, or -1."""
        suffixes = np.full(len(self), EMPTY, np.int32)
        for first, end in pairwise(self.offsets[1:]):
            suffixes[first:end] = self._step(suffixes, suffixes[self.histories[first:end]], self.words[first:end])[0]
        return suffixes

    def tables(self) -> list[Table]:
        """The n-grams of each order written out, as from_tables takes them."""
        grams, tables = np.empty((len(self.vocabulary), 0), np.int32), list[Table]()
        for level, (first, end) in enumerate(pairwise(self.offsets)):
            before = grams[self.histories[first:end] - self.offsets[level - 1]] if level else grams
            grams = np.column_stack([before, self.words[first:end]])
            tables.append(Table(grams, self.log_probabilities[first:end], self.backoffs[first:end]))
        return tables

    def step(self, histories: Ints, words: Ints) -> tuple[Ints, Floats]:
        """For each history (an n-gram, or -1) and word: the next history, and the word's exact log probability."""
        return self._step(self.suffixes, histories, words)

    def indices(self, words: Iterable[str]) -> Ints:
        """Places in the vocabulary. A word outside it counts as <unk>, if the model has that."""
        unknown = next((self.index[word] for word in UNKNOWN_WORDS if word in self.index), None)
        indices = []
        for word in words:
            if (index := self.index.get(word, unknown)) is None:
                raise HmmkitError(f'the language model lacks the word "{word}"{closest(word, self.vocabulary)}')
            indices.append(index)
        return np.array(indices, np.int32)

    def log_probability(self, sentence: Iterable[str]) -> float:
        """The exact natural log probability of a list of words, its end included."""
        words = self.indices([*sentence, self.end] if self.end in self.index else sentence)
        histories = np.full(len(words), EMPTY)
        histories[:1] = self.index.get(self.start, EMPTY)
        for _ in range(self.order - 1):  # each round lets every history see one word further back
            histories[1:] = self.step(histories[:-1], words[:-1])[0]
        return float(self.step(histories, words)[1].sum())

    @cached_property
    def _keys(self) -> Ints:
        return _keys(self.histories, self.words, len(self.vocabulary))

    def _step(self, suffixes: Ints, histories: Ints, words: Ints) -> tuple[Ints, Floats]:
        histories, found, logs = np.array(histories), np.empty(len(words), np.int32), np.zeros(len(words))
        words, left = as_indices(words, len(self.vocabulary), "words"), np.arange(len(words))
        while len(left):
            found[left] = _find(self._keys, _keys(histories[left], words[left], len(self.vocabulary)))
            left = left[found[left] == EMPTY]
            logs[left] += self.backoffs[histories[left]]
            histories[left] = suffixes[histories[left]]
        return found, logs + self.log_probabilities[found]


def _keys(histories: Ints, words: Ints, size: int) -> Ints:
    return (histories.astype(np.int64) + 1) * size + words


def _find(keys: Ints, wanted: Ints) -> Ints:
    places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[places] == wanted, places, EMPTY)
