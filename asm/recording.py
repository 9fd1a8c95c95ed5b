"""One song's audio, and what is computed from it alone."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np

from asm.settings import Settings
from hmmkit import HmmkitError
from hmmkit.arrays import Floats
from hmmkit.experiment import fingerprint
from hmmkit.features import FrontEnd
from hmmkit.files import StrPath, replacing
from hmmkit.formats import read_parameters

_front_end = lru_cache(FrontEnd)


class Recording:
    """Computes each thing once, however many taggers ask for it.

    `stored` is the song's feature file, if it has one. Whatever is worth keeping then lies beside that file.
    """

    def __init__(self, path: StrPath, settings: Settings, stored: Path | None = None) -> None:
        self.path, self._settings, self._stored = path, settings, stored
        self._known: dict[str, np.ndarray] = {}

    @property
    def frames(self) -> Floats:
        """The features. It is an error if there is too little sound to say anything about."""
        return self.derived("frames", None, self._frames)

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
        frames, needed = _front_end(self._settings.features).file(self.path), self._settings.segments.min_length
        if len(frames) < needed:
            raise HmmkitError(f"{self.path}: too short: it has {len(frames)} frames, and one unit needs {needed}")
        if (frames == frames[0]).all():
            raise HmmkitError(f"{self.path}: there is no sound in it")
        return frames


def _kept(path: Path, compute: Callable[[], np.ndarray]) -> np.ndarray:
    if path.exists():
        return np.load(path)
    array = compute()
    with replacing(path) as scratch:
        np.save(scratch, array)
    return array
