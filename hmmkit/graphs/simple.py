"""Graphs whose words are the units themselves."""

from collections.abc import Iterable

import numpy as np

from hmmkit.graphs.compile import compile_network
from hmmkit.graphs.graph import Graph
from hmmkit.graphs.network import Network
from hmmkit.models.model_set import ModelSet


def transcript_graph(models: ModelSet, units: Iterable[str]) -> Graph:
    """The named units, one after another."""
    indices = models.unit_indices(units)
    length, steps = len(indices), np.arange(len(indices), dtype=np.int32)
    network = Network(steps, steps + 1, indices, np.zeros(length), models.units, length + 1, 0, length, indices)
    return compile_network(models, network)


def loop_graph(models: ModelSet, units: Iterable[str] | None = None) -> Graph:
    """Any sequence of the named units, or of all units. Each has the same probability."""
    indices = models.unit_indices(models.units if units is None else units)
    hub = np.zeros(len(indices), np.int32)
    weights = np.full(len(indices), -np.log(max(len(indices), 1)))
    return compile_network(models, Network(hub, hub, indices, weights, models.units, 1, 0, 0, indices))
