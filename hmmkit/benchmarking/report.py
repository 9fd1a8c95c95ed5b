"""Measurements as a table, as JSON and as a plot."""

import json
import math
from collections.abc import Sequence
from pathlib import Path

from hmmkit.benchmarking.measuring import Measurement
from hmmkit.files import StrPath, replacing, write_text

_TITLES = (
    "decoder",
    "beam",
    "frames/s",
    "seconds",
    "peak MB",
    "failed",
    "search errors",
    "changed frames",
    "word errors",
)
_FORMATS = "", "g", ",.0f", ".3f", ".0f", "d", ".1%", ".3%", ".2%"


def format_measurements(measurements: Sequence[Measurement]) -> str:
    cells = [
        ["-" if value is None else format(value, form) for value, form in zip(row, _FORMATS, strict=True)]
        for row in measurements
    ]
    widths = [max(map(len, column)) for column in zip(_TITLES, *cells, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in [_TITLES, *cells])


def write_report(folder: StrPath, measurements: Sequence[Measurement]) -> None:
    """Write bench.json, in which no beam is null, and bench.png, of speed against error."""
    rows = [row._asdict() | {"beam": row.beam if math.isfinite(row.beam) else None} for row in measurements]
    write_text(Path(folder, "bench.json"), json.dumps(rows, indent=1) + "\n")
    _plot(Path(folder, "bench.png"), measurements)


def _plot(path: Path, measurements: Sequence[Measurement]) -> None:
    from hmmkit.drawing import drawing

    timed = all(row.changed_frames is not None for row in measurements)
    speeds = [row.frames_per_second for row in measurements]
    with drawing(6, 4) as figure, replacing(path) as scratch:
        axes = figure.subplots()
        for decoder in dict.fromkeys(row.decoder for row in measurements):
            rows = sorted((row for row in measurements if row.decoder == decoder), key=lambda row: row.beam)
            points = [
                (row.frames_per_second, 100 * ((row.changed_frames or 0) if timed else row.search_errors))
                for row in rows
            ]
            axes.plot(*zip(*points, strict=True), "o-", label=decoder)
            # Wide beams crowd together, so of those with the same error only the narrowest is labelled.
            narrowest = {point[1]: (row.beam, point) for row, point in zip(rows[::-1], points[::-1], strict=True)}
            for beam, point in narrowest.values():
                axes.annotate(f"{beam:g}", point, (0, 6), textcoords="offset points", ha="center", fontsize=8)
        errors = "Frames labelled otherwise" if timed else "Utterances with other words"
        axes.set(xlabel="Frames a second (the labels are beams)", ylabel=f"{errors} than by the exact path, %")
        if max(speeds) > 30 * min(speeds):
            axes.set_xscale("log")
        else:
            axes.locator_params("x", nbins=5)
        axes.set_yscale("symlog", linthresh=0.01)
        axes.set_ylim(-0.001, 200)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.xaxis.set_minor_formatter("")
        axes.legend()
        figure.savefig(scratch, dpi=150)
