"""The sums that a training pass collects."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hmmkit.arrays import Floats, aligned_zeros
from hmmkit.errors import HmmkitError
from hmmkit.kernels import statistics as kernels
from hmmkit.kernels.gaussians import BLOCK
from hmmkit.models.mixtures import Mixtures
from hmmkit.models.model_set import ModelSet
from hmmkit.models.scoring import Scorer, pack


@dataclass(eq=False)
class Moments:
    """For each mixture component: its occupancy, and its weighted sums of x - centre and of the squares."""

    centre: Floats
    table: Floats  # (components, padded): the three side by side

    @classmethod
    def zeros(cls, mixtures: Mixtures) -> Self:
        padded = -(-(1 + 2 * mixtures.width) // kernels.ROW_MULTIPLE) * kernels.ROW_MULTIPLE
        return cls(pack(mixtures).centre, aligned_zeros((len(mixtures.weights), padded), np.float64))

    @property
    def occupancy(self) -> Floats:
        return self.table[:, 0]

    @property
    def sums(self) -> Floats:
        return self.table[:, 1 : 1 + len(self.centre)]

    @property
    def squares(self) -> Floats:
        return self.table[:, 1 + len(self.centre) : 1 + 2 * len(self.centre)]

    def scatter(self, around: Floats) -> Floats:
        """Each component's weighted sum of squared distances from its own row of `around`, less the centre."""
        return self.squares - around * (2 * self.sums - around * self.occupancy[:, None])

    def add_visits(self, scorer: Scorer, visits: Any, negligible: float) -> float:
        """Add frames to states, as kernels.VISIT records say. Returns their weighted log-likelihood."""
        rows = aligned_zeros((BLOCK, self.table.shape[1]), np.float64)
        work = kernels.Workspace(
            rows, np.empty(scorer.block.parts.size, np.uint32), np.empty(len(scorer.block.ready), np.int64)
        )
        return kernels.add_visits(*scorer, visits, float(negligible), work, self.table)

    def __iadd__(self, other: Self) -> Self:
        if self.table.shape != other.table.shape or not np.array_equal(self.centre, other.centre):
            raise HmmkitError("statistics can be added only if they were collected with the same models")
        self.table += other.table
        return self


@dataclass(eq=False)
class Statistics:
    """Plain float64 sums, so that those of two sets of utterances add up to those of both."""

    moments: Moments
    transitions: Floats  # the expected uses of each transition parameter
    units: Floats  # the expected examples of each unit
    log_likelihood: float = 0.0
    frames: int = 0

    @classmethod
    def zeros(cls, models: ModelSet) -> Self:
        """The statistics of no utterances, to add others to."""
        transitions = np.zeros(len(models.transitions.probabilities))
        return cls(Moments.zeros(models.mixtures), transitions, np.zeros(len(models.names)))

    @property
    def average_log_likelihood(self) -> float:
        """The log-likelihood of a frame."""
        return self.log_likelihood / self.frames if self.frames else -np.inf

    def state_occupancy(self, models: ModelSet) -> Floats:
        """The expected number of frames in each state."""
        return np.add.reduceat(self.moments.occupancy, models.mixtures.offsets[:-1])

    def __iadd__(self, other: Self) -> Self:
        self.moments += other.moments
        self.transitions += other.transitions
        self.units += other.units
        self.log_likelihood += other.log_likelihood
        self.frames += other.frames
        return self

    def __add__(self, other: Self) -> Self:
        return deepcopy(self).__iadd__(other)
