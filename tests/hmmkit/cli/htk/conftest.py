import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

import hmmkit
from hmmkit.cli.htk import dispatch


class Result(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def tool(tmp_path, monkeypatch, capsys):
    """Runs a command line, such as tool("HList -h a.mfc"), in this process and in tmp_path."""
    import shlex

    monkeypatch.chdir(tmp_path)

    def run(line, fails=False):
        name, *words = shlex.split(line)
        result = Result(dispatch.run(name, words), *capsys.readouterr())
        assert bool(result.code) == fails, result.err
        assert ("ERROR [" in result.err) == fails
        return result

    return run


@pytest.fixture(scope="session")
def linked(tmp_path_factory):
    """An environment with the linked tools first on PATH."""
    folder = tmp_path_factory.mktemp("bin")
    dispatch.link_tools(folder)
    package = Path(hmmkit.__file__).parents[1]
    return {**os.environ, "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": str(package)}


@pytest.fixture
def reference(data):
    return data / "htk-reference"


@pytest.fixture
def replay(reference, linked, tmp_path):
    """Runs the commands under a heading of the reference's README in a copy of its folder, and returns the copy.

    The inputs are HTK's own. The copy's files are dated 1970, and only those that the commands wrote are kept.
    """

    def run(heading):
        readme = (reference / "README.md").read_text()
        [commands] = re.findall(rf"(?ms)^### {re.escape(heading)}\n.*?^```\n(.*?)^```", readme)
        copy = tmp_path / "replay"
        shutil.copytree(reference, copy, copy_function=shutil.copyfile)
        for path in [copy, *copy.rglob("*")]:
            path.chmod(0o755)
            os.utime(path, (0, 0))
        subprocess.run(["bash", "-ec", commands], cwd=copy, env=linked, check=True)
        for path in copy.rglob("*"):
            if path.is_file() and not path.stat().st_mtime:
                path.unlink()
        return copy

    return run
