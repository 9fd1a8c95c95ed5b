"""Linear transforms of the frames: CMLLR for a speaker, and MLLT for everybody.

A transform is a (width, width + 1) matrix whose last column is added. M. Gales, "Maximum likelihood linear
transformations for HMM-based speech recognition", Computer Speech and Language 12(2), 1998.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.arrays import Floats, Ints, as_frames, for_kernel
from hmmkit.errors import HmmkitError
from hmmkit.kernels import adaptation as kernels
from hmmkit.models.mixtures import Mixtures
from hmmkit.models.scoring import pack
from hmmkit.training.viterbi import as_alignment

Alignments = Iterable[tuple[ArrayLike, ArrayLike]]

_BLOCK = 512  # rows whose outer products stay in cache
_SWEEPS = 40
_NEGLIGIBLE = 1e-3

_priors: "WeakKeyDictionary[Mixtures, RowSums]" = WeakKeyDictionary()


@dataclass(eq=False)
class RowSums:
    """What each row of a transform is estimated from: `quadratic` (D, E, E) and `linear` (D, E). They add."""

    count: float
    quadratic: Floats
    linear: Floats

    @classmethod
    def of(cls, count: float, inputs: Floats, precisions: Floats, targets: Floats) -> Self:
        """For fitting rows of `inputs` (T, E) to `targets` (T, D), which come multiplied by `precisions` (T, D)."""
        size = inputs.shape[1]
        rows, columns = np.tril_indices(size)
        products, lower = np.empty((len(rows), _BLOCK), inputs.dtype), np.zeros((len(rows), precisions.shape[1]))
        for start in range(0, len(inputs), _BLOCK):
            block = np.ascontiguousarray(inputs[start : start + _BLOCK].T)
            used = products[:, : block.shape[1]]
            for row in range(size):
                np.multiply(block[row], block[: row + 1], out=used[row * (row + 1) // 2 :][: row + 1])
            lower += used @ precisions[start : start + _BLOCK].astype(inputs.dtype, copy=False)
        quadratic = np.empty((precisions.shape[1], size, size))
        quadratic[:, rows, columns] = quadratic[:, columns, rows] = lower.T
        return cls(count, quadratic, targets.T.astype(np.float64) @ inputs)

    def __add__(self, other: "RowSums") -> "RowSums":
        return RowSums(self.count + other.count, self.quadratic + other.quadratic, self.linear + other.linear)

    def __mul__(self, scale: float) -> "RowSums":
        return RowSums(self.count * scale, self.quadratic * scale, self.linear * scale)

    def best_transform(self) -> Floats:
        """The most likely rows, counting the determinant, found from the identity."""
        size, columns = self.linear.shape
        covariances = for_kernel(np.linalg.inv(self.quadratic), np.float64)
        targets = for_kernel(np.einsum("dij,dj->di", covariances, self.linear), np.float64)
        transform, work = np.eye(size, columns), np.empty((2, columns))
        kernels.improve_rows(transform, np.eye(size), covariances, targets, float(self.count), _SWEEPS, work)
        return transform


def estimate_cmllr(
    mixtures: Mixtures, alignments: Alignments, prior_frames: float = 200.0, current: Floats | None = None
) -> Floats:
    """The transform under which one speaker's frames are most likely (constrained MLLR, also called fMLLR).

    `alignments` are pairs of frames (T, width) and their states (T,), in which -1 leaves a frame out. They are
    joined by `prior_frames` that the models fit as they are, so little speech gives little change. If there is
    a `current` transform, it decides which Gaussians the frames belong to.
    """
    require_prior(prior_frames)
    sums, centre = _prior(mixtures) * prior_frames, pack(mixtures).centre
    for frames, states in _batches(mixtures, alignments):
        shares = _shares(mixtures, frames if current is None else transformed(frames, current), states)
        firsts = np.flatnonzero(np.diff(shares.frames, prepend=-1))
        precisions, targets = (
            np.add.reduceat(each, firsts) for each in (shares.precisions, shares.precisions * (shares.means - centre))
        )
        sums += RowSums.of(len(frames), with_ones(frames - centre), precisions, targets)
    transform = sums.best_transform()
    transform[:, -1] += centre - transform[:, :-1] @ centre
    return transform


def mllt_sums(mixtures: Mixtures, alignments: Alignments) -> RowSums:
    """Sums whose best_transform() is the square matrix that best suits the frames to diagonal variances.

    M. Gales, "Semi-tied covariance matrices for hidden Markov models", IEEE Trans. SAP 7(3), 1999.
    """
    width, prior = mixtures.width, _prior(mixtures)
    spread = prior.quadratic[:, :width, :width] * np.eye(width)
    sums = RowSums(1.0, spread / np.einsum("ddd->d", spread)[:, None, None], np.zeros((width, width)))  # not singular
    for frames, states in _batches(mixtures, alignments):
        shares = _shares(mixtures, frames, states)
        errors = frames[shares.frames] - shares.means
        sums += RowSums.of(len(frames), errors, shares.precisions, np.zeros_like(errors))
    return sums


def transformed(frames: ArrayLike, transform: Floats) -> Floats:
    """Each row of frames (T, width) through a transform, at the frames' own precision."""
    frames = np.asarray(frames)
    transform = transform.astype(np.result_type(frames, np.float32), copy=False)
    return frames @ transform[:, :-1].T + transform[:, -1]


