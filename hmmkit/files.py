"""Reading text and replacing files safely."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hmmkit.errors import HmmkitError

StrPath = str | os.PathLike[str]


def read_text(path: StrPath) -> str:
    """A UTF-8 file, with or without a byte-order mark, with its line ends as newlines."""
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise HmmkitError(f"{path}:{line}: this is not UTF-8 text; save the file as UTF-8") from None


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` on success, so that no reader ever sees half a file."""
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise HmmkitError(f"{path}: this is a folder, where a file is to be written; choose another name")
    if Path(path).exists() and not Path(path).is_file():  # /dev/stdout and pipes must stay what they are
        yield Path(path)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{os.urandom(6).hex()}.partial{target.suffix}")
    try:
        yield scratch
        scratch.replace(target)
    except OSError as error:
        if error.filename is None or str(error.filename) == str(scratch):
            error.filename = str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: StrPath, text: str) -> None:
    """Write UTF-8 text, all or nothing, making the folder if need be."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")
