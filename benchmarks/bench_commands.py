"""Whole processes, as a user starts them. `asm train` has all cores and takes about a minute."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import Row, data_folder

DEMO = Path(__file__).parents[1] / "recipes/demo/run.sh"


def measure(*command: object, log: Path | None = None, **environment: str) -> tuple[float, float]:
    """A process's seconds on the clock, and its peak memory in MB."""
    start = time.perf_counter()
    with (log or Path(os.devnull)).open("w") as file:
        process = subprocess.Popen(list(map(str, command)), stdout=file, stderr=file, env=os.environ | environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), process.args)
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def best(*command: object) -> float:
    return min(measure(*command)[0] for _ in range(5))


def run() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        yield Row("asm --help", f"{best('asm', '--help'):.2f} s")
        seconds, _ = measure(DEMO, "--exp", f"{folder}/demo", NUMBA_CACHE_DIR=f"{folder}/cache")
        yield Row("The demo, with nothing compiled", f"{seconds:.0f} s")

        corpus, model = data_folder() / "music/allmusic-4q", f"{folder}/model"
        lists = corpus / "tags.tsv", "--artists", corpus / "artists.tsv"
        seconds, peak = measure("asm", "train", *lists, "--system", "asm", "-o", model)
        yield Row("asm train --system asm on allmusic-4q (6.2 hours)", f"{seconds:.0f} s, {peak:.0f} MB")
        clip = min((corpus / "audio").iterdir())
        yield Row("asm tag on one clip", f"{best('asm', 'tag', '-m', model, clip):.2f} s")
