"""Gaussian mixtures whose means, variances and Gaussians are pools, so that any of them can be shared."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from hmmkit.arrays import Floats, Ints, as_indices, for_kernel, offsets_of, owners_of, precision_of
from hmmkit.errors import HmmkitError

SUM_TOLERANCE = 1e-3  # probabilities typed to four places pass; a sum of 1.01 does not


@dataclass(frozen=True, eq=False, repr=False)
class Mixtures:
    """The output densities of a set of states: one diagonal Gaussian mixture each.

    State s has the components offsets[s]:offsets[s + 1]. Component c has weights[c] and the Gaussian
    g = gaussian_of[c], whose parameters are means[mean_of[g]] and variances[variance_of[g]]. The dtype of
    `means`, float32 or float64, is the precision of all scoring. Never write into the arrays: make a new
    object with dataclasses.replace.
    """

    means: Floats
    variances: Floats
    mean_of: Ints
    variance_of: Ints
    offsets: Ints
    gaussian_of: Ints
    weights: Floats

    @classmethod
    def unshared(
        cls, weights: ArrayLike, means: ArrayLike, variances: ArrayLike, sizes: ArrayLike | None = None
    ) -> Self:
        """Mixtures from weights (states, K) and means and variances (states, K, dimensions).

        For mixtures of different sizes, give one row a Gaussian instead, and each state's count in `sizes`.
        """
        weights, means, variances = np.asarray(weights), np.asarray(means), np.asarray(variances)
        if means.shape != variances.shape or means.shape[:-1] != weights.shape or weights.ndim == 0:
            raise HmmkitError(
                f"weights {weights.shape}, means {means.shape} and variances {variances.shape} do not match: "
                "the last two need the shape of the first, and a further axis of dimensions"
            )
        if sizes is None:
            sizes = np.full(np.prod(weights.shape[:-1], dtype=int), weights.shape[-1])
        each, rows = np.arange(weights.size), (weights.size, means.shape[-1])
        return cls(means.reshape(rows), variances.reshape(rows), each, each, offsets_of(sizes), each, weights.ravel())

    def __post_init__(self) -> None:
        dtype = precision_of(self.means)
        vars(self).update(
            means=for_kernel(self.means, dtype),
            variances=for_kernel(self.variances, dtype),
            weights=for_kernel(self.weights, np.float64),
            mean_of=as_indices(self.mean_of, len(self.means), "mean_of"),
            variance_of=as_indices(self.variance_of, len(self.variances), "variance_of"),
            gaussian_of=as_indices(self.gaussian_of, len(self.mean_of), "gaussian_of"),
            offsets=as_offsets(self.offsets, len(self.gaussian_of), "state", "Gaussian"),
        )
        self._check_shapes()
        self._check_values()

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __repr__(self) -> str:
        return f"<Mixtures: {len(self)} states, {len(self.mean_of)} Gaussians, {self.width} x {self.dtype}>"

    def __getitem__(self, state: int) -> tuple[Floats, Floats, Floats]:
        """A state's weights (K,), means (K, dimensions) and variances (K, dimensions)."""
        state = range(len(self))[state]
        components = slice(self.offsets[state], self.offsets[state + 1])
        return self.weights[components], *self.parameters(self.gaussian_of[components])

    @property
    def width(self) -> int:
        """The number of dimensions in a frame."""
        return int(self.means.shape[1])

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.means.dtype

    @cached_property
    def sizes(self) -> Ints:
        """The number of Gaussians in each state."""
        return self.offsets[1:] - self.offsets[:-1]

    @cached_property
    def state_of(self) -> Ints:
        """The state of each component."""
        return owners_of(self.offsets)

    def parameters(self, gaussians: Ints | slice = slice(None)) -> tuple[Floats, Floats]:
        """The means and the variances of some Gaussians, a row each."""
        return self.means[self.mean_of[gaussians]], self.variances[self.variance_of[gaussians]]

    def astype(self, dtype: DTypeLike) -> Self:
        return replace(self, means=self.means.astype(dtype))

    def _check_shapes(self) -> None:
        if self.means.ndim != 2 or self.means.shape[1:] != self.variances.shape[1:] or self.width == 0:
            raise HmmkitError(f"means {self.means.shape} and variances {self.variances.shape} need rows of one length")
        if self.mean_of.shape != self.variance_of.shape or self.weights.shape != self.gaussian_of.shape:
            raise HmmkitError("each Gaussian needs one mean and one variance, and each component one weight")

    def _check_values(self) -> None:
        if not np.isfinite(self.means).all():
            raise HmmkitError("a mean is not a finite number")
        if not ((self.variances > 0) & (self.variances < np.inf)).all():
            raise HmmkitError("a variance is not a finite number above zero")
        if not (self.weights >= 0).all():
            raise HmmkitError("a mixture weight is negative or not a number")
        sums = np.bincount(self.state_of, self.weights, len(self))
        for state in np.flatnonzero(abs(sums - 1) > SUM_TOLERANCE):
            raise HmmkitError(f"the mixture weights of state {state} sum to {sums[state]:.6g}, not 1")


def as_offsets(values: ArrayLike, total: int, owner: str, entry: str) -> Ints:
    """Offsets that cut `total` entries into runs, none of them empty."""
    offsets = as_indices(values, total + 1, f"the {owner} offsets")
    if len(offsets) < 2 or offsets[0] != 0 or offsets[-1] != total or (offsets[1:] <= offsets[:-1]).any():
        raise HmmkitError(f"at least one {owner} is needed, each with at least one {entry}, and {total} in all")
    return offsets
