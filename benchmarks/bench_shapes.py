"""The engine on synthetic loops of other shapes: against the sgemm limit, and beside Kaldi if that is on PATH."""

import shutil
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks import peers
from benchmarks.timing import Row, beside_sgemm
from hmmkit import Workers
from hmmkit.benchmarking import Workload, sweep, synthetic_workload, token_passing
from hmmkit.models import log_likelihoods
from hmmkit.training import Utterance, reestimate

# Units of two states, Gaussians a state, dimensions and frames.
SHAPES = [
    (5, 1, 2, 200_000),
    (5, 64, 120, 20_000),
    (150, 1, 39, 20_000),
    (150, 3, 13, 20_000),
    (150, 3, 120, 10_000),
    (150, 64, 2, 5_000),
    (150, 64, 39, 2_000),
    (2500, 1, 39, 2_000),
    (2500, 3, 39, 2_000),
    (2500, 64, 39, 500),
]


def run() -> Iterator[Row]:
    for units, gaussians, dimensions, frames in SHAPES:
        workload = synthetic_workload(units, 2, gaussians, dimensions, frames)
        yield Row(f"{2 * units} states x {gaussians} x {dimensions}", _measure(workload))


def _measure(workload: Workload) -> str:
    models, total = workload.models, sum(map(len, workload.frames.values()))
    utterances = [Utterance(name, workload.frames[name], said) for name, said in (workload.references or {}).items()]
    flops, (scoring, decoding, training) = beside_sgemm(
        lambda: [len(log_likelihoods(models.mixtures, frames)) for frames in workload.frames.values()],
        partial(token_passing(workload, np.inf), workload.frames),
        partial(reestimate, models, utterances, workers=Workers(1)),
        repeats=3,
    )
    least = total * 4 * models.mixtures.means.size / flops
    result = f"likelihoods {least / scoring:.0%} of sgemm; training {total / training:,.0f} frames/s; "
    result += f"exact decoding {total / decoding:,.0f} frames/s"
    if not shutil.which("gmm-decode-faster"):
        return f"{result}; Kaldi is absent"
    [kaldi] = sweep(workload, [np.inf], {"Kaldi": peers.kaldi}, repeats=1)
    speed_up = f"{total / decoding / kaldi.frames_per_second:.1f} x Kaldi"
    return f"{result}, {speed_up if kaldi.search_errors <= 0.1 else 'but Kaldi has other answers'}"
