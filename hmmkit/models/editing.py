"""Changes to a model set that its user chooses, and no data."""

from dataclasses import replace

import numpy as np

from hmmkit.arrays import Ints, offsets_of, ranges
from hmmkit.errors import HmmkitError
from hmmkit.models.mixtures import Mixtures
from hmmkit.models.model_set import ModelSet, Pool
from hmmkit.models.transitions import Transitions
from hmmkit.models.tying import tie


def set_transition(models: ModelSet, matrices: Ints, source: int, target: int, probability: float) -> ModelSet:
    """Set one transition of some matrices, and scale the rest of its row to fit. States count from 1, the entry."""
    old = models.transitions
    probabilities = old.probabilities.copy()
    for matrix in matrices.tolist():
        size = old.sizes[matrix]
        if not (1 <= source < size and 2 <= target <= size and 0 <= probability <= 1):
            raise HmmkitError(f"a model of {size} states cannot go from {source} to {target} with {probability:g}")
        row = probabilities[old.offsets[matrix] + (source - 1) * size :][:size]
        row[target - 1] = 0
        if not row.any() and not probability:
            raise HmmkitError(f"state {source} would be left with no transition")
        row *= (1 - probability) / (row.sum() or 1)
        row[target - 1] = probability if row.any() else 1
    return replace(models, transitions=Transitions(old.sizes, probabilities))


def tie_typical(models: ModelSet, pool: Pool, entries: Ints, name: str) -> ModelSet:
    """Tie as HHEd does: to the broadest state, the average mean, the largest variances, or else the first entry."""
    mixtures = models.mixtures
    if pool == "state":
        breadths = [np.log(2 * np.pi * mixtures[state][2], dtype=float).sum() for state in entries]
        entries = np.roll(entries, -int(np.argmax(breadths)))
    elif pool in ("mean", "variance"):
        values = getattr(mixtures, f"{pool}s").copy()
        values[entries[0]] = values[entries].mean(axis=0) if pool == "mean" else values[entries].max(axis=0)
        models = replace(models, mixtures=replace(mixtures, **{f"{pool}s": values}))
    return tie(models, pool, entries, name)


def unshare(models: ModelSet) -> ModelSet:
    """Give every user its own copy of each parameter that has no macro name. Unused entries go."""
    macros: dict[Pool, dict[str, int]] = {}

    def copies(pool: Pool, uses: Ints) -> tuple[Ints, Ints]:
        """The old entry that each new one copies, and the new entry of each use."""
        named = models.macros.get(pool, {})
        keys = np.where(np.isin(uses, list(named.values())), -1 - uses, np.arange(len(uses)))
        _, firsts, new_uses = np.unique(keys, return_index=True, return_inverse=True)
        new_entry = {entry: index for index, entry in enumerate(uses[firsts].tolist())}
        macros[pool] = {name: new_entry[entry] for name, entry in named.items() if entry in new_entry}
        return uses[firsts], new_uses

    old = models.mixtures
    matrices, transition_of = copies("transition", models.transition_of)
    states, state_of = copies("state", models.states)
    components = ranges(old.offsets[states], old.sizes[states])
    gaussians, gaussian_of = copies("gaussian", old.gaussian_of[components])
    means, mean_of = copies("mean", old.mean_of[gaussians])
    variances, variance_of = copies("variance", old.variance_of[gaussians])
    pools = old.means[means], old.variances[variances], mean_of, variance_of
    return replace(
        models,
        mixtures=Mixtures(*pools, offsets_of(old.sizes[states]), gaussian_of, old.weights[components]),
        transitions=Transitions.of(models.transitions[matrix] for matrix in matrices),
        states=state_of,
        transition_of=transition_of,
        macros=macros,
    )
