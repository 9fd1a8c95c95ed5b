"""One utterance's statistics along its best path alone."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hmmkit.arrays import Ints
from hmmkit.decoding.decoder import Decoder
from hmmkit.graphs.beams import Beam
from hmmkit.graphs.graph import Graph
from hmmkit.graphs.network import NONE
from hmmkit.kernels.statistics import VISIT, Counts
from hmmkit.models.model_set import ModelSet
from hmmkit.models.scoring import Scorer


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
