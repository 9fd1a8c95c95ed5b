"""Word lattices: N-best lists, confidences and rescoring."""

import heapq
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from hmmkit.arrays import NONE, Floats, Ints
from hmmkit.decoding.span import Span
from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath
from hmmkit.formats.slf import write_slf
from hmmkit.language.lexicon import Pronunciation
from hmmkit.language.networks import WordNetwork
from hmmkit.language.ngram import EMPTY, NGram

_MOST_RESCORED_LINKS = 5_000_000


class Hypothesis(NamedTuple):
    """A path through a lattice: its total log score, its printed words, and all its links."""

    score: float
    words: list[Span]
    links: list[int]


@dataclass(frozen=True, eq=False, repr=False)
class Lattice(WordNetwork):
    """A word network with times and scores, whose junctions rise along every link. Get one from BestPath.lattice.

    A link's weight is the language model's alone. `lexical` is that of its pronunciation and of the choice of
    silence, and `lm_scale` multiplies both. A pause is a link with no word. `pronunciations` goes with
    `vocabulary`, which lists a word once for each way that it was said. `beam` is the decoder's lattice_beam, or
    less if that would have made the lattice too large.
    """

    frames: Ints
    acoustic: Floats
    lexical: Floats
    pronunciations: Sequence[Pronunciation]
    lm_scale: float
    penalty: float
    beam: float

    @cached_property
    def scores(self) -> Floats:
        """Each link's part of a path's score."""
        return self.acoustic + self.lm_scale * (self.weights + self.lexical) + self.penalty * (self.words != NONE)

    def nbest(self, n: int) -> list[Hypothesis]:
        """The n best different sequences of printed words, best first; fewer if the lattice has no more."""
        ahead, scores, targets = (
            self._sweep(self.scores, max, backward=True),
            self.scores.tolist(),
            self.targets.tolist(),
        )
        names, found, ticks = [self._printed[word] for word in self.words.tolist()], list[Hypothesis](), count()
        prefixes, seen = dict[tuple[int, str], int](), set[tuple[int, int]]()
        queue: list[Any] = [(0.0, 0, self.start, 0, 0.0, None)]
        while queue and len(found) < n:  # A*, whose estimate is exact; the newest of equals goes first
            _, _, junction, prefix, score, trail = heapq.heappop(queue)
            if (junction, prefix) in seen:
                continue
            seen.add((junction, prefix))
            if junction == self.end:
                found.append(self._hypothesis(score, trail))
            for link in self._leaving[junction]:
                longer = prefixes.setdefault((prefix, names[link]), len(prefixes) + 1) if names[link] else prefix
                total, target = score + scores[link], targets[link]
                if total + ahead[target] > -math.inf:
                    heapq.heappush(queue, (-total - ahead[target], -next(ticks), target, longer, total, (link, trail)))
        return found

    def along(self, links: Sequence[int]) -> WordNetwork:
        """The words and weights of one path, such as a hypothesis's, as a network to align."""
        steps, chosen = np.arange(len(links) + 1), list(links)
        words, weights = self.words[chosen], self.weights[chosen]
        return WordNetwork(steps[:-1], steps[1:], words, weights, self.vocabulary, len(steps), 0, len(links))

    def posteriors(self, scale: float | None = None) -> Floats:
        """The probability of each link. Scores are first multiplied by `scale`, by default 1 / lm_scale."""
        scores = self.scores * (1 / max(self.lm_scale, 1.0) if scale is None else scale)
        behind, ahead = (np.array(self._sweep(scores, _log_add, backward)) for backward in (False, True))
        return np.exp(behind[self.sources] + scores + ahead[self.targets] - behind[self.end])

    def confidences(self, words: Sequence[Span], scale: float | None = None) -> list[float]:
        """For each word, the highest probability of that word at any of its frames (Wessel and others, 2001)."""
        numbers, stride = {name: index for index, name in enumerate(self._printed)}, int(self.frames.max()) + 1
        # The words' time lines lie end to end, and each link raises its own for as long as it lasts.
        lines, posteriors = (
            np.array([numbers[name] for name in self._printed])[self.words] * stride,
            self.posteriors(scale),
        )
        changes = np.concatenate([[-1], lines + self.frames[self.sources], lines + self.frames[self.targets]])
        places, inverse = np.unique(changes, return_inverse=True)
        levels = np.cumsum(np.bincount(inverse, np.concatenate([[0], posteriors, -posteriors]))).clip(0, 1)
        confidences = []
        for name, start, end, _ in words:
            line = numbers.get(name, len(self._printed)) * stride
            first, last = np.searchsorted(places, [line + start, line + max(end - 1, start)], side="right")
            confidences.append(float(levels[first - 1 : last].max()))
        return confidences

    def rescored(self, ngram: NGram) -> "Lattice":
        """The same paths with a model's exact probabilities as their weights. Junctions split by history.

        Words that print nothing and that the model lacks, such as noises, leave the history as it was.
        """
        edges, top = (ngram.start, ngram.end), ngram.offsets[-2]
        counted = [
            word not in edges and (word in ngram.index or printed != "")
            for word, printed in zip(self.vocabulary, self._printed, strict=False)
        ]
        numbers = np.full(len(counted) + 1, NONE)
        numbers[np.flatnonzero(counted)] = ngram.indices(np.array(self.vocabulary, object)[np.flatnonzero(counted)])

        @cache
        def step(history: int, word: int) -> tuple[int, float]:
            if word == NONE:
                return history, 0.0
            [gram], [weight] = ngram.step(np.array([history]), np.array([word]))
            return int(gram if gram < top else ngram.suffixes[gram]), float(weight)

        words, targets, rows = numbers[self.words].tolist(), self.targets.tolist(), list[tuple[Any, ...]]()
        histories = [set[int]() for _ in range(self.junctions)]
        histories[self.start].add(ngram.index.get(ngram.start, EMPTY))
        for junction, leaving in enumerate(self._leaving):
            if len(rows) + len(histories[junction]) * len(leaving) > _MOST_RESCORED_LINKS:
                raise HmmkitError(f"rescoring needs over {_MOST_RESCORED_LINKS:,} links; use a narrower lattice beam")
            for history in histories[junction]:
                for link in leaving:
                    after, weight = step(history, words[link])
                    if targets[link] == self.end:
                        after, weight = EMPTY, weight + step(after, ngram.index.get(ngram.end, NONE))[1]
                    histories[targets[link]].add(after)
                    rows.append((link, history, after, weight))
        links, before, later, weights = map(np.array, zip(*rows, strict=True))
        stride = np.int64(len(ngram) + 1)
        keys = np.concatenate([self.sources[links] * stride + before, self.targets[links] * stride + later]) + 1
        junctions, inverse = np.unique(keys, return_inverse=True)
        return replace(
            self,
            sources=inverse[: len(links)],
            targets=inverse[len(links) :],
            words=self.words[links],
            weights=weights,
            junctions=len(junctions),
            end=len(junctions) - 1,
            frames=self.frames[junctions // stride],
            acoustic=self.acoustic[links],
            lexical=self.lexical[links],
        )

    def write(self, path: StrPath, frame_seconds: float = 0.01, utterance: str | None = None) -> None:
        """Write SLF, with `a` the acoustic score, `l` the language model's weight and `r` the lexical one."""
        header = {"UTTERANCE": utterance} if utterance else {}
        header |= {"lmscale": f"{self.lm_scale:g}", "prscale": f"{self.lm_scale:g}", "wdpenalty": f"{self.penalty:g}"}
        scores = {"a": self.acoustic} | ({"r": self.lexical} if self.lexical.any() else {})
        write_slf(path, self, header=header, times=self.frames * frame_seconds, scores=scores)

    @cached_property
    def _printed(self) -> list[str]:
        """With a last entry for no word."""
        return [*(entry.word if entry.output is None else entry.output for entry in self.pronunciations), ""]

    @cached_property
    def _leaving(self) -> list[list[int]]:
        return self.leaving()

    def _sweep(self, scores: Floats, combine: Callable[[float, float], float], backward: bool) -> list[float]:
        """Combine the scores of all paths from the start to each junction, or from each to the end."""
        order, totals = np.argsort(self.sources)[:: -1 if backward else 1], [-math.inf] * self.junctions
        near, far = (self.targets, self.sources) if backward else (self.sources, self.targets)
        totals[self.end if backward else self.start] = 0.0
        for known, new, score in zip(near[order].tolist(), far[order].tolist(), scores[order].tolist(), strict=True):
            totals[new] = combine(totals[new], totals[known] + score)
        return totals

    def _hypothesis(self, score: float, trail: Any) -> Hypothesis:
        links = []
        while trail:
            link, trail = trail
            links.append(link)
        links.reverse()
        starts, ends = (self.frames[junctions[links]].tolist() for junctions in (self.sources, self.targets))
        spans = map(
            Span, [self._printed[word] for word in self.words[links]], starts, ends, self.scores[links].tolist()
        )
        return Hypothesis(score, [span for span in spans if span.name], links)


def _log_add(a: float, b: float) -> float:
    return max(a, b) + math.log1p(math.exp(-abs(a - b))) if a > -math.inf else b
