"""Every setting of the speech recogniser. The defaults were chosen on held-out training speakers, mostly AN4's."""

from dataclasses import dataclass, field
from typing import Literal

from hmmkit.errors import HmmkitError
from hmmkit.features.settings import FeatureSettings
from hmmkit.settings import require_range

Method = Literal["cmllr", "mllr", "map"]


@dataclass(frozen=True)
class UnitSettings:
    """The HMMs and their tying. Unset values grow with the hours of speech."""

    kind: Literal["phones", "words"] = "phones"
    states: int = 3  # in a phone
    word_states: int = 10  # in a whole word, unless its examples are too short
    context: Literal["none", "word-internal", "cross-word"] = "word-internal"
    questions: str | None = None  # a file; unset, they are clustered from the data
    split_gain: float | None = None  # the log-likelihood that a tree's branch must gain
    leaf_frames: float = 100.0

    def __post_init__(self) -> None:
        require_range(self, "states", "word_states", low=1, high=100)
        require_range(self, "split_gain", "leaf_frames", low=0)


@dataclass(frozen=True)
class TrainingSettings:
    """The passes of Baum-Welch, and the growth of the mixtures."""

    flat_passes: int = 5  # of Baum-Welch, from the flat start
    passes: int = 2  # after each doubling of the Gaussians, and each new set of speaker transforms
    monophone_gaussians: int = 4
    gaussians: int | None = None  # the most in a tied state; unset, it follows the hours of speech and the speakers
    frames_per_gaussian: float = 30.0
    variance_floor: float = 0.01  # as a share of the variance of all frames
    variance_prior: float = 30.0  # frames of the average variance that join each Gaussian's own
    mllt: bool = True  # learn a transform of the frames that suits them to diagonal variances
    adaptive_rounds: int = 3  # of speaker-adaptive training; 0 for none
    beam: float = 150.0

    def __post_init__(self) -> None:
        require_range(self, "flat_passes", "passes", "monophone_gaussians", "gaussians", low=1, high=1024)
        require_range(self, "frames_per_gaussian", "beam", low=0, above=True)
        require_range(self, "variance_floor", low=0, high=1, above=True)
        require_range(self, "variance_prior", "adaptive_rounds", low=0, high=1e6)


@dataclass(frozen=True)
class AdaptationSettings:
    """Each prior is a number of frames that pull towards no change, so that little speech does little."""

    methods: tuple[Method, ...] = ("cmllr",)
    rounds: int = 2  # of searching and adapting
    normalisation_prior: float = 20.0
    cmllr_prior: float = 100.0
    mllr_prior: float = 2000.0
    map_prior: float = 10.0

    def __post_init__(self) -> None:
        require_range(self, "rounds", low=1, high=100)
        priors = "normalisation_prior", "cmllr_prior", "mllr_prior", "map_prior"
        require_range(self, *priors, low=0, high=1e12, above=True)


@dataclass(frozen=True)
class LanguageSettings:
    """The n-gram that is estimated from the training text."""

    order: int = 3

    def __post_init__(self) -> None:
        require_range(self, "order", low=1, high=10)


@dataclass(frozen=True)
class DecodingSettings:
    """The search's weights and pruning. Beams are in natural log units."""

    lm_scale: float = 15.0
    penalty: float = 0.0  # added to the log score for each word
    beam: float = 300.0
    word_beam: float = 225.0
    max_active: int = 10_000
    lattice_beam: float = 100.0

    def __post_init__(self) -> None:
        require_range(self, "lm_scale", low=0, high=1e6)
        require_range(self, "penalty", low=-1e6, high=1e6)
        require_range(self, "beam", "word_beam", "max_active", "lattice_beam", low=0, above=True)


@dataclass(frozen=True)
class Settings:
    """features.rate is lowered to the training audio's, if that is less."""

    features: FeatureSettings = field(default_factory=lambda: FeatureSettings(rate=16000))
    units: UnitSettings = field(default_factory=UnitSettings)
    training: TrainingSettings = field(default_factory=TrainingSettings)
    adaptation: AdaptationSettings = field(default_factory=AdaptationSettings)
    language: LanguageSettings = field(default_factory=LanguageSettings)
    decoding: DecodingSettings = field(default_factory=DecodingSettings)

    def __post_init__(self) -> None:
        try:
            require_range(self.features, "hop", low=0.001)
            require_range(self.features, "width", low=1, high=256)  # a transform's sums grow with its cube
        except HmmkitError as error:
            raise HmmkitError(f"features.{error}") from None

    @property
    def context(self) -> Literal["none", "word-internal", "cross-word"]:
        """The context in force: whole words have none."""
        return "none" if self.units.kind == "words" else self.units.context
