"""HERest's statistics files: for each HMM a number, its name, its examples and the frames in each state."""

import numpy as np

from hmmkit.arrays import Floats
from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath, write_text
from hmmkit.formats.lines import read_plain
from hmmkit.formats.strings import quote, split_words, unquote
from hmmkit.models import ModelSet


def read_occupancies(path: StrPath, models: ModelSet) -> Floats:
    """The number of frames in each state of models.mixtures. States that the file leaves out have none."""
    occupancy, lines = np.zeros(len(models.mixtures)), read_plain(path).split("\n")
    if not any(map(str.strip, lines)):
        raise HmmkitError(f"{path}:1: the statistics file is empty")
    for number, line in enumerate(lines, 1):
        try:
            if words := split_words(line):
                _, name, _, *counts = words
                states, frames = models.states_of(unquote(name)), list(map(float, counts))
                if len(frames) != len(states) or not all(0 <= count < np.inf for count in frames):
                    raise HmmkitError(f"{name} needs a count of frames for each of its {len(states)} states")
                occupancy[states] = frames
        except HmmkitError as error:
            raise HmmkitError(f"{path}:{number}: {error}") from None
        except ValueError:
            raise HmmkitError(f"{path}:{number}: a number, a model's name and then its counts are needed") from None
    return occupancy


def write_occupancies(path: StrPath, models: ModelSet, examples: Floats, occupancy: Floats) -> None:
    """`examples` has a count for each physical HMM, and `occupancy` one for each state of models.mixtures."""
    lines, offsets, frames = [], models.offsets.tolist(), occupancy[models.states].tolist()
    for hmm, name in enumerate(models.physical_names):
        counts = "".join(f" {count:10f}" for count in frames[offsets[hmm] : offsets[hmm + 1]])
        lines.append(f"{hmm + 1:4} {quote(name, chr(34), ascii_only=True):>14} {examples[hmm]:4.0f} {counts}\n")
    write_text(path, "".join(lines))
