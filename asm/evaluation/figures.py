"""The report's figures, as SVG."""

import io
from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from asm.metrics import Curve
from asm.systems import CONTROLS
from hmmkit.arrays import Floats
from hmmkit.drawing import COLOURS, drawing

_GRID = np.linspace(0, 1, 201)


def roc_figure(curves: Mapping[str, list[Curve]], names: Mapping[str, str]) -> str:
    """ROC curves averaged over tags, and that of the better system for each tag (Reed and Lee's Figure 2)."""
    heights = {system: np.array(list(map(_hit_rates, each))) for system, each in curves.items()}
    rivals = [system for system in curves if system not in CONTROLS]
    with drawing(4.2, 4.0) as figure:
        axes = figure.subplots()
        axes.plot([0, 1], [0, 1], color="0.8", linewidth=0.8)
        for (system, hits), colour in zip(heights.items(), cycle(COLOURS)):
            width, layer = (1.7, 3) if system in rivals else (0.8, 2)
            axes.plot(_GRID, hits.mean(axis=0), color=colour, linewidth=width, zorder=layer, label=names[system])
        if len(rivals) > 1:
            winners = np.argmax([[curve.auc() for curve in curves[system]] for system in rivals], axis=0)
            best = np.mean([heights[rivals[winner]][tag] for tag, winner in enumerate(winners)], axis=0)
            label = "Best of both" if len(rivals) == 2 else "Best of all"
            axes.plot(_GRID, best, "k--", linewidth=1, zorder=4, label=label)
        axes.set(xlim=(0, 1), ylim=(0, 1.005), xlabel="False positive rate", ylabel="True positive rate", aspect=1)
        axes.legend(loc="lower right")
        return _svg(figure)


def interval_figure(systems: Mapping[str, Any], names: Mapping[str, str]) -> str:
    """Each system's mean tag AUC, with its 95% interval."""
    with drawing(4.2, 0.75 + 0.32 * len(systems)) as figure:
        axes = figure.subplots()
        for row, (each, colour) in enumerate(zip(systems.values(), cycle(COLOURS))):
            axes.plot(each["auc_interval"], [row, row], color=colour, linewidth=1.7)
            axes.plot(each["auc"], row, "o", color=colour)
        axes.set_yticks(range(len(systems)), [names[system] for system in systems])
        axes.set(ylim=(len(systems) - 0.5, -0.5), xlabel="Mean tag AUC")
        axes.locator_params(axis="x", nbins=5)
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        axes.grid(axis="x", color="0.9")
        return _svg(figure)


def _hit_rates(curve: Curve) -> Floats:
    return np.interp(_GRID, *curve.rates)


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return text.getvalue()[text.getvalue().index("<svg") :]
