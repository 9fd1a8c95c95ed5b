import doctest
import re
from pathlib import Path

import matplotlib
import numpy as np
import pytest

from hmmkit.hmm import discrete, functions, gaussian, plot_states

matplotlib.use("agg")


def test_the_guide_runs(tmp_path, monkeypatch):
    guide = Path(__file__).resolve().parents[3] / "docs" / "hmm.md"
    examples, names = re.findall(r"```python\n(.*?)```", guide.read_text(), re.DOTALL), {}
    monkeypatch.chdir(tmp_path)
    for example in examples:
        exec(example, names)
    assert {"regimes.png", "activities.png"} <= {path.name for path in tmp_path.iterdir()}


@pytest.mark.parametrize("module", [discrete, functions, gaussian])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed


def test_the_plot_shades_each_run():
    ax = plot_states(np.arange(5.0), [0, 0, 2, 0, 0], names=["$a^$", "b", "c"])
    spans = [[tuple(path.get_extents().intervalx) for path in band.get_paths()] for band in ax.collections]
    assert spans == [[(-0.5, 1.5), (2.5, 4.5)], [(1.5, 2.5)]]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["$a^$", "c"]
    ax.figure.canvas.draw()
