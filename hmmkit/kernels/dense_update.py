"""EM's update of probabilities, in place. On a small model NumPy's calls would cost more than the passes do.

A prior is a vector: one value for all, or one for each entry of what it is the prior of.
"""

import numpy as np

from hmmkit.arrays import Floats, Ints
from hmmkit.kernels.jit import helper, kernel

NEGLIGIBLE = 1e-15  # a state or Gaussian with a smaller share of the frames counts as not visited


@helper
def prior_at(prior: Floats, index: int) -> float:
    return prior[np.uintp(index if len(prior) > 1 else 0)]


@kernel
def share_counts(counts: Floats, concentration: Floats, probabilities: Floats) -> None:
    """The mode of each row's Dirichlet posterior. Zeros stay zeros, and a row that is not visited stays as it was.

    `counts` is overwritten.
    """
    (rows, columns), overall = counts.shape, 0.0
    for row in range(rows):
        for column in range(columns):
            count = counts[row, column] + (prior_at(concentration, row * columns + column) - 1)
            counts[row, column] = count if count > 0 and probabilities[row, column] > 0 else 0.0
            overall += counts[row, column]
    for row in range(rows):
        total = 0.0
        for column in range(columns):
            total += counts[row, column]
        if total > NEGLIGIBLE * overall:
            for column in range(columns):
                probabilities[row, column] = counts[row, column] / total


@kernel
def add_starts(posteriors: Floats, ends: Ints, counts: Floats) -> None:
    """Add the posteriors of each sequence's first frame to counts (1, states)."""
    for sequence in range(len(ends)):
        for state in range(posteriors.shape[1]):
            counts[0, state] += posteriors[ends[sequence - 1] if sequence else 0, state]


@kernel
def count_transitions(
    cells: Ints, places: Ints, probabilities: Floats, products: Floats, uses: Floats, counts: Floats
) -> None:
    """Fill in the flat matrix `counts`, from the two sums that dense_backward.backward describes."""
    for arc in range(len(cells)):
        if cells[arc] < len(counts):
            counts[cells[arc]] = products[places[arc]] * probabilities[arc] + uses[arc]


@kernel
def weigh_arcs(
    cells: Ints, firsts: Ints, startprob: Floats, transmat: Floats, probabilities: Floats, logs: Floats, start: Floats
) -> None:
    """Give each arc its cell of the flat `transmat`, or 1 past its end, and each state's first node its start."""
    for arc in range(len(cells)):
        probabilities[arc] = transmat[cells[arc]] if cells[arc] < len(transmat) else 1.0
        logs[arc] = np.log(probabilities[arc])
    for node in range(len(start)):
        start[node] = -np.inf
    for state in range(len(firsts)):
        if startprob[state] > 0:
            start[firsts[state]] = startprob[state]
