"""The text that Audacity imports as a label track."""

import re
from collections.abc import Iterable

from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath, write_text
from hmmkit.formats.labels import Label

_UNWRITABLE = re.compile("[\x00-\x1f\ud800-\udfff]")


def write_audacity(path: StrPath, labels: Iterable[Label]) -> None:
    """Write start, end and name, a line each. A label with no end marks a point.

    The format has no escapes, so tabs and line breaks in a name become spaces.
    """
    lines = []
    for name, start, end, *_ in labels:
        if start is None:
            raise HmmkitError(f'{path}: the label "{name}" has no time, which Audacity needs')
        lines.append(f"{start:f}\t{start if end is None else end:f}\t{_UNWRITABLE.sub(' ', name)}\n")
    write_text(path, "".join(lines))
