"""Editing sequences of phones, and dictionaries by the commands of HDMan's scripts."""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain, groupby
from operator import itemgetter
from typing import NamedTuple

from hmmkit.errors import HmmkitError
from hmmkit.language.lexicon import Lexicon, Pronunciation, pronunciation_of_fields
from hmmkit.unit_names import unit_name

# The fewest and the most arguments of each command. None marks one of HTK's that is left out.
Arities = Mapping[str, tuple[int, int | None] | None]

DICTIONARY_EDITS: Arities = {
    **dict.fromkeys(["IR", "LP", "LW", "UP", "UW"], (0, 0)),
    **dict.fromkeys(["AS", "DD", "DP", "DW"], (1, None)),
    **dict.fromkeys(["MP", "RP", "RW", "SP"], (2, None)),
    **{"RS": (1, 1), "LC": (0, 1), "RC": (0, 1), "TC": (0, 2)},
    **dict.fromkeys(["CR", "DC", "DS", "FW"]),
}

_STRESS = re.compile(r"(?<=.)[0-9]\Z")

_Phones = tuple[str, ...]


class Edit(NamedTuple):
    """A line of an edit script. `place` starts any message about it, as in "mkphones.led:3: "."""

    command: str
    arguments: tuple[str, ...] = ()
    place: str = ""


def in_context(edit: Edit, names: Sequence[str], boundaries: Container[str], passed: Container[str] = ()) -> list[str]:
    """The names with their left (LC), right (RC) or both (TC) neighbours. The arguments stand beyond the ends.

    A boundary stays as it is and is nobody's neighbour. Names in `passed` are looked past.
    """
    first, last = (edit.arguments[0], edit.arguments[-1]) if edit.arguments else ("", "")
    nothing = [""] * len(names)
    lefts = nothing if edit.command == "RC" else _previous(names, first, boundaries, passed)
    rights = nothing if edit.command == "LC" else _previous(names[::-1], last, boundaries, passed)[::-1]
    return [
        name if name in boundaries else unit_name(left, name, right)
        for left, name, right in zip(lefts, names, rights, strict=True)
    ]


def runs(names: _Phones, wanted: _Phones) -> Iterator[tuple[int, int, bool]]:
    """Cut the names into [start, end) pieces, each one name or, where the flag is set, a run of `wanted`."""
    start = 0
    while start < len(names):
        found = names[start] == wanted[0] and names[start : start + len(wanted)] == wanted
        end = start + (len(wanted) if found else 1)
        yield start, end, found
        start = end


def edit_lexicon(lexicon: Lexicon, edits: Iterable[Edit], boundary: str = "#") -> Lexicon:
    """Apply HDMan's commands in order, and drop the pronunciations that come out twice.

    >>> stressed = Lexicon([Pronunciation("A", ("AH0",)), Pronunciation("A", ("AH1",))])
    >>> [entry.phones for entry in edit_lexicon(stressed, [Edit("RS", ("cmu",)), Edit("AS", ("sp",))]).entries]
    [('AH', 'sp')]
    """
    entries = _distinct(lexicon.entries)
    for on_words, alike in groupby(edits, _is_about_words):
        if on_words:
            for edit in alike:
                entries = _edited(entries, edit)
        else:
            spellings = [entry.phones for entry in entries]
            for edit in alike:
                spellings = list(map(tuple, map(_phone_edit(edit, boundary), spellings)))
            entries = [
                pronunciation_of_fields((word, phones, probability, output, line))
                for (word, _, probability, output, line), phones in zip(entries, spellings, strict=True)
            ]
    return Lexicon(_distinct(entries), lexicon.source)


def merge_lexicons(lexicons: Sequence[Lexicon], words: Iterable[str] | None = None, every: bool = False) -> Lexicon:
    """The words, sorted, each as the first lexicon that has it says it or, with `every`, as all of them do.

    An entry with no output gets that of its word's first entry, or else the word, so it outlasts a renaming.
    """
    entries, wanted = list[Pronunciation](), None if words is None else set(words)
    for lexicon in lexicons:
        taken, outputs = set() if every else {entry.word for entry in entries}, dict[str, str]()
        for word, phones, probability, output, _ in lexicon.entries:
            if word not in taken and (wanted is None or word in wanted):
                first = outputs.setdefault(word, word if output is None else output)
                output = first if output is None else output
                entries.append(pronunciation_of_fields((word, phones, probability, output, 0)))
    return Lexicon(sorted(entries, key=itemgetter(0)))


def _distinct(entries: Sequence[Pronunciation]) -> list[Pronunciation]:
    repeated = {word for word, count in Counter(map(itemgetter(0), entries)).items() if count > 1}
    firsts = dict[tuple[str, _Phones], int]()
    return [
        entry
        for place, entry in enumerate(entries)
        if entry[0] not in repeated or firsts.setdefault(entry[:2], place) == place
    ]


def _is_about_words(edit: Edit) -> bool:
    return edit.command in ("IR", "DD", "DW", "RW", "LW", "UW") or (edit.command == "AS" and len(edit.arguments) > 1)


def _previous(names: Sequence[str], edge: str, boundaries: Container[str], passed: Container[str]) -> list[str]:
    if names and not passed:
        return [edge] + ["" if name in boundaries else name for name in names[:-1]]
    neighbours, last = [], ""
    for name in names:
        neighbours.append(last)
        if name not in passed:
            last = "" if name in boundaries else name
    return [edge, *neighbours[1:]] if names else []


def _edited(entries: list[Pronunciation], edit: Edit) -> list[Pronunciation]:
    command, names, _ = edit
    match command:
        case "AS":
            lexicon = Lexicon(entries)
            return [
                Pronunciation(word, (*entry.phones, silence), *entry[2:])
                for word in lexicon
                for entries, silences in ((lexicon[word], names[:1]), (lexicon[word][::-1], names[1:]))  # HTK's order
                for entry in entries
                for silence in silences
            ]
        case "DD":
            return [entry for entry in entries if (entry.word, *entry.phones[: len(names) - 1]) != names]
        case "DW":
            deleted = set(names)
            return [entry for entry in entries if entry.word not in deleted]
        case "RW":
            return [entry._replace(word=names[0]) if entry.word in names[1:] else entry for entry in entries]
        case "LW" | "UW":
            recase = str.lower if command == "LW" else str.upper
            return [Pronunciation(recase(entry.word), *entry[1:]) for entry in entries]
    return entries  # IR is for the reader


def _phone_edit(edit: Edit, boundary: str) -> Callable[[_Phones], Iterable[str]]:
    command, names, place = edit
    match command:
        case "AS":
            return lambda phones: phones + names
        case "LC" | "RC" | "TC":
            return lambda phones: in_context(edit, phones, (boundary,))
        case "MP":
            return lambda phones: (
                [names[0] if found else phones[at] for at, _, found in runs(phones, names[1:])]
                if names[1] in phones
                else phones
            )
        case "DP":
            return partial(filter, lambda phone: phone not in names)
        case "RP":
            return partial(map, lambda phone: names[0] if phone in names[1:] else phone)
        case "SP":
            return lambda phones: chain.from_iterable(names[1:] if phone == names[0] else [phone] for phone in phones)
        case "LP" | "UP":
            return partial(map, str.lower if command == "LP" else str.upper)
        case "RS" if names == ("cmu",):
            return partial(map, cache(partial(_STRESS.sub, "")))
        case _:
            raise HmmkitError(f"{place}{' '.join([command, *names])[:40]} is not supported; stress goes with RS cmu")
