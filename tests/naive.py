"""Slow, plain float64 twins of the kernels, and random models to try them on."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, multivariate_t

from hmmkit.graphs import Network
from hmmkit.models import Mixtures, ModelSet, left_to_right


def random_mixtures(rng, sizes, width=3, dtype=np.float64):
    weights = np.concatenate([rng.dirichlet(np.full(size, 3.0)) for size in sizes])
    means = rng.normal(size=(len(weights), width)).astype(dtype)
    return Mixtures.unshared(weights, means, rng.uniform(0.3, 2, means.shape), sizes)


def random_matrix(rng, states, tee=False):
    """Left to right, with skips and backward moves here and there."""
    matrix = rng.uniform(0.2, 1, (states + 2, states + 2))
    matrix *= (rng.random(matrix.shape) < 0.25) | (left_to_right(states) > 0)
    matrix[np.diag_indices(states + 1)] *= rng.random(states + 1) < 0.8
    matrix[:, 0], matrix[-1], matrix[0, -1] = 0, 0, 0.4 * tee
    matrix[:-1] /= matrix[:-1].sum(1, keepdims=True)
    return matrix


def random_models(rng, dtype=np.float64):
    """Units a and b, and the tee model t."""
    matrices = {"a": random_matrix(rng, 2), "b": random_matrix(rng, 1), "t": random_matrix(rng, 1, tee=True)}
    return ModelSet.unshared(matrices, random_mixtures(rng, rng.integers(1, 6, 4), dtype=dtype))


def chain_models(rng, names="abc", states=3, gaussians=2, width=3, dtype=np.float64):
    mixtures = random_mixtures(rng, [gaussians] * (states * len(names)), width, dtype)
    return ModelSet.unshared({name: left_to_right(states) for name in names}, mixtures)


def random_network(rng, junctions=4, links=4):
    """Links that can take no time go forward, so there is no empty cycle. The junctions are then shuffled."""
    sources = np.append(np.arange(junctions - 1), rng.integers(0, junctions, links))
    targets = np.append(np.arange(1, junctions), rng.integers(0, junctions, links))
    units = np.where(sources < targets, rng.integers(-1, 3, len(sources)), rng.integers(0, 2, len(sources)))
    words, weights = rng.integers(-1, 3, len(sources)), np.minimum(rng.uniform(-1, 0.5, len(sources)), 0)
    order = rng.permutation(junctions)
    return Network(order[sources], order[targets], words, weights, "XYZ", junctions, order[0], order[-1], units)


def component_scores(mixtures, state, frames):
    weights, means, variances = (np.asarray(part, np.float64) for part in mixtures[state])
    distances = (np.asarray(frames, np.float64)[:, None] - means) ** 2 / variances
    return np.log(weights) - 0.5 * (distances + np.log(2 * np.pi * variances)).sum(-1)


def log_likelihoods(mixtures, frames):
    return np.stack([logsumexp(component_scores(mixtures, s, frames), axis=1) for s in range(len(mixtures))], 1)


def selected_log_likelihoods(mixtures, frames, margin):
    """The scores under Gaussian selection, and which of them are a sketch's."""
    scores, sketches, promise = log_likelihoods(mixtures, frames), [], []
    for weights, means, variances in map(mixtures.__getitem__, range(len(mixtures))):
        mean = weights @ means
        variance = weights @ (variances + means**2) - mean**2
        sketches.append(multivariate_normal(mean, variance).logpdf(frames))
        promise.append(multivariate_t(mean, np.diag(variance), df=10).logpdf(frames))
    near = np.transpose(promise > np.max(promise, axis=0) - margin)
    blocks = np.split(near, range(32, len(frames), 32))
    sketched = np.concatenate([np.broadcast_to(~block.any(axis=0), block.shape) for block in blocks])
    return np.where(sketched, np.transpose(sketches), scores), sketched


class Walk(NamedTuple):
    score: float = 0.0
    states: tuple = ()  # one a frame
    moves: tuple = ()  # (unit, from, to)
    units: tuple = ()  # (name, start, end, acoustic score)
    words: tuple = ()  # (name, end, score so far)


def every_path(models, network, scores, lm_scale=1.0, penalty=0.0):
    """Walks the network and the transition matrices themselves, and never sees a Graph."""

    def through(name, row, walk):
        matrix, states = models.matrix_of(name), models.states_of(name)
        for column in np.flatnonzero(matrix[row]):
            moved = walk._replace(
                score=walk.score + np.log(matrix[row, column]), moves=(*walk.moves, (name, row, column))
            )
            if column == len(matrix) - 1:
                yield moved
            elif len(walk.states) < len(scores):
                state = states[column - 1]
                score = moved.score + scores[len(walk.states), state]
                yield from through(name, column, moved._replace(score=score, states=(*walk.states, state)))

    def leave(junction, walk):
        if junction == network.end and len(walk.states) == len(scores):
            yield walk
        for link in np.flatnonzero(network.sources == junction):
            name = models.units[network.units[link]] if network.units[link] >= 0 else None
            for after in through(name, 0, walk) if name else [walk]:
                if name:
                    unit = (name, len(walk.states), len(after.states), after.score - walk.score)
                    after = after._replace(units=(*after.units, unit))
                after = after._replace(score=after.score + lm_scale * network.weights[link])
                if network.words[link] >= 0:
                    word = (network.vocabulary[network.words[link]], len(after.states), after.score + penalty)
                    after = after._replace(score=after.score + penalty, words=(*after.words, word))
                yield from leave(network.targets[link], after)

    return list(leave(network.start, Walk()))


def sample(rng, models, units, stay=4):
    """Frames from the first Gaussian of each state of the units, in turn."""
    frames = []
    for unit in units:
        for state in models.states_of(unit):
            _, means, variances = models.mixtures[state]
            frames.append(rng.normal(means[0], np.sqrt(variances[0]), (rng.integers(1, stay + 1), means.shape[1])))
    return np.concatenate(frames)
