"""Each speaker's view of the features: normalised and transformed as they are read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from hmmkit.arrays import Floats
from hmmkit.training.initial import mean_and_variance
from hmmkit.training.transforms import composed, transformed

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Frames:
    """Stands in for `source`, an array or a parameter file, with a transform applied."""

    source: Any
    transform: Floats

    def __len__(self) -> int:
        return len(self.source)

    def then(self, transform: Floats) -> "Frames":
        """The same frames with a further transform."""
        return Frames(self.source, composed(self.transform, transform))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(transformed(self.source, self.transform), dtype)


class Spread(NamedTuple):
    """The mean and the variance of each column, over some frames."""

    frames: float
    mean: Floats
    variance: Floats

    @classmethod
    def of(cls, recordings: Sequence[Any]) -> Self:
        """Over all the frames of some arrays or parameter files."""
        return cls(sum(map(len, recordings)), *mean_and_variance(recordings))

    @classmethod
    def average(cls, spreads: Iterable["Spread"]) -> Self:
        """That of a typical speaker. A column that never varies gets a variance of 1."""
        frames, means, variances = map(np.array, zip(*spreads, strict=True))
        variance = np.average(variances, 0, frames)
        return cls(float(frames.sum()), np.average(means, 0, frames), np.where(variance > 0, variance, 1.0))

    def towards(self, typical: "Spread", prior_frames: float) -> "Spread":
        """As if `prior_frames` of the typical speaker's were among the frames."""
        share = prior_frames / (prior_frames + self.frames)
        mean, variance = (ours + share * (usual - ours) for ours, usual in zip(self[1:], typical[1:], strict=True))
        return Spread(self.frames, mean, variance + share * (1 - share) * (self.mean - typical.mean) ** 2)

    def normaliser(self) -> Floats:
        """The transform to mean 0 and variance 1."""
        scale = self.variance**-0.5
        return np.column_stack([np.diag(scale), -scale * self.mean])


def spread_out(items: Sequence[Item], frames: int, most_frames: int) -> Sequence[Item]:
    """Evenly spaced items, out of some that hold `frames` frames, that hold no more than about `most_frames`."""
    return items[:: 1 + frames // most_frames]
