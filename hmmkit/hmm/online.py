"""Filtering as the frames arrive."""

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.arrays import Floats
from hmmkit.errors import HmmkitError, NoPathError
from hmmkit.hmm.sequences import Sequences
from hmmkit.hmm.trellis import Trellis

_NO_END = np.array([2**62])


class OnlineFilter:
    """Follows one sequence in constant memory, with the parameters that the model had when `filter()` made it.

    Attributes:
        log_likelihood: Of the frames so far, whatever state they end in.
        frames: How many there have been.
    """

    def __init__(self, trellis: Trellis) -> None:
        self._trellis, self._predicted, self._shifts = trellis, trellis.chain.start, np.zeros(1)
        self.log_likelihood, self.frames = 0.0, 0

    @property
    def predicted(self) -> Floats:
        """Each state's probability at the next frame."""
        shares = np.where(self._predicted > 0, self._predicted, np.exp(np.minimum(self._predicted, 0)))
        return self._trellis.chain.by_state(shares[None] / shares.sum())[0]

    def update(self, X: ArrayLike) -> Floats:
        """Take frames (T, features), and return each state's probability given the frames up to each: (T, states).

        One frame alone, a vector or a number, gives a vector. Frames that are refused leave the filter as it was.
        """
        trellis, values = self._trellis, np.asanyarray(X)
        single = values.ndim == 0 or values.shape == (trellis.emission.width,)
        if values.ndim > 2:
            raise HmmkitError(f"X has shape {values.shape}, but a filter follows one sequence")
        probabilities = np.empty((1 if single else len(values), trellis.chain.states))
        if len(probabilities):
            [batch] = Sequences(values.reshape(1, -1) if single else values, None, trellis.emission.width)
            shifts = self._shifts.copy()
            for piece in trellis.forward(batch._replace(ends=_NO_END), shifts, self._predicted):
                probabilities[piece.rows] = piece.filtered()
            if np.isnan(probabilities[-1, 0]):
                frame = self.frames + np.isnan(probabilities[:, 0]).argmax()
                raise NoPathError(f"no path reaches frame {frame}: the model rules it out")
            self._predicted, self._shifts = piece.following.copy(), shifts
            self.log_likelihood = float(shifts[0] + np.log(piece.sweep.joint[-1].sum()))
            self.frames += len(probabilities)
        return probabilities[0] if single else probabilities
