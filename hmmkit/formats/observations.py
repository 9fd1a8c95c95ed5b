"""Frames from audio or parameter files, converted as an HTK configuration asks."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hmmkit.errors import HmmkitError
from hmmkit.files import replacing
from hmmkit.formats.configurations import Configuration
from hmmkit.formats.conversion import convert_kind
from hmmkit.formats.kinds import CHECKSUM, COMPRESSED, kind_code, kind_name
from hmmkit.formats.labels import TICKS_PER_SECOND
from hmmkit.formats.parameters import ByteOrder, Parameters, read_parameters, write_parameters
from hmmkit.formats.script_files import Source

if TYPE_CHECKING:
    from hmmkit.features import FrontEnd

FORMATS = ("HTK", "NOHEAD", "WAV", "WAVE", "NIST", "TIMIT", "AIFF", "SUNAU8", "FLAC")
FULL_SCALE = 32768  # HTK keeps samples at the scale of int16

_PIECE = 1 << 18  # samples scaled at a time, so that a long recording is not copied whole


class Observations:
    """Loads files under one configuration. Threads can share one.

    `source_format` stands in for SOURCEFORMAT, as the flag -F does.
    """

    def __init__(self, config: Configuration, source_format: str | None = None) -> None:
        self.config = config = Configuration(
            line for line in config.settings if line.module in ("", "HPARM", "HWAVE", "HSHELL")
        )
        self.format = (source_format or config.text("SOURCEFORMAT", "HTK")).upper()
        if self.format not in FORMATS:
            raise HmmkitError(f"the source format {self.format} is not supported; these are: {', '.join(FORMATS)}")
        if config.text("SOURCEKIND", "").upper() == "HAUDIO":
            raise HmmkitError("live audio (SOURCEKIND = HAUDIO) is not supported")
        self._target = config.text("TARGETKIND", "ANON").upper()
        waveform = self.format != "HTK" or config.text("SOURCEKIND", "").upper() == "WAVEFORM"
        self.filter = config.text("HWAVEFILTER" if waveform else "HPARMFILTER", "")
        self._front_ends: dict[int, FrontEnd] = {}

    def __call__(self, word: str) -> Parameters:
        """The frames of a path, or of name=path[first,last], in the target kind."""
        return self.convert(self.read(word), word)

    def read(self, word: str) -> Parameters:
        """What the file holds. Audio is a WAVEFORM of one column."""
        source = Source.parse(word)
        with _filtered(source.path, self.filter) as path:
            if self.format == "HTK":
                stored = read_parameters(path, byte_order=self.byte_order("NATURALREADORDER"))
            else:
                stored = self._headerless(path) if self.format == "NOHEAD" else self._audio(path)
        if stored.kind == "WAVEFORM" and (period := self.config.number("SOURCERATE", 0.0) / TICKS_PER_SECOND) > 0:
            if abs(stored.period / period - 1) > 0.01 and stored.period:
                message = "%s: its header says %.0f Hz, but SOURCERATE says %.0f Hz and, as in HTK, is believed"
                logging.getLogger(__name__).warning(message, word, 1 / stored.period, 1 / period)
            stored = stored._replace(period=period)
        if source.frames is None:
            return stored
        if not source.frames.start < source.frames.stop <= len(stored.frames):
            raise HmmkitError(f"{word}: the file's frames run from 0 to {len(stored.frames) - 1}")
        return stored._replace(frames=stored.frames[source.frames])

    def convert(self, stored: Parameters, word: str) -> Parameters:
        """Frames as they were read, in the target kind."""
        try:
            kind = kind_name(self.target_code(stored.kind) & ~(COMPRESSED | CHECKSUM))
            if stored.kind == "WAVEFORM" and kind != "WAVEFORM":
                stored = self._analyse(stored, kind)
            return convert_kind(stored, kind, self.config, Source.parse(word).name)
        except HmmkitError as error:
            raise HmmkitError(f"{word}: {error}") from None

    def save(self, path: str, data: Parameters, target_format: str | None = None) -> None:
        """Write frames as the configuration asks. `target_format` stands in for TARGETFORMAT."""
        config, order, waveform = self.config, self.byte_order("NATURALWRITEORDER"), data.kind == "WAVEFORM"
        target_format = (target_format or config.text("TARGETFORMAT", "HTK")).upper()
        frames = np.rint(data.frames).clip(-FULL_SCALE, FULL_SCALE - 1) if waveform else data.frames
        if waveform and target_format == "NOHEAD":
            with replacing(path) as scratch:
                scratch.write_bytes(frames.astype(f"{order}i2").tobytes())
        elif waveform and target_format != "HTK":
            raise HmmkitError(f"{path}: a waveform can be written as HTK or NOHEAD, but not as {target_format}")
        else:
            code = self.target_code(data.kind)
            compressed = not waveform and bool(config.boolean("SAVECOMPRESSED", False) or code & COMPRESSED)
            checksum = not waveform and bool(config.boolean("SAVEWITHCRC", True) or code & CHECKSUM)
            period = int(data.period * TICKS_PER_SECOND + 1e-6) / TICKS_PER_SECOND
            write_parameters(
                path, frames, period, data.kind, compressed=compressed, checksum=checksum, byte_order=order
            )

    def target_code(self, source_kind: str) -> int:
        """The code of TARGETKIND, where ANON stands for the source's kind."""
        if self._target.startswith("ANON"):
            return kind_code(source_kind + self._target.removeprefix("ANON"))
        return kind_code(self._target)

    def byte_order(self, key: str) -> ByteOrder:
        """The order that NATURALREADORDER or NATURALWRITEORDER asks for."""
        return "<" if self.config.boolean(key, False) and sys.byteorder == "little" else ">"

    def _audio(self, path: str) -> Parameters:
        from hmmkit.features import read_audio

        samples, rate = read_audio(path)
        samples *= FULL_SCALE
        return Parameters(np.asarray(samples, np.float32)[:, None], 1 / rate, "WAVEFORM")

    def _headerless(self, path: str) -> Parameters:
        if (ticks := self.config.number("SOURCERATE", 0.0)) <= 0:
            raise HmmkitError(f"{path}: SOURCEFORMAT is NOHEAD, so SOURCERATE must give the sample period")
        content = Path(path).read_bytes()
        if len(content) % 2:
            raise HmmkitError(f"{path}: the file ends at offset {len(content)}, inside a 16-bit sample")
        order = {"": "=", "VAX": "<"}.get(self.config.text("BYTEORDER", "").upper(), ">")
        samples = np.frombuffer(content, f"{order}i2").astype(np.float32)
        return Parameters(samples[:, None], ticks / TICKS_PER_SECOND, "WAVEFORM")

    def _analyse(self, waveform: Parameters, kind: str) -> Parameters:
        """The static columns of a kind."""
        from hmmkit.features import FrontEnd
        from hmmkit.formats.analysis_keys import analysis_settings

        rate = int(1 / waveform.period + 1e-3) if waveform.period else 0
        if rate not in self._front_ends:
            self._front_ends[rate] = FrontEnd(analysis_settings(self.config, kind, rate))
        front_end = self._front_ends[rate]
        samples = waveform.frames[:, 0]
        if dither := abs(self.config.number("ADDDITHER", 0.0)):
            samples = samples + np.random.default_rng(0).uniform(-dither, dither, len(samples)).astype(np.float32)
        frames = front_end.join(samples[at : at + _PIECE] / FULL_SCALE for at in range(0, len(samples), _PIECE))
        if not len(frames):
            raise HmmkitError(f"its {len(waveform.frames)} samples are fewer than one window")
        return Parameters(frames, front_end.settings.hop, front_end.settings.htk_kind)


@contextmanager
def _filtered(path: str, command: str) -> Iterator[str]:
    """A file with what a shell command prints. Its $ stands for the path, which the shell never parses."""
    if not command:
        yield path
        return
    import re
    import subprocess
    import tempfile

    script = re.sub(r"""(["']?)\$\1""", '"$1"', command, count=1)
    with tempfile.NamedTemporaryFile() as output:
        if code := subprocess.run(["sh", "-c", script, "sh", path], stdout=output, check=False).returncode:
            raise HmmkitError(f"{path}: the filter '{command}' ended with the code {code}")
        try:
            yield output.name
        except HmmkitError as error:
            raise HmmkitError(str(error).replace(output.name, f"{path}, through '{command}'")) from None
