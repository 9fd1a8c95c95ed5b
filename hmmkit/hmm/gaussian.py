"""Estimators for real-valued frames."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from hmmkit.arrays import Floats, Ints
from hmmkit.errors import HmmkitError
from hmmkit.hmm.base import BaseHMM
from hmmkit.hmm.densities import REALS, Gaussians
from hmmkit.hmm.initial import Guess, group_means
from hmmkit.hmm.parameters import distributions, floats, numbers, one_of, prior, proportions, visited, whole
from hmmkit.training.statistics import Moments
from hmmkit.training.update import variance_of_data

_RELATIVE_FLOOR = 1e-9  # of a column's variance over all the data
_FRAMES_A_GAUSSIAN = 2


class _GaussianModel(BaseHMM):
    """Internally there is a row for each Gaussian, whose covariance is a vector or a matrix."""

    covariance_type: str
    min_covar: float
    means_prior: Any
    means_weight: Any
    covars_prior: Any
    covars_weight: Any

    means_: Floats
    _covars_: Floats

    _domain = REALS

    @property
    def _shape(self) -> tuple[int, ...]:
        """The axes of means_ but for the last."""
        raise NotImplementedError

    def _weights(self) -> Floats:
        raise NotImplementedError

    def _covariances(self, scatter: Floats, pull: Floats, occupancy: Floats) -> tuple[Floats, Floats]:
        """The numerator and denominator of the new covars_, from the prior, the data, and the mean's prior."""
        raise NotImplementedError

    def _scatter_centres(self, old: Floats, new: Floats) -> Floats:
        return new

    def _layout_settings(self) -> tuple[Any, ...]:
        return *super()._layout_settings(), self.covariance_type, *self._shape

    def _check_settings(self) -> None:
        super()._check_settings()
        one_of(self.covariance_type, "covariance_type", "diag", "spherical", "tied", "full")
        numbers(self.min_covar, "min_covar", (), lowest=0)

    def _covars_shape(self, width: int) -> tuple[int, ...]:
        tail = {"spherical": (), "diag": (width,)}.get(self.covariance_type, (width, width))
        return *(self._shape[:-1] if self.covariance_type == "tied" else self._shape), *tail

    def _compact(self, width: int) -> Floats:
        """covars_ in the shape of its type. The same values written out at greater length are accepted too."""
        given, shape = floats(self._covars_, "covars_"), self._covars_shape(width)
        compact = given
        if given.shape == (*self._shape, width, width) != shape:
            tied = self.covariance_type == "tied"
            compact = given[..., 0, :, :] if tied else given.diagonal(0, -2, -1)
            if (given != (compact[..., None, :, :] if tied else compact[..., None] * np.eye(width))).any():
                raise HmmkitError(f'covars_ holds matrices that covariance_type="{self.covariance_type}" rules out')
        if self.covariance_type == "spherical" and compact.shape[:-1] == shape and (compact == compact[..., :1]).all():
            compact = compact[..., 0]
        return numbers(compact, "covars_", shape)

    def _each_gaussian(self, compact: Floats, width: int) -> Floats:
        if self.covariance_type == "spherical":
            return np.repeat(compact.reshape(-1, 1), width, axis=1)
        if self.covariance_type == "tied":
            return np.repeat(compact.reshape(-1, width, width), self._shape[-1], axis=0)
        return compact.reshape(-1, *compact.shape[len(self._shape) :])

    def _pooled(self, values: Floats) -> Floats:
        """Sum a vector or matrix for each Gaussian into the shape of covars_."""
        values = values.reshape(*self._shape, *values.shape[1:])
        axis = {"spherical": -1, "tied": -3}.get(self.covariance_type)
        return values if axis is None else values.sum(axis)

    def _emission(self) -> Gaussians:
        means = numbers(self.means_, "means_", (*self._shape, None))
        self.n_features = width = means.shape[-1]
        return Gaussians(self._weights(), means.reshape(-1, width), self._each_gaussian(self._compact(width), width))

    def _start_gaussians(self, letters: set[str], guess: Guess, groups: Ints) -> None:
        """Each Gaussian starts from its group of the sample, its variance with one more frame of the whole."""
        survey, count = guess.survey, int(np.prod(self._shape))
        width = len(survey.mean)
        if "m" in letters:
            means = group_means(survey.frames, groups, count, survey.mean)[0]
            self.means_ = means.reshape(*self._shape, width)
        if "c" in letters:
            variances = np.tile(survey.variance, (count, 1))
            if "m" in letters and guess.first:
                variances = group_means((survey.frames - means[groups]) ** 2, groups, count, survey.variance, 1)[0]
            variances = np.maximum(variances, self.min_covar)
            full = self.covariance_type in ("full", "tied")
            sharing = {"spherical": width, "tied": self._shape[-1]}.get(self.covariance_type, 1)
            self._covars_ = self._pooled(variances[:, :, None] * np.eye(width) if full else variances) / sharing

    def _update(self, emission: Gaussians, statistics: Floats) -> Floats:
        occupancy, sums, squares = emission.unfold(statistics)
        shape, seen = (*self._shape, emission.width), visited(occupancy)
        target = np.broadcast_to(prior(self.means_prior, "means_prior", shape), shape).reshape(sums.shape)
        target = target - emission.centre
        weight = np.broadcast_to(prior(self.means_weight, "means_weight", self._shape), self._shape).reshape(-1, 1)
        old = new = emission.means - emission.centre
        if "m" in self.params:
            new = np.divide(sums + weight * target, occupancy[:, None] + weight, out=old.copy(), where=seen[:, None])
            self.means_ = np.where(seen[:, None], new + emission.centre, emission.means).reshape(shape)
        if "c" in self.params:

            def outer(a: Floats, b: Floats) -> Floats:
                return (a[:, :, None] * b[:, None] + b[:, :, None] * a[:, None]) / 2 if emission.full else a * b

            centres = self._scatter_centres(old, new)
            scatter = squares - outer(centres, 2 * sums - centres * occupancy[:, None])
            pull = outer(weight * (new - target), new - target)
            # A spherical variance counts every column of every frame, and a tied one each of its Gaussians.
            counts = self._pooled(
                np.repeat(occupancy, emission.width).reshape(-1, *[1] * emission.full, emission.width)
            )
            counts = counts[..., :1] if emission.full else counts
            top, bottom = self._covariances(self._pooled(scatter), self._pooled(pull), counts)
            usable = np.broadcast_to((counts > 1e-15 * occupancy.sum()) & (bottom > 0), top.shape)
            covars = np.divide(top, bottom, out=self._compact(emission.width), where=usable)
            diagonal = squares.diagonal(0, 1, 2) if emission.full else squares
            spread = variance_of_data(Moments(emission.centre, np.column_stack([occupancy, sums, diagonal])))
            floor = np.maximum(_RELATIVE_FLOOR * spread, self.min_covar)
            self._covars_ = np.where(usable, self._floored(covars, floor), covars)
        return occupancy.reshape(self.n_components, -1).sum(1)

    def _floored(self, covars: Floats, floor: Floats) -> Floats:
        """The likeliest covariances whose variance in no direction is below the floor's."""
        if self.covariance_type in ("spherical", "diag"):
            return np.maximum(covars, floor if self.covariance_type == "diag" else floor.min())
        try:
            np.linalg.cholesky(covars - np.diag(floor))
        except np.linalg.LinAlgError:
            scale = np.outer(np.sqrt(floor), np.sqrt(floor))
            values, vectors = np.linalg.eigh(covars / scale)
            lift = (vectors * np.maximum(1 - values, 0)[..., None, :]) @ vectors.swapaxes(-1, -2)
            return covars + (lift + lift.swapaxes(-1, -2)) / 2 * scale
        return covars

    def _draw(self, emission: Gaussians, states: Ints, rng: np.random.Generator) -> Floats:
        return emission.draw(states, rng)

    def _free_parameters(self, emission: Gaussians) -> int:
        width, covars = emission.width, int(np.prod(self._covars_shape(emission.width)))
        covars = covars // width * (width + 1) // 2 if emission.full else covars
        return emission.means.size + covars + emission.weights.size - self.n_components


