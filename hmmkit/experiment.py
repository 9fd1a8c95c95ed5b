"""A folder of stage files, in which a step is done again only if what it depends on has changed."""

import hashlib
import json
import logging
import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath, write_text

log = logging.getLogger(__name__)


class Step(NamedTuple):
    """`work` makes `outputs` from `inputs`, which are files in the folder.

    `settings` is whatever else decides the result. It is compared by its repr.
    """

    name: str
    inputs: Sequence[str]
    settings: object
    outputs: Sequence[str]
    work: Callable[[], None]


class Experiment:
    """Runs steps in a folder, and remembers in .steps/ what each was made from.

    An output that the user has edited counts as the step's own, so later steps go on from it. If the step must
    run again, the edited file is kept under another name. A file that no step made is never overwritten.
    """

    def __init__(self, folder: StrPath) -> None:
        self.folder = Path(folder).absolute()  # a cluster's workers have another current folder

    def __truediv__(self, name: str) -> Path:
        return self.folder / name

    def is_current(self, step: Step) -> bool:
        present = all((self / name).exists() for name in (*step.inputs, *step.outputs))
        return present and self._read_stamp(step).get("made from") == self._fingerprint(step)

    def has_run(self, name: str) -> bool:
        """Whether the step of this name was ever started here."""
        return self._stamp_path(name).exists()

    def run(self, step: Step) -> None:
        if self.is_current(step):
            edited = ", ".join(self._edited(step))
            log.info("%s: up to date%s", step.name, f", with your changes to {edited}" if edited else "")
        else:
            start = time.perf_counter()
            self._redo(step)
            log.info("%s: done in %.1f s", step.name, time.perf_counter() - start)

    def run_in_turn(self, steps: Sequence[Step], step: Step, command_for: Callable[[str], str]) -> None:
        """Run one of `steps`, if all before it are current. If one is not, the error gives the command for it."""
        for earlier in steps[: steps.index(step)]:
            if not self.is_current(earlier):
                command = command_for(earlier.name)
                raise HmmkitError(f"{self / earlier.outputs[0]}: missing or out of date; first run `{command}`")
        self.run(step)

    def put(self, name: str, text: str) -> None:
        """Keep `text` in a file, with the same care for the user's edits as a step's output gets."""
        self.keep(Step(name, [], text, [name], lambda: write_text(self / name, text)))

    def keep(self, step: Step) -> None:
        """Run a step that is too small to report."""
        if not self.is_current(step):
            self._redo(step)
        elif self._edited(step):
            log.info("%s: keeping your changes", self / step.outputs[0])

    def _redo(self, step: Step) -> None:
        if not self.has_run(step.name):
            for name in step.outputs:
                if (self / name).exists():
                    raise HmmkitError(f"{self / name}: the experiment did not make this; move it or use another folder")
        for name in self._edited(step):
            kept = self / f"{name}.edited-{_digest(self / name)[:8]}"
            (self / name).replace(kept)
            log.warning("%s: your edited version is out of date, and is kept as %s", self / name, kept.name)
        made_from, path = self._fingerprint(step), self._stamp_path(step.name)
        write_text(path, "{}")  # if the process is killed, no output counts as current
        try:
            step.work()
        except BaseException:
            with suppress(OSError):  # so that the user's edits after a failure can be told from the step's work
                present = [name for name in step.outputs if (self / name).exists()]
                write_text(path, json.dumps({"outputs": self._digests(present)}))
            raise
        write_text(path, json.dumps({"made from": made_from, "outputs": self._digests(step.outputs)}))

    def _edited(self, step: Step) -> list[str]:
        if (made := self._read_stamp(step).get("outputs")) is None:
            return []
        return [name for name in step.outputs if (self / name).exists() and made.get(name) != _digest(self / name)]

    def _digests(self, names: Iterable[str]) -> dict[str, str]:
        return {name: _digest(self / name) for name in names}

    def _fingerprint(self, step: Step) -> str:
        return fingerprint(step.settings, [_digest(self / name) for name in step.inputs])

    def _stamp_path(self, name: str) -> Path:
        return self.folder / ".steps" / f"{name}.json"

    def _read_stamp(self, step: Step) -> dict[str, Any]:
        try:
            return dict(json.loads(self._stamp_path(step.name).read_bytes()))
        except FileNotFoundError:
            return {}
        except ValueError:  # a power cut can leave it empty, and then any output may be the user's
            return {"outputs": {}}


def fingerprint(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()


def versions_of(paths: Iterable[StrPath]) -> list[tuple[int, int]]:
    """Sizes and times of change: they stand in for the contents of files that are too many to read."""
    return [(status.st_size, status.st_mtime_ns) for status in map(os.stat, paths)]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
