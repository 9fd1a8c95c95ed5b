"""HCopy: code audio as parameters, or copy, cut and join files."""

import os
from functools import partial
from pathlib import Path

import numpy as np

from hmmkit.cli.htk.arguments import Call, Flag, Tool
from hmmkit.cli.htk.data_files import DATA_FLAGS
from hmmkit.cli.htk.reporting import ToolError, numbered
from hmmkit.formats import Observations, Parameters, Source
from hmmkit.formats.labels import TICKS_PER_SECOND
from hmmkit.jobs import Workers

TOOL = Tool(
    "HCopy",
    1000,
    "source [+ source]... target ...",
    {
        **DATA_FLAGS,
        "-O": Flag("s", "the format of the targets: HTK, or NOHEAD for a waveform [TARGETFORMAT, or HTK]"),
        "-s": Flag("f", "start at this time, in units of 100 ns"),
        "-e": Flag("f", "end at this time, or this long before the end if it is negative"),
        "-t": Flag("i", "the width of trace lines, which are never folded"),
    },
    refused={f"-{letter}": "copying or cutting by labels" for letter in "ailmnxGILPX"},
)

_LONG_BYTES = 500_000


def run(call: Call) -> None:
    observations, copies = Observations(call.config, call.get("-F")), _copies(call)
    sources = {os.path.normpath(Source.parse(word).path) for words, _ in copies for word in words}
    in_order = any(os.path.normpath(target) in sources for _, target in copies)
    workers = Workers(None if not in_order and (observations.filter or _are_long(sources)) else 1)
    results = workers.map(partial(_joined, call, observations), [words for words, _ in copies])
    for (words, target), data in zip(copies, results, strict=True):
        with numbered(1014):
            observations.save(target, data, call.get("-O"))
        if call.trace & 1:
            print(" + ".join(words), "->", target, "")


def _are_long(paths: set[str]) -> bool:
    """Threads only get in each other's way on short files, whose time goes to Python."""
    sizes = [Path(path).stat().st_size for path in sorted(paths)[:: len(paths) // 20 + 1] if Path(path).is_file()]
    return sum(sizes) > _LONG_BYTES * len(sizes)


def _copies(call: Call) -> list[tuple[list[str], str]]:
    copies, waiting = [], call.rest("a source")[::-1]
    while waiting:
        sources = [waiting.pop()]
        while len(waiting) > 1 and waiting[-1] == "+":
            sources.append(waiting[-2])
            del waiting[-2:]
        if not waiting or waiting[-1] == "+":
            raise call.misuse(f"{sources[-1]} has no target")
        copies.append((sources, waiting.pop()))
    return copies


def _joined(call: Call, observations: Observations, words: list[str]) -> Parameters:
    first, *others = parts = [_cut(call, observations, word) for word in words]
    for word, part in zip(words[1:], others, strict=True):
        if (part.kind, part.period, part.frames.shape[1]) != (first.kind, first.period, first.frames.shape[1]):
            raise ToolError(1032, f"{word}: it cannot be joined to {words[0]}, whose kind, width or period differs")
    return first._replace(frames=np.concatenate([part.frames for part in parts])) if others else first


def _cut(call: Call, observations: Observations, word: str) -> Parameters:
    if not os.path.lexists(Source.parse(word).path) and not observations.filter:
        raise ToolError(1011 if observations.format == "HTK" else 6210, f"{word}: there is no such file")
    data = observations(word)
    if "-s" not in call and "-e" not in call:
        return data
    start, end = (int(round(call.get(flag, 0) / TICKS_PER_SECOND / (data.period or 1), 6)) for flag in ("-s", "-e"))
    if start < 0 or not len(frames := data.frames[start : end or None]):
        raise ToolError(1030, f"{word}: none of its {len(data.frames)} samples lie between -s and -e")
    return data._replace(frames=frames)
