"""Output distributions as the trellis sees them: scores of frames, and sums for re-estimation."""

import math
from functools import cache, cached_property

import numpy as np

from hmmkit.arrays import Floats, Ints, for_kernel
from hmmkit.hmm.sequences import Domain
from hmmkit.kernels import emissions as kernels
from hmmkit.kernels.dense_sums import scale_scores
from hmmkit.kernels.simd import aligned_zeros
from hmmkit.kernels.tiles import LANES, add_products

COUNTS = Domain("whole numbers from 0", 0.0, 2.0**53, whole=True)
NO_SHARES = np.empty((0, 0))
_EXPANDED_CELLS = 2**15


class Emission:
    """The base class takes the frames to be the scores themselves."""

    domain = Domain("finite, or minus infinity", -np.inf, float(np.finfo(float).max))
    width: int  # the columns of a frame
    cells: int  # about how many numbers it works out for a frame

    def __init__(self, states: int) -> None:
        self.width = self.cells = states

    def score(self, frames: Floats, scores: Floats, training: bool) -> Floats:
        """Fill in the log-likelihoods (frames, states). Returns, in training, anything that `add` needs again."""
        scores[:] = frames
        return NO_SHARES

    def scale(self, frames: Floats, scores: Floats, shifts: Floats, likelihoods: Floats) -> None:
        """As scale_scores, for a subclass that has a quicker way from the frames."""
        scale_scores(scores, shifts, likelihoods)

    def zeros(self) -> Floats:
        """Empty statistics. Those of two sets of frames add."""
        return np.zeros(0)

    def add(self, statistics: Floats, frames: Floats, posteriors: Floats, shares: Floats) -> None:
        pass


class Symbols(Emission):
    """One symbol a frame. The statistics have a row for each symbol and a last for missing frames."""

    def __init__(self, probabilities: Floats) -> None:
        self.width, (self.cells, symbols) = 1, probabilities.shape
        self.probabilities = probabilities
        self.domain = Domain(f"whole numbers from 0 to {symbols - 1} (see n_features)", 0.0, symbols - 1.0, whole=True)
        self._table = np.zeros((symbols + 1, self.cells))
        with np.errstate(divide="ignore"):
            self._table[:-1] = np.log(probabilities.T)

    def score(self, frames: Floats, scores: Floats, training: bool) -> Floats:
        kernels.look_up(self._table, frames, scores)
        return NO_SHARES

    def scale(self, frames: Floats, scores: Floats, shifts: Floats, likelihoods: Floats) -> None:
        kernels.look_up(self._scaled[0], frames, shifts.reshape(-1, 1))
        kernels.look_up(self._scaled[1], frames, likelihoods)

    @cached_property
    def _scaled(self) -> tuple[Floats, Floats]:
        shifts, likelihoods = np.empty(len(self._table)), np.empty(self._table.shape)
        scale_scores(self._table, shifts, likelihoods)
        return shifts.reshape(-1, 1), likelihoods

    def zeros(self) -> Floats:
        return aligned_zeros((len(self._table), -(-self.cells // LANES) * LANES), np.float64)

    def add(self, statistics: Floats, frames: Floats, posteriors: Floats, shares: Floats) -> None:
        kernels.count_symbols(frames, posteriors, statistics)


class Counts(Emission):
    """Independent Poisson counts at some rates, or multinomial counts with those rates as probabilities.

    The statistics are (2, states, width): the weight of the frames in which a column is present, and its sum.
    """

    domain = COUNTS

    def __init__(self, rates: Floats, multinomial: bool) -> None:
        self.rates, self._multinomial = rates, multinomial
        self.width, self.cells = rates.shape[1], max(rates.shape)
        self._logs = for_kernel(np.log(rates, out=np.full(rates.shape, kernels.LOG_ZERO), where=rates > 0).T, float)
        self._constants = np.zeros(len(rates)) if multinomial else -rates.sum(1)

    def score(self, frames: Floats, scores: Floats, training: bool) -> Floats:
        counts, absent = self._filled(frames)
        kernels.score_counts(self._logs, self._constants, _log_factorials(), self._multinomial, counts, scores)
        if absent is not None and not self._multinomial:
            scores += absent @ self.rates.T
        return NO_SHARES

    def zeros(self) -> Floats:
        return np.zeros((2, *self.rates.shape))

    def add(self, statistics: Floats, frames: Floats, posteriors: Floats, shares: Floats) -> None:
        counts, absent = self._filled(frames)
        sums = moments(posteriors, counts, np.zeros(self.width), 1 + self.width)
        statistics[0] += sums[:, :1] if absent is None else posteriors.T @ ~absent
        statistics[1] += sums[:, 1:]

    def _filled(self, frames: Floats) -> tuple[Floats, np.ndarray | None]:
        """The frames with 0 for what is missing, and where that is."""
        if not self.domain.missing:
            return frames, None
        absent = np.isnan(frames)
        if self._multinomial:  # the number of trials is unknown
            absent |= absent.any(1, keepdims=True)
        return np.where(absent, 0.0, frames), absent


def moments(weights: Floats, frames: Floats, centre: Floats, length: int) -> Floats:
    """For each column of weights, the weighted sum of the rows that kernels.expand_frames makes."""
    columns, strips, step = weights.shape[1], -(-length // LANES), max(_EXPANDED_CELLS // length, 64)
    rows, sums = np.empty((min(step, len(frames)), length)), aligned_zeros((strips * columns, LANES), np.float64)
    for start in range(0, len(frames), step):
        kernels.expand_frames(frames[start : start + step], centre, rows)
        add_products(weights[start : start + step], rows, *_full_tiles(columns, strips), sums)
    return sums.reshape(strips, columns, LANES).swapaxes(0, 1).reshape(columns, -1)[:, :length]


def draw_rows(probabilities: Floats, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A column from each of the given rows of probabilities."""
    drawn = np.zeros(len(rows), np.int64)
    if probabilities.shape[1] > 1:
        drawn[np.argsort(rows, kind="stable")] = np.concatenate(
            [rng.choice(len(row), count, p=row) for row, count in zip(probabilities, np.bincount(rows), strict=False)]
        )
    return drawn


@cache
def _full_tiles(rows: int, strips: int) -> tuple[Ints, Ints]:
    return np.arange(strips + 1) * rows, np.tile(np.arange(rows, dtype=np.uint32), strips)


@cache
def _log_factorials() -> Floats:
    return np.array([math.lgamma(count + 1) for count in range(4096)])
