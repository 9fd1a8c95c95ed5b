"""Audio to views, views to similarities with the landmark songs, and those to a probability for each tag."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from asm.fusion.landmarks import Landmarks
from asm.fusion.summaries import joined
from asm.fusion.views import Views
from asm.recording import Recording
from asm.reed_lee.tokenizer import Tokenizer
from asm.tagger import Tagger, Validation, probabilities_of
from hmmkit import HmmkitError, Workers
from hmmkit.arrays import Floats
from hmmkit.blas import one_blas_thread
from hmmkit.experiment import Step
from hmmkit.files import StrPath
from hmmkit.formats import Label

if TYPE_CHECKING:
    from asm.workspace import Workspace


@dataclass(frozen=True, eq=False)
class FusionTagger(Tagger):
    """The default system. Its scores are calibrated probabilities."""

    system = "fusion"
    calibrated = True
    views: Views
    landmarks: Landmarks
    weights: Floats  # (tags, landmarks), for log odds
    biases: Floats
    records: list[Validation]

    @classmethod
    def steps(cls, workspace: "Workspace", workers: Workers) -> list[Step]:
        from asm.fusion.stages import steps

        return steps(workspace, workers)

    @classmethod
    def restore(cls, content: dict[str, Any]) -> Self:
        content["views"], content["landmarks"] = Views.restore(content["views"]), Landmarks(**content["landmarks"])
        content["records"] = [Validation(*record) for record in content["records"]]
        return cls(**content)

    def __post_init__(self) -> None:
        super().__post_init__()
        tags = len(self.tags)
        shapes = self.weights.shape, self.biases.shape, len(self.records)
        if shapes != ((tags, len(self.landmarks.songs)), (tags,), tags):
            raise HmmkitError("the tagger's weights were not made for its tags and landmarks")
        if not all(0 < each.songs < each.labelled and 0 <= each.auc <= 1 for each in self.records):
            raise HmmkitError("a tag's record of validation is impossible")

    @property
    def validation(self) -> dict[str, Validation]:
        return dict(zip(self.tags, self.records, strict=True))

    def scores(self, recording: Recording) -> Floats:
        """Each tag's probability."""
        vector = joined(*self.views.of(self._tokenizer, recording).values())
        with one_blas_thread():
            return probabilities_of(self.weights @ self.landmarks.similarities(vector[None])[0] + self.biases)

    def transcribe(self, path: StrPath) -> list[Label]:
        return self._tokenizer.labels(Recording(path, self.settings).frames)

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer(self.views.models, self.settings)
