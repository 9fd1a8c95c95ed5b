"""Inference over batches of sequences, a cache-sized piece at a time, so that memory does not grow with length."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeVar

import numpy as np

from hmmkit.arrays import Floats, Ints
from hmmkit.errors import HmmkitError
from hmmkit.hmm.chain import Chain
from hmmkit.hmm.emissions import Emission
from hmmkit.hmm.sequences import Batch
from hmmkit.jobs import Workers
from hmmkit.kernels import dense_paths, dense_sums
from hmmkit.kernels.dense_sums import Sweep
from hmmkit.kernels.simd import aligned_zeros
from hmmkit.kernels.tiles import add_products

Value = TypeVar("Value")

_PIECE_CELLS = 2**15
_PIECES_A_TASK = 16
_KEPT_BYTES = 2**26  # of a long sequence's forward pass; the rest is worked out again on the way back
_MOST_RANKED_CELLS = 2**28


class Piece(NamedTuple):
    """Some frames of a batch after the forward pass."""

    rows: slice
    ends: Ints
    frames: Floats
    shares: Floats
    sweep: Sweep


@dataclass
class Expectations:
    """What EM needs from some sequences. Those of two sets add."""

    log_likelihood: float
    starts: Floats
    products: Floats
    uses: Floats
    emissions: Floats

    def __iadd__(self, other: Self) -> Self:
        for name, value in vars(other).items():
            vars(self)[name] += value
        return self


class Trellis:
    """A chain and its output distributions."""

    def __init__(self, chain: Chain, emission: Emission) -> None:
        self.chain, self.emission = chain, emission
        self.piece = max(_PIECE_CELLS // max(chain.nodes, emission.cells, 4), 128)

    def map(self, work: Callable[[slice, Batch], Value], batch: Batch, workers: Workers) -> Iterator[Value]:
        """Call `work` on runs of sequences and their rows, in order. The runs do not depend on the workers."""
        return workers.map(lambda task: work(*task), batch.split(self.piece * _PIECES_A_TASK))

    def score(self, batch: Batch) -> Floats:
        """Each sequence's log-likelihood."""
        totals = np.zeros(len(batch.ends))
        for _, part in batch.split(self.piece):
            for _ in self.forward(part, totals[part.number - batch.number :]):
                pass
        return totals

    def forward(
        self, batch: Batch, totals: Floats, predicted: Floats | None = None, training: bool = False
    ) -> Iterator[Piece]:
        """The pieces of a batch that is one piece or one sequence. Adds to its sequences' `totals`."""
        for start in range(0, len(batch.frames), self.piece):
            piece = self._forward(batch, start, self.chain.start if predicted is None else predicted, totals, training)
            predicted = piece.sweep.predicted[-1]
            yield piece

    def posteriors(self, batch: Batch, keep: Callable[[slice, Floats], object]) -> Floats:
        """Give the posteriors of each run of rows to `keep`. Returns each sequence's log-likelihood."""
        totals, uses = np.zeros(len(batch.ends)), np.zeros(len(self.chain.arcs.logs))
        for rows, part in batch.split(self.piece):
            offset = rows.start or 0
            for piece, posteriors, _ in self._smooth(part, totals[part.number - batch.number :], uses, False):
                keep(slice(offset + piece.rows.start, offset + piece.rows.stop), posteriors)
        return totals

    def expect(self, batch: Batch, keep: Callable[[slice, Floats], object] | None = None) -> Expectations:
        """The sums for re-estimation. `keep` is given the posteriors of one sequence's pieces."""
        chain, totals = self.chain, np.zeros(len(batch.ends))
        products = aligned_zeros(chain.matrix.values.shape, np.float64)
        sums = Expectations(0, np.zeros(chain.states), products, np.zeros(len(chain.arcs.logs)), self.emission.zeros())
        for _, part in batch.split(self.piece):
            for piece, posteriors, ratios in self._smooth(part, totals[part.number - batch.number :], sums.uses, True):
                if piece.rows.start == 0:
                    sums.starts += posteriors[0] + posteriors[part.ends[:-1]].sum(0)
                add_products(piece.sweep.joint, ratios, chain.matrix.offsets, chain.matrix.rows, products)
                self.emission.add(sums.emissions, piece.frames, posteriors, piece.shares)
                if keep:
                    keep(piece.rows, posteriors)
        weights = batch.weights
        sums.log_likelihood = float(totals.sum() if weights is None else totals[weights > 0] @ weights[weights > 0])
        return sums

    def draw(self, batch: Batch, rng: np.random.Generator, paths: Ints) -> Floats:
        """Fill paths (frames, count) from the posterior. Returns each sequence's log-likelihood."""
        chain, totals = self.chain, np.zeros(len(batch.ends))
        for rows, part in batch.split(self.piece):
            later = np.zeros(paths.shape[1], np.int64)
            for piece in self._backwards(part, totals[part.number - batch.number :], False):
                nodes = np.zeros((len(piece.frames) + 1, len(later)), np.int64)
                nodes[-1], uniforms, logs = later, rng.random(nodes.shape), np.empty(chain.padded)
                dense_sums.draw_backward(chain.arcs, chain.probabilities, piece.sweep, piece.ends, uniforms, logs, nodes)
                paths[rows][piece.rows], later = chain.states_of(nodes[:-1]), nodes[0]
        return totals

    def best_paths(self, batch: Batch, path: Ints) -> Floats:
        """Fill `path` with each sequence's best, and return their log probabilities."""
        chain, totals = self.chain, np.empty(len(batch.ends))
        tiles, names, edges = chain.logs
        work, floats = aligned_zeros((2, chain.padded), np.float64), np.empty((min(self.piece, len(path)), chain.nodes))
        for rows, part in batch.split(self.piece):
            pointers = np.empty((len(part.frames), chain.nodes), np.uint8 if chain.nodes <= 256 else np.uint16)
            lasts, found = np.empty(len(part.ends), np.int64), totals[part.number - batch.number :]
            work[0, : chain.nodes] = edges[0]
            for start in range(0, len(pointers), self.piece):
                scores = self._scores(part, start, False)[1]
                dense_paths.advance(tiles, names, edges, scores, part.ends - start, work, floats, found, lasts)
                pointers[start : start + self.piece] = floats[: len(scores)]
            self._require_paths(part, found)
            dense_paths.trace(pointers, part.ends, lasts, path[rows])
        if chain.nodes > chain.states:
            for start in range(0, len(path), _PIECE_CELLS):
                path[start : start + _PIECE_CELLS] = chain.states_of(path[start : start + _PIECE_CELLS])
        return totals

    def ranked_paths(self, batch: Batch, count: int) -> tuple[Floats, Ints]:
        """Up to `count` paths of one sequence, best first, and their log probabilities."""
        chain, frames = self.chain, len(batch.frames)
        if frames * (chain.nodes + 1) * count > _MOST_RANKED_CELLS:
            raise HmmkitError(f"{count} paths x {frames} frames x {chain.nodes} states is over the limit of 2**28")
        scores = np.concatenate([self._scores(batch, start, False)[1] for start in range(0, frames, self.piece)])
        ranked, paths = np.full((2, chain.nodes + 1, count), -np.inf), np.empty((count, frames), np.int64)
        ranked[0, :-1, 0] = chain.logs[2][0]
        pointers = np.empty((frames, chain.nodes + 1, count), np.int32)
        dense_paths.rank_paths(chain.arcs, scores, ranked, np.empty(chain.nodes, np.int64), pointers, paths)
        totals = ranked[frames % 2, -1]
        self._require_paths(batch, totals)
        return totals[totals > -np.inf], chain.states_of(paths[totals > -np.inf])

    def filtered(self, piece: Piece) -> Floats:
        """Each state's probability given the frames so far: NaN from an impossible frame on."""
        joint = self.chain.by_state(piece.sweep.joint)
        with np.errstate(invalid="ignore"):
            return joint / (joint @ np.ones(self.chain.states))[:, None]

    def _scores(self, batch: Batch, start: int, training: bool) -> tuple[Floats, Floats, Floats]:
        frames = batch.read(start, start + self.piece, self.emission.domain)
        scores, shares = self.emission.score(frames, training)
        if batch.labels is not None:
            labels = batch.labels[start : start + self.piece, None]
            scores = np.where((labels < 0) | (labels == np.arange(self.chain.states)), scores, -np.inf)
        return frames, self.chain.by_node(scores), shares

    def _forward(self, batch: Batch, start: int, predicted: Floats, totals: Floats, training: bool) -> Piece:
        chain, (frames, scores, shares) = self.chain, self._scores(batch, start, training)
        sweep = Sweep(scores, np.empty(len(frames)), np.empty((len(frames) + 1, chain.nodes)), np.empty(scores.shape))
        sweep.predicted[0], likelihoods, ends = predicted, np.empty(scores.shape), batch.ends - start
        dense_sums.scale_scores(scores, sweep.shifts, likelihoods)
        work = aligned_zeros((4, chain.padded), np.float64)
        dense_sums.forward(chain.matrix, chain.arcs, chain.start, sweep, likelihoods, ends, work, totals)
        return Piece(slice(start, start + len(frames)), ends, frames, shares, sweep)

    def _backwards(self, batch: Batch, totals: Floats, training: bool) -> Iterator[Piece]:
        """The pieces of the forward pass, last first."""
        checkpoints, kept = [], []
        for piece in self.forward(batch, totals, training=training):
            size = 4 * piece.sweep.joint.nbytes + piece.shares.nbytes + piece.frames.nbytes
            if (len(batch.frames) - piece.rows.stop) // self.piece * size < _KEPT_BYTES:
                kept.append(piece)
            else:
                checkpoints.append((piece.rows.start, piece.sweep.predicted[0].copy()))
        self._require_paths(batch, totals)
        while kept:
            yield kept.pop()
        for start, predicted in reversed(checkpoints):
            yield self._forward(batch, start, predicted, np.zeros(1), training)

    def _smooth(
        self, batch: Batch, totals: Floats, uses: Floats, training: bool
    ) -> Iterator[tuple[Piece, Floats, Floats]]:
        """Each piece with its states' posteriors and its ratios, last first."""
        chain, later = self.chain, None
        weights = np.ones(len(batch.ends)) if batch.weights is None else batch.weights
        work = aligned_zeros((3, chain.padded), np.float64)
        for piece in self._backwards(batch, totals, training):
            posteriors, ratios = np.empty(piece.sweep.predicted.shape), np.empty(piece.sweep.joint.shape)
            if later is not None:
                posteriors[-1] = later
            dense_sums.backward(
                chain.transposed, chain.arcs, piece.sweep, piece.ends, weights, work, posteriors, ratios, uses
            )
            later = posteriors[0]
            yield piece, chain.by_state(posteriors[:-1]), ratios

    def _require_paths(self, batch: Batch, totals: Floats) -> None:
        totals = totals[: len(batch.ends)]
        if totals[totals.argmin()] == -np.inf:
            for sequence in np.flatnonzero(totals == -np.inf):
                if batch.weights is None or batch.weights[sequence]:
                    frames = batch.ends[sequence] - batch.start_of(sequence)
                    raise self.chain.no_path(batch.number + sequence, frames)
