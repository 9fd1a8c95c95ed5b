"""The folder that a long command works in: one run at a time, and still there after a crash."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hmmkit.errors import HmmkitError
from hmmkit.files import SCRATCH_PATTERN, StrPath

log = logging.getLogger(__name__)


@contextmanager
def locked(folder: StrPath) -> Iterator[Path]:
    """Have a folder alone, and clear it of the half-written files that a killed run left."""
    from filelock import FileLock, Timeout

    path = Path(folder).absolute()
    path.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(path / ".lock").acquire(blocking=False)
    except Timeout:
        raise HmmkitError(f"{folder}: another run is working in this folder; wait for it, or use another") from None
    with held:
        others = {lock.parent for lock in path.glob("*/**/.lock")}  # folders inside that have runs of their own
        for scratch in path.rglob(SCRATCH_PATTERN):
            if others.isdisjoint(scratch.parents):
                scratch.unlink(missing_ok=True)
        yield path


@contextmanager
def working_towards(output: StrPath, exp: StrPath | None) -> Iterator[Path]:
    """`exp`, or with none a hidden folder beside `output`, which stays only if the work is cut short."""
    if exp is not None:
        with locked(exp) as folder:
            yield folder
        return
    with locked(Path(output).with_name(f".{Path(output).name}.work")) as folder:
        try:
            yield folder
        except HmmkitError:
            _remove(folder)
            raise
        except (OSError, MemoryError, KeyboardInterrupt):
            log.warning("the work so far is in %s; run the same command again to go on", folder)
            raise
        _remove(folder)


def _remove(folder: Path) -> None:
    """By way of another name, since a folder that is half removed could not be taken up again."""
    doomed = folder.with_name(f"{folder.name}.done")
    shutil.rmtree(doomed, ignore_errors=True)
    shutil.rmtree(folder.rename(doomed), ignore_errors=True)
