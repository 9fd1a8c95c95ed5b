"""What an MP3 says of its own length, which is all that tells a cut file from a short one."""

import os
import re
from typing import BinaryIO

_FRAME_COUNT = re.compile(rb"(?:(?:Xing|Info)\0\0\0[\1\3\5\7\t\v\r\x0f]|VBRI.{10})(....)", re.DOTALL)
_KILOBITS = {  # a second in layer III, by the samples in a frame and then by the header's index
    1152: (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0),
    576: (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0),
}


def stated_seconds(file: BinaryIO, rate: int) -> float:
    """From the count of frames in a Xing or VBRI header, which follows any ID3 tag. With no such header, 0."""
    file.seek(0)
    tag = file.read(10)
    tag_bytes = 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(tag[6:])))
    file.seek(tag_bytes if tag.startswith(b"ID3") else 0)
    header = _FRAME_COUNT.search(file.read(64))
    return int.from_bytes(header[1]) * _frame_samples(rate) / rate if header else 0.0


def ends_inside_a_frame(file: BinaryIO, last_frame: int, rate: int) -> bool:
    """Whether the frame at that position is shorter than its header says, with no tag to show that the end is there."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - 128, 0))
    if file.read(3) == b"TAG":
        return False
    file.seek(last_frame)
    header, samples = file.read(3), _frame_samples(rate)
    if len(header) < 3 or header[0] != 0xFF or header[1] & 0xE6 != 0xE2:  # the sync bits, and layer III
        return False
    return size - last_frame < samples * _KILOBITS[samples][header[2] >> 4] * 125 // rate


def _frame_samples(rate: int) -> int:
    return 1152 if rate >= 32000 else 576
