"""HTK's tools as whole processes, beside HTK's own if HTK_BIN names their folder. The recipe has all cores."""

import os
import re
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.bench_commands import best, measure
from benchmarks.timing import Row, data_folder
from hmmkit.cli.htk.dispatch import TOOLS, link_tools

CLASSIC = Path(__file__).resolve().parents[1] / "recipes/an4/classic.sh"
JOBS = {
    "HCopy, 1,078 recordings": f"HCopy -C {CLASSIC.parent}/conf/htk/mfcc.cfg -S code.scp",
    "HERest, 8 Gaussians": "HERest -t 250.0 -I tri.mlf -S train.scp -H tied8/macros -H tied8/hmmdefs -M . tied.list",
    "HHEd, 99 trees": "HHEd -H untied/macros -H untied/hmmdefs -M . tied1/edit.hed tri.list",
}


def run() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        link_tools(ours := Path(folder, "bin"))
        for name in TOOLS:
            yield Row(f"{name}, to start", f"{best(ours / name):.2f} s")
        kits = {"hmmkit": ours} | ({"HTK": Path(os.environ["HTK_BIN"]).resolve()} if "HTK_BIN" in os.environ else {})
        for kit, tools in kits.items():
            exp = Path(folder, kit)
            script = CLASSIC, "--corpus", data_folder() / "speech/an4", "--tools", tools, "--exp", exp
            measure(*script, "--stop-stage", 1)
            seconds, _ = measure(*script, "--stage", 2)
            reports = "".join((exp / system / "results").read_text() for system in ("mono8", "tied8"))
            errors = " and ".join(f"{100 - float(found):.2f}%" for found in re.findall(r"Acc=([\d.]+)", reports))
            yield Row(f"The classic AN4 script under {kit}", f"{seconds:.0f} s, {errors} word errors")
            with chdir(exp):
                rows = [Row(f"{job} under {kit}", f"{_seconds(tools, line):.2f} s") for job, line in JOBS.items()]
            yield from rows


def _seconds(tools: Path, line: str) -> float:
    name, *words = line.split()
    return best(tools / name, *words)
