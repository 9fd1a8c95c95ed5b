"""Viterbi decoding, of whole utterances or a block at a time."""

from dataclasses import replace
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.arrays import NONE
from hmmkit.decoding.alternatives import Alternatives, keep_reachable
from hmmkit.decoding.path import BestPath, Detail
from hmmkit.errors import HmmkitError, NoPathError
from hmmkit.graphs.beams import Beam, widths_of, with_retries
from hmmkit.graphs.graph import Graph
from hmmkit.kernels import search as kernels
from hmmkit.kernels.frontier import LOWEST, empty_frontier
from hmmkit.kernels.graphs import bypass_junctions
from hmmkit.kernels.records import RECORD, follow
from hmmkit.kernels.selection import Selection
from hmmkit.models.model_set import ModelSet
from hmmkit.models.scoring import Scorer, gaussian_scorer, matrix_scorer, pack_sketches

_SPARE_RECORDS = 1 << 15  # how many may pile up before the first garbage collection


class Decoder:
    """Finds the best path through a graph. One decoder can serve many threads.

    With no beam the search is exact. With one, it drops tokens that far below the frame's best log score, and
    if none reaches the end it tries again with a wider beam (or with the next of a sequence of beams).
    `lm_scale` multiplies the language model's weights, and `penalty` is added for each word, so a negative one
    gives fewer words. `detail` is the finest level at which the path is kept; finer costs a little more.

    `word_beam` drops word ends that far below the frame's best word end, and widens with the beam. `max_active`
    narrows the beam wherever more tokens than that would be left. With `lattice_beam`, the path has a lattice of
    the alternatives that score within that of it. With `allow_partial`, a search that never reaches the graph's
    end gives the best path that it has, marked as not complete.

    With `selection`, a state's mixture is scored only in the blocks of frames where a one-Gaussian sketch of it comes
    within that margin of the best state's. Elsewhere the sketch's score stands in. 8 suits music's unit loops.

        decoder = Decoder(models, loop_graph(models), beam=30)
        for unit in decoder.decode(frames).units:
            print(unit.name, unit.start, unit.end, unit.score)
    """

    def __init__(
        self,
        models: ModelSet,
        graph: Graph,
        *,
        beam: Beam = np.inf,
        lm_scale: float = 1.0,
        penalty: float = 0.0,
        detail: Detail = "units",
        word_beam: float = np.inf,
        max_active: int | None = None,
        lattice_beam: float | None = None,
        allow_partial: bool = False,
        selection: float = np.inf,
    ) -> None:
        limits = {
            "word_beam": word_beam,
            "max_active": max_active,
            "lattice_beam": lattice_beam,
            "selection": selection,
        }
        for name, value in limits.items():
            if value is not None and not value > 0:
                raise HmmkitError(f"{name} is {value}, but must be above 0")
        if detail not in get_args(Detail):
            raise HmmkitError(f'detail is "{detail}", but must be one of {", ".join(get_args(Detail))}')
        self.models, self.graph, self.beams = models, graph, widths_of(beam)
        self.lm_scale, self.penalty, self.detail = lm_scale, penalty, detail
        self.word_beam, self.max_active, self.allow_partial = word_beam, max_active, allow_partial
        self.lattice_beam = None if lattice_beam is None else min(float(lattice_beam), -LOWEST)
        self.selection = float(selection)
        self.arcs = graph.weighted(models, lm_scale, penalty)
        network = graph.network
        matters = (network.words != NONE) | network.word_ends | (network.weights != 0)
        self.traced = graph.completing(matters | (detail != "words")) | (detail == "states")
        if detail == "words":
            self.arcs = self.arcs._replace(targets=graph.targets.copy())
            bypass_junctions(self.arcs, self.traced)
        self.word_ends = graph.completing(network.word_ends) if word_beam < np.inf else np.zeros(0, bool)

    def decode(self, frames: ArrayLike) -> BestPath:
        """The best path for frames (T, width). Raises NoPathError, with the reason, if there is none."""
        return self._decode(gaussian_scorer(self.models.mixtures, frames))

    def decode_scores(self, scores: ArrayLike) -> BestPath:
        """The same for your own log-likelihoods (T, states), in place of the models' Gaussians."""
        return self._decode(matrix_scorer(scores, len(self.models.mixtures), self.models.mixtures.dtype))

    def start(self) -> "Search":
        """A search to feed in pieces. It cannot go back, so it has only the first beam."""
        return Search(self, self.beams[0])

    def _decode(self, scorer: Scorer) -> BestPath:
        furthest = None

        def search_within(beam: float) -> BestPath | None:
            nonlocal furthest
            search = Search(self, beam)
            search._advance(scorer)
            furthest = search._fallback()
            return search._close()

        try:
            path, retried = with_retries(self.graph, len(scorer.frames), self.beams, search_within)
        except NoPathError:
            if furthest is None:
                raise self._no_path(len(scorer.frames), self.beams[-1]) from None
            return furthest
        return replace(path, retried=True) if retried else path

    def _no_path(self, frames: int, beam: float) -> NoPathError:
        return self.graph.no_path(frames, beam, pruned=self.max_active is not None or self.word_beam < np.inf)


