"""From words to the units that are needed to say them, in context."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import product

from hmmkit.errors import HmmkitError, closest
from hmmkit.graphs.contexts import Context
from hmmkit.graphs.words import WordCompiler
from hmmkit.language.lexicon import Lexicon, Pronunciation
from hmmkit.models.model_set import ModelSet
from hmmkit.models.trees import Tree, synthesise
from hmmkit.unit_names import unit_name

SILENCE, PAUSE = "sil", "sp"

_MOST_UNITS = 2_000_000


@dataclass(frozen=True, eq=False)
class Speller:
    """A lexicon, the kind of context that chooses each phone's unit, and the trees that make any such unit."""

    lexicon: Lexicon
    context: Context = "none"
    trees: Sequence[Tree] = ()

    def in_context(self, phones: Sequence[str]) -> list[str]:
        """The unit for each of a run of phones, in which a short pause follows every word."""
        if self.context == "none":
            return list(phones)
        units, crossing = list(phones), self.context == "cross-word"
        places = [place for place, phone in enumerate(phones) if not (crossing and phone == PAUSE)]
        edge = SILENCE if crossing else ""
        around = [edge, *(edge if phones[place] in (SILENCE, PAUSE) else phones[place] for place in places), edge]
        for place, left, phone, right in zip(places, around, around[1:], around[2:], strict=False):
            if phone != edge:
                units[place] = unit_name(left, phone, right)
        return units

    def units_for(self, words: Iterable[str]) -> list[str]:
        """Every unit that the words could need, in any order."""
        spellings = {entry.phones for word in words if word in self.lexicon for entry in self.lexicon[word]} - {()}
        units = {unit for phones in spellings for unit in self.in_context(phones)}
        if self.context == "cross-word":
            lefts, rights = ({SILENCE, *(phones[end] for phones in spellings)} for end in (-1, 0))
            starts, ends = ({phones[cut] for phones in spellings if phones[1:]} for cut in (slice(2), slice(-2, None)))
            lone = {phones[0] for phones in spellings if not phones[1:]}
            if len(lefts) * (len(starts) + len(lone) * len(rights)) + len(ends) * len(rights) > _MOST_UNITS:
                raise HmmkitError(f"the words need over {_MOST_UNITS:,} cross-word triphones; use fewer phones")
            triples: set[tuple[str, ...]] = set(product(lefts, lone, rights))
            triples |= {(left, *start) for left, start in product(lefts, starts)}
            triples |= {(*end, right) for end, right in product(ends, rights)}
            units |= {unit_name(*triple) for triple in triples if triple[1] != SILENCE}
        return sorted(units)

    def completed(self, models: ModelSet, words: Iterable[str]) -> ModelSet:
        """The models, with all the units that the words could need."""
        return synthesise(models, self.trees, self.units_for(words)) if self.trees else models

    def compiler(self, models: ModelSet) -> WordCompiler:
        """For models that have been completed."""
        return WordCompiler(models, self.lexicon, context=self.context, silence=SILENCE, short_pause=PAUSE)


def with_our_silences(lexicon: Lexicon) -> Lexicon:
    """The lexicon with one name for silence, and none of the pauses with which HTK's end their words."""
    entries: dict[tuple[str, ...], Pronunciation] = {}
    for entry in lexicon.entries:
        phones = [SILENCE if phone.casefold() in (SILENCE, PAUSE) else phone for phone in entry.phones]
        while phones[1:] and phones[-1] == SILENCE:
            phones.pop()
        entries.setdefault((entry.word, *phones), entry._replace(phones=tuple(phones)))
    return Lexicon(entries.values(), lexicon.source)


def whole_words(words: Iterable[str]) -> Lexicon:
    """A lexicon in which each word is its own unit."""
    return Lexicon(Pronunciation(w, (f"{w}_" if w.casefold() in (SILENCE, PAUSE) else w,)) for w in words)


def lacking_phones(lexicon: Lexicon, words: Iterable[str], phones: Collection[str]) -> list[str]:
    """A message for each use, by any of the words, of a phone that is not among `phones`."""
    entries = (entry for word in words if word in lexicon for entry in lexicon[word])
    uses = [(entry, phone) for entry in entries for phone in dict.fromkeys(entry.phones) if phone not in phones]
    hints = {phone: closest(phone, phones) for phone in {phone for _, phone in uses}}
    return [
        f'{lexicon.place_of(entry)}{entry.word} uses phone "{phone}", which the model lacks{hints[phone]}'
        for entry, phone in uses
    ]


def spoken_words(lexicon: Lexicon) -> list[str]:
    """Those that are more than silence."""
    return list(dict.fromkeys(entry.word for entry in lexicon.entries if set(entry.phones) - {SILENCE}))
