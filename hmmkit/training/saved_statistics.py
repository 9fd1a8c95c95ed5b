"""Statistics in a file, so that separate processes can each collect a part."""

import zlib

from hmmkit.archive import reading_archive, write_archive
from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath
from hmmkit.models.model_set import ModelSet
from hmmkit.training.statistics import Moments, Statistics

_KIND, _VERSION = "accumulator", 1


def save_statistics(path: StrPath, statistics: Statistics, models: ModelSet) -> None:
    """Save statistics, with a mark of the models that they were collected with."""
    moments = {name: getattr(statistics.moments, name) for name in ("centre", "occupancy", "sums", "squares")}
    sums = {**vars(statistics), "moments": moments, "log_likelihood": float(statistics.log_likelihood)}
    write_archive(path, _KIND, _VERSION, {**sums, "models": _mark(models)})


def load_statistics(path: StrPath, models: ModelSet) -> Statistics:
    """What save_statistics wrote for the same models."""
    with reading_archive(path, _KIND, _VERSION) as content:
        if content.pop("models") != _mark(models):
            raise HmmkitError("these statistics were collected with other models, or another list of them")
        saved, moments = content.pop("moments"), Moments.zeros(models.mixtures)
        shift = saved["centre"].astype(float) - moments.centre  # another release or processor may choose another centre
        moments.occupancy[:] = saved["occupancy"]
        moments.sums[:] = saved["sums"] + saved["occupancy"][:, None] * shift
        moments.squares[:] = saved["squares"] + shift * (saved["sums"] + moments.sums)
        return Statistics(moments, **content)


def _mark(models: ModelSet) -> int:
    arrays = models.mixtures.means, models.mixtures.variances, models.transitions.probabilities, models.states
    return zlib.crc32(b"".join([*(array.tobytes() for array in arrays), ascii(models.units).encode()]))
