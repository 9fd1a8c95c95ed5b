"""Collecting statistics over a corpus."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, get_args

import numpy as np

from hmmkit.errors import HmmkitError
from hmmkit.graphs.beams import Beam, widths_of, with_retries
from hmmkit.graphs.graph import Graph
from hmmkit.graphs.simple import transcript_graph
from hmmkit.jobs import Outcome, Workers, attempt
from hmmkit.models.model_set import ModelSet
from hmmkit.training.batches import BATCH_FRAMES, Batch, grouped
from hmmkit.training.statistics import Statistics
from hmmkit.training.trellis import Method, Trellis
from hmmkit.training.viterbi import BestAlignment

# A chunk's statistics are summed where they are collected. It is large enough that sending and adding them costs
# little, and small enough that there are chunks for all the workers.
_CHUNKS, _CHUNK_FRAMES, _MOST_CHUNK_FRAMES = 24, 20_000, 500_000
_MOST_VITERBI_CELLS = 1 << 22  # frames times nodes, in a trellis


class Utterance(NamedTuple):
    """Frames (T, width) with what was said in them: a list of units, any Graph, or a function that makes one.

    The frames may be an array, or anything with a length that NumPy can turn into one, such as a
    hmmkit.formats.ParameterFile, which is read only when it is needed.
    """

    name: str
    frames: Any
    transcript: Sequence[str] | Graph | Callable[[], Graph]

    def graph(self, models: ModelSet) -> Graph:
        """The transcript as a graph, in whichever form it was given."""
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
        if self.method not in get_args(Method):
            raise HmmkitError(f'method is "{self.method}", but must be one of {", ".join(get_args(Method))}')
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
        statistics, outcomes = Statistics.zeros(models), list[Outcome[Fit]]()
        for group in grouped(utterances, (len(each.frames) for each in utterances), BATCH_FRAMES):
            for each, score in zip(group, self._add_together(models, group, statistics), strict=True):
                if score > -np.inf:
                    outcomes.append(Outcome(each.name, "done", Fit(score, len(each.frames), False)))
                else:
                    outcomes.append(attempt(each.name, partial(self._add_alone, models, each, statistics)))
        return statistics, outcomes

    def _add_together(self, models: ModelSet, group: Sequence[Utterance], statistics: Statistics) -> list[float]:
        """Each one's score, or minus infinity if it has to go alone, to be retried or to find its fault."""
        transcripts = [each.transcript for each in group if isinstance(each.transcript, Sequence)]
        trellis = None
        if len(transcripts) == len(group) > 1 and len(group[-1].frames) <= BATCH_FRAMES:
            with suppress(ValueError, OSError):
                batch = Batch.of_transcripts(models, transcripts, [each.frames for each in group])
                trellis = Trellis(models, batch, self.method, widths_of(self.beam)[0])
        if trellis is None:
            return [-np.inf] * len(group)
        trellis.add_to(statistics, self.negligible)
        return trellis.scores.tolist()

    def _add_alone(self, models: ModelSet, utterance: Utterance, statistics: Statistics) -> Fit:
        batch = Batch.of_graph(utterance.graph(models), [utterance.frames])
        if self.method != "baum-welch" and len(utterance.frames) * len(batch.graph.states) > _MOST_VITERBI_CELLS:
            best = BestAlignment(models, batch.graph, batch.frames, self.method == "segmental", self.beam)
            best.add_to(statistics, self.negligible)
            return Fit(best.path.score, best.path.frames, best.path.retried)

        def within(beam: float) -> Trellis | None:
            trellis = Trellis(models, batch, self.method, beam)
            return trellis if trellis.scores[0] > -np.inf else None

        trellis, retried = with_retries(batch.graph, len(utterance.frames), self.beam, within)
        trellis.add_to(statistics, self.negligible)
        return Fit(float(trellis.scores[0]), len(utterance.frames), retried)


def chunks_of(utterances: Iterable[Utterance]) -> list[list[Utterance]]:
    """Runs of utterances that depend only on their names and lengths."""
    ordered = sorted(utterances, key=lambda each: each.name)
    lengths = [len(each.frames) for each in ordered]
    size = min(max(sum(lengths) // _CHUNKS, _CHUNK_FRAMES), _MOST_CHUNK_FRAMES)
    return list(map(list, grouped(ordered, lengths, size)))
