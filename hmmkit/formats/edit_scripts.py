"""The scripts of HLEd and HDMan: a two-letter command a line, with its arguments."""

from hmmkit.errors import HmmkitError, closest
from hmmkit.files import StrPath
from hmmkit.formats.lines import at_line, read_lines
from hmmkit.formats.strings import split_words, unquote
from hmmkit.language.editing import Arities, Edit


def read_edit_script(path: StrPath, commands: Arities) -> list[Edit]:
    """The edits of a script for LABEL_EDITS or DICTIONARY_EDITS. A line that starts with # is a comment."""
    edits = []
    for number, line in read_lines(path):
        if line.lstrip()[:1] not in ("", "#"):
            with at_line(path, number):
                command, *arguments = map(unquote, split_words(line))
                _check(command, len(arguments), commands)
            edits.append(Edit(command, tuple(arguments), f"{path}:{number}: "))
    return edits


def _check(command: str, count: int, commands: Arities) -> None:
    if command not in commands:
        raise HmmkitError(f'"{command[:40]}" is not a command{closest(command[:40], commands)}')
    if (arity := commands[command]) is None:
        raise HmmkitError(f"the command {command} is not supported")
    fewest, most = arity
    if count < fewest or (most is not None and count > most):
        wanted = f"at least {fewest}" if most is None else f"at most {most}" if most > fewest else str(most)
        raise HmmkitError(f"{command} has {count} arguments, but takes {wanted}")
