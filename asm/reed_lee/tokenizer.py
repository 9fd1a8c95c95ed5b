"""Turns frames into a string of acoustic units."""

import hashlib

from numpy.typing import ArrayLike

from asm.recording import Recording
from asm.settings import Settings
from hmmkit.arrays import Ints
from hmmkit.decoding import Decoder
from hmmkit.formats import Label
from hmmkit.graphs import loop_graph
from hmmkit.models import ModelSet


class Tokenizer:
    """Viterbi decoding in a loop of all the units."""

    def __init__(self, models: ModelSet, settings: Settings) -> None:
        units, self._models, self._period = settings.units, models, settings.features.frame_period
        self._decoder = Decoder(
            models,
            loop_graph(models),
            beam=units.decoding_beam,
            selection=units.selection,
            penalty=units.insertion_penalty,
            detail="words",
        )
        self._identity = hashlib.sha256(models.mixtures.means.data).hexdigest(), units

    def labels(self, frames: ArrayLike) -> list[Label]:
        """The units, with their times in seconds and their log scores."""
        words = self._decoder.decode(frames).words
        return [Label(name, start * self._period, end * self._period, score) for name, start, end, score in words]

    def indices(self, frames: ArrayLike) -> Ints:
        """The units, as indices into the models' units."""
        return self._models.unit_indices(word.name for word in self._decoder.decode(frames).words)

    def tokens(self, recording: Recording) -> Ints:
        """The units as indices. Taggers with the same units decode a recording only once between them."""
        return recording.derived("tokens", self._identity, lambda: self.indices(recording.frames))
