"""A folder of results that people may correct, in which nothing of theirs is ever lost."""

import hashlib
import json
import logging
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from hmmkit.errors import HmmkitError, all_of
from hmmkit.files import StrPath, check_output, write_text

log = logging.getLogger(__name__)

_LONGEST_STEM = 230  # bytes, which leaves room for an ending within the usual limit of 255


class GuardedFolder:
    """Remembers in .steps/ what it wrote, and from what. `folder / name` is a file's path.

    A file that the user has edited stays while it would be written as before, and is otherwise kept under
    another name. A file that this class did not write is never touched.
    """

    def __init__(self, folder: StrPath) -> None:
        self.folder = Path(folder).absolute()  # a cluster's workers have another current folder

    def __truediv__(self, name: str) -> Path:
        return self.folder / name

    def check(self, names: Sequence[str]) -> None:
        """Before long work: refuse if these files could not be written, or if somebody else's are in the way."""
        for name in names[:1]:
            check_output(self / name)
        self._refuse_strangers(name for name in dict.fromkeys(names) if not self._stamp_path(name).exists())

    def put(self, name: str, text: str) -> None:
        """Keep `text` in a file."""
        self.keep(name, text, lambda path: write_text(path, text))

    def keep(self, name: str, content: object, write: Callable[[Path], None]) -> None:
        """Have `write` make a file, unless it was last made from content with the same repr."""
        made_from = hashlib.sha256(repr(content).encode()).hexdigest()
        if not self._is_made(name, [name], made_from):
            self._make(name, [name], made_from, lambda: write(self / name))
        elif self._edited(name, [name]):
            log.info("%s: keeping your changes", self / name)

    def withdraw(self, name: str) -> None:
        """Rename a file that an earlier run wrote and this one cannot, so that it is not taken for a new result."""
        if self._stamp_path(name).exists() and (self / name).exists():
            kept = self._set_aside(name, "edited" if self._edited(name, [name]) else "old")
            log.warning("%s: this is from an earlier run, and is now named %s", self / name, kept.name)

    def _is_made(self, stamp: str, outputs: Sequence[str], made_from: str) -> bool:
        return self._read_stamp(stamp).get("made from") == made_from and all((self / name).exists() for name in outputs)

    def _make(self, stamp: str, outputs: Sequence[str], made_from: str, work: Callable[[], None]) -> None:
        path = self._stamp_path(stamp)
        if not path.exists():
            self._refuse_strangers(outputs)
        kept = {name: self._set_aside(name, "edited") for name in self._edited(stamp, outputs)}
        # If the process is killed, nothing counts as made, and any output but these may be the user's.
        write_text(path, json.dumps({"outputs": self._digests(outputs)}))
        try:
            work()
        except BaseException:
            with suppress(OSError):
                write_text(path, json.dumps({"outputs": self._digests(outputs)}))
            raise
        finally:
            for name, copy in kept.items():
                if self._digests([name]) == {name: digest_of(copy)}:  # such as a killed run's own work
                    copy.unlink()
                else:
                    log.warning("%s: your edited version is out of date, and is kept as %s", self / name, copy.name)
        write_text(path, json.dumps({"made from": made_from, "outputs": self._digests(outputs)}))

    def _refuse_strangers(self, names: Iterable[str]) -> None:
        reason = "this was not written by an earlier run; move it or use another folder"
        if faults := [f"{self / name}: {reason}" for name in names if (self / name).exists()]:
            raise HmmkitError(all_of(faults, 5))

    def _set_aside(self, name: str, why: str) -> Path:
        """The user may have edited an earlier copy too, so only an equal one is replaced."""
        path, digest = self / name, digest_of(self / name)
        stem = os.fsencode(path.name)[:_LONGEST_STEM].decode(errors="ignore")
        copies = (path.with_name(f"{stem}.{why}-{digest[:8]}{f'-{n}' * (n > 1)}") for n in count(1))
        return path.replace(next(copy for copy in copies if not copy.exists() or digest_of(copy) == digest))

    def _edited(self, stamp: str, outputs: Sequence[str]) -> list[str]:
        made = self._read_stamp(stamp).get("outputs", {})
        return [name for name, digest in self._digests(outputs).items() if made.get(name) != digest]

    def _digests(self, names: Iterable[str]) -> dict[str, str]:
        return {name: digest_of(path) for name in names if (path := self / name).exists()}

    def _stamp_path(self, stamp: str) -> Path:
        return self / f".steps/{stamp}.json"

    def _read_stamp(self, stamp: str) -> dict[str, Any]:
        try:
            return dict(json.loads(self._stamp_path(stamp).read_bytes()))
        except (FileNotFoundError, ValueError):  # a power cut can leave it empty
            return {}


def digest_of(path: Path) -> str:
    """The SHA-256 of a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
