"""Learning acoustic segment models with no labels (Reed and Lee, 2009, section 3.1)."""

import logging
import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

import hmmkit
from asm.settings import SegmentSettings, Settings, UnitSettings
from hmmkit import HmmkitError, Workers
from hmmkit.arrays import Floats, Ints, ranges
from hmmkit.blas import one_blas_thread
from hmmkit.formats import Label
from hmmkit.models import ModelSet, left_to_right, split
from hmmkit.training import Accumulator, Utterance, fit_to_alignments, flat_start, reestimate

log = logging.getLogger(__name__)

Features = Mapping[str, ArrayLike]
Transcripts = Mapping[str, Sequence[Label]]


def bootstrap_songs(names: Sequence[str], settings: Settings) -> list[str]:
    """The random subset that the first models are made from."""
    order = np.random.default_rng(settings.seed).permutation(len(names))
    return [names[index] for index in sorted(order[: settings.segments.songs])]


def segment(frames: ArrayLike, settings: Settings) -> list[Label]:
    """Cut a song where its first cepstra change."""
    cepstra, period = np.asarray(frames)[:, : settings.segments.cepstra], settings.features.frame_period
    boundaries = _boundaries(cepstra, settings.segments).tolist()
    return [Label("segment", start * period, end * period) for start, end in pairwise(boundaries)]


def quantise(features: Features, segments: Transcripts, settings: Settings) -> dict[str, list[Label]]:
    """Name each segment after the k-means cluster of its centroid."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    centroids = np.concatenate([_centroids(name, features[name], segments[name], settings) for name in segments])
    means = KMeans(min(settings.units.count, len(centroids)), random_state=settings.seed)
    with one_blas_thread(), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        used, clusters = np.unique(means.fit_predict(centroids), return_inverse=True)
    if len(used) < settings.units.count:
        log.warning("%d segments give only %d of %d units", len(centroids), len(used), settings.units.count)
    names = (f"x{cluster:03}" for cluster in clusters)
    return {song: [label._replace(name=next(names)) for label in labels] for song, labels in segments.items()}


def bootstrap(features: Features, transcripts: Transcripts, settings: Settings, workers: Workers) -> ModelSet:
    """An HMM for each unit: first from equal shares of its segments, then by Baum-Welch as its mixtures double."""
    units = settings.units
    names = sorted({label.name for labels in transcripts.values() for label in labels})
    models = flat_start(
        dict.fromkeys(names, left_to_right(units.states)),
        map(features.__getitem__, transcripts),
        units.variance_floor,
    )
    alignments = (_equal_shares(models, song, features[song], transcripts[song], settings) for song in transcripts)
    models = replace(fit_to_alignments(models, alignments), feature_kind=settings.features.htk_kind)
    for doublings in range(1, max(math.ceil(math.log2(units.gaussians)), 1) + 1):
        models = retrain(
            models,
            features,
            transcripts,
            replace(units, gaussians=min(2**doublings, units.gaussians)),
            workers,
        )
    return models


def retrain(
    models: ModelSet, features: Features, transcripts: Transcripts, settings: UnitSettings, workers: Workers
) -> ModelSet:
    """Passes of Baum-Welch. Between them, each state's mixture grows as far as its data allow."""
    utterances = [Utterance(song, features[song], [label.name for label in transcripts[song]]) for song in transcripts]
    accumulator = Accumulator(beam=settings.training_beam)
    for number in range(settings.passes):
        training = reestimate(models, utterances, accumulator=accumulator, workers=workers)
        models = training.models
        if number == 0:
            occupancy = training.statistics.state_occupancy(models)
            models = split(models, settings.gaussians, occupancy, settings.frames_per_gaussian)
    return models


def _boundaries(cepstra: Floats, settings: SegmentSettings) -> Ints:
    shortest, longest = settings.min_length, settings.max_length
    count = np.clip(round(len(cepstra) / settings.mean_length), -(-len(cepstra) // longest), len(cepstra) // shortest)
    criterion = {"count": int(count), "penalty": settings.penalty, "distortion": settings.distortion}[settings.rule]
    return hmmkit.segment(cepstra, **{settings.rule: criterion}, min_length=shortest, max_length=longest).boundaries  # type: ignore[arg-type]


def _frame_spans(song: str, labels: Sequence[Label], frames: int, settings: Settings) -> tuple[Ints, Ints]:
    times = np.array([(label.start, label.end) for label in labels], float).reshape(-1, 2)
    starts, ends = np.rint(times / settings.features.frame_period).T
    for index in np.flatnonzero(~((starts >= 0) & (starts < ends) & (ends <= frames))):
        raise HmmkitError(f'label {index + 1} of "{song}" needs times that hold some of its {frames} frames')
    return starts.astype(int), ends.astype(int)


def _centroids(song: str, frames: ArrayLike, labels: Sequence[Label], settings: Settings) -> Floats:
    cepstra = np.asarray(frames)[:, : settings.segments.cepstra]
    starts, ends = _frame_spans(song, labels, len(cepstra), settings)
    sums = np.cumulative_sum(cepstra, axis=0, dtype=np.float64, include_initial=True)
    return (sums[ends] - sums[starts]) / (ends - starts)[:, None]


def _equal_shares(
    models: ModelSet, song: str, frames: ArrayLike, labels: Sequence[Label], settings: Settings
) -> tuple[Floats, Ints]:
    """The labelled frames, and a state for each."""
    frames, states = np.asarray(frames), settings.units.states
    starts, ends = _frame_spans(song, labels, len(frames), settings)
    lengths = ends - starts
    chosen = ranges(starts, lengths)
    positions = (chosen - np.repeat(starts, lengths)) * states // np.repeat(lengths, lengths)
    units = models.unit_indices(label.name for label in labels)
    return frames[chosen], np.repeat(units, lengths) * states + positions
