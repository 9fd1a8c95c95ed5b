"""Whole arrays of numbers as text, chiefly C's " %e" both ways: several times faster than a number at a time."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from hmmkit.arrays import Floats, Ints

_LOWEST, _HIGHEST = -46, 39  # decimal exponents, with one to spare on each side of float32's
_SCALES = np.array([float(f"1e{6 - exponent}") for exponent in range(_LOWEST, _HIGHEST + 1)])
_NUMBER = np.dtype([("head", "S6"), ("tail", "S4"), ("exponent", "S4")])
_BLOCK = 1 << 14  # numbers at a time, to stay in the cache
_POWERS = np.array([float(f"1e{power}") for power in range(110)])
_SHAPES = bytes.maketrans(b"123456789-+", b"000000000  ")


def spelt(values: Floats, form: str) -> NDArray[np.object_]:
    """`form % value` for each of a vector's values, of which many may be equal."""
    distinct, places = np.unique(values, return_inverse=True)
    return np.array([form % value for value in distinct.tolist()], object)[places]


def format_rows(rows: Floats) -> list[bytes]:
    """Each row as a line such as b" 1.500000e+00 -2.000000e-03\\n". The values are finite float32."""
    heads, tails, exponents = _spellings()
    lines, step = [], _BLOCK // rows.shape[1] + 1
    for start in range(0, len(rows), step):
        block = rows[start : start + step]
        digits, exponent = _decimal(block)
        head = digits // 10_000
        text = np.empty(len(block), [("numbers", _NUMBER, rows.shape[1:]), ("end", "S1")])
        text["numbers"]["head"] = heads.take(head + 1000 * np.signbit(block))
        text["numbers"]["tail"] = tails.take(digits - 10_000 * head)
        text["numbers"]["exponent"] = exponents.take(exponent)
        text["end"] = b"\n"
        lines += text.tobytes().translate(None, b"\0").splitlines(keepends=True)
    return lines


def parse_rows(lines: list[bytes], width: int) -> Floats | None:
    """The float32 rows that format_rows would write so, or None if any line has another form."""
    if not lines or not all(13 * width < len(line) and line.endswith(b"\n") for line in lines):
        return None
    rows, shape, step = np.empty((len(lines), width), np.float32), b" 0.000000e 00" * width + b"\n", _BLOCK // width + 1
    for start in range(0, len(lines), step):
        block = rows[start : start + step]
        text = b"".join(lines[start : start + step]).replace(b" -", b"-")  # so that each number takes 13 bytes
        if text.translate(_SHAPES) != shape * len(block):
            return None
        characters = np.frombuffer(text, np.uint8).reshape(len(block), -1)[:, :-1].reshape(-1, 13).T
        if (characters[10] == ord(" ")).any():
            return None
        digits = np.zeros(block.size, np.int32)
        for place in 1, 3, 4, 5, 6, 7, 8:
            digits = 10 * digits + (characters[place] & 15)
        exponent = (10 * (characters[11] & 15) + (characters[12] & 15)) * _signs(characters[10]) - 6
        values = digits * _POWERS.take(np.maximum(exponent, 0)) / _POWERS.take(np.maximum(-exponent, 0))
        if values.max() > np.finfo(np.float32).max:
            return None
        block[:] = (values * _signs(characters[0])).reshape(block.shape)
    return rows


def as_printed(values: Floats) -> Floats:
    """The float32 values that a reader of their text gets."""
    printed = np.empty(values.shape, np.float32)
    for start in range(0, values.size, _BLOCK):
        block = values.flat[start : start + _BLOCK]
        digits, exponent = _decimal(block)
        printed.reshape(-1)[start : start + _BLOCK] = np.copysign(digits / _SCALES[exponent], block)
    return printed


def _signs(characters: Ints) -> Ints:
    return 1 - 2 * (characters == ord("-")).astype(np.int16)


def _decimal(values: Floats) -> tuple[Ints, Ints]:
    """Seven digits as a whole number, and the exponent counted from _LOWEST."""
    sizes = np.abs(values, dtype=np.float64)
    exponent = np.floor(np.log10(sizes + (sizes == 0))).astype(np.intp) - _LOWEST
    digits = np.rint(sizes * _SCALES.take(exponent)).astype(np.int32)
    carried = digits == 10**7
    digits[carried] = 10**6
    return digits, exponent + carried


@cache
def _spellings() -> tuple[NDArray[np.bytes_], ...]:
    heads = [b" %s%d.%02d" % (sign, *divmod(head, 100)) for sign in (b"", b"-") for head in range(1000)]
    tails = [b"%04d" % tail for tail in range(10_000)]
    exponents = [b"e%+03d" % exponent for exponent in range(_LOWEST, _HIGHEST + 1)]
    return np.array(heads), np.array(tails), np.array(exponents)
