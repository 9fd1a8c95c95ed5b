"""A cache-sized run of frames, with the arrays of its passes. It can be run again when the parameters change."""

import numpy as np

from hmmkit.arrays import Floats, aligned_zeros
from hmmkit.hmm.chain import Chain
from hmmkit.hmm.emissions import Emission
from hmmkit.hmm.sequences import Batch
from hmmkit.kernels import dense_backward, dense_bands, dense_forward
from hmmkit.kernels.dense_logs import Sweep
from hmmkit.kernels.dense_update import add_starts
from hmmkit.kernels.tiles import LANES, add_products

SPARE = 2  # the first arrays of a room, which all its pieces use in turn


class Expectations:
    """What EM needs from some sequences, in one array. Those of two sets add."""

    def __init__(self, chain: Chain, emission: Emission) -> None:
        products = len(chain.shape.layout.rows) * LANES
        emissions = products + emission.statistics[0] * emission.statistics[1]
        self.log_likelihood = 0.0
        self.values = values = aligned_zeros((emissions + chain.states + len(chain.arcs.logs),), np.float64)
        self.products = values[:products].reshape(-1, LANES)
        self.emissions = values[products:emissions].reshape(emission.statistics)
        self.starts, self.uses = values[None, emissions : emissions + chain.states], values[emissions + chain.states :]

    def add(self, other: "Expectations") -> "Expectations":
        self.log_likelihood += other.log_likelihood
        self.values += other.values
        return self


class Scored:
    """Some rows of a batch, checked, and a place for their nodes' scores."""

    def __init__(
        self, chain: Chain, emission: Emission, batch: Batch, rows: slice, room: Floats, training: bool = False
    ) -> None:
        self.chain, self.emission, self.rows = chain, emission, rows
        self.frames = batch.read(rows.start, rows.stop, emission.domain)
        self.ends = batch.ends - rows.start if rows.start else batch.ends
        self.scores, self._work = room[: len(self.frames)], emission.workspace(len(self.frames), training)
        self._labels = None if batch.labels is None else batch.labels[rows, None]
        self._plain = batch.labels is None and chain.nodes == chain.states

    def score(self) -> Floats:
        chain = self.chain
        scores = self.scores if chain.nodes == chain.states else np.empty((len(self.frames), chain.states))
        self.emission.score(self.frames, scores, self._work)
        if self._labels is not None:
            np.putmask(scores, (self._labels >= 0) & (self._labels != np.arange(chain.states)), -np.inf)
        if scores is not self.scores:
            self.scores[:] = chain.by_node(scores)
        return self.scores


class Piece(Scored):
    """Its arrays are in `room`, (arrays, frames + 1, nodes): the spare ones, and its own at place number `slot`.

    Attributes:
        following: After the forward pass, the prediction for the next piece, as a row of Sweep.predicted.
    """

    following: Floats

    def __init__(
        self, chain: Chain, emission: Emission, batch: Batch, rows: slice, room: Floats, slot: int, training: bool
    ) -> None:
        first = SPARE + slot * self.arrays(chain)
        super().__init__(chain, emission, batch, rows, room[first], training)
        self._weights, self._posteriors = batch.weights, room[1, : len(self.frames) + 1]
        self._lay_out(room, first + 1)

    @staticmethod
    def arrays(chain: Chain) -> int:
        """How many of a room's arrays it keeps from the forward pass to the backward."""
        raise NotImplementedError

    def forward(self, predicted: Floats, totals: Floats) -> None:
        """Score the frames and go on from a prediction, adding to the sequences' log-likelihoods."""
        raise NotImplementedError

    def backward(self, uses: Floats) -> Floats:
        """The states' posteriors. If the sequence goes on, the piece after this one must have had its turn last."""
        if self._weights is None:
            self._weights = np.ones(len(self.ends))
        if self.ends[-1] > len(self.frames):
            self._posteriors[-1] = self._posteriors[0]
        self._backward(self._weights, uses)
        return self.chain.by_state(self._posteriors[:-1])

    def add_to(self, sums: Expectations) -> Floats:
        """As `backward`, but adding all that EM needs."""
        posteriors = self.backward(sums.uses)
        if not self.rows.start:
            add_starts(posteriors, self.ends, sums.starts)
        self._add_products(sums.products)
        self.emission.add(sums.emissions, self.frames, posteriors, self._work)
        return posteriors

    def _lay_out(self, room: Floats, first: int) -> None:
        raise NotImplementedError

    def _backward(self, weights: Floats, uses: Floats) -> None:
        raise NotImplementedError

    def _add_products(self, products: Floats) -> None:
        pass


class ScaledPiece(Piece):
    """For any chain, in plain probabilities where that is safe."""

    @staticmethod
    def arrays(chain: Chain) -> int:
        return 3

    def forward(self, predicted: Floats, totals: Floats) -> None:
        chain, sweep, likelihoods = self.chain, self.sweep, self._spare
        if self._plain:
            self.emission.score_scaled(self.frames, (sweep.scores, sweep.shifts, likelihoods), self._work)
        else:
            dense_forward.scale_scores(self.score(), sweep.shifts, likelihoods)
        sweep.predicted[0] = predicted
        dense_forward.forward(chain.matrix, chain.arcs, chain.start, sweep, likelihoods, self.ends, self._rows, totals)

    def filtered(self) -> Floats:
        """Each state's probability given the frames so far: NaN from an impossible frame on."""
        joint = self.chain.by_state(self.sweep.joint)
        with np.errstate(invalid="ignore"):
            return joint / (joint @ np.ones(self.chain.states))[:, None]

    def _lay_out(self, room: Floats, first: int) -> None:
        count = len(self.frames)
        self.sweep = Sweep(self.scores, np.empty(count), room[first, : count + 1], room[first + 1, :count])
        self.following, self._spare = room[first, count], room[0, :count]
        self._rows = aligned_zeros((4, self.chain.padded), np.float64)

    def _backward(self, weights: Floats, uses: Floats) -> None:
        chain = self.chain
        dense_backward.backward(
            chain.transposed,
            chain.arcs,
            self.sweep,
            self.ends,
            weights,
            self._rows,
            self._posteriors,
            self._spare,
            uses,
        )

    def _add_products(self, products: Floats) -> None:
        layout = self.chain.shape.layout
        add_products(self.sweep.joint, self._spare, layout.offsets, layout.rows, products)


class BandedPiece(Piece):
    """For a chain that has bands. It gives no filtered probabilities, and draws no paths."""

    @staticmethod
    def arrays(chain: Chain) -> int:
        return 1 + chain.shape.bands

    def forward(self, predicted: Floats, totals: Floats) -> None:
        chain, scores, self.following[:] = self.chain, self.score(), predicted
        run = aligned_zeros((dense_bands.RUN, chain.shape.bands, chain.nodes), np.float64)
        dense_bands.forward(
            chain.arcs, chain.start, scores, self.ends, self.following, self._rows, run, self._terms, totals
        )

    def _lay_out(self, room: Floats, first: int) -> None:
        nodes, bands = self.chain.nodes, self.chain.shape.bands
        self.following, self._terms = np.empty(nodes), room[first : first + bands]
        self._rows = aligned_zeros((bands + 2, dense_bands.row_length(nodes, bands)), np.float64)

    def _backward(self, weights: Floats, uses: Floats) -> None:
        dense_bands.backward(self.chain.arcs, self._terms, self.ends, weights, self._rows, self._posteriors, uses)
