"""A picture of states over data."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.arrays import as_indices
from hmmkit.errors import HmmkitError
from hmmkit.hmm.parameters import floats

_MOST_IN_LEGEND = 12


def plot_states(X: ArrayLike, states: ArrayLike, *, ax: Any = None, names: list[str] | None = None) -> Any:
    """Draw each column of X (frames, features) as a line, over a band of colour for each run of one state.

    `names` label the states in the legend. Returns the Matplotlib axes.
    """
    import matplotlib.pyplot as plt
    from matplotlib.patches import Patch

    values = floats(X, "X")
    path = as_indices(states, 2**31 - 1 if names is None else len(names), "states")
    if values.ndim not in (1, 2) or len(values) != len(path) or not len(path):
        raise HmmkitError(f"X has shape {values.shape}, but one sequence of {len(path)} frames is needed")
    if ax is None:
        ax = plt.subplots(figsize=(10, 3), layout="constrained")[1]

    count, columns = path.max() + 1, values.size // len(values)
    palette = plt.get_cmap("tab10") if count <= 10 else plt.get_cmap("turbo", count)
    edges = np.flatnonzero(np.diff(path, prepend=-1, append=-1))
    runs, handles = np.column_stack([edges[:-1] - 0.5, np.diff(edges)]), []
    for state in np.unique(path):
        style = {"facecolor": palette(state), "alpha": 0.3, "linewidth": 0}
        ax.broken_barh(runs[path[edges[:-1]] == state], (0, 1), transform=ax.get_xaxis_transform(), **style)
        handles.append(Patch(label=f"state {state}" if names is None else names[state], **style))
    lines = ax.plot(values, linewidth=0.8)
    for column, line in enumerate(lines):
        line.set_color(str(0.6 * column / columns))  # greys, since colours stand for states
    ax.set(xlim=(-0.5, len(path) - 0.5), xlabel="frame")
    if len(handles) <= _MOST_IN_LEGEND:
        legend = ax.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        plt.setp(legend.get_texts(), parse_math=False)
    return ax
