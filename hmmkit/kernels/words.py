"""From a network of words to a network of units, in one breadth-first walk.

The words that leave a junction share a prefix tree, whose weights are pushed towards the root. Once only one
word is left, a wordless link joins a tail that is shared by all who say that word on the way to that junction.

A phone that depends on the next is held back until the next is known, so a state is a place in a tree or tail,
with the phone that is held and the one before. Wordless links, back-off among them, carry those along. A word is
therefore named before its last unit, and the link that ends it is marked apart.
"""

from typing import Any, NamedTuple

import numpy as np

from hmmkit.arrays import NONE, Floats, Ints
from hmmkit.kernels.jit import helper, kernel

SILENCE, SHORT_PAUSE = 0, 1  # their places among the pronunciations
ARRIVED, ROOT, TREE, TAIL, FINAL, BETWEEN = range(6)  # kinds of place; silence lies between the first two
NO_PAUSE, OWN_PAUSE, ADDED_PAUSE = range(3)  # what follows a word's last phone
IN_WORD = 3

# A tree's place is its choices [first, second); a tail's is its junction and pronunciation.
STATE = np.dtype(
    [
        ("first", "i4"),
        ("second", "i4"),
        ("depth", "i4"),
        ("left", "i2"),
        ("held", "i2"),
        ("kind", "i2"),
        ("after", "i2"),  # what follows the held phone
    ]
)
LINK = np.dtype([("weight", "f8"), ("source", "i4"), ("target", "i4"), ("unit", "i4"), ("word", "i4"), ("ends", "i4")])


class Choices(NamedTuple):
    """Each pronunciation of each link of a word network, sorted by source and then by sound."""

    offsets: Ints  # (junctions + 1,)
    targets: Ints
    spoken: Ints  # a pronunciation; one with no sounds for a wordless link
    weights: Floats
    start: int
    end: int


class Sounds(NamedTuple):
    """Pronunciations. A sound below len(triphones) is a phone to hold; the rest are that much above a unit."""

    offsets: Ints
    sounds: Ints
    pauses: Ints  # (pronunciations,): NO_PAUSE, OWN_PAUSE or ADDED_PAUSE
    contexts: Ints  # what each sound is to its neighbours
    triphones: Ints  # (left, phone, right): a unit
    edge: int  # the context at the utterance's edges
    pause_unit: int
    silence_weight: float
    final_weight: float


class Output(NamedTuple):
    states: Any  # STATE
    links: Any  # LINK
    table: Ints  # a hash table of states, whose size is a power of two; NONE where empty
    used: Ints  # (2,): states and links


_MOST_PER_MOVE = 5  # states or links
_int: Any = np.int64  # one type for all indices, so that each helper is compiled once


@helper
def _state(out: Output, place: tuple[int, int, int, int], context: tuple[int, int, int]) -> int:
    """The number of a state, which is added if it is new."""
    (kind, first, second, depth), (left, held, after) = place, context
    code = (first * 0x3779B97F4A7C15 + second * 0x2545F4914F6CDD1D) ^ (depth << 40 | left << 24 | held + 1 << 8 | kind)
    slot = (code * 0x2545F4914F6CDD1D >> 32) & (len(out.table) - 1)
    while out.table[slot] != NONE:
        old = out.states[out.table[slot]]
        same_place = old["first"] == first and old["second"] == second and old["depth"] == depth and old["kind"] == kind
        if same_place and old["left"] == left and old["held"] == held and old["after"] == after:
            return int(out.table[slot])
        slot = (slot + 1) & (len(out.table) - 1)
    new, out.table[slot] = out.states[out.used[0]], out.used[0]
    new["kind"], new["first"], new["second"], new["depth"] = kind, first, second, depth
    new["left"], new["held"], new["after"] = left, held, after
    out.used[0] += 1
    return int(out.table[slot])


@helper
def _append(out: Output, unit: int, word: int, ends: int) -> None:
    link = out.links[out.used[1]]
    link["unit"], link["word"], link["ends"], link["weight"] = unit, word, ends, 0.0
    out.used[1] += 1


@helper
def _append_pause(out: Output, lexicon: Sounds, after: int) -> None:
    """Follow the last link with what comes after its phone, and mark where the word ends."""
    out.links[out.used[1] - 1]["ends"] = after in (NO_PAUSE, ADDED_PAUSE)
    if after in (OWN_PAUSE, ADDED_PAUSE):
        _append(out, lexicon.pause_unit, SHORT_PAUSE if after == ADDED_PAUSE else NONE, 1)


