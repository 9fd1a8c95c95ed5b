"""A path as the rows of an HTK label file: words, or units or states with what they begin in further columns."""

import math
from collections import deque
from collections.abc import Iterator
from functools import cache
from itertools import chain, islice, repeat
from typing import NamedTuple

from hmmkit.decoding.path import BestPath
from hmmkit.decoding.span import Span
from hmmkit.formats.label_editing import with_score_columns
from hmmkit.formats.labels import Label
from hmmkit.unit_names import phone_of

_Row = tuple[Span, tuple[tuple[str, float | None], ...]]


class LabelStyle(NamedTuple):
    """What the labels show. With `units` or `states` those are the rows, named after their physical models."""

    units: bool = False
    states: bool = False
    times: bool = True
    scores: bool = True
    word_column: bool = True
    unit_column: bool = True
    contexts: bool = True
    per_frame: bool = False  # acoustic scores are divided by their durations
    centred: bool = False  # times are those of the middles of the first and last frames


def path_labels(path: BestPath, period: float, style: LabelStyle, pronunciation_scale: float = 1.0) -> list[Label]:
    """Labels for frames `period` seconds apart. In a further column, a word's score is its language score."""
    if style.units or style.states:
        rows = list(_rows(path, style, pronunciation_scale))
    else:
        rows = [(word if style.contexts else word._replace(name=phone_of(word.name)), ()) for word in path.words]
    labels = []
    for span, more in rows:
        inset = 0.5 if style.centred and span.end > span.start else 0.0
        start, end = ((span.start + inset) * period, (span.end - inset) * period) if style.times else (None, None)
        labels.append(Label(span.name, start, end, _score(span, style), more))
    return list(with_score_columns(labels))


def language_scores(path: BestPath, pronunciation_scale: float = 1.0) -> list[float]:
    """For each spoken word, its scaled language-model score and the penalty.

    The pronunciation's share is taken out. `pronunciation_scale` is its whole factor, lm_scale included.
    """
    scores = []
    for word in path.spoken:
        lexical = pronunciation_scale * math.log(word.pronunciation.probability)
        scores.append(round(path.lm_scale * word.language - lexical, 5) + path.penalty)
    return scores


def _rows(path: BestPath, style: LabelStyle, pronunciation_scale: float) -> Iterator[_Row]:
    models, units, states = path.models, iter(path.units), deque(path.states if style.states else ())
    entries = cache(lambda unit: models.matrix_of(unit)[0].tolist())
    for word, language in zip(path.spoken, language_scores(path, pronunciation_scale), strict=True):
        rows = list[_Row]()
        for unit in islice(units, len(word.pronunciation.phones)):
            name = models.physical_names[models.names[unit.name]]
            name = name if style.contexts else phone_of(name)
            if not style.states:
                rows.append((Span(name, *unit[1:]), ()))
                continue
            # As in HTK, the way into a unit is no part of its states. With no unit column, the state before has it.
            stays, way_in = list[Span](), unit.score
            while states and states[0].start < unit.end:
                state, start, end, score = states.popleft()
                number = int(state[len(unit.name) + 1 : -1])
                if not stays:
                    way_in = math.log(entries(unit.name)[number - 1])
                    score -= way_in
                stays.append(Span(f"s{number}" if style.units else f"{name}[{number}]", start, end, score))
            if rows and way_in and not style.units:
                rows[-1] = rows[-1][0]._replace(score=rows[-1][0].score + way_in), ()
            column = ((name, _score(unit, style)),) if style.units and style.unit_column else ()
            rows += zip(stays, chain([column], repeat(())), strict=False)
        if rows and style.word_column:
            rows[0] = rows[0][0], (*rows[0][1], (word.pronunciation.word, language if style.scores else None))
        yield from rows


def _score(span: Span, style: LabelStyle) -> float | None:
    if not style.scores:
        return None
    return span.score / (span.end - span.start or math.inf) + 0.0 if style.per_frame else span.score
