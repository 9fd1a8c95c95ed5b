"""Running a tool by name. Scripts start many, so nothing is imported that the tool does not need."""

import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from hmmkit.cli.htk.arguments import parse
from hmmkit.cli.htk.reporting import ToolError
from hmmkit.errors import HmmkitError, describe
from hmmkit.files import StrPath, replacing

TOOLS = (
    "HCopy", "HList", "HCompV", "HInit", "HRest", "HERest", "HHEd", "HLEd",
    "HDMan", "HParse", "HBuild", "HLStats", "HSGen", "HVite", "HResults",
)  # fmt: skip
LEFT_OUT = {
    "HDecode": "use HVite, or hmmkit decode for a large vocabulary",
    "HQuant": "discrete systems are left out",
    "HSmooth": "tied-mixture systems are left out",
}

_MARK = "# Written by hmmkit link-tools."


def run(name: str, words: Sequence[str]) -> int:
    """Run a tool with the words of its command line, and return its exit code."""
    if name in LEFT_OUT:
        return ToolError(1, f"this tool is not supported; {LEFT_OUT[name]}").report(name)
    module = import_module(f"hmmkit.cli.htk.{name.lower()}")
    try:
        if call := parse(module.TOOL, words):
            module.run(call)
    except BrokenPipeError:
        raise
    except ToolError as error:
        return error.report(name)
    except (HmmkitError, OSError) as error:
        return ToolError(module.TOOL.number + (10 if isinstance(error, OSError) else 50), describe(error)).report(name)
    return 0


def main(name: str, words: Sequence[str]) -> None:
    """Run a tool as the whole of a process."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads would only spin and slow the start
    gc.set_threshold(1_000_000)  # imports and label files make many objects and no garbage
    try:
        code = run(name, words)
        sys.stdout.flush()
    except BrokenPipeError:
        os._exit(141)  # as if by SIGPIPE, which is how HTK ends under `| head`
    except KeyboardInterrupt:
        code = 130
    sys.stderr.flush()
    os._exit(code)  # every file is closed, and taking Numba apart would cost a tenth of a short run


def link_tools(folder: StrPath) -> None:
    """Put a launcher for each tool in a folder. Files that are not our own launchers are never replaced."""
    paths = [Path(folder, name) for name in TOOLS]
    for path in paths:
        if os.path.lexists(path) and not (path.is_file() and _MARK.encode() in path.read_bytes()):
            raise HmmkitError(f"{path}: this file exists, and link-tools did not write it; choose another folder")
    import shlex

    for path in paths:
        program = f"import sys; from hmmkit.cli.htk.dispatch import main; main('{path.name}', sys.argv[1:])"
        with replacing(path) as scratch:
            command = shlex.join([sys.executable, "-P", "-c", program])
            scratch.write_text(f'#!/bin/sh\n{_MARK}\nexec {command} "$@"\n', encoding="utf-8")
            scratch.chmod(0o755)
