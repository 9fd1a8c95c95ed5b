"""Pictures of songs with their acoustic units, after Reed and Lee's Figure 3."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps

from hmmkit import HmmkitError
from hmmkit.arrays import Floats
from hmmkit.drawing import drawing
from hmmkit.features import FeatureSettings, power_spectra, read_blocks
from hmmkit.files import replacing
from hmmkit.formats import Label

_SPECTRA = FeatureSettings(window=0.023, hop=0.003, preemphasis=0.0, taper="hann")
_RANGE_DB, _WIDTH, _DPI = 75, 10.0, 150


class Clip(NamedTuple):
    """A song with its units, and the second at which its plot starts, if that was given."""

    name: str
    path: Path
    labels: Sequence[Label]
    start: float | None = None


class _Excerpt(NamedTuple):
    name: str
    start: float
    seconds: float
    samples: Floats
    units: list[tuple[str, float, float]]


def write_plots(folder: Path, clips: Sequence[Clip], seconds: float) -> Iterator[Path]:
    """Draw each clip, and if there are two, one above the other with their shared units joined. Yields the files."""
    for clip in clips:
        yield _draw(folder / f"{clip.name}.units.png", [_excerpt(clip, clip.start or 0.0, seconds)])
    if len(clips) == 2:
        starts = _most_alike(clips, seconds) if clips[0].start is None else [clip.start or 0.0 for clip in clips]
        excerpts = [_excerpt(clip, start, seconds) for clip, start in zip(clips, starts, strict=True)]
        yield _draw(folder / f"{Path(clips[0].name).name}+{Path(clips[1].name).name}.units.png", excerpts)


def _most_alike(clips: Sequence[Clip], seconds: float) -> list[float]:
    """Starts that centre the longest run of units that the clips share."""
    *firsts, size = _matcher(clips[0].labels, clips[1].labels).find_longest_match()
    middles = [clip.labels[first + size // 2].start or 0.0 for clip, first in zip(clips, firsts, strict=True)]
    lasts = [(clip.labels[-1].end or 0.0) - seconds for clip in clips]
    return [max(min(middle - seconds / 2, last), 0.0) for middle, last in zip(middles, lasts, strict=True)]


def _matcher(first: Sequence[Any], second: Sequence[Any]) -> SequenceMatcher[str]:
    return SequenceMatcher(None, [name for name, *_ in first], [name for name, *_ in second], autojunk=False)


def _excerpt(clip: Clip, start: float, seconds: float) -> _Excerpt:
    times = [(label.name, label.start or 0.0, label.end or 0.0) for label in clip.labels]
    if start >= times[-1][2]:
        raise HmmkitError(f"{clip.path}: it ends at {times[-1][2]:.2f} s, before the plot's start at {start:g} s")
    first, end, position, pieces = round(start * _SPECTRA.rate), round((start + seconds) * _SPECTRA.rate), 0, []
    for samples, _ in read_blocks(clip.path, _SPECTRA.rate):
        pieces.append(samples[max(first - position, 0) : end - position].copy())
        if (position := position + len(samples)) >= end:
            break
    units = [
        (name, max(a, start), min(b, start + seconds)) for name, a, b in times if b > start and a < start + seconds
    ]
    return _Excerpt(clip.name, start, seconds, np.concatenate(pieces), units)


def _draw(path: Path, excerpts: list[_Excerpt]) -> Path:
    """The second clip is a mirror of the first, so that their units face each other."""
    heights = [2, 3, 1.1] if len(excerpts) == 1 else [1.5, 2.4, 1.1, 1.1, 1.1, 2.4, 1.5]
    with drawing(_WIDTH, 0.62 * sum(heights) + 0.6) as figure, replacing(path) as scratch:
        figure.set_layout_engine("constrained", h_pad=0, hspace=0, rect=(0, 0.01, 1, 0.98))
        rows = figure.subplots(len(heights), height_ratios=heights)
        colours = _colours(excerpts)
        _draw_excerpt(excerpts[0], colours, *rows[:3])
        if len(excerpts) == 1:
            _time_axis(rows[-1], "bottom", excerpts[0])
        else:
            _draw_excerpt(excerpts[1], colours, *rows[:3:-1])
            _draw_matches(rows[3], colours, *excerpts)
            _time_axis(rows[0], "top", excerpts[0])
            _time_axis(rows[-1], "bottom", excerpts[1])
        figure.savefig(scratch, dpi=_DPI)
    return path


def _draw_excerpt(excerpt: _Excerpt, colours: dict[str, Any], wave: Any, spectrogram: Any, strip: Any) -> None:
    start, samples = excerpt.start, excerpt.samples
    wave.plot(start + np.arange(len(samples)) / _SPECTRA.rate, samples, color="0.25", linewidth=0.3)
    wave.set(yticks=[], ylabel="Wave")
    levels = 10 * np.log10(power_spectra(np.pad(samples, _SPECTRA.window_samples // 2 + 1), _SPECTRA).T + 1e-12)
    extent = start, start + len(samples) / _SPECTRA.rate, 0, _SPECTRA.rate / 2000
    spectrogram.imshow(
        levels, origin="lower", aspect="auto", extent=extent, cmap="magma", vmin=levels.max() - _RANGE_DB
    )
    spectrogram.set(ylabel="kHz", ylim=(0, 8), yticks=[2, 4, 6])
    for name, begin, end in excerpt.units:
        strip.axvspan(begin, end, facecolor=colours[name], edgecolor="white", linewidth=0.6)
        wave.axvline(begin, color="0.75", linewidth=0.5, zorder=0)
        if (end - begin) / excerpt.seconds * _WIDTH > 0.095:  # inches
            strip.text((begin + end) / 2, 0.5, name, rotation=90, ha="center", va="center", fontsize=7)
    strip.set(yticks=[], ylabel="Unit")
    for axes in wave, spectrogram, strip:
        axes.set_xlim(start, start + excerpt.seconds)
        axes.tick_params(bottom=False, labelbottom=False)
        axes.spines[:].set_visible(False)


def _draw_matches(axes: Any, colours: dict[str, Any], upper: _Excerpt, lower: _Excerpt) -> None:
    for first, second, size in _matcher(upper.units, lower.units).get_matching_blocks():
        for (name, *above), (_, *below) in zip(upper.units[first : first + size], lower.units[second:], strict=False):
            corners = [time - upper.start for time in above] + [time - lower.start for time in below[::-1]]
            axes.fill(corners, [1, 1, 0, 0], facecolor=colours[name], edgecolor="white", linewidth=0.6, alpha=0.7)
    axes.set(xlim=(0, upper.seconds), ylim=(0, 1))
    axes.set_axis_off()


def _time_axis(axes: Any, side: str, excerpt: _Excerpt) -> None:
    axes.tick_params(**{side: True, f"label{side}": True})
    axes.xaxis.set_label_position(side)
    axes.set_xlabel(f"{excerpt.name} (seconds)")


def _colours(excerpts: list[_Excerpt]) -> dict[str, Any]:
    """Pale colours in order of appearance, so that units repeat a colour only when there are more than forty."""
    palette = [0.45 + 0.55 * np.array(colormaps[name](index)) for name in ("tab20", "tab20b") for index in range(20)]
    return dict(zip(dict.fromkeys(name for each in excerpts for name, _, _ in each.units), cycle(palette)))
