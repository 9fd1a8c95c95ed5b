"""Feature files that are named after all they were made from, and so are never out of date."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from numpy.typing import ArrayLike

from hmmkit.experiment import fingerprint
from hmmkit.features import FeatureSettings
from hmmkit.files import path_for
from hmmkit.formats import ParameterFile, write_parameters

_DIGITS = 12


@dataclass(frozen=True)
class FeatureCache:
    """A folder of HTK parameter files.

    For example:

        file = cache.file(name, str(audio), versions_of([audio]))
        if not file.path.exists():
            cache.write(file, front_end.file(audio))
    """

    folder: Path
    settings: FeatureSettings

    def file(self, name: str, *sources: object) -> ParameterFile:
        """Where the frames go that are made from `sources`, which are compared by their repr."""
        version = fingerprint(name, self.settings, sources)[:_DIGITS]
        return ParameterFile(path_for(self.folder, name, f".{version}.htk"))

    def write(self, file: ParameterFile, frames: ArrayLike) -> None:
        """Store the frames, all or nothing."""
        write_parameters(file.path, frames, self.settings.frame_period, self.settings.htk_kind)

    def keep_only(self, files: Iterable[ParameterFile]) -> None:
        """Remove the cache's other files, and whatever was kept beside them as NAME.VERSION.WHAT-KEY.npy."""
        wanted, version = {file.path.with_suffix("") for file in files}, "[0-9a-f]" * _DIGITS
        for path in [*self.folder.rglob(f"*.{version}.htk"), *self.folder.rglob(f"*.{version}.*-{version}.npy")]:
            stem = path.with_suffix("")
            if (stem if path.suffix == ".htk" else stem.with_suffix("")) not in wanted:
                path.unlink()
