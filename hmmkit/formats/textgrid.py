"""Praat's TextGrids."""

from collections.abc import Iterable, Mapping

from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath, replacing
from hmmkit.formats.labels import Label


def write_textgrid(path: StrPath, tiers: Mapping[str, Iterable[Label]], duration: float) -> None:
    """Write an interval tier for each named list of labels, in the long text form. Gaps become empty intervals."""
    from praatio.textgrid import IntervalTier, Textgrid
    from praatio.utilities.errors import PraatioException

    grid = Textgrid(0, duration)
    try:
        for name, labels in tiers.items():
            intervals: list = [(label.start, label.end, label.name) for label in labels]
            grid.addTier(IntervalTier(name, intervals, 0, duration), reportingMode="error")
        with replacing(path) as scratch:
            grid.save(str(scratch), "long_textgrid", includeBlankSpaces=True, reportingMode="error")
    except PraatioException as error:
        raise HmmkitError(f"{path}: {' '.join(str(error).split())}") from None
