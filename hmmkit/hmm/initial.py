"""Where EM starts: a sample of the frames, and a first guess at the state of each."""

from functools import cached_property

import numpy as np

from hmmkit.arrays import Bools, Floats, Ints, sum_by
from hmmkit.errors import HmmkitError
from hmmkit.hmm.sequences import Batch, Domain, Sequences
from hmmkit.training.kmeans import kmeans

_READ_VALUES = 2**18
_SAMPLE_FRAMES, _FRAMES_A_STATE = 5000, 60


class Survey:
    """One pass over the data, in bounded memory.

    Attributes:
        raw: A random sample, in which labelled frames are kept however rare.
        labels: Their labels, or -1.
        positions: How far each is through its sequence, from 0 to 1.
        largest: The largest value in all the data.
    """

    def __init__(self, data: Sequences, domain: Domain, states: int, rng: np.random.Generator) -> None:
        size = max(_SAMPLE_FRAMES, _FRAMES_A_STATE * states)
        self._samples, self.largest = (_Sample(size, rng), _Sample(size, rng)), -np.inf
        for batch in data:
            step = max(1, _READ_VALUES // batch.frames.shape[1])
            for start in range(0, len(batch.frames), step):
                self._take(batch, start, batch.read(start, start + step, domain))
        if self.largest == -np.inf:
            raise HmmkitError("every value in X is missing")
        table = np.concatenate([part for sample in self._samples for part in sample.parts])
        self.labels, self.positions, width = table[:, 0].astype(np.int64), table[:, 1], table.shape[1] // 2 - 1
        self.raw, self._following = table[:, 2 : 2 + width], table[:, 2 + width :]

    @cached_property
    def mean(self) -> Floats:
        present = self.raw == self.raw
        return np.add.reduce(np.where(present, self.raw, 0)) / np.maximum(np.add.reduce(present), 1)

    @cached_property
    def frames(self) -> Floats:
        """The sample with the column's mean in each gap."""
        return np.where(self.raw == self.raw, self.raw, self.mean)

    @cached_property
    def variance(self) -> Floats:
        """A constant column is given the least of the others'."""
        variance, constant = self.frames.var(0), self._constant
        return np.where(constant, 1.0 if constant.all() else variance[~constant].min(), variance)

    @cached_property
    def standardised(self) -> Floats:
        return (self.frames - self.mean) * (~self._constant / np.sqrt(self.variance))

    @cached_property
    def following(self) -> Floats:
        """The frame after each, standardised."""
        return np.nan_to_num(self._following - self.mean) * (~self._constant / np.sqrt(self.variance))

    @cached_property
    def _constant(self) -> Bools:
        return np.ptp(self.frames, axis=0) <= 1e-15 * abs(self.mean)

    def _take(self, batch: Batch, start: int, frames: Floats) -> None:
        self.largest = np.fmax.reduce(frames, None, initial=self.largest)
        rows, starts = np.arange(len(frames)), np.concatenate(((0,), batch.ends))
        if batch.weights is not None:
            rows = rows[batch.weights[batch.ends.searchsorted(start + rows, "right")] > 0]
        labels = np.full(len(frames), -1) if batch.labels is None else batch.labels[start : start + len(frames)]
        kinds = [rows] if batch.labels is None else [rows[labels[rows] < 0], rows[labels[rows] >= 0]]
        for sample, members in zip(self._samples, kinds, strict=False):
            chosen = sample.choose(members)
            owners = batch.ends.searchsorted(start + chosen, "right")
            positions = (start + chosen - starts[owners]) / (batch.ends[owners] - starts[owners])
            following = frames.take(chosen + 1, axis=0, mode="clip")
            sample.parts.append(np.column_stack([labels[chosen], positions, frames.take(chosen, axis=0), following]))


class Guess:
    """One restart's starting point. The first is the careful one, and the others are more random."""

    def __init__(self, survey: Survey, states: int, in_order: bool, first: bool, rng: np.random.Generator) -> None:
        self.survey, self.states, self.in_order, self.first, self.rng = survey, states, in_order, first, rng
        self.informed = in_order or bool((survey.labels >= 0).any())

    @cached_property
    def groups(self) -> Ints:
        """A state for each frame of the sample, or -1: by label, or else by position or by clustering."""
        survey, groups = self.survey, self.survey.labels.copy()
        free, unlabelled = np.flatnonzero(np.bincount(groups + 1, minlength=self.states + 1)[1:] == 0), groups < 0
        if self.in_order:
            shares = np.ones(self.states) if self.first else self.rng.gamma(4, size=self.states)
            stages = np.searchsorted(shares.cumsum()[:-1] / shares.sum(), survey.positions + 1e-9)
            return np.where(unlabelled & np.isin(stages, free), stages, groups)
        if len(free) and unlabelled.any():
            points = survey.standardised[unlabelled]
            clusters = self.cluster(points, self.states)
            if not self.informed:
                return clusters
            centres = group_means(points, clusters, self.states, np.zeros(points.shape[1]))
            spare = list(range(self.states))
            for state in np.unique(groups[~unlabelled]):  # each labelled state accounts for its nearest cluster
                distances = ((centres[spare] - survey.standardised[groups == state].mean(0)) ** 2).sum(1)
                spare.pop(distances.argmin())
            names = np.full(self.states, -1)
            names[spare] = free
            groups[unlabelled] = names[clusters]
        return groups

    def mixture_groups(self, size: int) -> Ints:
        """As `groups`, for states of several Gaussians, which may lie far apart but have the same successors."""
        points, count = self.survey.standardised, self.states * size
        if self.informed or 1 in (size, self.states) or len(points) < count**2:
            return self.groups
        clusters = self.cluster(points, count)
        centres = group_means(points, clusters, count, np.zeros(points.shape[1]))
        successors = (2 * self.survey.following @ centres.T - (centres**2).sum(1)).argmax(1)
        shares = group_means(np.eye(count)[successors], clusters, count, np.zeros(count))
        return self.cluster(np.sqrt(shares), self.states)[clusters]

    def cluster(self, points: Floats, count: int, tries: int = 4) -> Ints:
        """The cluster of each point. If they are few, some clusters are empty."""
        if count == 1 or len(points) <= count:
            return np.arange(len(points)) % count
        steps, tries = (30, tries) if self.first else (2, 1)
        return kmeans(points, count, self.rng, steps=steps, tries=tries)

    def transitions(self, allowed: np.ndarray) -> Floats:
        """Half of each row stays in its state, if it may, and the rest is shared out."""
        shares = allowed * (1.0 if self.first else self.rng.gamma(1, size=allowed.shape) + 1e-3)
        shares = shares / shares.sum(1, keepdims=True)
        staying = 1.0 if self.first else self.rng.choice([0.0, 1.0, 9.0])
        shares = shares + staying * np.diag(allowed.diagonal())
        return shares / shares.sum(1, keepdims=True)


def group_means(values: Floats, groups: Ints, count: int, overall: Floats, pull: float = 0) -> Floats:
    """Each group's mean with `pull` more frames at `overall`, which an empty group takes."""
    known = groups >= 0
    sizes = np.bincount(groups[known], minlength=count)
    sums = sum_by(groups[known], values[known] - overall, count)
    return overall + sums / np.maximum(sizes + pull, 1)[:, None]


class _Sample:
    """About `size` rows of a stream, each as likely as any other."""

    def __init__(self, size: int, rng: np.random.Generator) -> None:
        self._size, self._rng, self._seen = size, rng, 0
        self.parts: list[Floats] = []

    def choose(self, rows: Ints) -> Ints:
        """Thin what is held, and say which of some new rows to add."""
        before, self._seen = self._seen, self._seen + len(rows)
        if self._seen <= self._size or not len(rows):
            return rows
        held = np.concatenate(self.parts) if self.parts else None
        if held is not None:
            self.parts = [held[self._rng.random(len(held)) < max(before, self._size) / self._seen]]
        return self._rng.choice(rows, self._rng.binomial(len(rows), self._size / self._seen), replace=False)
