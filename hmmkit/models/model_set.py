"""A set of named HMMs that draw their states and transition matrices from shared pools."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.arrays import Floats, Ints, as_indices, offsets_of
from hmmkit.errors import HmmkitError, closest
from hmmkit.models.mixtures import Mixtures, as_offsets
from hmmkit.models.transitions import Transitions

Pool = Literal["mean", "variance", "gaussian", "state", "transition"]


@dataclass(frozen=True, eq=False, repr=False)
class ModelSet:
    """HMMs by name.

    Physical HMM h has the states states[offsets[h]:offsets[h + 1]], which index `mixtures`, and the matrix
    transitions[transition_of[h]]. `names` maps each logical name to a physical HMM; the first name of an HMM
    is its own. `macros` names entries of the pools, as HTK's ~u, ~v, ~m, ~s and ~t do. Training keeps every
    variance at or above `variance_floor`. `feature_kind` is HTK's name for the frames, such as MFCC_0_D_A.
    """

    mixtures: Mixtures
    transitions: Transitions
    offsets: Ints
    states: Ints
    transition_of: Ints
    names: Mapping[str, int]
    macros: Mapping[Pool, Mapping[str, int]] = field(default_factory=dict)
    variance_floor: Floats | None = None
    feature_kind: str = "USER"

    @classmethod
    def unshared(cls, matrices: Mapping[str, ArrayLike], mixtures: Mixtures) -> Self:
        """One HMM for each named transition matrix. They take the states of `mixtures` in order."""
        transitions = Transitions.of(matrices.values())
        offsets = offsets_of(transitions.sizes - 2)
        if offsets[-1] != len(mixtures):
            raise HmmkitError(
                f"the transition matrices have {offsets[-1]} states besides their entries and exits, "
                f"but there are {len(mixtures)} mixtures"
            )
        names = {name: index for index, name in enumerate(matrices)}
        return cls(mixtures, transitions, offsets, np.arange(len(mixtures)), np.arange(len(names)), names)

    def __post_init__(self) -> None:
        vars(self).update(
            states=as_indices(self.states, len(self.mixtures), "states"),
            offsets=as_offsets(self.offsets, len(self.states), "HMM", "state"),
            transition_of=as_indices(self.transition_of, len(self.transitions), "transition_of"),
        )
        if not np.array_equal(self.transitions.sizes[self.transition_of], np.diff(self.offsets) + 2):
            raise HmmkitError("each HMM needs a transition matrix with two more rows than it has states")
        if len(np.unique(self.hmm_of_unit)) != len(self):
            raise HmmkitError("each HMM needs a name")
        if fault := self.transitions.first_fault():
            users = np.flatnonzero(self.transition_of == fault[0])
            owner = f'model "{self.physical_names[users[0]]}"' if len(users) else "an unused matrix"
            raise HmmkitError(f"{owner}: {fault[1]}")
        floor = self.variance_floor
        if floor is not None and not (np.shape(floor) == (self.mixtures.width,) and np.isfinite(floor).all()):
            raise HmmkitError(f"the variance floor must be {self.mixtures.width} finite numbers")

    def __len__(self) -> int:
        """The number of physical HMMs."""
        return len(self.offsets) - 1

    def __repr__(self) -> str:
        return f"<ModelSet: {len(self.names)} names, {len(self)} HMMs, {self.mixtures!r}>"

    @cached_property
    def units(self) -> tuple[str, ...]:
        """The logical names. A unit's index is its place here."""
        return tuple(self.names)

    @cached_property
    def hmm_of_unit(self) -> Ints:
        return as_indices(list(self.names.values()), len(self), "names")

    @cached_property
    def physical_names(self) -> tuple[str, ...]:
        return tuple(self.units[unit] for unit in np.unique(self.hmm_of_unit, return_index=True)[1])

    def unit_indices(self, names: Iterable[str]) -> Ints:
        try:
            return np.array([self._unit_index[name] for name in names], np.int32)
        except KeyError as error:
            [name] = error.args
            raise HmmkitError(f'there is no model named "{name}"{closest(str(name), self.names)}') from None

    def states_of(self, name: str) -> Ints:
        """An HMM's emitting states, as indices into `mixtures`."""
        [hmm] = self.hmm_of_unit[self.unit_indices([name])]
        return self.states[self.offsets[hmm] : self.offsets[hmm + 1]]

    def matrix_of(self, name: str) -> Floats:
        [hmm] = self.hmm_of_unit[self.unit_indices([name])]
        return self.transitions[self.transition_of[hmm]]

    def state_names(self, states: Ints) -> list[str]:
        """Names for messages, such as "ah[2]". As in HTK, an HMM's first emitting state is number 2."""
        used, first_use = np.unique(self.states, return_index=True)
        hmms = np.searchsorted(self.offsets, first_use, side="right") - 1
        names = {
            state: f"{self.physical_names[hmm]}[{use - self.offsets[hmm] + 2}]"
            for state, use, hmm in zip(used.tolist(), first_use, hmms, strict=True)
        }
        return [names.get(state, f"state {state}") for state in states.tolist()]

    @cached_property
    def _unit_index(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}
