"""Recognition of audio as it arrives."""

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.arrays import Floats
from hmmkit.decoding import BestPath, Decoder
from hmmkit.errors import NoPathError
from hmmkit.features import FrontEnd
from hmmkit.speech.batches import Resampler
from hmmkit.speech.model import SpeechModel
from hmmkit.speech.speakers import Speaker
from hmmkit.training import transformed

_PRIOR_FRAMES = 100.0  # of the typical speaker, from which a running normalisation starts


class Stream:
    """One utterance under way, from Recogniser.stream(). How the audio is cut does not change the words.

    For example:

        for chunk in microphone:
            print(stream.push(chunk))  # the words so far, which may still change
        print(stream.finish())
    """

    def __init__(self, model: SpeechModel, decoder: Decoder, speaker: Speaker | None, rate: int | None) -> None:
        self._model, self._decoder, self._speaker = model, decoder, speaker
        self._resample = Resampler(rate, model.settings.features.rate)
        self._features, self._search = FrontEnd(model.settings.features).stream(), decoder.start()
        self._frames: list[Floats] = []
        self._sums = _PRIOR_FRAMES * np.array([np.zeros_like(model.typical.mean), model.typical.variance])

    def push(self, samples: ArrayLike) -> list[str]:
        """Take the next mono samples, and return the words that the best path has completed."""
        self._advance(self._features.push(self._resample(samples)))
        return _names(self._search.partial())

    def finish(self) -> list[str]:
        """The final words. If the beam lost every path to the end, the audio is searched again with a wider one."""
        self._advance(self._features.push(self._resample(np.empty(0, np.float32), last=True)))
        self._advance(self._features.finish())
        try:
            return _names(self._search.finish())
        except NoPathError:
            if not self._frames:
                raise
            return _names(self._decoder.decode(np.concatenate(self._frames)))

    def _advance(self, features: Floats) -> None:
        if len(features):
            self._frames.append(np.asarray(self._speaker.frames(features)) if self._speaker else self._follow(features))
            self._search.advance(self._frames[-1])

    def _follow(self, features: Floats) -> Floats:
        """Normalise each frame by those up to it."""
        offsets = features - self._model.typical.mean
        sums = np.cumsum([self._sums, *np.stack([offsets, offsets**2], axis=1)], axis=0)[1:]
        counts = _PRIOR_FRAMES + self._search.frames + 1 + np.arange(len(features))[:, None]
        self._sums, means, squares = sums[-1], sums[:, 0] / counts, sums[:, 1] / counts
        return transformed((offsets - means) / np.sqrt(squares - means**2), self._model.rotation).astype(np.float32)


def _names(path: BestPath) -> list[str]:
    return [word.name for word in path.words]
