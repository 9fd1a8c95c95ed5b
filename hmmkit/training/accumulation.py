"""Collecting statistics over a corpus."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from hmmkit.errors import HmmkitError
from hmmkit.graphs.beams import Beam, widths_of
from hmmkit.graphs.graph import Graph
from hmmkit.graphs.simple import transcript_graph
from hmmkit.jobs import Outcome, Workers, attempt
from hmmkit.kernels.statistics import Counts
from hmmkit.models.model_set import ModelSet
from hmmkit.models.scoring import gaussian_scorer
from hmmkit.training.baum_welch import ForwardBackward
from hmmkit.training.statistics import Statistics
from hmmkit.training.viterbi import BestAlignment, to_best_gaussians

Method = Literal["baum-welch", "viterbi", "segmental"]

_METHODS: dict[Method, Any] = {"baum-welch": ForwardBackward, "viterbi": BestAlignment, "segmental": BestAlignment}
# A chunk's statistics are summed where they are collected. It is large enough that sending and adding them costs
# little, and small enough that there are chunks for all the workers.
_CHUNKS, _CHUNK_FRAMES, _MOST_CHUNK_FRAMES = 24, 20_000, 500_000


class Utterance(NamedTuple):
    """Frames (T, width) with what was said in them: a list of units, any Graph, or a function that makes one.

    The frames may be an array, or anything with a length that NumPy can turn into one, such as a
    hmmkit.formats.ParameterFile, which is read only when it is needed.
    """

    name: str
    frames: Any
    transcript: Sequence[str] | Graph | Callable[[], Graph]

    def graph(self, models: ModelSet) -> Graph:
        if isinstance(self.transcript, Graph):
            return self.transcript
        return self.transcript() if callable(self.transcript) else transcript_graph(models, self.transcript)


class Fit(NamedTuple):
    """How well the models account for one utterance."""

    log_likelihood: float
    frames: int
    retried: bool


@dataclass(frozen=True)
class Accumulator:
    """How statistics are collected: over all paths ("baum-welch") or along the best ("viterbi").

    "segmental" is "viterbi" with each frame given wholly to its state's nearest Gaussian, as in HInit.
    `beam` is as in Decoder, with the same retries. Posteriors below `negligible` are left out.
    """

    method: Method = "baum-welch"
    beam: Beam = 250.0
    negligible: float = 1e-6

    def __post_init__(self) -> None:
        widths_of(self.beam)
        if self.method not in _METHODS:
            raise HmmkitError(f'method is "{self.method}", but must be one of {", ".join(_METHODS)}')
        if not 0 <= self.negligible <= 1e-3:
            raise HmmkitError(f"negligible is {self.negligible}, but must be between 0 and 0.001")

    def collect(
        self, models: ModelSet, utterances: Iterable[Utterance], workers: Workers | None = None
    ) -> tuple[Statistics, list[Outcome[Fit]]]:
        """The statistics of all the utterances that have a path, and each one's outcome, in order of name.

        The sums are the same to the last bit for any number of workers and any order of the utterances.
        """
        total, outcomes = Statistics.zeros(models), []
        chunks = chunks_of(utterances)
        for statistics, chunk_outcomes in (workers or Workers()).map(partial(self._chunk, models), chunks, self.method):
            total += statistics
            outcomes += chunk_outcomes
        return total, outcomes

    def _chunk(self, models: ModelSet, utterances: list[Utterance]) -> tuple[Statistics, list[Outcome[Fit]]]:
        statistics = Statistics.zeros(models)
        return statistics, [attempt(each.name, partial(self._add, models, each, statistics)) for each in utterances]

    def _add(self, models: ModelSet, utterance: Utterance, statistics: Statistics) -> Fit:
        scorer = gaussian_scorer(models.mixtures, utterance.frames)
        alignment = _METHODS[self.method](models, utterance.graph(models), scorer, self.beam)
        negligible = max(self.negligible, float(np.finfo(np.float32).eps) ** 4)  # exp() never returns zero
        for visits in alignment.visits(Counts(statistics.transitions, statistics.units), negligible):
            if self.method == "segmental":
                scorer, visits = to_best_gaussians(models.mixtures, scorer, visits)
            statistics.moments.add_visits(scorer, visits, negligible)
        statistics.log_likelihood += alignment.score
        statistics.frames += len(scorer.frames)
        return Fit(alignment.score, len(scorer.frames), alignment.retried)


def chunks_of(utterances: Iterable[Utterance]) -> list[list[Utterance]]:
    """Runs of utterances that depend only on their names and lengths."""
    ordered = sorted(utterances, key=lambda each: each.name)
    size = min(max(sum(len(each.frames) for each in ordered) // _CHUNKS, _CHUNK_FRAMES), _MOST_CHUNK_FRAMES)
    chunks, frames = list[list[Utterance]](), size
    for utterance in ordered:
        if frames >= size:
            chunks.append([])
            frames = 0
        chunks[-1].append(utterance)
        frames += len(utterance.frames)
    return chunks
