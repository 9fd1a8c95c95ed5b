"""One thread for BLAS, so that results do not depend on the number of cores."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any


class _OneBlasThread:
    """Holds BLAS and OpenMP to one thread, since their sums depend on their threads, which fight with ours.

    The limit is the whole process's, so it lasts from the first thread's entry to the last one's exit. It reaches
    only the libraries that are loaded on entry, so enter again after importing SciPy or scikit-learn.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._limits = threading.Lock(), 0, ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            self._users += 1
            self._limits.enter_context(_thread_pools(len(sys.modules)).limit(limits=1))
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limits.close()


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> Any:
    """Finding them takes milliseconds, so it is done again only when more modules have been imported."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


one_blas_thread = _OneBlasThread()
