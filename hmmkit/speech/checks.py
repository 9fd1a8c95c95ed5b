"""What the parts of a speech model must be. Its file may come from anyone."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from hmmkit.arrays import Floats
from hmmkit.errors import HmmkitError
from hmmkit.language import NGram, Pronunciation
from hmmkit.models import ModelSet, Tree
from hmmkit.speech.frames import Spread

_MOST_PRONUNCIATIONS, _HIGHEST_ORDER = 1000, 20
_LARGEST_LOG, _LARGEST_VALUE = 1e6, 1e30  # far beyond any real model's, yet safe in float32


def check_entries(entries: Sequence[Pronunciation]) -> None:
    """A lexicon is text, with a bounded number of pronunciations a word."""
    outputs = (entry.output for entry in entries if entry.output not in (None, ""))
    if not _are_names({*outputs, *(text for entry in entries for text in (entry.word, *entry.phones))}):
        raise HmmkitError("the lexicon's words, outputs and phones must be text")
    for word, count in Counter(entry.word for entry in entries).most_common(1):
        if count > _MOST_PRONUNCIATIONS:
            raise HmmkitError(f"{word[:80]} has {count} pronunciations, and the limit is {_MOST_PRONUNCIATIONS}")


def check_ngram(ngram: NGram) -> None:
    """Its words are text, and its order and weights are bounded."""
    if not _are_names([*ngram.vocabulary, ngram.start, ngram.end]):
        raise HmmkitError("the language model's words must be text")
    if ngram.order > _HIGHEST_ORDER:
        raise HmmkitError(f"the language model's order is {ngram.order}, and the limit is {_HIGHEST_ORDER}")
    if max(ngram.log_probabilities.max(), ngram.backoffs.max()) > _LARGEST_LOG:
        raise HmmkitError("a log probability or back-off weight is far above 0")


def check_trees(trees: Sequence[Tree], models: ModelSet) -> None:
    """A Tree itself refuses cycles."""
    leaves = models.macros.get("state", {})
    if not all(type(state) is int and 0 <= state < len(models.mixtures) for state in leaves.values()):
        raise HmmkitError("a named state is not among the models' states")
    for tree in trees:
        steps = [tree.root, *(step for branch in tree.branches for step in branch[1:])]
        patterns = (pattern for branch in tree.branches for pattern in branch.question.patterns)
        if not (_are_names([tree.phone, *patterns]) and type(tree.state) is int):
            raise HmmkitError("a tree needs a phone, a state's number and questions that are text")
        if not all(type(step) is int or step in leaves for step in steps):
            raise HmmkitError(f"the tree {tree.phone}[{tree.state}] leads to a state that the models lack")
    if len({(tree.phone, tree.state) for tree in trees}) < len(trees):
        raise HmmkitError("two trees are for the same state of a phone")


def check_tying(first: ModelSet, second: ModelSet) -> None:
    """One graph must serve both model sets."""
    layouts = [
        (each.states, each.transition_of, each.transitions.sizes, len(each.mixtures)) for each in (first, second)
    ]
    if not (all(map(np.array_equal, *layouts)) and first.names == second.names):
        raise HmmkitError("the speaker-independent and the speaker-adaptive models must have the same tying")


def check_normalisation(typical: Spread, rotation: Floats, width: int) -> None:
    """The arrays are finite and fit the features, and the transform can be undone."""
    for array, shape in (typical.mean, (width,)), (typical.variance, (width,)), (rotation, (width, width + 1)):
        if not (isinstance(array, np.ndarray) and array.shape == shape and array.dtype == np.float64):
            raise HmmkitError(f"the normalisation must be float64 arrays that suit the features' {width} columns")
        if not (abs(array) < _LARGEST_VALUE).all():
            raise HmmkitError("the normalisation holds a number that is huge or not finite")
    if not (typical.variance > 0).all() or np.linalg.matrix_rank(rotation[:, :-1]) < width:
        raise HmmkitError("the normalisation needs variances above 0 and a transform that can be undone")


def _are_names(values: Iterable[Any]) -> bool:
    """JSON can hold lone surrogates, which no output can."""
    return all(isinstance(value, str) and value and value.encode(errors="ignore").decode() == value for value in values)
