"""Each of HTK's tools as a whole process on one core, beside HTK's own if those are on PATH.

`python -m benchmarks.bench_htk TOOL...` times only some. The inputs come from the classic AN4 script.
"""

import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.bench_classic import ABSENT, RECIPE, run_classic, toolkits
from benchmarks.bench_commands import measure
from benchmarks.htk_inputs import write_inputs
from benchmarks.timing import Row, data_folder
from hmmkit import formats
from hmmkit.cli.htk.dispatch import TOOLS

Check = Callable[[Path], Sequence[Any]]  # from a folder of outputs, the text and the numbers that must agree


def _text(folder: Path) -> list[Any]:
    """The words of every output, in any order of lines."""
    lines = (line.split() for path in folder.iterdir() for line in path.read_text().splitlines())
    return sorted(words for words in lines if words[:1] != ["Date:"])


def _numbers(folder: Path) -> list[Any]:
    return [np.array((folder / "printed").read_text().split(), float)]


def _frames(folder: Path) -> list[Any]:
    return [formats.read_parameters(path).frames for path in sorted(folder.glob("*.mfc"))]


def _models(folder: Path) -> list[Any]:
    """The number of states, and the mean of each state of each listed unit, in deviations."""
    tied = folder / "tied.list"
    files = sorted(path for path in folder.iterdir() if path.name not in ("printed", "vFloors", "trees", tied.name))
    models = formats.read_mmf(*files, model_list=tied if tied.exists() else None)
    means = np.array([weights @ (means / variances**0.5) for weights, means, variances in iter(models.mixtures)])
    return [len(means), means[np.concatenate(list(map(models.states_of, sorted(models.units))))]]


def _labels(folder: Path) -> list[Any]:
    files = sorted(formats.read_mlf(folder / "mlf").items())
    return [np.array([" ".join(label.name for label in labels) for _, labels in files], object)]


def _network(folder: Path) -> list[Any]:
    return sorted(formats.read_slf(folder / "slf").vocabulary)


def _bigram(folder: Path) -> list[Any]:
    ngram = formats.read_arpa(folder / "arpa")
    return [sorted(ngram.vocabulary), np.sort(ngram.log_probabilities).clip(-99)]


def _sentences(folder: Path) -> list[Any]:
    """They are random, so only their number and the size of their network can agree."""
    lines = (folder / "printed").read_text().splitlines()
    return [len(lines), lines[-3]]


_CODE, _TRAIN = f"HCopy -C {RECIPE}/conf/htk/mfcc.cfg", "HERest -B -t 250.0 150.0 1000.0 -M out"
_MUSIC, _TIED = "-H music/models.mmf", "-H tied8/macros -H tied8/hmmdefs"
_TREES, _DECODE = "HHEd -H untied/macros -H untied/hmmdefs -M out", "HVite -l * -i out/mlf"
_ONE, _ALIGN = "-I timed.mlf -M out", "-a -m -b !ENTER -I train.words.mlf -S train.scp"
_WIDE = "HERest -B -t 2000.0 -M out"  # a Gaussian with few frames shows any path that a beam loses
CASES: list[tuple[str, str, Check]] = [
    ("one recording", f"{_CODE} tiny/9.wav out/9.mfc", _frames),
    ("1,078 recordings", f"{_CODE} -S wav.scp", _frames),
    ("5,000 of a quarter second", f"{_CODE} -S tiny.scp", _frames),
    ("one of 48 minutes", f"{_CODE} long.wav out/long.mfc", _frames),
    ("24 files", "HList -r -S few.scp", _numbers),
    ("316 files", "HList -r -S third.scp", _numbers),
    ("24 files", "HCompV -m -f 0.01 -M out -S few.scp proto", _models),
    ("9,480 files", "HCompV -m -f 0.01 -M out -S tenfold.scp proto", _models),
    ("one phone, 1 Gaussian", f"HInit {_ONE} -l iy -S train.scp proto", _models),
    ("ten times the data", f"HInit {_ONE} -l iy -S tenfold.scp proto", _models),
    ("one phone, 3 Gaussians", f"HRest {_ONE} -l iy -S train.scp -H iy iy", _models),
    ("ten times the data, 8 passes", f"HRest {_ONE} -i 8 -l iy -S tenfold.scp -H iy iy", _models),
    ("24 files", f"{_TRAIN} -I mono.mlf -S few.scp -H mono1.mmf mono.list", _models),
    ("AN4, 1 Gaussian", f"{_TRAIN} -I mono.mlf -S train.scp -H mono1.mmf mono.list", _models),
    ("AN4, 3 Gaussians", f"{_TRAIN} -I mono.mlf -S train.scp -H mono3.mmf mono.list", _models),
    ("a third of AN4, 64 Gaussians, beam 2,000", f"{_WIDE} -I mono.mlf -S third.scp -H mono64.mmf mono.list", _models),
    ("AN4, 5,000 states, beam 2,000", f"{_WIDE} -I tri.mlf -S train.scp -H wide.mmf wide.list", _models),
    ("AN4, tied triphones of 8", f"{_TRAIN} -I tri.mlf -S train.scp {_TIED} tied.list", _models),
    ("the same, ten times over", f"{_TRAIN} -I tri.mlf -S tenfold.scp {_TIED} tied.list", _models),
    ("music, 100 min", f"{_TRAIN} -m 1 -I music/labels.mlf -S music.scp {_MUSIC} music/models.list", _models),
    ("99 trees", f"{_TREES} trees.hed tri.list", _models),
    ("the same for 36,000 triphones", f"{_TREES} unseen.hed tri.list", _models),
    ("splitting 5,000 states", "HHEd -H wide.mmf -M out split.hed wide.list", _models),
    ("AN4", "HLEd -l * -d dict -i out/mlf phones.led train.words.mlf", _text),
    ("300,000 words to triphones", "HLEd -l * -d big.dict -i out/mlf big.led big_lab.mlf", _text),
    ("AN4", "HDMan -g tri.ded out/dict lexicon.sorted", _text),
    ("130,000 words", "HDMan -g big.ded -n out/list out/dict big.dict", _text),
    ("10 words", "HParse small.gram out/slf", _network),
    ("10,000 words", "HParse big.gram out/slf", _network),
    ("AN4", "HLStats -b out/arpa -o words.list train.words.mlf", _bigram),
    ("300,000 words", "HLStats -b out/arpa -o big.list big_lab.mlf", _bigram),
    ("AN4", "HBuild -n bigram.arpa words_ends.list out/slf", _network),
    ("a bigram of 20,000 words", "HBuild -n big.arpa big.list out/slf", _network),
    ("10,000 sentences", "HSGen -s -n 10000 bigram.slf dict", _sentences),
    ("100,000 sentences", "HSGen -s -n 100000 bigram.slf dict", _sentences),
    ("AN4, bigram", f"{_DECODE} -t 250 -s 9 -p -25 -w bigram.slf -S test.scp {_TIED} dict tied.list", _labels),
    ("AN4, alignment", f"{_DECODE} -t 250 {_ALIGN} {_TIED} dict tied.list", _labels),
    ("music, 2 min", f"{_DECODE} -p 16 -w music/loop.slf -S clips.scp {_MUSIC} music/dict music/models.list", _labels),
    ("AN4", "HResults -I test.words.mlf words.list tied8/test.mlf", _text),
    ("20,000 sentences", "HResults -I big_lab.mlf big.list big_rec.mlf", _text),
]  # fmt: skip


