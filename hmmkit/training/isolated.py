"""Training one HMM on examples of it, which are many and short."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmmkit.arrays import Floats
from hmmkit.errors import HmmkitError
from hmmkit.graphs.simple import transcript_graph
from hmmkit.models.model_set import ModelSet
from hmmkit.training.batches import BATCH_FRAMES, Batch, grouped
from hmmkit.training.statistics import Statistics
from hmmkit.training.trellis import Method, Trellis
from hmmkit.training.update import Updater

log = logging.getLogger(__name__)


class IsolatedTraining(NamedTuple):
    """The new models, each pass's average log-likelihood of an example, and how many examples had a path."""

    models: ModelSet
    history: list[float]
    used: int


def train_isolated(
    models: ModelSet, examples: Sequence[Floats], method: Method, updater: Updater, passes: int, tolerance: float
) -> IsolatedTraining:
    """Re-estimate a lone HMM with no beam, until an example's log-likelihood gains less than `tolerance`."""
    graph, history, used = transcript_graph(models, models.units), list[float](), len(examples)
    batches = [Batch.of_graph(graph, group) for group in grouped(examples, map(len, examples), 4 * BATCH_FRAMES)]
    while len(history) < passes and not (history[1:] and history[-1] - history[-2] < tolerance):
        statistics, used = Statistics.zeros(models), 0
        for batch in batches:
            trellis = Trellis(models, batch, method, np.inf)
            trellis.add_to(statistics, 1e-6)
            used += int(np.isfinite(trellis.scores).sum())
        if not used:
            raise HmmkitError(f"no example could be used for training: {graph.no_path(len(examples[0]), np.inf)}")
        models = updater.update(models, statistics)
        history.append(statistics.log_likelihood / used)
    if used < len(examples):
        log.warning("%d of %d examples have no path through the model", len(examples) - used, len(examples))
    return IsolatedTraining(models, history, used)
