"""Viterbi decoding, of whole utterances or a block at a time."""

from dataclasses import replace
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.decoding.path import BestPath, Detail
from hmmkit.errors import HmmkitError
from hmmkit.graphs.beams import Beam, widths_of, with_retries
from hmmkit.graphs.graph import Graph
from hmmkit.graphs.network import NONE
from hmmkit.kernels import search as kernels
from hmmkit.kernels.frontier import empty_frontier
from hmmkit.models.model_set import ModelSet
from hmmkit.models.scoring import Scorer, gaussian_scorer, matrix_scorer

_SPARE_RECORDS = 1 << 15  # how many may pile up before the first garbage collection


class Decoder:
    """Finds the best path through a graph. One decoder can serve many threads.

    With no beam the search is exact. With one, it drops tokens that far below the frame's best log score, and
    if none reaches the end it tries again with a wider beam (or with the next of a sequence of beams).
    `lm_scale` multiplies the language model's weights, and `penalty` is added for each word, so a negative one
    gives fewer words. `detail` is the finest level at which the path is kept; finer costs a little more.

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
    ) -> None:
        if detail not in get_args(Detail):
            raise HmmkitError(f'detail is "{detail}", but must be one of {", ".join(get_args(Detail))}')
        self.models, self.graph, self.beams = models, graph, widths_of(beam)
        self.lm_scale, self.penalty, self.detail = lm_scale, penalty, detail
        self.arcs = graph.weighted(models, lm_scale, penalty)
        network = graph.network
        matters = (network.words != NONE) | network.word_ends | (network.weights != 0)
        self.traced = graph.completing(matters | (detail != "words")) | (detail == "states")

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
        def search_within(beam: float) -> BestPath | None:
            search = Search(self, beam)
            search._advance(scorer)
            return search._close()

        path, retried = with_retries(self.graph, len(scorer.frames), self.beams, search_within)
        return replace(path, retried=True) if retried else path


class Search:
    """One utterance under way: advance any number of times, then finish. The cuts do not change the result."""

    def __init__(self, decoder: Decoder, beam: float) -> None:
        self._decoder, self._mixtures, self._beam = decoder, decoder.models.mixtures, beam
        self._frontier = empty_frontier(decoder.arcs)
        records = np.empty(len(self._frontier.tokens) + _SPARE_RECORDS, kernels.RECORD)
        self._traceback = kernels.Traceback(records, np.zeros(1, np.int64), decoder.traced, decoder.detail == "states")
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
        status = self._frontier.status[0]
        tokens = self._frontier.tokens[1 : status["emitting"] + 1]
        if not len(tokens):
            return self._path(NONE, -np.inf if self.frames else 0.0)
        best = tokens[np.argmax(tokens["score"])]
        return self._path(best["record"], best["score"] + status["offset"])

    def finish(self) -> BestPath:
        """The best path that reaches the graph's end. Raises NoPathError, with the reason, if there is none."""
        if (path := self._close()) is None:
            raise self._decoder.graph.no_path(self.frames, self._beam)
        return path

    def _advance(self, scorer: Scorer, closing: bool = False) -> None:
        self._refuse_if_finished()
        self._last_scorer, arcs, frame = scorer, self._decoder.arcs, 0
        while True:
            frame = kernels.advance(arcs, self._frontier, self._traceback, *scorer, frame, self._beam, closing)
            if frame == len(scorer.frames) + closing:
                return
            self._make_room()

    def _close(self) -> BestPath | None:
        scorer = self._last_scorer or gaussian_scorer(self._mixtures, np.empty((0, self._mixtures.width)))
        self._advance(scorer._replace(frames=scorer.frames[:0]), closing=True)
        self._finished = True
        frontier, end = self._frontier, self._decoder.graph.end
        score = frontier.score_at(end)
        return self._path(frontier.tokens[frontier.slot_of[end]]["record"], score) if score > -np.inf else None

    def _make_room(self) -> None:
        records, count = self._traceback.records, self._traceback.used
        kernels.collect_garbage(self._frontier, self._traceback, np.zeros(count[0], np.int32))
        wanted = 2 * count[0] + len(self._frontier.tokens) + _SPARE_RECORDS // 2
        if wanted > len(records):
            grown = np.empty(wanted + count[0], kernels.RECORD)
            grown[: count[0]] = records[: count[0]]
            self._traceback = self._traceback._replace(records=grown)

    def _path(self, last_record: int, score: float) -> BestPath:
        decoder, records = self._decoder, self._traceback.records
        chain = np.empty(self._traceback.used[0], np.int32)
        chain = chain[: kernels.follow(records, int(last_record), chain)][::-1]
        setup = decoder.detail, decoder.models, decoder.graph, decoder.lm_scale, decoder.penalty
        return BestPath(float(score), self.frames, False, *setup, records.take(chain))

    def _refuse_if_finished(self) -> None:
        if self._finished:
            raise HmmkitError("this search has finished; start another")
