"""The plainest control: each song's feature means and deviations, through the same SVMs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from asm.recording import Recording
from asm.svm import Classifiers
from asm.tagger import Tagger
from hmmkit import Workers
from hmmkit.arrays import Floats
from hmmkit.experiment import Step

if TYPE_CHECKING:
    from asm.workspace import Workspace


@dataclass(frozen=True, eq=False)
class StatisticsTagger(Tagger):
    """The `mfcc` control. `scales` standardise a song's statistics."""

    system = "mfcc"
    scales: Floats
    classifiers: Classifiers

    @classmethod
    def steps(cls, workspace: "Workspace", workers: Workers) -> list[Step]:
        def fit() -> Tagger:
            vectors, targets = np.array(workspace.map(_statistics, workers, "statistics")), workspace.targets
            # Vectors get a length of about 1, like those of the other systems, so that the same values of C serve.
            scales = 1 / np.maximum(vectors.std(axis=0), 1e-9) / np.sqrt(vectors.shape[1])
            classifiers = Classifiers.fit(vectors * scales, targets, workspace.settings.svm, workers)
            return cls(workspace.settings, targets.tags, np.zeros(len(targets.tags)), scales, classifiers)

        return [workspace.fitting_step(cls, fit)]

    @classmethod
    def restore(cls, content: dict[str, Any]) -> Self:
        content["classifiers"] = Classifiers(**content["classifiers"])
        return cls(**content)

    def scores(self, recording: Recording) -> Floats:
        return self.classifiers.scores(_statistics(recording) * self.scales)


def _statistics(recording: Recording) -> Floats:
    def compute() -> Floats:
        return np.concatenate([recording.frames.mean(axis=0, dtype=float), recording.frames.std(axis=0, dtype=float)])

    return recording.derived("statistics", None, compute, keep=True)
