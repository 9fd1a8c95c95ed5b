"""Output distributions as the trellis sees them: scores of frames, and sums for re-estimation."""

import math
from functools import cache
from typing import Any

import numpy as np

from hmmkit.arrays import Floats
from hmmkit.hmm.sequences import Domain
from hmmkit.kernels import emissions as kernels
from hmmkit.kernels.dense_draws import draw_columns
from hmmkit.kernels.dense_forward import scale_scores
from hmmkit.kernels.emissions import Tables
from hmmkit.kernels.tiles import FRAMES, padded

COUNTS = Domain("whole numbers from 0", 0.0, 2.0**53, whole=True)
_NO_SHIFTS = np.empty(0)


class Emission:
    """The base class takes the frames to be the scores themselves. Its subclasses own their parameters."""

    domain = Domain("finite, or minus infinity", -np.inf, float(np.finfo(float).max))
    width: int  # the columns of a frame
    cells: int  # about how many numbers it works out for a frame
    statistics = 0, 0  # the shape of its sums, whose rows are whole vectors. Those of two sets of frames add

    def __init__(self, states: int) -> None:
        self.width = self.cells = states

    def refresh(self) -> None:
        """Follow a change in the parameters."""

    def workspace(self, frames: int, training: bool) -> Any:
        """What `score` and then `add` need for that many frames."""

    def score(self, frames: Floats, scores: Floats, work: Any) -> None:
        """Fill in the log-likelihoods (frames, states)."""
        scores[:] = frames

    def score_scaled(self, frames: Floats, tables: Tables, work: Any) -> None:
        """As `score` and then scale_scores, for which a subclass may have a quicker way."""
        self.score(frames, tables[0], work)
        scale_scores(*tables)

    def add(self, statistics: Floats, frames: Floats, posteriors: Floats, work: Any) -> None:
        """Add frames to the sums for re-estimation."""

    def occupancy(self, statistics: Floats) -> Floats:
        """How many frames each state has in those sums."""
        raise NotImplementedError


class Symbols(Emission):
    """One symbol a frame. The statistics have a row for each symbol and a last for missing frames."""

    def __init__(self, probabilities: Floats) -> None:
        self.width, (self.cells, symbols) = 1, probabilities.shape
        self.probabilities, self.statistics = probabilities, (symbols + 1, padded(self.cells))
        self.domain = Domain(f"whole numbers from 0 to {symbols - 1} (see n_features)", 0.0, symbols - 1.0, whole=True)
        self._tables = np.zeros((symbols + 1, self.cells)), np.empty(symbols + 1), np.empty((symbols + 1, self.cells))
        self.refresh()

    def refresh(self) -> None:
        kernels.tabulate_logs(self.probabilities, -np.inf, self._tables[0])
        scale_scores(*self._tables)

    def score(self, frames: Floats, scores: Floats, work: None) -> None:
        kernels.look_up(self._tables, frames, (scores, _NO_SHIFTS, scores))

    def score_scaled(self, frames: Floats, tables: Tables, work: None) -> None:
        kernels.look_up(self._tables, frames, tables)

    def add(self, statistics: Floats, frames: Floats, posteriors: Floats, work: None) -> None:
        kernels.count_symbols(frames, posteriors, statistics)

    def counts(self, statistics: Floats) -> Floats:
        """(states, symbols)."""
        return statistics[:-1, : self.cells].T.copy()

    def occupancy(self, statistics: Floats) -> Floats:
        return np.add.reduce(statistics[:-1, : self.cells])


class Counts(Emission):
    """Independent Poisson counts at some rates, or multinomial counts with those rates as probabilities.

    The statistics have a row for each state, of its weight and its sums. Then for each state comes a row with the
    weight of the frames in which each column is there, if any can be missing.
    """

    domain = COUNTS

    def __init__(self, rates: Floats, multinomial: bool) -> None:
        self.rates, self._multinomial = rates, multinomial
        self.width, self.cells = rates.shape[1], max(rates.shape)
        self.statistics = 2 * len(rates), padded(1 + self.width)
        self._logs, self._constants = np.empty(rates.shape[::-1]), np.zeros(len(rates))
        self.refresh()

    def refresh(self) -> None:
        kernels.tabulate_logs(self.rates, kernels.LOG_ZERO, self._logs)
        if not self._multinomial:
            self._constants = -np.add.reduce(self.rates, 1)

    def score(self, frames: Floats, scores: Floats, work: None) -> None:
        counts, absent = self._filled(frames)
        kernels.score_counts(self._logs, self._constants, _log_factorials(), self._multinomial, counts, scores)
        if absent is not None and not self._multinomial:
            scores += absent @ self.rates.T

    def add(self, statistics: Floats, frames: Floats, posteriors: Floats, work: None) -> None:
        (counts, absent), states = self._filled(frames), len(self.rates)
        rows = np.empty((FRAMES, 1 + self.width))
        kernels.add_moments(posteriors, counts, np.zeros(self.width), rows, statistics[:states])
        if absent is not None:
            statistics[states:, : self.width] += posteriors.T @ ~absent

    def unfold(self, statistics: Floats) -> tuple[Floats, Floats]:
        """For each state and column, the weight of the frames in which it is there, and its sum."""
        sums, present = statistics[: len(self.rates)], statistics[len(self.rates) :, : self.width]
        return present if self.domain.missing else sums[:, :1], sums[:, 1 : 1 + self.width].copy()

    def occupancy(self, statistics: Floats) -> Floats:
        return self.unfold(statistics)[0].max(1)

    def _filled(self, frames: Floats) -> tuple[Floats, np.ndarray | None]:
        """The frames with 0 for what is missing, and where that is."""
        if not self.domain.missing:
            return frames, None
        absent = np.isnan(frames)
        if self._multinomial:  # the number of trials is unknown
            absent |= absent.any(1, keepdims=True)
        return np.where(absent, 0.0, frames), absent


def draw_rows(probabilities: Floats, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A column from each of the given rows of probabilities."""
    drawn = np.zeros(len(rows), np.int64)
    if probabilities.shape[1] > 1:
        draw_columns(probabilities.cumsum(1), rows, rng.random(len(rows)), drawn)
    return drawn


@cache
def _log_factorials() -> Floats:
    return np.array([math.lgamma(count + 1) for count in range(4096)])
