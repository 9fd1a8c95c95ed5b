import numpy as np
import pytest

from hmmkit import HmmkitError
from hmmkit.arrays import owners_of
from hmmkit.decoding import Decoder
from hmmkit.graphs import Network, compile_network, loop_graph, transcript_graph
from tests import naive


@pytest.mark.parametrize("seed", range(20))
def test_junctions_are_in_topological_order(seed):
    rng = np.random.default_rng(seed)
    network = naive.random_network(rng, junctions=30, links=60)
    graph = compile_network(naive.random_models(rng), network)
    sources = owners_of(graph.offsets)
    between_junctions = (sources < 30) & (graph.targets < 30)
    assert (sources < graph.targets)[between_junctions].all()


def test_a_loop_that_takes_no_time_is_refused(rng):
    network = Network([0, 1], [1, 0], [-1, -1], [0, 0], [], 2, 0, 1, units=[2, -1])
    with pytest.raises(HmmkitError, match="loop that takes no time"):
        compile_network(naive.random_models(rng), network)


def test_a_tee_model_in_a_unit_loop_must_emit(rng):
    models = naive.random_models(rng)
    path = Decoder(models, loop_graph(models, ["t"]), penalty=50).decode(rng.normal(size=(4, 3)))
    assert [(unit.start, unit.end) for unit in path.units] == [(0, 1), (1, 2), (2, 3), (3, 4)]


def test_bad_networks_are_refused(rng):
    with pytest.raises(HmmkitError, match="targets holds 2"):
        Network([0], [2], [-1], [0], [], 2, 0, 1, units=[0])
    with pytest.raises(HmmkitError, match="units holds 3"):
        compile_network(naive.random_models(rng), Network([0], [1], [-1], [0], [], 2, 0, 1, units=[3]))


def test_a_graph_is_refused_with_other_models(rng):
    graph = transcript_graph(naive.chain_models(rng, "abc"), "c")
    with pytest.raises(HmmkitError, match="build it again"):
        Decoder(naive.chain_models(rng, "ab"), graph)


@pytest.mark.parametrize("seed", range(20))
def test_the_fewest_frames_are_those_of_the_shortest_path(seed):
    rng = np.random.default_rng(seed)
    models, network = naive.random_models(rng), naive.random_network(rng)
    shortest = next(n for n in range(7) if naive.every_path(models, network, np.zeros((n, 4))))
    assert compile_network(models, network).fewest_frames == shortest
