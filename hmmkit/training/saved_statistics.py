"""Statistics in a file, so that separate processes can each collect a part."""

import zlib

from hmmkit.archive import reading_archive, write_archive
from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath
from hmmkit.models.model_set import ModelSet
from hmmkit.training.statistics import Statistics

_KIND, _VERSION = "accumulator", 1


def save_statistics(path: StrPath, statistics: Statistics, models: ModelSet) -> None:
    """Save statistics, with a mark of the models that they were collected with."""
    sums = {**vars(statistics), "moments": statistics.moments.table, "log_likelihood": float(statistics.log_likelihood)}
    write_archive(path, _KIND, _VERSION, {**sums, "models": _mark(models)})


def load_statistics(path: StrPath, models: ModelSet) -> Statistics:
    """What save_statistics wrote for the same models."""
    with reading_archive(path, _KIND, _VERSION) as content:
        if content.pop("models") != _mark(models):
            raise HmmkitError("these statistics were collected with other models, or another list of them")
        moments = Statistics.zeros(models).moments
        moments.table[:] = content.pop("moments")
        return Statistics(moments, **content)


def _mark(models: ModelSet) -> int:
    arrays = models.mixtures.means, models.mixtures.variances, models.transitions.probabilities, models.states
    return zlib.crc32(b"".join([*(array.tobytes() for array in arrays), ascii(models.units).encode()]))
