"""The errors that users are meant to read."""

import difflib
from collections.abc import Iterable


class HmmkitError(ValueError):
    """Bad input. The message is one line: the item, what was found, what was wanted and the remedy."""


class NoPathError(HmmkitError):
    """No path through the graph accounts for the frames."""


def closest(name: str, known: Iterable[str]) -> str:
    """A suffix for a message, such as ` (closest: "eh", "ey")`; empty if nothing is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    matches = difflib.get_close_matches(name.casefold(), by_folded, n=2, cutoff=0.5)
    quoted = ", ".join(f'"{by_folded[match]}"' for match in matches)
    return f" (closest: {quoted})" if matches else ""
