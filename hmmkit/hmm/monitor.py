"""Deciding when EM stops."""

import sys
from collections import deque
from dataclasses import dataclass, field


@dataclass
class ConvergenceMonitor:
    """Follows a fit. For another rule, subclass it, redefine `converged`, and assign one to `model.monitor_`.

    Attributes:
        history: The log-likelihood before each update.
        iter: How many updates there have been.
    """

    tol: float
    n_iter: int
    verbose: bool
    history: deque[float] = field(default_factory=deque)
    iter: int = 0

    def report(self, log_prob: float) -> None:
        """Record a step. If verbose, print its number, log-likelihood and gain to standard error."""
        gain = log_prob - self.history[-1] if self.history else float("nan")
        self.history.append(log_prob)
        self.iter += 1
        if self.verbose:
            print(f"{self.iter:10d} {log_prob:16.8f} {gain:+16.8f}", file=sys.stderr)

    @property
    def converged(self) -> bool:
        """Whether to stop, which as in hmmlearn includes running out of iterations; `reason` tells them apart."""
        return self.iter >= self.n_iter or self._settled

    @property
    def reason(self) -> str:
        """Why training stopped, or nothing if it has not."""
        if self._settled:
            return f"the gain fell below tol={self.tol:g}"
        if self.iter >= self.n_iter:
            return f"it reached n_iter={self.n_iter}"
        return "the monitor's own rule was met" if self.history and self.converged else ""

    @property
    def _settled(self) -> bool:
        return len(self.history) > 1 and self.history[-1] - self.history[-2] < self.tol
