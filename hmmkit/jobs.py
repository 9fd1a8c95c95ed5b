"""Work over many utterances: one ordered map, and a status for each item."""

import errno
import logging
import os
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from hmmkit.errors import HmmkitError, describe

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Value = TypeVar("Value")
Status = Literal["done", "retried", "failed"]

# These are no fault of the item's. To go on without it would give a different result from a healthy machine's.
_MACHINE_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.ENOMEM, errno.EMFILE, errno.ENFILE}


@dataclass(frozen=True)
class Outcome(Generic[Value]):
    """What became of one item. A failure has no value, and a reason that names the item."""

    name: str
    status: Status
    value: Value | None = None
    reason: str = ""


def attempt(name: str, work: Callable[[], Value]) -> Outcome[Value]:
    """Do one item's work, turning bad input into a status. A value whose `retried` is true counts as retried."""
    try:
        value = work()
    except (HmmkitError, OSError) as error:
        if getattr(error, "errno", None) in _MACHINE_FAULTS:
            raise
        reason = describe(error)
        return Outcome(name, "failed", reason=reason if reason.startswith(f"{name}:") else f"{name}: {reason}")
    return Outcome(name, "retried" if getattr(value, "retried", False) else "done", value)


def summarise(outcomes: Iterable[Outcome[Value]]) -> str:
    """Counts such as "8 done, 1 retried, 0 failed"."""
    counts = Counter(outcome.status for outcome in outcomes)
    return f"{counts['done']} done, {counts['retried']} retried, {counts['failed']} failed"


def log_unread(outcomes: Collection[Outcome[Value]], items: str) -> None:
    """Log why some of a corpus's `items`, such as "songs", could not be read. It is an error if none could."""
    failures = [outcome.reason for outcome in outcomes if outcome.status == "failed"]
    if len(failures) == len(outcomes):
        raise HmmkitError(f"none of the {len(outcomes)} {items} could be read; the first: {failures[0]}")
    for failure in failures:
        log.warning("%s", failure)


@dataclass(frozen=True)
class Workers:
    """Shares out work among `jobs` threads, by default one a core, or among the workers of a Dask `client`.

    `progress`, if given, wraps the results of each map, as rich's or tqdm's iterators do. It is called with
    the results, their number and a title.
    """

    jobs: int | None = None
    progress: Callable[[Iterable[object], int, str], Iterable[object]] | None = None
    client: Any = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise HmmkitError(f"jobs is {self.jobs}, but must be at least 1")

    def __reduce__(self) -> tuple[Any, ...]:
        return Workers, (1,)  # work that is sent to a cluster's worker stays on its thread

    def map(self, function: Callable[[Item], Value], items: Sequence[Item], title: str = "") -> Iterator[Value]:
        """The results in the order of `items`, whoever does the work. Few are held at a time.

        For a cluster, the function, items and results must be picklable, and paths absolute.
        """
        if self.client is not None:
            from hmmkit.cluster import cluster_map

            results = cluster_map(self.client, function, items)
        elif (jobs := min(self.jobs or _cores(), len(items))) > 1:
            results = _threaded(function, items, jobs)
        else:
            results = map(function, items)
        if self.progress and title:
            return iter(self.progress(results, len(items), title))  # type: ignore[arg-type]
        return results

    def scratch_folder(self) -> AbstractContextManager[str]:
        """A temporary folder that all the workers can see: for a cluster, one inside the current folder."""
        from tempfile import TemporaryDirectory

        return TemporaryDirectory(prefix=".hmmkit-", dir=None if self.client is None else Path.cwd())


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _threaded(function: Callable[[Item], Value], items: Sequence[Item], jobs: int) -> Iterator[Value]:
    pool, pending = ThreadPoolExecutor(jobs), deque[Future[Value]]()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 3 * jobs:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
