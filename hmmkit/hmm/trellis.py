"""Inference over batches of sequences, a cache-sized piece at a time, so that memory does not grow with length."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import TypeVar

import numpy as np

from hmmkit.arrays import Floats, Ints, aligned_zeros
from hmmkit.errors import HmmkitError
from hmmkit.hmm.chain import Chain
from hmmkit.hmm.emissions import Emission
from hmmkit.hmm.pieces import SPARE, BandedPiece, Expectations, Piece, ScaledPiece, Scored
from hmmkit.hmm.sequences import Batch, Sequences
from hmmkit.jobs import Workers
from hmmkit.kernels import dense_paths
from hmmkit.kernels.dense_draws import draw_backward
from hmmkit.kernels.gaussians import BLOCK

Kind = TypeVar("Kind", bound=Piece)
Value = TypeVar("Value")

_PIECE_CELLS = 30_000
_PIECE_FRAMES, _MOST_PIECE_CELLS = 512, 2**17  # a large model takes more, to hold several sequences
_PIECES_A_TASK = 16
_KEPT_CELLS = 2**21, 2**23  # of a long sequence's forward pass, if it is cheap to work out again and if not
_MOST_RANKED_CELLS = 2**28


class Trellis:
    """A chain and its output distributions."""

    def __init__(self, chain: Chain, emission: Emission) -> None:
        self.chain, self.emission = chain, emission
        cells = max(chain.nodes, emission.cells, 2)
        frames = max(_PIECE_CELLS // cells, min(_PIECE_FRAMES, _MOST_PIECE_CELLS // cells))
        self.piece = max(frames // BLOCK, 1) * BLOCK
        self._kept_cells = _KEPT_CELLS[cells * emission.width >= 200 or cells >= 32]
        self._quickest: type[Piece] = BandedPiece if chain.shape.bands else ScaledPiece

    def map(self, work: Callable[[slice, Batch], Value], batch: Batch, workers: Workers) -> Iterator[Value]:
        """Call `work` on runs of sequences and their rows, in order. The runs do not depend on the workers."""
        return workers.map(lambda task: work(*task), batch.split(self.piece * _PIECES_A_TASK))

    def score(self, batch: Batch) -> Floats:
        """Each sequence's log-likelihood."""
        totals = np.zeros(len(batch.ends))
        for _, part in batch.split(self.piece):
            for _ in self._forwards(self._quickest, part, totals[part.number - batch.number :], self.chain.start):
                pass
        return totals

    def forward(self, batch: Batch, totals: Floats, predicted: Floats | None = None) -> Iterator[ScaledPiece]:
        """The pieces of one sequence, each using the last one's arrays. Adds its log-likelihood to `totals`."""
        return self._forwards(ScaledPiece, batch, totals, self.chain.start if predicted is None else predicted)

    def posteriors(self, batch: Batch, keep: Callable[[slice, Floats], object]) -> Floats:
        """Give the posteriors of each run of rows to `keep`. Returns each sequence's log-likelihood."""
        totals, uses = np.zeros(len(batch.ends)), np.zeros(len(self.chain.arcs.logs))
        for rows, part in batch.split(self.piece):
            for piece in self._backwards(self._quickest, part, totals[part.number - batch.number :], False):
                start = (rows.start or 0) + piece.rows.start
                keep(slice(start, start + len(piece.frames)), piece.backward(uses))
        return totals

    def expect(self, batch: Batch, keep: Callable[[slice, Floats], object] | None = None) -> Expectations:
        """The sums for re-estimation. `keep` is given the posteriors of one sequence's pieces."""
        sums, totals = Expectations(self.chain, self.emission), np.zeros(len(batch.ends))
        for _, part in batch.split(self.piece):
            for piece in self._backwards(self._quickest, part, totals[part.number - batch.number :], True):
                posteriors = piece.add_to(sums)
                if keep:
                    keep(piece.rows, posteriors)
        sums.log_likelihood = _weighted_sum(totals, batch.weights)
        return sums

    def expectations(self, data: Sequences, workers: Workers) -> Iterator[Expectations]:
        """The sums over all the data, again and again, as the parameters change. Each may overwrite the last."""
        data.require_width(self.emission.width)
        while not data.held or data.held > self.piece:
            parts = (sums for batch in data for sums in self.map(lambda _, run: self.expect(run), batch, workers))
            yield reduce(Expectations.add, parts)
        # Setting up a piece takes longer than its passes, so a lone one is kept.
        [batch], sums, kind = data, Expectations(self.chain, self.emission), self._quickest
        piece = self._piece(kind, batch, 0, self._room(batch, kind.arrays(self.chain)), 0, True)
        while True:
            piece.forward(self.chain.start, totals := np.zeros(len(batch.ends)))
            self._require_paths(batch, totals)
            piece.add_to(sums)
            sums.log_likelihood = _weighted_sum(totals, batch.weights)
            yield sums
            sums.values.fill(0)

    def draw(self, batch: Batch, rng: np.random.Generator, paths: Ints) -> Floats:
        """Fill paths (frames, count) from the posterior. Returns each sequence's log-likelihood."""
        chain, totals = self.chain, np.zeros(len(batch.ends))
        for rows, part in batch.split(self.piece):
            later = np.zeros(paths.shape[1], np.int64)
            for piece in self._backwards(ScaledPiece, part, totals[part.number - batch.number :], False):
                nodes = np.zeros((len(piece.frames) + 1, len(later)), np.int64)
                nodes[-1], uniforms, logs = later, rng.random(nodes.shape), np.empty(chain.padded)
                draw_backward(chain.arcs, chain.probabilities, piece.sweep, piece.ends, uniforms, logs, nodes)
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
                scores = self._scores(part, start, room[0])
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

    def _room(self, batch: Batch, arrays: int) -> Floats:
        """The spare arrays, and that many more. Allocated apart, they would cost more in page faults."""
        return np.empty((SPARE + arrays, min(len(batch.frames), self.piece) + 1, self.chain.nodes))

    def _scores(self, batch: Batch, start: int, room: Floats) -> Floats:
        return Scored(self.chain, self.emission, batch, slice(start, start + self.piece), room).score()

    def _piece(self, kind: type[Kind], batch: Batch, start: int, room: Floats, slot: int, training: bool) -> Kind:
        return kind(self.chain, self.emission, batch, slice(start, start + self.piece), room, slot, training)

    def _forwards(self, kind: type[Kind], batch: Batch, totals: Floats, predicted: Floats) -> Iterator[Kind]:
        """The pieces of a batch that is one piece or one sequence, after their forward pass."""
        room = self._room(batch, kind.arrays(self.chain))
        for start in range(0, len(batch.frames), self.piece):
            piece = self._piece(kind, batch, start, room, 0, False)
            piece.forward(predicted, totals)
            predicted = piece.following
            yield piece

    def _backwards(self, kind: type[Kind], batch: Batch, totals: Floats, training: bool) -> Iterator[Kind]:
        """Those pieces, last first. The last few are kept, and the others worked out again."""
        starts, predicted, arrays = range(0, len(batch.frames), self.piece), self.chain.start, kind.arrays(self.chain)
        cells = self.piece * (arrays * self.chain.nodes + self.emission.cells + self.emission.width)
        dropped = max(len(starts) - max(self._kept_cells // cells, 1), 0)
        room, checkpoints, kept = self._room(batch, (len(starts) - dropped) * arrays), [], []
        for slot, start in enumerate(starts, -dropped):
            piece = self._piece(kind, batch, start, room, max(slot, 0), training and slot >= 0)
            if slot < 0:
                checkpoints.append((start, predicted.copy()))
            else:
                kept.append(piece)
            piece.forward(predicted, totals)
            predicted = piece.following
        self._require_paths(batch, totals)
        while kept:
            yield kept.pop()
        for start, predicted in reversed(checkpoints):
            piece = self._piece(kind, batch, start, room, 0, training)
            piece.forward(predicted, np.zeros(1))
            yield piece

    def _require_paths(self, batch: Batch, totals: Floats) -> None:
        totals = totals[: len(batch.ends)]
        if totals[totals.argmin()] == -np.inf:
            for sequence in np.flatnonzero(totals == -np.inf).tolist():
                if batch.weights is None or batch.weights[sequence]:
                    frames = batch.ends[sequence] - batch.start_of(sequence)
                    raise self.chain.no_path(batch.number + sequence, frames)


def _weighted_sum(totals: Floats, weights: Floats | None) -> float:
    if weights is None:
        return float(totals[0] if len(totals) == 1 else np.add.reduce(totals))
    return float(totals[weights > 0] @ weights[weights > 0])
