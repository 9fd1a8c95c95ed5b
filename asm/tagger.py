"""A trained tagger, and its file."""

from dataclasses import asdict, dataclass

import numpy as np

from asm.lsa import Lsa, count_terms
from asm.settings import Settings
from asm.svm import Classifiers
from asm.tokenizer import Tokenizer
from hmmkit import HmmkitError
from hmmkit.archive import reading_archive, write_archive
from hmmkit.files import StrPath
from hmmkit.formats import Label
from hmmkit.models import models_from
from hmmkit.settings import with_changes

_KIND, _VERSION = "tagger", 1


@dataclass(frozen=True, eq=False)
class Tagger:
    """Reed and Lee's tagger: audio to units, units to a vector, and the vector to a score for each tag.

    Get one from `asm.train` or `asm.load`. Any number of threads may use it at once.
    """

    tokenizer: Tokenizer
    lsa: Lsa
    classifiers: Classifiers

    def __post_init__(self) -> None:
        units, tags = len(self.tokenizer.models.units), len(self.tags)
        terms, dimensions = units + self.tokenizer.settings.lsa.bigrams * units**2, self.lsa.basis.shape[-1]
        arrays = self.lsa.basis, self.classifiers.weights, self.classifiers.biases
        if [np.shape(array) for array in arrays] != [(terms, dimensions), (tags, dimensions), (tags,)]:
            raise HmmkitError("the tagger's units, LSA and SVMs were not made for each other")

    @property
    def tags(self) -> list[str]:
        return list(self.classifiers.tags)

    def tag(self, path: StrPath) -> dict[str, float]:
        """Every tag's score for an audio file, best first. A positive score means that the song has the tag."""
        tokenizer = self.tokenizer
        terms = count_terms(tokenizer.tokens(path), len(tokenizer.models.units), tokenizer.settings.lsa.bigrams)
        scores = self.classifiers.scores(self.lsa.project(terms)).tolist()
        return dict(sorted(zip(self.tags, scores, strict=True), key=lambda pair: -pair[1]))

    def transcribe(self, path: StrPath) -> list[Label]:
        """An audio file's units, with their times in seconds and their log scores."""
        return self.tokenizer.transcribe(path)

    def save(self, path: StrPath) -> None:
        write_archive(path, _KIND, _VERSION, {"system": "asm", **asdict(self)})


def load(path: StrPath) -> Tagger:
    """A tagger that `Tagger.save` or `asm train` wrote. Loading one runs no code."""
    with reading_archive(path, _KIND, _VERSION) as content:
        settings = with_changes(Settings(), content["tokenizer"]["settings"])
        tokenizer = Tokenizer(models_from(content["tokenizer"]["models"]), settings)
        return Tagger(tokenizer, Lsa(**content["lsa"]), Classifiers(**content["classifiers"]))
