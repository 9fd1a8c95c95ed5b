"""What the readers of text share."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath, read_text

_RARE_LINE_ENDS = "\v\f\x1c\x1d\x1e\x85\u2028\u2029"  # str.split would take them for spaces, and join two entries


def read_plain(path: StrPath) -> str:
    """A file's text, with every kind of line end as a newline."""
    text = read_text(path)
    for end in filter(text.__contains__, _RARE_LINE_ENDS):  # beside a newline, an editor counts no line for it
        text = text.replace(f"{end}\n", "\n").replace(f"\n{end}", "\n").replace(end, "\n")
    return text


def read_lines(path: StrPath) -> Iterator[tuple[int, str]]:
    """Each line with its number, from 1."""
    return enumerate(read_plain(path).split("\n"), 1)


@contextmanager
def at_line(path: StrPath, number: int) -> Iterator[None]:
    """Start the message of any error in the block with this place."""
    try:
        yield
    except HmmkitError as error:
        raise HmmkitError(f"{path}:{number}: {error}") from None


@contextmanager
def in_bulk() -> Iterator[None]:
    """Pause the garbage collector, which would spend longer on a large file's many small objects than its reader."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
