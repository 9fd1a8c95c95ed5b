"""Bigram decoding and forced alignment of AN4 on one core, beside HVite and Kaldi if they are on PATH.

The models are the classic script's. Both sides load them and the network, and read each file; ours is called as a
library, so Python's start is left out. bench_htk has the whole processes.
"""

import shutil
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import peers
from benchmarks.bench_commands import RECIPES, measure
from benchmarks.timing import Row, best_seconds, data_folder
from hmmkit.benchmarking import Workload, sweep, token_passing
from hmmkit.decoding import Decoder, word_errors
from hmmkit.formats import read_lexicon, read_mlf, read_mmf, read_parameters, read_slf
from hmmkit.graphs import WordCompiler
from hmmkit.language import word_sequence

BEAM, SCALE, PENALTY = 250.0, 9.0, -25.0  # the script's
SYSTEMS = {"mono8": "mono.list", "tied8": "tied.list", "tied1": "tied.list"}
Said = dict[str, list[tuple[str, int]]]  # each utterance's labels, with the frames at which they end


def run() -> Iterator[Row]:
    with TemporaryDirectory() as folder, chdir(folder):
        measure(RECIPES / "an4/classic.sh", "--corpus", data_folder() / "speech/an4", "--exp", folder)
        for system in SYSTEMS:
            yield _compare("Bigram", system, "test", _recognise, f"-w bigram.slf -s {SCALE} -p {PENALTY}")
            yield _compare("Alignment", system, "train", _align, "-a -m -b !ENTER -I train.words.mlf")
        yield from _beside_kaldi("tied8")


def _compare(title: str, system: str, part: str, task: Callable[[str, list[Path]], Said], flags: str) -> Row:
    files = _files(part)
    command = f"HVite -t {BEAM} {flags} -H {system}/macros -H {system}/hmmdefs -S {part}.scp -l * -i out.mlf dict"
    hvite = [partial(measure, *command.split(), SYSTEMS[system])] if shutil.which("HVite") else []
    seconds, *peer = best_seconds(partial(task, system, files), *hvite, repeats=3)
    result = f"{sum(len(read_parameters(file).frames) for file in files) / seconds:,.0f} frames/s"
    if not peer:
        return Row(f"{title}, {system}", f"{result}; HVite is absent")
    ours, found = task(system, files), read_mlf("out.mlf").items()
    theirs = {name: [(label.name, round(100 * (label.end or 0))) for label in labels] for name, labels in found}
    if task is _recognise:
        heard = ({name: [word for word, _ in words] for name, words in said.items()} for said in (ours, theirs))
        accuracy = "{:.2%} word errors against {:.2%}".format(*(word_errors(_texts(part), each).rate for each in heard))
    else:
        same = sum(len({end for _, end in ours.get(name, ())} & {end for _, end in theirs[name]}) for name in theirs)
        accuracy = f"{same / sum(len({end for _, end in phones}) for phones in theirs.values()):.2%} of its boundaries"
    return Row(f"{title}, {system}", f"{result}, {peer[0] / seconds:.1f} x HVite, with {accuracy}")


def _beside_kaldi(system: str) -> Iterator[Row]:
    if not shutil.which("gmm-decode-faster"):
        yield Row("Kaldi", "absent")
        return
    compiler, frames = _compiler(system), {file.stem: read_parameters(file).frames for file in _files("test")}
    workload = Workload(compiler.models, compiler.graph(read_slf("bigram.slf")), frames, SCALE, PENALTY, _texts("test"))
    for row in sweep(workload, [BEAM / 2, BEAM], {"hmmkit": token_passing, "Kaldi": peers.kaldi}):
        yield Row(
            f"Bigram, {system}, once started: {row.decoder}, beam {row.beam:g}",
            f"{row.frames_per_second:,.0f} frames/s, {row.word_errors:.2%} word errors",
        )


def _files(part: str) -> list[Path]:
    return list(map(Path, Path(f"{part}.scp").read_text().split()))


def _texts(part: str) -> dict[str, list[str]]:
    return {name: [label.name for label in labels] for name, labels in read_mlf(f"{part}.words.mlf").items()}


def _compiler(system: str) -> WordCompiler:
    models = read_mmf(f"{system}/macros", f"{system}/hmmdefs", model_list=SYSTEMS[system])
    return WordCompiler(models, read_lexicon("dict"), context="word-internal")


def _recognise(system: str, files: list[Path]) -> Said:
    compiler = _compiler(system)
    graph = compiler.graph(read_slf("bigram.slf"))
    decoder = Decoder(compiler.models, graph, beam=BEAM, lm_scale=SCALE, penalty=PENALTY, detail="words")
    paths = {file.stem: decoder.decode(read_parameters(file).frames) for file in files}
    return {name: [(word.name, word.end) for word in path.words] for name, path in paths.items()}


def _align(system: str, files: list[Path]) -> Said:
    compiler, texts, said = _compiler(system), _texts("train"), {}
    for file in files:
        graph = compiler.graph(word_sequence(["!ENTER", *texts[file.stem], "!ENTER"]))
        path = Decoder(compiler.models, graph, beam=BEAM).decode(read_parameters(file).frames)
        said[file.stem] = [(unit.name, unit.end) for unit in path.units]
    return said
