"""Choosing parts of a model set by the names of its HMMs, as HTK's item lists do."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from hmmkit.arrays import Ints, ranges
from hmmkit.models.model_set import ModelSet
from hmmkit.models.trees import Question

Part = Literal["hmm", "transition", "state", "mixture", "gaussian", "mean", "variance"]
Spans = tuple[tuple[int, int], ...]  # the first and last number of each run


class Items(NamedTuple):
    """One part of each HMM whose name fits a pattern. States count from 2 and components from 1.

    A "mixture" is all the components of a state. Numbers that an HMM does not have are passed over.
    """

    patterns: tuple[str, ...]
    part: Part = "hmm"
    states: Spans = ()
    components: Spans = ()

    def units(self, models: ModelSet) -> list[str]:
        """The logical names that fit, in the order of the patterns."""
        names: list[str] = []
        for pattern in self.patterns:
            literal, holds = max(re.split(r"[*?]", pattern), key=len), Question("", (pattern,)).holds
            names += filter(holds, [name for name in models.units if literal in name])
        return list(dict.fromkeys(names))

    def entries(self, models: ModelSet) -> Ints:
        """Indices into the part's pool, with repeats where it is shared."""
        hmms, mixtures = models.hmm_of_unit[models.unit_indices(self.units(models))], models.mixtures
        if self.part in ("hmm", "transition"):
            return hmms if self.part == "hmm" else models.transition_of[hmms]
        states = models.states[_numbered(models.offsets, hmms, self.states, 2)]
        if self.part in ("state", "mixture"):
            return states
        gaussians = mixtures.gaussian_of[_numbered(mixtures.offsets, states, self.components, 1)]
        if self.part == "gaussian":
            return gaussians
        return (mixtures.mean_of if self.part == "mean" else mixtures.variance_of)[gaussians]


def entries_of(models: ModelSet, items: Sequence[Items]) -> Ints:
    """The distinct entries of an item list. The last of its items come first, since HHEd's ties favour them."""
    entries = np.concatenate([np.zeros(0, int), *(each.entries(models) for each in reversed(items))])
    return entries[np.sort(np.unique(entries, return_index=True)[1])]


def _numbered(offsets: Ints, owners: Ints, spans: Spans, first: int) -> Ints:
    """The places in the owners' runs whose numbers, counting from `first`, lie in a span."""
    sizes = np.diff(offsets)[owners]
    numbers = ranges(np.full(len(owners), first), sizes)
    chosen = np.zeros(len(numbers), bool)
    for low, high in spans:
        chosen |= (low <= numbers) & (numbers <= high)
    return ranges(offsets[owners], sizes)[chosen]
