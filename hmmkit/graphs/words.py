"""Graphs of words: a word network, spelt out by a lexicon in a model set's units."""

import math
from collections.abc import Sequence
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np

from hmmkit.arrays import NONE, offsets_of, ranges, within
from hmmkit.errors import HmmkitError, all_of, closest, some_of
from hmmkit.graphs.compile import compile_network
from hmmkit.graphs.contexts import Context, Inventory
from hmmkit.graphs.graph import Graph
from hmmkit.graphs.network import Network
from hmmkit.kernels import words as kernels
from hmmkit.language.lexicon import Lexicon, Pronunciation
from hmmkit.language.networks import WordNetwork
from hmmkit.models.model_set import ModelSet

MAX_LINKS = 100_000_000


class _Spelling(NamedTuple):
    sounds: tuple[int, ...]
    pause: int
    weight: float
    entry: Pronunciation


_WORDLESS = _Spelling((), kernels.NO_PAUSE, 0.0, Pronunciation("", ()))


class WordCompiler:
    """Makes graphs from word networks. Keep one for many transcripts: it remembers the words that it has spelt.

    `context` says which neighbours choose a phone's unit. `silence` names a unit that may come at the start, at
    the end and between words, with `silence_probability`. `short_pause` names a unit, usually a tee model, that
    follows each word and that context passes over. Words' times include neither. A tee model with which the
    lexicon itself ends words, as HTK's do with sp, is passed over too, but is part of the word.
    The log of a pronunciation's probability is multiplied by `pronunciation_scale`. With `fall_back`, a phone in a
    context that the models lack is spoken by the unit of its own name, if there is one.
    """

    def __init__(
        self,
        models: ModelSet,
        lexicon: Lexicon,
        *,
        context: Context = "none",
        silence: str | None = None,
        silence_probability: float = 0.5,
        short_pause: str | None = None,
        pronunciation_scale: float = 1.0,
        fall_back: bool = False,
    ) -> None:
        if not 0 < silence_probability < 1:
            raise HmmkitError(f"silence_probability is {silence_probability}, but must be between 0 and 1")
        models.unit_indices(filter(None, (silence, short_pause)))
        self.models, self.lexicon, self._scale = models, lexicon, pronunciation_scale
        self._inventory = inventory = Inventory(models, context, silence, fall_back)
        self._adds_pause = short_pause is not None
        is_tee = models.transitions.moves.is_tee[models.transition_of[models.hmm_of_unit]]
        tees = (models.units[unit] for unit in np.flatnonzero(is_tee))
        self._pause = short_pause or next((name for name in tees if name not in inventory.neighbours), "")
        # Each word, and the end, pays for a gap with no silence, and a silence makes up the difference.
        self._no_silence = math.log1p(-silence_probability) if silence else 0.0
        sounds = (len(inventory.phones) + inventory.units[silence],) if silence else ()
        weight = math.log(silence_probability) - self._no_silence
        self._fixed = [
            _Spelling(sounds, kernels.NO_PAUSE, weight, Pronunciation(silence or "", (silence or "",), output="")),
            _WORDLESS._replace(entry=Pronunciation(self._pause, (self._pause,), output="")),
        ]
        self._spellings: dict[str, list[_Spelling]] = {}

    def graph(self, words: WordNetwork) -> Graph:
        """The graph of a word network. Words that the lexicon lacks and phones that the models lack are all listed."""
        return compile_network(self.models, self.network(words))

    def network(self, words: WordNetwork) -> Network:
        """The network of units from which `graph` is compiled."""
        if new := [word for word in words.vocabulary if word not in self._spellings]:
            self._spell(new)
        by_word = [*map(self._spellings.__getitem__, words.vocabulary), [_WORDLESS]]
        spellings = [*self._fixed, *chain.from_iterable(by_word)]
        sounds, pauses, weights, entries = zip(*spellings, strict=True)
        inventory, lexical = self._inventory, np.array([*weights, self._no_silence])
        lexicon = kernels.Sounds(
            np.array([0, *accumulate(map(len, sounds))], np.int32),
            np.fromiter(chain.from_iterable(sounds), np.int32),
            np.array(pauses, np.int32),
            inventory.contexts,
            inventory.triphones,
            inventory.edge,
            inventory.units.get(self._pause, NONE),
            weights[kernels.SILENCE],
            self._no_silence,
        )
        links, junctions = _expand(_choices(words, list(map(len, by_word)), sounds, lexical), lexicon)
        units = links["unit"].copy()
        if not within(units, NONE - 1, np.inf):
            names = [inventory.lacking(code) for code in np.unique(units[units < NONE])]
            raise HmmkitError(f"cross-word context needs units that the models lack: {some_of(names)}")
        return Network(
            links["source"],
            links["target"],
            links["word"],
            links["weight"],
            [entry.word for entry in entries],
            junctions,
            start=0,
            end=1,
            units=units,
            ends=links["ends"] != 0,
            pauses=len(self._fixed),
            pronunciations=entries,
            lexical_weights=lexical,
        )

    def _spell(self, words: list[str]) -> None:
        lexicon, faults = self.lexicon, list[str]()
        if unknown := [word for word in words if word not in lexicon]:
            hint = closest(unknown[0], lexicon.words) if len(unknown) == 1 else ""
            faults.append(f"{lexicon.source or 'the lexicon'} lacks the words: {some_of(unknown, 100)}{hint}")
        for word in filter(lexicon.__contains__, words):
            before, spellings = len(faults), dict[Any, _Spelling]()
            for entry in sorted(lexicon[word], key=lambda entry: -entry.probability):
                spelling = self._spelling(entry, faults)
                spellings.setdefault((spelling.sounds, spelling.pause), spelling)
            if len(faults) == before:
                self._spellings[word] = list(spellings.values())
        if faults:
            raise HmmkitError(all_of(faults))

    def _spelling(self, entry: Pronunciation, faults: list[str]) -> _Spelling:
        phones, pause = entry.phones, kernels.ADDED_PAUSE if self._adds_pause else kernels.NO_PAUSE
        if len(phones) > 1 and phones[-1] == self._pause:
            phones, pause = phones[:-1], kernels.OWN_PAUSE
        inventory = self._inventory
        names = inventory.names(phones)
        sounds: Any = tuple(map(inventory.sound, names))
        if None in sounds:
            strangers = [phone for phone in phones if phone not in inventory.known]
            lacking = strangers or [name for name, sound in zip(names, sounds, strict=True) if sound is None]
            for name in dict.fromkeys(lacking):
                hint = (
                    closest(name, inventory.known - inventory.units.keys() or inventory.known)
                    if len(faults) < 20
                    else ""
                )
                kind = "phone" if strangers else "unit"
                faults.append(
                    f'{self.lexicon.place_of(entry)}{entry.word} uses {kind} "{name}", which the model lacks{hint}'
                )
        weight = self._scale * math.log(entry.probability) + (self._no_silence if sounds else 0.0)
        return _Spelling(sounds, pause, weight, entry)


