"""A folder of stage files, in which a step is done again only if what it depends on has changed."""

import hashlib
import logging
import os
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Generic, NamedTuple

from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath
from hmmkit.guarded_folder import GuardedFolder, digest_of
from hmmkit.settings import Settings, read_settings, to_toml
from hmmkit.version import VERSION

log = logging.getLogger(__name__)

SETTINGS = "settings.toml"


class Step(NamedTuple):
    """`work` makes `outputs` from `inputs`, which are files in the folder.

    `settings` is whatever else decides the result. It is compared by its repr.
    """

    name: str
    inputs: Sequence[str]
    settings: object
    outputs: Sequence[str]
    work: Callable[[], None]


class Experiment(GuardedFolder):
    """Runs steps in a folder, and skips those whose inputs, settings and release of hmmkit are unchanged.

    An output that the user has edited counts as the step's own, so later steps go on from it.
    """

    def is_current(self, step: Step) -> bool:
        """Whether running the step would change nothing."""
        present = all((self / name).exists() for name in step.inputs)
        return present and self._is_made(step.name, step.outputs, self._fingerprint(step))

    def run(self, step: Step) -> None:
        """Do the step unless it is current, and log which."""
        if self.is_current(step):
            edited = ", ".join(self._edited(step.name, step.outputs))
            log.info("%s: up to date%s", step.name, f", with your changes to {edited}" if edited else "")
        else:
            start = time.perf_counter()
            self._make(step.name, step.outputs, self._fingerprint(step), step.work)
            log.info("%s: done in %.1f s", step.name, time.perf_counter() - start)

    def run_in_turn(self, steps: Sequence[Step], step: Step, command_for: Callable[[str], str]) -> None:
        """Run one of `steps`, if all before it are current. If one is not, the error gives the command for it."""
        for earlier in steps[: steps.index(step)]:
            if not self.is_current(earlier):
                command = command_for(earlier.name)
                raise HmmkitError(f"{self / earlier.outputs[0]}: missing or out of date; first run `{command}`")
        self.run(step)

    def _fingerprint(self, step: Step) -> str:
        return fingerprint(step.settings, [digest_of(self / name) for name in step.inputs])


class ConfiguredExperiment(Experiment, Generic[Settings]):
    """An experiment with a settings file. A subclass gives the `defaults`, and the command that starts a folder."""

    defaults: Settings
    first_command: ClassVar[str]

    @cached_property
    def settings(self) -> Settings:
        """As the file has them, so that the user's edits count."""
        return read_settings(self.existing(SETTINGS), self.defaults)

    @property
    def is_configured(self) -> bool:
        """Whether there is a settings file."""
        return (self / SETTINGS).exists()

    def configure(self, settings: Settings) -> None:
        """Write the settings file."""
        self.put(SETTINGS, to_toml(settings))
        self.forget("settings")

    def existing(self, name: str) -> Path:
        """The path of a file that the first command writes. It is an error if it is not there."""
        if not (self / name).exists():
            raise HmmkitError(f"{self / name}: not there yet; first run `{self.first_command}`")
        return self / name

    def forget(self, *properties: str) -> None:
        """Have these cached properties read again."""
        for name in properties:
            vars(self).pop(name, None)


def fingerprint(*values: object) -> str:
    """Stands for a result that is computed from these values, by their repr. Each release gives another."""
    return hashlib.sha256(repr((VERSION, values)).encode()).hexdigest()


def versions_of(paths: Iterable[StrPath]) -> list[tuple[int, int]]:
    """Sizes and times of change: they stand in for the contents of files that are too many to read."""
    return [(status.st_size, status.st_mtime_ns) for status in map(os.stat, paths)]
