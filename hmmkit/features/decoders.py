"""Decoding with libsndfile and FFmpeg. Both take a cut file for a short one, so the checks are here."""

import os
import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO

from hmmkit.arrays import Floats
from hmmkit.errors import HmmkitError
from hmmkit.features import mp3

Blocks = Iterator[tuple[Floats, int]]

_BLOCK = 1 << 18  # samples a channel
# No playlists and no protocols: FFmpeg can read only the open file that it is handed.
_FFMPEG_LIMITS = {"format_whitelist": "mp3,aac,mov,matroska,asf,flac,ogg", "protocol_whitelist": "none"}
_MATROSKA_SIGNATURE = b"\x1a\x45\xdf\xa3"
_OGG_SERIAL, _FLAC_SAMPLE_COUNT = slice(14, 18), slice(22, 26)
_LONGEST_OGG_PAGE = 27 + 255 + 255 * 255
_UNKNOWN_SIZES = range(0x7F00_0000, 0x8000_1000), range(0xFFFF_0000, 1 << 64)  # from writers that cannot seek
_SIZE_SLACK = 64  # bytes; some writers count the header among the data
_LENGTH_SLACK = 0.25  # seconds; stated lengths may include an encoder's padding
_MOST_HOURS = 24
_MP3_JUNK_PACKETS = 4  # tags at the end of an MP3, or where two were joined, reach the decoder as packets


def decode(path: Path) -> Blocks:
    """Blocks of (samples, channels) float32, each with its rate. Messages leave out the file's name."""
    with path.open("rb") as file:
        head = file.read(1024)
        blocks = _libsndfile_blocks(path, head) if _suits_libsndfile(head, file) else _ffmpeg_blocks(file, head)
        seconds = 0.0
        for block, rate in blocks:
            _require_length(seconds := seconds + len(block) / rate)
            yield block, rate


def _require_length(seconds: float) -> None:
    if seconds > _MOST_HOURS * 3600:
        raise HmmkitError(f"it lasts more than the limit of {_MOST_HOURS} hours; cut it into parts")


def _suits_libsndfile(head: bytes, file: BinaryIO) -> bool:
    """The first bytes give a file's type, since names lie: NIST files and MP3s both turn up as .wav."""
    if head.startswith(b"OggS"):  # it would stop after the first of several chained streams
        one_stream = _last_ogg_page(file)[_OGG_SERIAL] == head[_OGG_SERIAL]
        return one_stream and head[28:].startswith((b"\x01vorbis", b"OpusHead"))
    if head.startswith(b"fLaC"):  # it needs the sample count, which a writer to a pipe leaves at zero
        return any(head[_FLAC_SAMPLE_COUNT])
    return head.startswith((b"RIFF", b"RIFX", b"RF64", b"riff", b"FORM", b".snd", b"caff", b"NIST"))


@cache
def _sequential_reader() -> Any:
    import soundfile

    class Sequential(soundfile.SoundFile):
        def seekable(self) -> bool:
            return False  # else every read ends with a seek, which is slow and hides lost Ogg pages

    return Sequential


def _libsndfile_blocks(path: Path, head: bytes) -> Blocks:
    import soundfile

    try:
        sound = _sequential_reader()(os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0)))
    except soundfile.LibsndfileError as error:
        raise HmmkitError(f"the header is damaged or the encoding is unknown ({error.error_string})") from None
    with sound:
        _require_stated_size(sound.extra_info)
        _require_length(sound.frames / sound.samplerate)
        count = 0
        try:
            while (left := sound.frames - count) and len(block := sound.read(min(_BLOCK, left), "float32", True)):
                count += len(block)
                yield block, sound.samplerate
        except soundfile.LibsndfileError as error:
            raise HmmkitError(f"the file is cut short or damaged ({error.error_string})") from None
        sphere = re.match(rb"NIST.*\nsample_count -i (\d+)", head, re.DOTALL)
        stated = int(sphere[1]) if sphere else sound.frames
        if count < stated:
            raise _too_short(count / sound.samplerate, stated / sound.samplerate)


def _require_stated_size(log: str) -> None:
    """libsndfile logs a size that passes the end of the file, then reads what there is."""
    pattern = r"^ *(?:riff|riff size|rifx|form|data|data size|ssnd) *: (\d+) \(should be (\d+)\)"
    for sizes in re.findall(pattern, log, re.IGNORECASE | re.MULTILINE) if "should be" in log else ():
        stated, found = map(int, sizes)
        if stated > found + _SIZE_SLACK and not any(stated in unknown for unknown in _UNKNOWN_SIZES):
            raise HmmkitError(f"the file is cut short: it has {found:,} of the {stated:,} bytes that it states")


