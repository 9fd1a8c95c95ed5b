"""From the traceback records that a search leaves to a lattice of words."""

import logging
from typing import Any, NamedTuple, Self

import numpy as np

from hmmkit.arrays import NONE, Floats, Ints
from hmmkit.decoding.lattice import Lattice
from hmmkit.errors import HmmkitError
from hmmkit.graphs.graph import Graph
from hmmkit.kernels import records as kernels

log = logging.getLogger(__name__)

# A step extends one word, from one start, by one record. A lattice has fewer links than it took steps.
_STEPS_A_FRAME, _FEWEST_STEPS, _MOST_STEPS = 1000, 200_000, 10_000_000
_VISITS_A_STEP = 32  # the kernel's visits cost that much less
_NARROWINGS = 16


def keep_reachable(records: Any, heads: Ints, beam: float) -> Floats:
    """Move to the front the records within `beam` of a path to `heads`, which are renumbered. Returns their slack."""
    slack, new_index = np.full(len(records) + 1, np.inf), np.empty(len(records) + 1, np.int32)
    return slack[: kernels.collect_garbage(records, heads, beam, slack, new_index)]


class Alternatives(NamedTuple):
    """The records within a beam of one path. The last stands for the path's end, and has no arc."""

    records: Any
    slack: Floats  # how much the best path through each record loses after it
    beam: float

    @classmethod
    def of(cls, records: Any, last: int, score: float, frames: int, beam: float) -> Self:
        records = np.append(records, np.array((score, frames, NONE, last, last), kernels.RECORD))
        return cls._within(records, beam)

    @classmethod
    def _within(cls, records: Any, beam: float) -> Self:
        slack = keep_reachable(records, np.array([len(records) - 1], np.int32), beam)
        return cls(records[: len(slack)].copy(), slack.copy(), beam)

    def narrowed(self) -> Self:
        """With half the beam, or half the widest gap between paths that met if that is less."""
        gaps = self.records["score"][self.records["arc"] == kernels.MERGE]
        widest = max(gaps.max(initial=0.0), self.slack.max())
        return self._within(self.records.copy(), float(min(self.beam, widest)) / 2)

    def steps(self, most: int) -> Any:
        """Each pair of records that can follow one another, or None if they are too many."""
        size = room = len(self.records) + 1
        while True:
            losses, heap, steps = np.full(size, np.inf), np.empty(size, np.uint32), np.empty(room, kernels.STEP)
            room = kernels.skip_merges(*self, losses, heap, steps, most * _VISITS_A_STEP)
            if not 0 <= room <= most:
                return None
            if room <= len(steps):
                return steps[:room]


def lattice_of(alternatives: Alternatives, graph: Graph, lm_scale: float, penalty: float) -> Lattice:
    """The lattice of the alternatives, within a narrower beam if they are too many.

    In a wide beam a word can start at any earlier frame, so the links would grow with the square of the length.
    """
    frames, wanted = int(alternatives.records[-1]["frame"]), alternatives.beam
    most = min(max(_STEPS_A_FRAME * frames, _FEWEST_STEPS), _MOST_STEPS)
    for _ in range(_NARROWINGS):
        if (lattice := _lattice_in(most, alternatives, graph, lm_scale, penalty)) is not None:
            if lattice.beam < wanted:
                log.warning("a lattice was too large, so its beam was narrowed from %g to %.3g", wanted, lattice.beam)
            return lattice
        if not alternatives.beam:
            break
        alternatives = alternatives.narrowed()
    raise HmmkitError(f"too many paths score alike for a lattice, even in a lattice beam of {alternatives.beam:.3g}")


def _lattice_in(most: int, alternatives: Alternatives, graph: Graph, lm_scale: float, penalty: float) -> Lattice | None:
    """A junction for each word end, and a link for each word and start that lead to it; None after `most` steps.

    With cross-word context, some of the next word's weight is spent before a word ends. That is carried over, so
    that each link has its own word's weight, and word ends that carry different amounts are different junctions.
    """
    if (steps := alternatives.steps(most)) is None:
        return None
    records, network, beam = alternatives.records, graph.network, alternatives.beam
    lexical = np.zeros(len(network.vocabulary) + 1) if network.lexical_weights is None else network.lexical_weights
    links = np.where(records["arc"] < 0, NONE, graph.links[np.maximum(records["arc"], 0)])
    named, weights, ends = (
        np.where(links == NONE, nothing, values[links]).tolist()
        for values, nothing in ((network.words, NONE), (network.weights, 0.0), (network.word_ends, False))
    )
    ends[-1], scores, slack = True, records["score"].tolist(), alternatives.slack.tolist()
    pause_weights = lexical[: network.pauses].tolist()

    # What may be under way at each record: (junction, word, carried weight) -> (loss, the word's weight).
    under_way: dict[int, dict[tuple[int, int, float], tuple[float, float]]] = {NONE: {(0, NONE, 0.0): (0.0, 0.0)}}
    junctions, rows = [(0, 0.0, 0.0)], []  # frame; score less the carried weight; least loss
    finished = np.append(np.diff(steps["record"]), 1).tolist()
    for (step_loss, record, previous), is_last in zip(steps.tolist(), finished, strict=True):
        if (most := most - len(under_way[previous])) < 0:
            return None
        here, name, weight = under_way.setdefault(record, {}), named[record], weights[record]
        for (junction, word, carried), (loss, own) in under_way[previous].items():
            loss += step_loss
            if loss + slack[record] <= beam:
                carried += weight
                if name != NONE:
                    word, own = name, pause_weights[name] if name < network.pauses else carried
                    carried -= own
                key = junction, word, round(carried, 9) if weight else carried
                if key not in here or loss < here[key][0]:
                    here[key] = loss, own
        if is_last and ends[record]:
            closing, targets = record == len(ends) - 1, dict[float, tuple[int, float]]()
            for (junction, word, carried), (loss, own) in sorted(here.items(), key=lambda item: item[1]):
                if closing:  # a word that has not ended is left out
                    word, own, carried = NONE, own + carried, 0.0
                if carried not in targets:
                    targets[carried] = len(junctions), loss
                    junctions.append((records[record]["frame"], scores[record] - lm_scale * carried, loss))
                total = junctions[targets[carried][0]][1] - junctions[junction][1] - loss + junctions[junction][2]
                rows.append((junction, targets[carried][0], word, own, total))
            under_way[record] = {(at, NONE, carried): (loss, 0.0) for carried, (at, loss) in targets.items()}

    sources, ending, words, own_weights, totals = map(np.array, zip(*rows, strict=True))
    real, lexical_weights = words >= network.pauses, lexical[words]
    used, numbers = np.unique(np.append(NONE, np.where(real, words, NONE)), return_inverse=True)
    return Lattice(
        sources,
        ending,
        numbers[1:] - 1,
        own_weights - lexical_weights,
        [network.vocabulary[word] for word in used[1:]],
        len(junctions),
        start=0,
        end=len(junctions) - 1,
        frames=np.array([junction[0] for junction in junctions]),
        acoustic=totals - lm_scale * own_weights - penalty * real,
        lexical=lexical_weights,
        pronunciations=[network.pronunciation(word) for word in used[1:]],
        lm_scale=lm_scale,
        penalty=penalty,
        beam=beam,
    )
