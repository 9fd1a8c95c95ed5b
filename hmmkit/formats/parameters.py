"""HTK parameter files: a 12-byte header, the frames, and perhaps a checksum."""

import os
import struct
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmkit.arrays import as_frames
from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath, replacing
from hmmkit.formats.kinds import BASE_MASK, BASES, CHECKSUM, COMPRESSED, QUALIFIERS, kind_code, kind_name
from hmmkit.formats.labels import TICKS_PER_SECOND

ByteOrder = Literal[">", "<"]

_HEADER, _HEADER_BYTES = "iihH", 12
_INT16_MAX = 32767
_INT16_SCALES = {"WAVEFORM": 1, "DISCRETE": 1, "IREFC": _INT16_MAX}  # the kinds that are kept as integers
_SCALING_ROWS = 4  # a compressed file counts its two float32 rows of scales and offsets as four frames
_MODULUS = 36897
_CYCLE = 525  # 65536 ** 525 % _MODULUS == 1
_PLACE_VALUES = np.array([pow(65536, place, _MODULUS) for place in reversed(range(_CYCLE))])


class Parameters(NamedTuple):
    """Frames (T, D) in float32, the seconds from one to the next, and their kind, such as MFCC_0_D_A."""

    frames: NDArray[np.float32]
    period: float
    kind: str


class ParameterHeader(NamedTuple):
    """What a parameter file holds. `kind` leaves out _C and _K, which only say how it is stored."""

    frame_count: int
    width: int
    period: float
    kind: str
    compressed: bool
    checksum: bool


def read_parameter_header(path: StrPath, *, byte_order: ByteOrder = ">") -> ParameterHeader:
    """A file's header, checked against its size. The frames are not read."""
    with Path(path).open("rb", buffering=0) as file:
        return _read_header(file, path, byte_order)


def read_parameters(path: StrPath, *, byte_order: ByteOrder = ">") -> Parameters:
    """Read an HTK parameter file, expanding it if it is compressed and verifying any checksum.

    A WAVEFORM gives one column of samples at int16 scale.
    """
    with open(path, "rb") as file:  # noqa: PTH123  (a Path costs as much as reading a short file)
        header = _read_header(file, path, byte_order)
        body = np.empty(_body_bytes(header), np.uint8)
        if file.readinto(body.data) != len(body):
            raise HmmkitError(f"{path}: the file was cut short while it was being read")
    if header.checksum:
        words, body = body.view(f"{byte_order}u2"), body[:-2]
        if _checksum(words[:-1]) != words[-1]:
            offset = _HEADER_BYTES + len(body)
            raise HmmkitError(f"{path}: the checksum at offset {offset} does not match; the file is damaged")
    frames: NDArray[np.float32]
    if header.compressed:
        scale, shift = body[: 8 * header.width].view(f"{byte_order}f4").reshape(2, -1)
        if not (np.isfinite([scale, shift]).all() and scale.all()):
            raise HmmkitError(f"{path}: the compression factors at offset {_HEADER_BYTES} are damaged")
        frames = body[8 * header.width :].view(f"{byte_order}i2").astype(np.float32).reshape(-1, header.width)
        frames += shift.astype(np.float32)
        frames /= scale.astype(np.float32)
    elif full_scale := _int16_scale(header.kind):
        frames = body.view(f"{byte_order}i2") / np.float32(full_scale)
    else:
        frames = body.view(np.float32)
        frames[:] = body.view(f"{byte_order}f4")  # in place, and several times faster than byteswap()
    return Parameters(frames.reshape(-1, header.width), header.period, header.kind)


def write_parameters(
    path: StrPath,
    frames: ArrayLike,
    period: float,
    kind: str = "USER",
    *,
    compressed: bool = False,
    checksum: bool = False,
    byte_order: ByteOrder = ">",
) -> None:
    """Write frames (T, D), `period` seconds apart, as an HTK parameter file.

    Compression keeps 16 bits of each column's range. _C and _K in `kind` also turn on the two options.
    A WAVEFORM is a vector or one column of samples at int16 scale.
    """
    try:
        code = kind_code(kind) | COMPRESSED * compressed | CHECKSUM * checksum
        content = _encode(np.asarray(frames), period, code, byte_order)
    except HmmkitError as error:
        raise HmmkitError(f"{path}: {error}") from None
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.writelines(content)