@dataclass(eq=False, repr=False)
class GaussianHMM(_GaussianModel):
    """One Gaussian a state. See BaseHMM for the settings that hmmlearn lacks.

    By default there is no prior, and variances stay above a billionth of their column's, so that results do not
    depend on the data's units. `min_covar` and the priors are in the data's units.

    Attributes:
        means_: (states, n_features).
        covars_: Read as (states, n_features, n_features) for every type. Set it in that shape, or as (states,) if
            "spherical", (states, n_features) if "diag", or (n_features, n_features) if "tied".

    >>> model = GaussianHMM(2, topology="left-to-right").fit([0.1, 0.0, 0.2, 5.0, 5.2])
    >>> model.means_.round(2).tolist()
    [[0.1], [5.1]]
    """

    n_components: int = 1
    covariance_type: str = "diag"
    min_covar: float = 0.0
    startprob_prior: Any = 1.0
    transmat_prior: Any = 1.0
    means_prior: Any = 0
    means_weight: Any = 0
    covars_prior: Any = 0.0
    covars_weight: Any = 1
    algorithm: str = "viterbi"
    random_state: Any = None
    n_iter: int = 10
    tol: float = 1e-2
    verbose: bool = False
    params: str = "stmc"
    init_params: str = "stmc"
    implementation: str = "log"

    _kind = "GaussianHMM"
    _parameters: ClassVar = {"s": "startprob_", "t": "transmat_", "m": "means_", "c": "_covars_"}

    @property
    def covars_(self) -> Floats:
        given = self._covars_
        if hasattr(self, "means_") or self.covariance_type != "spherical":
            width = np.shape(getattr(self, "means_", given))[-1]
        else:
            width = self.n_features or 1
        each = self._each_gaussian(self._compact(width), width)
        matrices = each if each.ndim == 3 else each[:, :, None] * np.eye(width)
        if self.covariance_type == "full" and getattr(given, "shape", None) == matrices.shape:
            return given
        return matrices

    @covars_.setter
    def covars_(self, covars: Any) -> None:
        self._covars_ = floats(covars, "covars_")

    @property
    def _shape(self) -> tuple[int, ...]:
        return (self.n_components,)

    def _weights(self) -> Floats:
        return np.ones((self.n_components, 1))

    def _initialise(self, letters: set[str], guess: Guess) -> None:
        self._start_gaussians(letters, guess, guess.groups if "m" in letters else guess.survey.labels)

    def _covariances(self, scatter: Floats, pull: Floats, occupancy: Floats) -> tuple[Floats, Floats]:
        width, kind = self.n_features or 1, self.covariance_type
        added = prior(self.covars_prior, "covars_prior", scatter.shape)
        weight = prior(self.covars_weight, "covars_weight", occupancy.shape)
        frames = np.maximum(weight - (width if kind in ("full", "tied") else 1), 0)
        columns = width if kind == "spherical" else 1
        return scatter + pull + columns * added, occupancy + columns * frames


