"""Likelihoods, exact decoding and training on the HTK timing workload, against the sgemm limit."""

import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import Row, beside_sgemm, best_seconds, data_folder
from hmmkit import Workers
from hmmkit.decoding import Decoder
from hmmkit.formats import read_mlf, read_mmf, read_parameters
from hmmkit.graphs import loop_graph
from hmmkit.models import ModelSet, log_likelihoods
from hmmkit.training import Accumulator, Utterance, reestimate


def run() -> Iterator[Row]:
    folder = data_folder() / "htk-workload"
    models = read_mmf(folder / "models.mmf")
    short, long = _utterances(folder, "short.scp"), _utterances(folder, "long.scp")
    yield from _decoding(models, [each.frames for each in short + long])
    yield from _training(models, short, "short files")
    yield from _training(models, long, "long file")


def _utterances(folder: Path, script: str) -> list[Utterance]:
    labels = read_mlf(folder / "labels.mlf")
    paths = [folder / name for name in (folder / script).read_text().split()]
    return [Utterance(p.stem, read_parameters(p).frames, [label.name for label in labels[p.stem]]) for p in paths]


def _decoding(models: ModelSet, files: list[np.ndarray]) -> Iterator[Row]:
    exact = Decoder(models, loop_graph(models), penalty=16)
    work = {
        "Likelihoods, 384 x 16 x 39": lambda frames: log_likelihoods(models.mixtures, frames),
        "Exact decoding": lambda frames: exact.decode(frames).words,
    }
    # Each file has its own best time, so that a slow spell costs these no more than it costs the short sgemm call.
    flops, times = beside_sgemm(*(partial(task, frames) for task in work.values() for frames in files))
    limit = flops / (4 * models.mixtures.means.size)
    yield Row("sgemm", f"{flops / 1e9:.0f} GFLOP/s, a limit of {limit:,.0f} frames/s")
    for name, seconds in zip(work, np.reshape(times, (len(work), -1)).sum(axis=1), strict=True):
        rate = sum(map(len, files)) / seconds
        yield Row(name, f"{rate:,.0f} frames/s, {rate / limit:.0%} of the limit")


def _training(models: ModelSet, utterances: list[Utterance], name: str) -> Iterator[Row]:
    for accumulator in Accumulator("baum-welch"), Accumulator("viterbi"):
        one_pass = partial(reestimate, models, utterances, accumulator=accumulator, workers=Workers(1))
        [seconds] = best_seconds(one_pass)
        tracemalloc.start()
        statistics = one_pass().statistics
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield Row(
            f"One {accumulator.method} pass with its update, {name}",
            f"{statistics.frames / seconds:,.0f} frames/s, {peak / 1e6:.0f} MB, "
            f"log probability {statistics.average_log_likelihood:.4f}",
        )
