"""The whole pipeline from samples to feature frames, for files, arrays and live streams."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.arrays import Floats
from hmmkit.errors import HmmkitError
from hmmkit.features.audio import read_blocks
from hmmkit.features.deltas import add_deltas
from hmmkit.features.normalisation import normalise, normalise_energy
from hmmkit.features.samples import as_samples
from hmmkit.features.settings import FeatureSettings
from hmmkit.features.statics import Statics
from hmmkit.files import StrPath

MAX_FEATURE_BYTES = 2 << 30
_BLOCK = 1 << 18  # samples at a time, so that the steps' temporary arrays stay in cache
_BATCH = 1000  # frames that a whole recording gathers before taking deltas, so that a short one takes them once


class FrontEnd:
    """Computes (frames, settings.width) float32 features. Threads can share one.

    Only whole windows make frames, so a clip shorter than one window gives none.

    >>> FrontEnd(FeatureSettings(rate=16000)).compute(np.zeros(16000)).shape
    (98, 39)
    """

    def __init__(self, settings: FeatureSettings | None = None) -> None:
        self.settings = settings or FeatureSettings()
        self._statics = Statics(self.settings)

    def file(self, path: StrPath) -> Floats:
        """The features of an audio file, which is read and resampled a block at a time."""
        return self.join((block.samples for block in read_blocks(path, self.settings.rate)), path)

    def compute(self, samples: ArrayLike) -> Floats:
        """The features of mono samples at settings.rate: floats with full scale at 1, int16 or int32."""
        return self.join([samples])

    def stream(self) -> "FeatureStream":
        """Start on a recording whose samples will come in pieces."""
        return FeatureStream(self.settings, self._statics)

    def join(self, pieces: Iterable[ArrayLike], name: StrPath = "the recording") -> Floats:
        """The features of samples that come in pieces. `name` is for messages."""
        stream, parts, samples = FeatureStream(self.settings, self._statics, _BATCH), [], 0
        for piece in pieces:
            samples += np.size(piece)
            if self.settings.frame_count(samples) * self.settings.width * 4 > MAX_FEATURE_BYTES:
                raise HmmkitError(
                    f"{name}: its features would pass the limit of {MAX_FEATURE_BYTES >> 30} GB; cut it into parts"
                )
            parts.append(stream.push(piece))
        return np.concatenate([*parts, stream.finish()])


class FeatureStream:
    """One recording in progress, from FrontEnd.stream(). Any division into pieces gives the same frames.

    A frame comes out once the frames that its deltas need have arrived. With subtract_mean or
    normalise_energy, which need the whole recording, all of them come from finish().
    """

    def __init__(self, settings: FeatureSettings, statics: Statics, batch: int = 1) -> None:
        self._settings, self._statics, self._batch = settings, statics, batch
        self._needs_whole = settings.subtract_mean or (settings.energy and settings.normalise_energy)
        self._context = sum((settings.delta_window, settings.acceleration_window)[: settings.deltas])
        self._samples = np.zeros(1, np.float32)  # from the sample before the next frame
        self._gap = 0  # samples still to be skipped, if the hop is longer than the window
        self._received = 0
        self._held: list[Floats] = [np.empty((0, settings.statics), np.float32)]
        self._sent = 0  # how many of the held frames are only context for those after them
        self._finished = False

    def push(self, samples: ArrayLike) -> Floats:
        """Take the next samples, and return the (frames, width) that they complete."""
        self._require_open()
        samples = as_samples(samples, self._received)
        self._received += len(samples)
        ready: list[Floats] = [np.empty((0, self._settings.width), np.float32)]
        for start in range(0, len(samples), _BLOCK):
            gained = self._analyse(samples[start : start + _BLOCK])
            if gained and not self._needs_whole and sum(map(len, self._held)) >= self._batch:
                ready.append(self._release(np.concatenate(self._held), self._context))
        return np.concatenate(ready)

    def finish(self) -> Floats:
        """End the recording, and return the remaining (frames, width)."""
        self._require_open()
        self._finished = True
        settings, statics = self._settings, np.concatenate(self._held)
        if settings.energy and settings.normalise_energy:
            statics[:, -1] = normalise_energy(statics[:, -1], settings.energy_scale, settings.silence_floor)
        if settings.subtract_mean:
            spectral = statics[:, : settings.statics - settings.energy]
            spectral[:] = normalise(spectral, variance=False)
        return self._release(statics, 0)

    def _analyse(self, block: Floats) -> bool:
        """Hold the static columns of each frame that the block completes, and say if there were any."""
        samples = np.concatenate((self._samples, block[self._gap :]))
        count = self._settings.frame_count(len(samples) - 1)
        if count:
            self._held.append(self._statics(samples))
        used = count * self._settings.hop_samples
        self._gap = max(self._gap - len(block), used - len(samples), 0)
        self._samples = samples[used:].copy()
        return count > 0

    def _release(self, statics: Floats, waiting: int) -> Floats:
        """Finish all but the last `waiting` of the held frames."""
        settings = self._settings
        end = max(len(statics) - waiting, self._sent)
        windows = settings.delta_window, settings.acceleration_window
        frames = add_deltas(statics, settings.deltas, *windows, settings.simple_differences)[self._sent : end]
        self._sent = min(end, self._context)
        self._held = [statics[end - self._sent :]]
        if settings.absolute_energy:
            return frames
        return np.delete(frames, settings.statics - 1 if settings.energy or settings.is_htk else 0, axis=1)

    def _require_open(self) -> None:
        if self._finished:
            raise HmmkitError("this stream has finished; start another with FrontEnd.stream()")
