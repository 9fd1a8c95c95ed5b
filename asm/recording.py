"""One song's audio, and what is computed from it alone."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np

from asm.settings import Settings
from hmmkit import HmmkitError
from hmmkit.archive import write_array
from hmmkit.arrays import Floats
from hmmkit.experiment import fingerprint
from hmmkit.features import FrontEnd, read_blocks
from hmmkit.files import StrPath
from hmmkit.formats import read_parameters

front_end = lru_cache(FrontEnd)


class SilenceError(HmmkitError):
    """A recording has nothing in it to tag."""


class Recording:
    """Computes each thing once, however many taggers ask for it.

    `stored` is the song's feature file, if it has one. Whatever is worth keeping then lies beside that file.
    `samples`, at the settings' rate, stand in for the file's: they are some part of it.
    """

    def __init__(
        self, path: StrPath, settings: Settings, stored: Path | None = None, samples: Floats | None = None
    ) -> None:
        self.path, self.settings, self._stored, self._samples = path, settings, stored, samples
        self._known: dict[str, np.ndarray] = {}

    @property
    def frames(self) -> Floats:
        """The features. It is an error if there is too little sound to say anything about."""
        return self.derived("frames", None, self._frames)

    def blocks(self) -> Iterator[Floats]:
        """The samples, a few seconds at a time. It is an error if there are too few for one unit."""
        features, length = self.settings.features, 0
        from_file = (block.samples for block in read_blocks(self.path, features.rate))
        for block in from_file if self._samples is None else [self._samples]:
            length += len(block)
            yield block
        frames, needed = features.frame_count(length), self.settings.segments.min_length
        if frames < needed:
            raise HmmkitError(f"{self.path}: too short: it has {frames} frames, and one unit needs {needed}")

    def derived(self, name: str, settings: object, compute: Callable[[], np.ndarray], keep: bool = False) -> np.ndarray:
        """What `compute` gives, which `name` and the repr of `settings` must identify."""
        key = f"{name}-{fingerprint(settings)[:12]}"
        if key not in self._known:
            self._known[key] = (
                _kept(self._stored.with_suffix(f".{key}.npy"), compute) if keep and self._stored else compute()
            )
        return self._known[key]

    def _frames(self) -> Floats:
        if self._stored:
            return read_parameters(self._stored).frames
        frames = front_end(self.settings.features).join(self.blocks(), self.path)
        if (frames == frames[0]).all():
            raise SilenceError(f"{self.path}: there is no sound in it")
        return frames


def windows(blocks: Iterable[Floats], size: int, step: int) -> Iterator[Floats]:
    """Runs of `size` samples that start `step` apart, which is no more than `size`. The last may be shorter.

    >>> [window.tolist() for window in windows([np.arange(3), np.arange(3, 7)], size=4, step=2)]
    [[0, 1, 2, 3], [2, 3, 4, 5], [4, 5, 6]]
    """
    held, length, covered = list[Floats](), 0, 0
    for block in blocks:
        held.append(block)
        length += len(block)
        while length >= size:
            samples = np.concatenate(held)
            yield samples[:size]
            held, length, covered = [samples[step:]], length - step, size - step
    if length > covered:
        yield np.concatenate(held)


def _kept(path: Path, compute: Callable[[], np.ndarray]) -> np.ndarray:
    if path.exists():
        return np.load(path)
    write_array(path, array := compute())
    return array
