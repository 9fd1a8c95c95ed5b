"""One utterance's statistics along its best path alone."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from hmmkit.arrays import Ints
from hmmkit.decoding.decoder import Decoder
from hmmkit.graphs.beams import Beam
from hmmkit.graphs.graph import Graph
from hmmkit.graphs.network import NONE
from hmmkit.kernels.statistics import VISIT, Counts
from hmmkit.models.mixtures import Mixtures
from hmmkit.models.model_set import ModelSet
from hmmkit.models.scoring import Scorer, gaussian_scorer, log_likelihoods


class BestAlignment:
    """ForwardBackward's counterpart for Viterbi training."""

    def __init__(self, models: ModelSet, graph: Graph, scorer: Scorer, beam: Beam) -> None:
        self._path = Decoder(models, graph, beam=beam, detail="states").decode(scorer.frames)
        self.score, self.retried = self._path.score, self._path.retried

    def visits(self, counts: Counts, negligible: float) -> Iterator[Any]:
        graph, arcs = self._path.graph, self._path.records["arc"]
        _, nodes, starts, ends = self._path.stays()
        np.add.at(counts.transitions, graph.loops[nodes], ends - starts - 1.0)
        arcs = arcs[graph.transitions[arcs] != NONE]
        np.add.at(counts.transitions, graph.transitions[arcs], 1.0)
        links = graph.links[arcs]
        np.add.at(counts.units, graph.network.units[links[links != NONE]], 1.0)
        yield certain_visits(self._path.state_sequence)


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


def to_best_gaussians(mixtures: Mixtures, scorer: Scorer, visits: Any) -> tuple[Scorer, Any]:
    """A visit for each frame, moved from its state to that state's densest component; and the scorer for those."""
    if len(mixtures.weights) == len(mixtures):
        return scorer, visits
    singles = single_gaussians(mixtures)
    scores = np.where(mixtures.state_of == visits["state"][:, None], log_likelihoods(singles, scorer.frames), -np.inf)
    return gaussian_scorer(singles, scorer.frames), certain_visits(scores.argmax(axis=1))
