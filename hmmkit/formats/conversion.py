"""Changing the qualifiers of stored frames: dropping columns, removing means and adding deltas."""

from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hmmkit.arrays import Floats
from hmmkit.errors import HmmkitError
from hmmkit.features import add_deltas, normalise
from hmmkit.files import StrPath, path_for
from hmmkit.formats.configurations import Configuration
from hmmkit.formats.normalisers import read_normaliser, speaker_of
from hmmkit.formats.parameters import Parameters


class Layout(NamedTuple):
    """The columns of a kind: blocks of statics and of each order of deltas. A block ends with `extras`."""

    base: str
    extras: str  # "0" for c0, then "E" for energy
    orders: int
    suppressed: bool  # the last static column is left out
    centred: bool

    @classmethod
    def of(cls, kind: str) -> "Layout":
        base, *letters = kind.split("_")
        extras, orders = ("".join(letter for letter in group if letter in letters) for group in ("0E", "DAT"))
        if not "DAT".startswith(orders) or ("N" in letters and not (orders and extras)):
            raise HmmkitError(f"{kind} is not a possible kind: _A needs _D, _T needs _A, and _N needs _D and _E or _0")
        return cls(base, extras, len(orders), "N" in letters, "Z" in letters)

    def block(self, width: int) -> int:
        """The number of columns in a block, if a frame has `width`."""
        block, spare = divmod(width + self.suppressed, self.orders + 1)
        if spare or block < len(self.extras):
            raise HmmkitError(f"its {width} columns do not divide into statics and {self.orders} orders of deltas")
        return block


def convert_kind(stored: Parameters, kind: str, config: Configuration, name: str = "") -> Parameters:
    """The frames in another kind with the same base. Deltas that are stored are kept, and others computed.

    The masks of CMEANDIR and VARSCALEDIR find the speaker in `name`.
    """
    if kind == stored.kind:
        return stored
    have, want = Layout.of(stored.kind), Layout.of(kind)
    if have.suppressed or have.base != want.base or not set(want.extras) <= set(have.extras):
        raise HmmkitError(f"{stored.kind} cannot be converted to {kind}")
    size = have.block(stored.frames.shape[1])
    plain = size - len(have.extras)
    columns = np.array([*range(plain), *(plain + have.extras.index(extra) for extra in want.extras)])
    blocks = [stored.frames[:, order * size + columns] for order in range(min(have.orders, want.orders) + 1)]
    for key in ("DELTAWINDOW", "ACCWINDOW", "THIRDWINDOW")[have.orders : want.orders]:
        if not 1 <= (window := config.integer(key, 2)) <= 100:
            raise HmmkitError(f"{key} is {window}, but must be from 1 to 100")
        both = add_deltas(blocks[-1], 1, window, simple=config.boolean("SIMPLEDIFFS", False))
        blocks.append(both[:, len(columns) :])
    frames = np.concatenate(blocks, axis=1)
    if want.centred and not have.centred:
        if config.find("CMEANDIR") or config.find("CMEANMASK"):
            mean = _vector(_speakers_file(config, "CMEAN", name), "mean", range(len(columns), frames.shape[1] + 1))
            frames[:, : len(mean)] -= mean
        else:
            spectral = frames[:, : len(columns) - ("E" in want.extras)]
            spectral[:] = normalise(spectral, variance=False)
    if target := config.text("VARSCALEFN", ""):
        paths = target, _speakers_file(config, "VARSCALE", name)
        wanted, found = (_vector(path, "variance", [frames.shape[1]]) for path in paths)
        frames *= np.sqrt(wanted / found)
    return Parameters(np.delete(frames, len(columns) - 1, axis=1) if want.suppressed else frames, stored.period, kind)


def _speakers_file(config: Configuration, prefix: str, name: str) -> Path:
    folder, mask = config.text(f"{prefix}DIR", ""), config.text(f"{prefix}MASK", "")
    if not (folder and mask):
        raise HmmkitError(f"{prefix}DIR and {prefix}MASK must both be set")
    return path_for(Path(folder), speaker_of(name, mask), "")


def _vector(path: StrPath, field: str, sizes: Container[int]) -> Floats:
    values = getattr(read_normaliser(path), field)
    if values is None or len(values) not in sizes:
        raise HmmkitError(f"{path} has no {field} of a size that suits these frames")
    return values
