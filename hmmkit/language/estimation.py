"""N-gram models from text."""

from collections.abc import Iterable, Sequence

import numpy as np

from hmmkit.arrays import Floats, Ints
from hmmkit.errors import HmmkitError, some_of
from hmmkit.language.ngram import EMPTY, END, START, NGram

_PLAIN_DISCOUNTS = np.array([0.0, 0.5, 1.0, 1.5])  # for counts of 0, 1, 2 and more, when there is too little text


def estimate_ngram(sentences: Iterable[Sequence[str]], order: int, vocabulary: Iterable[str] | None = None) -> NGram:
    """Interpolated modified Kneser-Ney (Chen and Goodman, 1998), in back-off form.

    Each sentence is a list of words. `vocabulary` may add words that the text lacks; all get some probability.

    >>> model = estimate_ngram([["GO", "LEFT"], ["GO", "RIGHT"]], order=2)
    >>> model.log_probability(["GO", "LEFT"]) > model.log_probability(["LEFT", "GO"])
    True
    """
    if order < 1:
        raise HmmkitError(f"the order is {order}, but must be at least 1")
    names, text = _numbered(sentences, vocabulary)
    size, start = len(names), names.index(START)

    # Level by level: the n-gram that ends at each place in the text, each one's count, and its suffix.
    ending, counts = text, [np.bincount(text, minlength=size)]
    histories, words, suffixes, opens = [np.zeros(size, int)], [np.arange(size)], [np.zeros(size, int)], text == start
    for _ in range(order - 1):
        places = np.flatnonzero((ending[:-1] != EMPTY) & (text[1:] != start)) + 1
        if not len(places):
            break
        keys, firsts, inverse = np.unique(ending[places - 1] * size + text[places], True, True)
        histories.append(keys // size)
        words.append(keys % size)
        suffixes.append(ending[places[firsts]])
        # Below the top order a count is of different words before; nothing comes before a sentence's start.
        counts[-1] = np.bincount(np.append(suffixes[-1], ending[opens & (ending != EMPTY)]), minlength=len(counts[-1]))
        counts.append(np.bincount(inverse))
        ending, opens = np.full(len(text), EMPTY), np.roll(opens, 1)
        ending[places] = inverse
    counts[0][start] = 0

    probabilities, backoffs = [np.array([1 / (size - 1)])], []
    for count, history, suffix in zip(counts, histories, suffixes, strict=True):
        taken, lower = _discounts(count)[np.minimum(count, 3)], probabilities[-1]
        totals, freed = np.bincount(history, count, len(lower)), np.bincount(history, taken, len(lower))
        backoffs.append(np.divide(freed, totals, out=np.ones(len(lower)), where=totals > 0))
        probabilities.append((count - taken) / totals[history] + backoffs[-1][history] * lower[suffix])
    logs = np.log(np.concatenate(probabilities[1:]))
    logs[start] = -np.inf
    bases = np.cumsum([1, *map(len, counts)]) - 1
    parents = np.concatenate([history + base for history, base in zip(histories, [EMPTY, *bases], strict=False)])
    weights = np.log(np.concatenate([*backoffs[1:], np.ones(len(counts[-1]))]))
    return NGram(names, parents, np.concatenate(words), logs, weights)


def _numbered(sentences: Iterable[Sequence[str]], vocabulary: Iterable[str] | None) -> tuple[list[str], Ints]:
    tokens: list[str] = []
    for sentence in sentences:
        if isinstance(sentence, str):
            raise HmmkitError(f'a sentence must be a list of words, not the string "{sentence[:40]}"; split it')
        tokens += START, *(word for word in sentence if word not in (START, END)), END
    if not tokens:
        raise HmmkitError("there are no sentences to estimate a language model from")
    names = sorted({START, END, *(tokens if vocabulary is None else vocabulary)})
    index = {name: number for number, name in enumerate(names)}
    if outside := sorted(set(tokens) - index.keys()):
        raise HmmkitError(f"the text has words that the vocabulary lacks: {some_of(outside)}")
    return names, np.fromiter(map(index.__getitem__, tokens), np.int64, len(tokens))


def _discounts(counts: Ints) -> Floats:
    seen = np.bincount(np.minimum(counts, 5), minlength=6)[1:5]
    if not seen.all():
        return _PLAIN_DISCOUNTS
    sizes = np.arange(1, 4)
    discounts = sizes - (sizes + 1) * seen[0] / (seen[0] + 2 * seen[1]) * seen[1:] / seen[:-1]
    return np.append(0.0, discounts) if (discounts > 0).all() else _PLAIN_DISCOUNTS
