import numpy as np

from hmmkit.hmm import plot_states


def test_the_plot_shades_each_run():
    ax = plot_states(np.arange(5.0), [0, 0, 2, 0, 0], names=["$a^$", "b", "c"])
    spans = [[tuple(path.get_extents().intervalx) for path in band.get_paths()] for band in ax.collections]
    assert spans == [[(-0.5, 1.5), (2.5, 4.5)], [(1.5, 2.5)]]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["$a^$", "c"]
    ax.figure.canvas.draw()
