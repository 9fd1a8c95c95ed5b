"""The N best sentences in full detail, however far apart their scores are."""

from collections.abc import Callable
from contextlib import suppress

from hmmkit.decoding.path import BestPath
from hmmkit.errors import NoPathError
from hmmkit.language.networks import WordNetwork
from hmmkit.language.rewriting import excluding


def best_sentences(
    path: BestPath, n: int, network: WordNetwork, search: Callable[[WordNetwork], BestPath]
) -> list[BestPath]:
    """`path`, which has a lattice, and the next best paths of `network` with other words, n in all if there are.

    `search` decodes the same frames with any network. Sentences within the lattice's beam are read from it and
    aligned. Each one after those takes a search of the network without the sentences found so far.
    """
    paths, best, lowest = [path], [word.name for word in path.words], path.score - path.alternatives.beam
    near = [each for each in path.lattice.nbest(n) if each.score >= lowest and [w.name for w in each.words] != best]
    for hypothesis in near[: n - 1]:
        with suppress(NoPathError):
            paths.append(search(path.lattice.along(hypothesis.links)))
    with suppress(NoPathError):
        while len(paths) < n and paths[-1].complete:
            found = ([word.pronunciation.word for word in each.spoken] for each in paths)
            paths.append(search(excluding(network, found)))
    return [each for each in paths if each.complete]
