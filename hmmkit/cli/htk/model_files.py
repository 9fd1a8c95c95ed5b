"""Loading a model set by -H, -d and -x, and saving it by -M, -o and -B."""

from hmmkit.cli.htk.arguments import Call, Flag
from hmmkit.cli.htk.paths import renamed
from hmmkit.cli.htk.reporting import numbered
from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath
from hmmkit.formats import Macro, MmfFiles, read_mmf_files, write_mmf_files
from hmmkit.models import ModelSet

LOAD_FLAGS = {
    "-H": Flag("s", "load a file of model definitions"),
    "-d": Flag("s", "look in this folder for models that no -H file defines"),
    "-x": Flag("s", "the extension of those models' files"),
}
SAVE_FLAGS = {
    "-M": Flag("s", "write the models to this folder [over the old files]"),
    "-B": Flag("", "write the models in binary"),
}


def load_models(call: Call, model_list: str, number: int | None = None) -> MmfFiles:
    """The listed models, from the -H files, and any others from files of their own."""
    with numbered(number or call.tool.number + 28):
        return read_mmf_files(
            *call.all("-H"), model_list=model_list, folder=call.get("-d", ""), extension=call.get("-x", "")
        )


def save_models(call: Call, models: ModelSet, macros: dict[StrPath, list[Macro]], extension: str | None = None) -> None:
    """Write each macro back to a file named as the one that it came from."""
    targets: dict[StrPath, list[Macro]] = {}
    with numbered(call.tool.number + 11):
        for path, listed in macros.items():
            target = renamed(str(path), call.get("-M"), extension)
            if target in targets:
                raise HmmkitError(f"{target}: two of the model files would both be written here; rename one")
            targets[target] = listed
        write_mmf_files(targets, models, binary=is_binary(call))


def is_binary(call: Call) -> bool:
    return "-B" in call or call.config.boolean("SAVEBINARY", False)
