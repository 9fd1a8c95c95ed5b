"""Model sets as the plain values that an archive holds."""

from dataclasses import asdict
from typing import Any

from hmmkit.archive import reading_archive, write_archive
from hmmkit.files import StrPath
from hmmkit.models.mixtures import Mixtures
from hmmkit.models.model_set import ModelSet
from hmmkit.models.transitions import Transitions

_KIND, _VERSION = "model set", 1


def save_models(path: StrPath, models: ModelSet) -> None:
    """Save at full precision, with no pickle. For a file that HTK reads, see hmmkit.formats.write_mmf."""
    write_archive(path, _KIND, _VERSION, asdict(models))


def load_models(path: StrPath) -> ModelSet:
    with reading_archive(path, _KIND, _VERSION) as content:
        return models_from(content)


def models_from(content: dict[str, Any]) -> ModelSet:
    """The inverse of dataclasses.asdict, for a model set that is saved as part of something larger."""
    mixtures, transitions = Mixtures(**content["mixtures"]), Transitions(**content["transitions"])
    fields: dict[str, Any] = content | {"mixtures": mixtures, "transitions": transitions}
    return ModelSet(**fields)
