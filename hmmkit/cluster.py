"""Workers.map on a Dask cluster whose machines share a folder."""

import logging
import os
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import cycle
from typing import Any

from hmmkit.errors import HmmkitError

log = logging.getLogger(__name__)

_TASKS_A_THREAD = 24  # enough to share the work evenly, and few enough that the scheduler costs little
_LARGEST_BATCH = 64


def connect(address: str) -> Any:
    """A client of the scheduler at an address such as tcp://host:8786."""
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise HmmkitError('a scheduler needs Dask; install it with pip install ".[cluster]"') from None
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HmmkitError(f"{address}: no Dask scheduler could be reached there ({error})") from None


def cluster_map(client: Any, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    """The results in order. Only a few for each of the cluster's threads exist at a time."""
    import cloudpickle

    if not client.nthreads():
        log.info("waiting for a Dask worker")
        client.wait_for_workers(1)
    places = [address for address, count in client.nthreads().items() for _ in range(count)] or [None]
    threads = len(places)
    size = min(max(len(items) // (_TASKS_A_THREAD * threads), 1), _LARGEST_BATCH)
    # A task and not scattered data, so that the scheduler can make it again when a worker dies.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # the models must go once, somehow
        shipped, pending = client.submit(bytes, cloudpickle.dumps(function), pure=False), deque[Any]()
    try:
        # Left to itself, the scheduler would give every task to the one worker that already has the function.
        for start, place in zip(range(0, len(items), size), cycle(places)):
            batch = cloudpickle.dumps(items[start : start + size])
            pending.append(
                client.submit(
                    _run, shipped, batch, pure=False, priority=-start, workers=place, allow_other_workers=bool(place)
                )
            )
            if len(pending) > 3 * threads:
                yield from _result(pending.popleft())
        while pending:
            yield from _result(pending.popleft())
    finally:
        if pending and client.status == "running":
            client.cancel(list(pending))


def _result(future: Any) -> list[Any]:
    from concurrent.futures import CancelledError

    from distributed import KilledWorker

    try:
        return list(pickle.loads(future.result()))
    except KilledWorker:
        # No fault of the input's, so the work so far must stay.
        raise ChildProcessError(
            "one piece of work killed every Dask worker that tried it; give them more memory"
        ) from None
    except CancelledError:
        raise ConnectionError("the Dask scheduler has gone; run the same command again to go on") from None


def _run(function: bytes, batch: bytes) -> bytearray:
    # Plain bytes both ways: Dask would search lists of labels for arrays, and hand arrays back read-only.
    return bytearray(pickle.dumps(list(map(_unpickled(function), pickle.loads(batch))), protocol=5))


@lru_cache(maxsize=2)
def _unpickled(function: bytes) -> Callable[[Any], Any]:
    """Once for each worker and map, so that models are packed once too."""
    from threadpoolctl import threadpool_limits

    loaded: Callable[[Any], Any] = pickle.loads(function)
    threadpool_limits(1)  # BLAS's sums depend on its number of threads
    if os.environ.get("MALLOC_TRIM_THRESHOLD_"):
        _keep_freed_memory()
    return loaded


def _keep_freed_memory() -> None:
    """Dask has glibc return freed memory at once, which halves the speed of work with many temporary arrays.

    These are the thresholds that glibc would otherwise settle on by itself.
    """
    import ctypes
    import platform

    if platform.libc_ver()[0] == "glibc":
        mallopt, trim_threshold, mmap_threshold = ctypes.CDLL(None).mallopt, -1, -3
        mallopt(mmap_threshold, 32 << 20)
        mallopt(trim_threshold, 64 << 20)
