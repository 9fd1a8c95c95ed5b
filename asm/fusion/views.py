"""A song as one vector for each view. The views that need a model are fitted here, with no use of the tags."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from asm.fusion import timbre
from asm.fusion.analysis import STATISTICS, analysis_of
from asm.fusion.fisher import Background
from asm.recording import Recording
from asm.reed_lee.lsa import count_terms
from asm.reed_lee.tokenizer import Tokenizer
from hmmkit.arrays import Floats, Ints, as_indices
from hmmkit.blas import one_blas_thread
from hmmkit.models import ModelSet, models_from

# The frames behind each Fisher vector.
_FRAMES: dict[str, Callable[[Any], Floats]] = {
    "cepstra": lambda excerpt: excerpt["cepstra"][::2],
    "attacks": lambda excerpt: timbre.patches(excerpt["bands"], step=2, length=8, merge=2),
    "gestures": lambda excerpt: timbre.patches(excerpt["bands"], step=5, length=12, merge=4),
    "textures": lambda excerpt: timbre.textures(excerpt["bands"]),
    "pitch": lambda excerpt: excerpt["pitch"],
}
_GAUSSIANS, _DIMENSIONS, _TERMS = 16, 30, 1000


def sample_frames(count: int, recording: Recording) -> dict[str, Floats]:
    """About `count` frames of each kind, for Views.fit."""
    with one_blas_thread():
        excerpts = analysis_of(recording)
    samples = {}
    for name, frames_of in _FRAMES.items():
        frames = np.concatenate(list(map(frames_of, excerpts)))
        samples[name] = frames[np.random.default_rng(0).permutation(len(frames))[:count]]
    return samples


@dataclass(frozen=True, eq=False)
class Views:
    """The fitted parts of the views: the units, their terms, and a mixture for each Fisher vector."""

    models: ModelSet
    terms: Ints  # the unigrams and bigrams of `models` that are counted
    backgrounds: dict[str, Background]

    @classmethod
    def fit(cls, samples: Sequence[dict[str, Floats]], models: ModelSet, counts: Any, seed: int) -> Self:
        """From some songs' `sample_frames`, and all songs' sparse counts of terms."""
        frames = {name: np.concatenate([song[name] for song in samples]) for name in samples[0]}
        commonest = np.argsort(-np.bincount(counts.indices, minlength=counts.shape[1]), kind="stable")[:_TERMS]
        backgrounds = {name: Background.fit(frames[name], _GAUSSIANS, _DIMENSIONS, seed) for name in _FRAMES}
        return cls(models, commonest, backgrounds)

    @classmethod
    def restore(cls, content: dict[str, Any]) -> Self:
        """The inverse of dataclasses.asdict."""
        backgrounds = {name: Background(**content["backgrounds"][name]) for name in _FRAMES}
        models = models_from(content["models"])
        terms = as_indices(content["terms"], len(models.units) * (len(models.units) + 1), "terms")
        return cls(models, terms, backgrounds)

    def of(self, tokenizer: Tokenizer, recording: Recording) -> dict[str, Floats]:
        """Each view's mean over the song's excerpts. `tokenizer` is that of `models`."""
        with one_blas_thread():
            found = [self._of_excerpt(tokenizer, excerpt) for excerpt in analysis_of(recording)]
        return {name: np.mean([views[name] for views in found], axis=0, dtype=np.float32) for name in found[0]}

    def _of_excerpt(self, tokenizer: Tokenizer, excerpt: Any) -> dict[str, Floats]:
        units, tokens = len(self.models.units), tokenizer.indices(excerpt["cepstra"])
        counts = np.bincount(*count_terms(tokens, units), minlength=units + units**2)
        return {
            **{name: excerpt[name] for name in STATISTICS},
            **{name: self.backgrounds[name].vector(frames_of(excerpt)) for name, frames_of in _FRAMES.items()},
            "units": np.sqrt(counts[self.terms] / len(tokens)),
        }
