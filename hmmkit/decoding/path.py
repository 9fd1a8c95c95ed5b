"""The result of a search."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any, Literal, NamedTuple

import numpy as np

from hmmkit.arrays import NONE, Ints
from hmmkit.decoding.alternatives import lattice_of
from hmmkit.decoding.lattice import Lattice
from hmmkit.decoding.span import Span
from hmmkit.errors import HmmkitError
from hmmkit.graphs.graph import Graph
from hmmkit.kernels.spans import SPAN, Meanings, cut
from hmmkit.language.lexicon import Pronunciation
from hmmkit.models.model_set import ModelSet

Detail = Literal["words", "units", "states"]


class Spoken(NamedTuple):
    """A word over the frames [start, end). `language` is the network's weights since the last word, unscaled."""

    pronunciation: Pronunciation
    start: int
    end: int
    acoustic: float
    language: float


@dataclass(frozen=True, eq=False, repr=False)
class BestPath:
    """A path through a graph: its total log score, and its words, units and states as lists of Spans.

    A word's score is its acoustic score, its scaled language-model score and the penalty. The scores of
    units and states are acoustic: likelihoods and transitions. A tee model that was skipped is a unit of length
    zero, with no states. A path that is not `complete` stops short of the graph's end.
    """

    score: float
    frames: int
    retried: bool
    detail: Detail
    models: ModelSet
    graph: Graph
    lm_scale: float
    penalty: float
    records: Any
    complete: bool = True
    alternatives: Any = None

    def __repr__(self) -> str:
        return f"<BestPath: {len(self.words)} words in {self.frames} frames, score {self.score:.3f}>"

    @cached_property
    def words(self) -> list[Span]:
        """As the lexicon prints them: pauses, and words whose output is empty, are left out."""
        network, (words, _) = self.graph.network, self._cut
        outputs, names = network.pronunciations, network.vocabulary
        return _spans(
            (name, start, end, acoustic + self.lm_scale * language + self.penalty)
            for word, start, end, acoustic, language in words.tolist()
            if word >= network.pauses
            if (name := names[word] if not outputs or outputs[word].output is None else outputs[word].output)
        )

    @cached_property
    def spoken(self) -> list[Spoken]:
        """Every word, printed or not, with its pronunciation and the two parts of its score."""
        network, (words, _) = self.graph.network, self._cut
        return [Spoken(network.pronunciation(word), *rest) for word, *rest in words.tolist() if word >= network.pauses]

    @cached_property
    def lattice(self) -> Lattice:
        """The paths within the decoder's lattice_beam of this one: for N-best lists, confidences and rescoring."""
        if self.alternatives is None:
            raise HmmkitError("the search kept no alternatives; decode with a lattice_beam")
        return lattice_of(self.alternatives, self.graph, self.lm_scale, self.penalty)

    @cached_property
    def confidences(self) -> list[float]:
        """For each of `words`, the probability that it is right, as the lattice has it."""
        return self.lattice.confidences(self.words)

    @cached_property
    def units(self) -> list[Span]:
        self._require("units", "states")
        names, (_, units) = self.models.units, self._cut
        return _spans((names[unit], start, end, acoustic) for unit, start, end, acoustic, _ in units.tolist())

    @cached_property
    def states(self) -> list[Span]:
        """Named as in "ah[2]". Each has the transition that leaves it, and a unit's first also has the entry."""
        entries, nodes, starts, ends = self.stays()
        network, models = self.graph.network, self.models
        sizes = np.where(network.units == NONE, 0, np.diff(models.offsets)[models.hmm_of_unit[network.units]])
        first_nodes = network.junctions + np.cumsum(sizes) - sizes
        links = np.searchsorted(first_nodes, nodes, side="right") - 1
        names = [
            f"{models.units[unit]}[{number}]"
            for unit, number in zip(network.units[links].tolist(), nodes - first_nodes[links] + 2, strict=True)
        ]
        arcs = self.records["arc"]
        opening = (self._links == NONE) & (arcs < self.graph.offsets[network.junctions])
        entering = np.where(opening, models.transitions.logs[self.graph.transitions[arcs]], 0.0)
        language = self.lm_scale * np.cumsum(self.graph.weights[arcs], dtype=np.float64) if self.lm_scale else 0.0
        words = np.cumsum((self._links != NONE) & (network.words[self._links] >= network.pauses))
        before = np.append(self.records["score"] - language - self.penalty * words - entering, self.score)
        scores = before[entries + 1] - before[entries]
        return _spans(zip(names, starts.tolist(), ends.tolist(), scores.tolist(), strict=True))

    @cached_property
    def state_sequence(self) -> Ints:
        """The state at each frame, as an index into the models' mixtures."""
        _, nodes, starts, ends = self.stays()
        return np.repeat(self.graph.states[nodes], ends - starts)

    def stays(self) -> tuple[Ints, Ints, Ints, Ints]:
        """For each stay in an emitting node: the record of its entry, the node, its first frame and its end."""
        self._require("states")
        entries = np.flatnonzero(self._links == NONE)
        starts = self.records["frame"][entries]
        return entries, self.graph.targets[self.records["arc"][entries]], starts, np.append(starts, self.frames)[1:]

    @cached_property
    def _links(self) -> Ints:
        return self.graph.links[self.records["arc"]]

    @cached_property
    def _cut(self) -> tuple[Any, Any]:
        """The SPANs of the words and pauses, and those of the units."""
        network, (words, units) = self.graph.network, np.empty((2, len(self.records)), SPAN)
        links = network.units, network.words, network.word_ends, network.weights
        meanings = Meanings(self.graph.links, *links, int(network.pauses), float(self.lm_scale), float(self.penalty))
        word_count, unit_count = cut(self.records, meanings, words, units)
        return words[:word_count], units[:unit_count]

    def _require(self, *details: Detail) -> None:
        if self.detail not in details:
            raise HmmkitError(f'the search kept only {self.detail}; decode with detail="{details[0]}"')


def _spans(rows: Iterable[tuple[str, int, int, float]]) -> list[Span]:
    return list(map(tuple.__new__, repeat(Span), rows))  # Span's own constructor takes three times as long
