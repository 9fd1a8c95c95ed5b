"""Editing transcripts by the commands of HLEd's scripts."""

from collections.abc import Iterable, Sequence
from functools import cache

from hmmkit.errors import HmmkitError
from hmmkit.formats.labels import Label, are_bare, bare_label, with_names
from hmmkit.language.editing import Arities, Edit, in_context, runs
from hmmkit.language.lexicon import Lexicon

LABEL_EDITS: Arities = {
    **{"EX": (0, 0), "SO": (0, 0), "IS": (2, 2), "DE": (1, None), "ME": (2, None), "RE": (2, None)},
    **{"WB": (1, 1), "NB": (1, 1), "LC": (0, 1), "RC": (0, 1), "TC": (0, 2)},
    **dict.fromkeys(["CH", "DC", "DL", "FG", "FI", "IT", "ML", "SB", "SP"]),
}


class LabelEditor:
    """Applies edits to a transcript. EX spells words by their first pronunciation or, with no lexicon, cuts at _.

    >>> edit = LabelEditor([Edit("EX"), Edit("IS", ("sil", "sil")), Edit("WB", ("sil",)), Edit("TC")])
    >>> [label.name for label in edit([Label("g_ow")])]
    ['sil', 'g+ow', 'g-ow', 'sil']
    """

    def __init__(self, edits: Iterable[Edit], lexicon: Lexicon | None = None) -> None:
        edits = list(edits)
        self._edits = [edit for edit in edits if edit.command not in ("WB", "NB")]
        self._boundaries, self._passed = (
            {name for edit in edits if edit.command == command for name in edit.arguments} for command in ("WB", "NB")
        )
        self._spell = cache(
            lambda word: list(map(bare_label, word.split("_") if lexicon is None else lexicon[word][0].phones))
        )

    def __call__(self, labels: Sequence[Label]) -> list[Label]:
        edited = list(labels)
        for edit in self._edits:
            edited = edited and self._apply(edit, edited)
        return edited

    def _apply(self, edit: Edit, labels: list[Label]) -> list[Label]:
        command, names, place = edit
        match command:
            case "EX" if are_bare(labels):
                return [part for label in labels for part in self._spell(label.name)]
            case "EX":
                return [part for label in labels for part in _shared_out(label, self._spell(label.name))]
            case "IS":
                start, end = labels[0].start, labels[-1].end
                return [Label(names[0], start, start), *labels, Label(names[1], end, end)]
            case "DE":
                return [label for label in labels if label.name not in names]
            case "RE":
                return with_names(labels, (names[0] if label.name in names[1:] else label.name for label in labels))
            case "ME":
                return [
                    labels[start]._replace(name=names[0], end=labels[end - 1].end) if found else labels[start]
                    for start, end, found in runs(tuple(label.name for label in labels), names[1:])
                ]
            case "SO":
                return sorted(labels, key=lambda label: label.start or 0.0)
            case "LC" | "RC" | "TC":
                if len(labels) == 1 and command == "TC":  # as in HTK, a lone label is only a start
                    edit = edit._replace(command="LC")
                new = in_context(edit, [label.name for label in labels], self._boundaries, self._passed)
                if not names:  # nothing is known of what lies beyond the ends
                    new[0], new[-1] = labels[0].name, labels[-1].name
                return with_names(labels, new)
        raise HmmkitError(f"{place}the command {command} is not supported")


def with_score_columns(labels: Sequence[Label]) -> Sequence[Label]:
    """Scores as HTK writes them: in each column, all of them or, if all are zero or missing, none."""
    if are_bare(labels):
        return labels
    scored = {column for label in labels for column, (_, score) in enumerate(label.more) if score}
    has_scores = any(label.score for label in labels)
    return [
        Label(
            name,
            start,
            end,
            (score or 0.0) if has_scores else None,
            tuple((text, (value or 0.0) if at in scored else None) for at, (text, value) in enumerate(more)),
        )
        for name, start, end, score, more in labels
    ]


def _shared_out(label: Label, parts: list[Label]) -> list[Label]:
    """The parts take equal shares of the label's time, and the first takes its score."""
    _, start, end, score, more = label
    if start is not None and end is not None and parts:
        step = (end - start) / len(parts)
        parts = [Label(part.name, start + at * step, start + (at + 1) * step) for at, part in enumerate(parts)]
    return [parts[0]._replace(score=score, more=more), *parts[1:]] if parts and (score or more) else parts
