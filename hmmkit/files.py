"""Reading text and replacing files safely."""

import logging
import os
import re
import stat
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from hmmkit.errors import HmmkitError

log = logging.getLogger(__name__)

SCRATCH_PATTERN = f".{'[0-9a-f]' * 12}.partial*"  # the names that `replacing` gives
StrPath = str | os.PathLike[str]

_UNSAFE = re.compile(r"[%\\:\0]|(?<![^/])[./]|/$")


def read_text(path: StrPath) -> str:
    """A text file as editors and Excel save it: UTF-8, UTF-16 or Western. Its line ends become newlines."""
    content = Path(path).read_bytes()
    text = content.decode() if content.isascii() else _decoded(path, content)
    if (position := text.find("\0")) >= 0:
        line = text.count("\n", 0, position) + 1
        raise HmmkitError(f"{path}:{line}: this is not plain text; save the file as UTF-8 text or CSV")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.removeprefix("\ufeff").replace("\n\ufeff", "\n")  # files that were joined each bring a byte-order mark


@contextmanager
def replacing(path: StrPath, durable: bool = False) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` on success, so that no reader ever sees half a file.

    A `durable` file is on the disk before it replaces the old one, so that not even a power cut loses both.
    The new file has the old one's permissions.
    """
    target = Path(os.path.realpath(path))
    _refuse_folder(path)
    if _is_stream(path):
        yield Path(path)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{os.urandom(6).hex()}.partial{target.suffix}")
    try:
        yield scratch
        if durable:
            with scratch.open("r+b") as file:
                os.fsync(file.fileno())
        with suppress(OSError):  # there may be no old file, and some file systems have no modes
            scratch.chmod(stat.S_IMODE(target.stat().st_mode))
        scratch.replace(target)
    except OSError as error:
        if error.filename is None or str(error.filename) == str(scratch):
            error.filename = str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def check_output(path: StrPath, inputs: Iterable[StrPath | None] = ()) -> None:
    """Before long work: refuse a file that could not be written, or that is one of the inputs."""
    _refuse_folder(path)
    if _is_stream(path):
        return
    target = Path(os.path.realpath(path))
    if target.exists() and any(given and os.path.exists(given) and target.samefile(given) for given in inputs):  # noqa: PTH110
        raise HmmkitError(f"{path}: this is one of the inputs, and would be overwritten; choose another name")
    folder = next(parent for parent in target.parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise HmmkitError(f"{path}: cannot be written, since {folder} is not a writable folder")


def write_text(path: StrPath, text: str) -> None:
    """Write UTF-8 text, all or nothing, making the folder if need be."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def short_names(paths: Sequence[StrPath]) -> list[str]:
    """A name for each of several different files: its path from their common folder.

    The suffix is left off, unless it is all that tells two files apart. No name starts or ends with a space.
    """
    absolute = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100  (links must not be followed)
    root = os.path.commonpath([path.parent for path in absolute]) if absolute else ""
    relative = [path.relative_to(root) for path in absolute]
    names = [(re.sub(r"^(?=\s)", "./", path.as_posix()), path.with_suffix("").as_posix().strip()) for path in relative]
    uses = Counter(name for pair in names for name in set(pair))
    return [short if short and uses[short] == 1 else whole for whole, short in names]


def path_for(folder: Path, name: str, suffix: str) -> Path:
    """A file inside `folder` for any name. Slashes make subfolders, and what could lead outside is escaped.

    >>> path_for(Path("out"), "../ann/take 1", ".txt").as_posix()
    'out/%2E./ann/take 1.txt'
    """
    return folder / (_UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", name) + suffix)


def _decoded(path: StrPath, content: bytes) -> str:
    from ftfy import guess_bytes  # slow to import, and seldom needed
    from ftfy.badness import is_bad

    try:
        text, encoding = guess_bytes(content)
    except UnicodeDecodeError:
        raise HmmkitError(f"{path}: this UTF-16 text is cut short or damaged; save it again, as UTF-8") from None
    if not encoding.startswith("utf"):
        for number, line in enumerate(content.splitlines(), 1):
            if not line.decode(errors="ignore").isascii() and is_bad(line.decode(encoding)):
                raise HmmkitError(
                    f"{path}:{number}: this line looks like UTF-8, but other parts of the file are not, so no one "
                    "encoding reads it all; save it all as UTF-8"
                )
        log.warning("%s: not UTF-8, so read as Western European text; if it is not, save it as UTF-8", path)
    return text


def _refuse_folder(path: StrPath) -> None:
    if Path(path).is_dir():
        raise HmmkitError(f"{path}: this is a folder, where a file is to be written; choose another name")


def _is_stream(path: StrPath) -> bool:
    """Such as /dev/stdout or a pipe, which must stay what it is."""
    return Path(path).exists() and not Path(path).is_file()
