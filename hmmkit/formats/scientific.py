"""C's " %e" for whole float32 arrays, several times faster than formatting each number."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from hmmkit.arrays import Floats, Ints

_LOWEST, _HIGHEST = -46, 39  # decimal exponents, with one to spare on each side of float32's
_SCALES = np.array([float(f"1e{6 - exponent}") for exponent in range(_LOWEST, _HIGHEST + 1)])
_NUMBER = np.dtype([("head", "S6"), ("tail", "S4"), ("exponent", "S4")])
_BLOCK = 1 << 14  # numbers at a time, to stay in the cache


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


def as_printed(values: Floats) -> Floats:
    """The float32 values that a reader of their text gets."""
    digits, exponent = _decimal(values)
    return np.copysign(digits / _SCALES[exponent], values).astype(np.float32)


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
