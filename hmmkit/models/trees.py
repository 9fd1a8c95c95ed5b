"""Decision trees, which give a phone in any context its tied states."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import translate
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hmmkit.arrays import offsets_of
from hmmkit.errors import HmmkitError
from hmmkit.models.model_set import ModelSet
from hmmkit.models.tying import without_unused
from hmmkit.unit_names import phone_of

_WILDCARDS = re.compile(r"[*?]")


@dataclass(frozen=True)
class Question:
    """Whether a unit's name fits any of some patterns, in which * is any text and ? any one character.

    >>> Question("L_nasal", ("m-*", "n-*")).holds("n-ow+z")
    True
    """

    name: str
    patterns: tuple[str, ...]

    def holds(self, unit: str) -> bool:
        """The answer for a unit's name."""
        prefixes, suffixes, others = self._tests
        return unit.startswith(prefixes) or unit.endswith(suffixes) or bool(others and others.fullmatch(unit))

    @cached_property
    def _tests(self) -> tuple[tuple[str, ...], tuple[str, ...], re.Pattern[str] | None]:
        """Nearly every pattern is about one end of the name, and needs no regular expression."""
        prefixes, suffixes, others = [], [], []
        for pattern in self.patterns:
            if pattern.endswith("*") and not _WILDCARDS.search(pattern[:-1]):
                prefixes.append(pattern[:-1])
            elif pattern.startswith("*") and not _WILDCARDS.search(pattern[1:]):
                suffixes.append(pattern[1:])
            else:
                others.append(translate(pattern.replace("[", "[[]")))
        return tuple(prefixes), tuple(suffixes), re.compile("|".join(others)) if others else None


class Branch(NamedTuple):
    """Each answer leads to a later branch of the tree, by its index, or to the macro name of a state."""

    question: Question
    no: int | str
    yes: int | str


@dataclass(frozen=True)
class Tree:
    """Chooses one state for every unit of a phone. As in HTK, the first emitting state is number 2.

    `root` is 0, or the macro name of the only state if there are no branches.
    """

    phone: str
    state: int
    root: int | str
    branches: tuple[Branch, ...] = ()

    def __post_init__(self) -> None:
        steps = [(index, step) for index, branch in enumerate(self.branches) for step in branch[1:]]
        for index, step in [(-1, self.root), *steps]:
            if not isinstance(step, str) and not index < step < len(self.branches):
                raise HmmkitError(f"the tree {self.phone}[{self.state}] leads to a branch that does not come later")

    def leaf(self, unit: str) -> str:
        """The macro name of the unit's state."""
        step = self.root
        while not isinstance(step, str):
            question, no, yes = self.branches[step]
            step = yes if question.holds(unit) else no
        return step


def clone(models: ModelSet, units: Iterable[str]) -> ModelSet:
    """An HMM for each unit that shares the states and transitions of its phone's HMM, until they are replaced."""
    units = list(dict.fromkeys(units))
    sources = [unit if unit in models.names else phone_of(unit) for unit in units]
    hmms = models.hmm_of_unit[models.unit_indices(sources)]
    definitions = _definitions(models)
    return _with_hmms(models, [definitions[hmm] for hmm in hmms], {unit: hmm for hmm, unit in enumerate(units)})


def synthesise(models: ModelSet, trees: Sequence[Tree], units: Iterable[str]) -> ModelSet:
    """The models with any of `units` that they lack added, each with the states that its phone's trees choose.

    A new unit takes the transitions of another unit of its phone, and shares an HMM where it can.
    """
    trees_of: dict[str, list[Tree]] = defaultdict(list)
    for tree in trees:
        trees_of[tree.phone].append(tree)
    examples = {phone_of(name): hmm for hmm, name in reversed(list(enumerate(models.physical_names)))}
    definitions, names, leaves = _definitions(models), dict(models.names), models.macros.get("state", {})
    hmm_of = {definition: hmm for hmm, definition in reversed(list(enumerate(definitions)))}
    for unit in units:
        if unit in names:
            continue
        if (phone := phone_of(unit)) not in examples:
            raise HmmkitError(f'"{unit}" cannot be synthesised, since there is no model of the phone "{phone}"')
        matrix, *states = definitions[examples[phone]]
        for tree in trees_of[phone]:
            if (leaf := tree.leaf(unit)) not in leaves or not 2 <= tree.state < len(states) + 2:
                raise HmmkitError(f'the tree {phone}[{tree.state}] leads to a state "{leaf}", which the models lack')
            states[tree.state - 2] = leaves[leaf]
        names[unit] = hmm_of.setdefault((matrix, *states), len(definitions))
        if names[unit] == len(definitions):
            definitions.append((matrix, *states))
    return _with_hmms(models, definitions, names)


def compact(models: ModelSet) -> ModelSet:
    """The same units, with one physical HMM for all those that have the same states and transitions."""
    definitions, hmm_of = _definitions(models), dict[tuple[int, ...], int]()
    names = {name: hmm_of.setdefault(definitions[hmm], len(hmm_of)) for name, hmm in models.names.items()}
    return without_unused(_with_hmms(models, list(hmm_of), names))


def _definitions(models: ModelSet) -> list[tuple[int, ...]]:
    """Each HMM as its transition matrix followed by its states."""
    states, offsets = models.states.tolist(), models.offsets.tolist()
    return [(matrix, *states[offsets[h] : offsets[h + 1]]) for h, matrix in enumerate(models.transition_of.tolist())]


def _with_hmms(models: ModelSet, definitions: list[tuple[int, ...]], names: dict[str, int]) -> ModelSet:
    return replace(
        models,
        offsets=offsets_of([len(definition) - 1 for definition in definitions]),
        states=np.array([state for definition in definitions for state in definition[1:]]),
        transition_of=np.array([definition[0] for definition in definitions]),
        names=names,
    )
