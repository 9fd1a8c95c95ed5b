"""Gaussians as programs write them, which are most of an MMF. They are all read at once, ahead of the parser."""

import re
import struct

from hmmkit.formats.scientific import parse_rows

# Its number in the mixture (-1 if it has none), weight, mean and variance, the offsets of those two, and of its end.
Gaussian = tuple[int, float, bytes, bytes, int, int, int]

_NUMBER = rb"-?[0-9]\.[0-9]++e[-+][0-9][0-9]"
_TEXT = (
    rb"<M(?:IXTURE> ([0-9]{1,9}) (%(number)s)\n<M)?EAN> %(width)d\n([^<]*+)"
    rb"<VARIANCE> %(width)d\n([^<]*+)<GCONST> %(number)s\n(?=[<~])"
)
_BINARY = rb"(?s):(?:\x11(..)(....):)?\x14%(width)s(.{%(size)d}):\x15%(width)s(.{%(size)d}):\x18...."
_HEAD = struct.Struct(">Hf")


def text_gaussians(data: bytes, width: int) -> dict[int, Gaussian]:
    """Each by the offset where it starts, with big-endian float32 vectors. All others are left to the parser."""
    matches = list(re.finditer(_TEXT % {b"number": _NUMBER, b"width": width}, data))
    if (rows := parse_rows([row for match in matches for row in match.group(3, 4)], width)) is None:
        return {}
    vectors = rows.astype(">f4").view(f"V{4 * width}").ravel().tolist()
    found = dict[int, Gaussian]()
    for each, mean, variance in zip(matches, vectors[::2], vectors[1::2], strict=True):
        start, end = each.span()
        found[start] = (
            int(each[1] or -1),
            float(each[2] or 1),
            mean,
            variance,
            each.start(3) - 1,
            each.start(4) - 1,
            end,
        )
    return found


def binary_gaussians(data: bytes, width: int) -> dict[int, Gaussian]:
    """The same for a binary file."""
    if width > 0xFFFF:
        return {}
    found = dict[int, Gaussian]()
    for each in re.finditer(_BINARY % {b"width": re.escape(width.to_bytes(2)), b"size": 4 * width}, data):
        start, end = each.span()
        number, weight = _HEAD.unpack_from(data, start + 2) if each[1] else (-1, 1.0)
        found[start] = number, weight, each[3], each[4], each.start(3) - 4, each.start(4) - 4, end
    return found
