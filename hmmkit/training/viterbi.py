"""Giving each frame wholly to one state or one Gaussian, as Viterbi training does."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.arrays import NONE, Ints, as_indices
from hmmkit.decoding.decoder import Decoder
from hmmkit.errors import HmmkitError
from hmmkit.graphs.beams import Beam
from hmmkit.graphs.graph import Graph
from hmmkit.kernels.statistics import VISIT
from hmmkit.models.mixtures import Mixtures
from hmmkit.models.model_set import ModelSet
from hmmkit.models.scoring import Scorer, gaussian_scorer, log_likelihoods
from hmmkit.training.statistics import Moments, Statistics

LEAST_SHARE = float(np.finfo(np.float32).eps) ** 4  # the kernels' exp() never returns zero


class BestAlignment:
    """Stands in for a Viterbi Trellis that would be large: the search keeps only the paths that are still alive."""

    def __init__(self, models: ModelSet, graph: Graph, frames: ArrayLike, segmental: bool, beam: Beam) -> None:
        self._scorer, self._segmental = gaussian_scorer(models.mixtures, frames), segmental
        self.path = Decoder(models, graph, beam=beam, detail="states").decode(self._scorer.frames)

    def add_to(self, statistics: Statistics, negligible: float) -> None:
        path, graph, arcs = self.path, self.path.graph, self.path.records["arc"]
        _, nodes, starts, ends = path.stays()
        np.add.at(statistics.transitions, graph.loops[nodes], ends - starts - 1.0)
        arcs = arcs[graph.transitions[arcs] != NONE]
        np.add.at(statistics.transitions, graph.transitions[arcs], 1.0)
        links = graph.links[arcs]
        np.add.at(statistics.units, graph.network.units[links[links != NONE]], 1.0)
        visits, negligible = [certain_visits(path.state_sequence)], max(negligible, LEAST_SHARE)
        add_frames(statistics.moments, path.models.mixtures, self._scorer, visits, self._segmental, negligible)
        statistics.log_likelihood += path.score
        statistics.frames += path.frames


def add_frames(
    moments: Moments, mixtures: Mixtures, scorer: Scorer, runs: Iterable[Any], segmental: bool, negligible: float
) -> None:
    """Add runs of VISIT records. If `segmental`, each goes wholly to its state's nearest Gaussian."""
    by_gaussian = segmental and len(mixtures.weights) > len(mixtures)
    if by_gaussian:
        singles = single_gaussians(mixtures)
        scorer, densities = gaussian_scorer(singles, scorer.frames), log_likelihoods(singles, scorer.frames)
    for visits in runs:
        if by_gaussian:
            own = mixtures.state_of == visits["state"][:, None]
            visits["state"] = np.where(own, densities[visits["frame"]], -np.inf).argmax(axis=1)
        moments.add_visits(scorer, visits, negligible)


def as_alignment(values: ArrayLike, mixtures: Mixtures, frames: int, lowest: int = 0) -> Ints:
    """A state for each of so many frames, checked."""
    states = as_indices(values, len(mixtures), "the alignment", lowest)
    if len(states) != frames:
        raise HmmkitError(f"an alignment has {len(states)} states for {frames} frames")
    return states


def certain_visits(states: Ints) -> Any:
    """VISIT records that give each frame wholly to one state."""
    visits = np.empty(len(states), VISIT)
    visits["weight"], visits["frame"], visits["state"] = 1.0, np.arange(len(states)), states
    return visits


@lru_cache(maxsize=1)
def single_gaussians(mixtures: Mixtures) -> Mixtures:
    """A state for each component. Moments collected with it serve for `mixtures`."""
    count = len(mixtures.weights)
    return replace(mixtures, offsets=np.arange(count + 1), weights=np.ones(count))
