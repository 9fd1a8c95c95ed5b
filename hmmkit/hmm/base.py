"""The methods that all the estimators share."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from hmmkit.arrays import Floats, Ints
from hmmkit.errors import HmmkitError
from hmmkit.hmm.model import Model
from hmmkit.hmm.online import OnlineFilter
from hmmkit.hmm.parameters import generator, one_of, whole
from hmmkit.hmm.sequences import Batch, Sequences
from hmmkit.hmm.trellis import Trellis
from hmmkit.jobs import Workers


class BaseHMM(Model):
    """A hidden Markov model, with hmmlearn's settings and these as well.

    X is an array (frames, features), divided by `lengths` if they are given, or a list or other iterable of
    sequences. For the latter, a result with a row for each frame comes as a list with an array for each sequence.

    Args:
        topology: "ergodic", "left-to-right", or a (states, states) matrix that is true for each transition allowed.
        end_states: Where sequences must end. By default anywhere, but left-to-right models in their last state.
        min_duration: The fewest frames in a visit, for all states or for each.
        missing: "raise" refuses NaN; "marginalize" takes it as a value that was not observed.
        n_init: How many starting points to fit from. The likeliest result is kept.
        n_jobs: Threads to share the sequences among; by default one a core. Results do not depend on it.
    """

    def score(self, X: Any, lengths: Any = None) -> float:
        """The log-likelihood of all the sequences: minus infinity if one has no path."""
        return float(np.add.reduce(self._score(X, lengths)[0]))

    def score_sequences(self, X: Any, lengths: Any = None) -> Floats:
        """The log-likelihood of each sequence: minus infinity if it has no path."""
        return self._score(X, lengths)[0]

    def score_samples(self, X: Any, lengths: Any = None) -> tuple[float, Any]:
        """The log-likelihood, and the posteriors (frames, states)."""

        def smooth(trellis: Trellis, run: Batch, out: Floats) -> Floats:
            return trellis.posteriors(run, lambda rows, posteriors: np.minimum(posteriors, 1.0, out=out[rows]))

        return self._fill(smooth, X, lengths, (self.n_components,), np.float64)

    def predict_proba(self, X: Any, lengths: Any = None) -> Any:
        """Each state's probability at each frame, given its whole sequence: (frames, states)."""
        return self.score_samples(X, lengths)[1]

    def decode(self, X: Any, lengths: Any = None, algorithm: str | None = None) -> tuple[float, Any]:
        """A score, and a state for each frame. Raises NoPathError if a sequence has no path.

        "viterbi" gives the likeliest path and its log probability. "map" gives each frame's likeliest state
        and, as hmmlearn does, the sum of their posteriors: how many are expected to be right.
        """
        best = one_of(algorithm or self.algorithm, "algorithm", "viterbi", "map") == "viterbi"
        return self._fill(Trellis.best_paths if best else _likeliest_states, X, lengths, (), np.int64)

    def predict(self, X: Any, lengths: Any = None) -> Any:
        """The states that `decode` finds."""
        return self.decode(X, lengths)[1]

    def sample(
        self, n_samples: int = 1, random_state: Any = None, currstate: int | None = None
    ) -> tuple[np.ndarray, Ints]:
        """Draw frames and their states, from `currstate` on if it is given. They may stop short of an end state."""
        trellis, rng = self._trellis(), generator(self.random_state if random_state is None else random_state)
        if currstate is not None and whole(currstate, "currstate", 0) >= self.n_components:
            raise HmmkitError(f"currstate is {currstate}, but the states are 0 to {self.n_components - 1}")
        first = None if currstate is None else int(currstate)
        states = trellis.chain.draw(whole(n_samples, "n_samples"), rng, first)
        return self._draw(trellis.emission, states, rng), states

    def sample_posterior(self, X: Any, lengths: Any = None, n_paths: int = 1, random_state: Any = None) -> Any:
        """Draw whole paths given the frames: (n_paths, frames)."""
        rng = generator(self.random_state if random_state is None else random_state)
        shape = (whole(n_paths, "n_paths"),)
        paths = self._fill(lambda trellis, run, out: trellis.draw(run, rng, out), X, lengths, shape, np.int64, True)[1]
        return [each.T for each in paths] if isinstance(paths, list) else paths.T

    def filter(self) -> OnlineFilter:
        """An object whose `update` takes frames as they arrive and gives the probability of each state."""
        return OnlineFilter(self._trellis())

    def log_likelihoods(self, X: Any) -> Floats:
        """The log-likelihood of each frame in each state, (frames, states), as `n_best` and the like take."""

        def score(trellis: Trellis, run: Batch, out: Floats) -> Floats:
            emission = trellis.emission
            for start in range(0, len(out), trellis.piece):
                frames = run.read(start, start + trellis.piece, emission.domain)
                emission.score(frames, out[start : start + len(frames)], emission.workspace(len(frames), False))
            return np.zeros(0)

        return self._fill(score, X, None, (self.n_components,), np.float64)[1]

    def aic(self, X: Any, lengths: Any = None) -> float:
        """Akaike's information criterion. Lower is better."""
        return 2 * self._degrees_of_freedom() - 2 * self.score(X, lengths)

    def bic(self, X: Any, lengths: Any = None) -> float:
        """The Bayesian information criterion. Lower is better."""
        scores, frames = self._score(X, lengths)
        return self._degrees_of_freedom() * math.log(frames) - 2 * float(scores.sum())

    def get_stationary_distribution(self) -> Floats:
        """The share of time that each state has in the long run. If that depends on the start, from startprob_."""
        return self._trellis().chain.stationary_distribution()

    def plot(self, X: Any, ax: Any = None) -> Any:
        """Draw one sequence over its decoded states, and return the Matplotlib axes."""
        from hmmkit.hmm.plot import plot_states

        return plot_states(X, self.predict(np.asanyarray(X)), ax=ax)

    def _degrees_of_freedom(self) -> int:
        emission, states = self._trellis().emission, self.n_components
        starts = 0 if self._in_order else states - 1
        return starts + int(self._allowed().sum()) - states + self._free_parameters(emission)

    def _score(self, X: Any, lengths: Any) -> tuple[Floats, int]:
        trellis, workers = self._trellis(), self._workers()
        scores: list[Floats] = []
        frames = 0
        for batch in Sequences(X, lengths, trellis.emission.width):
            scores += trellis.map(lambda _, run: trellis.score(run), batch, workers)
            frames += len(batch.frames)
        return scores[0] if len(scores) == 1 else np.concatenate(scores), frames

    def _fill(
        self,
        work: Callable[[Trellis, Batch, Any], Floats],
        X: Any,
        lengths: Any,
        shape: tuple[int, ...],
        dtype: type,
        serial: bool = False,
    ) -> tuple[float, Any]:
        """Have `work` write a row for each frame. Returns the sum of its scores, and the rows in the form of X."""
        trellis, workers = self._trellis(), Workers(1) if serial else self._workers()
        data, total, results = Sequences(X, lengths, trellis.emission.width), 0.0, []
        for batch in data:
            out: np.ndarray = np.empty((len(batch.frames), *shape), dtype)
            for scores in trellis.map(lambda rows, run: work(trellis, run, out[rows]), batch, workers):  # noqa: B023
                total += float(np.add.reduce(scores))
            if not data.separate:
                return total, out
            results += [out[start:stop] for start, stop in pairwise([0, *batch.ends.tolist()])]
        return total, results


def _likeliest_states(trellis: Trellis, run: Batch, out: Ints) -> Floats:
    sums = []

    def keep(rows: slice, posteriors: Floats) -> None:
        out[rows] = states = posteriors.argmax(1)
        sums.append(np.take_along_axis(posteriors, states[:, None], 1).sum())

    trellis.posteriors(run, keep)
    return np.array(sums)
