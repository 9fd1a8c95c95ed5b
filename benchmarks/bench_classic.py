"""The classic AN4 script from WAV files to both results, on all cores, under our tools and under HTK's."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.bench_commands import measure
from benchmarks.timing import Row, data_folder
from hmmkit.cli.htk.dispatch import link_tools

RECIPE = Path(__file__).resolve().parents[1] / "recipes/an4"
ABSENT = Row("HTK", "absent: its programs are not on PATH")


def run() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        kits = toolkits(Path(folder))
        for name, kit in zip(("hmmkit", "HTK"), kits, strict=False):
            seconds = run_classic(kit, exp := Path(folder, name))
            reports = "".join((exp / system / "results").read_text() for system in ("mono8", "tied8"))
            errors = " and ".join(f"{100 - float(found):.2f}%" for found in re.findall(r"Acc=([\d.]+)", reports))
            yield Row(f"The classic AN4 script under {name}", f"{seconds:.0f} s, {errors} word errors")
        if len(kits) == 1:
            yield ABSENT


def toolkits(scratch: Path) -> list[Path]:
    """The folder of our tools, and then HTK's if that is on PATH. Our own launchers there are scripts, and not it."""
    link_tools(scratch / "bin")
    found = filter(None, (shutil.which("HERest", path=folder) for folder in os.get_exec_path()))
    theirs = [Path(path).absolute().parent for path in found if not Path(path).read_bytes().startswith(b"#!")]
    return [scratch / "bin", *theirs[:1]]


def run_classic(kit: Path, exp: Path) -> float:
    """The seconds after the first stage, which only prepares the corpus."""
    script = RECIPE / "classic.sh", "--corpus", data_folder() / "speech/an4", "--tools", kit, "--exp", exp
    measure(*script, "--stop-stage", 1)
    return measure(*script, "--stage", 2)[0]
