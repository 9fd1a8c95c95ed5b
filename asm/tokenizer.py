"""Turns audio into a string of acoustic units."""

from dataclasses import dataclass
from functools import cached_property

from numpy.typing import ArrayLike

from asm.settings import Settings
from hmmkit import HmmkitError
from hmmkit.arrays import Floats, Ints
from hmmkit.decoding import Decoder
from hmmkit.features import FrontEnd
from hmmkit.files import StrPath
from hmmkit.formats import Label
from hmmkit.graphs import loop_graph
from hmmkit.models import ModelSet


@dataclass(frozen=True, eq=False)
class Tokenizer:
    models: ModelSet
    settings: Settings

    def __post_init__(self) -> None:
        width, wanted = self.models.mixtures.width, self.settings.features.width
        if width != wanted:
            raise HmmkitError(f"the models are for {width} features, but the settings give {wanted}")

    def transcribe(self, path: StrPath) -> list[Label]:
        """An audio file's units, with their times in seconds and their log scores."""
        return self.labels(song_frames(self._front_end, path, self.settings))

    def labels(self, frames: ArrayLike) -> list[Label]:
        period = self.settings.features.frame_period
        return [
            Label(name, start * period, end * period, score)
            for name, start, end, score in self._decoder.decode(frames).words
        ]

    def tokens(self, path: StrPath) -> Ints:
        """An audio file's units, as indices."""
        return self.models.unit_indices(label.name for label in self.transcribe(path))

    @cached_property
    def _front_end(self) -> FrontEnd:
        return FrontEnd(self.settings.features)

    @cached_property
    def _decoder(self) -> Decoder:
        units, graph = self.settings.units, loop_graph(self.models)
        return Decoder(self.models, graph, beam=units.decoding_beam, penalty=units.insertion_penalty, detail="words")


def song_frames(front_end: FrontEnd, path: StrPath, settings: Settings) -> Floats:
    """An audio file's features, if it holds enough sound to say anything about."""
    frames, needed = front_end.file(path), settings.segments.min_length
    if len(frames) < needed:
        raise HmmkitError(f"{path}: too short: it has {len(frames)} frames, and one unit needs {needed}")
    if (frames == frames[0]).all():
        raise HmmkitError(f"{path}: there is no sound in it")
    return frames
