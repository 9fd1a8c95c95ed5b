"""New parameters from statistics."""

import logging
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from hmmkit.arrays import Bools, Floats, Ints, owners_of, sum_by
from hmmkit.errors import some_of
from hmmkit.models.mixtures import Mixtures
from hmmkit.models.model_set import ModelSet
from hmmkit.models.transitions import Transitions
from hmmkit.settings import require_range
from hmmkit.training.statistics import Moments, Statistics

log = logging.getLogger(__name__)

Parameter = Literal["transitions", "means", "variances", "weights"]

_RELATIVE_FLOOR = 1e-6  # of the data's variance, for models that have no floor of their own


@dataclass(frozen=True)
class Updater:
    """How statistics become maximum-likelihood parameters. Whatever has too little data stays as it was.

    A mean or a variance needs `min_occupancy` frames, and an HMM `min_examples` uses, unless it shares the
    parameter with one that has them. No mixture weight falls below `min_weight`, and no possible transition
    below `min_transition`. Variances stay above `min_variance` and the models' own floor. With `htk_variances`,
    variances are taken as HERest takes them, around the old means, and only an unshared variance of a mean's
    first user is corrected for that mean's move. This differs only where a mean or a variance is shared.
    `variance_prior` frames of the average variance join each Gaussian's own, which keeps rare ones from narrowing.
    The kinds of parameter in `fixed` are not updated.
    """

    min_occupancy: float = 2.0
    min_examples: int = 0
    min_weight: float = 1e-5
    min_transition: float = 1e-6
    min_variance: float = 0.0
    htk_variances: bool = False
    variance_prior: float = 0.0
    fixed: tuple[Parameter, ...] = ()

    def __post_init__(self) -> None:
        require_range(self, "min_occupancy", "min_examples", "min_variance", "variance_prior", low=0)
        require_range(self, "min_weight", "min_transition", low=0, high=0.5)

    def update(self, models: ModelSet, statistics: Statistics) -> ModelSet:
        """New models, from statistics that were collected with `models`. What stays unchanged is named in the log."""
        examples = np.bincount(models.hmm_of_unit, statistics.units)
        trained = examples > self.min_examples - 0.01  # expected counts fall just short of whole numbers
        states = _marked(models.states[trained[owners_of(models.offsets)]], len(models.mixtures))
        matrices = _marked(models.transition_of[trained], len(models.transitions))

        unvisited = np.flatnonzero(statistics.state_occupancy(models) == 0)
        if len(unvisited):
            log.warning("states that no frame visits are unchanged: %s", some_of(models.state_names(unvisited)))
        if not trained.all():
            names = [models.physical_names[hmm] for hmm in np.flatnonzero(~trained)]
            log.warning("models with fewer than %d examples are unchanged: %s", self.min_examples, some_of(names))

        return replace(
            models,
            mixtures=self.update_mixtures(models.mixtures, statistics.moments, models.variance_floor, states),
            transitions=self._transitions(
                models.transitions, statistics.transitions, self._free("transitions", matrices)
            ),
        )

    def update_mixtures(
        self, mixtures: Mixtures, moments: Moments, floor: Floats | None = None, states: Bools | None = None
    ) -> Mixtures:
        """New weights, means and variances for all states, or for those marked in `states`."""
        chosen = np.ones(len(mixtures), bool) if states is None else states
        components = chosen[mixtures.state_of]
        mean_of, variance_of = (
            mixtures.mean_of[mixtures.gaussian_of],
            mixtures.variance_of[mixtures.gaussian_of],
        )

        old_means = mixtures.means - moments.centre.astype(np.float64)
        means, _ = self._averages(old_means, mean_of, self._free("means", components), moments.occupancy, moments.sums)
        if self.htk_variances:
            first_users = _marked(np.unique(mean_of, return_index=True)[1], len(mean_of))
            corrected = first_users & (np.bincount(mixtures.variance_of)[variance_of] == 1)
            shifts = (means - old_means)[mean_of] * corrected[:, None]
            scatter = moments.scatter(old_means[mean_of]) - moments.occupancy[:, None] * shifts**2
        else:
            scatter = moments.scatter(means[mean_of])
        free = self._free("variances", components)
        variances, updated = self._averages(mixtures.variances, variance_of, free, moments.occupancy, scatter)
        if self.variance_prior and updated.any():
            counts = np.bincount(variance_of, moments.occupancy, len(variances))[updated, None]
            average = np.average(variances[updated], axis=0, weights=counts[:, 0])
            variances[updated] += (average - variances[updated]) * self.variance_prior / (counts + self.variance_prior)
        if floor is None:
            floor = _RELATIVE_FLOOR * variance_of_data(moments)
        lowest = np.maximum(floor, max(self.min_variance, float(np.finfo(mixtures.dtype).tiny)))
        variances[updated] = np.maximum(variances[updated], lowest)

        free = self._free("weights", components)
        weights = _proportions(mixtures.weights, mixtures.state_of, moments.occupancy, free, self.min_weight)
        new_means = (means + moments.centre).astype(mixtures.dtype)
        return replace(mixtures, means=new_means, variances=variances, weights=weights)

    def _free(self, parameter: Parameter, chosen: Bools) -> Bools:
        return chosen & (parameter not in self.fixed)

    def _averages(
        self, old: Floats, entry_of: Ints, chosen: Bools, occupancy: Floats, sums: Floats
    ) -> tuple[Floats, Bools]:
        """A pool's new entries, each over all the components that share it, and which of them changed."""
        totals = np.bincount(entry_of, occupancy, len(old))
        updated = _marked(entry_of[chosen], len(old)) & (totals > 0) & (totals >= self.min_occupancy)
        new = old.astype(np.float64)
        np.divide(sum_by(entry_of, sums, len(old)), totals[:, None], out=new, where=updated[:, None])
        return new, updated

    def _transitions(self, old: Transitions, counts: Floats, matrices: Bools) -> Transitions:
        chosen = matrices[owners_of(old.offsets)]
        return Transitions(old.sizes, _proportions(old.probabilities, old.row_of, counts, chosen, self.min_transition))


def variance_of_data(moments: Moments) -> Floats:
    """Each column's variance over all the frames. A constant column counts as 1, so that floors stay positive."""
    count = max(moments.occupancy.sum(), np.finfo(float).tiny)
    offset, mean_square = moments.sums.sum(0) / count, moments.squares.sum(0) / count
    variance = mean_square - offset**2
    return np.where(variance > 1e-12 * mean_square, variance, 1.0)


def _proportions(old: Floats, row_of: Ints, counts: Floats, chosen: Bools, lowest: float) -> Floats:
    """Counts as shares of their row. What was impossible stays so, and rows with no counts stay as they were."""
    totals = np.bincount(row_of, counts)[row_of]
    updated = chosen & (totals > 0)
    shares = np.where(old > 0, np.maximum(counts / np.where(updated, totals, 1), lowest), 0)
    return np.divide(shares, np.bincount(row_of, shares)[row_of], out=old.copy(), where=updated)


def _marked(indices: Ints, size: int) -> Bools:
    marks = np.zeros(size, bool)
    marks[indices] = True
    return marks
