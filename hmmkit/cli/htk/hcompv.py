"""HCompV: give a model the mean and variance of all the data, or write those of each speaker."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from hmmkit.cli.htk.arguments import Call, Flag, Tool
from hmmkit.cli.htk.one_model import ONE_MODEL_FLAGS, ONE_MODEL_REFUSALS, OneModel
from hmmkit.cli.htk.reporting import ToolError, numbered
from hmmkit.files import path_for
from hmmkit.formats import Observations, Source, kind_code, kind_name, write_variance_floor
from hmmkit.formats.normalisers import Normaliser, speaker_of, write_normaliser
from hmmkit.training import mean_and_variance

TOOL = Tool(
    "HCompV",
    2000,
    "[model] file...",
    {
        **ONE_MODEL_FLAGS,
        "-m": Flag("", "set the means as well as the variances"),
        "-f": Flag("f", "write vFloors, with this fraction of the variance"),
        "-v": Flag("f", "the least variance [0]"),
        "-o": Flag("s", "the name of the new model"),
        "-c": Flag("s", "take no model, and write a file for each speaker in this folder"),
        "-k": Flag("s", "the mask whose % signs pick the speaker out of a file's name"),
        "-p": Flag("s", "the mask that picks a subfolder out of a speaker's name"),
        "-q": Flag("s", "what a speaker's file holds: n frames, m mean, v variance [m]"),
    },
    ONE_MODEL_REFUSALS,
)


def run(call: Call) -> None:
    if "-c" in call:
        return _speakers(call)
    model = OneModel(call)
    mean, variance = mean_and_variance(model.examples())
    variance, mixtures = np.maximum(variance, call.get("-v", 0.0)), model.models.mixtures
    if not variance.all():
        raise ToolError(2050, f"column {variance.argmin() + 1} of the data is constant; set a least variance with -v")
    means = np.full_like(mixtures.means, mean) if "-m" in call else mixtures.means
    mixtures = replace(mixtures, means=means, variances=np.full_like(mixtures.variances, variance))
    model.save(replace(model.models, mixtures=mixtures))
    if call.get("-f", 0.0) > 0:
        write_variance_floor(Path(call.get("-M", ""), "vFloors"), call.get("-f") * variance)
    if call.trace & 1:
        print(f"Output written to directory {call.get('-M', 'current')}")


def _speakers(call: Call) -> None:
    wanted, load, files = call.get("-q", "m"), Observations(call.config, call.get("-F")), defaultdict(list)
    if "-k" not in call or not set(wanted) <= set("nmv"):
        raise call.misuse("-c needs a mask from -k, and -q takes the letters n, m and v")
    with numbered(2039):
        for word in call.rest("a data file"):
            files[speaker_of(Source.parse(word).name, call.get("-k"))].append(word)
    for speaker, words in files.items():
        data = [load(word) for word in words]
        mean, variance = mean_and_variance(each.frames for each in data)
        values = {"n": sum(len(each.frames) for each in data), "m": mean, "v": variance}
        kind = kind_name(kind_code(data[0].kind), htk_order=True)
        normaliser = Normaliser(kind, *(value if letter in wanted else None for letter, value in values.items()))  # type: ignore[arg-type]
        name = f"{speaker_of(speaker, call.get('-p'))}/{speaker}" if "-p" in call else speaker
        write_normaliser(path_for(Path(call.get("-c")), name, ""), normaliser)