def run(tools: Sequence[str] = TOOLS) -> Iterator[Row]:
    music = data_folder() / "htk-workload"
    with TemporaryDirectory() as folder:
        kits = toolkits(Path(folder))
        run_classic(kits[0], exp := Path(folder, "exp"))
        with chdir(exp):
            prepare(kits[0], music)
            with _one_core():
                rows = [compare(kits, *case) for case in CASES if case[1].split()[0] in tools]
    yield from rows if kits[1:] else [*rows, ABSENT]


def prepare(ours: Path, music: Path) -> None:
    """Add the other inputs to the classic script's folder."""
    write_inputs(music)
    measure(ours / "HLStats", *["-b", "big.arpa", "-o", "big.list", "big_lab.mlf"])
    measure(ours / "HVite", *f"{_ALIGN} -o SW -y lab -l * -i timed.mlf -H mono3.mmf dict mono.list".split())


def compare(kits: list[Path], work: str, line: str, check: Check) -> Row:
    """The kits take turns. Each has its best of three runs, or of as many as start within a second and a half."""
    name, *words = line.split()
    times, outputs = [list[float]() for _ in kits], []
    for turn in range(3):
        for kit, taken in zip(kits, times, strict=True):
            if sum(taken) < 1.5:
                shutil.rmtree(out := Path("out"), ignore_errors=True)
                out.mkdir()
                taken.append(measure(kit / name, *words, log=out / "printed")[0])
                outputs += [] if turn else [check(out)]
    best = list(map(min, times))
    result = f"{best[0]:.3f} s"
    if len(kits) > 1:
        agree = len(outputs[0]) == len(outputs[1]) and all(map(_agree, *outputs))
        result += f", HTK {best[1]:.3f} s: {best[1] / best[0]:.2f} x" if agree else ", but HTK's OUTPUT DIFFERS"
    return Row(f"{name}, {work}", result)


def _agree(ours: Any, theirs: Any) -> bool:
    """Arrays within 1% as a whole, since the two kits' beams lose different paths; all else exactly."""
    if not isinstance(ours, np.ndarray):
        return bool(ours == theirs)
    if ours.shape != theirs.shape or not ours.size:
        return False
    if ours.dtype == object:
        return bool(np.mean(ours != theirs) <= 0.01)
    return bool(np.linalg.norm(ours - theirs) <= 0.01 * np.linalg.norm(theirs))


@contextmanager
def _one_core() -> Iterator[None]:
    """Child processes inherit it. Only Linux can do this, so elsewhere hmmkit has all the cores."""
    if sys.platform != "linux":
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [max(cores)])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


if __name__ == "__main__":
    for row in run(sys.argv[1:] or TOOLS):
        print(f"{row.work:<62} {row.result}")
