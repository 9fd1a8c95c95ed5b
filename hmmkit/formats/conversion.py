"""Changing the qualifiers of stored frames: dropping columns, removing means and adding deltas."""

from typing import NamedTuple

import numpy as np

from hmmkit.errors import HmmkitError
from hmmkit.features import add_deltas, normalise
from hmmkit.formats.configurations import Configuration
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
    """The frames in another kind with the same base. Deltas that are stored are kept, and others computed."""
    if kind == stored.kind:
        return stored
    have, want = Layout.of(stored.kind), Layout.of(kind)
    lost = have.suppressed or (have.centred and not want.centred)
    if lost or have.base != want.base or not set(want.extras) <= set(have.extras):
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
    if want.centred and not have.centred:
        spectral = blocks[0][:, : len(columns) - ("E" in want.extras)]
        spectral[:] = normalise(spectral, variance=False)
    if want.suppressed:
        blocks[0] = blocks[0][:, :-1]
    return Parameters(np.concatenate(blocks, axis=1), stored.period, kind)
