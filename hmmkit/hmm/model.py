"""What every estimator has: settings, parameters, the trellis that they make, and EM."""

import copy
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from hmmkit.arrays import Bools, Floats, Ints
from hmmkit.errors import HmmkitError, some_of
from hmmkit.hmm.chain import Chain
from hmmkit.hmm.emissions import Emission
from hmmkit.hmm.estimator import Estimator
from hmmkit.hmm.initial import Guess, Survey
from hmmkit.hmm.monitor import ConvergenceMonitor
from hmmkit.hmm.parameters import distributions, flat_prior, generator, numbers, one_of, visited, whole
from hmmkit.hmm.sequences import Domain, Sequences
from hmmkit.hmm.trellis import Trellis
from hmmkit.jobs import Workers
from hmmkit.kernels.dense_update import share_counts

log = logging.getLogger(__name__)

Update = Callable[[Floats], object]


@dataclass(eq=False, repr=False, kw_only=True)
class _Additions(Estimator):
    """The settings that hmmlearn lacks. Its own come first in each class, in its order."""

    topology: Any = "ergodic"
    end_states: Any = None
    min_duration: Any = 1
    missing: str = "raise"
    n_init: int = 1
    n_jobs: int | None = None


class Model(_Additions):
    n_components: int
    startprob_prior: Any
    transmat_prior: Any
    algorithm: str
    random_state: Any
    n_iter: int
    tol: float
    verbose: bool
    params: str
    init_params: str
    implementation: str

    startprob_: Floats
    transmat_: Floats
    n_features: int | None

    _domain: ClassVar[Domain]
    _width: ClassVar[int | None] = None  # the columns of a frame, if that is fixed

    def fit(self, X: Any, lengths: Any = None, *, labels: Any = None, sequence_weights: Any = None) -> Self:
        """Estimate the parameters by EM. If it fails, the model is left as it was.

        Args:
            X: Frames (T, features), or a list or other iterable of such sequences.
            lengths: How X, if it is one array, divides into sequences.
            labels: The state of each frame, with -1 where it is unknown: one array, or one a sequence.
            sequence_weights: How many times each sequence counts.
        """
        self._check_settings()
        fresh = {letter for letter, name in self._parameters.items() if name not in vars(self)}
        replaced = set(self.init_params) & self._parameters.keys() - fresh
        if replaced and "_monitor" not in vars(self):
            names = ", ".join(self._parameters[letter].lstrip("_") for letter in sorted(replaced))
            log.warning("fit starts afresh for %s; to start from what was set, change init_params", names)
        fresh |= replaced
        data = Sequences(X, lengths, self._width)
        data.annotate(labels, sequence_weights, self.n_components)
        with data.repeatable():
            best, unvisited = self._best_restart(data, fresh)
        if len(unvisited):
            log.warning("states that no frame visits are unchanged: %s", some_of([str(state) for state in unvisited]))
        log.info("training stopped after %d iterations: %s", best._monitor.iter, best._monitor.reason)
        if "_own_monitor" in vars(self):  # its owner may hold on to it
            vars(self._own_monitor).update(vars(best._monitor))
            best._monitor = self._own_monitor
        vars(self).update(vars(best))
        return self

    @property
    def monitor_(self) -> ConvergenceMonitor:
        """The record of the last fit."""
        return vars(self).get("_monitor") or self._new_monitor()

    @monitor_.setter
    def monitor_(self, monitor: ConvergenceMonitor) -> None:
        self._monitor = self._own_monitor = monitor

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self).copy()
        state.pop("_derived", None)
        return state

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        other.__dict__ = self.__getstate__()
        return other

    def __sklearn_is_fitted__(self) -> bool:
        return all(name in vars(self) for name in self._parameters.values())

    # What each kind of model provides.

    def _emission(self) -> Emission:
        """Check the output distributions' parameters, and lay them out."""
        raise NotImplementedError

    def _initialise(self, letters: set[str], guess: Guess) -> None:
        raise NotImplementedError

    def _updates(self, emission: Any) -> Iterator[Update]:
        """Take as attributes the emission's arrays that `params` names, and say how statistics change them in place."""
        raise NotImplementedError

    def _draw(self, emission: Any, states: Ints, rng: np.random.Generator) -> np.ndarray:
        raise NotImplementedError

    def _free_parameters(self, emission: Any) -> int:
        raise NotImplementedError

    def _layout_settings(self) -> tuple[Any, ...]:
        return self.n_components, self.topology, self.end_states, self.min_duration, self.missing

    def _trellis(self) -> Trellis:
        """Derived again only when a parameter has changed, even if that was done in place."""
        try:
            key = [_contents(vars(self)[name]) for name in self._parameters.values()]
        except KeyError as absent:
            raise _not_fitted(self, absent.args[0].lstrip("_")) from None
        key.append([*map(_contents, self._layout_settings())])
        known, trellis = vars(self).get("_derived", (None, None))
        if key != known:
            if not known or key[-1] != known[-1]:
                self._check_settings()
            trellis = self._new_trellis()
            self._derived = key, trellis
        return trellis

    def _new_trellis(self) -> Trellis:
        emission = self._emission()
        if self.missing != "raise":
            emission.domain = emission.domain._replace(missing=True)
        return Trellis(self._chain(), emission)

    def _workers(self) -> Workers:
        return Workers(None if self.n_jobs in (None, -1) else whole(self.n_jobs, "n_jobs"))

    def _chain(self) -> Chain:
        states = self.n_components
        startprob = distributions(self.startprob_, "startprob_", (states,))
        transmat = distributions(self.transmat_, "transmat_", (states, states))
        if not (isinstance(self.topology, str) and self.topology == "ergodic"):
            for left, entered in np.argwhere((transmat > 0) & ~self._allowed()):
                raise HmmkitError(f"transmat_ goes from state {left} to state {entered}, which the topology forbids")
        ends = [-1] if self.end_states is None and self._in_order else self.end_states
        return Chain(startprob, transmat, ends, self.min_duration)

    @property
    def _in_order(self) -> bool:
        return isinstance(self.topology, str) and self.topology == "left-to-right"

    def _allowed(self) -> Bools:
        states = self.n_components
        if isinstance(self.topology, str):
            one_of(self.topology, "topology", "ergodic", "left-to-right")
            return np.eye(states) + np.eye(states, k=1) > 0 if self._in_order else np.ones((states, states), bool)
        allowed = numbers(self.topology, "topology", (states, states), lowest=0) > 0
        for state in np.flatnonzero(~allowed.any(1)):
            raise HmmkitError(f"the topology gives state {state} no way on; let it at least stay where it is")
        return allowed

    def _check_settings(self) -> None:
        for name in "n_components", "n_init":
            whole(getattr(self, name), name)
        whole(self.n_iter, "n_iter", 0)
        one_of(self.algorithm, "algorithm", "viterbi", "map")
        one_of(self.implementation, "implementation", "log", "scaling")
        one_of(self.missing, "missing", "raise", "marginalize")
        for name in "params", "init_params":
            if set(getattr(self, name)) - set("stmcwel"):  # as in hmmlearn, another class's letters are harmless
                raise HmmkitError(f'{name} is "{getattr(self, name)}", but its letters are {"".join(self._parameters)}')

    def _check_loaded(self) -> None:
        if self.__sklearn_is_fitted__():
            self._trellis()

    def _new_monitor(self) -> ConvergenceMonitor:
        if "_own_monitor" not in vars(self):
            return ConvergenceMonitor(self.tol, self.n_iter, self.verbose)
        monitor = copy.copy(self._own_monitor)
        monitor.history, monitor.iter = type(monitor.history)(), 0
        return monitor

    def _best_restart(self, data: Sequences, fresh: set[str]) -> tuple["Model", Ints]:
        models = self._starting_points(data, fresh) if fresh else [copy.copy(self)]
        if len(models) == 1:
            return models[0], models[0]._reestimate(data)

        def train(model: Model) -> tuple[float, Model, Ints]:
            unvisited = model._reestimate(data)
            return next(model._new_trellis().expectations(data, model._workers())).log_likelihood, model, unvisited

        # One sequence cannot be shared among threads, but its restarts can.
        workers = self._workers() if data.single and not self.verbose else Workers(1)
        return max(workers.map(train, models), key=lambda result: result[0])[1:]

    def _starting_points(self, data: Sequences, fresh: set[str]) -> list[Self]:
        rng, states = generator(self.random_state), self.n_components
        survey = Survey(data, self._domain._replace(missing=self.missing != "raise"), states, rng)
        models = [copy.copy(self) for _ in range(self.n_init)]
        for model in models:
            guess = Guess(survey, states, self._in_order, model is models[0], rng)
            if "s" in fresh:
                model.startprob_ = np.eye(1, states)[0] if self._in_order else np.full(states, 1 / states)
            if "t" in fresh:
                model.transmat_ = guess.transitions(self._allowed())
            model._initialise(fresh, guess)
        return models

    def _reestimate(self, data: Sequences) -> Ints:
        """Run EM, and return the states that its last pass did not visit."""
        trellis, self._monitor = self._new_trellis(), self._new_monitor()
        chain, emission, monitor = trellis.chain, trellis.emission, self._monitor
        if not self.n_iter:
            return np.zeros(0, int)
        starts, moves = "s" in self.params, "t" in self.params
        if starts:
            self.startprob_, start_row = chain.startprob, chain.startprob[None]
            start_prior = flat_prior(self.startprob_prior, "startprob_prior", chain.startprob.shape)
        if moves:
            self.transmat_ = chain.transmat
            move_prior = flat_prior(self.transmat_prior, "transmat_prior", chain.transmat.shape)
        updates = list(self._updates(emission))
        for step, sums in enumerate(trellis.expectations(data, self._workers()), 1):
            if starts:
                share_counts(sums.starts, start_prior, start_row)
            if moves:
                share_counts(chain.transition_counts(sums.products, sums.uses), move_prior, chain.transmat)
            for update in updates:
                update(sums.emissions)
            monitor.report(sums.log_likelihood)
            if step == self.n_iter or monitor.converged:
                break
            chain.refresh()
            emission.refresh()
        return (~visited(emission.occupancy(sums.emissions))).nonzero()[0]


def _contents(value: Any) -> Any:
    """Something that compares equal only while `value` is unchanged."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.shape, value.dtype, value.tobytes()
    return [_contents(item) for item in value] if isinstance(value, list | tuple) else np.asarray(value).tolist()


def _not_fitted(model: Model, name: str) -> Exception:
    from sklearn.exceptions import NotFittedError

    error = type("NotFittedError", (HmmkitError, NotFittedError), {"__reduce__": lambda e: (NotFittedError, e.args)})
    return error(f"this {type(model).__name__} has no {name}; call fit, or set each parameter")
