"""What every system's tagger can do, and its file."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from asm.recording import Recording
from asm.settings import Settings
from asm.systems import tagger_class
from hmmkit import HmmkitError, Workers
from hmmkit.archive import reading_archive, write_archive
from hmmkit.arrays import Bools, Floats
from hmmkit.experiment import Step
from hmmkit.files import StrPath
from hmmkit.formats import Label
from hmmkit.settings import with_changes

if TYPE_CHECKING:
    from asm.corpus import Targets
    from asm.workspace import Workspace

_KIND, _VERSION = "tagger", 1


class Validation(NamedTuple):
    """How a tag did on held-out training artists: `songs` of the `labelled` ones have it."""

    songs: int
    labelled: int
    auc: float

    @property
    def at_chance(self) -> bool:
        """Whether guessing would do as well one time in twenty, by Mann and Whitney's test."""
        deviation = ((self.labelled + 1) / (12 * self.songs * (self.labelled - self.songs))) ** 0.5
        return bool(self.auc < 0.5 + 1.645 * deviation)


@dataclass(frozen=True, eq=False)
class Tagger(ABC):
    """Get one from `asm.train` or `asm.load`. Any number of threads may use it at once.

    A song has a tag if its score passes the tag's threshold. A new system defines the three abstract methods, and
    takes a line in asm/systems.py.
    """

    system: ClassVar[str]
    calibrated: ClassVar[bool] = False  # whether scores are probabilities
    settings: Settings
    tags: Sequence[str]
    thresholds: Floats

    @classmethod
    @abstractmethod
    def steps(cls, workspace: "Workspace", workers: Workers) -> list[Step]:
        """The steps that train one from a workspace's features. The last saves it as `model_file()`."""

    @classmethod
    @abstractmethod
    def restore(cls, content: dict[str, Any]) -> Self:
        """From its saved fields, in which dataclasses other than the settings have become dictionaries."""

    @abstractmethod
    def scores(self, recording: Recording) -> Floats:
        """A score for each tag."""

    def __post_init__(self) -> None:
        if np.shape(self.thresholds) != (len(self.tags),) or not all(isinstance(tag, str) for tag in self.tags):
            raise HmmkitError("each tag needs a name and a threshold")

    @classmethod
    def model_file(cls) -> str:
        """The model's name in an experiment folder."""
        return f"{cls.system}.model"

    @property
    def validation(self) -> dict[str, Validation]:
        """Each tag's record, if the system keeps one."""
        return {}

    @property
    def at_chance(self) -> list[str]:
        """The tags that the model failed to learn. They have scores, but are given to no song."""
        return [tag for tag, record in self.validation.items() if record.at_chance]

    def tag(self, path: StrPath) -> dict[str, float]:
        """Every tag's score for an audio file, best first."""
        return self.tag_recording(Recording(path, self.settings))

    def tag_recording(self, recording: Recording) -> dict[str, float]:
        """The same as `tag`, for a recording whose analysis may be shared with other taggers."""
        scores = self.scores(recording).tolist()
        if np.shape(scores) != (len(self.tags),) or not np.isfinite(scores).all():
            raise HmmkitError(f"{recording.path}: the model gives it no finite score; the model is damaged")
        return dict(sorted(zip(self.tags, scores, strict=True), key=lambda pair: -pair[1]))

    def passing(self, scores: dict[str, float]) -> dict[str, float]:
        """Those of a song's scores that pass their thresholds."""
        thresholds = dict(zip(self.tags, self._bars.tolist(), strict=True))
        return {tag: score for tag, score in scores.items() if score > thresholds[tag]}

    def decide(self, scores: Floats) -> Bools:
        """Which songs of a test set have which tags, from their scores (songs, tags)."""
        return scores > self._bars

    def transcribe(self, path: StrPath) -> list[Label]:
        """An audio file's acoustic units, with their times in seconds and their log scores."""
        raise HmmkitError(f"a model of the {self.system} system has no acoustic units; train one with --system asm")

    def save(self, path: StrPath) -> None:
        """Write one file, for `asm.load` and `asm tag -m`. It holds arrays and JSON, and no pickle."""
        write_archive(path, _KIND, _VERSION, {"system": self.system, "fields": asdict(self)})

    @property
    def _bars(self) -> Floats:
        return np.where(np.isin(self.tags, self.at_chance), np.inf, self.thresholds)


def load(path: StrPath | None = None) -> Tagger:
    """A tagger that `Tagger.save` or `asm train` wrote, or else the starter model. Loading one runs no code."""
    with reading_archive(_starter() if path is None else path, _KIND, _VERSION) as content:
        settings = with_changes(Settings(), content["fields"]["settings"])
        return tagger_class(content["system"]).restore(content["fields"] | {"settings": settings})


def _starter() -> Path:
    package = find_spec("asm_starter")
    if package is None or package.origin is None:
        raise HmmkitError(
            "no model was given, and the starter model is not installed; give -m MODEL, or in hmmkit's source "
            "folder run `pip install ./recipes/starter` (for non-commercial use)"
        )
    return Path(package.origin).with_name("starter.model")


def probabilities_of(log_odds: Floats) -> Floats:
    """The logistic function, in a form that cannot overflow."""
    return (1 + np.tanh(log_odds / 2)) / 2


def break_even(scores: Floats, targets: "Targets") -> Floats:
    """For each column of scores (songs, tags), the threshold that as many labelled songs pass as have the tag."""
    ordered = np.sort(np.where(targets.known, -scores, np.inf), axis=0)
    passing, columns = targets.labels.sum(axis=0), np.arange(len(targets.tags))
    return -(ordered[passing - 1, columns] + ordered[passing, columns]) / 2
