"""Inference on a matrix of log-likelihoods, for any emission model (Rabiner, 1989)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.arrays import Floats, Ints
from hmmkit.errors import HmmkitError
from hmmkit.hmm.chain import Chain
from hmmkit.hmm.emissions import Emission
from hmmkit.hmm.parameters import distributions, whole
from hmmkit.hmm.sequences import Batch, Sequences
from hmmkit.hmm.trellis import Trellis


class Filtered(NamedTuple):
    """The log-likelihood, and each state's probability given the frames up to each: (frames, states)."""

    log_likelihood: float
    probabilities: Floats


class Smoothed(NamedTuple):
    """The log-likelihood, the posteriors (frames, states), and each transition's expected count (states, states)."""

    log_likelihood: float
    posteriors: Floats
    transitions: Floats


class Path(NamedTuple):
    """The log probability of some states and the frames together, and those states: (frames,)."""

    log_probability: float
    states: Ints


def forward(
    scores: ArrayLike,
    startprob: ArrayLike,
    transmat: ArrayLike,
    *,
    end_states: ArrayLike | None = None,
    min_duration: ArrayLike = 1,
) -> Filtered:
    """The log-likelihood of scores (frames, states), and the filtered probabilities.

    With no path, the first is minus infinity, and the rows from an impossible frame on are zeros.

    Args:
        scores: The log-likelihood of each frame in each state. Minus infinity is allowed.
        startprob: (states,), probabilities.
        transmat: (states, states), probabilities, a row for each state that is left.
        end_states: The states in which a path may end; by default any.
        min_duration: The fewest frames in a visit, for all states or for each.

    >>> forward(np.log([[0.5, 0.1]]), [0.5, 0.5], np.eye(2)).probabilities.round(2).tolist()
    [[0.83, 0.17]]
    """
    trellis, batch = _prepare(scores, startprob, transmat, end_states, min_duration)
    total, probabilities = np.zeros(1), np.empty(batch.frames.shape)
    for piece in trellis.forward(batch, total):
        np.fmax(piece.filtered(), 0, out=probabilities[piece.rows])
    return Filtered(float(total[0]), probabilities)


def forward_backward(
    scores: ArrayLike,
    startprob: ArrayLike,
    transmat: ArrayLike,
    *,
    end_states: ArrayLike | None = None,
    min_duration: ArrayLike = 1,
) -> Smoothed:
    """All that a step of EM needs from scores (frames, states). Raises NoPathError if there is no path.

    The posteriors are also the gradient of the log-likelihood with respect to the scores. See `forward` for
    the arguments.
    """
    trellis, batch = _prepare(scores, startprob, transmat, end_states, min_duration)
    posteriors = np.empty(batch.frames.shape)
    sums = trellis.expect(batch, lambda rows, values: np.minimum(values, 1, out=posteriors[rows]))
    return Smoothed(sums.log_likelihood, posteriors, trellis.chain.transition_counts(sums.products, sums.uses))


def viterbi(
    scores: ArrayLike,
    startprob: ArrayLike,
    transmat: ArrayLike,
    *,
    end_states: ArrayLike | None = None,
    min_duration: ArrayLike = 1,
) -> Path:
    """The likeliest path through scores (frames, states). Raises NoPathError if there is none.

    See `forward` for the arguments.

    >>> viterbi([[0, -9], [0, -9], [0, -9]], [1, 0], [[0.5, 0.5], [0, 1]], end_states=[1]).states.tolist()
    [0, 0, 1]
    """
    trellis, batch = _prepare(scores, startprob, transmat, end_states, min_duration)
    states = np.empty(len(batch.frames), np.int64)
    return Path(float(trellis.best_paths(batch, states)[0]), states)


def n_best(
    scores: ArrayLike,
    startprob: ArrayLike,
    transmat: ArrayLike,
    n: int,
    *,
    end_states: ArrayLike | None = None,
    min_duration: ArrayLike = 1,
) -> list[Path]:
    """The `n` likeliest paths through scores (frames, states), best first, or all if there are fewer.

    See `forward` for the other arguments.
    """
    trellis, batch = _prepare(scores, startprob, transmat, end_states, min_duration)
    totals, paths = trellis.ranked_paths(batch, whole(n, "n"))
    return [Path(*path) for path in zip(totals.tolist(), paths, strict=True)]


def _prepare(
    scores: ArrayLike, startprob: ArrayLike, transmat: ArrayLike, end_states: ArrayLike | None, min_duration: ArrayLike
) -> tuple[Trellis, Batch]:
    starts = distributions(startprob, "startprob", (None,))
    chain = Chain(starts, distributions(transmat, "transmat", 2 * starts.shape), end_states, min_duration)
    matrix = np.asarray(scores)
    if matrix.shape[1:] != (chain.states,) or not len(matrix):
        raise HmmkitError(f"the scores have shape {matrix.shape}, but (frames, {chain.states}) is needed")
    [batch] = Sequences(matrix)
    return Trellis(chain, Emission(chain.states)), batch
