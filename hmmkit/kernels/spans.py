"""Cutting a path's records into words and units, each with its share of the score."""

from typing import Any, NamedTuple

import numpy as np

from hmmkit.arrays import NONE, Bools, Floats, Ints
from hmmkit.kernels.jit import kernel

# `language` is the unscaled weight of the links since the last word was named, and is 0 for a unit or a pause.
SPAN = np.dtype([("name", "i4"), ("start", "i4"), ("end", "i4"), ("acoustic", "f8"), ("language", "f8")], align=True)


class Meanings(NamedTuple):
    """What it means for a path to take an arc."""

    links: Ints  # (arcs,): the link that it completes, which indexes the next four
    units: Ints
    words: Ints
    ends: Bools
    weights: Floats
    pauses: int
    lm_scale: float
    penalty: float


@kernel
def cut(records: Any, meanings: Meanings, words: Any, units: Any) -> tuple[int, int]:
    """Fill the SPANs of the words and pauses that have ended, and of the units. Returns how many there are of each."""
    named = ended = timed = word_start = unit_start = 0
    added = language = word_score = unit_score = 0.0
    for record in records:
        link = meanings.links[record["arc"]]
        if link == NONE:
            continue
        word, language = meanings.words[link], language + meanings.weights[link]
        if meanings.lm_scale:
            added += meanings.lm_scale * meanings.weights[link]
        if word != NONE:
            words[named]["name"], words[named]["language"] = word, 0.0
            if word >= meanings.pauses:
                words[named]["language"], language, added = language, 0.0, added + meanings.penalty
            named += 1
        frame, score = record["frame"], record["score"] - added
        if meanings.ends[link] and ended < named:
            span, ended = words[ended], ended + 1
            span["start"], span["end"], span["acoustic"] = word_start, frame, score - word_score
            word_start, word_score = frame, score
        if meanings.units[link] != NONE:
            span, timed = units[timed], timed + 1
            span["name"], span["language"] = meanings.units[link], 0.0
            span["start"], span["end"], span["acoustic"] = unit_start, frame, score - unit_score
        unit_start, unit_score = frame, score
    return ended, timed
