"""Every setting of the tagger. The defaults are the paper's where it gives them; docs/tagging.md has the rest."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from hmmkit import HmmkitError
from hmmkit.features import FeatureSettings
from hmmkit.files import StrPath
from hmmkit.settings import read_settings, require_range


@dataclass(frozen=True)
class SegmentSettings:
    """The first, unsupervised cut of the bootstrap songs. Lengths are in frames."""

    songs: int = 150
    cepstra: int = 8
    rule: Literal["count", "penalty", "distortion"] = "count"
    mean_length: float = 9.0  # for "count"
    penalty: float = 3000.0  # for "penalty": the squared distance that a cut must save
    distortion: float = 500.0  # for "distortion": the mean squared distance from the centroids
    min_length: int = 3
    max_length: int = 100

    def __post_init__(self) -> None:
        require_range(self, "songs", "cepstra", "min_length", "mean_length", low=1)
        require_range(self, "penalty", "distortion", low=0, high=1e30)
        require_range(self, "max_length", low=2 * self.min_length - 1)  # or some lengths could not be cut at all


@dataclass(frozen=True)
class UnitSettings:
    """The acoustic segment models, their training and their decoding."""

    count: int = 128
    states: int = 3
    gaussians: int = 16
    frames_per_gaussian: float = 20.0
    variance_floor: float = 0.01  # as a share of the variance of all frames
    rounds: int = 3
    passes: int = 2  # of Baum-Welch: in each round, and for each doubling of the Gaussians in the bootstrap
    training_beam: float = 250.0
    decoding_beam: float = float("inf")
    selection: float = float("inf")  # the margin of Gaussian selection in decoding
    insertion_penalty: float = 0.0  # added to the log score for each unit

    def __post_init__(self) -> None:
        require_range(self, "count", "states", "gaussians", "rounds", "passes", low=1, high=1024)
        require_range(self, "frames_per_gaussian", "training_beam", "decoding_beam", "selection", low=0, above=True)
        require_range(self, "variance_floor", low=0, high=1, above=True)
        require_range(self, "insertion_penalty", low=-1e6, high=1e6)


@dataclass(frozen=True)
class LsaSettings:
    """Latent semantic analysis of the counts."""

    dimensions: int = 250

    def __post_init__(self) -> None:
        require_range(self, "dimensions", low=1)


@dataclass(frozen=True)
class SvmSettings:
    """The SVMs of the `asm` system and its controls."""

    costs: tuple[float, ...] = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0)  # the values of C to choose among
    folds: int = 4

    def __post_init__(self) -> None:
        require_range(self, "folds", low=2)
        if not self.costs or not all(0 < cost <= 1e6 for cost in self.costs):
            raise HmmkitError(f"costs is {list(self.costs)}, but must be numbers above 0 and at most 1e6")


@dataclass(frozen=True)
class SmlSettings:
    """Mixture hierarchies."""

    song_gaussians: int = 16
    tag_gaussians: int = 8
    iterations: int = 20
    tag_iterations: int = 3
    variance_floor: float = 0.01  # as a share of the song's variance
    scoring: Literal["ratio", "multinomial"] = "ratio"

    def __post_init__(self) -> None:
        require_range(self, "song_gaussians", "tag_gaussians", "iterations", "tag_iterations", low=1, high=1024)
        require_range(self, "variance_floor", low=0, high=1, above=True)


@dataclass(frozen=True)
class FusionSettings:
    """The default system's kernel map, SVMs and sharing between tags."""

    landmarks: int = 1024  # the most training songs that a model keeps
    cost: float = 0.3
    sharing: tuple[float, ...] = (0.0, 0.25, 0.5, 0.75)  # the shares to choose among, of a score from related tags
    folds: int = 5

    def __post_init__(self) -> None:
        require_range(self, "landmarks", low=2, high=8192)
        require_range(self, "cost", low=0, high=1e6, above=True)
        require_range(self, "folds", low=2)
        if not self.sharing or not all(0 <= share <= 1 for share in self.sharing):
            raise HmmkitError(f"sharing is {list(self.sharing)}, but must be numbers from 0 to 1")


@dataclass(frozen=True)
class Settings:
    """All the sections, as in a `--config` file. Change one with `dataclasses.replace`."""

    seed: int = 0
    features: FeatureSettings = field(default_factory=FeatureSettings)
    segments: SegmentSettings = field(default_factory=SegmentSettings)
    units: UnitSettings = field(default_factory=UnitSettings)
    lsa: LsaSettings = field(default_factory=LsaSettings)
    svm: SvmSettings = field(default_factory=SvmSettings)
    sml: SmlSettings = field(default_factory=SmlSettings)
    fusion: FusionSettings = field(default_factory=FusionSettings)

    def __post_init__(self) -> None:
        require_range(self, "seed", low=0, high=2**32 - 1)
        if self.segments.min_length < self.units.states:
            raise HmmkitError(
                f"segments.min_length is {self.segments.min_length}, but a unit needs a frame for each of its "
                f"{self.units.states} states; raise it"
            )


def settings_from(config: Settings | StrPath | None) -> Settings:
    """From a TOML file, or from the name of one in asm/conf."""
    if config is None or isinstance(config, Settings):
        return config or Settings()
    named = {path.stem: path for path in Path(__file__).with_name("conf").glob("*.toml")}
    if not Path(config).is_file() and not Path(config).suffix and config not in named:
        raise HmmkitError(f"{config}: this is neither a file nor one of the names {', '.join(sorted(named))}")
    return read_settings(config if Path(config).is_file() else named.get(str(config), config), Settings())
