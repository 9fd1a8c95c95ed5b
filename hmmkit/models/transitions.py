"""The pool of transition matrices, and the usual topologies."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.arrays import Bools, Floats, Ints, as_indices, for_kernel, offsets_of, owners_of
from hmmkit.errors import HmmkitError
from hmmkit.models.mixtures import SUM_TOLERANCE

MAX_STATES = 20_000  # in one HMM; keeps the size of its matrix within int32


class Moves(NamedTuple):
    """The transitions that can be taken, other than self-loops."""

    parameters: Ints
    offsets: Ints  # (matrices + 1,) into `parameters`
    entries: Ints  # (matrices,): how many leave the entry state
    is_tee: Bools  # (matrices,)


@dataclass(frozen=True, eq=False)
class Transitions:
    """Square matrices, flattened one after another. An index into `probabilities` names one parameter.

    As in HTK, a matrix for N emitting states has N + 2 rows: the first is the entry and the last the exit,
    and neither emits. A transition straight from entry to exit makes a tee model, which may be skipped.
    """

    sizes: Ints
    probabilities: Floats

    @classmethod
    def of(cls, matrices: Iterable[ArrayLike]) -> Self:
        arrays = [np.atleast_1d(matrix) for matrix in matrices]
        return cls(np.array([len(array) for array in arrays]), np.concatenate([[], *map(np.ravel, arrays)]))

    def __post_init__(self) -> None:
        vars(self).update(
            sizes=as_indices(self.sizes, MAX_STATES + 3, "the transition matrices' sizes", lowest=3),
            probabilities=for_kernel(self.probabilities, np.float64),
        )
        if self.probabilities.shape != (np.sum(self.sizes.astype(np.int64) ** 2),):
            raise HmmkitError("every transition matrix must be square")

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, index: int) -> Floats:
        size, start = self.sizes[index], self.offsets[:-1][index]
        return self.probabilities[start : start + size * size].reshape(size, size)

    @cached_property
    def offsets(self) -> Ints:
        """Where each matrix starts in `probabilities`."""
        return offsets_of(self.sizes**2)

    @cached_property
    def row_of(self) -> Ints:
        """The row of each parameter, counted through all the matrices."""
        return np.repeat(np.arange(self.sizes.sum()), np.repeat(self.sizes, self.sizes))

    @cached_property
    def logs(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.probabilities)

    @cached_property
    def moves(self) -> Moves:
        parameters = np.flatnonzero(self.probabilities)
        matrices = owners_of(self.offsets)[parameters]
        rows, columns = np.divmod(parameters - self.offsets[matrices], self.sizes[matrices])
        kept = (rows != columns) & (rows != self.sizes[matrices] - 1)
        return Moves(
            parameters[kept].astype(np.int32),
            offsets_of(np.bincount(matrices[kept], minlength=len(self))),
            np.bincount(matrices[rows == 0], minlength=len(self)),
            self.probabilities[self.offsets[:-1] + self.sizes - 1] > 0,
        )

    def first_fault(self) -> tuple[int, str] | None:
        """A matrix that is not a valid one, and why. Rows count from 1, as in HTK."""
        first_rows = offsets_of(self.sizes)
        sums = np.bincount(self.row_of, self.probabilities)
        wanted = np.ones(len(sums))
        wanted[first_rows[1:] - 1] = 0
        row_starts = np.searchsorted(self.row_of, np.arange(len(sums)))
        faults = {
            "holds a negative number": np.bincount(self.row_of, self.probabilities < 0) > 0,
            "sums to {found:.6g}, not {wanted:g}": ~(abs(sums - wanted) <= SUM_TOLERANCE),
            "leads back to the entry state": self.probabilities[row_starts] > 0,
        }
        for reason, faulty in faults.items():
            for row in np.flatnonzero(faulty):
                matrix = int(np.searchsorted(first_rows, row, side="right")) - 1
                detail = reason.format(found=sums[row], wanted=wanted[row])
                return matrix, f"transition row {row - first_rows[matrix] + 1} {detail}"
        return None


def left_to_right(states: int, stay: float = 0.6, skip: float = 0.0) -> Floats:
    """The matrix of an HMM that goes through its states in order. With `skip` above 0 it is a tee model.

    >>> left_to_right(1, stay=0.75).tolist()
    [[0.0, 1.0, 0.0], [0.0, 0.75, 0.25], [0.0, 0.0, 0.0]]
    """
    matrix = np.zeros((states + 2, states + 2))
    emitting = np.arange(1, states + 1)
    matrix[0, 1], matrix[0, -1] = 1 - skip, skip
    matrix[emitting, emitting], matrix[emitting, emitting + 1] = stay, 1 - stay
    return matrix
