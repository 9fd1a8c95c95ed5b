"""The result of a search."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from hmmkit.arrays import Floats, Ints
from hmmkit.decoding.alternatives import lattice_of
from hmmkit.decoding.lattice import Lattice
from hmmkit.decoding.span import Span
from hmmkit.errors import HmmkitError
from hmmkit.graphs.graph import Graph
from hmmkit.graphs.network import NONE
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
        network, (words, starts, ends, acoustic, language) = self.graph.network, self._words
        names = [network.vocabulary[word] for word in words.tolist()]
        spans = _spans(names, starts, ends, acoustic + self.lm_scale * language + self.penalty)
        if not network.pronunciations:
            return spans
        outputs = [network.pronunciations[word].output for word in words.tolist()]
        pairs = zip(spans, outputs, strict=True)
        return [span._replace(name=output) if output else span for span, output in pairs if output != ""]

    @cached_property
    def spoken(self) -> list[Spoken]:
        """Every word, printed or not, with its pronunciation and the two parts of its score."""
        words, *columns = (column.tolist() for column in self._words)
        return list(map(Spoken, map(self.graph.network.pronunciation, words), *columns))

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
        completed = self._links != NONE
        units, ends = self.graph.network.units[self._links[completed]], self.records["frame"][completed]
        starts, scores = np.append(0, ends)[:-1], np.diff(self._acoustic_scores[completed], prepend=0.0)
        timed = units != NONE
        names = [self.models.units[unit] for unit in units[timed].tolist()]
        return _spans(names, starts[timed], ends[timed], scores[timed])

    @cached_property
    def states(self) -> list[Span]:
        """Named as in "ah[2]". Each has the transition that leaves it, and a unit's first also has the entry."""
        entries, nodes, starts, ends = self.stays()
        network, models, scores = self.graph.network, self.models, self._acoustic_scores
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
        before = np.append(scores - entering, self.score)
        return _spans(names, starts, ends, before[entries + 1] - before[entries])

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
        return (
            entries,
            self.graph.targets[self.records["arc"][entries]],
            starts,
            np.append(starts, self.frames)[1:],
        )

    @cached_property
    def _links(self) -> Ints:
        return self.graph.links[self.records["arc"]]

    @cached_property
    def _named(self) -> Ints:
        """The word or pause that each record names, or NONE."""
        return np.where(self._links == NONE, NONE, self.graph.network.words[self._links])

    @cached_property
    def _language_scores(self) -> Floats:
        """The sum of the language model's weights at each record."""
        if self.detail == "states":
            return np.cumsum(self.graph.weights[self.records["arc"]], dtype=np.float64)
        return np.cumsum(self.graph.network.weights[self._links])

    @cached_property
    def _acoustic_scores(self) -> Floats:
        """The score at each record, less the language model's weights and the penalties so far."""
        scaled = self.lm_scale * self._language_scores if self.lm_scale else 0.0
        return self.records["score"] - scaled - self.penalty * np.cumsum(self._named >= self.graph.network.pauses)

    @cached_property
    def _words(self) -> tuple[Ints, Ints, Ints, Floats, Floats]:
        """The index, start, end, acoustic score and language score of each word that has ended."""
        network = self.graph.network
        endings = np.flatnonzero((self._links != NONE) & network.word_ends[self._links])
        namings = np.flatnonzero(self._named != NONE)[: len(endings)]
        words, ends = self._named[namings], self.records["frame"][endings]
        starts, acoustic = np.append(0, ends)[:-1], np.diff(self._acoustic_scores[endings], prepend=0.0)
        real = words >= network.pauses
        language = np.diff(self._language_scores[namings[real]], prepend=0.0)
        return words[real], starts[real], ends[real], acoustic[real], language

    def _require(self, *details: Detail) -> None:
        if self.detail not in details:
            raise HmmkitError(f'the search kept only {self.detail}; decode with detail="{details[0]}"')


def _spans(names: list[str], starts: Ints, ends: Ints, scores: Floats) -> list[Span]:
    return list(map(Span, names, starts.tolist(), ends.tolist(), scores.tolist()))
