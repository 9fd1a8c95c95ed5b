"""The shapes that covars_ takes for each covariance type."""

import math
from typing import Any

import numpy as np

from hmmkit.arrays import Floats
from hmmkit.errors import HmmkitError
from hmmkit.hmm.parameters import floats, numbers

TYPES = "diag", "spherical", "tied", "full"


class Covariances:
    """Those of one type, for means of the shape (*gaussians, width). "tied" shares along the last axis of `gaussians`.

    Attributes:
        shape: Of covars_.
        stored: Of the same values, as kernels.dense_gaussians has them.
        sharing: How many columns or Gaussians have each variance.
    """

    def __init__(self, kind: str, gaussians: tuple[int, ...], width: int) -> None:
        self.kind, self._gaussians, self.width = kind, gaussians, width
        self.matrices = kind in ("tied", "full")
        groups = gaussians[:-1] if kind == "tied" else gaussians
        each = (width, width) if self.matrices else (width,) if kind == "diag" else ()
        self.shape, self.stored = groups + each, (math.prod(groups), *(1, 1, *each)[-2:])
        self.sharing = width if kind == "spherical" else gaussians[-1] if kind == "tied" else 1

    @property
    def free_parameters(self) -> int:
        groups, _, columns = self.stored
        return groups * (columns * (columns + 1) // 2 if self.matrices else columns)

    def checked(self, values: Any) -> Floats:
        """A copy in the shape of the type. The same values written out at greater length are accepted too."""
        compact = given = floats(values, "covars_")
        if given.shape == (*self._gaussians, self.width, self.width) != self.shape:
            tied = self.kind == "tied"
            compact = given[..., 0, :, :] if tied else given.diagonal(0, -2, -1)
            if (given != (compact[..., None, :, :] if tied else compact[..., None] * np.eye(self.width))).any():
                raise HmmkitError(f'covars_ holds matrices that covariance_type="{self.kind}" rules out')
        if self.kind == "spherical" and compact.shape[:-1] == self.shape and (compact == compact[..., :1]).all():
            compact = compact[..., 0]
        return numbers(compact, "covars_", self.shape)

    def written_out(self, values: Any) -> Floats:
        """A matrix for each Gaussian."""
        stored = self.checked(values).reshape(self.stored)
        return stored.repeat(self.sharing, axis=0) if self.matrices else stored * np.eye(self.width)

    def from_variances(self, variances: Floats) -> Floats:
        """covars_ from a row of variances for each Gaussian, averaged where they are shared."""
        variances = variances.reshape(*self._gaussians, self.width)
        if self.kind in ("spherical", "tied"):
            variances = variances.mean(-1 if self.kind == "spherical" else -2)
        return variances[..., None] * np.eye(self.width) if self.matrices else variances
