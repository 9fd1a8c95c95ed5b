"""The work that decoders are timed on."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hmmkit.arrays import Floats
from hmmkit.errors import HmmkitError
from hmmkit.graphs import Graph, loop_graph
from hmmkit.models import Mixtures, ModelSet, left_to_right

_UTTERANCE_FRAMES = 1000
_MAX_VALUES = 250_000_000  # in the models, or in the frames
_STAY = 0.7


class Workload(NamedTuple):
    """Utterances' frames by name, to decode with these models and this graph. `references` are their true words."""

    models: ModelSet
    graph: Graph
    frames: Mapping[str, Floats]
    lm_scale: float = 1.0
    penalty: float = 0.0
    references: Mapping[str, Sequence[str]] | None = None


def synthetic_workload(
    units: int = 128, states: int = 3, gaussians: int = 16, dimensions: int = 39, frames: int = 20_000, seed: int = 0
) -> Workload:
    """A loop of random left-to-right HMMs, and about `frames` frames drawn from it.

    The states overlap enough that a narrow beam makes errors.
    """
    if max(units * states * gaussians, frames) * dimensions > _MAX_VALUES:
        raise HmmkitError(
            f"the workload's models or frames would hold more than {_MAX_VALUES:,} numbers; make it smaller"
        )
    rng, shape = np.random.default_rng(seed), (units * states, gaussians, dimensions)
    spread = 2.5 / np.sqrt(dimensions)  # so that states are as far apart in any number of dimensions
    means = (spread * (rng.normal(size=(shape[0], 1, dimensions)) + 0.5 * rng.normal(size=shape))).astype(np.float32)
    variances = rng.uniform(0.8, 1.2, shape).astype(np.float32)
    matrices = {f"u{unit}": left_to_right(states, _STAY) for unit in range(units)}
    models = ModelSet.unshared(matrices, Mixtures.unshared(np.full(shape[:2], 1 / gaussians), means, variances))

    utterances, references = {}, {}
    for number, start in enumerate(range(0, frames, _UTTERANCE_FRAMES)):
        length = min(_UTTERANCE_FRAMES, frames - start)
        said = rng.integers(units, size=max(round(length * (1 - _STAY) / states), 1))
        path = (said[:, None] * states + np.arange(states)).ravel()
        path = path.repeat(rng.geometric(1 - _STAY, len(path)))
        chosen = path, rng.integers(gaussians, size=len(path))
        utterances[f"utterance{number}"] = rng.normal(means[chosen], np.sqrt(variances[chosen])).astype(np.float32)
        references[f"utterance{number}"] = [models.units[unit] for unit in said]
    return Workload(models, loop_graph(models), utterances, references=references)
