"""A song's timeline as a picture: a row for each tag, which is darker where the tag fits better."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from asm.tagger import Tagger
from asm.timelines import Moment
from hmmkit.drawing import drawing
from hmmkit.files import StrPath, replacing


def write_plot(path: StrPath, title: str, tagger: Tagger, moments: Sequence[Moment], tags: Sequence[str]) -> None:
    """Draw these tags' scores. The file's suffix chooses PNG, SVG or PDF."""
    scores = np.array([[moment.tags[tag] for tag in tags] for moment in moments])
    low, high = (0, 1) if tagger.calibrated else (scores.min(initial=0), scores.max(initial=0))
    cells = _cells(moments)
    # Each window is followed by a blank cell, which has a width only where the song is silent.
    shown = np.insert(scores, np.arange(1, len(scores)), np.nan, axis=0).T
    passing = [tagger.passing(moment.tags) for moment in moments]
    with drawing(9, 1.3 + 0.24 * max(len(tags), 3)) as figure, replacing(path) as scratch:
        axes = figure.subplots()
        if tags:
            rows = np.arange(len(tags) + 1) - 0.5
            mesh = axes.pcolormesh(cells.ravel(), rows, shown, cmap="Blues", vmin=low, vmax=high)
            figure.colorbar(mesh, label="probability" if tagger.calibrated else "score", pad=0.015, fraction=0.025)
        for row, tag in enumerate(tags):
            spans = cells[[tag in given for given in passing]]
            axes.hlines(np.full(len(spans), row), spans[:, 0], spans[:, 1], color="#e69f00", linewidth=1.5)
        axes.set_yticks(range(len(tags)), [f"{tag} (at chance)" if tag in tagger.at_chance else tag for tag in tags])
        axes.xaxis.set_major_formatter(lambda seconds, _: f"{seconds // 60:.0f}:{seconds % 60:02g}")
        axes.locator_params(axis="x", steps=[1, 3, 6, 10], integer=True)
        axes.set(xlim=(0, moments[-1].end), xlabel="Time. A line marks where a tag passes its threshold.", title=title)
        axes.invert_yaxis()
        figure.savefig(scratch, dpi=130)


def _cells(moments: Sequence[Moment]) -> np.ndarray:
    """Each window's start and end, where those that overlap meet halfway."""
    cells = np.array([(moment.start, moment.end) for moment in moments])
    for earlier, later in pairwise(cells):
        if later[0] < earlier[1]:
            earlier[1] = later[0] = (earlier[1] + later[0]) / 2
    return cells
