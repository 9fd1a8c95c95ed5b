"""Loop decoding beside every peer that is here, on the same work. A time counts only if the answers agree."""

import shutil
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np

from benchmarks import peers
from benchmarks.timing import Row, beside_sgemm, data_folder
from hmmkit.benchmarking import Contestant, Workload, sweep, token_passing
from hmmkit.formats import read_mmf, read_parameters
from hmmkit.graphs import loop_graph

FILES = 4
PEERS: dict[str, tuple[Contestant, object]] = {
    "Kaldi": (peers.kaldi, shutil.which("gmm-decode-faster")),
    "HTK": (peers.hvite, shutil.which("HVite")),
    "hmmlearn": (peers.hmmlearn, find_spec("hmmlearn")),
    "pomegranate": (peers.pomegranate, find_spec("pomegranate")),
    "scikit-learn with librosa": (peers.scikit_learn_and_librosa, find_spec("librosa")),
    "hmmkit HVite, as a process": (partial(peers.hvite, program=("hmmkit", "HVite")), shutil.which("hmmkit")),
}


def run() -> Iterator[Row]:
    folder = data_folder() / "htk-workload"
    models, paths = read_mmf(folder / "models.mmf"), (folder / "short.scp").read_text().split()[:FILES]
    frames = {f"file{number}": read_parameters(folder / path).frames for number, path in enumerate(paths)}
    workload = Workload(models, loop_graph(models), frames)
    flops, [seconds] = beside_sgemm(partial(token_passing(workload, np.inf), frames), repeats=10)
    rate, limit = sum(map(len, frames.values())) / seconds, flops / (4 * models.mixtures.means.size)
    yield Row("Exact decoding: hmmkit", f"{rate:,.0f} frames/s, {rate / limit:.0%} of the sgemm limit")
    for name, (contestant, present) in PEERS.items():
        if not present:
            yield Row(name, "absent")
            continue
        [theirs] = sweep(workload, [np.inf], {name: contestant}, repeats=2 if "hmmkit" in name else 1)
        # With no end state, a peer may differ in a file's last unit.
        if theirs.search_errors and (theirs.changed_frames is None or theirs.changed_frames > 0.005):
            yield Row(name, f"its answers differ, in {theirs.search_errors:.0%} of the files")
        else:
            speed = theirs.frames_per_second
            yield Row(
                name, f"{speed:,.0f} frames/s; hmmkit is {rate / speed:.1f} x; {theirs.seconds:.2f} s with its start"
            )
