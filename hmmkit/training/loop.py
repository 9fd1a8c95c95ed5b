"""Accumulate and update until the models settle."""

import logging
from collections.abc import Iterable
from typing import NamedTuple

from hmmkit.errors import HmmkitError
from hmmkit.jobs import Outcome, Workers, summarise
from hmmkit.models.model_set import ModelSet
from hmmkit.training.accumulation import Accumulator, Fit, Utterance
from hmmkit.training.statistics import Statistics
from hmmkit.training.update import Updater

log = logging.getLogger(__name__)


class Training(NamedTuple):
    """The new models; the last pass's statistics and outcomes; each pass's log-likelihood a frame; why it ended."""

    models: ModelSet
    statistics: Statistics
    outcomes: list[Outcome[Fit]]
    history: list[float]
    stopped: str


def reestimate(
    models: ModelSet,
    utterances: Iterable[Utterance],
    passes: int = 1,
    *,
    tolerance: float = 1e-4,
    accumulator: Accumulator | None = None,
    updater: Updater | None = None,
    workers: Workers | None = None,
) -> Training:
    """Embedded training: up to `passes` passes, or until the log-likelihood a frame gains under `tolerance`.

    An utterance with no path is left out of that pass, and its outcome says why. If none has one, it is an error.

        utterances = [Utterance("take1", frames, ["sil", "y", "eh", "s", "sil"]), ...]
        models = reestimate(models, utterances, passes=5).models
    """
    if passes < 1:
        raise HmmkitError(f"passes is {passes}, but must be at least 1")
    utterances, history = list(utterances), list[float]()
    stopped = f"reached the limit of {passes} passes"
    for number in range(1, passes + 1):
        statistics, outcomes = (accumulator or Accumulator()).collect(models, utterances, workers)
        failures = [outcome.reason for outcome in outcomes if outcome.status == "failed"]
        if not statistics.frames:
            raise HmmkitError(f"no utterance could be used for training: {(failures or ['there are no frames'])[0]}")
        models = (updater or Updater()).update(models, statistics)
        history.append(statistics.average_log_likelihood)
        log.info("  log-likelihood %.4f a frame; %s", history[-1], summarise(outcomes))
        if len(history) > 1 and history[-1] - history[-2] < tolerance:
            stopped = f"converged: pass {number} gained less than {tolerance:g} a frame"
            break
    for failure in failures:
        log.warning("%s", failure)
    return Training(models, statistics, outcomes, history, stopped)
