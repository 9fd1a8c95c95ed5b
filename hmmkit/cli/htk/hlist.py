"""HList: print the header and the frames of data files."""

import sys
from collections.abc import Iterable, Sequence

import numpy as np

from hmmkit.arrays import Floats
from hmmkit.cli.htk.arguments import Call, Flag, Tool
from hmmkit.cli.htk.data_files import DATA_FLAGS
from hmmkit.formats import Observations, Parameters, Source, kind_code, kind_name, read_parameter_header
from hmmkit.formats.conversion import Layout
from hmmkit.formats.scientific import format_rows

TOOL = Tool(
    "HList",
    1100,
    "file...",
    {
        **DATA_FLAGS,
        "-h": Flag("", "print the source's header"),
        "-t": Flag("", "print the header after conversion"),
        "-o": Flag("", "print the names of the columns"),
        "-z": Flag("", "print no frames"),
        "-r": Flag("", "print bare numbers, a frame a line"),
        "-s": Flag("i", "the first frame [0]"),
        "-e": Flag("i", "the last frame"),
        "-i": Flag("i", "numbers a line [10]"),
    },
    refused={"-d": "discrete systems", "-n": "multiple streams", "-p": "live audio"},
)


def run(call: Call) -> None:
    if not 1 <= call.get("-i", 10) <= 100 or call.get("-s", 0) < 0:
        raise call.misuse("-i must be from 1 to 100, and -s at least 0")
    observations = Observations(call.config, call.get("-F"))
    for word in call.rest("a file"):
        stored = observations.read(word)
        data = observations.convert(stored, word)
        page = _Page(call.get("-i", 10), data.kind == "WAVEFORM")
        if "-h" in call:
            page.header(f"Source: {Source.parse(word).name}", stored, observations.format, _storage(observations, word))
        if "-t" in call:
            page.header("Target", data, "HTK")
        if "-o" in call and not page.is_waveform:
            page.bar("Observation Structure")
            page.row("x:", [f"{name:>8}" for name in _column_names(data)])
        first, last = call.get("-s", 0), call.get("-e", -1)
        chosen = data.frames[first : None if last < 0 else last + 1]
        if "-z" not in call and "-r" in call:
            page.raw(chosen)
        elif "-z" not in call:
            page.bar(f"Samples: {first}->{last}")
            page.frames(first, chosen)
        if page.has_bars:
            page.bar("END")


class _Page:
    def __init__(self, items: int, is_waveform: bool) -> None:
        self.items, self.is_waveform, self.has_bars = items, is_waveform, False

    def bar(self, title: str) -> None:
        width, self.has_bars = (self.items + 1) * (7 if self.is_waveform else 8), True
        left = "-" * ((width - len(title) - 2) // 2)
        print(f"{left} {title} ".ljust(width, "-"))

    def header(self, title: str, data: Parameters, file_format: str, storage: str = "") -> None:
        count, width = data.frames.shape
        size = width * (2 if data.kind == "WAVEFORM" or "_C" in storage else 4)
        self.bar(title)
        print(f"  Sample Bytes:  {size:<8} Sample Kind:   {kind_name(kind_code(data.kind + storage), htk_order=True)}")
        print(f"  Num Comps:     {width:<8} Sample Period: {data.period * 1e6:.1f} us")
        print(f"  Num Samples:   {count:<8} File Format:   {'WAV' if file_format == 'WAVE' else file_format}")

    def row(self, label: str, cells: Sequence[str]) -> None:
        print(f"{label:6}" + "\n      ".join(self._lines(cells)))

    def frames(self, first: int, frames: Floats) -> None:
        if self.is_waveform:
            for number, line in enumerate(self._samples(frames)):
                print(f"{first + number * self.items:5}: {line}")
        else:
            form = "%-6s" + "\n      ".join(self._lines(["%8.3f"] * frames.shape[1]))
            for number, frame in enumerate(frames, first):
                print(form % (f"{number}:", *frame.tolist()))

    def raw(self, frames: Floats) -> None:
        if self.is_waveform:
            sys.stdout.writelines(f"{line}\n" for line in self._samples(frames))
        elif np.isfinite(frames).all():
            sys.stdout.write(b"".join([line[1:-1] + b" \n" for line in format_rows(frames)]).decode())
        else:
            sys.stdout.writelines("%e " * len(frame) % tuple(frame) + "\n" for frame in frames.tolist())

    def _samples(self, frames: Floats) -> Iterable[str]:
        return self._lines([f"{round(sample):7}" for sample in frames[:, 0].tolist()])

    def _lines(self, cells: Sequence[str]) -> Iterable[str]:
        return ("".join(cells[start : start + self.items]) for start in range(0, len(cells), self.items))


def _storage(observations: Observations, word: str) -> str:
    if observations.format != "HTK" or observations.filter:
        return ""
    header = read_parameter_header(Source.parse(word).path, byte_order=observations.byte_order("NATURALREADORDER"))
    return "_C" * header.compressed + "_K" * header.checksum


def _column_names(data: Parameters) -> list[str]:
    layout = Layout.of(data.kind)
    plain, names = layout.block(data.frames.shape[1]) - len(layout.extras), []
    for prefix in ("", "Del", "Acc", "Thr")[: layout.orders + 1]:
        names += [f"{prefix or layout.base[:5]}-{number + 1}" for number in range(plain)]
        names += [prefix + extra.replace("0", "C0") for extra in layout.extras]
        if layout.suppressed and not prefix:
            names.pop()
    return names