def _last_ogg_page(file: BinaryIO) -> bytes:
    """Ogg states no length, but its last page carries an end-of-stream flag (RFC 3533)."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - 2 * _LONGEST_OGG_PAGE))
    tail = file.read()
    page = tail[max(0, tail.rfind(b"OggS\0")) :]
    if len(page) < 27 or not page[5] & 4 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]]):
        raise HmmkitError("the file is cut short: its Ogg stream has no end")
    return page


def _ffmpeg_blocks(file: BinaryIO, head: bytes) -> Blocks:
    import av

    nameless = _view(file, _end_of_audio(file))
    try:
        container = av.open(nameless, "r", container_options=dict(_FFMPEG_LIMITS))
    except av.FFmpegError:
        if head.startswith((b"ID3", b"OggS", b"fLaC", _MATROSKA_SIGNATURE)) or head[4:8] == b"ftyp":
            raise HmmkitError("the file is cut short or damaged: its audio cannot be located") from None
        raise HmmkitError("this is not audio in a known format (such as WAV, FLAC, Ogg, MP3 or M4A)") from None
    with container:
        if not container.streams.audio:
            raise HmmkitError("the file has no audio track")
        position, seconds, stated = file.tell(), 0.0, _stated_seconds(container, file)
        _require_length(stated)
        file.seek(position)
        try:
            for block, rate in _gathered(_decoded_frames(container, file, bool(stated))):
                seconds += len(block) / rate
                yield block, rate
        except av.FFmpegError as error:
            raise HmmkitError(f"the file is cut short or damaged ({error.strerror})") from None
        if seconds + _LENGTH_SLACK < stated:
            raise _too_short(seconds, stated)


def _end_of_audio(file: BinaryIO) -> int:
    """Where a closing APE tag starts, if there is one: FFmpeg would try to decode the cover art in it."""
    start = file.seek(max(0, file.seek(0, os.SEEK_END) - 32 - 128))  # its footer, and perhaps an ID3v1 tag
    footer = re.search(rb"APETAGEX....(....).{16}", file.read(), re.DOTALL)
    return start + footer.end() - int.from_bytes(footer[1], "little") if footer else file.tell()


def _view(file: BinaryIO, end: int) -> Any:
    """The file's first `end` bytes, with no name that FFmpeg could take for a hint."""

    def read(size: int) -> bytes:
        return file.read(max(0, min(size, end - file.tell())))

    def seek(offset: int, origin: int) -> int:
        return file.seek(end + offset) if origin == os.SEEK_END else file.seek(offset, origin)

    file.seek(0)
    return SimpleNamespace(read=read, seek=seek, tell=file.tell)


def _decoded_frames(container: Any, file: BinaryIO, length_stated: bool) -> Iterator[Any]:
    import av

    is_mp3, position, rate = container.format.name == "mp3", None, 0
    junk_allowed = _MP3_JUNK_PACKETS if is_mp3 else 0
    for packet in container.demux(audio=0):
        position = packet.pos if packet.size else position
        try:
            for frame in packet.decode():
                rate = frame.rate
                yield frame
        except av.InvalidDataError:
            if not junk_allowed:
                raise
            junk_allowed -= 1
    if is_mp3 and rate and position and not length_stated and mp3.ends_inside_a_frame(file, position, rate):
        raise HmmkitError("the file is cut short: it ends inside an MP3 frame; to use what is there, convert it to WAV")


def _gathered(frames: Iterator[Any]) -> Blocks:
    """Frames last some 20 ms, so they are joined inside FFmpeg before they become arrays."""
    import av

    for (rate, *_), alike in groupby(frames, lambda frame: (frame.rate, frame.layout.name, frame.format.name)):
        queue, converter = av.AudioFifo(), av.AudioResampler("flt")
        for frame in alike:
            frame.pts = None
            queue.write(frame)
            if queue.samples >= _BLOCK:
                yield _as_array(converter, queue.read()), rate
        if queue.samples:
            yield _as_array(converter, queue.read()), rate


def _as_array(converter: Any, frame: Any) -> Floats:
    [converted] = converter.resample(frame)
    return converted.to_ndarray().reshape(converted.samples, -1)


def _stated_seconds(container: Any, file: BinaryIO) -> float:
    """The length in the header, or 0. Where a header is optional, FFmpeg's own figure may be a guess."""
    if container.format.name in ("aac", "ogg"):
        return 0.0
    track = container.streams.audio[0]
    if container.format.name == "mp3":
        return mp3.stated_seconds(file, track.codec_context.rate)
    if track.duration:
        return float(track.duration * track.time_base)
    return (container.duration or 0) / 1e6 if len(container.streams) == 1 else 0.0


def _too_short(seconds: float, stated: float) -> HmmkitError:
    return HmmkitError(f"the file is cut short or damaged: it has {seconds:.2f} of the {stated:.2f} s that it states")
