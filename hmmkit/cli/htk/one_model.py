"""What HCompV, HInit and HRest share: one model, and examples of it that are whole files or labelled parts."""

import os
from collections.abc import Iterator
from dataclasses import replace

from hmmkit.arrays import Floats
from hmmkit.cli.htk.arguments import Call, Flag
from hmmkit.cli.htk.data_files import DATA_FLAGS, DataFiles
from hmmkit.cli.htk.model_files import LOAD_FLAGS, SAVE_FLAGS, save_models
from hmmkit.cli.htk.paths import LABEL_FLAGS, LabelFinder
from hmmkit.cli.htk.reporting import ToolError, numbered
from hmmkit.formats import Macro, Source, read_mmf_files
from hmmkit.models import ModelSet

ONE_MODEL_FLAGS = {
    "-H": LOAD_FLAGS["-H"],
    **SAVE_FLAGS,
    **DATA_FLAGS,
    **LABEL_FLAGS,
    "-l": Flag("s", "use only the parts of the files that have this label"),
}
ONE_MODEL_REFUSALS = {"-G": "other formats of labels"}


class OneModel:
    """The model that the next argument names: in a -H file, or else in the file at that path."""

    def __init__(self, call: Call) -> None:
        self._call, self.path = call, call.take("a model")
        folder, file = os.path.split(self.path)
        self.name, extension = _name_and_extension(file)
        with numbered(call.tool.number + 28):
            self.models, self._macros = read_mmf_files(
                *call.all("-H"), model_list={self.name: self.name}, folder=folder, extension=extension
            )

    def examples(self) -> Iterator[Floats]:
        """The frames of each example in the remaining arguments."""
        call, wanted = self._call, self._call.get("-l")
        load, labels_of = DataFiles(call, self.models), LabelFinder(call)
        for word in call.rest("a data file"):
            if wanted is None:
                yield load(word).frames
            elif labels := [label for label in labels_of(Source.parse(word).name) if label.name == wanted]:
                frames, period, _ = load(word)
                for _, start, end, *_ in labels:
                    if start is None or end is None or not period:
                        raise ToolError(call.tool.number + 50, f"{word}: -l needs times, and {wanted} has none")
                    first, last = int(start / period + 1e-6), int(end / period + 1e-6)
                    yield frames[first : last + 1].copy()  # as HTK, with the frame at its end

    def save(self, models: ModelSet) -> None:
        """Write the -H files and the model's own, under the name that -o gives."""
        file = os.path.split(self._call.get("-o", self.path))[1]
        old, new = Macro("h", self.name), Macro("h", file if "-o" in self._call else self.name)
        macros = {
            path if path in self._call.all("-H") else file: [new if macro == old else macro for macro in listed]
            for path, listed in self._macros.items()
        }
        save_models(self._call, replace(models, names={new.name: 0}), macros)


def _name_and_extension(file: str) -> tuple[str, str]:
    name, dot, extension = file.rpartition(".")
    return (name, extension) if dot else (file, "")
