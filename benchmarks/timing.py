"""What every benchmark shares: clocks, the sgemm limit and the rows of the report."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np


class Row(NamedTuple):
    """One line of the report. Each benchmark module has a `run()` that yields these."""

    work: str
    result: str


def best_seconds(*calls: Callable[[], object], repeats: int = 5) -> list[float]:
    """The best warm time of each call. They take turns, so that a noisy moment costs them all alike."""
    best = [float("inf")] * len(calls)
    for turn in range(repeats + 1):
        for index, call in enumerate(calls):
            start = time.perf_counter()
            call()
            if turn:
                best[index] = min(best[index], time.perf_counter() - start)
    return best


def beside_sgemm(*calls: Callable[[], object], repeats: int = 5) -> tuple[float, list[float]]:
    """What BLAS does a second in float32, which is this core's practical limit, and the calls' best times."""
    size = 2048
    a, b, product = np.ones((3, size, size), np.float32)
    seconds, *times = best_seconds(lambda: np.matmul(a, b, out=product), *calls, repeats=repeats)
    return 2 * size**3 / seconds, times


def data_folder() -> Path:
    if "HMMKIT_DATA" not in os.environ:
        raise FileNotFoundError("set HMMKIT_DATA to the data folder")
    return Path(os.environ["HMMKIT_DATA"]).resolve()