def composed(first: Floats, then: Floats) -> Floats:
    """One transform that does what two do in turn."""
    return then @ np.vstack([first, np.eye(first.shape[1])[-1]])


def require_prior(prior_frames: float) -> None:
    if not prior_frames > 0:
        raise HmmkitError(f"prior_frames is {prior_frames}, but must be above 0")


def with_ones(rows: Floats) -> Floats:
    return np.column_stack([rows, np.ones(len(rows), rows.dtype)])


def typical_shares(mixtures: Mixtures) -> Floats:
    """Each component's share of frames that visit all states equally."""
    return mixtures.weights / len(mixtures)


class _Shares(NamedTuple):
    """A row for each frame and each Gaussian that has a share in it. `precisions` are multiplied by that share."""

    frames: Ints
    means: Floats
    precisions: Floats


def _shares(mixtures: Mixtures, frames: Floats, states: Ints) -> _Shares:
    scores = np.full((len(frames), mixtures.sizes.max()), -np.inf, mixtures.dtype)
    kernels.score_aligned(pack(mixtures), for_kernel(frames, mixtures.dtype), states, scores)
    shares = np.exp(scores - scores.max(1, keepdims=True))
    shares[shares < _NEGLIGIBLE] = 0
    shares /= shares.sum(1, keepdims=True)
    rows, places = np.nonzero(shares)
    means, variances = mixtures.parameters(mixtures.gaussian_of[mixtures.offsets[states[rows]] + places])
    return _Shares(rows, means, shares[rows, places, None] / variances)


def _batches(mixtures: Mixtures, alignments: Alignments) -> Iterator[tuple[Floats, Ints]]:
    """The frames that have a state, checked, in runs of a size that suits NumPy whatever the utterances' size."""
    held: list[tuple[Floats, Ints]] = []
    for given, alignment in alignments:
        frames = as_frames(given, mixtures.dtype, mixtures.width)
        states = as_alignment(alignment, mixtures, len(frames), lowest=-1)
        for rows in np.array_split(np.flatnonzero(states >= 0), 1 + len(states) // (8 * _BLOCK)):
            held.append((frames[rows], states[rows]))
            if sum(len(part) for part, _ in held) >= 4 * _BLOCK:
                yield _joined(held)
                held = []
    if any(len(part) for part, _ in held):
        yield _joined(held)


def _joined(parts: list[tuple[Floats, Ints]]) -> tuple[Floats, Ints]:
    return np.concatenate([frames for frames, _ in parts]), np.concatenate([states for _, states in parts])


def _prior(mixtures: Mixtures) -> RowSums:
    """The expected sums of one frame drawn from the models. The identity is their best transform."""
    if (sums := _priors.get(mixtures)) is None:
        means, variances = np.array(mixtures.parameters(mixtures.gaussian_of), np.float64)
        means -= pack(mixtures).centre
        precisions, diagonal = typical_shares(mixtures)[:, None] / variances, np.arange(mixtures.width)
        sums = RowSums.of(1.0, with_ones(means), precisions, precisions * means)
        sums.quadratic[:, diagonal, diagonal] += precisions.T @ variances
        _priors[mixtures] = sums
    return sums
