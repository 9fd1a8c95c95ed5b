"""What every system's tagger can do, and its file."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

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


@dataclass(frozen=True, eq=False)
class Tagger(ABC):
    """Get one from `asm.train` or `asm.load`. Any number of threads may use it at once.

    A song has a tag if its score passes the tag's threshold. A new system defines the three abstract methods, and
    takes a line in asm/systems.py.
    """

    system: ClassVar[str]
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
        return f"{cls.system}.model"

    def tag(self, path: StrPath) -> dict[str, float]:
        """Every tag's score for an audio file, best first."""
        scores = self.scores(Recording(path, self.settings)).tolist()
        if np.shape(scores) != (len(self.tags),) or not np.isfinite(scores).all():
            raise HmmkitError(f"{path}: the model gives it no finite score; the model is damaged")
        return dict(sorted(zip(self.tags, scores, strict=True), key=lambda pair: -pair[1]))

    def passing(self, scores: dict[str, float]) -> dict[str, float]:
        """Those of a song's scores that pass their thresholds."""
        thresholds = dict(zip(self.tags, self.thresholds.tolist(), strict=True))
        return {tag: score for tag, score in scores.items() if score > thresholds[tag]}

    def decide(self, scores: Floats) -> Bools:
        """Which songs of a test set have which tags, from their scores (songs, tags)."""
        return scores > self.thresholds

    def transcribe(self, path: StrPath) -> list[Label]:
        """An audio file's acoustic units, with their times in seconds and their log scores."""
        raise HmmkitError(f"a model of the {self.system} system has no acoustic units; train one with --system asm")

    def save(self, path: StrPath) -> None:
        write_archive(path, _KIND, _VERSION, {"system": self.system, "fields": asdict(self)})


def load(path: StrPath) -> Tagger:
    """A tagger that `Tagger.save` or `asm train` wrote. Loading one runs no code."""
    with reading_archive(path, _KIND, _VERSION) as content:
        settings = with_changes(Settings(), content["fields"]["settings"])
        return tagger_class(content["system"]).restore(content["fields"] | {"settings": settings})


def break_even(scores: Floats, targets: "Targets") -> Floats:
    """For each column of scores (songs, tags), the threshold that as many labelled songs pass as have the tag."""
    ordered = np.sort(np.where(targets.known, -scores, np.inf), axis=0)
    passing, columns = targets.labels.sum(axis=0), np.arange(len(targets.tags))
    return -(ordered[passing - 1, columns] + ordered[passing, columns]) / 2
