"""The beams that -t asks for."""

import math

from hmmkit.cli.htk.arguments import Call

_MOST_BEAMS = 1000


def beams_of(call: Call) -> list[float]:
    """The first beam, and those of the retries."""
    first, step, limit = (*call.values("-t"), 0.0, 0.0, 0.0)[:3]
    if min(first, step) < 0 or (step and (limit - first) / step > _MOST_BEAMS):
        raise call.misuse(f"-t needs a beam and a step of at least 0, and a limit within {_MOST_BEAMS} steps")
    steps = int((limit - first) / step + 1e-9) if first and step and limit > first else 0
    return [(first or math.inf) + step * number for number in range(steps + 1)]
