"""An explicit map for the sum of the views' Gaussian kernels, by Nystroem's method."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from hmmkit import HmmkitError
from hmmkit.arrays import Floats, Ints, as_frames, as_indices

_LIMIT, _STEPS = 4, 31  # in deviations, and in each of them: a value fits in a byte


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Some training songs, to which any song is compared. View v has the columns offsets[v]:offsets[v + 1]."""

    offsets: Ints
    centre: Floats
    scales: Floats
    songs: np.ndarray  # int8

    @classmethod
    def fit(cls, vectors: Floats, offsets: Ints, count: int, seed: int) -> Self:
        """Standardise vectors (songs, columns), and keep a random `count` of them."""
        centre, spreads = vectors.mean(axis=0), vectors.std(axis=0)
        scales = np.where(spreads > 1e-5, _STEPS / np.maximum(spreads, 1e-5), 0)
        chosen = np.sort(np.random.default_rng(seed).permutation(len(vectors))[:count])
        return cls(offsets, centre, scales, _steps(vectors[chosen], centre, scales).astype(np.int8))

    def __post_init__(self) -> None:
        ends = as_indices(self.offsets, len(self.centre) + 1, "the views' offsets")
        if len(ends) < 2 or not self.songs.shape[1:] == self.centre.shape == self.scales.shape == (ends[-1],):
            raise HmmkitError("the tagger's landmarks were not made for its views")

    def similarities(self, vectors: Floats) -> Floats:
        """(songs, landmarks), from 0 to 1. Every view counts alike, whatever its size."""
        vectors = as_frames(vectors, np.dtype(np.float32), len(self.centre))
        return self._kernel(_steps(vectors, self.centre, self.scales))

    def projection(self) -> Floats:
        """Turns similarities into vectors whose dot products are the kernel: (landmarks, dimensions)."""
        values, axes = np.linalg.eigh(self._kernel(self.songs.astype(np.float32)))
        kept = values > 1e-6 * values[-1]  # a song may be there twice
        return axes[:, kept] / np.sqrt(values[kept])

    def _kernel(self, points: Floats) -> Floats:
        total = np.zeros((len(points), len(self.songs)))
        for columns, songs, norms in self._views:
            part = points[:, columns]
            distances = np.einsum("sd,sd->s", part, part)[:, None] + norms - 2 * part @ songs.T
            total += np.exp(distances / (-2 * _STEPS**2 * max(int(np.count_nonzero(self.scales[columns])), 1)))
        return total / len(self._views)

    @cached_property
    def _views(self) -> list[tuple[slice, Floats, Floats]]:
        parts = [(slice(*ends), self.songs[:, slice(*ends)].astype(np.float32)) for ends in pairwise(self.offsets)]
        return [(columns, songs, np.einsum("sd,sd->s", songs, songs)) for columns, songs in parts]


def _steps(vectors: Floats, centre: Floats, scales: Floats) -> Floats:
    return np.rint(np.clip((vectors - centre) * scales, -_LIMIT * _STEPS, _LIMIT * _STEPS))
