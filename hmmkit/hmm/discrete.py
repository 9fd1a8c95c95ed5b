"""Estimators for symbols and counts."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from hmmkit.arrays import Floats, Ints
from hmmkit.errors import HmmkitError
from hmmkit.hmm.base import BaseHMM
from hmmkit.hmm.emissions import COUNTS, Counts, Symbols, draw_rows
from hmmkit.hmm.initial import Guess, group_means
from hmmkit.hmm.model import Update
from hmmkit.hmm.parameters import distributions, flat_prior, numbers, prior, visited, whole
from hmmkit.kernels.dense_update import share_counts

_MOST_CELLS = 2**27  # of emissionprob_


@dataclass(eq=False, repr=False)
class CategoricalHMM(BaseHMM):
    """Each frame is one symbol, from 0 to n_features - 1. See BaseHMM for the settings that hmmlearn lacks.

    Attributes:
        emissionprob_: (states, n_features).

    >>> model = CategoricalHMM(2, random_state=0).fit([0, 0, 0, 1, 1, 1], labels=[1, 1, 1, 0, 0, 0])
    >>> model.predict([0, 1, 1]).tolist()
    [1, 0, 0]
    """

    n_components: int = 1
    startprob_prior: Any = 1.0
    transmat_prior: Any = 1.0
    _: KW_ONLY
    emissionprob_prior: Any = 1.0
    n_features: int | None = None
    algorithm: str = "viterbi"
    random_state: Any = None
    n_iter: int = 10
    tol: float = 1e-2
    verbose: bool = False
    params: str = "ste"
    init_params: str = "ste"
    implementation: str = "log"

    _kind = "CategoricalHMM"
    _parameters: ClassVar = {"s": "startprob_", "t": "transmat_", "e": "emissionprob_"}
    _domain = COUNTS
    _width = 1

    def _emission(self) -> Symbols:
        emission = Symbols(distributions(self.emissionprob_, "emissionprob_", (self.n_components, self.n_features)))
        self.n_features = emission.probabilities.shape[1]
        return emission

    def _initialise(self, letters: set[str], guess: Guess) -> None:
        if "e" not in letters:
            return
        survey, states = guess.survey, self.n_components
        count = int(survey.largest) + 1 if self.n_features is None else whole(self.n_features, "n_features")
        if count * states > _MOST_CELLS:
            raise HmmkitError(f"{count} symbols are too many for {states} states; number those in use from 0")
        seen = survey.raw[:, 0] < count
        symbols = survey.raw[seen, 0].astype(int)
        counts = np.bincount(symbols, minlength=count) + 1.0
        counts = counts / counts.sum() * guess.rng.gamma(2, size=(states, count))
        if guess.informed:
            groups = (guess.groups if guess.in_order else survey.labels)[seen]
            np.add.at(counts, (groups[groups >= 0], symbols[groups >= 0]), 1)
        self.emissionprob_ = counts / counts.sum(1, keepdims=True)

    def _updates(self, emission: Symbols) -> Iterator[Update]:
        if "e" in self.params:
            self.emissionprob_ = shares = emission.probabilities
            concentration = flat_prior(self.emissionprob_prior, "emissionprob_prior", shares.shape)
            yield lambda statistics: share_counts(emission.counts(statistics), concentration, shares)

    def _draw(self, emission: Symbols, states: Ints, rng: np.random.Generator) -> Ints:
        return draw_rows(emission.probabilities, states, rng)[:, None]

    def _free_parameters(self, emission: Symbols) -> int:
        return emission.probabilities.size - self.n_components


@dataclass(eq=False, repr=False)
class MultinomialHMM(BaseHMM):
    """Each frame counts the outcomes of some trials. See BaseHMM for the settings that hmmlearn lacks.

    `n_trials` is only for `sample`. It is not needed if all the training frames had the same total.

    Attributes:
        emissionprob_: (states, n_features).
    """

    n_components: int = 1
    n_trials: Any = None
    startprob_prior: Any = 1.0
    transmat_prior: Any = 1.0
    algorithm: str = "viterbi"
    random_state: Any = None
    n_iter: int = 10
    tol: float = 1e-2
    verbose: bool = False
    params: str = "ste"
    init_params: str = "ste"
    implementation: str = "log"

    _kind = "MultinomialHMM"
    _parameters: ClassVar = {"s": "startprob_", "t": "transmat_", "e": "emissionprob_"}
    _also_saved = ("n_features", "_usual_trials")
    _domain = COUNTS

    def _emission(self) -> Counts:
        emission = Counts(distributions(self.emissionprob_, "emissionprob_", (self.n_components, None)), True)
        self.n_features = emission.width
        return emission

    def _initialise(self, letters: set[str], guess: Guess) -> None:
        totals = guess.survey.raw.sum(1)
        totals = np.unique(totals[~np.isnan(totals)])
        self._usual_trials = int(totals[0]) if len(totals) == 1 else None
        if "e" in letters:
            rates = _first_rates(guess)
            self.emissionprob_ = rates / rates.sum(1, keepdims=True)

    def _updates(self, emission: Counts) -> Iterator[Update]:
        if "e" in self.params:
            self.emissionprob_ = emission.rates
            yield lambda statistics: share_counts(emission.unfold(statistics)[1], np.ones(1), emission.rates)

    def _draw(self, emission: Counts, states: Ints, rng: np.random.Generator) -> Ints:
        trials = np.asarray(vars(self).get("_usual_trials") if self.n_trials is None else self.n_trials)
        if trials.dtype.kind not in "iu" or trials.shape not in ((), states.shape) or trials.min() < 0:
            raise HmmkitError("to sample, n_trials must be a whole number, or one for each frame")
        return rng.multinomial(trials, emission.rates[states])

    def _free_parameters(self, emission: Counts) -> int:
        return emission.rates.size - self.n_components


@dataclass(eq=False, repr=False)
class PoissonHMM(BaseHMM):
    """Each column is a count with a rate for each state. See BaseHMM for the settings that hmmlearn lacks.

    As in hmmlearn, a rate is (T * mean + lambdas_prior) / (T + lambdas_weight), with T the number of all frames.

    Attributes:
        lambdas_: (states, n_features).
    """

    n_components: int = 1
    startprob_prior: Any = 1.0
    transmat_prior: Any = 1.0
    lambdas_prior: Any = 0.0
    lambdas_weight: Any = 0.0
    algorithm: str = "viterbi"
    random_state: Any = None
    n_iter: int = 10
    tol: float = 1e-2
    verbose: bool = False
    params: str = "stl"
    init_params: str = "stl"
    implementation: str = "log"

    _kind = "PoissonHMM"
    _parameters: ClassVar = {"s": "startprob_", "t": "transmat_", "l": "lambdas_"}
    _domain = COUNTS

    def _emission(self) -> Counts:
        emission = Counts(numbers(self.lambdas_, "lambdas_", (self.n_components, None), lowest=0), False)
        self.n_features = emission.width
        return emission

    def _initialise(self, letters: set[str], guess: Guess) -> None:
        if "l" in letters:
            self.lambdas_ = _first_rates(guess)

    def _updates(self, emission: Counts) -> Iterator[Update]:
        def update(statistics: Floats) -> None:
            frames, events = emission.unfold(statistics)
            seen, total = visited(frames), np.add.reduce(frames)
            np.divide(events, frames, out=events, where=seen)
            np.divide(events * total + added, total + weight, out=emission.rates, where=seen)

        if "l" in self.params:
            self.lambdas_ = emission.rates
            added = prior(self.lambdas_prior, "lambdas_prior", emission.rates.shape, lowest=0)
            weight = prior(self.lambdas_weight, "lambdas_weight", emission.rates.shape, lowest=0)
            yield update

    def _draw(self, emission: Counts, states: Ints, rng: np.random.Generator) -> Ints:
        return rng.poisson(emission.rates[states])

    def _free_parameters(self, emission: Counts) -> int:
        return emission.rates.size


def _first_rates(guess: Guess) -> Floats:
    """None is zero, since a zero could never change."""
    survey = guess.survey
    overall = survey.mean + 1 / len(survey.frames)
    return group_means(survey.frames, guess.groups, guess.states, overall, pull=1)
