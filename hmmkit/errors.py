"""The errors that users are meant to read."""

import difflib
from collections.abc import Iterable, Sequence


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


def describe(error: HmmkitError | OSError) -> str:
    """One line that names the file and the cause."""
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def some_of(names: Sequence[str], most: int = 10) -> str:
    """A list for a message, cut short if it is long."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def all_of(faults: Sequence[str], most: int = 100) -> str:
    """Several faults as one message, a line each, cut short if there are very many."""
    return "\n".join([*faults[:most], *([f"and {len(faults) - most} more"] if len(faults) > most else [])])
