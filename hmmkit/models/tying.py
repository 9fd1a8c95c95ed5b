"""Sharing parameters between models."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.arrays import Ints, as_indices, offsets_of, ranges
from hmmkit.errors import HmmkitError
from hmmkit.models.mixtures import Mixtures
from hmmkit.models.model_set import ModelSet, Pool
from hmmkit.models.transitions import Transitions


def tie(models: ModelSet, pool: Pool, entries: ArrayLike, name: str) -> ModelSet:
    """Make every user of some entries of a pool share the first of them, under a macro name.

    Entries that are left unused go, so indices into the old pools do not hold in the new.

        middles = [models.states_of("sil")[1], models.states_of("sp")[0]]
        models = tie(models, "state", middles, "silence")
    """
    mixtures = models.mixtures
    holder, field, size = {
        "mean": (mixtures, "mean_of", len(mixtures.means)),
        "variance": (mixtures, "variance_of", len(mixtures.variances)),
        "gaussian": (mixtures, "gaussian_of", len(mixtures.mean_of)),
        "state": (models, "states", len(mixtures)),
        "transition": (models, "transition_of", len(models.transitions)),
    }[pool]
    tied = as_indices(entries, size, f"the {pool} entries")
    if not len(tied):
        raise HmmkitError(f'there is no {pool} to tie as "{name}"')
    users = getattr(holder, field)
    changed = replace(holder, **{field: np.where(np.isin(users, tied), tied[0], users)})  # type: ignore[type-var]
    models = changed if isinstance(changed, ModelSet) else replace(models, mixtures=changed)  # type: ignore[arg-type]
    others = {other: entry for other, entry in models.macros.get(pool, {}).items() if entry != tied[0]}
    return without_unused(replace(models, macros={**models.macros, pool: {**others, name: int(tied[0])}}))


def without_unused(models: ModelSet) -> ModelSet:
    """The same models, with only the pool entries that some HMM uses."""
    states, state_indices = np.unique(models.states, return_inverse=True)
    matrices, transition_of = np.unique(models.transition_of, return_inverse=True)
    mixtures, kept = select_states(models.mixtures, states)
    kept |= {"state": states, "transition": matrices}
    macros = {}
    for pool, named in models.macros.items():
        new_index = {entry: index for index, entry in enumerate(kept[pool].tolist())}
        macros[pool] = {name: new_index[entry] for name, entry in named.items() if entry in new_index}
    old = models.transitions
    transitions = Transitions(
        old.sizes[matrices], old.probabilities[ranges(old.offsets[matrices], old.sizes[matrices] ** 2)]
    )
    return replace(
        models,
        mixtures=mixtures,
        transitions=transitions,
        states=state_indices,
        transition_of=transition_of,
        macros=macros,
    )


def select_states(mixtures: Mixtures, states: Ints) -> tuple[Mixtures, dict[Pool, Ints]]:
    """Some states with only what they use, and the old indices of the entries that each pool keeps."""
    sizes = mixtures.sizes[states]
    components = ranges(mixtures.offsets[states], sizes)
    gaussians, gaussian_of = np.unique(mixtures.gaussian_of[components], return_inverse=True)
    means, mean_of = np.unique(mixtures.mean_of[gaussians], return_inverse=True)
    variances, variance_of = np.unique(mixtures.variance_of[gaussians], return_inverse=True)
    pools = mixtures.means[means], mixtures.variances[variances], mean_of, variance_of
    selected = Mixtures(*pools, offsets_of(sizes), gaussian_of, mixtures.weights[components])
    return selected, {"gaussian": gaussians, "mean": means, "variance": variances}
