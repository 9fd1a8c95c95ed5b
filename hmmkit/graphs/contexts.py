"""Finding the units that stand for phones in context, by HTK's names: l-c+r, c+r, l-c and c."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, get_args

import numpy as np

from hmmkit.errors import HmmkitError
from hmmkit.models.model_set import ModelSet
from hmmkit.unit_names import unit_name

Context = Literal["none", "word-internal", "cross-word"]

MAX_PHONES = 400  # with cross-word context, which needs a table of their cube
_NAME = re.compile(r"(?:([^-+]+)-)?([^-+]+)(?:\+([^-+]+))?")


class Inventory:
    """A model set's phones, numbered as the sounds of kernels.words.

    A phone with no context-dependent names stands for itself. It is a context for its neighbours if some name
    has it as one; if not, it is to them as the edge of the word or, with cross-word context, as silence.
    With `fall_back`, a unit with the phone's own name stands in for each context that the models lack.
    """

    def __init__(self, models: ModelSet, context: Context, silence: str | None, fall_back: bool = False) -> None:
        if context not in get_args(Context):
            raise HmmkitError(f'context is "{context}", but must be one of {", ".join(get_args(Context))}')
        self.units = {name: index for index, name in enumerate(models.units)}
        matches = filter(None, map(_NAME.fullmatch, models.units)) if context != "none" else ()
        lefts, centres, rights = zip(("", "", ""), *(match.groups("") for match in matches), strict=True)
        self.dependent = {c for left, c, right in zip(lefts, centres, rights, strict=True) if left or right}
        self.neighbours = {*self.dependent, *lefts, *rights} - {""}
        self.known = self.dependent | {name for name in models.units if context == "none" or name not in self.dependent}

        self.phones = ["", *sorted(self.neighbours)] if context == "cross-word" and self.dependent else []
        size = len(self.phones)
        if size > MAX_PHONES:
            raise HmmkitError(f"the models have {size} phones; with cross-word context the limit is {MAX_PHONES}")
        self._numbers = {phone: index for index, phone in enumerate(self.phones)}
        self.edge = self._numbers.get(silence or "", 0)
        self.contexts = np.array([*range(size), *(self._numbers.get(u, self.edge) for u in models.units)], np.int32)
        # A unit that the models lack is marked with a code from which `lacking` gets its name.
        self.triphones = -2 - np.arange(size**3, dtype=np.int32).reshape(size, size, size)
        self._stand_ins = self.dependent & self.units.keys() if fall_back else set()
        for phone in self._stand_ins if size else ():
            self.triphones[:, self._numbers[phone]] = self.units[phone]
        for left, centre, right in zip(lefts, centres, rights, strict=True) if size else ():
            if centre in self.dependent:
                place = self._numbers[left], self._numbers[centre], self._numbers[right]
                self.triphones[place] = self.units[unit_name(left, centre, right)]

    def names(self, phones: Sequence[str]) -> list[str]:
        """A word's units, as far as the word alone decides them."""
        if self.phones or not self.dependent:
            return list(phones)
        around = ["", *(phone if phone in self.neighbours else "" for phone in phones), ""]
        names = [
            unit_name(left, phone, right) if phone in self.dependent else phone
            for left, phone, right in zip(around, phones, around[2:], strict=False)
        ]
        pairs = zip(names, phones, strict=True)
        return [phone if phone in self._stand_ins and name not in self.units else name for name, phone in pairs]

    def sound(self, name: str) -> int | None:
        """The number for one of `names`, or None if the models lack it."""
        if self.phones and name in self.dependent:
            return self._numbers[name]
        return len(self.phones) + self.units[name] if name in self.units else None

    def lacking(self, code: int) -> str:
        return unit_name(*(self.phones[index] for index in np.unravel_index(-2 - code, self.triphones.shape)))


def covers(models: ModelSet, context: Context, pronunciations: Iterable[Sequence[str]]) -> bool:
    """Whether the models have every unit that these words need, as far as each word alone decides them."""
    inventory = Inventory(models, context, None)
    return all(inventory.sound(name) is not None for phones in pronunciations for name in inventory.names(phones))