def word_graph(models: ModelSet, lexicon: Lexicon, words: WordNetwork, **options: Any) -> Graph:
    """The graph of one word network. The options are WordCompiler's.

    graph = word_graph(models, lexicon, ngram_network(ngram), context="cross-word", silence="sil")
    """
    return WordCompiler(models, lexicon, **options).graph(words)


def _choices(words: WordNetwork, counts: list[int], sounds: Sequence[tuple[int, ...]], lexical: Any) -> kernels.Choices:
    """`counts` says how many pronunciations each word has. They come last in `sounds`, and the wordless one last."""
    firsts = np.array([*accumulate(counts, initial=len(sounds) - sum(counts))][:-1], np.int32)
    each = np.array(counts)[words.words] * (words.weights > -np.inf)
    links, spoken = np.arange(len(each)).repeat(each), ranges(firsts[words.words], each)
    rank = np.empty(len(sounds), np.int64)
    rank[sorted(range(len(sounds)), key=sounds.__getitem__)] = np.arange(len(sounds))
    sources = words.sources[links]
    order = (sources * np.int64(len(sounds)) + rank[spoken]).argsort(kind="stable")
    links, spoken = links[order], spoken[order]
    offsets = offsets_of(np.bincount(sources, minlength=words.junctions))
    weights = words.weights[links] + lexical[spoken]
    return kernels.Choices(offsets, words.targets[links], spoken, weights, int(words.start), int(words.end))


def _expand(choices: kernels.Choices, lexicon: kernels.Sounds) -> tuple[Any, int]:
    room = min(8 * (len(choices.spoken) + len(lexicon.sounds)) + 64, MAX_LINKS)
    while True:
        table = np.full(1 << (room + room // 4).bit_length(), NONE, np.int32)
        out = kernels.Output(np.empty(room, kernels.STATE), np.empty(room, kernels.LINK), table, np.zeros(2, np.int64))
        if kernels.expand_words(choices, lexicon, out):
            return out.links[: out.used[1]], int(out.used[0])
        if room == MAX_LINKS:
            raise HmmkitError(f"the network would have more than {MAX_LINKS:,} links; use a smaller language model")
        room = min(3 * room, MAX_LINKS)
