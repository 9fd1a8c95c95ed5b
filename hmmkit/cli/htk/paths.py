"""Where the tools look for the labels of a file, and what they call their outputs."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from hmmkit.cli.htk.arguments import Call, Flag
from hmmkit.cli.htk.reporting import ToolError, numbered

if TYPE_CHECKING:
    from hmmkit.formats import Label

LABEL_FLAGS = {
    "-I": Flag("s", "load a master label file"),
    "-L": Flag("s", "look for label files in this folder"),
    "-X": Flag("s", "the extension of label files [lab]"),
}


def renamed(path: str, folder: str | None = None, extension: str | None = None) -> str:
    """A path with its folder or its extension replaced."""
    old_folder, name = os.path.split(path)
    if extension is not None:
        name = (name.rpartition(".")[0] if "." in name else name) + ("." + extension if extension else "")
    return os.path.join(old_folder if folder is None else folder, name)  # noqa: PTH118  ("./" must stay)


class LabelFinder:
    """The labels that -I, -L and -X lead to: in an MLF if one has them, or else in a file of their own."""

    def __init__(self, call: Call) -> None:
        from hmmkit.formats import LabelIndex

        self._folder, self._extension = call.get("-L"), call.get("-X", "lab")
        with numbered(6510):
            self.index = LabelIndex(*call.all("-I"))

    def path_for(self, data_path: str) -> str:
        return renamed(data_path, self._folder, self._extension)

    def __call__(self, data_path: str) -> "Sequence[Label]":
        """The first transcript of a data file."""
        from hmmkit.formats import read_labels

        path = self.path_for(data_path)
        with numbered(6550):
            if (found := self.index.find(path)) is not None:
                return found[0]
            if not os.path.exists(path):  # noqa: PTH110
                raise ToolError(6510, f"{data_path}: its labels, {path}, are neither a file nor in any -I file")
            return read_labels(path)
