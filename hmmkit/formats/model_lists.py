"""HTK's model lists: a name a line, followed in a tied list by the physical HMM that it stands for."""

from collections.abc import Iterable, Mapping

from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath, write_text
from hmmkit.formats.lines import read_lines
from hmmkit.formats.strings import quote, split_words, unquote
from hmmkit.models import ModelSet


def read_model_list(path: StrPath) -> dict[str, str]:
    """The physical name of each logical name, in the order of the file."""
    physical_of: dict[str, str] = {}
    for number, line in read_lines(path):
        try:
            names = [unquote(word) for word in split_words(line)]
            if len(names) > 2:
                raise HmmkitError(f"found {len(names)} words, but a line holds one model name or two")
            if names and physical_of.setdefault(names[0], names[-1]) != names[-1]:
                raise HmmkitError(f'"{names[0]}" is already listed, as the model "{physical_of[names[0]]}"')
        except HmmkitError as error:
            raise HmmkitError(f"{path}:{number}: {error}") from None
    if not physical_of:
        raise HmmkitError(f"{path}:1: the model list is empty")
    return physical_of


def write_model_list(
    path: StrPath, models: ModelSet | Mapping[str, str] | Iterable[str], *, ascii_only: bool = False
) -> None:
    """Write the names of a model set, a mapping from logical to physical names, or plain names."""
    if isinstance(models, ModelSet):
        models = {name: models.physical_names[hmm] for name, hmm in models.names.items()}
    pairs = models.items() if isinstance(models, Mapping) else ((name, name) for name in models)
    lines = (" ".join(quote(name, ascii_only=ascii_only) for name in dict.fromkeys(pair)) for pair in pairs)
    write_text(path, "".join(f"{line}\n" for line in lines))
