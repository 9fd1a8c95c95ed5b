"""HERest: one pass of embedded Baum-Welch training, whole or in parts."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hmmkit.cli.htk.arguments import Call, Flag, Tool
from hmmkit.cli.htk.beams import beams_of
from hmmkit.cli.htk.data_files import DATA_FLAGS, DataFiles
from hmmkit.cli.htk.estimation import UPDATE_FLAGS, library_warnings, updater_for
from hmmkit.cli.htk.model_files import LOAD_FLAGS, SAVE_FLAGS, load_models, save_models
from hmmkit.cli.htk.paths import LABEL_FLAGS, LabelFinder
from hmmkit.cli.htk.reporting import ToolError, numbered
from hmmkit.errors import closest
from hmmkit.formats import Source, write_occupancies
from hmmkit.models import ModelSet
from hmmkit.training import Accumulator, Statistics, Utterance, load_statistics, save_statistics

TOOL = Tool(
    "HERest",
    2300,
    "modelList file...",
    {
        **LOAD_FLAGS,
        **SAVE_FLAGS,
        **DATA_FLAGS,
        **LABEL_FLAGS,
        **UPDATE_FLAGS,
        "-o": Flag("s", "the extension of the new model files"),
        "-t": Flag("f [f f]", "the beam; then its step and its limit, for retries [none]"),
        "-c": Flag("f", "leave out posteriors whose log is below minus this [10]"),
        "-m": Flag("i", "the fewest examples for a model to be updated [3]"),
        "-s": Flag("s", "write the models' statistics to this file"),
        "-p": Flag("i", "write the accumulator HERn.acc and no models; with 0, the files are accumulators"),
    },
    refused={
        "-G": "other formats of labels",
        "-r": "single-pass retraining",
        **{f"-{letter}": "adaptation" for letter in "ahlzEJK"},
    },
)

_BATCH_FRAMES = 500_000  # held in memory at a time


def run(call: Call) -> None:
    models, macros = load_models(call, call.take("a model list"), 2321)
    updater, part = updater_for(call, models, min_examples=call.get("-m", 3)), call.get("-p", -1)
    print(
        "Pruning-On[" + " ".join(f"{value:.1f}" for value in call.values("-t")) + "]" if "-t" in call else "Pruning-Off"
    )
    statistics = Statistics.zeros(models)
    if part:
        _collect(call, models, statistics)
    else:
        for path in call.rest("an accumulator"):
            with numbered(7150):
                statistics += load_statistics(path, models)
    if part > 0:
        save_statistics(Path(call.get("-M", ""), f"HER{part}.acc"), statistics, models)
    elif not statistics.frames:
        raise ToolError(2350, "no file has a path through its transcript, so no models are written")
    if "-s" in call:
        examples = np.bincount(models.hmm_of_unit, statistics.units).astype(float)
        write_occupancies(call.get("-s"), models, examples, statistics.state_occupancy(models))
    if part > 0:
        return
    with library_warnings(call, 2331):
        save_models(call, updater.update(models, statistics), macros, call.get("-o"))
    if call.trace & 1:
        print(f"Reestimation complete - average log prob per frame = {statistics.average_log_likelihood:e}")
        print(f"     - total frames seen          = {statistics.frames:e}")


def _collect(call: Call, models: ModelSet, total: Statistics) -> None:
    accumulator = Accumulator(beam=beams_of(call), negligible=math.exp(-max(call.get("-c", 10.0), 7)))
    labels_of, trace = LabelFinder(call), call.trace & 1
    for batch in _batches(call, models, labels_of):
        statistics, outcomes = accumulator.collect(models, batch)
        total += statistics
        places = sorted(range(len(batch)), key=lambda place: batch[place].name)  # the order of the outcomes
        for _, outcome in sorted(zip(places, outcomes, strict=True)):
            if trace:
                name = Source.parse(outcome.name).name
                data, labels = (os.path.split(path)[1] for path in (name, labels_of.path_for(name)))
                print(f" Processing Data: {data}; Label {labels}")
            if outcome.value is None:
                call.warn(7324, f"{outcome.reason}; it is left out")
            elif trace:
                print(f" Utterance prob per frame = {outcome.value.log_likelihood / max(outcome.value.frames, 1):e}")


def _batches(call: Call, models: ModelSet, labels_of: LabelFinder) -> Iterator[list[Utterance]]:
    load, batch, frames = DataFiles(call, models, 7350), [], 0
    for word in call.rest("a data file"):
        units = [label.name for label in labels_of(Source.parse(word).name)]
        for unit in units:
            if unit not in models.names:
                raise ToolError(7321, f'{word}: its label "{unit}" is not a model{closest(unit, models.names)}')
        batch.append(Utterance(word, load(word).frames, units))
        frames += len(batch[-1].frames)
        if frames >= _BATCH_FRAMES:
            yield batch
            batch, frames = [], 0
    yield batch
