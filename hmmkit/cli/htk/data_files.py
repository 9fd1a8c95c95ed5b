"""Loading a tool's data files."""

from hmmkit.cli.htk.arguments import Call, Flag
from hmmkit.cli.htk.reporting import ToolError, numbered
from hmmkit.formats import Observations, Parameters, kind_code
from hmmkit.models import ModelSet

DATA_FLAGS = {"-F": Flag("s", "the format of the data files [SOURCEFORMAT, or HTK]")}


class DataFiles:
    """Loads data files for a model set, and checks that they suit it. Threads can share one."""

    def __init__(self, call: Call, models: ModelSet, number: int | None = None) -> None:
        self._observations, self._models = Observations(call.config, call.get("-F")), models
        self._number = number or call.tool.number + 50

    def __call__(self, word: str) -> Parameters:
        """The frames of an argument. Source.parse(word).name is the name for its labels and outputs."""
        with numbered(self._number):
            data = self._observations(word)
        kind, width = self._models.feature_kind, self._models.mixtures.width
        if kind_code(data.kind) != kind_code(kind) or data.frames.shape[1] != width:
            found = f"{data.frames.shape[1]} columns of {data.kind}"
            raise ToolError(self._number, f"{word}: it gives {found}, but the models need {width} of {kind}")
        return data
