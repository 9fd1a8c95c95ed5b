"""Errors and warnings in the shape that scripts look for, with HTK's numbers."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from hmmkit.errors import HmmkitError, describe


class ToolError(HmmkitError):
    """Bad input, with the number that HTK gives it. The exit code is that number modulo 256."""

    def __init__(self, number: int, message: str) -> None:
        super().__init__(message)
        self.number = number

    def report(self, tool: str) -> int:
        """Print the error, and return the exit code."""
        sys.stdout.flush()
        print(f"  ERROR [+{self.number}]  {tool}: {self}\n FATAL ERROR - Terminating program {tool}", file=sys.stderr)
        return self.number % 256 or 1


@contextmanager
def numbered(number: int) -> Iterator[None]:
    """Give a number to the library's errors inside the block."""
    try:
        yield
    except (ToolError, BrokenPipeError):
        raise
    except (HmmkitError, OSError) as error:
        raise ToolError(number, describe(error)) from None


def warn(tool: str, number: int, message: str) -> None:
    sys.stdout.flush()
    print(f" WARNING [-{number}]  {message} in {tool}", file=sys.stderr)