@helper
def _move(
    out: Output, lexicon: Sounds, source: int, place: tuple[int, int, int, int], sound: int, word: int, weight: float
) -> None:
    """Link a state to a place, by way of a sound or none, which may be the last of a word."""
    state, first_link, phones = out.states[source], out.used[1], len(lexicon.triphones)
    left, held, after = _int(state["left"]), _int(state["held"]), _int(state["after"])
    if held != NONE and (sound != NONE or place[0] == FINAL):
        right = lexicon.edge if sound == NONE else lexicon.contexts[sound]
        _append(out, lexicon.triphones[left, held, right], NONE, 0)
        _append_pause(out, lexicon, after)
        left, held = held, _int(NONE)
    if sound >= phones:
        _append(out, sound - phones, NONE, 0)
        left = _int(lexicon.contexts[sound])
    elif sound != NONE:
        held = _int(sound)
    if sound != NONE:
        after = _int(IN_WORD)
    if out.used[1] == first_link or (word != NONE and out.links[out.used[1] - 1]["ends"]):
        _append(out, NONE, NONE, 0)
    if word != NONE:
        out.links[out.used[1] - 1]["word"], after = word, _int(lexicon.pauses[word])
        if held == NONE:
            _append_pause(out, lexicon, after)
    if held == NONE:
        after = _int(IN_WORD)

    out.links[first_link]["source"], out.links[first_link]["weight"] = source, weight
    for link in range(first_link + 1, out.used[1]):
        out.links[link - 1]["target"] = out.links[link]["source"] = out.used[0]
        out.states[out.used[0]]["kind"] = BETWEEN
        out.used[0] += 1
    target = 1 if place[0] == FINAL else _state(out, place, (left, held, after))
    out.links[out.used[1] - 1]["target"] = target


@helper
def _sound(lexicon: Sounds, spoken: int, depth: int) -> int:
    at = lexicon.offsets[spoken] + depth
    return int(lexicon.sounds[at]) if at < lexicon.offsets[spoken + 1] else NONE


@helper
def _onwards(lexicon: Sounds, junction: int, spoken: int, depth: int) -> tuple[tuple[int, int, int, int], int]:
    """The place after `depth` sounds of a word that is known, and the word if that is all of it."""
    if _sound(lexicon, spoken, depth) != NONE:
        return (TAIL, junction, spoken, depth), NONE
    if depth == 0:
        return (ROOT, junction, 0, 0), NONE
    return (ARRIVED if _sound(lexicon, SILENCE, 0) != NONE else ROOT, junction, 0, 0), spoken


@kernel
def expand_words(choices: Choices, lexicon: Sounds, out: Output) -> bool:
    """Fill `out`, in which state 0 is the start and 1 the end. Returns whether there was room."""
    silence, none = _sound(lexicon, SILENCE, 0), _int(NONE)
    _state(out, (ROOT if silence == NONE else ARRIVED, choices.start, 0, 0), (lexicon.edge, NONE, IN_WORD))
    out.states[1]["kind"] = FINAL
    out.used[0], source = 2, 0
    while source < out.used[0]:
        state = out.states[source]
        kind, first, second = _int(state["kind"]), _int(state["first"]), _int(state["second"])
        depth, pushed = _int(state["depth"]), 0.0
        # Each turn of the loop below makes one move. A root's turn before its choices is for the utterance's end.
        turn, end = _int(0), _int(2 if kind == ARRIVED else 1 if kind == TAIL else 0)
        if kind == ROOT:
            turn, end = choices.offsets[first] - _int(first == choices.end), _int(choices.offsets[first + 1])
        elif kind == TREE:
            turn, end, pushed = first, second, -np.inf
            for choice in range(first, second):
                pushed = max(pushed, choices.weights[choice])
        while turn < end:
            if max(out.used[0], out.used[1]) + _MOST_PER_MOVE > len(out.links):
                return False
            sound, word, weight, following = none, none, 0.0, turn + 1
            if kind == ARRIVED:
                place = (ROOT, first, 0, 0)
                if turn:
                    sound, word, weight = silence, SILENCE, lexicon.silence_weight
            elif kind == TAIL:
                sound = _sound(lexicon, second, depth)
                place, word = _onwards(lexicon, first, second, depth + 1)
            elif kind == ROOT and turn < choices.offsets[first]:
                place, weight = (FINAL, 0, 0, 0), lexicon.final_weight
            else:
                spoken, weight = _int(choices.spoken[turn]), choices.weights[turn]
                sound = _sound(lexicon, spoken, depth)
                while sound != NONE and following < end and _sound(lexicon, choices.spoken[following], depth) == sound:
                    weight = max(weight, choices.weights[following])
                    following += 1
                if following > turn + 1:
                    place = (TREE, turn, following, depth + 1)
                else:
                    # Joining the tail before this sound saves a unit for each history, but costs the search a step.
                    if kind == ROOT and state["held"] != NONE:
                        sound = none
                    place, word = _onwards(lexicon, _int(choices.targets[turn]), spoken, depth + (sound != NONE))
            _move(out, lexicon, source, place, sound, word, weight - pushed)
            turn = following
        source += 1
    return True