class Search:
    """One utterance under way: advance any number of times, then finish.

    The cuts do not change the result, except with `selection`, whose blocks start again at each.
    """

    def __init__(self, decoder: Decoder, beam: float) -> None:
        self._decoder, self._mixtures, self._beam = decoder, decoder.models.mixtures, beam
        self._frontier = empty_frontier(decoder.arcs)
        nodes = len(self._frontier.tokens)
        word_beam = decoder.word_beam * (beam / decoder.beams[0] if beam > decoder.beams[0] else 1.0)
        max_active = int(min(decoder.max_active or nodes, nodes))
        self._pruning = kernels.Pruning(
            beam, word_beam, max_active, decoder.word_ends, np.empty(kernels.BINS, np.int64)
        )
        # The most records that one frame can make. Like the tokens, they take memory only where they are used.
        self._reserve = nodes if decoder.lattice_beam is None else 2 * len(decoder.traced)
        records = np.empty(self._reserve + _SPARE_RECORDS, RECORD)
        into_states = decoder.detail == "states"
        self._traceback = kernels.Traceback(records, np.zeros(1, np.int64), decoder.traced, into_states, self._reserve)
        self._last_scorer: Scorer | None = None
        self._finished = False

    @property
    def frames(self) -> int:
        """How many frames have been searched."""
        return int(self._frontier.status[0]["frame"])

    def advance(self, frames: ArrayLike) -> None:
        self._advance(gaussian_scorer(self._mixtures, frames))

    def advance_scores(self, scores: ArrayLike) -> None:
        self._advance(matrix_scorer(scores, len(self._mixtures), self._mixtures.dtype))

    def partial(self) -> BestPath:
        """The best path so far, wherever it stands, with the words and units that it has completed."""
        self._refuse_if_finished()
        return self._best_so_far(None)

    def finish(self) -> BestPath:
        """The best path that reaches the graph's end. Raises NoPathError, with the reason, if there is none."""
        fallback = self._fallback()
        if (path := self._close() or fallback) is None:
            raise self._decoder._no_path(self.frames, self._beam)
        return path

    def _advance(self, scorer: Scorer, closing: bool = False) -> None:
        self._refuse_if_finished()
        self._last_scorer, decoder, frame = scorer, self._decoder, 0
        selection = None
        if decoder.selection < np.inf and len(scorer.packed.constants):
            selection = Selection(pack_sketches(self._mixtures), decoder.selection, np.empty_like(scorer.block.scores))
        while True:
            search = decoder.arcs, self._frontier, self._traceback, self._pruning, decoder.lattice_beam, selection
            frame = kernels.advance(*search, *scorer, frame, closing)
            if frame == len(scorer.frames) + closing:
                return
            self._make_room()

    def _close(self) -> BestPath | None:
        scorer = self._last_scorer or gaussian_scorer(self._mixtures, np.empty((0, self._mixtures.width)))
        self._advance(scorer._replace(frames=scorer.frames[:0]), closing=True)
        self._finished = True
        frontier, end = self._frontier, self._decoder.graph.end
        score = frontier.score_at(end)
        if score == -np.inf:
            return None
        return self._path(frontier.tokens[frontier.slot_of[end]]["record"], score, True, self._decoder.lattice_beam)

    def _fallback(self) -> BestPath | None:
        """What to give if the end turns out not to be reached."""
        if not (self._decoder.allow_partial and len(self._emitting)):
            return None
        return self._best_so_far(self._decoder.lattice_beam)

    def _best_so_far(self, lattice_beam: float | None) -> BestPath:
        if not len(tokens := self._emitting):
            return self._path(NONE, -np.inf if self.frames else 0.0, False, None)
        best = tokens[np.argmax(tokens["score"])]
        return self._path(best["record"], best["score"] + self._frontier.status[0]["offset"], False, lattice_beam)

    @property
    def _emitting(self) -> Any:
        return self._frontier.tokens[1 : self._frontier.status[0]["emitting"] + 1]

    def _make_room(self) -> None:
        records, count, tokens = self._traceback.records, self._traceback.used, self._emitting
        heads = tokens["record"].copy()
        count[0] = len(keep_reachable(records[: count[0]], heads, self._decoder.lattice_beam or 0.0))
        tokens["record"], tokens["origin"] = heads, heads.astype(np.int64) << 32 | 0xFFFFFFFF
        wanted = 2 * count[0] + self._reserve + _SPARE_RECORDS // 2
        if wanted > len(records):
            grown = np.empty(wanted + count[0], RECORD)
            grown[: count[0]] = records[: count[0]]
            self._traceback = self._traceback._replace(records=grown)

    def _path(self, last: int, score: float, complete: bool, lattice_beam: float | None) -> BestPath:
        decoder, records = self._decoder, self._traceback.records[: self._traceback.used[0]]
        chain = np.empty(len(records), np.int32)
        chain = chain[: follow(records, int(last), chain)][::-1]
        setup = decoder.detail, decoder.models, decoder.graph, decoder.lm_scale, decoder.penalty
        others = None if lattice_beam is None else Alternatives.of(records, last, score, self.frames, lattice_beam)
        return BestPath(float(score), self.frames, False, *setup, records.take(chain), complete, others)

    def _refuse_if_finished(self) -> None:
        if self._finished:
            raise HmmkitError("this search has finished; start another")
