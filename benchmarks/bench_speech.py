"""The AN4 recipe's training, recognition of its test set, and the alignment of an hour in one file."""

import json
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from benchmarks.bench_commands import measure
from benchmarks.timing import Row, data_folder
from hmmkit.features import read_audio
from hmmkit.speech import Aligner, load, read_corpus

RECIPE, RATE = Path(__file__).parents[1] / "recipes/an4/run.sh", 16000


def run() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        exp = Path(folder)
        recipe = RECIPE, "--corpus", data_folder() / "speech/an4", "--jobs", "1", "--exp"
        _cost(*recipe, exp / "warm-up", "--stop-stage", "7")
        yield Row("The AN4 recipe, from audio to tied triphones", _cost(*recipe, exp, "--stop-stage", "5"))
        yield Row("The rest of its training", _cost(*recipe, exp, "--stage", "6", "--stop-stage", "7"))
        model = exp / "train/model.npz"
        yield Row("Decoding 6 minutes, with adaptation", _cost("hmmkit", "decode", model, exp / "data/test", "-j1"))
        yield from one_hour(model, exp / "data/train", exp)


def one_hour(model: Path, data: Path, folder: Path) -> Iterator[Row]:
    """Join utterances, align the one file, and compare its words' edges with those of the utterances alone."""
    alignments = [each.value for each in Aligner(load(model)).align_all(read_corpus(data, transcribed=True))]
    words, expected = list[str](), list[float]()
    with soundfile.SoundFile(folder / "hour.wav", "w", RATE, 1) as file:
        for alignment in cycle(filter(None, alignments)):
            if (offset := file.frames / RATE) >= 3600:
                break
            file.write(read_audio(alignment.recording.source.path or "", RATE).samples)
            words += [word.name for word in alignment.words]
            expected += [offset + (edge or 0) for word in alignment.words for edge in (word.start, word.end)]
    (folder / "hour.txt").write_text(" ".join(words))
    cost = _cost("hmmkit", "align", model, folder / "hour.wav", "-o", folder / "hour", "-j1")
    yield Row(f"Aligning one hour of {len(words):,} words", cost)
    [found] = json.loads((folder / "hour/alignments.json").read_text())
    gaps = abs(np.array([word[edge] for word in found["words"] for edge in ("start", "end")]) - expected)
    shares = ", ".join(f"{np.mean(gaps <= limit / 1000):.1%} within {limit} ms" for limit in (20, 50, 100))
    yield Row("Its word edges against the separate utterances'", f"{shares}; the worst {gaps.max():.2f} s")


def _cost(*command: object) -> str:
    seconds, peak = measure(*command)
    return f"{seconds:.1f} s, in {peak:.0f} MB"
