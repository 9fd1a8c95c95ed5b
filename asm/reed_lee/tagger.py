"""Reed and Lee's tagger, and its two controls that forget the order of the units."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from asm.recording import Recording
from asm.reed_lee.lsa import Lsa, count_terms
from asm.reed_lee.tokenizer import Tokenizer
from asm.svm import Classifiers
from asm.tagger import Tagger
from hmmkit import HmmkitError, Workers
from hmmkit.arrays import Floats, Ints
from hmmkit.experiment import Step
from hmmkit.files import StrPath
from hmmkit.formats import Label
from hmmkit.models import ModelSet, models_from

if TYPE_CHECKING:
    from asm.workspace import Workspace


@dataclass(frozen=True, eq=False)
class UnitTagger(Tagger):
    """Audio to units, units to a vector, and the vector to a score for each tag."""

    system = "asm"
    bigrams: ClassVar[bool] = True
    models: ModelSet
    lsa: Lsa
    classifiers: Classifiers

    @classmethod
    def steps(cls, workspace: "Workspace", workers: Workers) -> list[Step]:
        from asm.reed_lee.stages import ClassifierStages, TokenizerStages

        return TokenizerStages(workspace, workers).steps() + ClassifierStages(cls, workspace, workers).steps()

    @classmethod
    def restore(cls, content: dict[str, Any]) -> Self:
        content["models"], content["lsa"] = models_from(content["models"]), Lsa(**content["lsa"])
        content["classifiers"] = Classifiers(**content["classifiers"])
        return cls(**content)

    @staticmethod
    def arrange(tokens: Ints) -> Ints:
        """The order in which a song's units are counted."""
        return tokens

    def __post_init__(self) -> None:
        super().__post_init__()
        units = len(self.models.units)
        if self.lsa.basis.shape[:-1] != (units + self.bigrams * units**2,):
            raise HmmkitError("the tagger's units and LSA were not made for each other")
        self.classifiers.check(len(self.tags), self.lsa.basis.shape[1])

    def scores(self, recording: Recording) -> Floats:
        terms = count_terms(self.arrange(self._tokenizer.tokens(recording)), len(self.models.units), self.bigrams)
        return self.classifiers.scores(self.lsa.project(terms))

    def transcribe(self, path: StrPath) -> list[Label]:
        return self._tokenizer.labels(Recording(path, self.settings).frames)

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer(self.models, self.settings)


class UnigramTagger(UnitTagger):
    """The control with no bigrams."""

    system = "unigrams"
    bigrams = False


class ShuffledTagger(UnitTagger):
    """The control that counts each song's units in a random order."""

    system = "shuffled"

    @staticmethod
    def arrange(tokens: Ints) -> Ints:
        # Seeded by the song itself, so that its score does not depend on which others are tagged with it.
        return np.random.default_rng(zlib.crc32(tokens.tobytes())).permutation(tokens)
