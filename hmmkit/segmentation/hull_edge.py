"""The best splits for counts that no penalty gives."""

import numpy as np

from hmmkit.kernels import segmentation as kernels
from hmmkit.segmentation.splitter import ROUNDING, Segmentation, Splitter


class HullEdge:
    """The counts between two splits that are both best under one penalty.

    The best split for such a count is nearly best under that penalty too. So its boundaries are among the few
    through which some nearly best split passes, and each of those is reached by few counts.
    """

    def __init__(self, splitter: Splitter, coarse: Segmentation, fine: Segmentation) -> None:
        self.splitter, self.coarse, self.fine = splitter, coarse, fine
        self.penalty = splitter.slope(coarse, fine)
        self.ahead = splitter.sweep(splitter.frames, self.penalty)[0][0]
        self.behind = splitter.sweep(splitter.frames[::-1].copy(), self.penalty)[0][0, ::-1]

    def best_split(self, count: int) -> Segmentation:
        spliced = self.splice(count)
        cost, least = self.splitter.cost(spliced), self.ahead[-1]
        gap = cost - self.splitter.cost(self.coarse) + self.penalty * (count - len(self.coarse))
        if gap > ROUNDING * cost:
            for slack in gap / 4.0 ** np.arange(5, -1, -1):  # the true gap is often far smaller
                if split := self.search(count, least + slack):
                    return split
        return spliced

    def splice(self, count: int) -> Segmentation:
        """The start of the fine split and the end of the coarse one, joined within the length limits."""
        coarse, fine = self.coarse.boundaries, self.fine.boundaries
        extra = count - len(self.coarse)
        join = 1 + int(np.argmax(fine[extra + 1 : count + 1] <= coarse[1:]))
        return self.splitter.split_at(np.concatenate((fine[: join + extra], coarse[join:])))

    def search(self, count: int, bound: float) -> Segmentation | None:
        """The best split into `count` segments, if its penalised cost is within `bound`."""
        usable = self.ahead + self.behind <= bound
        usable[[0, -1]] = True
        cuts = np.flatnonzero(usable)
        means, costs = self.splitter.summarise(cuts)
        problem = cuts, means, costs, self.ahead[cuts], bound - self.behind[cuts], self.splitter.limits
        bands, path = np.empty((len(cuts), 3), np.int64), np.empty(count + 1, np.int64)
        room, outcome = count + len(cuts), -1
        while outcome < 0:
            room *= 4
            states = np.empty(room), np.empty(room, np.int32)
            states[0][: count + 1] = np.inf
            outcome = kernels.search_band(*problem, self.penalty, means[:1].copy(), bands, *states, path)
        return self.splitter.split_at(cuts[path]) if outcome else None