def _read_header(file: BinaryIO, path: StrPath, byte_order: ByteOrder) -> ParameterHeader:
    size, start = os.fstat(file.fileno()).st_size, file.read(_HEADER_BYTES)
    if len(start) < _HEADER_BYTES:
        raise HmmkitError(f"{path}: the file ends at offset {len(start)}, inside HTK's 12-byte header")
    rows, ticks, row_bytes, code = struct.unpack(byte_order + _HEADER, start)
    not_htk = f"{path}: the header at offset 0 is not that of an HTK parameter file"
    if code & BASE_MASK >= len(BASES):
        raise HmmkitError(f"{not_htk}: {code} is not the code of a kind")
    kind, compressed = kind_name(code & ~(COMPRESSED | CHECKSUM)), bool(code & COMPRESSED)
    width, spare_bytes = divmod(row_bytes, 2 if compressed or _int16_scale(kind) else 4)
    count = rows - _SCALING_ROWS * compressed
    if count < 0 or width < 1 or spare_bytes or ticks < 0:
        raise HmmkitError(f"{not_htk}: it gives {count} frames of {row_bytes} bytes, {ticks} x 100 ns apart")
    header = ParameterHeader(count, width, ticks / TICKS_PER_SECOND, kind, compressed, bool(code & CHECKSUM))
    if size != (wanted := _HEADER_BYTES + _body_bytes(header)):
        raise HmmkitError(
            f"{path}: the file ends at offset {size}, but its header's {count} frames end at {wanted}; "
            "it is damaged, or not an HTK parameter file"
        )
    if code & QUALIFIERS["V"]:
        raise HmmkitError(f"{path}: the kind at offset 10 is {kind}, and VQ indices (_V) are not supported")
    return header


def _int16_scale(kind: str) -> int | None:
    return _INT16_SCALES.get(kind.partition("_")[0])


def _body_bytes(header: ParameterHeader) -> int:
    value_bytes = 2 if header.compressed or _int16_scale(header.kind) else 4
    rows = header.frame_count + _SCALING_ROWS * header.compressed
    return rows * header.width * value_bytes + 2 * header.checksum


def _encode(values: NDArray, period: float, code: int, byte_order: ByteOrder) -> list[bytes]:
    kind = kind_name(code)
    full_scale = _int16_scale(kind)
    with np.errstate(over="ignore"):
        frames = as_frames(values[:, None] if full_scale and values.ndim == 1 else values, np.float32)
    if code & QUALIFIERS["V"]:
        raise HmmkitError("VQ indices (_V) are not supported")
    if full_scale:
        if code & COMPRESSED:
            raise HmmkitError(f"{kind} is stored in 16 bits, and cannot be compressed")
        integers = np.rint(frames * full_scale)
        if integers.size and not -_INT16_MAX - 1 <= integers.min() <= integers.max() <= _INT16_MAX:
            raise HmmkitError(f"{kind} is stored in 16 bits, which cannot hold {abs(frames).max():g}")
        rows = integers.astype(f"{byte_order}i2")
    else:
        rows = _compress(frames, byte_order) if code & COMPRESSED else frames.astype(f"{byte_order}f4")
    if not 0 < rows.shape[1] <= (widest := _INT16_MAX // rows.itemsize):
        raise HmmkitError(f"the frames have {rows.shape[1]} columns, but the format holds 1 to {widest}")
    if not 1 <= period * TICKS_PER_SECOND < 2**31 - 1:
        raise HmmkitError(f"the period is {period:g} seconds, but the format holds 100 ns to 214 seconds")
    ticks, row_bytes = round(period * TICKS_PER_SECOND), rows.shape[1] * rows.itemsize
    content = [struct.pack(byte_order + _HEADER, len(rows), ticks, row_bytes, code), rows.tobytes()]
    if code & CHECKSUM:
        content.append(struct.pack(f"{byte_order}H", _checksum(rows.ravel().view(f"{byte_order}u2"))))
    return content


def _compress(frames: NDArray, byte_order: ByteOrder) -> NDArray[np.int16]:
    """The rows of a compressed file: each column's scale and shift, then value * scale - shift as int16."""
    if frames.size and abs(frames).max() > 1e38:
        raise HmmkitError("values beyond 1e38 cannot be compressed")
    extent = frames if len(frames) else np.zeros((1, frames.shape[1]), np.float32)
    low, high = extent.min(axis=0), extent.max(axis=0)
    span, total = np.array([high - low, high + low], np.float64)
    # A column that is constant, or so narrow that its scale would overflow, gets the scale 1.
    span[span < 1e-30] = 2 * _INT16_MAX
    factors = np.array([2 * _INT16_MAX / span, total * _INT16_MAX / span], np.float32)
    scaled = frames * factors[0] - factors[1]
    integers = np.trunc(scaled + np.copysign(0.5, scaled, dtype=np.float64)).clip(-_INT16_MAX, _INT16_MAX)
    scaling_rows = factors.astype(f"{byte_order}f4").view(f"{byte_order}i2").reshape(_SCALING_ROWS, -1)
    return np.concatenate([scaling_rows, integers], dtype=f"{byte_order}i2", casting="unsafe")


def _checksum(words: NDArray[np.uint16]) -> int:
    """The remainder of the number whose digits in base 65536 are `words`. Place values repeat in a cycle."""
    head = len(words) % _CYCLE
    sums = words[head:].reshape(-1, _CYCLE).sum(axis=0, dtype=np.int64)
    sums[_CYCLE - head :] += words[:head]
    return int(sums % _MODULUS @ _PLACE_VALUES) % _MODULUS
