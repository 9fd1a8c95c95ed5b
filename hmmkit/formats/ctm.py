"""NIST's time-marked words: a line of recording, channel, start, duration, word and perhaps confidence."""

from collections.abc import Iterable, Mapping

from hmmkit.errors import HmmkitError
from hmmkit.formats.labels import Label


def format_ctm(recordings: Mapping[str, Iterable[Label]]) -> str:
    """Sorted by recording and time, as sclite wants. A label's score, if it has one, is its confidence.

    >>> format_ctm({"call": [Label("YES", 0.25, 0.75, 0.9)]})
    'call 1 0.250 0.500 YES 0.900\\n'
    """
    lines = []
    for recording, labels in sorted(recordings.items()):
        for name, start, end, score, _ in sorted(labels, key=lambda label: label.start or 0):
            if start is None or end is None:
                raise HmmkitError(f'{recording}: the label "{name}" has no times, which CTM needs')
            first, last = round(start, 3), round(end, 3)  # so that no word runs into the next
            confidence = "" if score is None else f" {score:.3f}"
            lines.append(f"{recording} 1 {first:.3f} {last - first:.3f} {'_'.join(name.split())}{confidence}\n")
    return "".join(lines)
