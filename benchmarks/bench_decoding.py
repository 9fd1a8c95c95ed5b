"""Bigram decoding and forced alignment of AN4, beside HVite if that is on PATH; and building small graphs."""

import shutil
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import Row, best_seconds, data_folder
from hmmkit.decoding import Decoder, word_errors
from hmmkit.formats import read_lexicon, read_mlf_entries, read_mmf, read_parameters, read_slf
from hmmkit.graphs import WordCompiler
from hmmkit.language import word_sequence

BEAM = 250
_Words = dict[str, list[str]]


def run() -> Iterator[Row]:
    folder = data_folder() / "htk-reference"
    paths = [folder / name for part in ("train", "test") for name in (folder / f"data/{part}.scp").read_text().split()]
    texts = _words(folder / "data/train.words.mlf") | _words(folder / "data/test.words.mlf")
    compiler, networks = _compiler(folder, "tied", "tied"), [word_sequence(words) for words in texts.values()]
    [seconds] = best_seconds(lambda: [compiler.graph(network) for network in networks])
    yield Row("A transcript's graph", f"{seconds / len(networks) * 1e6:.0f} microseconds")

    # Each side loads its models, dictionary and network once, and then reads each file four times.
    paths *= 4
    frames = sum(len(read_parameters(path).frames) for path in paths)
    tasks: list[tuple[str, Callable[..., _Words], str]] = [
        ("Bigram decoding", _recognise, "-w lm/bigram.slf -s 15 -p -5"),
        ("Alignment", partial(_align, texts), "-a -m -b !ENTER -I data/train.words.mlf -I data/test.words.mlf"),
    ]
    with TemporaryDirectory() as scratch:
        script, output = Path(scratch) / "files", Path(scratch) / "out.mlf"
        script.write_text("".join(f"{path.relative_to(folder)}\n" for path in paths))
        for mmf, names in ("mono2", "mono"), ("tied", "tied"):
            for name, task, flags in tasks:
                ours = partial(task, folder, mmf, names, paths)
                command = f"HVite -t {BEAM} {flags} -H models/{mmf}.mmf -l *".split()
                command += ["-S", str(script), "-i", str(output), "data/dict", f"models/{names}.list"]
                theirs = [partial(subprocess.run, command, cwd=folder, check=True)] if shutil.which("HVite") else []
                seconds, *peer = best_seconds(ours, *theirs, repeats=2)
                result = f"{frames / seconds:,.0f} frames/s" + (f", {peer[0] / seconds:.1f} x HVite" if peer else "")
                if peer and task is _recognise:
                    rates = (word_errors(texts, heard).rate for heard in (ours(), _words(output)))
                    result += ", {:.2%} word errors against {:.2%}".format(*rates)
                yield Row(f"{name}, {mmf}.mmf, beam {BEAM}", result)


def _words(path: Path) -> _Words:
    return {entry.name: [label.name for label in entry.alternatives[0]] for entry in read_mlf_entries(path)}


def _compiler(folder: Path, mmf: str, names: str) -> WordCompiler:
    models = read_mmf(folder / f"models/{mmf}.mmf", model_list=folder / f"models/{names}.list")
    return WordCompiler(models, read_lexicon(folder / "data/dict"), context="word-internal")


def _recognise(folder: Path, mmf: str, names: str, paths: list[Path]) -> _Words:
    compiler = _compiler(folder, mmf, names)
    graph = compiler.graph(read_slf(folder / "lm/bigram.slf"))
    decoder = Decoder(compiler.models, graph, beam=BEAM, lm_scale=15, penalty=-5, detail="words")
    return {path.stem: [word.name for word in decoder.decode(read_parameters(path).frames).words] for path in paths}


def _align(texts: _Words, folder: Path, mmf: str, names: str, paths: list[Path]) -> _Words:
    compiler, units = _compiler(folder, mmf, names), {}
    for path in paths:
        graph = compiler.graph(word_sequence(["!ENTER", *texts[path.stem], "!ENTER"]))
        best = Decoder(compiler.models, graph, beam=BEAM).decode(read_parameters(path).frames)
        units[path.stem] = [span.name for span in best.words + best.units]
    return units
