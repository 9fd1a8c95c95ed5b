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
from hmmkit.kernels.gaussians import BLOCK
from hmmkit.kernels.simd import aligned_zeros
from hmmkit.kernels.tiles import add_products

Value = TypeVar("Value")

_PIECE_CELLS = 30_000
_PIECE_FRAMES, _MOST_PIECE_CELLS = 512, 2**17  # a large model takes more, to hold several sequences
_PIECES_A_TASK = 16
_KEPT_CELLS = 2**21, 2**23  # of a long sequence's forward pass, if it is cheap to work out again and if not
_MOST_RANKED_CELLS = 2**28


class Piece(NamedTuple):
    """Some frames of a batch after the forward pass. Its arrays are used again for the next piece."""

    rows: slice
    ends: Ints
    frames: Floats
    shares: Floats
    sweep: Sweep
    room: Floats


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
        cells = max(chain.nodes, emission.cells, 2)
        frames = max(_PIECE_CELLS // cells, min(_PIECE_FRAMES, _MOST_PIECE_CELLS // cells))
        self.piece, costly = max(frames // BLOCK, 1) * BLOCK, cells * emission.width >= 200 or cells >= 32
        self._kept = max(_KEPT_CELLS[costly] // (self.piece * (3 * chain.nodes + emission.cells + emission.width)), 1)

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

    def forward(self, batch: Batch, totals: Floats, predicted: Floats | None = None) -> Iterator[Piece]:
        """The pieces of a batch that is one piece or one sequence. Adds to its sequences' `totals`."""
        room = self._room(batch, 1)
        for start in range(0, len(batch.frames), self.piece):
            piece = self._forward(batch, start, self.chain.start if predicted is None else predicted, totals, room)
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
                dense_sums.draw_backward(
                    chain.arcs, chain.probabilities, piece.sweep, piece.ends, uniforms, logs, nodes
                )
                paths[rows][piece.rows], later = chain.states_of(nodes[:-1]), nodes[0]
        return totals

    def best_paths(self, batch: Batch, path: Ints) -> Floats:
        """Fill `path` with each sequence's best, and return their log probabilities."""
        chain, totals = self.chain, np.empty(len(batch.ends))
        tiles, names, edges = chain.logs
        work, room = aligned_zeros((2, chain.padded), np.float64), self._room(batch, 0)
        for rows, part in batch.split(self.piece):
            pointers = np.empty((len(part.frames), chain.nodes), np.uint8 if chain.nodes <= 256 else np.uint16)
            lasts, found = np.empty(len(part.ends), np.int64), totals[part.number - batch.number :]
            work[0, : chain.nodes] = edges[0]
            for start in range(0, len(pointers), self.piece):
                scores = self._scores(part, start, room[0])[1]
                dense_paths.advance(tiles, names, edges, scores, part.ends - start, work, room[1], found, lasts)
                pointers[start : start + self.piece] = room[1, : len(scores)]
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
        scores = np.empty((frames, chain.nodes))
        for start in range(0, frames, self.piece):
            self._scores(batch, start, scores[start:])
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

    def _room(self, batch: Batch, pieces: int) -> Floats:
        """Two spare arrays, and three for each piece. Allocated apart, they would cost more in page faults."""
        return np.empty((2 + 3 * pieces, min(len(batch.frames), self.piece) + 1, self.chain.nodes))

    def _scores(self, batch: Batch, start: int, room: Floats, training: bool = False) -> tuple[Floats, Floats, Floats]:
        """A piece's frames, its nodes' scores, which are written into `room`, and its shares."""
        chain, frames = self.chain, batch.read(start, start + self.piece, self.emission.domain)
        by_node = room[: len(frames)]
        scores = by_node if chain.nodes == chain.states else np.empty((len(frames), chain.states))
        shares = self.emission.score(frames, scores, training)
        if batch.labels is not None:
            labels = batch.labels[start : start + self.piece, None]
            np.putmask(scores, (labels >= 0) & (labels != np.arange(chain.states)), -np.inf)
        if scores is not by_node:
            by_node[:] = chain.by_node(scores)
        return frames, by_node, shares

    def _forward(
        self,
        batch: Batch,
        start: int,
        predicted: Floats,
        totals: Floats,
        room: Floats,
        slot: int = 0,
        training: bool = False,
    ) -> Piece:
        chain, (frames, scores, shares) = self.chain, self._scores(batch, start, room[3 * slot + 2], training)
        count, ends, work = len(frames), batch.ends - start, aligned_zeros((4, chain.padded), np.float64)
        sweep = Sweep(scores, np.empty(count), room[3 * slot + 3, : count + 1], room[3 * slot + 4, :count])
        sweep.predicted[0] = predicted
        likelihoods = room[0, :count]
        if batch.labels is None and chain.nodes == chain.states:
            self.emission.scale(frames, scores, sweep.shifts, likelihoods)
        else:
            dense_sums.scale_scores(scores, sweep.shifts, likelihoods)
        dense_sums.forward(chain.matrix, chain.arcs, chain.start, sweep, likelihoods, ends, work, totals)
        return Piece(slice(start, start + count), ends, frames, shares, sweep, room)

    def _backwards(self, batch: Batch, totals: Floats, training: bool) -> Iterator[Piece]:
        """The pieces of the forward pass, last first. The last few are kept, and the others worked out again."""
        starts, predicted = range(0, len(batch.frames), self.piece), self.chain.start
        dropped = max(len(starts) - self._kept, 0)
        room, checkpoints, kept = self._room(batch, len(starts) - dropped), [], []
        for number, start in enumerate(starts):
            if number < dropped:
                checkpoints.append((start, predicted.copy()))
                piece = self._forward(batch, start, predicted, totals, room)
            else:
                kept.append(piece := self._forward(batch, start, predicted, totals, room, number - dropped, training))
            predicted = piece.sweep.predicted[-1]
        self._require_paths(batch, totals)
        while kept:
            yield kept.pop()
        for start, predicted in reversed(checkpoints):
            yield self._forward(batch, start, predicted, np.zeros(1), room, 0, training)

    def _smooth(
        self, batch: Batch, totals: Floats, uses: Floats, training: bool
    ) -> Iterator[tuple[Piece, Floats, Floats]]:
        """Each piece with its states' posteriors and its ratios, last first."""
        chain, weights = self.chain, np.ones(len(batch.ends)) if batch.weights is None else batch.weights
        work = aligned_zeros((3, chain.padded), np.float64)
        for piece in self._backwards(batch, totals, training):
            ratios, posteriors = piece.room[0, : len(piece.frames)], piece.room[1, : len(piece.frames) + 1]
            posteriors[-1] = posteriors[0]  # where the piece after this one left off
            dense_sums.backward(
                chain.transposed, chain.arcs, piece.sweep, piece.ends, weights, work, posteriors, ratios, uses
            )
            yield piece, chain.by_state(posteriors[:-1]), ratios

    def _require_paths(self, batch: Batch, totals: Floats) -> None:
        totals = totals[: len(batch.ends)]
        if totals[totals.argmin()] == -np.inf:
            for sequence in np.flatnonzero(totals == -np.inf).tolist():
                if batch.weights is None or batch.weights[sequence]:
                    frames = batch.ends[sequence] - batch.start_of(sequence)
                    raise self.chain.no_path(batch.number + sequence, frames)
