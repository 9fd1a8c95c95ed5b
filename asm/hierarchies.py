"""Mixture hierarchies (Barrington, Turnbull and Lanckriet, 2008): a GMM for each tag, fitted to its songs' GMMs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from asm.metrics import top
from asm.recording import Recording
from asm.settings import Settings
from asm.tagger import Tagger, break_even
from hmmkit import HmmkitError, Workers, training
from hmmkit.arrays import Bools, Floats
from hmmkit.experiment import Step
from hmmkit.models import Mixtures, log_likelihoods

if TYPE_CHECKING:
    from asm.workspace import Workspace

_THRESHOLD_FRAMES = 500  # of each training song
_BLOCK_FRAMES = 4096


@dataclass(frozen=True, eq=False)
class HierarchyTagger(Tagger):
    """`mixtures` has a state for each tag, then for the likelihood ratio one for the songs without each tag."""

    system = "sml"
    mixtures: Mixtures
    frequencies: Floats  # the share of the training songs that has each tag
    norms: Floats  # (2, tags): the mean and the deviation of each tag's ratio over the training songs

    @classmethod
    def steps(cls, workspace: "Workspace", workers: Workers) -> list[Step]:
        return [workspace.fitting_step(cls, partial(cls._fit, workspace, workers))]

    @classmethod
    def restore(cls, content: dict[str, Any]) -> Self:
        content["mixtures"] = Mixtures(**content["mixtures"])
        return cls(**content)

    def __post_init__(self) -> None:
        super().__post_init__()
        shapes = list(map(np.shape, [self.frequencies, *self.norms]))
        if len(self.mixtures) != len(self.tags) * (1 + self._is_ratio) or shapes != [(len(self.tags),)] * 3:
            raise HmmkitError("the tagger's mixtures were not made for its tags")

    def scores(self, recording: Recording) -> Floats:
        """Each tag's standardised log-likelihood ratio, or its log posterior in the semantic multinomial."""
        return self._scores(recording.frames)

    def decide(self, scores: Floats) -> Bools:
        if self._is_ratio:
            return super().decide(scores)
        # Barrington's rule: each tag goes to the same share of the test songs as had it in training.
        return top(scores, np.rint(self.frequencies * len(scores)))

    @property
    def _is_ratio(self) -> bool:
        return self.settings.sml.scoring == "ratio"

    def _scores(self, frames: Floats) -> Floats:
        # The mean over frames: the paper's product would give one tag all the probability, and tie the rest.
        blocks = np.split(frames, range(_BLOCK_FRAMES, len(frames), _BLOCK_FRAMES))
        sums = [log_likelihoods(self.mixtures, block).sum(axis=0, dtype=float) for block in blocks]
        means = np.sum(sums, axis=0) / len(frames)
        if self._is_ratio:
            return (means[: len(self.tags)] - means[len(self.tags) :] - self.norms[0]) / self.norms[1]
        return means - np.logaddexp.reduce(means)

    @classmethod
    def _fit(cls, workspace: "Workspace", workers: Workers) -> Self:
        settings, targets = workspace.settings, workspace.targets
        weights = [
            *targets.weights.T,
            *((targets.known & ~targets.labels).T if settings.sml.scoring == "ratio" else []),
        ]
        songs = _joined(workspace.map(partial(song_mixture, settings), workers, "song mixtures"))
        # From one start, a tag's mixture and its background differ only by what the tag's songs have in common.
        everything = np.ones(len(songs)), settings.sml.tag_gaussians
        start = training.fit_hierarchy(songs, *everything, iterations=settings.sml.iterations, seed=settings.seed)
        mixtures = _joined(
            list(workers.map(partial(_tag_mixture, songs, start, settings.sml.tag_iterations), weights, "tag mixtures"))
        )
        zeros, frequencies = np.zeros(len(targets.tags)), targets.labels.mean(axis=0, where=targets.known)
        tagger = cls(settings, targets.tags, zeros, mixtures, frequencies, np.array([zeros, zeros + 1]))
        scores = np.array(workspace.map(tagger._sampled_scores, workers, "thresholds"))
        norms = (
            np.array([scores.mean(axis=0), np.maximum(scores.std(axis=0), 1e-9)]) if tagger._is_ratio else tagger.norms
        )
        return replace(tagger, norms=norms, thresholds=break_even((scores - norms[0]) / norms[1], targets))

    def _sampled_scores(self, recording: Recording) -> Floats:
        return self._scores(recording.frames[:: max(len(recording.frames) // _THRESHOLD_FRAMES, 1)])


def song_mixture(settings: Settings, recording: Recording) -> Floats:
    """A row for each Gaussian: its weight, means and variances. It needs no tags, so every fold shares it."""
    sml = settings.sml
    options = {"iterations": sml.iterations, "floor": sml.variance_floor, "seed": settings.seed}

    def fit() -> Floats:
        return np.column_stack(training.fit_gmm(recording.frames, sml.song_gaussians, **options)[0])  # type: ignore[arg-type]

    return recording.derived("gmm", (sml.song_gaussians, options), fit, keep=True)


def _tag_mixture(songs: Mixtures, start: Mixtures, iterations: int, weights: Floats) -> Floats:
    return np.column_stack(training.fit_hierarchy(songs, weights, start, iterations=iterations)[0])


def _joined(tables: Sequence[Floats]) -> Mixtures:
    rows = np.concatenate(tables)
    means, variances = np.hsplit(rows[:, 1:].astype(np.float32), 2)
    return Mixtures.unshared(rows[:, 0], means, variances, sizes=list(map(len, tables)))
