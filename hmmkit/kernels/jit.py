"""The one place that sets Numba's options."""

import hashlib
import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache

log = logging.getLogger(__name__)

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    "nogil": True,  # serial kernels under a thread pool: parallel=True breaks under fork
    "error_model": "numpy",
    "fastmath": {"contract"},  # never nnan or ninf: minus infinity has meaning
    "no_cfunc_wrapper": True,
    "_nrt": False,  # no allocation, so no reference counting in the inner loops
}
_SOURCES = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))).digest()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    if not numba.config.DISABLE_JIT:
        try:
            compiled._cache = _KernelCache(function)
        except RuntimeError:  # nowhere is writable
            compiled._cache = _NoCache()
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, and inline it there."""
    return cast(Function, numba.njit(**_OPTIONS, forceinline=True, no_cpython_wrapper=True)(function))


@cache
def _explain_wait(outlook: str) -> None:
    log.warning("Compiling kernels for this processor, which takes some seconds. %s", outlook)


class _NoCache(NullCache):
    def load_overload(self, signature: Any, context: Any) -> None:
        _explain_wait("Set NUMBA_CACHE_DIR to a writable folder to keep them for later runs.")


class _KernelCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _FilePerSignature(self.cache_path, function.__name__)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole library, a third of a second that finished machine code does not need.
        if (compiled := self._load_overload(signature, context)) is None:
            _explain_wait("Later runs load them from disk.")
        return compiled


class _FilePerSignature:
    """Names cache files by signature and by the source of all the kernels.

    Numba's own index misses an edit to a helper in another file, and two processes that compile different
    signatures at once can give both the same file.
    """

    def __init__(self, folder: str, name: str) -> None:
        self._folder, self._name = folder, name

    def load(self, key: Any) -> Any:
        return self._file(key).load(key)

    def save(self, key: Any, data: Any) -> None:
        self._file(key).save(key, data)

    def _file(self, key: Any) -> Any:
        digest = hashlib.sha256(_SOURCES + repr((key, numba.__version__)).encode()).hexdigest()
        return IndexDataCacheFile(self._folder, f"{self._name}-{digest[:16]}", _SOURCES)
