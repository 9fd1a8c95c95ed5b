"""Estimators for real-valued frames."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from hmmkit.arrays import Floats, Ints
from hmmkit.hmm.base import BaseHMM
from hmmkit.hmm.covariances import TYPES, Covariances
from hmmkit.hmm.densities import REALS, Gaussians
from hmmkit.hmm.initial import Guess, group_means
from hmmkit.hmm.model import Update
from hmmkit.hmm.parameters import distributions, flat, flat_prior, floats, numbers, one_of, prior, whole
from hmmkit.kernels.dense_gaussians import Rule
from hmmkit.kernels.dense_update import share_counts

_FRAMES_A_GAUSSIAN = 2


class _GaussianModel(BaseHMM):
    """What the two share. Internally there is a row for each Gaussian."""

    covariance_type: str
    min_covar: float
    means_prior: Any
    means_weight: Any
    covars_prior: Any
    covars_weight: Any

    means_: Floats
    _covars_: Floats

    _domain = REALS
    _about_old_means: ClassVar[bool]  # where covariances are measured from

    @property
    def _shape(self) -> tuple[int, ...]:
        """The axes of means_ but for the last."""
        raise NotImplementedError

    def _weights(self) -> Floats:
        raise NotImplementedError

    def _covars_prior(self, covariances: Covariances) -> tuple[Any, Any]:
        """What the prior adds to the sum of squares of each entry of covars_, and to its count of frames."""
        raise NotImplementedError

    def _layout_settings(self) -> tuple[Any, ...]:
        return *super()._layout_settings(), self.covariance_type, *self._shape

    def _check_settings(self) -> None:
        super()._check_settings()
        one_of(self.covariance_type, "covariance_type", *TYPES)
        numbers(self.min_covar, "min_covar", (), lowest=0)

    def _covariances(self, width: int) -> Covariances:
        return Covariances(self.covariance_type, self._shape, width)

    def _emission(self) -> Gaussians:
        means = numbers(self.means_, "means_", (*self._shape, None))
        self.n_features = width = means.shape[-1]
        covariances = self._covariances(width)
        covars = covariances.checked(self._covars_).reshape(covariances.stored)
        return Gaussians(self._weights(), means.reshape(-1, width), covars)

    def _start_gaussians(self, letters: set[str], guess: Guess, groups: Ints) -> None:
        """Each Gaussian starts from its group of the sample, its variance with one more frame of the whole."""
        survey, count = guess.survey, math.prod(self._shape)
        width = len(survey.mean)
        if "m" in letters:
            means = group_means(survey.frames, groups, count, survey.mean)
            self.means_ = means.reshape(*self._shape, width)
        if "c" in letters:
            variances = np.tile(survey.variance, (count, 1))
            if "m" in letters and guess.first:
                variances = group_means((survey.frames - means[groups]) ** 2, groups, count, survey.variance, 1)
            self._covars_ = self._covariances(width).from_variances(np.maximum(variances, self.min_covar))

    def _updates(self, emission: Gaussians) -> Iterator[Update]:
        covariances, gaussians = self._covariances(emission.width), self._shape
        shape, scatter, frames = (*gaussians, emission.width), 0.0, 0.0
        if moves_means := "m" in self.params:
            self.means_ = emission.means.reshape(shape)
        if moves_covars := "c" in self.params:
            self._covars_ = emission.covars.reshape(covariances.shape)
            scatter, frames = self._covars_prior(covariances)
        priors = (
            flat_prior(self.means_prior, "means_prior", shape),
            flat_prior(self.means_weight, "means_weight", gaussians, lowest=0),
            flat(scatter, covariances.shape),
            flat(frames, covariances.shape),
        )
        yield emission.update_by(Rule(*priors, float(self.min_covar), moves_means, moves_covars, self._about_old_means))

    def _draw(self, emission: Gaussians, states: Ints, rng: np.random.Generator) -> Floats:
        return emission.draw(states, rng)

    def _free_parameters(self, emission: Gaussians) -> int:
        covars = self._covariances(emission.width).free_parameters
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
    _about_old_means = False

    @property
    def covars_(self) -> Floats:
        """A matrix for each state, whatever the type."""
        given = self._covars_
        if hasattr(self, "means_") or self.covariance_type != "spherical":
            width = np.shape(getattr(self, "means_", given))[-1]
        else:
            width = self.n_features or 1
        matrices = self._covariances(width).written_out(given)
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

    def _covars_prior(self, covariances: Covariances) -> tuple[Any, Any]:
        shape, matrices = covariances.shape, covariances.matrices
        scatter = prior(self.covars_prior, "covars_prior", shape)
        weight = prior(self.covars_weight, "covars_weight", (*shape[:-2], 1, 1) if matrices else shape)
        frames = weight - (covariances.width if matrices else 1)
        columns = 1 if matrices else covariances.sharing
        return columns * scatter, columns * frames * (frames > 0)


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
    _about_old_means = True  # as in hmmlearn. That too never lowers the likelihood

    @property
    def covars_(self) -> Floats:
        """In the shape of the covariance type."""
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

    def _updates(self, emission: Gaussians) -> Iterator[Update]:
        yield from super()._updates(emission)
        if "w" in self.params:
            self.weights_ = emission.weights
            concentration = flat_prior(self.weights_prior, "weights_prior", self._shape)
            yield lambda statistics: share_counts(emission.counts(statistics), concentration, emission.weights)

    def _covars_prior(self, covariances: Covariances) -> tuple[Any, Any]:
        shape, means = covariances.shape, covariances.sharing  # each mean has a normal prior
        if not covariances.matrices:  # inverse gamma, with shape covars_prior and scale covars_weight
            alpha = prior(-means / 2 - 1 if self.covars_prior is None else self.covars_prior, "covars_prior", shape)
            beta = prior(0 if self.covars_weight is None else self.covars_weight, "covars_weight", shape)
            return 2 * beta, means + 2 * (alpha + 1)
        # Inverse Wishart, with scale covars_prior and covars_weight degrees of freedom.
        scale = prior(0 if self.covars_prior is None else self.covars_prior, "covars_prior", shape)
        if self.covars_weight is None:
            return scale, 0.0
        freedom = np.asarray(prior(self.covars_weight, "covars_weight", shape[:-2]))[..., None, None]
        return scale, means + covariances.width + 1 + freedom