@dataclass(eq=False, repr=False)
class GMMHMM(_GaussianModel):
    """A mixture of `n_mix` Gaussians a state. See GaussianHMM for the defaults, and BaseHMM for further settings.

    "tied" shares one matrix among the Gaussians of a state. A state with too few frames for all its Gaussians
    starts with the weight zero for some.

    Attributes:
        weights_: (states, n_mix).
        means_: (states, n_mix, n_features).
        covars_: (states, n_mix) if "spherical", with one more axis of n_features if "diag" and two if "full", or
            (states, n_features, n_features) if "tied".
    """

    n_components: int = 1
    n_mix: int = 1
    min_covar: float = 0.0
    startprob_prior: Any = 1.0
    transmat_prior: Any = 1.0
    weights_prior: Any = 1.0
    means_prior: Any = 0.0
    means_weight: Any = 0.0
    covars_prior: Any = None
    covars_weight: Any = None
    algorithm: str = "viterbi"
    covariance_type: str = "diag"
    random_state: Any = None
    n_iter: int = 10
    tol: float = 1e-2
    verbose: bool = False
    params: str = "stmcw"
    init_params: str = "stmcw"
    implementation: str = "log"

    _kind = "GMMHMM"
    _parameters: ClassVar = {"s": "startprob_", "t": "transmat_", "m": "means_", "c": "_covars_", "w": "weights_"}

    @property
    def covars_(self) -> Floats:
        return self._covars_

    @covars_.setter
    def covars_(self, covars: Any) -> None:
        self._covars_ = floats(covars, "covars_")

    @property
    def _shape(self) -> tuple[int, ...]:
        return self.n_components, self.n_mix

    def _check_settings(self) -> None:
        super()._check_settings()
        whole(self.n_mix, "n_mix")

    def _weights(self) -> Floats:
        return distributions(self.weights_, "weights_", self._shape)

    def _initialise(self, letters: set[str], guess: Guess) -> None:
        groups, used = np.full(len(guess.survey.frames), -1), np.ones(self._shape)
        if "m" in letters:
            states = guess.mixture_groups(self.n_mix)
            for state in range(self.n_components):
                members = np.flatnonzero(states == state)
                size = min(self.n_mix, max(len(members) // _FRAMES_A_GAUSSIAN, 1))
                groups[members] = state * self.n_mix + guess.cluster(guess.survey.standardised[members], size, tries=1)
                used[state, size:] = 0
        self._start_gaussians(letters, guess, groups)
        if "w" in letters:
            self.weights_ = used / used.sum(1, keepdims=True)

    def _update(self, emission: Gaussians, statistics: Floats) -> Floats:
        occupancy = super()._update(emission, statistics)
        if "w" in self.params:
            counts = statistics[:, 0].reshape(self._shape)
            self.weights_ = proportions(emission.weights, counts, self.weights_prior, "weights_prior")
        return occupancy

    def _scatter_centres(self, old: Floats, new: Floats) -> Floats:
        """As in hmmlearn, covariances are updated before means. That too never lowers the likelihood."""
        return old

    def _covariances(self, scatter: Floats, pull: Floats, occupancy: Floats) -> tuple[Floats, Floats]:
        width, kind = self.n_features or 1, self.covariance_type
        means = {"spherical": width, "tied": self.n_mix}.get(kind, 1)  # each has a normal prior
        if kind in ("spherical", "diag"):  # inverse gamma, with shape covars_prior and scale covars_weight
            flat = -means / 2 - 1
            alpha = prior(flat if self.covars_prior is None else self.covars_prior, "covars_prior", scatter.shape)
            beta = prior(0 if self.covars_weight is None else self.covars_weight, "covars_weight", scatter.shape)
            return scatter + pull + 2 * beta, occupancy + (means + 2 * (alpha + 1))
        # Inverse Wishart, with scale covars_prior and covars_weight degrees of freedom.
        scale = prior(0 if self.covars_prior is None else self.covars_prior, "covars_prior", scatter.shape)
        if self.covars_weight is None:
            return scatter + pull + scale, occupancy
        freedom = prior(self.covars_weight, "covars_weight", scatter.shape[:-2])[..., None, None]
        return scatter + pull + scale, occupancy + (means + width + 1 + freedom)
